"""The jobs, and the record of each time one fired."""

import time
from dataclasses import astuple, dataclass, field, replace
from sqlite3 import Row
from typing import Literal

import orjson

from hatstand.errors import NotFound
from hatstand.schedules.timing import Timing
from hatstand.storage.database import Connection, new_id
from hatstand.storage.pages import cut_page, decode_cursor
from hatstand.storage.profile_rows import (
    PROFILE,
    Arrival,
    Export,
    id_of,
    profile_table,
    to_columns,
    to_fields,
)

SELECT = f"SELECT *, {PROFILE} FROM schedules"


@dataclass(kw_only=True)
class Job:
    id: str = field(default_factory=new_id)
    profile: str
    name: str
    prompt: str
    timing: Timing
    skills: list[str] = field(default_factory=list)
    model: str | None = None  # None: the profile's default at the time it fires.
    provider: str | None = None
    workspace: str | None = None
    channels: list[str] | None = (
        None  # The services that get its answer, such as `ntfy`. None: all.
    )
    paused: bool = False
    runs_left: int | None = None
    next_run_at: float | None = None
    timezone: str | None = None
    created_at: float = field(default_factory=time.time)


@dataclass(frozen=True)
class Firing:
    id: int
    fired_at: float
    cause: Literal["schedule", "catch_up", "manual"]
    session_id: str | None
    status: str  # The status of its run, or "skipped" or "failed" when none started.
    error: str | None


@dataclass(frozen=True)
class History:
    firings: list[Firing]
    next_cursor: str | None


def _from_row(row: Row) -> Job:
    decoded = {
        "timing": Timing(**orjson.loads(row["timing"])),
        "skills": orjson.loads(row["skills"]),
        "channels": orjson.loads(row["channels"]),
        "paused": bool(row["paused"]),
    }
    return Job(**{**to_fields(row), **decoded})


def save(tx: Connection, job: Job) -> Job:
    encoded = {
        name: orjson.dumps(getattr(job, name)).decode() for name in ("timing", "skills", "channels")
    }
    columns = to_columns(tx, vars(job) | encoded)
    assignments = ", ".join(f"{name} = excluded.{name}" for name in columns)
    tx.insert("schedules", columns, f"ON CONFLICT DO UPDATE SET {assignments}")
    return job


def exists(db: Connection, job_id: str) -> bool:
    return db.execute("SELECT 1 FROM schedules WHERE id = ?", (job_id,)).fetchone() is not None


def get(db: Connection, job_id: str) -> Job:
    row = db.execute(f"{SELECT} WHERE id = ?", (job_id,)).fetchone()
    if row is None:
        raise NotFound(f"No schedule has the id {job_id}.")
    return _from_row(row)


def page(
    db: Connection, profile: str, limit: int, cursor: str | None = None
) -> tuple[list[Job], str | None]:
    """Newest first."""
    before = decode_cursor(cursor, 2) if cursor else (float("inf"), "")
    rows = db.execute(
        f"{SELECT} WHERE profile_id = ? AND (created_at, id) < (?, ?)"
        " ORDER BY created_at DESC, id DESC LIMIT ?",
        (id_of(db, profile), *before, limit + 1),
    )
    return cut_page([_from_row(row) for row in rows], limit, lambda job: (job.created_at, job.id))


def of_profile(db: Connection, profile: str) -> list[Job]:
    rows = db.execute(f"{SELECT} WHERE profile_id = ?", (id_of(db, profile),))
    return [_from_row(row) for row in rows]


def due(db: Connection, now: float) -> list[str]:
    return db.column("SELECT id FROM schedules WHERE next_run_at <= ? ORDER BY next_run_at", now)


def soonest(db: Connection) -> float | None:
    row = db.execute("SELECT min(next_run_at) FROM schedules WHERE next_run_at IS NOT NULL")
    moment: float | None = row.fetchone()[0]
    return moment


def zones_in_use(db: Connection) -> list[tuple[str, str]]:
    """Each profile that has a waiting job, with the zone its next time was worked out in."""
    rows = db.execute(
        f"SELECT DISTINCT {PROFILE}, timezone FROM schedules WHERE next_run_at NOT NULL"
    )
    return [(row[0], row[1]) for row in rows]


def delete(tx: Connection, job_id: str) -> None:
    tx.execute("DELETE FROM schedules WHERE id = ?", (job_id,))


def record_run(tx: Connection, job_id: str, cause: str, session_id: str, run_id: str) -> None:
    tx.execute(
        "INSERT INTO firings (schedule_id, fired_at, cause, session_id, run_id) VALUES (?,?,?,?,?)",
        (job_id, time.time(), cause, session_id, run_id),
    )


def record_miss(tx: Connection, job_id: str, cause: str, outcome: str, error: str) -> bool:
    """Say whether this is news. A repeat only moves the time of the entry before it."""
    repeated = tx.execute(
        "UPDATE firings SET fired_at = ?1 WHERE outcome = ?2 AND error = ?3"
        " AND id = (SELECT max(id) FROM firings WHERE schedule_id = ?4)",
        (time.time(), outcome, error, job_id),
    ).rowcount
    if not repeated:
        tx.execute(
            "INSERT INTO firings (schedule_id, fired_at, cause, outcome, error) VALUES (?,?,?,?,?)",
            (job_id, time.time(), cause, outcome, error),
        )
    return not repeated


def open_statuses(db: Connection, job_id: str) -> list[str]:
    """Of the live and queued runs in all of this job's sessions."""
    return db.column(
        "SELECT status FROM runs INDEXED BY runs_open CROSS JOIN sessions"
        " ON sessions.id = session_id WHERE ended_at IS NULL AND schedule_id = ?",
        job_id,
    )


def last_session(db: Connection, job_id: str) -> str | None:
    row = db.execute(
        "SELECT session_id FROM firings WHERE schedule_id = ? AND outcome IS NULL"
        " ORDER BY id DESC LIMIT 1",
        (job_id,),
    ).fetchone()
    return row[0] if row else None


def open_items(db: Connection, job_id: str) -> list[tuple[str, str | None]]:
    """The inbox items about this job's runs, each with its run's id."""
    rows = db.execute(
        "SELECT inbox.id, inbox.run_id FROM inbox INDEXED BY inbox_open"
        " LEFT JOIN sessions ON sessions.id = session_id"
        " WHERE decision IS NULL AND kind IN ('failure', 'budget', 'answer')"
        " AND ? IN (schedule_id, json_extract(detail, '$.schedule_id'))",
        (job_id,),
    )
    return [(row[0], row[1]) for row in rows]


def history(db: Connection, job_id: str, limit: int, cursor: str | None = None) -> History:
    [before] = decode_cursor(cursor, 1) if cursor else [float("inf")]
    rows = db.execute(
        "SELECT firings.id, fired_at, cause, firings.session_id,"
        " coalesce(status, outcome, 'cancelled'), coalesce(runs.error, firings.error)"
        " FROM firings LEFT JOIN runs ON runs.id = run_id"
        " WHERE schedule_id = ? AND firings.id < ? ORDER BY firings.id DESC LIMIT ?",
        (job_id, before, limit + 1),
    )
    return History(*cut_page([Firing(*row) for row in rows], limit, lambda firing: [firing.id]))


def _import(tx: Connection, job: Job, arrival: Arrival) -> None:
    """Paused, so that nothing runs in both places."""
    job.timing, job.workspace = Timing.parse(*astuple(job.timing)), arrival.moved(job.workspace)
    save(tx, replace(job, id=new_id(), profile=arrival.folder.name, paused=True, next_run_at=None))


profile_table("schedules", export=Export(Job, of_profile, _import))
