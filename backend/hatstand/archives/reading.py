"""Opens a profile archive. All of it is checked before anything is taken from it."""

import functools
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import orjson

from hatstand.archives.packing import (
    FORMAT,
    MANIFEST,
    OWN_FILES,
    OWN_FOLDERS,
    Manifest,
    exported_tables,
)
from hatstand.errors import Invalid, TooLarge
from hatstand.profiles.settings.loading import CONFIG
from hatstand.storage.profile_rows import Export

MAX_ARCHIVE_BYTES = 4 * 2**30
MAX_UNPACKED_BYTES = 16 * 2**30
MAX_RECORD_BYTES = 128 * 2**20
DAMAGE = (BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError)


class ProfileArchive:
    def __init__(self, file: IO[bytes], home: Path) -> None:
        with _naming_damage():
            self.zip = ZipFile(file)
            self.names = set(self.zip.namelist())
            if MANIFEST not in self.names:
                raise Invalid("This zip file is not a Hatstand profile archive.")
            self._check_entries(home)
            self.files = [entry for entry in self.zip.infolist() if _is_profile_file(entry)]
            with self.zip.open(MANIFEST) as file:
                self._listed = orjson.loads(_bounded(file.read(MAX_RECORD_BYTES)))
            if isinstance(self._listed, dict) and self._listed.get("format") not in (1, FORMAT):
                raise Invalid("A newer Hatstand wrote this archive. Upgrade to import it.")
            self.manifest = _read(Manifest, orjson.dumps(self._listed), MANIFEST)
            self.counts = {
                table: sum(1 for _ in self.records(table, export))
                for table, export in exported_tables()
            }

    def records(self, table: str, export: Export[Any]) -> Iterator[Any]:
        for number, line in enumerate(self._lines(table), 1):
            if line.strip():
                yield _read(export.record, _bounded(line), f"record {number} of its {table}")

    def _lines(self, table: str) -> Iterator[bytes]:
        if f"{table}.jsonl" in self.names:
            with self.zip.open(f"{table}.jsonl") as lines:
                yield from iter(lambda: lines.readline(MAX_RECORD_BYTES), b"")
        elif isinstance(listed := self._listed.get(table), list):  # As format 1 has them.
            yield from map(orjson.dumps, listed)
        elif table == "sessions":
            raise Invalid("This zip file is not a Hatstand profile archive.")

    def _check_entries(self, home: Path) -> None:
        entries = self.zip.infolist()
        size = sum(entry.file_size for entry in entries)
        # The database keeps each message twice: as it is, and in the search index.
        if size > MAX_UNPACKED_BYTES or 2 * size > shutil.disk_usage(home).free:
            raise TooLarge(f"The archive unpacks to {size // 2**20:,} MB, which is too much here.")
        for entry in entries:
            path = PurePosixPath(entry.filename)
            if path.is_absolute() or ".." in path.parts or "\\" in entry.filename:
                raise Invalid(f"The archive is unsafe: {entry.filename!r} leads out of it.")
            if entry.flag_bits & 1 or entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
                raise Invalid("The archive is encrypted or packed in a way that cannot be read.")
        if damaged := self.zip.testzip():
            raise Invalid(f"The archive is damaged: {damaged!r} fails its checksum.")


@contextmanager
def _naming_damage() -> Iterator[None]:
    try:
        yield
    except DAMAGE:
        raise Invalid("This is not a Hatstand profile archive, or it is damaged.") from None


def _bounded(content: bytes) -> bytes:
    if len(content) == MAX_RECORD_BYTES:
        raise TooLarge(f"A record in the archive is over {MAX_RECORD_BYTES // 2**20} MB.")
    return content


@functools.cache
def _adapter(record: type) -> Any:
    from pydantic import TypeAdapter  # A twentieth of the server's start.

    return TypeAdapter(record)


def _read(record: type, content: bytes, where: str) -> Any:
    try:
        return _adapter(record).validate_json(content, strict=True)
    except ValueError:
        raise Invalid(f"The archive is damaged: {where} is not as Hatstand writes it.") from None


def _is_profile_file(entry: ZipInfo) -> bool:
    match PurePosixPath(entry.filename).parts:
        case ("profile", name):
            return name in (CONFIG, *OWN_FILES) and not entry.is_dir()
        case ("profile", folder, *_):
            return folder in OWN_FOLDERS and not entry.is_dir()
    return False
