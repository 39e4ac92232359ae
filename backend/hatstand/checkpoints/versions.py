"""One file as it was at some moment: reading that, and putting it back.

Unlike the file tools, nothing here follows a link. A link is a file whose content is its target.
"""

import hashlib
import os
import stat
import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import PurePosixPath
from typing import Literal

from hatstand.checkpoints.limits import FILE_BYTES
from hatstand.workspace import files
from hatstand.workspace.boundary import Boundary

Kind = Literal["file", "program", "link", "unkept"]  # The last is too large, or unreadable.


@dataclass(frozen=True)
class Version:
    kind: Kind
    blob: str  # The content's hash, as git names it. For an unkept file, its time and size.
    permissions: int | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Edit:
    path: str
    old: Version | None  # None if the file was not there.
    new: Version | None
    id: int = 0
    checkpoint_id: str = ""
    undone: bool = False

    @property
    def is_kept(self) -> bool:
        return all(each is None or each.kind != "unkept" for each in (self.old, self.new))


def by_path(edits: Iterable[Edit]) -> list[list[Edit]]:
    """Each file's edits, oldest first."""
    in_order = sorted(edits, key=lambda edit: (edit.path, edit.id))
    return [list(group) for _, group in groupby(in_order, lambda edit: edit.path)]


def blob_of(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()


def is_covered(boundary: Boundary, path: str) -> bool:
    return boundary.allows(path) and "/.git/" not in f"/{path.lower()}/"


def is_within(path: str, names: set[str]) -> bool:
    while path and path not in names:
        path = path.rpartition("/")[0]
    return bool(path)


def is_env_file(path: str) -> bool:
    """These are kept even where git ignores them: nothing else could bring one back."""
    return path.rpartition("/")[2].startswith(".env")


def statuses(boundary: Boundary, paths: Iterable[str]) -> Iterator[tuple[str, os.stat_result]]:
    """Those that are files or links, and lie behind no link."""
    for parent, group in groupby(sorted(map(os.path.split, paths)), lambda each: each[0]):
        with suppress(OSError), files.open_folder(boundary, boundary.root / parent) as folder:
            for _, name in group:
                with suppress(FileNotFoundError):
                    status = os.lstat(name, dir_fd=folder)
                    if stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
                        yield f"{parent}/{name}" if parent else name, status


def read(boundary: Boundary, path: str) -> tuple[Version | None, bytes]:
    found = next(statuses(boundary, [path]), None)
    if found is None:
        return None, b""
    status, target = found[1], boundary.root / path
    if status.st_size <= FILE_BYTES:
        with suppress(OSError), files.open_folder(boundary, target.parent) as folder:
            if stat.S_ISLNK(status.st_mode):
                content = os.readlink(os.fsencode(target.name), dir_fd=folder)
                return Version("link", blob_of(content)), content
            with os.fdopen(os.open(target.name, files.FILE, dir_fd=folder), "rb") as file:
                content = file.read(status.st_size) or b""
            kind: Kind = "program" if status.st_mode & stat.S_IXUSR else "file"
            return Version(kind, blob_of(content), status.st_mode & 0o777), content
    return Version("unkept", f"{status.st_mtime_ns}-{status.st_size}"), b""


def write(boundary: Boundary, path: str, version: Version, content: bytes) -> None:
    """Whole or not at all. It replaces a link or an empty folder, and never writes through one."""
    target, draft = boundary.root / path, f".saving-{uuid.uuid4().hex}"
    with files.open_folder(boundary, target.parent, create=True) as folder:
        try:
            if version.kind == "link":
                os.symlink(content, draft, dir_fd=folder)
            else:
                flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
                with os.fdopen(os.open(draft, flags, 0o600, dir_fd=folder), "wb") as file:
                    file.write(content)
                    os.fchmod(file.fileno(), version.permissions or usual_permissions(version.kind))
            with suppress(OSError):
                os.rmdir(target.name, dir_fd=folder)
            os.replace(draft, target.name, src_dir_fd=folder, dst_dir_fd=folder)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(draft, dir_fd=folder)


def usual_permissions(kind: Kind) -> int:
    return 0o755 if kind == "program" else 0o644


def delete(boundary: Boundary, path: str) -> None:
    """As in git, the folders that this leaves empty go too."""
    name = PurePosixPath(path)
    with files.open_folder(boundary, boundary.root / name.parent) as folder:
        os.unlink(name.name, dir_fd=folder)
    with suppress(OSError):
        for each in name.parents[:-1]:
            with files.open_folder(boundary, boundary.root / each.parent) as folder:
                os.rmdir(each.name, dir_fd=folder)
