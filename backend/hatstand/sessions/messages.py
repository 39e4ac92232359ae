"""The messages table: a tree per session, of which one path is shown."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from sqlite3 import Row

import orjson

from hatstand.errors import Conflict, NotFound
from hatstand.sessions import backlog, changes, index, notes
from hatstand.sessions.notes import NotedMessage
from hatstand.sessions.parts import PlanEntry, text_of
from hatstand.sessions.records import Message, Session
from hatstand.storage.database import Connection
from hatstand.storage.pages import decode_cursor, encode_cursor

BEYOND_THE_END = 2**62
FIRST_BATCH, HISTORY_BATCH = 4, 40


@dataclass
class MessagePage:
    messages: list[Message]
    next_cursor: str | None  # Towards older messages.
    newer_cursor: str | None


def from_row(row: Row) -> Message:
    """Read a row of `SELECT * FROM messages`."""
    parts = orjson.loads(row[12])
    return Message(
        id=row[0],
        session_id=row[1],
        parent_id=row[2],
        depth=row[3],
        role=row[5],
        status=row[6],
        model=row[7],
        run_id=row[8],
        error=row[9],
        error_kind=row[13],
        error_field=row[14],
        next_step=bool(row[15]),
        author=row[16],
        revision=row[10],
        created_at=row[11],
        parts=parts,
        text=text_of(parts),
    )


def find(db: Connection, message_id: int) -> Message | None:
    row = db.execute("SELECT * FROM messages WHERE id = ?", (message_id,)).fetchone()
    return from_row(row) if row else None


def get(db: Connection, message_id: int, session_id: str | None = None) -> Message:
    message = find(db, message_id)
    if message is None or session_id not in (None, message.session_id):
        raise NotFound(f"This session has no message with the id {message_id}.")
    return message


def append(tx: Connection, session: Session, message: Message) -> Message:
    """Store a message at the end of the conversation, or outside it if it is `queued`."""
    _insert(tx, session, [message])
    if _is_finished(message):
        backlog.add(tx, message.id)
    return message


def append_many(tx: Connection, session: Session, messages: Sequence[Message]) -> None:
    """For imports. They are indexed at once, or the next search would have to wait for them all."""
    _insert(tx, session, messages)
    index.put_new_messages(tx, session, filter(_is_finished, messages))


def _insert(tx: Connection, session: Session, messages: Sequence[Message]) -> None:
    parent_id, depth = _end(tx, session.id)
    for message in messages:
        shown = message.status != "queued"
        message.session_id, message.text = session.id, text_of(message.parts)
        message.parent_id, message.depth = (parent_id, depth) if shown else (None, None)
        inserted = tx.execute(
            "INSERT INTO messages (session_id, parent_id, depth, shown, role, status, model,"
            " run_id, error, revision, created_at, parts, error_kind, error_field, next_step,"
            " author) VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)",
            (
                session.id,
                message.parent_id,
                message.depth,
                shown,
                message.role,
                message.status,
                message.model,
                message.run_id,
                message.error,
                message.revision,
                message.created_at,
                orjson.dumps(message.parts).decode(),
                message.error_kind,
                message.error_field,
                message.next_step,
                message.author,
            ),
        )
        message.id = inserted.lastrowid or 0
        if shown:
            parent_id, depth = message.id, depth + 1


def save(tx: Connection, session: Session, message: Message) -> None:
    tx.execute(
        "UPDATE messages SET role = ?, status = ?, model = ?, error = ?, revision = ?, parts = ?,"
        " error_kind = ?, error_field = ?, next_step = ?, author = ? WHERE id = ?",
        (
            message.role,
            message.status,
            message.model,
            message.error,
            message.revision,
            orjson.dumps(message.parts).decode(),
            message.error_kind,
            message.error_field,
            message.next_step,
            message.author,
            message.id,
        ),
    )
    changes.clear(tx, message.id)
    if _is_finished(message):
        backlog.add(tx, message.id)


def deliver(tx: Connection, session: Session, message_id: int) -> Message:
    """Move a queued message to the end of the conversation."""
    parent_id, depth = _end(tx, session.id)
    tx.execute(
        "UPDATE messages SET parent_id = ?, depth = ?, shown = 1, status = 'completed',"
        " revision = revision + 1 WHERE id = ?",
        (parent_id, depth, message_id),
    )
    backlog.add(tx, message_id)
    return get(tx, message_id)


def remove_queued(tx: Connection, message_id: int) -> None:
    tx.execute("DELETE FROM messages WHERE id = ? AND depth IS NULL", (message_id,))


def remove(tx: Connection, message_id: int) -> None:
    """Only for the conversation's last message, when it says nothing."""
    tx.execute("DELETE FROM messages WHERE id = ?", (message_id,))


def queued_run_ids(db: Connection, session_id: str) -> list[str]:
    statement = "SELECT run_id FROM messages WHERE session_id = ? AND depth IS NULL"
    return [row[0] for row in db.execute(statement, (session_id,))]


def page(
    db: Connection,
    session_id: str,
    limit: int = 30,
    cursor: str | None = None,
    after: str | None = None,
    around: int | None = None,
) -> MessagePage:
    """Oldest first. The newest page, or the one before `cursor`, `after` or `around`."""
    length = _end(db, session_id)[1]
    if after is not None:
        stop = _depth_in(after) + limit
    elif around is not None:
        depth = get(db, around, session_id).depth
        stop = length if depth is None else max(depth + limit // 2 + 1, limit)
    else:
        stop = length if cursor is None else _depth_in(cursor)
    stop = min(stop, length)
    start = max(0, stop - limit if after is None else _depth_in(after))
    found = _shown_between(db, session_id, start, stop)
    note_branches(db, found)
    return MessagePage(
        messages=found,
        next_cursor=encode_cursor([start]) if start else None,
        newer_cursor=encode_cursor([stop]) if stop < length else None,
    )


def newest_first(db: Connection, session_id: str) -> Iterator[NotedMessage]:
    """The shown conversation, read in batches so that a caller who stops early pays little."""
    stop, size = _end(db, session_id)[1], FIRST_BATCH
    while stop > 0:
        yield from reversed(notes.attach(db, _shown_between(db, session_id, stop - size, stop)))
        stop, size = stop - size, HISTORY_BATCH


def context(newest: Iterable[NotedMessage]) -> Iterator[NotedMessage]:
    """What an agent may remember: back to the latest summary, which then comes last."""
    summary: NotedMessage | None = None
    through: int | None = None
    for message in newest:
        if message.id == through:
            break
        covering = next((part for part in message.parts if part["type"] == "summary"), None)
        if covering is None:
            is_imported_error = message.status == "failed" and message.run_id is None
            is_empty = not (message.parts or message.notes)
            if not (is_empty or is_imported_error or message.role == "system"):
                yield message
        elif through is None:
            summary, through = message if covering["text"] else None, covering["through"]
    if summary:
        yield summary


def latest_plan(db: Connection, session_id: str) -> list[PlanEntry]:
    for message in newest_first(db, session_id):
        for part in message.parts:
            if part["type"] == "plan":
                return part["entries"]
            if part["type"] == "summary" and not part["text"]:  # The agent was made to forget.
                return []
    return []


def everything(db: Connection, session_id: str) -> list[Message]:
    """The whole shown conversation, oldest first."""
    return _shown_between(db, session_id, 0, BEYOND_THE_END)


def unfinished(db: Connection, run_id: str) -> list[Message]:
    rows = db.execute("SELECT * FROM messages WHERE run_id = ? AND status = 'streaming'", (run_id,))
    return [_current(db, row) for row in rows.fetchall()]


def last_answer(db: Connection, session_id: str, run_id: str, prompt_id: int) -> Message | None:
    row = db.execute(
        "SELECT * FROM messages WHERE session_id = ? AND run_id = ? AND role = 'assistant'"
        " AND depth > (SELECT depth FROM messages WHERE id = ?) ORDER BY depth DESC LIMIT 1",
        (session_id, run_id, prompt_id),
    ).fetchone()
    return from_row(row) if row else None


def note_branches(db: Connection, path: Sequence[Message]) -> None:
    """Fill in `branches` for consecutive messages of the shown conversation."""
    if not path:
        return
    by_parent = {message.parent_id: message for message in path}
    hidden = db.execute(
        "SELECT id, parent_id FROM messages"
        " WHERE session_id = ? AND depth BETWEEN ? AND ? AND NOT shown",
        (path[0].session_id, path[0].depth, path[-1].depth),
    )
    for sibling_id, parent_id in hidden.fetchall():
        if message := by_parent.get(parent_id):
            message.branches = sorted({message.id, sibling_id, *message.branches})


def hide_from(tx: Connection, session_id: str, depth: int) -> None:
    """End the conversation before `depth`. What is appended next begins a new branch."""
    tx.execute(
        "UPDATE messages SET shown = 0 WHERE session_id = ? AND depth >= ? AND shown",
        (session_id, depth),
    )


def hide_after(tx: Connection, message: Message) -> None:
    hide_from(tx, message.session_id, (message.depth or 0) + 1)


def is_shown(db: Connection, message: Message) -> bool:
    return bool(db.execute("SELECT shown FROM messages WHERE id = ?", (message.id,)).fetchone()[0])


def prompt_of(db: Connection, session_id: str, message_id: int | None = None) -> Message:
    """The person's message that began the turn of this message, or the last turn."""
    depth: int | None = BEYOND_THE_END
    if message_id is not None:
        message = get(db, message_id, session_id)
        depth = message.depth if is_shown(db, message) else None
    row = db.execute(
        "SELECT * FROM messages WHERE session_id = ? AND depth <= ? AND shown AND role = 'user'"
        " ORDER BY depth DESC LIMIT 1",
        (session_id, depth),
    ).fetchone()
    if row is None:
        raise Conflict("There is no message in this branch to answer again.")
    return from_row(row)


def show_branch(tx: Connection, message: Message) -> None:
    """Show the path that leads to this hidden message, and on from it by the newest replies."""
    branch = tx.execute(
        """
        WITH RECURSIVE
          up(id) AS (
            SELECT :id UNION ALL SELECT parent_id FROM messages JOIN up USING (id) WHERE NOT shown),
          down(id, depth) AS (
            SELECT :id, :depth UNION ALL
            SELECT (SELECT max(id) FROM messages WHERE session_id = :session
                    AND depth = down.depth + 1 AND parent_id = down.id), depth + 1
            FROM down WHERE id IS NOT NULL)
        SELECT id, depth FROM messages
        WHERE id IN (SELECT id FROM up UNION SELECT id FROM down) AND NOT shown
        """,
        {"id": message.id, "depth": message.depth, "session": message.session_id},
    ).fetchall()
    # What the two paths share is left alone: changing a row writes all of its parts again.
    hide_from(tx, message.session_id, min(depth for _, depth in branch))
    tx.executemany("UPDATE messages SET shown = 1 WHERE id = ?", [row[:1] for row in branch])


def _shown_between(db: Connection, session_id: str, start: int, stop: int) -> list[Message]:
    rows = db.execute(
        "SELECT * FROM messages WHERE session_id = ? AND depth >= ? AND depth < ? AND shown"
        " ORDER BY depth",
        (session_id, start, stop),
    )
    return [_current(db, row) for row in rows.fetchall()]


def _current(db: Connection, row: Row) -> Message:
    message = from_row(row)
    if message.status == "streaming":
        changes.apply(db, message)
    return message


def _end(db: Connection, session_id: str) -> tuple[int | None, int]:
    """The id of the conversation's last message, and its length."""
    row = db.execute(
        "SELECT id, depth + 1 FROM messages WHERE session_id = ? AND depth >= 0 AND shown"
        " ORDER BY depth DESC LIMIT 1",
        (session_id,),
    ).fetchone()
    return (row[0], row[1]) if row else (None, 0)


def _depth_in(cursor: str) -> int:
    [depth] = decode_cursor(cursor, 1)
    return min(max(depth, 0), BEYOND_THE_END) if isinstance(depth, int) else 0


def _is_finished(message: Message) -> bool:
    return message.status not in ("queued", "streaming")
