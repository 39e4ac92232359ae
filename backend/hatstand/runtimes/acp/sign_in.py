"""Runs an agent's own sign-in, in a terminal, in the private home of a profile."""

import asyncio
import math
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from acp import RequestError

from hatstand.errors import Conflict
from hatstand.gateway.doors import Door
from hatstand.loose_json import Json, mapping, mappings, text
from hatstand.profiles.folders.workspaces import usable_workspace
from hatstand.profiles.profile import Profile
from hatstand.runtimes.acp import knowledge
from hatstand.runtimes.acp.confinement import Starter
from hatstand.runtimes.acp.environment import search_path
from hatstand.runtimes.acp.launch import Launch, plan_launch
from hatstand.runtimes.acp.limits import read_limits
from hatstand.runtimes.acp.link import Link
from hatstand.runtimes.acp.oversight import outside_a_turn
from hatstand.runtimes.acp.sign_in_terminal import Terminal
from hatstand.runtimes.protocol import RunFailed
from hatstand.sandbox.plans import AgentPlan

# With these, an agent outside the sandbox can open a browser.
_DESKTOP = ("DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR", "BROWSER")


@dataclass(frozen=True)
class SignIn:
    """`choose` picks among the names of several ways to sign in. `show` prints to the person."""

    starter: Starter
    shell: Mapping[str, str]
    choose: Callable[[list[str]], int]
    show: Callable[[bytes], None]

    def run(self, profile: Profile, command: Sequence[str]) -> int:
        """Run `command`, or else the agent's own sign-in, and return its exit status."""
        if profile.error:
            raise profile.error
        if profile.runtime.type != "acp":
            raise Conflict(
                f"{profile.name} uses the built-in agent, which takes an API key instead."
            )
        launch = plan_launch(profile, self.shell, usable_workspace(profile))
        names = ("COLORTERM", *(() if launch.confined else _DESKTOP))
        desktop = {name: self.shell[name] for name in names if name in self.shell}
        try:
            return asyncio.run(self._run(replace(launch, env={**desktop, **launch.env}), command))
        except RunFailed as error:
            raise Conflict(profile.mask(str(error))) from None
        finally:
            knowledge.forget(profile)

    async def _run(self, launch: Launch, command: Sequence[str]) -> int:
        terminal = self.starter.gateway.person = Terminal()
        is_persons = bool(command)
        if not (command := command or _preset_command(launch)):
            method = await self._ask_agent(launch)
            if method.get("type") != "terminal":
                return 0
            variables = {name: str(value) for name, value in mapping(method, "env").items()}
            launch = replace(launch, env={**launch.env, **variables})
            command = [*launch.command, *map(str, method.get("args") or ())]
        first, *rest = [*launch.prefix, *command]
        command = [self._found(launch, first), *rest]
        launch, door = await self.starter.prepare(launch, outside_a_turn)
        if is_persons:  # Such as `gh auth login`, which does need github.com.
            door.optional_hosts = ()
        if launch.confined:
            return await self._run_confined(launch, door, command, terminal)
        # Not through the launcher, which would take away the terminal that ssh asks on.
        program = await asyncio.create_subprocess_exec(
            *command, env=launch.env, cwd=launch.workspace
        )
        return await program.wait()

    async def _run_confined(
        self, launch: Launch, door: Door, command: Sequence[str], terminal: Terminal
    ) -> int:
        """The agent can write to its home, so what runs from there must not run outside."""
        plan = AgentPlan(session_id="", workspace=launch.workspace, command=command)
        with terminal.streams() as streams:
            process = await self.starter.launcher.start_process(
                plan, door, launch.profile, launch.env, launch.workspace, streams
            )
            assert process.sandbox
            try:
                status = await asyncio.shield(process.exited)
            finally:
                await process.sandbox.close("the sign-in has ended")
        for note in filter(None, [process.cause, *door.notes()]):
            self.show(f"{note}\n".encode())
        return status

    def _found(self, launch: Launch, program: str) -> str:
        if found := shutil.which(program, path=search_path(launch.profile, self.shell)):
            return str(Path(found).absolute())
        raise Conflict(f"The program {program} was not found.")

    async def _ask_agent(self, launch: Launch) -> Json:
        """The chosen method. Unless it needs the terminal, the agent has carried it out."""
        link = Link(launch, *await self.starter.start(launch, outside_a_turn), _decline)
        try:
            hello = await link.greet(read_limits(self.shell).start_seconds, has_terminal=True)
            if not (methods := mappings(hello.get("authMethods"))):
                remedy = (
                    f"Run its own command with `hatstand login {launch.profile.name} -- COMMAND`."
                )
                raise Conflict(f"{launch.name} offers no way to sign in. {remedy}")
            names = [text(method.get("name"), method.get("id")) for method in methods]
            method = methods[self.choose(names) if len(methods) > 1 else 0]
            if method.get("type") != "terminal":
                link.on_error_output = self.show
                chosen = {"methodId": method.get("id")}
                await link.request("authenticate", chosen, lambda: (math.inf, ""))
            return method
        finally:
            await link.close()


def _preset_command(launch: Launch) -> Sequence[str]:
    if launch.preset.login is None:
        return ()
    program = [word for word in launch.command if word not in launch.preset.command[1:]]
    return [*program, *launch.preset.login]


async def _decline(method: str, params: object, is_notification: bool) -> None:
    if not is_notification:
        raise RequestError.method_not_found(method)
