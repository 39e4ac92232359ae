"""Connections and transactions. Writers take turns; readers never wait."""

import logging
import secrets
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from hatstand.errors import StorageFailed
from hatstand.storage.schema import migrate

log = logging.getLogger(__name__)

Item = TypeVar("Item")

FILE_NAME = "hatstand.db"
BUSY_SECONDS = 30
BATCH_SECONDS = 0.25
LOG_BYTES = 8 * 2**20
STORAGE_FAULTS = {
    sqlite3.SQLITE_FULL: "its disk is full. Free some space",
    sqlite3.SQLITE_READONLY: "it is read-only. Make it writable",
    sqlite3.SQLITE_CANTOPEN: "its database cannot be opened. Check its permissions",
    sqlite3.SQLITE_IOERR: "its disk refused the write. Check that it has space and is writable",
    sqlite3.SQLITE_BUSY: "another program holds its database. Let that finish",
}


def new_id() -> str:
    return secrets.token_hex(8)


@contextmanager
def naming_faults(path: Path) -> Iterator[None]:
    """Report what is wrong with the database at `path`, or with its disk, by its cause."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise StorageFailed(
                f"{path} is damaged ({error}). Restore a backup into an empty folder, or move "
                "the file aside to start with no history."
            ) from error
        if code not in STORAGE_FAULTS:
            raise
        raise StorageFailed(
            f"Hatstand cannot save to {path.parent}: {STORAGE_FAULTS[code]}, then try again."
        ) from error


class Connection(sqlite3.Connection):
    """A connection that can put work off until its transaction has committed."""

    deferred: list[Callable[[], object]]

    def after_commit(self, action: Callable[[], object]) -> None:
        """Run `action` in commit order, or never if the transaction rolls back. Keep it quick."""
        self.deferred.append(action)

    def insert(self, table: str, columns: Mapping[str, object], on_conflict: str = "") -> None:
        names, marks = ", ".join(columns), ", ".join("?" * len(columns))
        statement = f"INSERT INTO {table} ({names}) VALUES ({marks}) {on_conflict}"
        self.execute(statement, tuple(columns.values()))

    def update(self, table: str, row_id: str, columns: Mapping[str, object]) -> None:
        if assignments := ", ".join(f"{name} = ?" for name in columns):
            self.execute(
                f"UPDATE {table} SET {assignments} WHERE id = ?", (*columns.values(), row_id)
            )

    def column(self, query: str, *values: object) -> list[Any]:
        """The first value of each row."""
        return [row[0] for row in self.execute(query, values).fetchall()]


class Database:
    def __init__(self, home: Path) -> None:
        self.path = home / FILE_NAME
        self._local = threading.local()
        # Queuing here is fairer and quicker than SQLite's sleep-and-retry.
        self._writer = threading.Lock()
        self._next = threading.Lock()  # Held by the writer whose turn comes next.
        with self._naming_storage_faults():
            migrate(self.read(), self.path)
            self.read().execute("PRAGMA journal_mode = WAL")

    def read(self) -> Connection:
        """This thread's connection. Inside `write()` it is that transaction."""
        connection: Connection | None = getattr(self._local, "connection", None)
        if connection is None:
            with self._naming_storage_faults():
                connection = self._local.connection = self._connect()
        return connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Several reads that see one moment. Not for use around a write."""
        db = self.read()
        db.execute("SAVEPOINT snapshot")
        try:
            yield db
        finally:
            db.execute("RELEASE snapshot")

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Keep other writers out. Writers get the lock in the order they asked."""
        if is_first := not getattr(self._local, "has_turn", False):
            with self._next:
                self._writer.acquire()
            self._local.has_turn = True
        try:
            with self._naming_storage_faults():
                yield
        finally:
            if is_first:
                self._local.has_turn = False
                self._writer.release()

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction, or a savepoint inside the current one. Never await inside it."""
        with self.turn():
            tx = self.read()
            nested, mark = tx.in_transaction, len(tx.deferred)
            tx.execute("SAVEPOINT nested" if nested else "BEGIN IMMEDIATE")
            try:
                yield tx
                tx.execute("RELEASE nested" if nested else "COMMIT")
            except BaseException:
                del tx.deferred[mark:]
                if tx.in_transaction and nested:
                    tx.execute("ROLLBACK TO nested")
                    tx.execute("RELEASE nested")
                elif tx.in_transaction:
                    tx.execute("ROLLBACK")
                raise
            if not nested:
                actions, tx.deferred = tx.deferred, []
                for action in actions:
                    try:
                        action()
                    except Exception:
                        log.exception("An action failed after its transaction committed")

    def write_each(self, items: Iterable[Item], step: Callable[[Connection, Item], object]) -> None:
        """Long work as many transactions, each of which ends once another writer waits."""
        remaining = iter(items)
        for first in remaining:
            with self.write() as tx:
                deadline = time.monotonic() + BATCH_SECONDS
                for item in chain([first], remaining):
                    step(tx, item)
                    if self._next.locked() or time.monotonic() > deadline:
                        break

    def _connect(self) -> Connection:
        connection = sqlite3.connect(
            self.path,
            timeout=BUSY_SECONDS,
            isolation_level=None,
            factory=Connection,
            cached_statements=256,
        )
        connection.deferred = []
        connection.row_factory = sqlite3.Row
        # secure_delete overwrites what is deleted, so a removed client leaves no trace.
        # The cache is small because every thread has one, and the system caches the file too.
        # In the server, `log_copier` comes long before a commit would copy the log.
        connection.executescript(
            "PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;"
            f"PRAGMA journal_size_limit = {LOG_BYTES}; PRAGMA cache_size = -512;"
            "PRAGMA wal_autocheckpoint = 8000"
        )
        return connection

    @contextmanager
    def _naming_storage_faults(self) -> Iterator[None]:
        try:
            with naming_faults(self.path):
                yield
        except StorageFailed:
            connection = getattr(self._local, "connection", None)
            if connection and not connection.in_transaction:
                self._local.connection = None  # One opened on a read-only file stays read-only.
            raise
