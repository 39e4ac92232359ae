"""What a sandbox shows: the folders to work in, a home, programs, and what the profile grants."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from hatstand.errors import Conflict
from hatstand.profiles.profile import Limits, Profile
from hatstand.profiles.settings.loading import CONFIG, ENV
from hatstand.sandbox import bubblewrap, network, repository, toolchains
from hatstand.sandbox.bubblewrap import GID, UID, Mount
from hatstand.sandbox.toolchains import Toolchain
from hatstand.workspace.boundary import Boundary, is_workable, real, within

SKILLS = Path("/tmp/skills")
VENV_NAMES = (".venv", "venv")
USER = "sandbox"

Change = Literal["none", "narrower", "other"]


@dataclass(frozen=True, kw_only=True)
class View:
    mounts: tuple[Mount, ...]
    # These make a path read-only, keep it from being renamed, or hide one file.
    # Unlike the others, these can be added to a sandbox that is running.
    guards: tuple[Mount, ...]
    links: Mapping[str, str | None]  # Paths that must stay a link to this, or stay absent.
    # Mounts at paths that another of the profile's sandboxes could swap for a link meanwhile.
    contested: frozenset[Mount]
    folder: Path  # Where processes start.
    limits: Limits
    environment: Mapping[str, str] = field(repr=False)  # PATH, HOME and the toolchains' own.
    git_settings: Mapping[str, str] = field(repr=False)
    git_problem: str | None  # Why the workspace's repository is not shown.
    boundary: Boundary
    closed: tuple[str, ...]  # Other profiles' folders.
    # What was at each path that it rests on. A mount is gone once its path is replaced outside.
    inodes: Mapping[str, int | None]
    change_times: Mapping[str, int | None]  # For guards, whose inodes get reused.
    basis: object = field(default=None, repr=False)  # All else that it was made from.

    def is_intact(self) -> bool:
        return all(_inode(path) == was for path, was in self.inodes.items()) and all(
            _change_time(path) == was for path, was in self.change_times.items()
        )

    def stamped(self, mounts: Iterable[Mount]) -> set[tuple[Mount, int | None, int | None]]:
        paths = {mount: str(mount.source or mount.path) for mount in mounts}
        return {(e, self.inodes.get(at), self.change_times.get(at)) for e, at in paths.items()}

    def change_to(self, new: "View") -> Change:
        """Guards aside. It is `narrower` if this one shows something that the new one does not."""
        before, after = self.stamped(self.mounts), new.stamped(new.mounts)
        is_closed = any(mount.access == "hidden" for mount, *_ in after - before)
        taken = {*self.mounts} - {*new.mounts}
        is_taken = any(mount.access in ("read", "write") for mount in taken)
        # A command may itself remove what a mount rests on, such as the project's `.venv`.
        if is_closed or (is_taken and self.basis != new.basis):
            return "narrower"
        return "none" if (before, self.limits) == (after, new.limits) else "other"


@dataclass(kw_only=True)
class ViewBuilder:
    profile: Profile
    boundary: Boundary
    home: Mount
    _mounts: list[Mount] = field(default_factory=list)
    _programs: list[Mount] = field(default_factory=list)
    _path: list[Path] = field(default_factory=list)
    _variables: dict[str, str] = field(default_factory=dict)
    _repositories: list[repository.Repository] = field(default_factory=list)
    _watched: set[Path] = field(default_factory=set)

    def workspace(self, named: Path, made_from: Path | None = None) -> None:
        """A folder to work in, with its repository. Its name may lead through a link."""
        folder = real(named)
        if folder == Path("/"):
            raise Conflict(
                "A sandbox cannot hold the whole machine, so nothing runs in the workspace /. "
                "Choose a folder inside it."
            )
        self._repositories.append(repository.shown(folder, self.boundary, made_from))
        self.show(named, Mount(folder, "write"))
        self._watched.add(folder / ".git")

    def project_venv(self, made_from: Path | None) -> None:
        """A task's worktree has none of its own, so it borrows its repository's."""
        projects = [self.boundary.root, *([real(made_from)] if made_from else [])]
        candidates = [project / name for project in projects for name in VENV_NAMES]
        self._watched.update(venv / "pyvenv.cfg" for venv in candidates)
        found = (venv for venv in candidates if (venv / "pyvenv.cfg").is_file())
        if venv := next((venv for venv in found if real(venv) == venv), None):
            self._path.insert(0, venv / "bin")
            self._variables["VIRTUAL_ENV"] = str(venv)
            self.programs(toolchains.python_of(venv))
            if not venv.is_relative_to(self.boundary.root):
                self._mounts.append(Mount(venv, "read"))

    def grants(self) -> None:
        grants = self.profile.sandbox
        wanted = [Mount(path, "read") for path in (*grants.path, *grants.read_only)]
        for mount in (*wanted, *(Mount(path, "write") for path in grants.writable)):
            self._watched.add(mount.path)
            if self.may_show(mount.path):
                self.show(mount.path, Mount(real(mount.path), mount.access))
                if mount.access == "write" and (mount.path / ".git").exists():
                    self.workspace(mount.path)
        self._path += [*grants.path, *filter(Path.is_dir, (e / "bin" for e in grants.read_only))]

    @property
    def _changeable(self) -> list[Path]:
        return [self.boundary.root, *self.boundary.own, *self.profile.sandbox.writable]

    def is_redirected(self, named: Path) -> bool:
        """Whether it leads through a link that an agent could have put in the place of a folder."""
        links = (step for step in (named, *named.parents) if step.is_symlink())
        return any(within(real(link.parent), self._changeable) for link in links)

    def may_show(self, named: Path) -> bool:
        boundary, target = self.boundary, real(named)
        if self.is_redirected(named) or not target.exists():
            return False
        if target.is_relative_to(boundary.data):
            is_own = target.is_relative_to(real(self.profile.folder))
            return is_own and is_workable(target, boundary.data)
        return target not in boundary.foreign - boundary.neighbours

    def toolchains(self, found: Sequence[Toolchain]) -> None:
        boundary = self.boundary
        # What lies in a workspace is the project's, and an agent may have put links there.
        home = boundary.user_home
        projects = {boundary.root, *boundary.own} - {home, *home.parents}
        for each in found:
            if not boundary.is_closed(each.folder) and not within(each.folder, projects):
                self.programs(each.mounts)
                self._path += each.path
                self._variables |= each.environment

    def programs(self, mounts: Iterable[Mount]) -> None:
        self._programs += (mount for mount in mounts if self.may_run(mount.path))

    def may_run(self, code: Path) -> bool:
        """People keep a profile's own scripts in its folder, beside its settings."""
        folder = real(self.profile.folder)
        is_own = folder in code.parents and code not in (folder / CONFIG, folder / ENV)
        return is_own or not self.boundary.is_closed(code)

    def network(self, shell: Mapping[str, str]) -> None:
        """The gateway's resolver, and the machine's certificates and package mirrors."""
        settings = network.settings(shell)
        files = {**network.FILES, **settings.files}
        self.add(*(Mount(Path(path), "text", text=text) for path, text in files.items()))
        self._variables |= settings.variables
        for path in settings.readable:
            self.programs([Mount(real(path), "read"), Mount(path, "link", real(path))])

    def skills(self) -> None:
        skills = real(self.profile.folder) / "skills"
        self._watched.add(skills)
        if skills.is_dir() and real(skills) == skills:
            self.add(Mount(SKILLS, "read", skills))

    def add(self, *mounts: Mount) -> None:
        self._mounts += mounts

    def writable(self) -> list[Path]:
        return [mount.path for mount in self._mounts if mount.access == "write"]

    def show(self, named: Path, mount: Mount) -> None:
        self.add(mount)
        if named != mount.path:
            self.add(Mount(named, "link", mount.path))

    def build(self, folder: Path) -> View:
        main = self._repositories[-1] if self._repositories else repository.Repository()
        of_git = [mount for each in self._repositories for mount in each.mounts]
        guards = [mount for mount in of_git if within(mount.path, self.writable())]
        wanted = [*(each for each in of_git if each not in guards), *self._mounts, self.home]
        programs = [*bubblewrap.python_mounts(), *toolchains.system_credentials(), *self._programs]
        shown = [*_needed(programs, wanted), *(each for each in wanted if each.access != "link")]
        around = [*bubblewrap.system_mounts(), *shown, *guards]
        folders = {each.path for each in around if not each.source}
        hidden = {path for each in folders for path in self.boundary.hidden_in(each)} - folders
        for path in sorted(filter(_exists, hidden)):
            if hidden.isdisjoint(_between(path, around)):
                (shown if path.is_dir() else guards).extend(_pinned(Mount(path, "hidden"), around))
        named = [each for each in (*programs, *wanted) if each.access == "link"]
        shown += _needed_links(named, [*bubblewrap.system_mounts(), *shown])
        protected = [path for each in self._repositories for path in each.protected]
        for path in map(real, protected):
            outer = _nearest(path, [*shown, *guards])
            if outer and outer.access == "write" and outer.path != path and _exists(path):
                guards += _pinned(Mount(path, "read"), [*shown, *guards])
        sources = [
            e.source or e.path for e in (*shown, *guards) if e.access not in ("link", "text")
        ]
        replaceable = [each.path for each in guards if each.access != "write"]
        if within(self.boundary.user_home, folders):  # A new dot file there is to be hidden too.
            replaceable.append(self.boundary.user_home)
        watched = (*sources, *hidden, *protected, *self.boundary.own, *self._watched)
        return View(
            mounts=tuple(dict.fromkeys([*_accounts(self.home.path), *shown, *main.stand_in])),
            guards=tuple(dict.fromkeys(guards)),
            links={
                **{str(path): None for each in self._repositories for path in each.absent},
                **{str(path): str(path.readlink()) for path in protected if path.is_symlink()},
            },
            contested=frozenset(
                each
                for each in (*shown, *guards)
                if each.access in ("read", "write") and not each.source
                if each in guards or within(each.path.parent, self._changeable)
            ),
            folder=folder,
            limits=self.profile.sandbox.limits,
            environment=self._environment(main, folder),
            git_settings=main.settings,
            git_problem=main.problem,
            boundary=self.boundary,
            closed=tuple(sorted(map(str, self.boundary.neighbours - {*folders, *folder.parents}))),
            inodes={str(each): _inode(str(each)) for each in watched},
            change_times={str(each): _change_time(str(each)) for each in replaceable},
        )

    def _environment(self, main: repository.Repository, folder: Path) -> dict[str, str]:
        first = [repository.STAND_IN.parent] if main.stand_in else []
        searched = [*map(str, [*first, *self._path]), *bubblewrap.SYSTEM_PATH.split(os.pathsep)]
        return {
            **self._variables,
            # Git stops looking for its repository at the edge of a mount.
            **({"GIT_DISCOVERY_ACROSS_FILESYSTEM": "1"} if main.stand_in else {}),
            **({"TMPDIR": str(bubblewrap.SCRATCH)} if bubblewrap.closing_tmp(folder) else {}),
            "PATH": os.pathsep.join(dict.fromkeys(searched)),
            "HOME": str(self.home.path),
            "USER": USER,
        }


def _needed(programs: list[Mount], wanted: list[Mount]) -> Iterator[Mount]:
    """Leave out programs that are shown anyway, and masks for files that are not shown."""
    whole = {e.path for e in (*bubblewrap.system_mounts(), *programs) if e.access == "read"}
    writable = [each.path for each in wanted if each.access == "write"]
    for mount in programs:
        is_inside = not whole.isdisjoint(mount.path.parents)
        if mount.access == "read":
            # A workspace around the home folder hides its dot folders, and programs lie in those.
            is_plain = not any(part.startswith(".") for part in mount.path.parts)
            if not is_inside and not (is_plain and within(mount.path, writable)):
                yield mount
        elif mount.access == "hidden" or (mount.access == "text" and is_inside):
            yield mount


def _needed_links(links: list[Mount], shown: list[Mount]) -> list[Mount]:
    """One that lies in a folder which is shown is there already."""
    access = {each.path: each.access for each in (*links, *shown)}

    def is_needed(path: Path) -> bool:
        around = next((access[folder] for folder in path.parents if folder in access), "hidden")
        return access[path] == "link" and around == "hidden"

    return [link for link in links if is_needed(link.path)]


def _exists(path: Path) -> bool:
    """Raises if it cannot tell: a command could lock a folder to keep it from getting a guard."""
    try:
        path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return False
    except OSError as error:
        raise Conflict(f"The sandbox cannot protect {path}: {error.strerror}.") from None
    return True


def _nearest(path: Path, mounts: list[Mount]) -> Mount | None:
    outer = [mount for mount in mounts if path.is_relative_to(mount.path)]
    return max(reversed(outer), key=lambda mount: len(mount.path.parts), default=None)


def _between(path: Path, mounts: list[Mount]) -> list[Path]:
    outer = _nearest(path, mounts)
    return [folder for folder in path.parents if outer and outer.path in folder.parents]


def _pinned(mount: Mount, mounts: list[Mount]) -> list[Mount]:
    """With the folders above it as mounts too: renaming one would carry it away."""
    outer = _nearest(mount.path, mounts)
    above = _between(mount.path, mounts) if outer and outer.access == "write" else []
    return [*(Mount(folder, "write") for folder in above), mount]


def _accounts(home: Path) -> list[Mount]:
    """ssh and Java take the home folder from here, not from HOME."""
    user = f"{USER}:x:{UID}:{GID}::{home}:/bin/bash\n"
    return [
        Mount(Path("/etc/passwd"), "text", text=f"{user}nobody:x:65534:65534::/:/bin/false\n"),
        Mount(Path("/etc/group"), "text", text=f"{USER}:x:{GID}:\nnogroup:x:65534:\n"),
    ]


def _inode(path: str) -> int | None:
    try:
        return os.lstat(path).st_ino
    except OSError:
        return None


def _change_time(path: str) -> int | None:
    try:
        return os.lstat(path).st_ctime_ns
    except OSError:
        return None
