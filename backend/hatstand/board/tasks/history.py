"""What has happened to a task: its log, and its visits to each step."""

import re
import time
from dataclasses import dataclass
from typing import Any

import orjson

from hatstand.storage.database import Connection
from hatstand.storage.pages import cut_page, decode_cursor


@dataclass(frozen=True)
class Entry:
    """Steps and profiles are named as they were called at the time."""

    id: int
    kind: str
    detail: dict[str, Any]
    created_at: float


@dataclass(frozen=True)
class HistoryPage:
    entries: list[Entry]
    next_cursor: str | None


@dataclass(frozen=True)
class Visit:
    entries: int = 0
    session_id: str | None = None


def append(tx: Connection, task_id: str, kind: str, **detail: object) -> None:
    given = {name: value for name, value in detail.items() if value}
    tx.execute(
        "INSERT INTO task_history VALUES (NULL, ?, ?, ?, ?)",
        (task_id, kind, orjson.dumps(given).decode(), time.time()),
    )


def page(db: Connection, task_id: str, limit: int, cursor: str | None) -> HistoryPage:
    """Newest first."""
    [before] = decode_cursor(cursor, 1) if cursor else [2**62]
    rows = db.execute(
        "SELECT id, kind, detail, created_at FROM task_history WHERE task_id = ? AND id < ?"
        " ORDER BY id DESC LIMIT ?",
        (task_id, before, limit + 1),
    )
    entries = [Entry(row[0], row[1], orjson.loads(row[2]), row[3]) for row in rows.fetchall()]
    return HistoryPage(*cut_page(entries, limit, lambda entry: (entry.id,)))


def names_profile(message: str, name: str) -> bool:
    """As a whole: `work` is not named by “workspace”, nor `acme` by “acme-eu”."""
    return re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", message) is not None


def forget_profile(tx: Connection, name: str) -> None:
    """A turn's failure says whose it was. A failed preflight names the profile in its message."""
    rows = tx.execute("SELECT id, kind, detail FROM task_history WHERE instr(detail, ?)", (name,))
    for entry_id, kind, stored in rows.fetchall():
        detail = orjson.loads(stored)
        is_preflight = kind == "failure" and "profile" not in detail
        if name in (detail.get("profile"), detail.get("handoff_from")) or (
            is_preflight and names_profile(detail["message"], name)
        ):
            tx.execute("DELETE FROM task_history WHERE id = ?", (entry_id,))


def visit(db: Connection, task_id: str, step_id: str) -> Visit:
    row = db.execute(
        "SELECT entries, session_id FROM step_visits WHERE task_id = ? AND step_id = ?",
        (task_id, step_id),
    ).fetchone()
    return Visit(*row) if row else Visit()


def note_visit(
    tx: Connection, task_id: str, step_id: str, *, entered: bool, session_id: str | None
) -> None:
    tx.execute(
        "INSERT INTO step_visits VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE"
        " SET entries = entries + ?3, session_id = ifnull(?4, session_id)",
        (task_id, step_id, entered, session_id),
    )
