"""Which profile here each Hermes profile becomes."""

import hashlib
from collections.abc import Iterator
from functools import cached_property
from itertools import chain

from hatstand.hermes.destination import Destination, remembered_keys
from hatstand.hermes.erased import session_key, was_erased
from hatstand.hermes.source import Source
from hatstand.hermes.state import State
from hatstand.profiles import registry
from hatstand.profiles.profile import DEFAULT, Profile
from hatstand.profiles.settings.loading import CONFIG, ENV
from hatstand.storage.files import write_atomically

# Tells the imported profile from a later one that only has its name.
MARKER = ".from-hermes"
OWN_FILES = (CONFIG, ENV, "SOUL.md", "memories/*.md", "skills/**/SKILL.md")
MARKER_TEXT = "While this file is here, importing the same Hermes home adds to this profile.\n"


class Naming:
    def __init__(
        self, source: Source, state: State, destination: Destination, include_erased: bool
    ) -> None:
        self._state, self._include_erased = state, include_erased
        self._source, self._destination, self._report = source, destination, source.report
        self._names: dict[str, str | None] = {}
        self._profiles: dict[str, Profile] = {}

    def of(self, original: str) -> str | None:
        """None for a profile that was imported once and has been deleted or erased here since."""
        if original not in self._names:
            self._names[original] = self._settle(original)
        return self._names[original]

    def profile(self, name: str) -> Profile:
        """Read once, so call it only after the profile's files have been copied."""
        if name not in self._profiles:
            self._profiles[name] = self._destination.profile(name)
        return self._profiles[name]

    def _settle(self, original: str) -> str | None:
        destination, item = self._destination, f"profile {original}"
        keys = list(self._keys(original))
        found = (destination.recall("profile", key) for key in keys)
        earlier = next((imported.profile for imported in found if imported), None)
        if earlier and not (destination.folder(earlier) / MARKER).exists():
            self._report.skip(item, "it was imported before, and has been deleted here since")
            return None
        by_history = (session_key(original, each) for each in self._session_ids())
        is_unwanted = not (earlier or self._include_erased)
        if is_unwanted and was_erased(destination, chain(keys, by_history)):
            self._report.erased.append(original)
            self._report.skip(item, "it was imported before, and has been erased here since")
            return None
        name: str = earlier or next(
            name
            for name in registry.names_like(original, "hermes")
            if self._is_free(name, original)
        )
        if destination.db and not earlier:
            write_atomically(destination.folder(name) / MARKER, MARKER_TEXT)
        for key in keys:
            destination.remember("profile", key, name)
        if name != original:
            self._report.note(item, f"imported as {name}, since that name is taken or not allowed")
        if original not in self._source.profiles:
            self._report.note(item, "Hermes has history of it but no folder. Give it a model")
        self._report.tally(name)
        return name

    def _keys(self, original: str) -> Iterator[str]:
        """A profile is known again by its home or by its settings."""
        yield from (f"{original} at {path}" for path in self.paths)
        folder = self._source.profiles.get(original, self._source.root)
        settings = [self._source.read_bytes(folder / name) for name in (CONFIG, ENV)]
        if any(settings):  # Two profiles without settings are not thereby the same.
            yield f"{original} with {hashlib.sha256(repr(settings).encode()).hexdigest()}"

    @cached_property
    def paths(self) -> list[str]:
        """This home's path, and those of earlier copies: the homes that share sessions with it."""
        destination = self._destination
        recalled = (destination.recall("session", each) for each in self._session_ids())
        keys = [
            key
            for name in {imported.profile for imported in recalled if imported}
            for key in remembered_keys(destination.reader, "profile", name or None)
        ]
        earlier = {"/" + key.partition(" at /")[2] for key in keys if " at /" in key}
        return [str(self._source.root), *sorted(earlier)]

    def _session_ids(self) -> Iterator[str]:
        return chain(
            (path.stem for path in self._source.session_files()), self._state.session_ids()
        )

    def _is_free(self, name: str, original: str) -> bool:
        """Never merge with a profile that has settings, or with a deleted one's history."""
        if name in {*self._names.values(), *self._source.profiles.keys() - {original}}:
            return False
        folder = self._destination.folder(name)
        files = (file for pattern in OWN_FILES for file in folder.glob(pattern))
        if (folder / MARKER).exists() or any(f.is_file() and f.stat().st_size for f in files):
            return False
        return name == DEFAULT or registry.find(self._destination.reader, name) is None
