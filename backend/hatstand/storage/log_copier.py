"""Copies the write-ahead log into the database file, so that no commit has to do that."""

import sqlite3
import threading
from contextlib import suppress
from pathlib import Path

from hatstand.errors import StorageFailed
from hatstand.storage.database import LOG_BYTES, Database

LOOK_SECONDS = 0.5


def keep_copying(db: Database, closed: threading.Event) -> None:
    def copy() -> bool:
        """Whether that was all of it."""
        _, pages, copied = db.read().execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
        return bool(pages == copied)

    while not closed.wait(LOOK_SECONDS):
        with suppress(OSError, sqlite3.Error, StorageFailed):  # The next write says what is wrong.
            if Path(f"{db.path}-wal").stat().st_size > LOG_BYTES and copy():
                copy()
                with db.turn():  # The log starts afresh only if no write has come between.
                    copy()
