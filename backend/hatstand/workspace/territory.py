"""Whose folders are whose. Read afresh for each boundary, since that can change at any time."""

import functools
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hatstand.errors import Forbidden
from hatstand.profiles.folders.workspaces import expand_workspace, workspace_paths
from hatstand.profiles.profile import Profile
from hatstand.profiles.settings.loading import CONFIG, ENV
from hatstand.profiles.store import ProfileStore
from hatstand.workspace.boundary import Boundary, is_workable, real, within

# ruff: noqa: PTH111, PTH114, PTH118
# Paths are strings here: with hundreds of profiles, pathlib would be most of a tool call.
_path = functools.lru_cache(4096)(Path)


@dataclass(frozen=True)
class Territory:
    profiles: ProfileStore
    in_use: Callable[[], Iterable[tuple[str, str]]]  # Folders, each with a profile that uses it.

    def boundary(self, profile: Profile, workspace: Path) -> Boundary:
        resolve = _resolver()
        root, data, user_home = (
            _path(resolve(str(each)))
            for each in (workspace, self.profiles.home, os.path.expanduser("~"))
        )
        everyone = self.profiles.list()
        # A profile's folder, or one of its files, may be a link that leads out of the data folder.
        files = (
            f"{each.folder}{name}" for each in everyone for name in ("", f"/{CONFIG}", f"/{ENV}")
        )
        linked = {real(file) for file in files if os.path.islink(file)}
        if root in linked or not is_workable(root, data):
            raise Forbidden(
                f"{workspace} holds Hatstand's own data, so no agent works in it. "
                "Choose another workspace."
            )
        own = set(map(resolve, workspace_paths(profile)))
        if root != workspace and any(_leads_out(e, own) for e in (workspace, *workspace.parents)):
            raise Forbidden(
                f"{workspace} leads through a link that an agent could have made. "
                f"If {root} is the folder you mean, choose it by that name."
            )
        others = [each for each in everyone if each.name != profile.name]
        named = {resolve(path) for each in others for path in workspace_paths(each)}
        used = [(resolve(path), name) for path, name in self._used_by(everyone)]
        picked = {path for path, name in used if name != profile.name}
        # Both have worked there, as the steps of one task do; or it merely lies around this one.
        picked -= {path for path, name in used if name == profile.name}
        picked = {path for path in picked if not f"{root}/".startswith(os.path.join(path, ""))}
        neighbours = frozenset(map(_path, (named | picked) - own - {str(root)}))
        foreign = neighbours | {data, *linked}
        workable = frozenset(each for each in map(_path, own) if is_workable(each, data))
        return Boundary(root, data, user_home, foreign, neighbours, workable - linked)

    def workspaces(self, profile: Profile) -> Iterator[Path]:
        """The profile's folders that exist and that an agent may work in."""
        for path in map(Path, dict.fromkeys(workspace_paths(profile))):
            with suppress(Forbidden):
                if path.is_dir() and self.boundary(profile, path):
                    yield path

    def owners(self, profile: Profile, folder: Path) -> list[str]:
        """The other profiles that name this folder, or one around it but not around this one's."""
        resolve, target = _resolver(), real(folder)
        own = {f"{resolve(path)}/" for path in workspace_paths(profile)}
        if f"{target}/" in own:
            return []
        around = {
            str(up)
            for up in (target, *target.parents)
            if not any(each.startswith(os.path.join(up, "")) for each in own)
        }
        return [
            each.name
            for each in self.profiles.list()
            if not around.isdisjoint(map(resolve, workspace_paths(each)))
        ]

    def _used_by(self, everyone: Iterable[Profile]) -> Iterator[tuple[str, str]]:
        """An imported session names its folder in any way at all."""
        by_name = {each.name: each for each in everyone}
        for path, name in self.in_use():
            if not path or "\0" in path:
                continue
            if path.startswith("/") and "/.." not in path:
                yield path, name  # Also a deleted profile's, which may be restored.
            elif name in by_name:
                yield str(expand_workspace(by_name[name], path)), name


def _resolver() -> Callable[[str], str]:
    """`realpath` that looks only once at each of the parents that its paths share."""

    known = {"/": "/"}

    def resolve(path: str) -> str:
        if path not in known:
            parent, _, name = path.rpartition("/")
            if name in ("", ".", "..") or path[0] != "/" or os.path.islink(path):
                known[path] = os.path.realpath(path)
            else:
                known[path] = f"{resolve(parent or '/').rstrip('/')}/{name}"
        return known[path]

    return resolve


def _leads_out(path: Path, folders: set[str]) -> bool:
    """Whether it is a link that lies in one of the folders and points out of that one."""
    if not path.is_symlink():
        return False
    place, target = real(path.parent), real(path)
    return any(within(place, [each]) and not within(target, [each]) for each in map(Path, folders))
