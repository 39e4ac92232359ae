"""Asks the kernel which files of a folder have changed, so that a look need not walk all of it."""

import os
import re
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from inotify_simple import INotify, flags

from hatstand.workspace.files import NEVER_WALKED

# ruff: noqa: PTH118
# Paths are strings here, since a folder may have thousands.

EVENTS = flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE | flags.CREATE | flags.DELETE
EVENTS |= flags.MOVED_FROM | flags.MOVED_TO | flags.ONLYDIR | flags.DONT_FOLLOW | flags.EXCL_UNLINK
# On a shared disk, the kernel does not hear of what another machine writes.
LOCAL_DISKS = {"ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "tmpfs", "overlay"}
# The kernel's limits are for all of a user's programs, so most is left to their editor.
MOST_OPEN, SHARE_OF_WATCHES = 32, 4
RETRY_SECONDS = 600
MOST_NAMED = 500  # With more, walking the folder is quicker.

_open = weakref.WeakSet["Watcher"]()


class Watcher:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._kernel: INotify | None = None
        self._names: dict[int, str] = {}  # Of the watched folders, by the kernel's numbers.
        self._identity = (0, 0)
        self._retry_at = 0.0
        self._touched: set[str] | None = set()
        self.folders: set[str] = set()

    def touched(self) -> set[str] | None:
        """The files touched since the last call, or None if it could be any."""
        self.news()
        found, self._touched = self._touched, set()
        return found if self._kernel and self._identity == _identity(self._root) else None

    def news(self) -> set[str]:
        """What the kernel has named since it was last asked. `touched` will have these too."""
        events = self._kernel.read(timeout=0) if self._kernel else []
        for number, event, _, name in events:
            if self._touched is not None and not self._note(number, event, name, self._touched):
                self._touched = None
        latest = (each for each in events[-MOST_NAMED:] if each.wd in self._names)
        return {os.path.join(self._names[each.wd], each.name) for each in latest}

    def _note(self, number: int, event: int, name: str, found: set[str]) -> bool:
        """False if that does not tell which files."""
        if number not in self._names or name == "__pycache__":
            return not event & flags.Q_OVERFLOW
        if name in ("", ".gitignore", *NEVER_WALKED) or len(found) > MOST_NAMED:
            return False
        found.add(path := os.path.join(self._names[number], name))
        if not event & flags.ISDIR:
            return True
        if self._kernel and event & flags.CREATE:
            with suppress(OSError):
                # Listed after it is watched, so that no file in it is missed.
                self._names[new := self._kernel.add_watch(self._root / path, EVENTS)] = path
                self.folders.add(path)
                with os.scandir(self._root / path) as entries:
                    return all(self._note(new, _as_created(e), e.name, found) for e in entries)
        return False

    def watch(self, is_wanted: Callable[[str], bool]) -> bool:
        """Watch the folders that are wanted. True if one of them was not watched until now."""
        before = self._names
        try:
            self._names = self._add_watches(is_wanted)
        except OSError:
            self._names, self._retry_at = {}, time.monotonic() + RETRY_SECONDS
        if not self._names or self._kernel is None:
            self.close()
            return False
        self.folders = {*self._names.values()}
        for number in before.keys() - self._names.keys():
            with suppress(OSError):  # It went with its folder.
                self._kernel.rm_watch(number)
        return not self._names.keys() <= before.keys()

    def close(self) -> None:
        if self._kernel:
            self._kernel.close()
        self._kernel, self._names, self.folders = None, {}, set()
        _open.discard(self)

    def _add_watches(self, is_wanted: Callable[[str], bool]) -> dict[int, str]:
        """Empty if they cannot all be watched."""
        others = [each for each in [*_open] if each is not self]
        if (
            len(others) >= MOST_OPEN
            or time.monotonic() < self._retry_at
            or not _is_local(self._root)
        ):
            return {}
        room = int(Path("/proc/sys/fs/inotify/max_user_watches").read_text()) // SHARE_OF_WATCHES
        room -= sum(len(each.folders) for each in others)
        kernel = self._kernel = self._kernel or INotify()
        _open.add(self)
        self._identity = _identity(self._root)
        names, waiting = dict[int, str](), [""]
        while waiting:
            if len(names) >= room:
                raise OSError("The folder has too many folders to watch.")
            path = f"{self._root}/{(name := waiting.pop())}"
            with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
                names[kernel.add_watch(path, EVENTS)] = name
                inner = (os.path.join(name, each) for each in _folders_in(path))
                waiting += filter(is_wanted, inner)
        return names


def _as_created(entry: os.DirEntry[str]) -> int:
    return int(flags.CREATE | (flags.ISDIR if entry.is_dir(follow_symlinks=False) else 0))


def _folders_in(path: str) -> Iterator[str]:
    # A folder has two links, and one more for each folder in it. Some disks always say one.
    if os.lstat(path).st_nlink != 2:
        with os.scandir(path) as entries:
            yield from [each.name for each in entries if each.is_dir(follow_symlinks=False)]


def _identity(root: Path) -> tuple[int, int]:
    with suppress(OSError):
        status = root.stat()
        return status.st_dev, status.st_ino
    return 0, 0


def _is_local(root: Path) -> bool:
    """Whether the disk that holds it is, and each that is mounted inside it."""
    kinds = {}
    for line in os.fsdecode(Path("/proc/self/mounts").read_bytes()).split("\n")[:-1]:
        _, place, kind, *_ = line.split(" ")
        kinds[re.sub(r"\\(\d{3})", lambda code: chr(int(code[1], 8)), place)] = kind
    around = (kinds[place] for place in map(str, (root, *root.parents)) if place in kinds)
    inside = (kind for place, kind in kinds.items() if place.startswith(f"{root}/"))
    return {next(around, ""), *inside} <= LOCAL_DISKS
