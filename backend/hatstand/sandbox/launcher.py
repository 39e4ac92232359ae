"""Starts every process that runs for a profile, and ends them."""

import asyncio
import functools
import os
import signal
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from hatstand.errors import Conflict, NotFound
from hatstand.events.bus import EventBus
from hatstand.fairness import CORES_EACH
from hatstand.gateway.doors import Door
from hatstand.gateway.service import Gateway
from hatstand.profiles.profile import McpServer, Profile
from hatstand.sandbox import availability, bubblewrap, explaining, homes, plans
from hatstand.sandbox.bubblewrap import ATTACHMENTS, Mount
from hatstand.sandbox.jobs import Job, JobList
from hatstand.sandbox.live import Process, Sandbox, start_unconfined
from hatstand.sandbox.plans import AgentPlan, Machine, McpPlan, SessionPlan
from hatstand.sandbox.programs import Program
from hatstand.sandbox.terminals import VARIABLES, Terminal, Terminals, in_terminal
from hatstand.sandbox.view import View
from hatstand.sandbox.watcher import CHANGED, SessionSandbox, Watcher
from hatstand.workspace.boundary import Boundary
from hatstand.workspace.territory import Territory

# The folder's name, unless that is only a task's id.
FOLDER_NAME = '$(n=${PWD##*/}; [[ $n =~ ^[0-9a-f]{16}$ ]] && n=task; echo "${n//[[:cntrl:]]}")'
PROMPT = rf"\[\e[34m\]{FOLDER_NAME}\[\e[0m\] \$ "
READER_KIB, READER_NICENESS = 2 * 2**20, 5
USR = Path("/usr")


class Launcher:
    """Use it on the agents' loop."""

    def __init__(self, territory: Territory, gateway: Gateway, bus: EventBus) -> None:
        self._profiles, self._gateway, self._bus = territory.profiles, gateway, bus
        self._machine = Machine(territory, self._profiles.shell)
        self.watcher = Watcher(self._machine, self.release)
        self._sessions = self.watcher.sessions
        self._signing_in = asyncio.Lock()
        self._starts: defaultdict[str, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(CORES_EACH)
        )
        self.terminals = Terminals(bus)

    async def run(
        self,
        profile: Profile,
        plan: SessionPlan,
        script: str,
        *,
        background: bool = False,
        attachments: Mapping[str, Path] | None = None,
    ) -> Job:
        """Start a shell command in its session's sandbox, or unconfined if the machine has none."""
        session = self._session(profile, plan)
        if background:
            session.jobs.check_room()
        reading, writing = os.pipe()
        streams, notes = (os.open(os.devnull, os.O_RDONLY), writing, writing), list[str]()
        try:
            async with session.starting:
                if sandbox := await self._sandbox_of(session, profile, plan, notes):
                    sandbox.keep_links(_attachment_links(plan, attachments or {}))
                    notes += explaining.about_command(script, sandbox.view)
                process = await self._start_bash(session, streams, script, outlasts=background)
        except BaseException:
            os.close(reading)
            raise
        finally:
            os.close(streams[0])
            os.close(writing)
        job = Job(session.profile, script, process, reading, notes)
        session.touch()
        job.ended.add_done_callback(session.touch)
        if background:
            session.jobs.add(job)
        return job

    async def keep_running(self, profile: Profile, plan: SessionPlan, script: str) -> None:
        """Start a background job, unless the same one is running."""
        session = self._session(profile, plan)
        async with session.keeping:
            if not any(job.command == script for job in session.jobs.running):
                await self.run(profile, plan, script, background=True)

    async def open_terminal(self, profile: Profile, plan: SessionPlan) -> Terminal:
        """A shell for the person, beside the session's commands."""
        await asyncio.to_thread(availability.require, profile)
        session = self._session(profile, plan)

        async def start(streams: Sequence[int]) -> Process:
            await self._sandbox_of(session, profile, plan, [])
            return await self._start_bash(session, streams)

        async with session.starting:
            terminal = await self.terminals.open(profile.name, plan.session_id, start)
        session.touch()
        terminal.ended.add_done_callback(session.touch)
        return terminal

    async def open_sign_in(self, profile: Profile) -> Terminal:
        """`hatstand login`, which confines the agent itself. One under way is used again."""
        home = self._profiles.home
        variables = {**self._profiles.shell, **VARIABLES, "HATSTAND_HOME": str(home)}
        hatstand = [sys.executable, "-P", "-c", "from hatstand.cli import main; main()"]
        command = in_terminal([*hatstand, "login", "--", profile.name])
        async with self._signing_in:
            for earlier in self.terminals.all():
                if (earlier.profile, earlier.session_id) == (profile.name, None):
                    if not earlier.has_ended:
                        return earlier
                    await self.terminals.close(earlier)
            if not profile.runtime.wants_sandbox or availability.problem():
                self._tell_unconfined(profile, "The external agent's sign-in")
            start = functools.partial(start_unconfined, command, variables, home)
            return await self.terminals.open(profile.name, None, start)

    def sandboxes(self, session_id: str) -> list[Sandbox]:
        """That of a session's commands, then its external agent's. On any thread."""
        session = self._sessions.get(session_id)
        of_agents = [
            sandbox
            for sandbox, (plan, _) in list(self.watcher.programs.items())
            if isinstance(plan, SessionPlan) and plan.session_id == session_id
        ]
        return [each for each in (session and session.sandbox, *of_agents) if each and each.pid]

    def touch(self, session_id: str) -> None:
        """The person is using its sandbox, so it is not idle. On any thread."""
        if session := self._sessions.get(session_id):
            session.touch()

    def jobs(self, session_id: str) -> list[Job]:
        """A session's background jobs, oldest first."""
        session = self._sessions.get(session_id)
        return list(session.jobs.kept) if session else []

    def running_jobs(self) -> list[Job]:
        return [job for session in self._sessions.values() for job in session.jobs.running]

    def job(self, session_id: str, job_id: int) -> Job:
        for job in self.jobs(session_id):
            if job.id == job_id:
                self._sessions[session_id].touch()
                return job
        raise NotFound(f"This session has no job {job_id}. Jobs end with the session's sandbox.")

    async def start_mcp_server(self, profile: Profile, server: McpServer) -> Program:
        command = await asyncio.to_thread(plans.mcp_command, self._machine, profile, server)
        plan, home = McpPlan(server.name, command), homes.mcp_home(profile, server.name)
        variables = {"HOME": str(home), **server.env}
        door = self._gateway.door(profile, "mcp", label=f"MCP server {server.name}")
        confining = door if server.sandbox else None
        start = functools.partial(self.start_process, plan, confining, profile, variables, home)
        return await Program.start(plan, start)

    async def start_agent(
        self,
        profile: Profile,
        command: Sequence[str],
        environment: Mapping[str, str],
        *,
        session_id: str,
        workspace: Path,
        repository: Path | None = None,
        attachments: Path | None = None,
        door: Door | None = None,
    ) -> Program:
        """`command` starts with a full path. `environment` overrides the sandbox's own."""
        plan = AgentPlan(
            session_id=session_id,
            workspace=workspace,
            repository=repository,
            attachments=attachments,
            command=command,
        )
        label = Path(command[0]).name
        door = door or self._gateway.door(profile, "agent", session_id=session_id, label=label)
        confining = door if profile.runtime.wants_sandbox else None
        start = functools.partial(
            self.start_process, plan, confining, profile, environment, workspace
        )
        return await Program.start(plan, start)

    async def is_current(self, program: Program, profile: Profile) -> bool:
        """False once what it may see has changed. Stop it then, and start it again."""
        sandbox = program.process.sandbox
        if sandbox is None:
            return True
        await self.watcher.look_again(sandbox, program.plan, profile)
        return sandbox.change == "none" and not sandbox.ending

    async def release(self, session_id: str, reason: str = "the session was closed") -> None:
        if session := self._sessions.pop(session_id, None):
            async with session.starting:
                await session.end(reason)
                await self.terminals.close(*self.terminals.of_session(session_id))
            if session.jobs.kept:
                session.jobs.announce()

    async def release_profile(self, name: str) -> None:
        ended = [key for key, session in self._sessions.items() if session.profile.name == name]
        await asyncio.gather(*map(self.release, ended))
        await self.terminals.close(*(e for e in self.terminals.all() if e.profile == name))

    async def close(self) -> None:
        self.watcher.close()
        await asyncio.gather(*(self.release(key, "Hatstand stopped") for key in [*self._sessions]))

    async def start_process(
        self,
        plan: AgentPlan | McpPlan,
        door: Door | None,
        profile: Profile,
        variables: Mapping[str, str],
        folder: Path,
        streams: Sequence[int],
    ) -> Process:
        """On given streams, in a new sandbox that the caller closes. With no door, unconfined."""
        is_missing = await asyncio.to_thread(availability.problem)
        if door:
            availability.require(profile)
        if is_missing or not door:
            what = f"MCP server {plan.name}" if isinstance(plan, McpPlan) else "external agent"
            self._tell_unconfined(profile, f"Starting the {what}")
            environment = plans.environment(profile, self._machine.outside)
            return await start_unconfined(
                plan.command, {**environment, **variables}, folder, streams
            )
        view = await self.watcher.view(plan, profile)
        sandbox = Sandbox(view, door)
        await sandbox.started()
        self.watcher.programs[sandbox] = plan, profile
        self.watcher.start()
        environment = plans.environment(profile, view.environment)
        environment |= plans.git_identity(profile, view.git_settings)
        try:
            return sandbox.run(plan.command, {**environment, **variables}, streams)
        except Conflict:
            await sandbox.close("its program could not be started")
            raise

    def _session(self, profile: Profile, plan: SessionPlan) -> SessionSandbox:
        about = {"session_id": plan.session_id}
        jobs = JobList(lambda: self._bus.publish("jobs", about, profile=session.profile.name))
        session = self._sessions.setdefault(plan.session_id, SessionSandbox(profile, plan, jobs))
        self.watcher.start()
        return session

    async def _start_bash(
        self,
        session: SessionSandbox,
        streams: Sequence[int],
        script: str | None = None,
        *,
        outlasts: bool = False,
    ) -> Process:
        """With no `script`, it is a terminal's shell."""
        profile, sandbox, outside = session.profile, session.sandbox, self._machine.outside
        view = sandbox.view if sandbox else await self.watcher.view(session.plan, profile)
        own = view.environment if sandbox else _without_sandbox(view, outside)
        variables = plans.command_environment(profile, own, view.git_settings)
        bash = plans.bash() if sandbox else plans.bash(outside["PATH"])
        if script is None:
            command, variables, label = in_terminal([bash]), _interactive(variables), "a terminal"
        else:
            command, label = [bash, "-c", script], script
        if sandbox:
            return sandbox.run(command, variables, streams, label=label, outlasts=outlasts)
        self._tell_unconfined(profile, "A command, while the machine had no sandbox")
        return await start_unconfined(command, variables, view.folder, streams)

    def _tell_unconfined(self, profile: Profile, what: str) -> None:
        """The client's statement lists these."""
        self._bus.publish("unconfined", {"what": what}, profile=profile.name)

    async def _sandbox_of(
        self, session: SessionSandbox, profile: Profile, plan: SessionPlan, notes: list[str]
    ) -> Sandbox | None:
        """Brings the session's sandbox up to date. None if the machine has no sandbox."""
        profile = self.watcher.current(profile)
        session.profile, session.plan = profile, plan
        if availability.problem():
            return None
        if old := session.sandbox:
            await self.watcher.look_again(old, plan, profile)
            if old.change == "none" and not old.ending:
                return old
            await session.end(old.ending or CHANGED)
            notes.append(f"This is a new sandbox with an empty /tmp, because {old.ending}.")
        async with self._starts[profile.name]:
            profile = self.watcher.current(profile)
            view = await self.watcher.view(plan, profile, old.view if old else None)
            door = self._gateway.door(profile, "command", session_id=plan.session_id)
            session.sandbox = sandbox = Sandbox(view, door)
            await sandbox.started()
        return sandbox


@contextmanager
def start_reader(
    boundary: Boundary,
    command: list[str],
    folder: Path,
    given: IO[bytes],
    errors: IO[bytes],
    replaced: Sequence[Mount],
) -> Iterator[subprocess.Popen[bytes]]:
    """A program of Hatstand's own that reads a workspace, and ends with this block.

    It sees the workspace alone, less what is closed, and has no network and no environment.
    """
    with ExitStack() as files:
        descriptors: list[int] = []
        try:
            if not availability.problem():
                root, closed = Mount(boundary.root, "read"), boundary.hidden_in(boundary.root)
                outermost = (each for each in closed if closed.isdisjoint(each.parents))
                hidden = [Mount(each, "hidden") for each in outermost if os.path.lexists(each)]
                mounts = [*_program_mounts(Path(command[0]), root.path), root, *hidden]
                # Input is read at /dev/stdin. In / or /dev, the machine's folders need covering.
                is_bare = not os.fstat(given.fileno()).st_size and len(root.path.parts) > 2
                options, descriptors = bubblewrap.layout(
                    [*mounts, *replaced], files, contested=[root], is_bare=is_bare
                )
                options += ["--chdir", str(folder), "--"]
                command = [*bubblewrap.isolation(has_session=True), *options, *command]
            process = subprocess.Popen(
                ["/bin/sh", "-c", f'ulimit -d {READER_KIB} 2>/dev/null; exec "$@"', "sh", *command],
                cwd=folder,
                env={},
                stdin=given,
                stdout=subprocess.PIPE,
                stderr=errors,
                pass_fds=descriptors,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise Conflict(f"{Path(command[0]).name} could not be started: {error}.") from None
    with suppress(OSError):
        os.setpriority(os.PRIO_PROCESS, process.pid, os.nice(0) + READER_NICENESS)
    with process:
        try:
            yield process
        finally:
            # The whole group: a sandbox that is still starting would outlive its first process.
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)


def _program_mounts(program: Path, workspace: Path) -> Iterator[Mount]:
    """As few as will run it, since each delays its start."""
    for mount in bubblewrap.system_mounts(("ld.so.cache",)):
        if not mount.path.is_relative_to(workspace):
            target = mount.path.resolve()
            yield Mount(mount.path, "link", target) if USR in target.parents else mount
    if USR not in program.parents:
        yield Mount(program, "read")


def _without_sandbox(view: View, outside: Mapping[str, str]) -> dict[str, str]:
    """The server's variables, with the project's programs first."""
    own = {**outside, "PATH": f"{view.environment['PATH']}{os.pathsep}{outside['PATH']}"}
    if venv := view.environment.get("VIRTUAL_ENV"):
        own["VIRTUAL_ENV"] = venv
    return own


def _interactive(variables: dict[str, str]) -> dict[str, str]:
    """A person can use the pagers and editors that an agent's commands are spared."""
    kept = {name: value for name, value in variables.items() if plans.QUIET.get(name) != value}
    return {**VARIABLES, "PS1": PROMPT, **kept}


def _attachment_links(plan: SessionPlan, files: Mapping[str, Path]) -> dict[str, str]:
    return {
        f"{ATTACHMENTS}/{name}": f"{plans.STORED_ATTACHMENTS}/{file.name}"
        for name, file in files.items()
        if file.parent == plan.attachments
    }
