"""Reading, writing and listing inside a boundary.

A command may be swapping folders for links at the same moment, so a checked path is opened one
step at a time, following no link.
"""

import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from hatstand.errors import Conflict, Forbidden, Invalid, NotFound
from hatstand.workspace.boundary import Boundary

FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
# Without O_NONBLOCK, opening a named pipe would wait for ever.
FILE = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
NEVER_WALKED = (".git", "node_modules", ".venv", "__pycache__")


@contextmanager
def explained(name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise NotFound(f"{name} does not exist.") from None
    except OSError as error:
        raise Conflict(f"{name}: {error.strerror}.") from None


@contextmanager
def open_folder(boundary: Boundary, folder: Path, *, create: bool = False) -> Iterator[int]:
    descriptor = os.open(boundary.root, FOLDER)
    try:
        for name in folder.relative_to(boundary.root).parts:
            if create:
                with suppress(FileExistsError):
                    os.mkdir(name, dir_fd=descriptor)
            outer, descriptor = descriptor, os.open(name, FOLDER, dir_fd=descriptor)
            os.close(outer)
        yield descriptor
    finally:
        os.close(descriptor)


def open_file(boundary: Boundary, path: str) -> BinaryIO:
    target = _locate_file(boundary, path)
    with explained(path), open_folder(boundary, target.parent) as folder:
        descriptor = os.open(target.name, FILE, dir_fd=folder)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise Invalid(f"{path} is not a file.", "path")
    return os.fdopen(descriptor, "rb")


def writable(boundary: Boundary, path: str) -> Path:
    target = _locate_file(boundary, path)
    if ".git" in boundary.name_of(target).lower().split("/"):
        raise Forbidden(f"{path} belongs to git. Use git commands instead.")
    return target


def write_file(boundary: Boundary, path: str, content: bytes) -> None:
    """Replace the file whole or not at all. It keeps its mode."""
    target, draft = writable(boundary, path), f".saving-{uuid.uuid4().hex}"
    with explained(path), open_folder(boundary, target.parent, create=True) as folder:
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=folder)
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(content)
                with suppress(FileNotFoundError):
                    mode = os.stat(target.name, dir_fd=folder, follow_symlinks=False).st_mode
                    os.fchmod(descriptor, mode & 0o777)
            os.replace(draft, target.name, src_dir_fd=folder, dst_dir_fd=folder)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(draft, dir_fd=folder)


def entries(boundary: Boundary, path: str) -> list[tuple[bool, str]]:
    """Whether each is a file, and its name. Sorting these puts folders first."""
    folder = boundary.locate(path)
    prefix = prefix_of(boundary, folder)
    with explained(path), open_folder(boundary, folder) as opened, os.scandir(opened) as found:
        return [
            (not _is_folder(boundary, prefix, entry), entry.name)
            for entry in found
            if entry.name != ".git" and boundary.allows(prefix + entry.name)
        ]


def _is_folder(boundary: Boundary, prefix: str, entry: os.DirEntry[str]) -> bool:
    if not entry.is_symlink():
        return entry.is_dir()
    with suppress(Forbidden, OSError):
        return boundary.locate(f"./{prefix}{entry.name}").is_dir()
    return False


def prefix_of(boundary: Boundary, folder: Path) -> str:
    return "" if folder == boundary.root else f"{boundary.name_of(folder)}/"


def _locate_file(boundary: Boundary, path: str) -> Path:
    target = boundary.locate(path)
    if target == boundary.root:
        raise Invalid(f"{path or '.'} is not a file.", "path")
    return target
