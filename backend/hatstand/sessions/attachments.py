"""Files attached to messages. A file is stored under its id; its name is only ever text."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import IO

from hatstand.errors import NotFound
from hatstand.sessions.parts import FilePart
from hatstand.storage.database import Connection, new_id
from hatstand.storage.files import remove
from hatstand.workspace import contents

MAX_BYTES = 25 * 2**20


def folder(home: Path, session_id: str) -> Path:
    return home / "attachments" / session_id


def path(home: Path, session_id: str, attachment_id: str) -> Path:
    return folder(home, session_id) / attachment_id


def existing(home: Path, session_id: str, file: FilePart) -> Path:
    found = path(home, session_id, file["id"])
    if not found.is_file():
        raise NotFound(f"The file {file['name']} is no longer in the data folder.")
    return found


def save(tx: Connection, home: Path, session_id: str, name: str, stream: IO[bytes]) -> FilePart:
    place = folder(home, session_id)
    place.mkdir(parents=True, exist_ok=True)
    with receiving(place, name, stream) as file:
        return keep(tx, home, session_id, file, place)


@contextmanager
def receiving(place: Path, name: str, stream: IO[bytes]) -> Iterator[FilePart]:
    """Write the file into `place`. That is the slow part, and it needs no transaction."""
    target = place / new_id()
    name = PureWindowsPath(name).name or "file"  # Drops folders written with either slash.
    try:
        with target.open("w+b") as file:
            shutil.copyfileobj(stream, file)
            size = file.tell()
            file.seek(0)
            media_type = contents.media_type(name, file.read(contents.SAMPLE_BYTES))
        yield FilePart(type="file", id=target.name, name=name, media_type=media_type, size=size)
    except BaseException:
        target.unlink(missing_ok=True)
        raise


def keep(tx: Connection, home: Path, session_id: str, file: FilePart, place: Path) -> FilePart:
    """Give the session a file that was received in `place`."""
    tx.execute(
        "INSERT INTO attachments (id, session_id, name, media_type, size) VALUES (?,?,?,?,?)",
        (file["id"], session_id, file["name"], file["media_type"], file["size"]),
    )
    folder(home, session_id).mkdir(parents=True, exist_ok=True)
    shutil.move(place / file["id"], path(home, session_id, file["id"]))
    return file


def get(db: Connection, session_id: str, attachment_id: str) -> FilePart:
    row = db.execute(
        "SELECT name, media_type, size FROM attachments WHERE id = ? AND session_id = ?",
        (attachment_id, session_id),
    ).fetchone()
    if row is None:
        raise NotFound(f"This session has no attachment with the id {attachment_id}.")
    return FilePart(type="file", id=attachment_id, name=row[0], media_type=row[1], size=row[2])


def share(tx: Connection, home: Path, file: FilePart, source: str, target: str) -> FilePart:
    """Give the session `target` its own copy of a file attached in the session `source`."""
    if source == target:
        return file
    with existing(home, source, file).open("rb") as stream:
        return save(tx, home, target, file["name"], stream)


def stored(db: Connection, home: Path, session_id: str) -> list[Path]:
    rows = db.execute("SELECT id FROM attachments WHERE session_id = ?", (session_id,))
    return [file for (each,) in rows if (file := path(home, session_id, each)).is_file()]


def delete(tx: Connection, home: Path, session_id: str, attachment_id: str) -> None:
    for file in folder(home, session_id).glob(f"{attachment_id}*"):  # With its converted copy.
        remove(file)
    tx.execute("DELETE FROM attachments WHERE id = ?", (attachment_id,))


def erase(home: Path, session_id: str) -> None:
    shutil.rmtree(folder(home, session_id), ignore_errors=True)
