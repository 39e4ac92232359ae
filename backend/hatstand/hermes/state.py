"""The `state.db` files of a home, gathered into one scratch database.

Even a read-only connection creates files beside a WAL database, so only copies are opened.
"""

import json
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from hatstand.hermes.source import Source
from hatstand.loose_json import Json
from hatstand.storage.scratch import scratch_folder

SESSION_COLUMNS = ("id", "title", "model", "cwd", "started_at", "archived")
MESSAGE_COLUMNS = (
    "id",
    "session_id",
    "role",
    "content",
    "tool_calls",
    "tool_call_id",
    "tool_name",
    "reasoning",
    "timestamp",
    "active",
    "compacted",
)
JSON_CONTENT = "\0json:"


class State:
    """Also remembers which session ids have been dealt with, so that memory need not."""

    def __init__(self, source: Source, private: Path) -> None:
        """Each copy lies in the folder `private` while it is read."""
        self._db = sqlite3.connect("", isolation_level=None)  # A file with no name to outlive us.
        self._db.row_factory = sqlite3.Row
        self._db.text_factory = lambda content: content.decode(errors="replace")
        self._db.executescript(
            f"""PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY;
            CREATE TABLE sessions (owner, {", ".join(SESSION_COLUMNS)});
            CREATE TABLE messages (owner, {", ".join(MESSAGE_COLUMNS)});
            CREATE INDEX sessions_by_id ON sessions (id);
            CREATE INDEX messages_in_order ON messages (session_id, owner, id);
            CREATE TABLE taken (id PRIMARY KEY, owner) WITHOUT ROWID;"""
        )
        for name, folder in source.profiles.items():
            try:
                if (folder / "state.db").exists():
                    with scratch_folder(private) as scratch:
                        self._gather(name, folder / "state.db", scratch)
            except OSError as error:
                source.skip(folder / "state.db", error)
            except sqlite3.Error as error:
                source.skip(folder / "state.db", f"it cannot be read in full ({error})")
        self._db.execute("BEGIN")

    def close(self) -> None:
        self._db.close()

    def _gather(self, owner: str, original: Path, folder: Path) -> None:
        for file in (original, original.with_name("state.db-wal")):
            if file.exists():
                shutil.copyfile(file, folder / file.name)
        with closing(sqlite3.connect(folder / original.name)) as copy:
            copy.text_factory = self._db.text_factory
            self._db.execute("BEGIN")
            try:
                self._copy_table(copy, "sessions", SESSION_COLUMNS, owner)
                self._copy_table(copy, "messages", MESSAGE_COLUMNS, owner)
            finally:  # What was read before a damaged page is kept.
                self._db.execute("COMMIT")

    def _copy_table(
        self, copy: sqlite3.Connection, table: str, wanted: tuple[str, ...], owner: str
    ) -> None:
        if present := {row[1] for row in copy.execute(f"PRAGMA table_info({table})")}:
            columns = ", ".join(name if name in present else "NULL" for name in wanted)
            self._db.executemany(
                f"INSERT INTO {table} VALUES (?{', ?' * len(wanted)})",
                copy.execute(f"SELECT ?, {columns} FROM {table}", (owner,)),
            )

    def take(self, session_id: str, owner: str | None = None) -> bool:
        """True the first time that an id is given. `owner` names the database that it is from."""
        taking = self._db.execute("INSERT OR IGNORE INTO taken VALUES (?, ?)", (session_id, owner))
        return taking.rowcount > 0

    def taken_from(self, session_id: str) -> str | None:
        row = self._db.execute("SELECT owner FROM taken WHERE id = ?", (session_id,)).fetchone()
        return row[0] if row else None

    def count(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM sessions").fetchone()[0])

    def session_ids(self) -> Iterator[str]:
        yield from (str(row[0]) for row in self._db.execute("SELECT id FROM sessions"))

    def sessions(self) -> Iterator[Json]:
        yield from map(dict, self._db.execute("SELECT * FROM sessions"))

    def messages(self, session_id: str, owner: str | None) -> list[Json]:
        """In the form of a session file's. An untagged session may be in any profile's database."""
        holder = self._db.execute(
            "SELECT owner FROM sessions WHERE id = ? ORDER BY owner IS ? DESC", (session_id, owner)
        ).fetchone()
        rows = self._db.execute(
            "SELECT * FROM messages WHERE session_id = ? AND owner = ?"
            " AND NOT (active IS 0 AND ifnull(compacted, 0) IS 0) ORDER BY id",
            (session_id, holder[0] if holder else owner),
        )
        return [_decoded(dict(row)) for row in rows]


def _decoded(message: Json) -> Json:
    if isinstance(message["content"], bytes):
        message["content"] = message["content"].decode(errors="replace")
    try:
        if isinstance(message["content"], str) and message["content"].startswith(JSON_CONTENT):
            message["content"] = json.loads(message["content"].removeprefix(JSON_CONTENT))
        message["tool_calls"] = json.loads(message["tool_calls"] or "[]")
    except (ValueError, TypeError, RecursionError):
        return {"id": message["id"]}  # Reported when it is converted, as it has no role.
    return message
