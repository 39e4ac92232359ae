"""Private working folders. One that a killed process left is removed by the next."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PREFIX = ".hatstand-scratch-"


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    sweep(parent)
    with tempfile.TemporaryDirectory(dir=parent, prefix=PREFIX) as name, _holding(Path(name)):
        yield Path(name)


@contextmanager
def drafting(target: Path) -> Iterator[Path]:
    """A path to write to, in a folder of its own. It replaces `target` whole or not at all."""
    with scratch_folder(target.parent) as folder:
        (draft := folder / "draft").touch(mode=0o600)
        yield draft
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        draft.replace(target)


def sweep(parent: Path) -> None:
    for folder in parent.glob(f"{PREFIX}*"):
        # An empty one may have been made this instant, and not be held yet.
        with suppress(OSError):
            if any(folder.iterdir()):
                with _holding(folder):
                    shutil.rmtree(folder)


@contextmanager
def _holding(folder: Path) -> Iterator[None]:
    """The system lets go when the process ends, however it ends."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            if any(folder.iterdir()):  # An empty one is our own, on a disk that has no locks.
                raise
        yield
    finally:
        os.close(descriptor)
