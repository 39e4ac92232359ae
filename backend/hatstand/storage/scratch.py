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
