"""The folders that sessions work in."""

from collections.abc import Iterator
from pathlib import Path

from hatstand.storage.database import Connection

TASK_FOLDERS = ("tasks", "worktrees")


def in_use(db: Connection, home: Path) -> Iterator[tuple[str, str]]:
    """Each folder and profile once, by one index look-up however many sessions share them.

    Tasks' own folders are passed over: each task has one, and the data folder is closed anyway.
    """
    passed_over = [f"{home}/{name}/" for name in TASK_FOLDERS]
    start = ("", "")
    while row := db.execute(
        "SELECT workspace, profile FROM sessions WHERE (workspace, profile) >= (?, ?)"
        " AND profile IS NOT NULL ORDER BY workspace, profile LIMIT 1",
        start,
    ).fetchone():
        folder, profile = row
        if prefix := next(filter(folder.startswith, passed_over), None):
            start = (f"{prefix[:-1]}0", "")  # "0" follows "/".
        else:
            yield folder, profile
            start = (folder, f"{profile} ")  # With ">", SQLite would step through the equal rows.
