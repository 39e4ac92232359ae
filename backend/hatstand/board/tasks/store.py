"""The tasks table."""

import dataclasses
import time
from collections.abc import Iterable
from sqlite3 import Row
from typing import Any, Literal

import orjson

from hatstand.board.tasks.records import (
    Admission,
    Check,
    Hold,
    Preparation,
    SentPrompt,
    Signal,
    StepCount,
    Task,
)
from hatstand.errors import Invalid, NotFound
from hatstand.sessions import words
from hatstand.storage.database import Connection
from hatstand.storage.profile_rows import (
    PROFILE,
    Owners,
    folders_in_use,
    id_of,
    owned_by,
    owned_by_any,
    profile_table,
    register,
    to_columns,
    to_fields,
)

JSON_COLUMNS = {
    "admission": Admission,
    "signal": Signal,
    "sent_prompt": SentPrompt,
    "preparation": Preparation,
    "last_check": Check,
}
TASK_FOLDERS = ("tasks", "worktrees")  # In the data folder.
HOLD_PROFILE = "(SELECT name FROM profiles WHERE id = hold_profile_id) AS hold_profile"
SELECT = f"SELECT *, {PROFILE}, {HOLD_PROFILE}"
SMALLEST_GAP = 1e-6
IN_STEP = "FROM tasks WHERE step_id = ? AND archived_at IS NULL"
HAS_OPEN_RUN = (
    "EXISTS (SELECT 1 FROM sessions JOIN runs INDEXED BY runs_open ON session_id = sessions.id"
    " WHERE task_id = tasks.id AND ended_at IS NULL)"
)
IS_CHECKING = "json_extract(last_check, '$.status') = 'running'"
# Done is not enough for a subtask with a branch: those that wait for it need its work.
FINISHED = (
    "(archived_at IS NOT NULL OR (completed_at NOTNULL AND (branch ISNULL OR unmerged IS 0)))"
)
# Followed by a task's id: the unfinished subtasks that it waits for.
UNFINISHED_BEFORE = (
    f"FROM task_waits JOIN tasks b ON b.id = after_id WHERE NOT {FINISHED} AND task_id ="
)
HAS_OPEN_SUBTASK = f"EXISTS (SELECT 1 FROM tasks c WHERE c.parent_id = tasks.id AND NOT {FINISHED})"

# A place in a column: either end, or below the task with this id.
Place = Literal["top", "bottom"] | str

profile_table("tasks", export=None)
profile_table("step_counts", export=None)
profile_table("left_folders", export=None)


def _from_row(row: Row) -> Task:
    records = {
        name: row[name] and record(**orjson.loads(row[name]))
        for name, record in JSON_COLUMNS.items()
    }
    fields: dict[str, Any] = to_fields(row) | records | {"hold": hold_of(row)}
    del fields["hold_profile_id"], fields["hold_profile"]
    return Task(**fields)


def hold_of(row: Row) -> Hold | None:
    if row["hold"] is None:
        return None
    return Hold(**orjson.loads(row["hold"]) | {"profile": row["hold_profile"]})


def _first(db: Connection, statement: str, *values: object) -> Task | None:
    row = db.execute(statement, values).fetchone()
    return _from_row(row) if row else None


def _stored(columns: dict[str, Any]) -> dict[str, object]:
    return {
        name: orjson.dumps(value).decode() if dataclasses.is_dataclass(value) else value
        for name, value in columns.items()
    }


def insert(tx: Connection, **columns: Any) -> Task:
    now = time.time()
    columns |= {"turn_started": False, "auto_moves": 0, "revision": 0, "note": ""}
    columns = to_columns(tx, columns | {"created_at": now, "updated_at": now})
    tx.insert("tasks", _stored(columns))
    task = get(tx, columns["id"])
    _index(tx, task)
    return task


def find(db: Connection, task_id: str | None) -> Task | None:
    return _first(db, f"{SELECT} FROM tasks WHERE id = ?", task_id) if task_id else None


def get(db: Connection, task_id: str) -> Task:
    if task := find(db, task_id):
        return task
    raise NotFound(f"No task has the id {task_id}.")


def update(tx: Connection, task_id: str, **columns: Any) -> Task:
    columns = {"updated_at": time.time(), **columns}
    if "hold" in columns:  # Its profile is stored by id, since a name can pass to another.
        hold = columns["hold"]
        columns["hold_profile_id"] = register(tx, hold and hold.profile)
        columns["hold"] = hold and dataclasses.replace(hold, profile=None)
    assignments = ", ".join(f"{name} = ?" for name in columns)
    tx.execute(
        f"UPDATE tasks SET {assignments}, revision = revision + 1 WHERE id = ?",
        (*_stored(columns).values(), task_id),
    )
    task = get(tx, task_id)
    if "title" in columns:
        _index(tx, task)
    return task


def delete(tx: Connection, task: Task) -> None:
    tx.execute("DELETE FROM task_search WHERE rowid = ?", (task.number,))
    tx.execute("DELETE FROM tasks WHERE id = ?", (task.id,))


def _index(tx: Connection, task: Task) -> None:
    tx.execute(
        "REPLACE INTO task_search (rowid, words) VALUES (?, ?)",
        (task.number, f"{words.indexed(task.title)} {task.number}"),
    )


def position_at(tx: Connection, step_id: str, place: Place) -> float:
    if place in ("top", "bottom"):
        edge = "min(position) - 1" if place == "top" else "max(position) + 1"
        return float(tx.execute(f"SELECT ifnull({edge}, 0) {IN_STEP}", (step_id,)).fetchone()[0])
    above = _first(tx, f"{SELECT} {IN_STEP} AND id = ?", step_id, place)
    if above is None:
        raise Invalid(f"That step holds no task with the id {place} to go below.", "place")
    (below,) = tx.execute(
        f"SELECT min(position) {IN_STEP} AND position > ?", (step_id, above.position)
    ).fetchone()
    return above.position + 1 if below is None else float(above.position + below) / 2


def spread_out(tx: Connection, task: Task) -> bool:
    """Make room below `task` if halving has used up the gap there, and say if that was needed."""
    crowded = tx.execute(
        f"SELECT 1 {IN_STEP} AND position > ? AND position < ?",
        (task.step_id, task.position, task.position + SMALLEST_GAP),
    ).fetchone()
    if crowded:
        tx.execute(
            "UPDATE tasks SET position = position + (id != ?3) + 1, revision = revision + 1"
            " WHERE step_id = ?1 AND archived_at IS NULL AND position >= ?2",
            (task.step_id, task.position, task.id),
        )
    return bool(crowded)


def counts(db: Connection, workflow_id: str, owners: Owners = None) -> dict[str, StepCount]:
    rows = db.execute(
        "SELECT step_id, sum(admitted), sum(queued) FROM step_counts WHERE workflow_id = ?"
        f" AND {owned_by_any(db, owners)} GROUP BY step_id",
        (workflow_id,),
    )
    return {row[0]: StepCount(row[1], row[2]) for row in rows.fetchall()}


def has_tasks(db: Connection, workflow_id: str, owners: Owners) -> bool:
    """Archived ones count too."""
    found = (
        db.execute(f"SELECT 1 FROM tasks WHERE workflow_id = ? AND {each}", (workflow_id,))
        for each in owned_by(db, owners)
    )
    return any(rows.fetchone() for rows in found)


def session_profiles(db: Connection, task_id: str) -> list[str]:
    statement = f"SELECT DISTINCT {PROFILE} FROM sessions WHERE task_id = ?"
    return [name for name in db.column(statement, task_id) if name]


def shared_on_board(db: Connection, profile: str) -> list[str]:
    """The ids of the tasks that this profile has a part in together with another."""
    return db.column(
        "SELECT t.id FROM tasks t JOIN sessions s ON task_id = t.id"
        " WHERE t.profile_id = ?1 AND +s.profile_id != ?1 AND archived_at IS NULL"
        " UNION SELECT t.id FROM sessions s JOIN tasks t ON task_id = t.id"
        " WHERE s.profile_id = ?1 AND +t.profile_id != ?1 AND archived_at IS NULL",
        id_of(db, profile),
    )


def holds_tasks(db: Connection, workflow_id: str, step_id: str) -> bool:
    """Archived ones count too: they can be restored."""
    statement = "SELECT 1 FROM tasks WHERE workflow_id = ? AND step_id = ?"
    return db.execute(statement, (workflow_id, step_id)).fetchone() is not None


def oldest_queued(db: Connection, step_id: str) -> Task | None:
    """One whose admission failed waits for a person's retry."""
    return _first(
        db,
        f"{SELECT} FROM tasks INDEXED BY tasks_queued WHERE step_id = ? AND queued_at IS NOT NULL"
        " AND ifnull(json_extract(hold, '$.kind'), '') NOT IN ('failure', 'unbound')"
        f" AND NOT EXISTS (SELECT 1 {UNFINISHED_BEFORE} tasks.id)"
        " AND archived_at IS NULL ORDER BY queued_at LIMIT 1",
        step_id,
    )


def top_idle(db: Connection, step_id: str) -> Task | None:
    """Resting at a gate counts as idle. Waiting for any other answer does not."""
    return _first(
        db,
        f"{SELECT} {IN_STEP} AND queued_at IS NULL AND completed_at IS NULL AND (hold IS NULL"
        " OR (json_extract(hold, '$.kind') = 'gate' AND json_extract(hold, '$.step_id') IS NULL))"
        f" AND NOT ifnull({IS_CHECKING}, 0) AND NOT {HAS_OPEN_SUBTASK}"
        f" AND NOT {HAS_OPEN_RUN} ORDER BY position, number LIMIT 1",
        step_id,
    )


def idle_since(db: Connection, step_id: str, moment: float) -> list[str]:
    return db.column(
        f"SELECT id {IN_STEP} AND updated_at < ? AND NOT {HAS_OPEN_RUN}", step_id, moment
    )


def held(db: Connection, workflow_id: str, *kinds: str) -> list[Task]:
    """Those on the board. An archived task keeps its hold, but waits for nobody."""
    rows = db.execute(
        f"{SELECT} FROM tasks INDEXED BY tasks_held WHERE workflow_id = ? AND hold IS NOT NULL"
        " AND json_extract(hold, '$.kind') IN (SELECT value FROM json_each(?))"
        " AND archived_at IS NULL ORDER BY number",
        (workflow_id, orjson.dumps(kinds).decode()),
    )
    return [_from_row(row) for row in rows.fetchall()]


def checking(db: Connection) -> list[Task]:
    rows = db.execute(f"{SELECT} FROM tasks INDEXED BY tasks_checking WHERE {IS_CHECKING}")
    return [_from_row(row) for row in rows.fetchall()]


def branches_in(db: Connection, repository: str, besides: str) -> list[str]:
    """Those that other tasks have, whether or not git has them yet."""
    statement = "SELECT branch FROM tasks WHERE repository = ? AND branch IS NOT NULL AND id != ?"
    return db.column(statement, repository, besides)


def is_base_of_subtask(db: Connection, task: Task) -> bool:
    statement = (
        "SELECT 1 FROM tasks WHERE parent_id = ? AND base_branch = ? AND archived_at IS NULL"
    )
    return db.execute(statement, (task.id, task.branch)).fetchone() is not None


def has_open_subtask(db: Connection, task_id: str) -> bool:
    statement = f"SELECT 1 FROM tasks WHERE id = ? AND {HAS_OPEN_SUBTASK}"
    return db.execute(statement, (task_id,)).fetchone() is not None


def awaiting_subtasks(db: Connection, step_id: str) -> int:
    statement = (
        "SELECT count(*) FROM tasks INDEXED BY tasks_awaiting"
        " WHERE awaits_subtasks AND step_id = ? AND archived_at IS NULL"
    )
    return int(db.execute(statement, (step_id,)).fetchone()[0])


def waiting_families(db: Connection) -> list[str]:
    """The ids of the parents that wait, or that have a subtask which does."""
    return db.column(
        "SELECT id FROM tasks INDEXED BY tasks_awaiting WHERE awaits_subtasks"
        " UNION SELECT parent_id FROM task_waits CROSS JOIN tasks ON id = task_id"
        " WHERE parent_id IS NOT NULL"
    )


def waits(db: Connection, task_id: str) -> list[str]:
    """The ids of the unfinished subtasks that this one waits for."""
    return db.column(f"SELECT b.id {UNFINISHED_BEFORE} ?", task_id)


def set_waits(tx: Connection, task_id: str, after: Iterable[str]) -> None:
    tx.execute("DELETE FROM task_waits WHERE task_id = ?", (task_id,))
    for other in set(after):
        tx.execute("INSERT INTO task_waits VALUES (?, ?)", (task_id, other))


def touching_profile(db: Connection, profile: str) -> list[Task]:
    rows = db.execute(
        f"{SELECT} FROM tasks WHERE profile_id = ?1 OR hold_profile_id = ?1"
        " OR id IN (SELECT task_id FROM sessions WHERE profile_id = ?1)",
        (id_of(db, profile),),
    )
    return [_from_row(row) for row in rows.fetchall()]


def set_parked(tx: Connection, session_id: str, parked: bool) -> None:
    add, drop = (
        "REPLACE INTO parked_sessions VALUES (?)",
        "DELETE FROM parked_sessions WHERE session_id = ?",
    )
    tx.execute(add if parked else drop, (session_id,))


def is_parked(db: Connection, session_id: str) -> bool:
    statement = "SELECT 1 FROM parked_sessions WHERE session_id = ?"
    return db.execute(statement, (session_id,)).fetchone() is not None


def repositories(db: Connection) -> Iterable[tuple[str, str]]:
    return folders_in_use(db, "tasks", "repository", ())


def worktrees(db: Connection) -> list[Task]:
    rows = db.execute(f"{SELECT} FROM tasks WHERE worktree IS NOT NULL")
    return [_from_row(row) for row in rows.fetchall()]


def leave_folder(tx: Connection, task: Task) -> None:
    """Note that a deleted task's folder stays, so that it is erased with its profile."""
    tx.execute("INSERT INTO left_folders VALUES (?, ?)", (task.id, register(tx, task.profile)))


def left_folders(db: Connection, profile: str) -> list[str]:
    statement = "SELECT task_id FROM left_folders WHERE profile_id = ?"
    return db.column(statement, id_of(db, profile))
