"""The runs table. A session's queue is its runs that have not started."""

import time
from dataclasses import dataclass, field
from sqlite3 import Row
from typing import Literal

from hatstand.errors import NotFound
from hatstand.storage.database import Connection, new_id

RunStatus = Literal[
    "queued", "running", "waiting_for_approval", "completed", "failed", "cancelled", "interrupted"
]
Ending = Literal["completed", "failed", "cancelled", "interrupted"]


@dataclass(kw_only=True)
class Run:
    id: str = field(default_factory=new_id)
    session_id: str
    profile: str
    message_id: int
    client_id: str | None = None
    by_person: bool = True
    status: RunStatus = "queued"
    error: str | None = None
    position: float = 0
    created_at: float = field(default_factory=time.time)
    started_at: float | None = None
    ended_at: float | None = None


def _from_row(row: Row) -> Run:
    run = Run(**row)
    run.by_person = bool(run.by_person)
    return run


def enqueue(tx: Connection, run: Run, *, first: bool = False) -> Run:
    edge = "min(position) - 1" if first else "max(position) + 1"
    run.position = tx.execute(
        f"SELECT ifnull({edge}, 0) FROM runs WHERE session_id = ? AND ended_at IS NULL",
        (run.session_id,),
    ).fetchone()[0]
    columns = vars(run)
    tx.execute(
        f"INSERT INTO runs ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})",
        tuple(columns.values()),
    )
    return run


def get(db: Connection, run_id: str) -> Run:
    row = db.execute("SELECT * FROM runs WHERE id = ?", (run_id,)).fetchone()
    if row is None:
        raise NotFound(f"No run has the id {run_id}.")
    return _from_row(row)


def update(tx: Connection, run_id: str, **columns: object) -> Run:
    assignments = ", ".join(f"{name} = ?" for name in columns)
    tx.execute(f"UPDATE runs SET {assignments} WHERE id = ?", (*columns.values(), run_id))
    return get(tx, run_id)


def remove(tx: Connection, run_id: str) -> None:
    tx.execute("DELETE FROM runs WHERE id = ?", (run_id,))


def by_client_id(
    db: Connection, session_id: str, task_id: str | None, client_id: str
) -> Run | None:
    """A task may have passed the message on to another of its sessions."""
    row = db.execute(
        "SELECT * FROM runs WHERE client_id = ? AND session_id IN"
        " (SELECT ? UNION ALL SELECT id FROM sessions WHERE task_id = ?)",
        (client_id, session_id, task_id),
    ).fetchone()
    return _from_row(row) if row else None


def latest(db: Connection, session_id: str) -> Run | None:
    row = db.execute(
        "SELECT * FROM runs WHERE session_id = ? ORDER BY created_at DESC LIMIT 1", (session_id,)
    ).fetchone()
    return _from_row(row) if row else None


def queue(db: Connection, session_id: str) -> list[Run]:
    rows = db.execute(
        "SELECT * FROM runs WHERE session_id = ? AND ended_at IS NULL AND started_at IS NULL"
        " ORDER BY position",
        (session_id,),
    )
    return [_from_row(row) for row in rows.fetchall()]


def unended(db: Connection) -> list[Run]:
    rows = db.execute("SELECT * FROM runs INDEXED BY runs_open WHERE ended_at IS NULL")
    return [_from_row(row) for row in rows.fetchall()]
