"""Clears what deleted rows leave in the database's files.

`secure_delete` overwrites a row where it last stood. Its text still survives in three places:
the search indexes, the unused middle of a page that the row once moved out of, and the
write-ahead log. Each is cleared in short steps, between which others write.
"""

import os
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial

from hatstand.errors import StorageFailed
from hatstand.storage import scrub
from hatstand.storage.database import BUSY_SECONDS, Database, naming_faults
from hatstand.storage.files import saving

MERGE_PAGES, SCRUB_PAGES = 100, 1000
READER_SECONDS = 0.02  # How long a step waits for readers, while writers wait for it.


def purge(db: Database) -> None:
    tables = db.read().execute("SELECT name FROM sqlite_schema WHERE sql LIKE '%USING fts5(%'")
    for (table,) in tables.fetchall():
        _rewrite_index(db, table)
    with (
        naming_faults(db.path),
        closing(sqlite3.connect(db.path, READER_SECONDS, isolation_level=None)) as own,
    ):
        _scrub_file(db, own)
        _between_readers(db, own, partial(_checkpoint, own, "TRUNCATE"))


def _rewrite_index(db: Database, table: str) -> None:
    """FTS5 deletes with a marker that repeats the words. A merge to the top level drops both.

    A full merge stops short of the top if all segments are on one level. So merge twice, each
    time with a fresh segment on the lowest level.
    """
    for _ in range(2):
        with db.write() as tx:
            tx.execute(f"INSERT INTO {table} (rowid, words) VALUES (-1, 'x')")
            tx.execute(f"DELETE FROM {table} WHERE rowid = -1")
        with db.write() as tx:  # Or a few new segments would hold the merge up.
            tx.execute(f"INSERT INTO {table} ({table}, rank) VALUES ('usermerge', 2)")
        written = merge(db, table, -MERGE_PAGES)  # Negative begins a full merge.
        while written >= MERGE_PAGES:
            written = merge(db, table, MERGE_PAGES)


def merge(db: Database, table: str, pages: int) -> int:
    """Join segments of a search index. Returns how many rows changed: under 2 if none was due."""
    with db.write() as tx:
        before = tx.total_changes
        tx.execute(f"INSERT INTO {table} ({table}, rank) VALUES ('merge', ?)", (pages,))
        return tx.total_changes - before


def _scrub_file(db: Database, own: sqlite3.Connection) -> None:
    def scrub_some(pages: range) -> bool:
        (before,) = own.execute("PRAGMA data_version").fetchone()
        if not _checkpoint(own, "FULL"):
            return False
        with own:
            own.execute("BEGIN IMMEDIATE")
            if own.execute("PRAGMA data_version").fetchone()[0] != before:
                return False  # Another program wrote after the checkpoint.
            if scrub.scrub(db.path, pages):
                # Any commit has other connections drop their copies of the pages.
                (version,) = own.execute("PRAGMA user_version").fetchone()
                own.execute(f"PRAGMA user_version = {version}")
        return True

    (count,) = own.execute("PRAGMA page_count").fetchone()
    if count >= scrub.MOST_PAGES or own.execute("PRAGMA auto_vacuum").fetchone()[0]:
        with db.turn():  # Such a file has pages that `scrub` could mistake.
            db.read().execute("VACUUM")
        return
    for first in range(2, count + 1, SCRUB_PAGES):  # The first page holds only the schema.
        _between_readers(db, own, partial(scrub_some, range(first, first + SCRUB_PAGES)))
        with saving(db.path):
            os.fsync(scrub.descriptor(db.path))  # Or the next checkpoint would, while writers wait.


def _between_readers(db: Database, own: sqlite3.Connection, attempt: Callable[[], bool]) -> None:
    """Try until no reader holds a checkpoint up."""
    patience = time.monotonic() + BUSY_SECONDS
    while True:
        _checkpoint(own, "PASSIVE")  # Most of the work, while others can write.
        with db.turn():
            if attempt():
                return
        if time.monotonic() > patience:
            raise StorageFailed("An export or a backup is reading the database. Try again.")
        time.sleep(0.1)


def _checkpoint(own: sqlite3.Connection, mode: str) -> bool:
    return not own.execute(f"PRAGMA wal_checkpoint({mode})").fetchone()[0]
