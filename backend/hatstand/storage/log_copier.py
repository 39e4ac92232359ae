"""Copies the write-ahead log into the database file, so that no commit has to wait for the disk."""

import sqlite3
import threading
from contextlib import suppress

from hatstand.errors import StorageFailed
from hatstand.storage.database import Database

LOOK_SECONDS = 0.25
MANY_PAGES = 500


def keep_copying(db: Database, closed: threading.Event) -> None:
    def copy() -> int:
        return int(db.read().execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()[1])

    while not closed.wait(LOOK_SECONDS):
        with suppress(sqlite3.Error, StorageFailed):  # The next write says what is wrong.
            if copy() > MANY_PAGES:
                copy()
                with db.turn():  # The log starts afresh only once all of it has been copied.
                    copy()
