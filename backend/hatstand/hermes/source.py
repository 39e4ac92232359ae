"""A Hermes home on disk. Nothing here opens a file for writing."""

import io
import json
import os
import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from hatstand.errors import Invalid
from hatstand.hermes.report import Report
from hatstand.sessions.records import SAFE_ID

WEB_FOLDERS = ("webui", "webui-mvp")  # The first wins.
SIGNS = ("config.yaml", ".env", "state.db", "SOUL.md", "profiles", *WEB_FOLDERS)
YEAR_2100 = 4_102_444_800


def is_home(path: Path) -> bool:
    return any(os.path.lexists(path / name) for name in SIGNS)


def check_home(path: Path, data_folder: Path) -> None:
    if not is_home(path):
        problem = (
            "has no config.yaml, state.db or webui folder"
            if os.path.lexists(path)
            else "does not exist"
        )
        raise Invalid(f"{path} is not a Hermes home: it {problem}.", "path")
    if data_folder.resolve().is_relative_to(path):
        raise Invalid(f"The data folder lies inside {path}, which an import never changes.", "path")
    # Taken for a home, it would become `default`, and without the sessions that lie in the root.
    has_sessions = any(os.path.lexists(path / name) for name in WEB_FOLDERS)
    if path.parent.name == "profiles" and not has_sessions:
        raise Invalid(f"{path} is one profile. Import its home, {path.parents[1]}.", "path")


def text(value: object) -> str:
    """The value if it is a string, without what a database or JSON cannot hold."""
    if not isinstance(value, str):
        return ""
    return (value if value.isascii() else value.encode(errors="replace").decode()).replace("\0", "")


def identifier(value: object) -> str | None:
    written = str(value) if isinstance(value, str | int) else ""
    return written if SAFE_ID.fullmatch(written) else None


def number(value: object) -> Any:
    """A number that was written in quotes. Anything else is returned as it is."""
    is_quoted = isinstance(value, str) and re.fullmatch(r"\s*[0-9]{1,15}(\.[0-9]+)?\s*", value)
    return float(str(value)) if is_quoted else value


def moment(value: object) -> float | None:
    """Unix seconds, from seconds, milliseconds or an ISO 8601 string."""
    if isinstance(value := number(value), str):
        try:
            value = datetime.fromisoformat(value).timestamp()
        except (ValueError, OverflowError):
            return None
    if isinstance(value, int | float) and 0 < value < YEAR_2100 * 1000:
        return float(value) if value < YEAR_2100 else value / 1000
    return None


class Source:
    """Its readers report a file that they cannot use, and return None for it."""

    def __init__(self, root: Path, report: Report) -> None:
        self.root, self.report = root, report
        self.web_folders = [root / name for name in WEB_FOLDERS]
        named = sorted(
            path
            for path in self.entries(root / "profiles")
            if os.path.isdir(path) and path.name[0] != "."  # noqa: PTH112 - never raises.
        )
        self.profiles = {"default": root}
        for folder in named:
            self.profiles[text(folder.name) if folder.name != "default" else "default-named"] = (
                folder
            )

    def label(self, path: Path) -> str:
        return str(path.relative_to(self.root))

    def skip(self, path: Path, reason: str | OSError) -> None:
        if isinstance(reason, OSError):
            reason = f"it cannot be read ({reason.strerror or 'not a plain file'})"
        self.report.skip(self.label(path), reason)

    def entries(self, folder: Path) -> Iterator[Path]:
        try:
            with os.scandir(folder) as found:
                yield from (Path(entry.path) for entry in found)
        except FileNotFoundError:
            return
        except OSError as error:
            self.skip(folder, error)

    def read_bytes(self, path: Path) -> bytes | None:
        try:
            if path.is_file():
                return path.read_bytes()
            if path.is_symlink() or path.exists():
                self.skip(path, "it is not a file")
        except OSError as error:
            self.skip(path, error)
        return None

    def read_text(self, path: Path) -> str | None:
        content = self.read_bytes(path)
        try:
            return (
                None
                if content is None
                else io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
            )
        except UnicodeDecodeError:
            self.skip(path, "it is not UTF-8 text. Save it as UTF-8 and import again")
            return None

    def read_json(self, path: Path) -> Any:
        content = self.read_bytes(path)
        try:
            found = None if content is None else json.loads(content)
            if content is not None and found is None:
                self.skip(path, "it holds nothing")
            return found
        except json.JSONDecodeError as error:
            self.skip(path, f"it is not valid JSON (line {error.lineno}, column {error.colno})")
        except UnicodeDecodeError:
            self.skip(path, "it is not UTF-8 text. Save it as UTF-8 and import again")
        except (ValueError, RecursionError):
            self.skip(path, "its JSON is nested too deeply or holds too long a number")
        return None

    def read_list(self, path: Path, key: str) -> list[Any]:
        """A JSON list, bare or under `key`."""
        found = self.read_json(path)
        items = found.get(key) if isinstance(found, dict) else found
        if found is not None and not isinstance(items, list):
            self.skip(path, f"it holds no list of {key}")
        return items if isinstance(items, list) else []

    def session_files(self) -> Iterator[Path]:
        for folder in self.web_folders:
            for path in self.entries(folder / "sessions"):
                if path.suffix.lower() == ".json" and path.name[0] not in "_.":
                    yield path
