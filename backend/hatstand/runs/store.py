"""The runs table. A session's queue is its runs that have not started."""

import sqlite3
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from sqlite3 import Row
from typing import Literal

from hatstand.errors import NotFound
from hatstand.sessions.records import ErrorKind
from hatstand.storage.database import Connection, new_id
from hatstand.storage.profile_rows import PROFILE, id_of, profile_table, to_columns, to_fields

RunStatus = Literal[
    "queued", "running", "waiting_for_approval", "completed", "failed", "cancelled", "interrupted"
]
SELECT = f"SELECT *, {PROFILE} FROM runs"
Ending = Literal["completed", "failed", "cancelled", "interrupted"]

profile_table("runs", export=None)


@dataclass(kw_only=True)
class Run:
    id: str = field(default_factory=new_id)
    session_id: str
    profile: str
    message_id: int
    client_id: str | None = None
    by_person: bool = True
    author: str | None = None  # The person who asked for it: "Owner", or a guest's name.
    by_guest: bool = False
    token_id: str | None = None  # That guest's token. A subagent's run has its parent's.
    status: RunStatus = "queued"
    error: str | None = None
    error_kind: ErrorKind | None = None
    error_field: str | None = None  # The setting at fault.
    continues: bool = False  # It goes on with a turn that stopped.
    joined: str | None = None  # The run that took its message at a step, and that it ends with.
    resumes_left: int = 5  # After restarts. Limited, in case this run is what brings them about.
    position: float = 0
    created_at: float = field(default_factory=time.time)
    started_at: float | None = None
    ended_at: float | None = None


def _from_row(row: Row) -> Run:
    run = Run(**to_fields(row))
    run.by_person, run.continues = bool(run.by_person), bool(run.continues)
    run.by_guest = bool(run.by_guest)
    return run


def enqueue(tx: Connection, run: Run, *, first: bool = False) -> Run:
    edge = "min(position) - 1" if first else "max(position) + 1"
    run.position = tx.execute(
        f"SELECT ifnull({edge}, 0) FROM runs WHERE session_id = ? AND ended_at IS NULL",
        (run.session_id,),
    ).fetchone()[0]
    tx.insert("runs", to_columns(tx, vars(run)))
    return run


def find(db: Connection, run_id: str | None) -> Run | None:
    row = db.execute(f"{SELECT} WHERE id = ?", (run_id,)).fetchone()
    return _from_row(row) if row else None


def get(db: Connection, run_id: str) -> Run:
    if (run := find(db, run_id)) is None:
        raise NotFound(f"No run has the id {run_id}.")
    return run


def update(tx: Connection, run_id: str, **columns: object) -> Run:
    tx.update("runs", run_id, columns)
    return get(tx, run_id)


def remove(tx: Connection, run_id: str) -> None:
    tx.execute("DELETE FROM runs WHERE id = ?", (run_id,))


def by_client_id(db: Connection, session_ids: Sequence[str], client_id: str) -> Run | None:
    row = db.execute(
        f"{SELECT} WHERE client_id = ? AND session_id IN ({', '.join('?' * len(session_ids))})",
        (client_id, *session_ids),
    ).fetchone()
    return _from_row(row) if row else None


def latest(db: Connection, session_id: str) -> Run | None:
    row = db.execute(
        f"{SELECT} WHERE session_id = ? ORDER BY created_at DESC LIMIT 1", (session_id,)
    ).fetchone()
    return _from_row(row) if row else None


def queue(db: Connection, session_id: str) -> list[Run]:
    rows = db.execute(
        f"{SELECT} WHERE session_id = ? AND ended_at IS NULL AND started_at IS NULL"
        " ORDER BY position",
        (session_id,),
    )
    return [_from_row(row) for row in rows.fetchall()]


def unended(db: Connection) -> list[Run]:
    rows = db.execute(f"{SELECT} INDEXED BY runs_open WHERE ended_at IS NULL")
    return [_from_row(row) for row in rows.fetchall()]


def live(db: Connection) -> list[Run]:
    return [run for run in unended(db) if run.started_at and not run.joined]


def joined_to(db: Connection, run: Run) -> list[str]:
    return db.column(
        "SELECT id FROM runs WHERE session_id = ? AND ended_at IS NULL AND joined = ?",
        run.session_id,
        run.id,
    )


def forbid_resuming(db: sqlite3.Connection) -> None:
    """For a copy of the database: its live runs may have gone further in the original."""
    db.execute("UPDATE runs SET resumes_left = 0 WHERE ended_at IS NULL")


def messages_of_profile(db: Connection, profile: str) -> list[int]:
    """The prompts and answers of every run under it."""
    return db.column(
        "WITH own AS (SELECT id, session_id FROM runs WHERE profile_id = ?)"
        " SELECT id FROM messages WHERE session_id IN (SELECT session_id FROM own)"
        " AND +run_id IN (SELECT id FROM own)",
        id_of(db, profile),
    )


def automatic_prompts(db: Connection, session_id: str, since: float) -> set[int]:
    """The ids of the messages that Hatstand, not a person, sent to the session."""
    query = "SELECT message_id FROM runs WHERE session_id = ? AND NOT by_person AND created_at >= ?"
    return set(db.column(query, session_id, since))
