"""Starts every process that runs for a profile, and ends them."""

import asyncio
import functools
import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from hatstand.errors import Conflict, HatstandError, NotFound
from hatstand.events.bus import EventBus
from hatstand.gateway.doors import Door
from hatstand.gateway.service import Gateway
from hatstand.profiles.profile import McpServer, Profile
from hatstand.sandbox import availability, bubblewrap, explaining, homes, plans
from hatstand.sandbox.bubblewrap import ATTACHMENTS, Mount
from hatstand.sandbox.jobs import Job
from hatstand.sandbox.live import Process, Sandbox, start_unconfined
from hatstand.sandbox.plans import AgentPlan, Machine, McpPlan, Plan, SessionPlan
from hatstand.sandbox.programs import Program
from hatstand.sandbox.terminals import VARIABLES, Terminal, Terminals, in_terminal
from hatstand.sandbox.view import View
from hatstand.workspace.boundary import Boundary
from hatstand.workspace.territory import Territory

WATCH_SECONDS, LONGEST_WATCH_SECONDS = 0.5, 5
IDLE_SECONDS = 15 * 60
IDLE_SECONDS_WITH_JOBS = 8 * 60 * 60
MOST_IDLE = 24  # Sandboxes in which nothing runs. Each holds about 10 MB, and its /tmp.
MOST_RUNNING_JOBS = 16  # In one session.
MOST_KEPT_JOBS = 32
PROMPT = r"\[\e[34m\]\W\[\e[0m\] \$ "
READER_KIB, READER_NICENESS = 2 * 2**20, 5
CHANGED = "what it may see has changed"


@dataclass(eq=False)
class SessionSandbox:
    profile: Profile
    plan: SessionPlan
    sandbox: Sandbox | None = None
    jobs: list[Job] = field(default_factory=list)  # Those in the background, oldest first.
    starting: asyncio.Lock = field(default_factory=asyncio.Lock)
    keeping: asyncio.Lock = field(default_factory=asyncio.Lock)
    used_at: float = field(default_factory=time.monotonic)

    @property
    def running_jobs(self) -> list[Job]:
        return [job for job in self.jobs if job.status == "running"]

    @property
    def is_busy(self) -> bool:
        is_starting = self.starting.locked()
        return bool(is_starting or self.running_jobs or (self.sandbox and self.sandbox.is_busy))

    def touch(self, _: object = None) -> None:
        self.used_at = time.monotonic()

    async def end(self, reason: str) -> None:
        why = f"It was stopped, because {reason}."
        await asyncio.gather(*(job.stop(why) for job in self.running_jobs))
        if self.sandbox:
            await self.sandbox.close(reason)


class Launcher:
    """Use it on the agents' loop."""

    def __init__(self, territory: Territory, gateway: Gateway, bus: EventBus) -> None:
        self._profiles, self._gateway, self._bus = territory.profiles, gateway, bus
        self._machine = Machine(territory, self._profiles.shell)
        self._sessions: dict[str, SessionSandbox] = {}
        self._programs: dict[Sandbox, tuple[Plan, Profile]] = {}  # Of agents and MCP servers.
        self._watcher: asyncio.Task[None] | None = None
        self._signing_in = asyncio.Lock()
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
        if background and len(session.running_jobs) >= MOST_RUNNING_JOBS:
            raise Conflict(f"{MOST_RUNNING_JOBS} jobs are running in this session. Stop one first.")
        reading, writing = os.pipe()
        streams, notes = (os.open(os.devnull, os.O_RDONLY), writing, writing), list[str]()
        try:
            async with session.starting:
                session.profile, session.plan = self._current(profile), plan
                if availability.problem():
                    command = [plans.bash(self._machine.outside["PATH"]), "-c", script]
                    process = await self._run_unconfined(session, command, streams)
                else:
                    sandbox = await self._sandbox_of(session, notes)
                    sandbox.keep_links(_attachment_links(plan, attachments or {}))
                    view, command = sandbox.view, [plans.bash(), "-c", script]
                    variables = plans.command_environment(
                        session.profile, view.environment, view.git_settings
                    )
                    notes += explaining.about_command(script, view)
                    process = sandbox.run(
                        command, variables, streams, label=script, outlasts=background
                    )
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
            self._keep(session, job)
        return job

    async def keep_running(self, profile: Profile, plan: SessionPlan, script: str) -> None:
        """Start a background job, unless the same one is running."""
        session = self._session(profile, plan)
        async with session.keeping:
            if not any(job.command == script for job in session.running_jobs):
                await self.run(profile, plan, script, background=True)

    async def open_terminal(self, profile: Profile, plan: SessionPlan) -> Terminal:
        """A shell for the person, beside the session's commands."""
        await asyncio.to_thread(availability.require, profile)
        session = self._session(profile, plan)

        async def start(streams: Sequence[int]) -> Process:
            if availability.problem():
                command = in_terminal([plans.bash(self._machine.outside["PATH"])])
                return await self._run_unconfined(session, command, streams, _interactive)
            sandbox = await self._sandbox_of(session, [])
            view = sandbox.view
            variables = plans.command_environment(
                session.profile, view.environment, view.git_settings
            )
            command = in_terminal([plans.bash()])
            return sandbox.run(command, _interactive(variables), streams, label="a terminal")

        async with session.starting:
            session.profile, session.plan = self._current(profile), plan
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
            if profile.runtime.prefix or not profile.runtime.sandbox or availability.problem():
                self._tell_unconfined(profile, "The external agent's sign-in")
            start = functools.partial(start_unconfined, command, variables, home)
            return await self.terminals.open(profile.name, None, start)

    def sandboxes(self, session_id: str) -> list[Sandbox]:
        """That of a session's commands, then its external agent's. On any thread."""
        session = self._sessions.get(session_id)
        of_agents = [
            sandbox
            for sandbox, (plan, _) in list(self._programs.items())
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
        return list(session.jobs) if session else []

    def running_jobs(self) -> list[Job]:
        return [job for session in self._sessions.values() for job in session.running_jobs]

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
        return await self._start(plan, door if server.sandbox else None, profile, variables, home)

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
        mounts: Sequence[Mount] = (),
        door: Door | None = None,
    ) -> Program:
        """`command` starts with a full path. `environment` overrides the sandbox's own."""
        plan = AgentPlan(
            session_id=session_id,
            workspace=workspace,
            repository=repository,
            attachments=attachments,
            command=command,
            mounts=mounts,
        )
        label = Path(command[0]).name
        door = door or self._gateway.door(profile, "agent", session_id=session_id, label=label)
        is_confined = profile.runtime.sandbox and not profile.runtime.prefix
        return await self._start(
            plan, door if is_confined else None, profile, environment, workspace
        )

    async def is_current(self, program: Program, profile: Profile) -> bool:
        """False once what it may see has changed. Stop it then, and start it again."""
        sandbox = program.process.sandbox
        if sandbox is None:
            return True
        await self._look_again(sandbox, program.plan, profile)
        return sandbox.change == "none" and not sandbox.ending

    async def release(self, session_id: str, reason: str = "the session was closed") -> None:
        if session := self._sessions.pop(session_id, None):
            async with session.starting:
                await session.end(reason)
                await self.terminals.close(*self.terminals.of_session(session_id))
            if session.jobs:
                self._announce(session)

    async def release_profile(self, name: str) -> None:
        ended = [key for key, session in self._sessions.items() if session.profile.name == name]
        await asyncio.gather(*map(self.release, ended))
        await self.terminals.close(*(e for e in self.terminals.all() if e.profile == name))

    async def close(self) -> None:
        if self._watcher:
            self._watcher.cancel()
        await asyncio.gather(*(self.release(key, "Hatstand stopped") for key in [*self._sessions]))

    async def _start(
        self,
        plan: AgentPlan | McpPlan,
        door: Door | None,
        profile: Profile,
        variables: Mapping[str, str],
        folder: Path,
    ) -> Program:
        start = functools.partial(self.start_process, plan, door, profile, variables, folder)
        return await Program.start(plan, start)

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
        view = await self._view(plan, profile)
        sandbox = Sandbox(view, door)
        await sandbox.started()
        self._programs[sandbox] = plan, profile
        self._keep_watching()
        environment = plans.environment(profile, view.environment)
        environment |= plans.git_identity(profile, view.git_settings)
        try:
            return sandbox.run(plan.command, {**environment, **variables}, streams)
        except Conflict:
            await sandbox.close("its program could not be started")
            raise

    def _session(self, profile: Profile, plan: SessionPlan) -> SessionSandbox:
        session = self._sessions.setdefault(plan.session_id, SessionSandbox(profile, plan))
        self._keep_watching()
        return session

    async def _run_unconfined(
        self,
        session: SessionSandbox,
        command: Sequence[str],
        streams: Sequence[int],
        adapt: Callable[[dict[str, str]], dict[str, str]] = dict,
    ) -> Process:
        view, outside = await self._view(session.plan, session.profile), self._machine.outside
        own = {**outside, "PATH": f"{view.environment['PATH']}{os.pathsep}{outside['PATH']}"}
        if venv := view.environment.get("VIRTUAL_ENV"):
            own["VIRTUAL_ENV"] = venv
        variables = plans.command_environment(session.profile, own, view.git_settings)
        self._tell_unconfined(session.profile, "A command, while the machine had no sandbox")
        return await start_unconfined(command, adapt(variables), view.folder, streams)

    def _tell_unconfined(self, profile: Profile, what: str) -> None:
        """The client's statement lists these."""
        self._bus.publish("unconfined", {"what": what}, profile=profile.name)

    async def _sandbox_of(self, session: SessionSandbox, notes: list[str]) -> Sandbox:
        plan, profile = session.plan, session.profile
        if old := session.sandbox:
            await self._look_again(old, plan, profile)
            if old.change == "none" and not old.ending:
                return old
            await session.end(old.ending or CHANGED)
            notes.append(f"This is a new sandbox with an empty /tmp, because {old.ending}.")
        view = await self._view(plan, profile, old.view if old else None)
        door = self._gateway.door(profile, "command", session_id=plan.session_id)
        session.sandbox = sandbox = Sandbox(view, door)
        await sandbox.started()
        return sandbox

    async def _view(self, plan: Plan, profile: Profile, last: View | None = None) -> View:
        return await asyncio.to_thread(plans.view_of, plan, self._machine, profile, last)

    async def _look_again(self, sandbox: Sandbox, plan: Plan, profile: Profile) -> None:
        async with sandbox.looking:
            try:
                await sandbox.adopt(await self._view(plan, self._current(profile), sandbox.view))
            except (HatstandError, OSError):  # A new start will say what is wrong.
                sandbox.change = "narrower"

    def _current(self, profile: Profile) -> Profile:
        """A grant that was taken away counts at once, also in the middle of a turn."""
        now = self._profiles.find(profile.name)
        return now if now and not now.error else profile

    def _keep(self, session: SessionSandbox, job: Job) -> None:
        job.id = session.jobs[-1].id + 1 if session.jobs else 1
        if len(session.jobs) >= MOST_KEPT_JOBS:
            session.jobs.remove(next(each for each in session.jobs if each.status != "running"))
        session.jobs.append(job)
        job.ended.add_done_callback(lambda _: self._announce(session))
        self._announce(session)

    def _announce(self, session: SessionSandbox) -> None:
        about = {"session_id": session.plan.session_id}
        self._bus.publish("jobs", about, profile=session.profile.name)

    def _keep_watching(self) -> None:
        if self._watcher is None or self._watcher.done():
            self._watcher = asyncio.create_task(self._watch())

    async def _watch(self) -> None:
        took = 0.0
        while self._sessions or self._programs:
            # With hundreds of profiles a round takes long, and must not slow their turns.
            await asyncio.sleep(min(WATCH_SECONDS + 10 * took, LONGEST_WATCH_SECONDS))
            began = time.monotonic()
            await self._end_idle()
            for session in [each for each in self._sessions.values() if each.is_busy]:
                if (sandbox := session.sandbox) and not session.starting.locked():
                    async with session.starting:
                        if reason := await self._why_end(sandbox, session.plan, session.profile):
                            await session.end(reason)
            for sandbox, (plan, profile) in list(self._programs.items()):
                if reason := await self._why_end(sandbox, plan, profile):
                    del self._programs[sandbox]
                    await sandbox.close(reason)
            took = time.monotonic() - began

    async def _end_idle(self) -> None:
        by_age = sorted(self._sessions.values(), key=lambda each: each.used_at)
        surplus = [each for each in by_age if not each.is_busy][:-MOST_IDLE]
        for session in by_age:
            allowed = IDLE_SECONDS_WITH_JOBS if session.is_busy else IDLE_SECONDS
            is_surplus = session in surplus and not session.is_busy
            if is_surplus or time.monotonic() - session.used_at > allowed:
                await self.release(session.plan.session_id, "the session was idle")

    async def _why_end(self, sandbox: Sandbox, plan: Plan, profile: Profile) -> str | None:
        """What goes on running must not keep a folder that has been taken from it."""
        if sandbox.ending:
            return sandbox.ending
        if not self._current(profile).enabled:
            return "the profile was turned off"
        await self._look_again(sandbox, plan, profile)
        return CHANGED if sandbox.change == "narrower" else None


def start_reader(
    boundary: Boundary, command: list[str], folder: Path, given: IO[bytes], errors: IO[bytes]
) -> subprocess.Popen[bytes]:
    """A program of Hatstand's own that reads a workspace, and ends with the calling thread.

    It sees the workspace alone, less what is closed, and has no network and no environment.
    """
    with ExitStack() as files:
        descriptors: list[int] = []
        try:
            if not availability.problem():
                root, closed = Mount(boundary.root, "read"), boundary.hidden_in(boundary.root)
                outermost = (each for each in closed if closed.isdisjoint(each.parents))
                hidden = [Mount(each, "hidden") for each in outermost if os.path.lexists(each)]
                program = Mount(Path(command[0]), "read")
                mounts = [*bubblewrap.system_mounts(("ld.so.cache",)), program, root, *hidden]
                options, descriptors = bubblewrap.layout(mounts, files, contested=[root])
                command = [
                    *bubblewrap.isolation(),
                    *options,
                    "--chdir",
                    str(folder),
                    "--",
                    *command,
                ]
            process = subprocess.Popen(
                ["/bin/sh", "-c", f'ulimit -d {READER_KIB} 2>/dev/null; exec "$@"', "sh", *command],
                cwd=folder,
                env={},
                stdin=given,
                stdout=subprocess.PIPE,
                stderr=errors,
                pass_fds=descriptors,
            )
        except (OSError, ValueError) as error:
            raise Conflict(f"{Path(command[0]).name} could not be started: {error}.") from None
    with suppress(OSError):
        os.setpriority(os.PRIO_PROCESS, process.pid, os.nice(0) + READER_NICENESS)
    return process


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
