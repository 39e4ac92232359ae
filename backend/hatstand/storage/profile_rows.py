"""Rows that belong to a profile. They hold its id, while records and the API use its name."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from sqlite3 import Row
from typing import Any, Generic, TypeVar
from zipfile import ZipFile

from hatstand.storage.database import Connection, Database, new_id

Record = TypeVar("Record")
# The profiles whose rows a list shows, where None stands for untagged rows. Or None for all rows.
Owners = Sequence[str | None] | None

# For a SELECT list: the name of the profile that the row belongs to.
PROFILE = "(SELECT name FROM profiles WHERE profiles.id = profile_id) AS profile"


@dataclass
class Arrival:
    """A profile that is being imported from an archive."""

    archive: ZipFile
    old_folder: str
    folder: Path
    draft: Path  # Stands in for `folder` and the data folder until the import is whole.
    new_ids: dict[str | None, str] = field(default_factory=dict)

    def moved(self, workspace: str | None) -> str | None:
        """A folder inside the profile's own moves with it."""
        if workspace and Path(workspace).is_relative_to(self.old_folder):
            return str(self.folder / Path(workspace).relative_to(self.old_folder))
        return workspace


@dataclass(frozen=True)
class Export(Generic[Record]):
    """How a table's rows go into a profile's archive, and come out of one."""

    record: type[Record]
    read: Callable[[Connection, str], Iterable[Record]]  # Given the profile's name.
    add: Callable[[Connection, Record, Arrival], object]


UNUSED = "unused"
ERASED_AT_ONCE = 200
TABLES: dict[str, Export[Any] | None] = {}


def profile_table(name: str, *, export: Export[Any] | None) -> None:
    """Declare a table with a `profile_id`. Erasing a profile deletes its rows there."""
    TABLES[name] = export


def erase(db: Database, profile_id: str) -> None:
    """Its rows in every table, a few to a transaction."""
    for table in TABLES:
        keys = db.read().execute("SELECT name FROM pragma_table_info(?) WHERE pk", (table,))
        key = ", ".join(name for (name,) in keys) or "rowid"
        some = f"SELECT {key} FROM {table} WHERE profile_id = ? LIMIT {ERASED_AT_ONCE}"
        count = ERASED_AT_ONCE
        while count == ERASED_AT_ONCE:
            with db.write() as tx:
                statement = f"DELETE FROM {table} WHERE ({key}) IN ({some})"
                count = tx.execute(statement, (profile_id,)).rowcount


def id_of(db: Connection, name: str) -> str:
    """For reading. A profile that has stored nothing yet gets an id that no row has."""
    row = db.execute("SELECT id FROM profiles WHERE name = ?", (name,)).fetchone()
    return str(row[0]) if row else UNUSED


def owned_by(db: Connection, owners: Owners, column: str = "profile_id") -> list[str]:
    """One SQL condition for each owner. Ids are hex digits, so they can stand in a statement."""
    if owners is None:
        return ["1"]
    ids = [f"'{id_of(db, name)}'" if name else "NULL" for name in owners]
    return [f"{column} IS {each}" for each in ids] or ["0"]


def owned_by_any(db: Connection, owners: Owners, column: str = "profile_id") -> str:
    """The same as one condition, which leaves the choice of index to the rest of the statement."""
    return f"({' OR '.join(owned_by(db, owners, f'+{column}'))})"


def register(tx: Connection, name: str | None) -> str | None:
    """For writing. A profile gets its id when it first stores something."""
    if name is None:
        return None
    if (profile_id := id_of(tx, name)) == UNUSED:
        tx.insert("profiles", {"id": (profile_id := new_id()), "name": name})
    return profile_id


def to_columns(tx: Connection, fields: Mapping[str, Any]) -> dict[str, Any]:
    """A record's fields, with `profile_id` in place of `profile`."""
    columns = dict(fields)
    columns["profile_id"] = register(tx, columns.pop("profile"))
    return columns


def to_fields(row: Row) -> dict[str, Any]:
    """The reverse, for a row of `SELECT *, {PROFILE}`."""
    fields = dict(row)
    del fields["profile_id"]
    return fields


def folders_in_use(
    db: Connection, table: str, column: str, passed_over: Iterable[Path]
) -> Iterable[tuple[str, str]]:
    """Each folder in the column with a profile that uses it, but none below `passed_over`.

    It jumps along an index on (column, profile_id), so repeats cost nothing.
    """
    prefixes = [f"{folder}/" for folder in passed_over]
    following = (
        f"SELECT {column}, profile_id, {PROFILE} FROM {table}"
        f" WHERE ({column}, profile_id) >= (?, ?) AND {column} IS NOT NULL"
        " AND profile_id IS NOT NULL ORDER BY 1, 2 LIMIT 1"
    )
    start = ("", "")
    while row := db.execute(following, start).fetchone():
        folder, profile_id, name = row
        if prefix := next(filter(folder.startswith, prefixes), None):
            start = (f"{prefix[:-1]}0", "")  # "0" sorts right after "/".
        else:
            yield folder, name
            start = (folder, f"{profile_id} ")  # With ">", SQLite would step through equal rows.
