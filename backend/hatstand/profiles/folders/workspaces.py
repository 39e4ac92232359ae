"""A profile's default workspace, and its own list of folders."""

import os
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import orjson

from hatstand.errors import Conflict, HatstandError, Invalid, NotFound, NotReady
from hatstand.profiles.folders.paths import absolute
from hatstand.profiles.profile import DEFAULT, Profile
from hatstand.storage.files import read_text, saving, until_changed, write_atomically

FILE = "workspaces.json"
MAX_WORKSPACES = 500

Stored = tuple[Mapping[str, str], str | None]  # Names by path, and the path last chosen.

_editing = threading.RLock()


@dataclass(frozen=True)
class ListedWorkspace:
    path: str
    name: str
    default: bool = False
    exists: bool = True


@dataclass(frozen=True)
class WorkspaceList:
    workspaces: list[ListedWorkspace]
    last: str | None
    problem: str | None = None


def expand_workspace(profile: Profile, path: str | Path) -> Path:
    return absolute(str(path), profile.folder)


def workspace_problem(profile: Profile, path: str | Path | None = None) -> NotReady | None:
    """Why a turn could not work in `path`, by default the profile's. Creates nothing."""
    if path is None or str(path) == profile.workspace.workspace:
        return _problem_at(profile, profile.workspace.workspace)
    return _problem_at(profile, str(expand_workspace(profile, path)))


def _problem_at(profile: Profile, path: str) -> NotReady | None:
    if profile.workspace_problem and path == profile.workspace.workspace:
        return NotReady(profile.workspace_problem.message, "workspace")
    if os.path.isdir(path):  # noqa: PTH112 - unlike pathlib's, it never raises.
        return None
    if os.path.lexists(path):
        return NotReady(f"The workspace {path} is not a folder. Choose another.", "workspace")
    if path == f"{profile.folder}/workspace":
        return None
    problem = f"The workspace {path} does not exist. Create it or choose another."
    return NotReady(problem, "workspace")


def usable_workspace(profile: Profile, path: str | Path | None = None) -> Path:
    """The folder, which exists. Only the profile's own is ever created."""
    if problem := workspace_problem(profile, path):
        raise problem
    folder = expand_workspace(profile, path or profile.workspace.workspace)
    if not folder.is_dir():
        with saving(folder):
            folder.mkdir(mode=0o700, parents=profile.name == DEFAULT, exist_ok=True)
    return folder


def list_workspaces(profile: Profile) -> WorkspaceList:
    """The default first, then the one last chosen, then the rest as they were added."""
    problem = None
    try:
        names, last = _read(profile)
    except Conflict as error:
        names, last, problem = {}, None, error.message
    default = profile.workspace.workspace
    listed = [
        ListedWorkspace(
            path,
            names.get(path) or path.rpartition("/")[2] or path,
            default=path == default,
            exists=not _problem_at(profile, path),
        )
        for path in dict.fromkeys([default, *([last] if last and last in names else []), *names])
    ]
    return WorkspaceList(listed, last, problem)


def unordered(profile: Profile) -> object:
    """The list without what merely choosing a folder changes."""
    listed = list_workspaces(profile)
    return set(listed.workspaces), listed.problem


def workspace_paths(profile: Profile) -> list[str]:
    """The default and every listed folder, whether or not they exist."""
    with suppress(Conflict):
        return [profile.workspace.workspace, *_read(profile)[0]]
    return [profile.workspace.workspace]


def add_workspace(
    profile: Profile, path: str, name: str | None = None, *, must_exist: bool = True
) -> None:
    if must_exist and (problem := workspace_problem(profile, path)):
        raise Invalid(problem.message, "path")
    path = str(expand_workspace(profile, path))
    with _editing:
        names, last = _read(profile)
        if path not in names and len(names) >= MAX_WORKSPACES:
            raise Invalid(f"A profile lists at most {MAX_WORKSPACES} workspaces.", "path")
        _write(profile, {**names, path: (name or "").strip() or names.get(path, "")}, last)


def rename_workspace(profile: Profile, path: str, name: str | None) -> None:
    with _editing:
        names, last = _read(profile)
        _write(profile, {**names, _listed(profile, path, names): (name or "").strip()}, last)


def remove_workspace(profile: Profile, path: str) -> None:
    """Takes it off the list. The folder itself is never touched."""
    with _editing:
        names, last = _read(profile)
        path = _listed(profile, path, names)
        if path not in names:
            raise Conflict("This is the default workspace. Make another one the default first.")
        others = {each: name for each, name in names.items() if each != path}
        _write(profile, others, None if last == path else last)


def remember_workspace(profile: Profile, path: str | Path) -> None:
    """Orders the picker and nothing else, so it never fails its caller."""
    path = str(expand_workspace(profile, path))
    with _editing, suppress(HatstandError):
        names, last = _read(profile)
        if last != path:
            _write(profile, names, path)


def _listed(profile: Profile, path: str, names: Mapping[str, str]) -> str:
    path = str(expand_workspace(profile, path))
    if path not in names and path != profile.workspace.workspace:
        raise NotFound(f"{path} is not among the workspaces of {profile.name}.")
    return path


def _read(profile: Profile) -> Stored:
    return _parse(f"{profile.folder}/{FILE}", profile.folder)


@until_changed  # Every tool call reads every profile's.
def _parse(file: str, folder: Path) -> Stored:
    try:
        data = orjson.loads(read_text(Path(file)).strip() or "{}")
        names = {
            str(absolute(str(item["path"]), folder)): str(item.get("name") or "")
            for item in data.get("workspaces", [])
        }
        return names, str(data["last"]) if data.get("last") else None
    except (HatstandError, ValueError, TypeError, KeyError, AttributeError):
        raise Conflict(f"{file} is damaged. Mend or delete it.") from None


def _write(profile: Profile, names: Mapping[str, str], last: str | None) -> None:
    data = {"workspaces": [{"path": path, "name": name} for path, name in names.items()]}
    content = orjson.dumps({**data, "last": last}, option=orjson.OPT_INDENT_2)
    write_atomically(profile.folder / FILE, content + b"\n")
