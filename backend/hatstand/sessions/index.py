"""What the search index holds, and how it is written.

A message has one entry, and a row of words for each of its passages. The rows are numbered up to
the entry's own id, so a row belongs to the first entry at or after it.
"""

from collections.abc import Iterable
from typing import NamedTuple

from hatstand.sessions import words
from hatstand.sessions.parts import Part
from hatstand.sessions.records import Message, Session
from hatstand.storage.database import Connection
from hatstand.storage.profile_rows import id_of

TITLES, MESSAGES = "search_titles", "search_messages"
ENTRY_BITS = 20
END_OF_KEYS = 2**42
TOOL_OUTPUT_INDEXED = 20_000
# Words that no text or query folds to.
OWNER = "\ue000"  # With a profile's id after it, marks that profile's rows.
LONG = "\ue001"  # Marks the rows of a message that has several.


class Passage(NamedTuple):
    message_id: int
    number: int
    total: int
    words: str


class Place(NamedTuple):
    """What the index needs to know of a session."""

    session_id: str
    created_at: float
    profile_id: str | None


def put_title(tx: Connection, session: Session) -> None:
    place = _place(tx, session)
    _put(tx, TITLES, _key(tx, place), place, words.indexed(session.title))


def put_new_messages(tx: Connection, session: Session, messages: Iterable[Message]) -> None:
    place = _place(tx, session)
    row = _newest_entry(tx, place)
    for message in messages:
        texts = words.passages(searchable(message.parts))
        tx.execute("INSERT INTO search_entries VALUES (?, ?)", (row + len(texts), message.id))
        for text in texts:
            row += 1
            _put(tx, MESSAGES, row, place, words.indexed(text), is_long=len(texts) > 1)


def put_passage(tx: Connection, place: Place, passage: Passage) -> None:
    """A message's passages come in order, and the first drops what it said before."""
    statement = "SELECT id FROM search_entries WHERE message_id = ?"
    (entry,) = tx.execute(statement, (passage.message_id,)).fetchone() or [None]
    if passage.number == 0:
        if entry:
            _forget(tx, entry_before(tx, entry) + 1, entry)
        entry = _newest_entry(tx, place) + passage.total
        tx.execute("INSERT INTO search_entries VALUES (?, ?)", (entry, passage.message_id))
    row = entry - passage.total + 1 + passage.number
    _put(tx, MESSAGES, row, place, passage.words, is_long=passage.total > 1)


def forget_session(tx: Connection, session_id: str) -> None:
    for (key,) in tx.execute(
        "DELETE FROM search_sessions WHERE session_id = ? RETURNING key", (session_id,)
    ).fetchall():
        tx.execute("DELETE FROM search_titles WHERE rowid = ?", (key,))
        _forget(tx, *rows_of(key))


def rows_in(db: Connection, session_id: str) -> list[int]:
    statement = "SELECT rowid FROM search_messages WHERE rowid BETWEEN ? AND ?"
    key = key_of(db, session_id)
    return [row for (row,) in db.execute(statement, rows_of(key))] if key else []


def searchable(parts: Iterable[Part]) -> str:
    pieces = []
    for part in parts:
        if part["type"] == "text":
            pieces.append(part["text"])
        elif part["type"] == "file":
            pieces.append(part["name"])
        elif part["type"] == "tool_call":
            pieces.append(part["title"])
        elif part["type"] == "tool_result":
            pieces.append(part["text"][:TOOL_OUTPUT_INDEXED])
    return "\n".join(pieces)


def key_of(db: Connection, session_id: str) -> int | None:
    statement = "SELECT key FROM search_sessions WHERE session_id = ?"
    row = db.execute(statement, (session_id,)).fetchone()
    return row[0] if row else None


def rows_of(key: int) -> tuple[int, int]:
    return key << ENTRY_BITS, ((key + 1) << ENTRY_BITS) - 1


def entry_of(db: Connection, row: int) -> tuple[int, int]:
    """The entry that a row of words belongs to, and its message's id."""
    statement = "SELECT id, message_id FROM search_entries WHERE id >= ? ORDER BY id LIMIT 1"
    entry, message_id = db.execute(statement, (row,)).fetchone()
    return entry, message_id


def entry_before(db: Connection, row: int) -> int:
    statement = "SELECT coalesce(max(id), 0) FROM search_entries WHERE id < ?"
    return int(db.execute(statement, (row,)).fetchone()[0])


def _place(db: Connection, session: Session) -> Place:
    return Place(session.id, session.created_at, session.profile and id_of(db, session.profile))


def _key(tx: Connection, place: Place) -> int:
    if key := key_of(tx, place.session_id):
        return key
    key = min(max(int(place.created_at * 1000), 1), END_OF_KEYS - 10**9)
    claim = "INSERT OR IGNORE INTO search_sessions VALUES (?, ?)"
    while not tx.execute(claim, (key, place.session_id)).rowcount:
        (key,) = tx.execute(
            "SELECT max(key) + 1 FROM search_sessions WHERE key < ? + 10000", (key,)
        ).fetchone()
    return key


def _newest_entry(tx: Connection, place: Place) -> int:
    first, last = rows_of(_key(tx, place))
    return max(first, entry_before(tx, last + 1))


def _put(
    tx: Connection, table: str, row: int, place: Place, text: str, is_long: bool = False
) -> None:
    tx.execute(
        f"INSERT OR REPLACE INTO {table} (rowid, words) VALUES (?, ?)",
        (row, f"{text} {OWNER}{place.profile_id or ''}{f' {LONG}' * is_long}"),
    )


def _forget(tx: Connection, first: int, last: int) -> None:
    tx.execute("DELETE FROM search_messages WHERE rowid BETWEEN ? AND ?", (first, last))
    tx.execute("DELETE FROM search_entries WHERE id BETWEEN ? AND ?", (first, last))
