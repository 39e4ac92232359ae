"""Zeroes the unused space in a database file, in place.

SQLite does that only by `VACUUM`, which keeps writers out until it has copied all of the file.
No byte that SQLite would read is changed. The layout is from https://sqlite.org/fileformat.html.
"""

import functools
import os
import struct
from collections.abc import Iterator
from pathlib import Path

HEADER_SIZES = {2: 12, 5: 12, 10: 8, 13: 8}  # By the first byte of a b-tree page.
# Every other page in use begins with a page number. Beyond this, that can look like such a byte.
MOST_PAGES = 2 << 24


def scrub(path: Path, pages: range) -> bool:
    """True if it changed anything. Only while all of the log is in the file, and nobody writes."""
    file = descriptor(path)
    size, reserved, first_trunk = struct.unpack(">16xH2xB11xI", os.pread(file, 36, 0))
    size = 65536 if size == 1 else size
    free = dict(_free_pages(file, size, first_trunk, pages))
    content = os.pread(file, len(pages) * size, (pages.start - 1) * size)
    zeroes, has_changed = bytes(size), False
    for number, at in zip(pages, range(0, len(content), size), strict=False):
        page = content[at : at + size - reserved]
        for start, end in [(free[number], len(page))] if number in free else _gaps(page):
            if 0 <= start < end <= len(page) and page[start:end] != zeroes[start:end]:
                os.pwrite(file, zeroes[start:end], (number - 1) * size + start)
                has_changed = True
    return has_changed


def descriptor(path: Path) -> int:
    status = path.stat()
    return _opened(path, status.st_dev, status.st_ino)


@functools.cache
def _opened(path: Path, *identity: int) -> int:
    """Never closed: that would drop the locks that SQLite holds on the file in this process."""
    return os.open(path, os.O_RDWR)


def _free_pages(file: int, size: int, trunk: int, among: range) -> Iterator[tuple[int, int]]:
    """Each with where its unused space begins. A trunk page lists the others."""
    seen = set()
    while trunk and trunk not in seen:
        seen.add(trunk)
        page = os.pread(file, size, (trunk - 1) * size)
        following, count = struct.unpack_from(">II", page)
        yield trunk, 8 + 4 * count
        leaves = struct.unpack_from(f">{count}I", page, 8)
        if leaves and min(leaves) < among.stop and max(leaves) >= among.start:
            yield from ((leaf, 0) for leaf in leaves if leaf in among)
        trunk = following


def _gaps(page: bytes) -> Iterator[tuple[int, int]]:
    """A b-tree page's unused middle, and the blocks that were freed between its cells."""
    kind, block, cells, content = struct.unpack_from(">BHHH", page)
    if kind in HEADER_SIZES:
        yield HEADER_SIZES[kind] + 2 * cells, content or 65536
        while block:
            following, length = struct.unpack_from(">HH", page, block)
            yield block + 4, block + length
            block = following if following > block else 0
