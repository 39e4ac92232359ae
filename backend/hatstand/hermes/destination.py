"""The data folder that an import fills, and its record of what earlier imports brought."""

import sqlite3
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import orjson

from hatstand.profiles.profile import Profile
from hatstand.profiles.settings.loading import build_profile, read_files
from hatstand.storage.database import FILE_NAME, Connection, Database, naming_faults
from hatstand.storage.profile_rows import PROFILE, id_of, profile_table, register
from hatstand.storage.schema import copy_database

UNFINISHED = "unfinished"  # The kind of record that an import holds until it is done.

profile_table("imported", export=None)


@dataclass(frozen=True)
class Imported:
    profile: str
    detail: Any


@dataclass
class Destination:
    home: Path
    shell: Mapping[str, str]
    reader: Connection
    db: Database | None  # None in a dry run.
    _pretended: dict[tuple[str, str, str | None], Imported] = field(default_factory=dict)

    @classmethod
    @contextmanager
    def untouched(cls, home: Path, shell: Mapping[str, str]) -> Iterator["Destination"]:
        """For a dry run with the server stopped, which must not even create the database."""
        path = (home / FILE_NAME).absolute()
        # Opened in any other way, a database without a log would gain one.
        mode = "mode=ro" if path.with_name(f"{FILE_NAME}-wal").exists() else "immutable=1"
        address = f"{path.as_uri()}?{mode}" if path.exists() else ":memory:"
        with (
            naming_faults(path),
            closing(sqlite3.connect(address, uri=True)) as original,
            tempfile.TemporaryDirectory() as folder,
        ):
            copy_database(original, Path(folder, FILE_NAME))  # It may be in an older format.
            reader = Database(Path(folder)).read()
            yield cls(home, shell, reader, None)

    def folder(self, profile: str) -> Path:
        return self.home / "profiles" / profile

    def profile(self, name: str) -> Profile:
        """As its files stand now."""
        return build_profile(self.folder(name), read_files(self.folder(name)), self.shell)

    def recall(self, kind: str, key: str, profile: str | None = None) -> Imported | None:
        """What was remembered of this in `profile`, or else in any."""
        row = self.reader.execute(
            f"SELECT {PROFILE}, detail FROM imported"
            " WHERE kind = ?1 AND key = ?2 AND profile_id IS ifnull(?3, profile_id)",
            (kind, key, profile and id_of(self.reader, profile)),
        ).fetchone()
        if row:
            return Imported(row[0] or "", orjson.loads(row[1]))
        return self._pretended.get((kind, key, profile))

    def remember(self, kind: str, key: str, profile: str | None, detail: Any = None) -> None:
        if self.db:
            with self.db.write() as tx:
                remember(tx, kind, key, profile, detail)
        else:
            for asked in (profile, None):
                self._pretended[kind, key, asked] = Imported(profile or "", detail)


def remember(tx: Connection, kind: str, key: str, profile: str | None, detail: Any = None) -> None:
    tx.execute(
        "INSERT OR REPLACE INTO imported VALUES (?, ?, ?, ?)",
        (kind, key, register(tx, profile), orjson.dumps(detail).decode()),
    )


def remembered_keys(db: Connection, kind: str, profile: str | None) -> list[str]:
    return db.column(
        "SELECT key FROM imported WHERE kind = ? AND profile_id IS ?",
        kind,
        profile and id_of(db, profile),
    )


def forget(tx: Connection, kind: str, key: str) -> None:
    tx.execute("DELETE FROM imported WHERE kind = ? AND key = ?", (kind, key))
