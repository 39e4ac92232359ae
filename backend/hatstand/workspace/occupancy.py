"""The folders that sessions work in, and the repositories that tasks branch from."""

from collections.abc import Iterator
from pathlib import Path

from hatstand.storage.database import Connection

TASK_FOLDERS = ("tasks", "worktrees")


def in_use(db: Connection, home: Path) -> Iterator[tuple[str, str]]:
    """Each folder with a profile that uses it, by one index look-up however often it does.

    Tasks' own folders are passed over: each task has one, and the data folder is closed anyway.
    """
    passed_over = [f"{home}/{name}/" for name in TASK_FOLDERS]
    for table, column in (("sessions", "workspace"), ("tasks", "repository")):
        following = (
            f"SELECT {column}, profile FROM {table} WHERE ({column}, profile) >= (?, ?)"
            f" AND {column} IS NOT NULL AND profile IS NOT NULL ORDER BY 1, 2 LIMIT 1"
        )
        start = ("", "")
        while row := db.execute(following, start).fetchone():
            folder, profile = row
            if prefix := next(filter(folder.startswith, passed_over), None):
                start = (f"{prefix[:-1]}0", "")  # "0" follows "/".
            else:
                yield folder, profile
                start = (folder, f"{profile} ")  # With ">", SQLite would step through equal rows.
