"""Notices when a turn changes ignored files, of which a checkpoint has no copy."""

import os
import stat
from collections import deque
from collections.abc import Collection
from contextlib import suppress
from pathlib import PurePosixPath

from hatstand.checkpoints import limits, versions
from hatstand.workspace import files
from hatstand.workspace.boundary import Boundary
from hatstand.workspace.browsing import printable

CACHE_TAG = "CACHEDIR.TAG"  # By convention, it marks a folder that its program can fill again.


def warnings(
    boundary: Boundary, ignored: Collection[str], since: float, covered: Collection[str]
) -> list[str]:
    """`ignored` is what was so at that moment. `covered` are files that have a copy even so."""
    caches = {path.rpartition("/")[0] for path in ignored if path.endswith(f"/{CACHE_TAG}")}
    spared = {str(each) for path in covered for each in (path, *PurePosixPath(path).parents)}
    nearest = sorted(ignored, key=lambda path: path.count("/"))[: limits.IGNORED_FILES]
    waiting = deque((path, path) for path in nearest if not versions.is_within(path, caches))
    gone, changed, room = set[str](), set[str](), limits.IGNORED_FILES - len(waiting)
    while waiting:
        top, path = waiting.popleft()
        name = path.rpartition("/")[2]
        if top in changed or name == "__pycache__" or not versions.is_covered(boundary, path):
            continue
        try:
            status = os.lstat(f"{boundary.root}/{path}")
        except OSError:
            (gone if path == top else changed).add(top)
            continue
        is_folder = stat.S_ISDIR(status.st_mode)
        inner = _inside(boundary, path) if is_folder else []
        if name in files.NEVER_WALKED or name.endswith(".pyc") or CACHE_TAG in inner:
            continue
        if status.st_ctime > since and path not in spared:
            changed.add(top)
        waiting += ((top, f"{path}/{each}") for each in inner[:room])
        room -= len(inner[:room])
    said = ((gone - spared, "went in"), (changed, "changed during"))
    return [_sentence(sorted(paths), verb) for paths, verb in said if paths]


def _inside(boundary: Boundary, path: str) -> list[str]:
    if path.rpartition("/")[2] not in files.NEVER_WALKED:
        with suppress(OSError), files.open_folder(boundary, boundary.root / path) as folder:
            return os.listdir(folder)  # noqa: PTH208
    return []


def _sentence(paths: list[str], verb: str) -> str:
    more = f" and {len(paths) - 1} more" if len(paths) > 1 else ""
    return f"{printable(paths[0])}{more} {verb} this turn. Checkpoints leave ignored files out."
