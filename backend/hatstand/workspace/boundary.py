"""What one profile's agent may touch: its workspace, less whatever inside it is not its own."""

import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from hatstand.errors import Forbidden, Invalid

# In the data folder, only what lies this deep can be a workspace: profiles/NAME/FOLDER, say.
WORKABLE_DEPTH = {"profiles": 3, "worktrees": 2, "tasks": 2}


def real(path: Path | str) -> Path:
    return Path(os.path.realpath(path))


def _key(path: Path | str) -> str:
    return os.fspath(path).casefold() if sys.platform == "darwin" else os.fspath(path)


@dataclass(frozen=True)
class Boundary:
    """All paths in it are resolved."""

    root: Path
    data: Path
    user_home: Path
    foreign: frozenset[Path]  # The data folder, profiles' own files, and `neighbours`.
    neighbours: frozenset[Path] = frozenset()  # The folders that other profiles work in.
    own: frozenset[Path] = frozenset()  # This profile's workspaces.

    def locate(self, path: str) -> Path:
        """Where `path` really is, if that is allowed. It need not exist."""
        try:
            target = real(self.root / os.path.expanduser(path))  # noqa: PTH111 - never raises.
        except (ValueError, OSError):
            raise Invalid(f"{path!r} is not a valid path.", "path") from None
        if not target.is_relative_to(self.root):
            raise Forbidden(f"{path} is outside the workspace {self.root}.")
        if not self.allows(self.name_of(target)):
            around = [each for each in self.closed_neighbours() if target.is_relative_to(each)]
            if around and not target.is_relative_to(self.data):
                raise Forbidden(why_closed(min(around)))
            raise Forbidden(f"{path} is private, and not part of this workspace.")
        return target

    def closed_neighbours(self) -> set[Path]:
        return self.hidden_in(self.root) & self.neighbours

    def closed_in(self, folder: Path) -> dict[str, str]:
        """The names in a folder that another profile works in, each with a sentence on that."""
        closed = (each for each in self.closed_neighbours() if each.parent == folder)
        return {each.name: why_closed(each) for each in closed if each.is_dir()}

    def is_closed(self, path: Path) -> bool:
        """Whether a path lies in a folder that is not this profile's, wherever the root is."""
        for folder in (path, *path.parents):
            if folder == self.root or folder in self.own:
                return False
            # A profile that works in the home folder does not own the programs installed there.
            if folder in self.foreign and not self.user_home.is_relative_to(folder):
                return True
        return False

    def name_of(self, target: Path) -> str:
        return target.relative_to(self.root).as_posix()

    def allows(self, name: str) -> bool:
        """`name` is relative to the root and leads through no link. Quick enough for a walk."""
        return name == "." or not f"{_key(name)}/".startswith(self._hidden_names)

    def hidden_in(self, folder: Path) -> set[Path]:
        hidden = set(self.foreign)
        if self.user_home.is_relative_to(folder):
            hidden.update(real(entry) for entry in self.user_home.glob(".*"))
            hidden.update(self.user_home.glob("Library"))
        inside = os.path.join(folder, "")  # noqa: PTH118 - strings are far quicker to compare.
        return {path for path in hidden if path != folder and str(path).startswith(inside)}

    @cached_property
    def _hidden_names(self) -> tuple[str, ...]:
        names = [f"{_key(self.name_of(path))}/" for path in self.hidden_in(self.root)]
        if self.user_home.is_relative_to(self.root):
            # Also those that do not exist yet, such as a shell's start-up file.
            names.append(_key(self.name_of(self.user_home / ".x")).removesuffix("x"))
        return tuple(names)


def why_closed(folder: Path) -> str:
    return (
        f"{folder} is closed, because another profile works in it. "
        "To open it, add it to this profile's workspaces, under Settings."
    )


def is_workable(folder: Path, data: Path) -> bool:
    if folder.parts[: len(data.parts)] != data.parts:
        return True
    parts = folder.parts[len(data.parts) :]
    return bool(parts) and len(parts) >= WORKABLE_DEPTH.get(parts[0], sys.maxsize)


def within(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)
