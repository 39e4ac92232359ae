"""The checkpoints table, and each checkpoint's edits."""

import os
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from sqlite3 import Row
from typing import Literal

import orjson

from hatstand.checkpoints.versions import Edit, Version
from hatstand.errors import NotFound
from hatstand.storage.database import Connection, new_id
from hatstand.storage.pages import cut_page, decode_cursor
from hatstand.storage.profile_rows import PROFILE, id_of, profile_table, to_columns

SELECT = (
    "SELECT id, session_id, run_id, folder, state, problem, files, undone, created_at,"
    f" {PROFILE} FROM checkpoints"
)
State = Literal["open", "kept", "expired"]

profile_table("checkpoints", export=None)


@dataclass(kw_only=True)
class Checkpoint:
    id: str = field(default_factory=new_id)
    session_id: str
    profile: str
    run_id: str | None = None  # None for what an undo changed.
    folder: str
    state: State = "open"
    problem: str | None = None  # Why it lacks some of the changes, or all.
    files: int = 0
    undone: int = 0  # Of the files.
    created_at: float = field(default_factory=time.time)


@dataclass
class CheckpointPage:
    checkpoints: list[Checkpoint]
    next_cursor: str | None


def begin(tx: Connection, checkpoint: Checkpoint) -> None:
    """It may be there already: open, or closed by a restart after which its run goes on."""
    columns = to_columns(tx, vars(checkpoint))
    tx.insert("checkpoints", columns, "ON CONFLICT (id) DO UPDATE SET state = 'open'")


def find(db: Connection, checkpoint_id: str) -> Checkpoint | None:
    return next(iter(_select(db, "id = ?", checkpoint_id)), None)


def get(db: Connection, checkpoint_id: str, session_id: str) -> Checkpoint:
    found = find(db, checkpoint_id)
    if found is None or found.session_id != session_id:
        raise NotFound(f"This session has no checkpoint with the id {checkpoint_id}.")
    return found


def page(db: Connection, session_id: str, limit: int, cursor: str | None) -> CheckpointPage:
    """Those of finished runs, newest first."""
    before = decode_cursor(cursor, 2) if cursor else (float("inf"), "")
    where = (
        "session_id = ? AND (created_at, id) < (?, ?) AND +run_id IS NOT NULL"
        " AND +state != 'open' ORDER BY created_at DESC, id DESC LIMIT ?"
    )
    found = _select(db, where, session_id, *before, limit + 1)
    return CheckpointPage(*cut_page(found, limit, lambda each: (each.created_at, each.id)))


def of_runs_since(db: Connection, session_id: str, moment: float) -> list[Checkpoint]:
    where = "session_id = ? AND created_at >= ? AND +run_id IS NOT NULL ORDER BY created_at"
    return _select(db, where, session_id, moment)


def in_state(db: Connection, state: State) -> list[Checkpoint]:
    """Oldest first."""
    return _select(db, "state = ? ORDER BY created_at", state)


def untold(db: Connection, session_id: str, profile: str) -> list[Checkpoint]:
    where = "session_id = ? AND run_id IS NULL AND told = 0 AND +profile_id = ?"
    return _select(db, where, session_id, id_of(db, profile))


def mark_told(tx: Connection, checkpoint_id: str) -> None:
    tx.execute("UPDATE checkpoints SET told = 1 WHERE id = ?", (checkpoint_id,))


def add_problem(tx: Connection, checkpoint_id: str, problem: str) -> None:
    """A long turn may meet many, so only the first few are kept."""
    tx.execute(
        "UPDATE checkpoints SET problem = coalesce(problem || ' ', '') || ?1 WHERE id = ?2"
        " AND (problem IS NULL OR (NOT instr(problem, ?1) AND length(problem) < 1000))",
        (problem, checkpoint_id),
    )


def close(tx: Connection, checkpoint_id: str) -> Checkpoint | None:
    """Count its files. One with nothing to say is deleted."""
    tx.execute(
        "UPDATE checkpoints SET state = 'kept', (files, undone) = (SELECT count(*), total(undone)"
        " FROM (SELECT min(undone) AS undone FROM checkpoint_edits WHERE checkpoint_id = ?1"
        " GROUP BY path)) WHERE id = ?1",
        (checkpoint_id,),
    )
    tx.execute(
        "DELETE FROM checkpoints WHERE id = ? AND files = 0 AND problem IS NULL", (checkpoint_id,)
    )
    return find(tx, checkpoint_id)


def expire(tx: Connection, checkpoint_id: str, why: str) -> None:
    """The row stays, so that the turn can say what became of its checkpoint."""
    tx.execute("DELETE FROM checkpoint_edits WHERE checkpoint_id = ?", (checkpoint_id,))
    tx.execute(
        "UPDATE checkpoints SET state = 'expired', problem = iif(files, ?, problem) WHERE id = ?",
        (why, checkpoint_id),
    )


def edits(db: Connection, checkpoint_id: str) -> list[Edit]:
    rows = db.execute("SELECT * FROM checkpoint_edits WHERE checkpoint_id = ?", (checkpoint_id,))
    return sorted(map(_edit, rows), key=lambda edit: edit.id)


def undoing(db: Connection, edit_id: int) -> Edit | None:
    """The edit that took this one back."""
    row = db.execute(
        "SELECT * FROM checkpoint_edits"
        " WHERE id = (SELECT undone_by FROM checkpoint_edits WHERE id = ? AND undone)",
        (edit_id,),
    ).fetchone()
    return _edit(row) if row else None


def add_edit(tx: Connection, checkpoint_id: str, edit: Edit) -> int:
    inserted = tx.execute(
        "INSERT INTO checkpoint_edits (checkpoint_id, path, old, new) VALUES (?, ?, ?, ?)",
        (checkpoint_id, os.fsencode(edit.path), _dump(edit.old), _dump(edit.new)),
    )
    return inserted.lastrowid or 0


def continue_edit(tx: Connection, checkpoint_id: str, edit: Edit) -> None:
    """Add an edit, or join it to the file's last one if it goes on from there."""
    row = tx.execute(
        "SELECT * FROM checkpoint_edits WHERE checkpoint_id = ? AND path = ? ORDER BY id DESC",
        (checkpoint_id, os.fsencode(edit.path)),
    ).fetchone()
    last = _edit(row) if row else None
    if last and (last.old, last.new) == (edit.old, edit.new):
        return  # A file tool's edit, which a subagent's look at the folder found too.
    if last and last.new == edit.old and last.is_kept and edit.is_kept:
        remove_edit(tx, last.id)
        edit = Edit(edit.path, last.old, edit.new)
    if edit.old != edit.new:
        add_edit(tx, checkpoint_id, edit)


def remove_edit(tx: Connection, edit_id: int) -> None:
    tx.execute("DELETE FROM checkpoint_edits WHERE id = ?", (edit_id,))


def mark_undone(tx: Connection, taken_back: Iterable[Edit], by: int) -> set[str]:
    """What these had undone counts again, and so on down. Returns the checkpoints touched."""
    ids, touched, undone = [by], set(), True
    for edit in taken_back:
        tx.execute("UPDATE checkpoint_edits SET undone_by = ? WHERE id = ?", (by, edit.id))
    while ids:
        statement = (
            "UPDATE checkpoint_edits SET undone = ? WHERE undone_by = ? RETURNING id, checkpoint_id"
        )
        rows: Sequence[Row] = [r for each in ids for r in tx.execute(statement, (undone, each))]
        ids, undone = [row[0] for row in rows], not undone
        touched |= {row[1] for row in rows}
    return touched


def _select(db: Connection, where: str, *values: object) -> list[Checkpoint]:
    return [Checkpoint(**row) for row in db.execute(f"{SELECT} WHERE {where}", values)]


def _dump(version: Version | None) -> str | None:
    return orjson.dumps(version).decode() if version else None


def _edit(row: Row) -> Edit:
    old, new = (Version(**orjson.loads(each)) if each else None for each in (row[3], row[4]))
    return Edit(os.fsdecode(row[2]), old, new, row[0], row[1], bool(row[5]))
