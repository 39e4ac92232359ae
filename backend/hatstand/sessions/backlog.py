"""Messages that wait to be indexed, so that storing one does not have to split its words.

A thread works through them, and a search first finishes those that it could find. The table holds
the progress, so several may work on it at once, and a crash loses nothing.
"""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import orjson

from hatstand.errors import StorageFailed
from hatstand.sessions import index, words
from hatstand.sessions.index import Passage, Place
from hatstand.storage.database import Connection, Database
from hatstand.storage.profile_rows import Owners, owned_by_any
from hatstand.storage.purge import merge

log = logging.getLogger(__name__)

LOOK_SECONDS = 1
RETRY_SECONDS = 60
# Other writers wait for one batch.
BATCH_CHARACTERS, BATCH_PASSAGES, MERGE_PAGES = 8000, 10, 30


class _Prepared(NamedTuple):
    place: Place
    version: int
    passage: Passage


class Indexer:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._closed = threading.Event()
        self._seen = self._merged = -1

    def start(self) -> None:
        threading.Thread(target=self._work, name="index", daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _work(self) -> None:
        while not self._closed.wait(LOOK_SECONDS):
            try:
                began = time.monotonic()
                for _ in self._steps():
                    if self._closed.wait(time.monotonic() - began):  # Leave others half the time.
                        return
                    began = time.monotonic()
            except Exception as error:
                log.warning("The search index could not be brought up to date: %s", error)
                self._closed.wait(RETRY_SECONDS)

    def _steps(self) -> Iterator[None]:
        for batch in _batches(self._db.read(), None):
            _store(self._db, batch)
            yield
        # Each write adds a segment, and a search looks in each. Join them once writes have ceased.
        seen = self._version()
        if self._seen == seen != self._merged:
            for table in (index.TITLES, index.MESSAGES):
                while merge(self._db, table, MERGE_PAGES) > 1:
                    yield
                    if self._version() != seen:
                        return
            self._merged = seen
        self._seen = seen

    def _version(self) -> int:
        """Changes when another thread has written."""
        return int(self._db.read().execute("PRAGMA data_version").fetchone()[0])


def add(tx: Connection, message_id: int) -> None:
    tx.execute("INSERT OR REPLACE INTO search_backlog (message_id) VALUES (?)", (message_id,))


def finish(db: Database, owners: Owners = None) -> None:
    """Index what these profiles have stored so far."""
    for batch in _batches(db.read(), owners):
        _store(db, batch)


def before_search(db: Database, owners: Owners) -> None:
    with suppress(StorageFailed):  # On a full disk, the older messages can still be found.
        finish(db, owners)


def _batches(db: Connection, owners: Owners) -> Iterator[list[_Prepared]]:
    batch: list[_Prepared] = []
    size = 0
    for each in _prepared(db, owners):
        size += len(each.passage.words)
        if batch and (size > BATCH_CHARACTERS or len(batch) == BATCH_PASSAGES):
            yield batch
            batch, size = [], len(each.passage.words)
        batch.append(each)
    if batch:
        yield batch


def _prepared(db: Connection, owners: Owners) -> Iterator[_Prepared]:
    """Splits the words, one passage at a time and outside any transaction."""
    (newest,) = db.execute("SELECT max(message_id) FROM search_backlog").fetchone()
    if newest is None:
        return
    following = (
        "SELECT message_id, version, passages_done, parts, session_id, sessions.created_at,"
        " profile_id FROM search_backlog CROSS JOIN messages ON messages.id = message_id"
        " CROSS JOIN sessions ON sessions.id = session_id WHERE message_id > ? AND message_id <= ?"
        f" AND {owned_by_any(db, owners)} ORDER BY message_id LIMIT 1"
    )
    message_id = 0
    while row := db.execute(following, (message_id, newest)).fetchone():
        message_id, version, done, parts, *place = row
        texts = words.passages(index.searchable(orjson.loads(parts)))
        for number in range(done, len(texts)):
            passage = Passage(message_id, number, len(texts), words.indexed(texts[number]))
            yield _Prepared(Place(*place), version, passage)


def _store(db: Database, batch: list[_Prepared]) -> None:
    with db.write() as tx:
        for place, version, passage in batch:
            is_last = passage.number + 1 == passage.total
            advance = (
                "DELETE FROM search_backlog"
                if is_last
                else "UPDATE search_backlog SET passages_done = passages_done + 1"
            )
            # No row if another thread was first, or the message has changed or gone.
            if tx.execute(
                f"{advance} WHERE message_id = ? AND version = ? AND passages_done = ?",
                (passage.message_id, version, passage.number),
            ).rowcount:
                index.put_passage(tx, place, passage)
