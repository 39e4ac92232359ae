"""Creates, deletes, restores and erases profiles. A name can be used again, but never its history.

The `profiles` table records each one's state, so work that a crash cut short resumes.
"""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from hatstand.errors import Conflict, HatstandError, NotFound
from hatstand.profiles import clients, registry, trash
from hatstand.profiles.profile import DEFAULT, Profile
from hatstand.profiles.registry import Entry
from hatstand.profiles.settings import editing
from hatstand.profiles.settings.draft import Draft
from hatstand.profiles.store import NAME, ProfileStore
from hatstand.storage import profile_rows, scratch
from hatstand.storage.database import Connection, Database, new_id
from hatstand.storage.files import read_text, remove, saving, write_atomically
from hatstand.storage.purge import purge

log = logging.getLogger(__name__)

Item = TypeVar("Item")

# Left in a deleted profile's folder, to know it again when someone moves it back by hand.
DELETED = ".deleted"
# Notes that the database file has yet to be cleared of a profile. A row would be a trace itself.
PURGING = ".purging"


class _Renamed(Exception):
    pass


@dataclass(frozen=True)
class Claim:
    """Long work on a profile that has no folder, whose name a new profile can take meanwhile."""

    db: Database
    entry: Entry

    @property
    def name(self) -> str:
        return self.entry.name

    def check(self) -> None:
        """Stop if a new profile has taken the name: what was found by it may be the new one's."""
        if registry.find(self.db.read(), self.name) != self.entry:
            raise _Renamed

    def each(self, items: Iterable[Item], step: Callable[[Connection, Item], object]) -> None:
        """In short transactions, which let other writers in."""

        def checked(tx: Connection, item: Item) -> None:
            self.check()
            step(tx, item)

        self.db.write_each(items, checked)


class ProfileHooks:
    """What a package does beyond having its rows deleted. Override what you need."""

    def check_idle(self, name: str, *, erasing: bool) -> None:
        """Raise `Conflict` while the profile has work under way."""

    def deleted(self, tx: Connection, name: str) -> None:
        """Stop whatever would go on for it."""

    def name_released(self, tx: Connection, name: str) -> None:
        """Drop whatever knows the profile only by name, since another may now take that."""

    def erase(self, claim: Claim) -> None:
        """Remove its files, and what others' rows hold of it. After a crash, this comes again."""


class Lifecycle:
    def __init__(self, db: Database, profiles: ProfileStore, hooks: Sequence[ProfileHooks]) -> None:
        self.db, self.profiles, self._hooks = db, profiles, hooks
        self._trash = profiles.home / "trash"
        # An import holds it too, so whoever gets it knows that an unfinished import was abandoned.
        self.busy = threading.RLock()
        self.problem: str | None = None  # Why the unfinished erasures have stopped.
        profiles.recognise = self._recognise

    def create(self, draft: Draft, copies: Sequence[Path] = ()) -> Profile:
        with self.db.write() as tx:
            if not draft.folder.exists() and (earlier := registry.find(tx, draft.folder.name)):
                self._take_name_from(tx, earlier)
        editing.install(self.profiles, draft, copies)
        self.profiles.changed()
        return self.profiles.get(draft.folder.name)

    def delete(self, name: str) -> None:
        """Its folder goes to the trash, its schedules pause, and its sessions stay readable."""
        if name == DEFAULT:
            raise Conflict("The default profile cannot be deleted.")
        profile = self.profiles.get(name)
        with self.db.write() as tx:  # No run can start while this is held.
            for hook in self._hooks:
                hook.check_idle(name, erasing=False)
                hook.deleted(tx, name)
            clients.remember(tx, profile)
            aside = trash.move_aside(profile.folder, self._trash)
            registry.set_state(tx, name, "deleted", aside.name)
        with suppress(HatstandError):
            write_atomically(aside / DELETED, aside.name.partition(".")[2])
        self.profiles.find(name)  # Drops what the store knew of it.
        self.profiles.changed()

    def restore(self, name: str) -> Profile:
        """Bring it back from the trash, with its history. Its schedules stay paused."""
        with self.db.write() as tx:
            entry = registry.find(tx, name)
            if not (entry and entry.state == "deleted" and self._in_trash(entry).exists()):
                raise NotFound(f"The trash holds no profile named “{name}”.")
            self._activate(tx, entry)
        self.profiles.changed()
        return self.profiles.get(name)

    def is_free(self, name: str) -> bool:
        return not ((self.profiles.root / name).exists() or registry.find(self.db.read(), name))

    @contextmanager
    def importing(self, choose_name: Callable[[], str]) -> Iterator[tuple[Path, Claim]]:
        """A folder in which to put a new profile together. It appears whole or not at all."""
        with self.busy:
            self._erase_rows()  # An import that was killed still holds its name.
            draft = self._trash / f".import-{new_id()}"
            with self.db.write() as tx:
                entry = registry.set_state(tx, choose_name(), "importing", draft.name)
            try:
                with saving(draft):
                    draft.mkdir(mode=0o700, parents=True)
                    yield draft, (claim := Claim(self.db, entry))
                claim.each([entry], self._activate)
            except BaseException as error:
                with suppress(HatstandError):  # Then the next start does it.
                    self._erase_rows()
                if isinstance(error, _Renamed):
                    raise Conflict(f"A new profile took the name {entry.name}.") from None
                raise
        self.profiles.changed()
        self.profiles.bus.publish("reload", {}, profile=None)

    def deleted_names(self) -> list[str]:
        """The deleted profiles whose history or folder is still here."""
        entries = registry.in_states(self.db.read(), "active", "deleted")
        return [entry.name for entry in entries if not self.profiles.find(entry.name)]

    def being_erased(self) -> list[str]:
        names = {entry.name for entry in registry.in_states(self.db.read(), "erasing")}
        return sorted(names | {note.stem for note in self._purge_notes()})

    def backups(self) -> list[Path]:
        """Copies of the database from before an upgrade. They hold the history too."""
        return list((self.profiles.home / "backups").glob("*"))

    def check_erasable(self, name: str) -> None:
        if name == DEFAULT:
            raise Conflict("The default profile cannot be erased. Delete its sessions instead.")
        for hook in self._hooks:
            hook.check_idle(name, erasing=True)

    def begin_erasing(self, name: str) -> None:
        """Take it out of use for good. `finish_erasing` does the work."""
        exists = self.profiles.find(name)
        if not (exists or name in self.deleted_names()):
            if name in self.being_erased():
                return
            raise NotFound(f"No profile is named “{name}”, and nothing is left of one.")
        self.check_erasable(name)
        if exists:
            self.delete(name)
        with self.db.write() as tx:
            entry = registry.find(tx, name)
            registry.set_state(tx, name, "erasing", entry.trash_folder if entry else None)
        self.profiles.changed()
        if self.profiles.remembered == name:
            self.profiles.remember("(erased)")  # No script falls into another profile.

    def finish_erasing(self) -> None:
        self.problem = None
        self.profiles.changed()
        try:
            with self.busy:
                self._erase_rows()
                if notes := self._purge_notes():
                    drafts = self.profiles.home.glob(".arriving-*")  # Version 0.1.0 left these.
                    for copy in [*self.backups(), *drafts]:
                        remove(copy)
                    scratch.sweep(self.profiles.home)
                    purge(self.db)
                    for note in notes:
                        remove(note)
                self.problem = None
        except Exception as error:
            self.problem = str(error)
            raise
        finally:
            self.profiles.changed()

    def resume(self) -> None:
        """Finish in the background whatever is unfinished."""

        def finish() -> None:
            try:
                self.finish_erasing()
            except HatstandError as error:
                log.warning("Erasing a profile has not finished: %s", error)

        self._adopt_trash()
        if self.being_erased() or registry.in_states(self.db.read(), "importing"):
            threading.Thread(target=finish, name="erase", daemon=True).start()

    def _erase_rows(self) -> None:
        """Those of each profile that is being erased, or whose import was cut short."""
        while entries := registry.in_states(self.db.read(), "importing", "erasing"):
            with suppress(_Renamed):  # Start again under its new name.
                self._erase(Claim(self.db, entries[0]))
            self.profiles.bus.publish("reload", {}, profile=None)

    def _erase(self, claim: Claim) -> None:
        entry = claim.entry
        for hook in self._hooks:
            hook.erase(claim)
        profile_rows.erase(self.db, entry.id)
        remove(self._in_trash(entry))
        if entry.state == "erasing":
            write_atomically(self._trash / f"{entry.name}{PURGING}", "")
        claim.each([entry.name], self._release_name)
        claim.each([entry], registry.remove)

    def _recognise(self, folder: Path) -> bool:
        """Settle whether a new folder is a deleted profile come back. True once that is stored."""
        entry = registry.find(self.db.read(), folder.name)
        if entry is None or entry.state == "active":
            return True
        with self.db.write() as tx:
            if registry.find(tx, folder.name) == entry and folder.is_dir():
                mark = self._in_trash(entry).name.partition(".")[2]
                if entry.state == "deleted" and mark and read_text(folder / DELETED) == mark:
                    registry.set_state(tx, entry.name, "active", None)
                else:
                    self._take_name_from(tx, entry)
        return False  # The caller's own transaction may yet roll this back.

    def _activate(self, tx: Connection, entry: Entry) -> None:
        folder = self.profiles.root / entry.name
        if folder.exists():
            raise Conflict(f"There is already a profile named {entry.name}.")
        registry.set_state(tx, entry.name, "active", None)
        with saving(folder):
            self._in_trash(entry).rename(folder)
        tx.after_commit(lambda: remove(folder / DELETED))

    def _take_name_from(self, tx: Connection, entry: Entry) -> None:
        """The earlier `work` becomes `work-deleted`, and can still be read, restored or erased."""
        for hook in self._hooks:
            hook.deleted(tx, entry.name)  # Its folder may have been removed by hand.
        self._release_name(tx, entry.name)
        name = next(filter(self.is_free, registry.variants(entry.name, "deleted")))
        registry.rename(tx, entry, name)
        self.profiles.bus.on_commit(tx, "reload", {}, profile=None)

    def _release_name(self, tx: Connection, name: str) -> None:
        for hook in self._hooks:
            hook.name_released(tx, name)

    def _adopt_trash(self) -> None:
        """A crash in the middle of a deletion leaves a folder there that no row knows of."""
        with self.db.turn():
            entries = registry.in_states(self.db.read(), "deleted", "importing", "erasing")
            known = {entry.trash_folder for entry in entries} | {entry.name for entry in entries}
            for path in self._trash.glob("*"):
                name = path.name.partition(".")[0]
                is_unknown = path.suffix != PURGING and known.isdisjoint([path.name, name])
                if is_unknown and NAME.fullmatch(name) and not self.profiles.find(name):
                    with self.db.write() as tx:
                        registry.set_state(tx, name, "deleted", path.name)

    def _in_trash(self, entry: Entry) -> Path:
        """Nothing is there for a profile whose folder was removed by hand."""
        return self._trash / (entry.trash_folder or entry.id)

    def _purge_notes(self) -> list[Path]:
        return list(self._trash.glob(f"*{PURGING}"))
