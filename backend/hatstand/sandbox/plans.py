"""What each kind of process sees, and its environment. These read the disk: use a thread."""

import functools
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from hatstand.errors import HatstandError, NotReady
from hatstand.profiles.profile import McpServer, Profile
from hatstand.sandbox import bubblewrap, homes, toolchains
from hatstand.sandbox.bubblewrap import OWN, Mount
from hatstand.sandbox.view import View, ViewBuilder
from hatstand.storage.files import read_text
from hatstand.workspace import lfs
from hatstand.workspace.boundary import Boundary, real, within
from hatstand.workspace.git import Checkout, global_ignore_file
from hatstand.workspace.territory import Territory

STORED_ATTACHMENTS = OWN / "attachments"
QUIET = {"TERM": "dumb", "PAGER": "cat", "GIT_EDITOR": "true", "GIT_TERMINAL_PROMPT": "0"}
SCRIPT_ENDINGS = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".jar")


@dataclass(frozen=True)
class Machine:
    """What is the same for every profile."""

    territory: Territory
    shell: Mapping[str, str]

    @functools.cached_property
    def toolchains(self) -> list[toolchains.Toolchain]:
        return toolchains.find(self.shell, real(Path.home()))

    @property
    def outside(self) -> dict[str, str]:
        """What an unconfined process gets of the server's environment."""
        names = ("PATH", "USER", "LOGNAME", "SHELL")
        basics = {name: value for name, value in self.shell.items() if name in names}
        return {"PATH": os.defpath, "HOME": str(Path.home()), **basics}

    @functools.cached_property
    def git_files(self) -> list[Mount]:
        """Git LFS and the person's global ignore rules, so that `git add -A` does as theirs."""
        home, rules = Path.home(), OWN / "gitignore"
        settings, mounts = lfs.filter_settings(), []
        with suppress(HatstandError):
            if file := global_ignore_file(Checkout(home, home, home)):
                mounts.append(Mount(rules, "text", text=read_text(file)))
                settings["core.excludesFile"] = str(rules)
        text = "".join(map(_git_setting, settings.items()))
        return [*mounts, Mount(Path("/etc/gitconfig"), "text", text=text)]

    def builder(self, profile: Profile, boundary: Boundary, home: Mount) -> ViewBuilder:
        builder = ViewBuilder(profile=profile, boundary=boundary, home=home)
        builder.add(*self.git_files)
        builder.grants()
        builder.network(self.shell)
        builder.toolchains(self.toolchains)
        return builder


class Plan(Protocol):
    def boundary(self, machine: Machine, profile: Profile) -> Boundary: ...

    def view(self, machine: Machine, profile: Profile, boundary: Boundary) -> View: ...


@dataclass(frozen=True, kw_only=True)
class SessionPlan:
    """For a session's commands."""

    session_id: str
    workspace: Path  # As the session names it, which may lead through a link.
    repository: Path | None = None  # Set when the workspace is a worktree made from it.
    attachments: Path | None = None  # The folder that holds the session's attached files.

    def boundary(self, machine: Machine, profile: Profile) -> Boundary:
        return machine.territory.boundary(profile, self.workspace)

    def view(self, machine: Machine, profile: Profile, boundary: Boundary) -> View:
        home = Mount(OWN / "home", "write", homes.command_home(profile))
        return self._builder(machine, profile, boundary, home).build(boundary.root)

    def _builder(
        self, machine: Machine, profile: Profile, boundary: Boundary, home: Mount
    ) -> ViewBuilder:
        builder = machine.builder(profile, boundary, home)
        builder.workspace(self._whole(boundary), self.repository)
        builder.project_venv(self.repository)
        builder.skills()
        if self.attachments:
            self.attachments.mkdir(parents=True, exist_ok=True)
            builder.add(Mount(STORED_ATTACHMENTS, "read", self.attachments))
        return builder

    def _whole(self, boundary: Boundary) -> Path:
        """A task on a monorepo's subfolder needs the rest of its worktree, to build and commit."""
        worktrees = boundary.data / "worktrees"
        if not self.repository or worktrees not in boundary.root.parents[1:]:
            return self.workspace
        return worktrees / boundary.root.relative_to(worktrees).parts[0]


@dataclass(frozen=True, kw_only=True)
class AgentPlan(SessionPlan):
    command: Sequence[str]

    def view(self, machine: Machine, profile: Profile, boundary: Boundary) -> View:
        builder = self._builder(machine, profile, boundary, _own(homes.agent_home(profile)))
        if path := profile.runtime.env.get("PATH") or profile.own_variables.get("PATH"):
            builder.toolchains(toolchains.find({"PATH": path}, boundary.user_home))
        _show_command(builder, self.command, writable=False)
        return builder.build(boundary.root)


@dataclass(frozen=True)
class McpPlan:
    name: str
    command: Sequence[str]

    def boundary(self, machine: Machine, profile: Profile) -> Boundary:
        return machine.territory.boundary(profile, real(homes.mcp_home(profile, self.name)))

    def view(self, machine: Machine, profile: Profile, boundary: Boundary) -> View:
        # It starts in its home, so that nothing an agent wrote in a workspace is in its way.
        home = homes.mcp_home(profile, self.name)
        builder = machine.builder(profile, boundary, _own(home))
        for workspace in machine.territory.workspaces(profile):
            builder.workspace(workspace)
        _show_command(builder, self.command, writable=True)
        return builder.build(home)


def view_of(plan: Plan, machine: Machine, profile: Profile, last: View | None = None) -> View:
    """`last` itself if nothing that it was made from has changed, which is quick to tell."""
    boundary = plan.boundary(machine, profile)
    basis = (plan, profile.name, profile.version, boundary)
    if last and last.basis == basis and last.is_intact():
        return last
    return replace(plan.view(machine, profile, boundary), basis=basis)


def mcp_command(machine: Machine, profile: Profile, server: McpServer) -> list[str]:
    """With the full path of its program."""
    granted = map(str, profile.sandbox.path)
    path = server.env.get("PATH") or os.pathsep.join([*granted, machine.shell.get("PATH", "")])
    name = server.command or ""
    program = str(homes.mcp_home(profile, server.name) / name) if os.sep in name else name
    if found := shutil.which(program, path=path):
        return [found, *server.args]
    raise NotReady(f"The program {name} was not found.", f"mcp_servers.{server.name}.command")


def environment(profile: Profile, inside: Mapping[str, str]) -> dict[str, str]:
    """What every process of a profile starts from."""
    return {"LANG": "C.UTF-8", "TZ": str(profile.timezone), **inside}


def command_environment(
    profile: Profile, inside: Mapping[str, str], git_settings: Mapping[str, str]
) -> dict[str, str]:
    identity = git_identity(profile, git_settings)
    return {**QUIET, **environment(profile, inside), **identity, **profile.sandbox.env}


def _git_setting(setting: tuple[str, str]) -> str:
    section, *subsection, name = setting[0].split(".")
    quoted = "".join(f' "{each}"' for each in subsection)
    return f"[{section}{quoted}]\n{name} = {setting[1]}\n"


def git_identity(profile: Profile, git_settings: Mapping[str, str]) -> dict[str, str]:
    """The profile's, else the repository's own, else one that names the profile."""
    return {
        f"GIT_{role}_{part.upper()}": own or fallback
        for part, own, fallback in (
            ("name", profile.git_name, profile.name),
            ("email", profile.git_email, f"{profile.name}@hatstand.invalid"),
        )
        if own or f"user.{part}" not in git_settings
        for role in ("AUTHOR", "COMMITTER")
    }


@functools.cache
def bash(path: str = bubblewrap.SYSTEM_PATH) -> str:
    return shutil.which("bash", path=path) or "/bin/sh"


def _own(home: Path) -> Mount:
    return Mount(home, "write", real(home))


def _show_command(builder: ViewBuilder, command: Sequence[str], *, writable: bool) -> None:
    """Show a program, and the paths that its arguments name unless they are closed."""
    boundary, home = builder.boundary, builder.boundary.user_home
    builder.programs(toolchains.installation(Path(command[0]), home))
    for named in _paths_in(command[1:]):
        target = real(named)
        is_script = target.suffix in SCRIPT_ENDINGS or os.access(target, os.X_OK)
        is_private = home in target.parents and target.relative_to(home).parts[0].startswith(".")
        if _is_system(target) or within(target, builder.writable()) or builder.is_redirected(named):
            continue
        if is_script and target.is_file():
            code = [Mount(target, "read"), Mount(named, "link", target)]
            builder.programs([*code, *toolchains.packages_around(target)])
        elif is_private or boundary.is_closed(target) or within(home, [target]):
            continue
        elif writable and builder.may_show(named):
            builder.workspace(named)
        elif builder.may_show(named):
            builder.show(named, Mount(target, "read"))


def _is_system(path: Path) -> bool:
    own = map(Path, ("/dev", "/proc", "/sys", "/etc", "/run"))
    return path == bubblewrap.TMP or within(path, [*toolchains.SYSTEM, *own])


def _paths_in(arguments: Sequence[str]) -> Iterator[Path]:
    """Such as `/srv/notes`, `--db=/srv/a.db` and `sqlite:///srv/a.db`."""
    for argument in arguments:
        word = argument.partition("=")[2] if argument.startswith("-") else argument
        word = word.removeprefix("file://").removeprefix("sqlite://")
        if word.startswith("/") and len(word) < 4096 and os.path.exists(word):  # noqa: PTH110
            yield Path("/", os.path.normpath(word).lstrip("/"))
