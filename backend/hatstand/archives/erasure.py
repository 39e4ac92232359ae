"""Erases a profile and all of its history, leaving no trace in the data folder."""

import os
import shutil
import stat
from dataclasses import dataclass
from pathlib import Path

from hatstand.archives import retirement
from hatstand.errors import Conflict, NotFound
from hatstand.profiles.profile import DEFAULT
from hatstand.profiles.store import NAME
from hatstand.services import Services
from hatstand.sessions import attachments, messages
from hatstand.sessions import store as sessions
from hatstand.storage.database import Connection
from hatstand.storage.files import saving

BATCH_SESSIONS = 25
TABLES_BY_PROFILE = ("runs", "inbox", "usage", "projects", "imported", "deleted_profiles")
ERASED_TURN = "This message was erased together with the profile that it was sent under."


@dataclass(frozen=True)
class Erased:
    sessions: int
    backups: int  # Copies of the database from before an upgrade, which held the history too.


def remains(services: Services) -> list[str]:
    """The deleted profiles whose history or folder is still here."""
    names = {_trashed_name(path) for path in _trash(services).glob("*")}
    names |= {row[0] for row in services.db.read().execute("SELECT profile FROM deleted_profiles")}
    name: str | None = ""
    following = "SELECT min(profile) FROM sessions WHERE profile > ? AND deleted_at IS NULL"
    while name := services.db.read().execute(following, (name,)).fetchone()[0]:
        names.add(name)
    return sorted(
        name for name in names if NAME.fullmatch(name) and not services.profiles.find(name)
    )


def erase_profile(services: Services, name: str) -> Erased:
    """Its name stays in the trash until the end, so an interrupted erasure can be repeated."""
    _take_out_of_use(services, name)
    services.loop.call(services.runtimes.release_profile(name))
    with services.db.write() as tx:
        count = tx.execute("SELECT count(*) FROM sessions WHERE profile = ?", (name,)).fetchone()[0]
        services.board.forget_profile(tx, name)
        services.schedules.forget_profile(tx, name)
    _erase_sessions(services, name)
    with services.db.write() as tx:
        _erase_turns_in_untagged_sessions(tx, services.home, name)
        for table in TABLES_BY_PROFILE:
            tx.execute(f"DELETE FROM {table} WHERE profile = ?", (name,))
        _rewrite_search_indexes(tx)
    services.db.compact()
    backups = list((services.home / "backups").glob("*"))
    trashed = [path for path in _trash(services).iterdir() if _trashed_name(path) == name]
    for path in [*backups, *services.home.glob(".arriving-*"), *trashed]:
        _remove(path)
    services.profiles.changed()
    services.bus.publish("reload", {})
    return Erased(count, len(backups))


def _trash(services: Services) -> Path:
    return services.home / "trash"


def _trashed_name(path: Path) -> str:
    return path.name.partition(".")[0]


def _take_out_of_use(services: Services, name: str) -> None:
    if name == DEFAULT:
        raise Conflict("The default profile cannot be erased. Delete its sessions instead.")
    if services.profiles.find(name):
        retirement.delete_profile(services, name)
    elif name not in remains(services):
        raise NotFound(f"No profile is named “{name}”, and nothing is left of one.")
    elif services.runs.has_live(name):
        raise Conflict(f"An agent is at work under {name}. Stop it, then erase the profile.")
    with saving(_trash(services)):
        (_trash(services) / f"{name}.erasing").mkdir(parents=True, exist_ok=True)
    if services.profiles.remembered == name:
        services.profiles.remember("(erased)")  # Names no profile, so no script falls into another.


def _erase_sessions(services: Services, name: str) -> None:
    found = services.db.read().execute("SELECT id FROM sessions WHERE profile = ?", (name,))
    ids = [row[0] for row in found]
    for start in range(0, len(ids), BATCH_SESSIONS):
        with services.db.write() as tx:
            for session_id in ids[start : start + BATCH_SESSIONS]:
                _remove(attachments.folder(services.home, session_id))
                sessions.erase(tx, session_id)


def _erase_turns_in_untagged_sessions(tx: Connection, home: Path, name: str) -> None:
    """What the profile's agent said in a shared session goes too; the rest of it stays."""
    rows = tx.execute(
        "SELECT messages.* FROM runs CROSS JOIN messages USING (session_id)"
        " WHERE profile = ? AND run_id = runs.id",
        (name,),
    )
    for message in [messages.from_row(row) for row in rows]:
        for part in message.parts:
            if part["type"] == "file":
                _remove(attachments.path(home, message.session_id, part["id"]))
                tx.execute("DELETE FROM attachments WHERE id = ?", (part["id"],))
        message.parts = [{"type": "notice", "text": ERASED_TURN}]
        message.model, message.error, message.revision = None, None, message.revision + 1
        messages.save(tx, sessions.update(tx, message.session_id, runtime_state=None), message)
        messages.remove_queued(tx, message.id)


def _rewrite_search_indexes(tx: Connection) -> None:
    """FTS5 only marks an entry as deleted. Its words stay until the segments are merged."""
    tables = tx.execute("SELECT name FROM sqlite_schema WHERE sql LIKE '%USING fts5(%'").fetchall()
    for (table,) in tables:
        tx.execute(f"INSERT INTO {table} ({table}) VALUES ('optimize')")


def _remove(path: Path) -> None:
    """Fails aloud, since something left behind is what the person must hear about."""
    with saving(path):
        if path.is_symlink() or not path.is_dir():
            path.unlink(missing_ok=True)
            return
        for parent, folders, _ in os.walk(path):  # Package caches make their folders read-only.
            for folder in (Path(parent, name) for name in folders):
                if not folder.is_symlink():
                    folder.chmod(stat.S_IRWXU)
        shutil.rmtree(path)
