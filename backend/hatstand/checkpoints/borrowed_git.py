"""Stands in for a folder's copy while that is being made, so that a first command need not wait.

A file that the folder's own repository knows as unchanged is already among its objects. So a copy
of its index tells what must be saved first, and the rest is fetched only once it has changed. An
agent can write to that repository, so what comes from it is checked against its hash and size.
"""

import os
import re
import struct
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from hatstand.checkpoints import limits
from hatstand.checkpoints.private_git import PrivateGit, Status, split
from hatstand.checkpoints.versions import Version, blob_of
from hatstand.errors import HatstandError
from hatstand.sandbox import availability
from hatstand.sandbox.bubblewrap import Mount
from hatstand.workspace import files, git
from hatstand.workspace.boundary import Boundary, within
from hatstand.workspace.git import Checkout, GitFailed

BORROWED = "borrowed"  # Its folder, inside that of the copy.
# The index's version and number of files, then the first file's owner and group.
HEADER = struct.Struct(">4xII28xII")
FILTERED = ":(exclude,attr:!filter !working-tree-encoding)"
# An entry of the index that is a file or link and has no flags. Its name is padded to 8 bytes.
ORDINARY = rb".{26}[\x81\xa0].{33}[\0-\x0f]..(?:[^\0].{7})*+\0"
# In `ls-files -v --stage`, any other: a file that git must not check, a conflict, or a submodule.
UNUSUAL = re.compile(rb"\0(?!H 1[02]). (\d+) \w+ (\d)\t([^\0]+)")


class BorrowedGit(PrivateGit):
    def __init__(self, own: PrivateGit, boundary: Boundary, checkout: Checkout) -> None:
        super().__init__(own.folder / BORROWED, boundary.root, checkout.top)
        self._own_objects, self._checkout = own.folder / "objects", checkout
        self._owner: list[str] = []
        self.is_needed = True

    def begin(self, boundary: Boundary, fewest: int, *, is_fresh: bool) -> Status | None:
        """The first status. None if the repository is of no use, or has too few files.

        `is_fresh` says that nothing has been written since the files were checked out.
        """
        with suppress(OSError, GitFailed, struct.error, OverflowError):
            index, written_at = self._read(boundary, self._checkout.git_dir, "index")
            version, count, *owner = HEADER.unpack_from(index)
            inside = index.count(os.fsencode(self._prefix)) if self._prefix else count
            if version not in (2, 3) or not fewest < inside <= limits.FOLDER_FILES:
                return None
            # Git takes a file for changed if its owner differs, as root does in a sandbox.
            self._owner = [*map(str, owner)] if owner[0] == os.getuid() else []
            self.open(boundary.hidden_in(self._root))
            self.index.write_bytes(index)
            self._borrow_objects(boundary)
            # Git reads each file that is as new as the index, to the second.
            os.utime(self.index, (time.time() + 2 if is_fresh else written_at,) * 2)
            found = self._first_status(boundary, index, count)
            os.utime(self.index, (written_at,) * 2)
            return found
        self.remove()
        return None

    def _borrow_objects(self, boundary: Boundary) -> None:
        common = self._checkout.common_dir
        lenders = b"%b\n%b/objects\n" % (bytes(self._own_objects), bytes(common))
        (self.folder / "objects/info/alternates").write_bytes(lenders)
        # Any commit will do, but with the one checked out, `status` has the least to say.
        head = self._read(boundary, self._checkout.git_dir, "HEAD")[0].strip()
        if (name := head.removeprefix(b"ref: ")) != head:
            head = self._read(boundary, common, os.fsdecode(name))[0]
            packed = b"" if head else self._read(boundary, common, "packed-refs")[0]
            head = head or packed.partition(b" %b\n" % name)[0][-40:]
        if commit := re.match(rb"[0-9a-f]{40}\b", head):
            (self.folder / "refs/heads/mirror").write_bytes(commit[0])

    def _first_status(self, boundary: Boundary, index: bytes, count: int) -> Status:
        """It adds the files of which the repository may not have the very bytes."""
        listing = git.meanwhile(self._unusual, index, count)
        filtered = git.meanwhile(self._filtered, boundary, b".gitattributes" in index)
        found, unusual = self.status(boundary), listing.result()
        names = self._own([os.fsdecode(name) for *_, name in unusual])
        if any(mode == b"160000" or stage != b"0" for mode, stage, _ in unusual):
            self._forget(names)  # Then git sees their files as new ones.
            found, names = self.status(boundary), []
        found.differing |= dict.fromkeys([*names, *filtered.result()])
        return found

    def _unusual(self, index: bytes, count: int) -> list[tuple[bytes, bytes, bytes]]:
        """Most repositories have none, and this tells so in a quarter of git's time."""
        if re.match(rb"(?s).{12}(?:%b){%d}+" % (ORDINARY, count), index):
            return []
        listing = self._run("ls-files", "-v", "--stage", "-z", "--", self._prefix or ".")
        return UNUSUAL.findall(b"\0" + listing)

    def _filtered(self, boundary: Boundary, has_attributes: bool) -> list[str]:
        rules = self._read(boundary, self._checkout.common_dir, "info/attributes")[0]
        if not (rules or has_attributes):
            return []
        # A second repository, since this one's attributes switch all others off.
        (plain := PrivateGit(self.folder / "attributes", self._root)).open(set())
        (plain.folder / "info/attributes").write_bytes(rules)
        variables = {
            "GIT_DIR": str(plain.folder),
            "GIT_INDEX_FILE": str(self.index),
            "GIT_OBJECT_DIRECTORY": str(self.folder / "objects"),
            "GIT_LITERAL_PATHSPECS": "0",
        }
        return self._own(split(self._run("ls-files", "-z", FILTERED, variables=variables)))

    def status(self, boundary: Boundary, paths: Sequence[str] = ()) -> Status:
        try:
            return super().status(boundary, paths)
        except GitFailed:  # The commit may have gone with the repository.
            (self.folder / "refs/heads/mirror").unlink(missing_ok=True)
            return super().status(boundary, paths)

    def as_they_were(self, paths: Iterable[str]) -> Iterator[tuple[str, Version, bytes]]:
        """Those of these files of which the bytes can be told for certain."""
        by_blob: dict[str, list[tuple[str, Version, int]]] = {}
        for path, (version, size) in self.entries(paths).items():
            if size <= limits.FILE_BYTES:
                by_blob.setdefault(version.blob, []).append((path, version, size))
        for blob, stored in self.contents([*by_blob]):
            for path, version, size in by_blob[blob]:
                # Git may have changed the line ends. With no size, it has compared the bytes.
                content = stored if size in (0, len(stored)) else stored.replace(b"\n", b"\r\n")
                if size in (0, len(content)) and (content is stored or b"\r" not in stored):
                    yield path, replace(version, blob=blob_of(content)), content

    def _may_refresh(self) -> bool:
        return False  # Git would forget the size of a file that changed in the index's second.

    def _confined(self, command: list[str], more: Iterable[Mount] = ()) -> list[str]:
        lenders = [self._own_objects, self._checkout.common_dir]
        outside = [each for each in lenders if each.is_dir() and each.parent != self._root]
        wrapped = super()._confined(command, [Mount(each, "read") for each in outside])
        for option, number in zip(("--uid", "--gid"), self._owner, strict=False):
            wrapped[wrapped.index(option) + 1] = number
        return wrapped

    def _read(self, boundary: Boundary, git_dir: Path, name: str) -> tuple[bytes, float]:
        """A file of the repository, with its time. Empty if it is missing, or leads elsewhere."""
        with (
            suppress(HatstandError),
            files.open_file(replace(boundary, root=git_dir), name) as file,
        ):
            return file.read(git.MOST_BYTES), os.fstat(file.fileno()).st_mtime
        return b"", 0


def lender_of(boundary: Boundary) -> Checkout | None:
    """The repository around the folder, unless another profile's agents can write to it."""
    checkout = git.find_checkout(boundary.root)
    if checkout is None or checkout.top == boundary.root:
        return checkout
    # Unconfined, git would also obey the .gitignore files above the folder.
    return None if availability.problem() or within(checkout.top, boundary.neighbours) else checkout
