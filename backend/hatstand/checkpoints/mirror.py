"""A copy of one folder as it was last seen, which tells what has changed since.

The bulk lies in a private git repository. The few files that differ from that are copied beside
it, so a look never rewrites a large index. It reads only the files that the kernel says were
touched, and has `git status` walk the folder when the kernel cannot tell.
"""

import os
import subprocess
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hatstand.checkpoints import limits, versions
from hatstand.checkpoints.authorship import Authorship
from hatstand.checkpoints.borrowed_git import BORROWED, BorrowedGit, lender_of
from hatstand.checkpoints.private_git import PrivateGit, Status
from hatstand.checkpoints.versions import Edit, Version
from hatstand.checkpoints.watcher import Watcher
from hatstand.errors import Conflict, HatstandError, StorageFailed
from hatstand.storage.files import Stamp, is_settled, remove, write_atomically
from hatstand.workspace.boundary import Boundary
from hatstand.workspace.git import GitFailed

MIRROR = "mirror"
ROOT = "root"  # A file in it that names the folder.
MOST_LOOSE = 100
RETRY_SECONDS = 3600  # For a folder that was too large.
# The kernel says nothing of a write through a hard link elsewhere, so a turn walks the folder
# once if the last walk is older than this.
TRUSTED_SECONDS = 60
# Git reads a file again at each look if it was copied in the second in which it was written.
COPY_AFTER_SECONDS = 1
FAILURES = (HatstandError, OSError, subprocess.TimeoutExpired)

_one_copy_at_a_time = threading.Lock()


@dataclass(frozen=True)
class Loose:
    in_git: Version | None
    seen: Version | None
    stamp: Stamp


class Mirror:
    """Hold `lock` while using it."""

    def __init__(self, place: Path, root: Path) -> None:
        self.lock = threading.Lock()
        self.place, self.root = place, root
        # The checkpoints that a change found now belongs to, by id.
        self.writers: dict[str, Authorship] = {}
        self.watcher = Watcher(root)
        self.used_at = 0.0  # By the monotonic clock.
        self.refused_until = 0.0
        self._own = PrivateGit(place / MIRROR, root)
        self._blobs = self._own.folder / "loose"
        self._copying = threading.Lock()
        self._forget()

    @property
    def exists(self) -> bool:
        return self._own.folder.is_dir()

    def look(
        self, boundary: Boundary, *, begins_turn: bool = False, is_fresh: bool = False
    ) -> list[Edit]:
        """Bring the copy up to date. What changed is returned only if there are `writers`.

        `is_fresh` is for a worktree that has just been made, and in which nothing runs yet.
        """
        self.used_at = time.monotonic()
        if self.used_at < self.refused_until:
            raise limits.FolderTooLarge
        if boundary.root != self.root:
            raise Conflict(f"{self.root} has become a link.")
        if is_fresh:
            self.remove()
        self._must_walk |= begins_turn and self.used_at > self._trusted_until
        try:
            return self._look(boundary, is_fresh)
        except limits.FolderTooLarge:
            self.refused_until = self.used_at + RETRY_SECONDS
            self.remove()
            raise
        except (GitFailed, StorageFailed, OSError, subprocess.TimeoutExpired):
            self.remove()  # It may be damaged, and the next look makes a new one.
            raise

    def export(self, edits: Iterable[Edit], folder: Path) -> None:
        """Put the contents that the last look's edits name into a checkpoint's folder."""
        named = {each.blob for e in edits if e.is_kept for each in (e.old, e.new) if each}
        wanted = {blob for blob in named if not (folder / blob).exists()}
        for blob in [blob for blob in wanted if (self._blobs / blob).exists()]:
            write_atomically(folder / blob, (self._blobs / blob).read_bytes(), durable=False)
            wanted.remove(blob)
        for blob, content in self._git.contents(sorted(wanted)):
            write_atomically(folder / blob, content, durable=False)
            wanted.remove(blob)
        if wanted:
            self.remove()
            raise GitFailed("The copy of the folder was damaged.")

    def remove(self) -> None:
        self._forget()
        with self._copying:
            self._own.remove()

    def _forget(self) -> None:
        self._git = self._own
        self._closed: set[Path] | None = None  # None until it is opened.
        self._loose: dict[str, Loose] = {}
        self._unused_blobs: set[str] = set()
        self.ignored: set[str] = set()  # Files, and whole folders. It is replaced, never changed.
        self._must_walk, self._trusted_until = True, 0.0

    def _look(self, boundary: Boundary, is_fresh: bool) -> list[Edit]:
        touched = self.watcher.touched()
        first = self._open(boundary, is_fresh)
        self._drop_unused_blobs()
        was_ignored = self.ignored
        walks, self._must_walk = self._must_walk or touched is None, True  # Until this succeeds.
        if not walks:
            differing = self._examine(boundary, touched or set())
            present = dict(versions.statuses(boundary, differing))
            # The kernel names a file only by the hard link through which it was written.
            walks = any(status.st_nlink > 1 for status in present.values())
        if walks:
            differing = self._walk(boundary, first or self._git.status(boundary))
            present = dict(versions.statuses(boundary, differing))
        small = {path: s for path, s in present.items() if s.st_size <= limits.FILE_BYTES}
        if self.writers:
            fresh = [s for path, s in small.items() if not self._is_as_seen(path, s)]
            gone = differing.keys() - present.keys() - self._loose.keys()
            is_much = sum(s.st_size for s in fresh) > limits.CHANGED_BYTES
            if is_much or len(fresh) + len(gone) > limits.CHANGED_FILES:
                raise limits.ChangeTooLarge
            self._fetch_borrowed(differing)
        elif walks and len(differing) - (len(present) - len(small)) > MOST_LOOSE:
            self._git.take_in(present, differing)
            self._unused_blobs |= self._loose_blobs()
            self._loose.clear()
            differing = self._walk(boundary, self._git.status(boundary))
            present = dict(versions.statuses(boundary, differing))
        edits = [
            self._read(boundary, path, differing[path], present.get(path)) for path in differing
        ]
        self._must_walk = walks and self._watch(boundary, is_fresh)
        return [
            edit
            for edit in edits
            if self.writers and edit.old != edit.new
            # A file that is no longer ignored is not a new one, and undo must not delete it.
            if edit.old or not versions.is_within(edit.path, was_ignored)
        ]

    def _open(self, boundary: Boundary, is_fresh: bool) -> Status | None:
        """Returns the folder's status, if that was found on the way."""
        closed, borrowed = boundary.hidden_in(boundary.root), self._borrowed
        is_replaced = borrowed and not borrowed.is_needed and not self.writers
        if is_replaced or not self._blobs.is_dir() or (borrowed and closed != self._closed):
            self._forget()
        elif closed == self._closed:
            os.utime(self._own.folder)  # Marks it as in use.
            return None
        was_open = self._closed is not None
        self.place.parent.parent.mkdir(mode=0o700, exist_ok=True)
        with self._copying:
            self._own.open(closed)
        if closed and not all(map(boundary.allows, [*self._loose, *self._own.names()])):
            self.remove()  # A folder that it holds has been closed since.
            was_open = False
            self._own.open(closed)
        if self.writers and not was_open:
            raise Conflict("The copy of the folder had to be made anew during this turn.")
        self._blobs.mkdir(exist_ok=True)
        (self._own.folder / ROOT).write_bytes(bytes(self.root))
        os.utime(self._own.folder)
        # Likewise, the files of a folder that has been opened are not new.
        self.ignored = self.ignored | {*map(boundary.name_of, self._closed or ())}
        self._closed, self._must_walk = closed, True
        if was_open:
            return None
        self._unused_blobs = {each.name for each in self._blobs.iterdir()}
        remove(self._own.folder / BORROWED)
        return None if borrowed or self._own.index.exists() else self._borrow(boundary, is_fresh)

    @property
    def _borrowed(self) -> BorrowedGit | None:
        return self._git if isinstance(self._git, BorrowedGit) else None

    def _borrow(self, boundary: Boundary, is_fresh: bool) -> Status | None:
        if (lender := lender_of(boundary)) is None:
            return None
        borrowed = BorrowedGit(self._own, boundary, lender)
        if status := borrowed.begin(boundary, MOST_LOOSE, is_fresh=is_fresh):
            self._git = borrowed
            copying = threading.Timer(COPY_AFTER_SECONDS, self._copy, (borrowed, boundary))
            copying.daemon = True
            copying.start()
        return status

    def _copy(self, borrowed: BorrowedGit, boundary: Boundary) -> None:
        """Beside the turn, and without `lock`. If it fails, the next look tries again."""
        with _one_copy_at_a_time, self._copying, suppress(*FAILURES):
            if self._git is borrowed:
                covered = (path for path in borrowed.names() if versions.is_covered(boundary, path))
                self._own.take_in(dict(versions.statuses(boundary, covered)), ())
        with self.lock, suppress(*FAILURES):
            borrowed.is_needed = False
            if self._git is borrowed and not self.writers:
                self.look(boundary)

    def _walk(self, boundary: Boundary, status: Status) -> dict[str, Version | None]:
        """What may differ from git's copy, with its version there."""
        if len(status.differing) > limits.FOLDER_FILES:
            raise limits.FolderTooLarge
        self.ignored = status.ignored
        return self._with_loose(boundary, status.differing, self._loose)

    def _examine(self, boundary: Boundary, touched: set[str]) -> dict[str, Version | None]:
        """Like `_walk`, for these files alone. Git is asked only whether a new one is ignored."""
        folders = self.watcher.folders
        loose = [e for e in self._loose if e in touched or e.rpartition("/")[0] not in folders]
        differing: dict[str, Version | None] = {}
        if others := touched - self._loose.keys():
            differing |= {path: each[0] for path, each in self._git.entries(others).items()}
            present = {path for path, _ in versions.statuses(boundary, others - differing.keys())}
            new = sorted(path for path in present if not versions.is_within(path, self.ignored))
            status = self._git.status(boundary, new) if new else Status()
            differing |= status.differing
            self.ignored = (self.ignored - (others - present - folders)) | status.ignored
        return self._with_loose(boundary, differing, loose)

    def _with_loose(
        self, boundary: Boundary, differing: dict[str, Version | None], loose: Iterable[str]
    ) -> dict[str, Version | None]:
        covered = {p: each for p, each in differing.items() if versions.is_covered(boundary, p)}
        return covered | {path: self._loose[path].in_git for path in loose}

    def _watch(self, boundary: Boundary, is_fresh: bool) -> bool:
        """After a walk. True if a folder may have changed between that and its being watched."""
        was_watching = bool(self.watcher.folders)
        has_gap = self.watcher.watch(lambda name: self._is_walked(boundary, name)) and not is_fresh
        self._trusted_until = 0 if has_gap else self.used_at + TRUSTED_SECONDS
        # Before a folder's first command, that is no worse than a change while the command runs.
        return has_gap and (was_watching or bool(self.writers))

    def _is_walked(self, boundary: Boundary, folder: str) -> bool:
        return folder not in self.ignored and versions.is_covered(boundary, folder)

    def _fetch_borrowed(self, differing: dict[str, Version | None]) -> None:
        """Put what the files really held in the place of the repository's versions."""
        if borrowed := self._borrowed:
            wanted = {p: each for p, each in differing.items() if each and p not in self._loose}
            differing |= {path: Version("unkept", each.blob) for path, each in wanted.items()}
            for path, version, content in borrowed.as_they_were(wanted) if wanted else ():
                differing[path] = version
                self._keep(version, content)
                self._unused_blobs.add(version.blob)

    def _read(
        self, boundary: Boundary, path: str, in_git: Version | None, status: os.stat_result | None
    ) -> Edit:
        old = self._loose[path].seen if path in self._loose else in_git
        if status and self._is_as_seen(path, status):
            return Edit(path, old, old)
        stamp = status and _stamp(status)
        stamp = stamp if is_settled(stamp) else None
        new, content = versions.read(boundary, path) if status else (None, b"")
        if old and old != new:
            self._unused_blobs.add(old.blob)
        # What a borrowed index says of a file holds only until the file is first touched.
        if new == in_git and not self._borrowed:
            self._loose.pop(path, None)
            return Edit(path, old, new)
        if new and new.kind != "unkept":
            self._keep(new, content)
        self._loose[path] = Loose(in_git, new, stamp)
        return Edit(path, old, new)

    def _keep(self, version: Version, content: bytes) -> None:
        if not (self._blobs / version.blob).exists():
            (self._blobs / version.blob).write_bytes(content)

    def _drop_unused_blobs(self) -> None:
        """Only at the next look, since `export` needs them."""
        for blob in self._unused_blobs and self._unused_blobs - self._loose_blobs():
            (self._blobs / blob).unlink(missing_ok=True)
        self._unused_blobs = set()

    def _is_as_seen(self, path: str, status: os.stat_result) -> bool:
        return path in self._loose and self._loose[path].stamp == _stamp(status)

    def _loose_blobs(self) -> set[str]:
        return {each.seen.blob for each in self._loose.values() if each.seen}


def is_worn(mirror: Path) -> bool:
    """Unused for long, swollen with former contents, or of a folder that is gone."""
    with suppress(FileNotFoundError):
        return (
            mirror.stat().st_mtime < time.time() - limits.MIRROR_DAYS * limits.DAY
            or size_of(mirror / "objects/pack") > 2 * limits.FOLDER_BYTES
            or not Path(os.fsdecode((mirror / ROOT).read_bytes())).is_dir()
        )
    return False


def size_of(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.glob("*"))


def _stamp(status: os.stat_result) -> Stamp:
    return status.st_ctime_ns, status.st_size, status.st_ino
