"""Clears what deleted rows leave in the database's files, in steps that let other writers in.

`secure_delete` overwrites a row where it last stood. Its text still survives in three places:
the search indexes, the write-ahead log, and the unused middle of a page that the row once moved
out of. VACUUM would clear the last, but nobody could write until it had copied all history.
"""

import functools
import os
import sqlite3
import struct
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from hatstand.errors import StorageFailed
from hatstand.storage.database import BUSY_SECONDS, Connection, Database
from hatstand.storage.files import saving

MERGE_PAGES = 100
READER_SECONDS = 0.02  # How long a step waits for readers, while writers wait for it.
STEP_BYTES = 8 * 2**20
# From "B-tree Pages" in https://sqlite.org/fileformat.html: the header's size by its first byte.
HEADER_BYTES = {2: 12, 5: 12, 10: 8, 13: 8}
# Any other page begins with a page number, whose first byte stays under 2 up to here.
MOST_PAGES = 2**25


def purge(db: Database) -> None:
    tables = db.read().execute("SELECT name FROM sqlite_schema WHERE sql LIKE '%USING fts5(%'")
    for (table,) in tables.fetchall():
        _rewrite_index(db, table)
    own = sqlite3.connect(db.path, READER_SECONDS, isolation_level=None)
    with saving(db.path), closing(own):
        own.execute("PRAGMA synchronous = NORMAL")
        _blank_unused_space(db, own)


def _rewrite_index(db: Database, table: str) -> None:
    """FTS5 deletes with a marker that repeats the words. A merge to the top level drops both.

    A full merge goes there unless all segments share one lower level. Then it takes a second.
    """
    pages = f"SELECT count(*) FROM (SELECT 1 FROM {table}_data LIMIT {MERGE_PAGES})"
    while True:
        with db.write() as tx:
            if tx.execute(pages).fetchone()[0] < MERGE_PAGES:
                tx.execute(f"INSERT INTO {table} ({table}) VALUES ('rebuild')")
                return
            _command(tx, table, "usermerge", 2)  # Or a few new segments would hold the merge up.
            _command(tx, table, "merge", -MERGE_PAGES)  # Negative begins a full merge.
            # The record of levels ends in the top one's two counts, if that is empty.
            (levels,) = tx.execute(f"SELECT block FROM {table}_data WHERE id = 10").fetchone()
        written = MERGE_PAGES
        while written >= MERGE_PAGES:
            with db.write() as tx:
                written = _command(tx, table, "merge", MERGE_PAGES)
        if not levels.endswith(b"\0\0"):
            return
        with db.write() as tx:  # Leaves a segment on the lowest level.
            tx.execute(f"INSERT INTO {table} (rowid, words) VALUES (-1, 'x')")
            tx.execute(f"DELETE FROM {table} WHERE rowid = -1")


def _command(tx: Connection, table: str, name: str, value: int) -> int:
    """The number of rows that it changed."""
    before = tx.total_changes
    tx.execute(f"INSERT INTO {table} ({table}, rank) VALUES (?, ?)", (name, value))
    return tx.total_changes - before


def _blank_unused_space(db: Database, own: sqlite3.Connection) -> None:
    """With the log empty and the write lock held, the file is whole and nothing else changes it."""
    file, size = _open(db.path, db.path.stat().st_ino), _pragma(own, "page_size")
    if _pragma(own, "page_count") >= MOST_PAGES:
        raise StorageFailed(f"{db.path} is too large to clear in place. Run VACUUM on it.")
    offset, patience = 0, time.monotonic() + BUSY_SECONDS
    while offset < os.fstat(file).st_size:
        with db.turn():
            if locked := _lock_with_empty_log(db, own):
                pages = os.pread(file, STEP_BYTES, offset)
                for start, end in _unused(pages, size):
                    os.pwrite(file, bytes(end - start), offset + start)
                # Any write makes the other connections drop the pages that they have cached.
                own.execute(f"PRAGMA user_version = {_pragma(own, 'user_version')}")
                own.execute("COMMIT")
        if locked:
            offset, patience = offset + STEP_BYTES, time.monotonic() + BUSY_SECONDS
        elif time.monotonic() < patience:
            time.sleep(0.1)
        else:
            raise StorageFailed("An export or a backup is reading the database. Try again later.")
    os.fsync(file)


def _lock_with_empty_log(db: Database, own: sqlite3.Connection) -> bool:
    try:
        own.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        own.execute("BEGIN IMMEDIATE")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
            raise
        return False
    if Path(f"{db.path.resolve()}-wal").stat().st_size:
        own.execute("ROLLBACK")
    return own.in_transaction


def _unused(pages: bytes, size: int) -> Iterator[tuple[int, int]]:
    """The stretch between each page's cell pointers and its cells, where it is not blank."""
    for page in range(0, len(pages), size):
        if header := HEADER_BYTES.get(pages[page]):
            cells, content = struct.unpack_from(">HH", pages, page + 3)
            start, end = page + header + 2 * cells, page + min(content or size, size)
            if pages.count(0, start, end) < end - start:
                yield start, end


@functools.cache
def _open(path: Path, inode: int) -> int:
    """Never closed: closing any descriptor of a file drops all of this process's locks on it."""
    return os.open(path, os.O_RDWR)


def _pragma(db: sqlite3.Connection, name: str) -> int:
    return int(db.execute(f"PRAGMA {name}").fetchone()[0])
