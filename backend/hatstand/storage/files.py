"""Plain files that people also edit by hand."""

import functools
import hashlib
import os
import shutil
import tempfile
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar, TypeVarTuple

from hatstand.errors import Invalid, StorageFailed, TooLarge

Found = TypeVar("Found")
Rest = TypeVarTuple("Rest")
Stamp = tuple[int, int, int] | None

MOST_FILES_KEPT = 4096


def stamp_of(path: str) -> Stamp:
    """Differs once the file has been changed or replaced. None if it is not there."""
    try:
        stat = os.stat(path)  # noqa: PTH116 - called for hundreds of files at once.
    except OSError:
        return None
    return stat.st_ctime_ns, stat.st_size, stat.st_ino


def is_settled(stamp: Stamp) -> bool:
    """File times move in ticks, so a very fresh file can change again and keep its stamp."""
    return stamp is None or abs(time.time_ns() - stamp[0]) > 50_000_000


def until_changed(read: Callable[[str, *Rest], Found]) -> Callable[[str, *Rest], Found]:
    """Keep what `read` makes of the file that is its first argument, for as long as that holds."""

    @functools.lru_cache(MOST_FILES_KEPT)
    def latest(arguments: Hashable) -> deque[tuple[Stamp, Found]]:
        return deque(maxlen=1)

    def read_if_changed(*arguments: *tuple[str, *Rest]) -> Found:
        stamp, kept = stamp_of(arguments[0]), latest(arguments)
        if kept and (known := kept[0])[0] == stamp:
            return known[1]
        may_keep, found = is_settled(stamp), read(*arguments)
        if may_keep:
            kept.append((stamp, found))
        return found

    return read_if_changed


def read_text(path: Path, max_bytes: int = 2**20) -> str:
    """The file's text with LF line ends and no BOM. A file that is not there is empty."""
    try:
        if not path.exists():
            return ""
        if not path.is_file():
            raise Invalid(f"{path.name} is not a file.")
        if path.stat().st_size > max_bytes:
            raise TooLarge(f"{path.name} is larger than {max_bytes // 1024} KiB.")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise Invalid(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise Invalid(f"{path.name} cannot be read: {error.strerror}.") from None


def version_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@contextmanager
def saving(path: Path) -> Iterator[None]:
    """Report a full disk or a read-only folder by its cause."""
    try:
        yield
    except OSError as error:
        raise StorageFailed(f"{path} could not be saved: {error.strerror}.") from error


def write_atomically(
    path: Path, content: str | bytes, mode: int | None = None, *, durable: bool = True
) -> None:
    """Replace the file whole or not at all. It keeps its mode, and a new one is private."""
    target = Path(os.path.realpath(path))  # A link into a dotfiles repository stays a link.
    with saving(path):
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if mode is None:
            mode = target.stat().st_mode & 0o777 if target.exists() else 0o600
        descriptor, draft = tempfile.mkstemp(dir=target.parent, prefix=".saving-")
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fchmod(descriptor, mode)
                if durable:
                    os.fsync(descriptor)
            Path(draft).replace(target)
        finally:
            Path(draft).unlink(missing_ok=True)


def remove(path: Path) -> None:
    """A file or a whole folder. Fails aloud, since the person must hear of what is left behind."""
    with saving(path):
        if path.is_symlink() or not path.is_dir():
            path.unlink(missing_ok=True)
            return
        path.chmod(0o700)
        for parent, folders, _ in os.walk(path):  # Package caches make their folders read-only.
            for folder in (Path(parent, name) for name in folders):
                if not folder.is_symlink():
                    folder.chmod(0o700)
        shutil.rmtree(path)
