"""The sessions table."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from operator import methodcaller
from pathlib import Path
from sqlite3 import Row
from typing import Any

import orjson

from hatstand.errors import NotFound
from hatstand.sessions import index
from hatstand.sessions.records import Session
from hatstand.storage.database import Connection
from hatstand.storage.pages import cut_page, decode_cursor
from hatstand.storage.profile_rows import (
    PROFILE,
    Owners,
    folders_in_use,
    id_of,
    owned_by,
    owned_by_any,
    to_columns,
)

Step = Callable[[Connection], object]

OVERRIDABLE = ("model", "workspace")
SELECT = (
    f"SELECT id, title, title_is_final, {PROFILE}, model, provider, workspace, model_overridden,"
    " workspace_overridden, state, pinned, archived, project_id, task_id, schedule_id, plan_mode,"
    " mode, run_id, run_status, context_tokens, context_window, created_at, updated_at, parent_id,"
    " todos, reasoning_effort, deleted_at FROM sessions"
)
NEWEST_FIRST = "ORDER BY pinned DESC, updated_at DESC, id DESC"


@dataclass
class SessionPage:
    sessions: list[Session]
    next_cursor: str | None


def from_row(row: Row) -> Session:
    """Read a row of `SELECT`. By position, since lists call this the most."""
    return Session(
        id=row[0],
        title=row[1],
        title_is_final=bool(row[2]),
        profile=row[3],
        model=row[4],
        provider=row[5],
        workspace=row[6],
        overrides=["model"] * row[7] + ["workspace"] * row[8],
        state=row[9],
        pinned=bool(row[10]),
        archived=bool(row[11]),
        project_id=row[12],
        task_id=row[13],
        schedule_id=row[14],
        plan_mode=bool(row[15]),
        mode=row[16],
        run_id=row[17],
        run_status=row[18],
        context_tokens=row[19],
        context_window=row[20],
        created_at=row[21],
        updated_at=row[22],
        parent_id=row[23],
        todos=row[24] and orjson.loads(row[24]),
        reasoning_effort=row[25],
    )


def insert(tx: Connection, session: Session) -> Session:
    columns = _encoded(to_columns(tx, vars(session)))
    del columns["overrides"]
    columns |= {f"{name}_overridden": name in session.overrides for name in OVERRIDABLE}
    tx.insert("sessions", columns)
    if session.title:
        index.put_title(tx, session)
    return session


def _encoded(columns: dict[str, Any]) -> dict[str, Any]:
    if columns.get("todos") is None:
        return columns
    return columns | {"todos": orjson.dumps(columns["todos"]).decode()}


def find(db: Connection, session_id: str, *, deleted_too: bool = False) -> Session | None:
    row = db.execute(f"{SELECT} WHERE id = ?", (session_id,)).fetchone()
    if row is None or (row["deleted_at"] is not None and not deleted_too):
        return None
    return from_row(row)


def exists(db: Connection, session_id: str) -> bool:
    row = db.execute("SELECT 1 FROM sessions WHERE id = ? AND deleted_at IS NULL", (session_id,))
    return row.fetchone() is not None


def get(db: Connection, session_id: str, *, deleted_too: bool = False) -> Session:
    session = find(db, session_id, deleted_too=deleted_too)
    if session is None:
        raise NotFound(f"No session has the id {session_id}.")
    return session


def update(tx: Connection, session_id: str, **columns: object) -> Session:
    tx.update("sessions", session_id, _encoded(columns))
    session = get(tx, session_id, deleted_too=True)
    if "title" in columns:
        index.put_title(tx, session)
    return session


def page(
    db: Connection,
    owners: Owners = None,
    archived: bool = False,
    project_id: str | None = None,
    limit: int = 50,
    cursor: str | None = None,
) -> SessionPage:
    """Pinned, then newest."""
    values: dict[str, object] = {"archived": archived, "project": project_id, "limit": limit + 1}
    where = "deleted_at IS NULL AND archived = :archived AND +parent_id IS NULL"
    if cursor:
        values |= dict(zip(("pinned", "time", "id"), decode_cursor(cursor, 3), strict=True))
        where += " AND (pinned, updated_at, id) < (:pinned, :time, :id)"
    select = f"{SELECT} WHERE {where}"
    if project_id:
        select += f" AND project_id = :project AND {owned_by_any(db, owners)}"
    else:  # An index range for each owner, merged. An OR would sort all of their sessions.
        select = " UNION ALL ".join(f"{select} AND {each}" for each in owned_by(db, owners))
    rows = db.execute(f"{select} {NEWEST_FIRST} LIMIT :limit", values).fetchall()
    sessions = [from_row(row) for row in rows]
    return SessionPage(*cut_page(sessions, limit, lambda s: (int(s.pinned), s.updated_at, s.id)))


def of_task(db: Connection, task_id: str) -> list[Session]:
    """Oldest first."""
    rows = db.execute(
        f"{SELECT} WHERE task_id = ? AND deleted_at IS NULL ORDER BY created_at, rowid",
        (task_id,),
    )
    return [from_row(row) for row in rows]


def parent_of(db: Connection, session_id: str) -> str | None:
    row = db.execute("SELECT parent_id FROM sessions WHERE id = ?", (session_id,)).fetchone()
    return row[0] if row else None


def children(db: Connection, session_id: str) -> list[Session]:
    """Its subagents, oldest first. They are deleted and restored with it."""
    rows = db.execute(f"{SELECT} WHERE parent_id = ? ORDER BY created_at", (session_id,))
    return [from_row(row) for row in rows]


def deleted(db: Connection, since: float, limit: int) -> list[Session]:
    """Those that a person deleted and can still restore, the latest first."""
    rows = db.execute(
        f"{SELECT} WHERE deleted_at >= ? AND +parent_id IS NULL AND +task_id IS NULL"
        " ORDER BY deleted_at DESC LIMIT ?",
        (since, limit),
    )
    return [from_row(row) for row in rows]


def ids_of_profile(db: Connection, profile: str) -> list[str]:
    """Deleted ones too. Oldest first, which is the order of the search index."""
    statement = "SELECT id FROM sessions WHERE profile_id = ? ORDER BY created_at"
    return [row[0] for row in db.execute(statement, (id_of(db, profile),))]


def workspaces(db: Connection, passed_over: Iterable[Path]) -> Iterable[tuple[str, str]]:
    return folders_in_use(db, "sessions", "workspace", passed_over)


def runtime_state(db: Connection, session_id: str, profile: str) -> dict[str, Any]:
    """Kept by profile, because an untagged session may run under several."""
    row = db.execute("SELECT runtime_state FROM sessions WHERE id = ?", (session_id,)).fetchone()
    return dict(orjson.loads(row[0]).get(profile, {})) if row and row[0] else {}


def save_runtime_state(
    tx: Connection, session_id: str, profile: str, state: Mapping[str, Any]
) -> None:
    stored = orjson.dumps({profile: dict(state)}).decode()
    tx.execute("UPDATE sessions SET runtime_state = ? WHERE id = ?", (stored, session_id))


def deleted_before(db: Connection, moment: float, limit: int) -> list[str]:
    rows = db.execute(
        "SELECT id FROM sessions WHERE deleted_at < ? AND run_id IS NULL LIMIT ?", (moment, limit)
    )
    return [row[0] for row in rows]


def emptying(db: Connection, session_id: str) -> Iterator[Step]:
    """Short steps that leave little for `erase` to do, however long the session is."""
    for row in index.rows_in(db, session_id):
        yield methodcaller("execute", "DELETE FROM search_messages WHERE rowid = ?", (row,))
    for row in db.execute("SELECT id FROM messages WHERE session_id = ?", (session_id,)).fetchall():
        yield methodcaller("execute", "DELETE FROM messages WHERE id = ?", row)


def erase(tx: Connection, session_id: str) -> None:
    """Remove the session and every row that hangs on it, for good."""
    index.forget_session(tx, session_id)
    tx.execute("DELETE FROM sessions WHERE id = ?", (session_id,))
