"""The profiles on disk. Every look-up checks the files, so an edit by hand shows at once."""

import logging
import os
import re
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType

from hatstand.errors import HatstandError, NotFound
from hatstand.events.bus import EventBus
from hatstand.profiles.profile import DEFAULT, Profile, mask
from hatstand.profiles.secrets.known import KnownSecrets
from hatstand.profiles.settings.loading import CONFIG, ENV, build_profile
from hatstand.profiles.settings.saving import saved_files
from hatstand.storage.files import Stamp, is_settled, read_text, saving, stamp_of

NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")
WATCH_SECONDS = 2

Look = Callable[[Profile], object]


@dataclass(frozen=True)
class _Loaded:
    profile: Profile
    stamps: tuple[Stamp, Stamp] | None


class ProfileStore:
    def __init__(self, home: Path, shell: Mapping[str, str], bus: EventBus) -> None:
        self.home = home
        self.root = home / "profiles"
        self.shell = MappingProxyType(dict(shell))
        self.bus = bus
        # Told of each new folder before its profile is used, and again until it answers True.
        self.recognise: Callable[[Path], bool] = lambda folder: True
        # Held while a profile's two files are saved, so that no one reads one old and one new.
        self.editing = threading.RLock()
        self._loaded: dict[str, _Loaded] = {}
        self._noticed: Stamp = None  # Of the folder that holds all profiles.
        self._followed: dict[tuple[str, str], tuple[Look, object]] = {}
        self.secrets = KnownSecrets(home, self.shell)
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._remembered_file = home / "remembered_profile"
        self._remembered = DEFAULT
        with suppress(HatstandError):
            self._remembered = read_text(self._remembered_file).strip() or DEFAULT
        with suppress(OSError):
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self.root / DEFAULT).mkdir(mode=0o700, exist_ok=True)

    def get(self, name: str) -> Profile:
        profile = self.find(name)
        if profile is None:
            raise NotFound(f"No profile is named “{name}”. It may have been deleted.")
        return profile

    def find(self, name: str) -> Profile | None:
        if not NAME.fullmatch(name):
            return None
        folder = f"{self.root}/{name}"
        stamps = stamp_of(f"{folder}/{CONFIG}"), stamp_of(f"{folder}/{ENV}")
        if name != DEFAULT and not any(stamps) and not Path(folder).is_dir():
            self._loaded.pop(name, None)
            return None
        loaded = self._loaded.get(name)
        if loaded and loaded.stamps == stamps:
            return loaded.profile
        is_known = loaded is not None or self.recognise(Path(folder))
        settled = all(map(is_settled, stamps))
        profile = self._load(Path(folder), loaded)
        if is_known:
            self._loaded[name] = _Loaded(profile, stamps if settled else None)
        return profile

    def list(self) -> Sequence[Profile]:
        """`default` first, then by name."""
        names = set(self._loaded)
        with suppress(OSError):
            names.update(os.listdir(self.root))  # noqa: PTH208
        found = map(self.find, [DEFAULT, *sorted(names - {DEFAULT})])
        return [profile for profile in found if profile]

    def notice_new_folders(self) -> None:
        """Call it before reading rows: a new folder may take its name from a deleted profile."""
        if (stamp := stamp_of(str(self.root))) == self._noticed:
            return
        may_keep = is_settled(stamp)
        with suppress(OSError, HatstandError):  # On a full disk, history can still be read.
            for folder in self.root.iterdir():
                if folder.name not in self._loaded:
                    self.recognise(folder)
            self._noticed = stamp if may_keep else None

    def with_clients(self) -> Sequence[Profile]:
        """Those last seen with a client. Unlike `list`, it costs nothing where there are none."""
        names = [name for name, each in self._loaded.copy().items() if each.profile.client]
        return [profile for profile in map(self.find, names) if profile]

    def of_client(self, client: str | None) -> Sequence[str]:
        return [profile.name for profile in self.list() if profile.client == client]

    @property
    def remembered(self) -> str:
        """The profile of requests that name none. It may have been deleted since."""
        return self._remembered

    def remember(self, name: str) -> None:
        with self._lock:
            if name != self._remembered:
                # Rewritten in place at one width: replacing a file would slow every switch.
                with saving(self._remembered_file):
                    self._remembered_file.touch(mode=0o600)
                    with self._remembered_file.open("r+b") as file:
                        file.write(f"{name:64}\n".encode())
                self._remembered = name

    def mask(self, text: str) -> str:
        """Hide every profile's keys. One that is a plain word is left to `Profile.mask`."""
        return mask(text, self.secrets.all)

    def changed(self) -> None:
        self.bus.publish("profiles", {}, profile=None)

    def follow(self, profile: Profile, event: str, look: Look) -> None:
        """Publish `event` once `look` finds something else. Call it before reading for a page.

        It holds for one change: a page that is still open then reads, and so follows, again.
        """
        if (profile.name, event) not in self._followed:
            self._followed.setdefault((profile.name, event), (look, look(profile)))

    def start(self) -> None:
        """Tell open pages about edits made by hand."""
        self.secrets.keep_digests()
        threading.Thread(target=self._watch, name="profile-watch", daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _load(self, folder: Path, before: _Loaded | None) -> Profile:
        with self.editing:
            files = saved_files(folder)
        if before and before.profile.version == files.version:
            return before.profile
        profile = build_profile(folder, files, self.shell)
        self.secrets.add_profile(profile)
        return profile

    def _watch(self) -> None:
        self.secrets.add_stored()
        seen = None
        while not self._closed.is_set():
            try:
                profiles = {profile.name: profile for profile in self.list()}
                self._announce_followed(profiles)
            except HatstandError as error:
                logging.getLogger(__name__).warning("Profiles could not be read: %s", error)
            else:
                versions = {name: profile.version for name, profile in profiles.items()}
                if seen not in (None, versions):
                    self.changed()
                seen = versions
            self._closed.wait(WATCH_SECONDS)

    def _announce_followed(self, profiles: Mapping[str, Profile]) -> None:
        for (name, event), (look, seen) in self._followed.copy().items():
            if name not in profiles or look(profiles[name]) != seen:
                del self._followed[name, event]
                self.bus.publish(event, {}, profile=name)
