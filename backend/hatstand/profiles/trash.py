"""Deleting is a move, so that it can be undone."""

import secrets
import time
from pathlib import Path

from hatstand.storage.files import saving


def move_aside(folder: Path, trash: Path) -> Path:
    """Returns its new place: `<trash>/<name>.<time>-<random>`."""
    aside = trash / f"{folder.name}.{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
    with saving(aside):
        trash.mkdir(mode=0o700, exist_ok=True)
        folder.rename(aside)
    return aside
