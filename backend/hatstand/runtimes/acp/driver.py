"""Runs external agents. Apart from `runtime`, because it imports the protocol's slow library."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from hatstand.errors import HatstandError
from hatstand.events.bus import EventBus
from hatstand.gateway.service import Gateway
from hatstand.loose_json import mapping, text
from hatstand.profiles.folders.workspaces import usable_workspace
from hatstand.profiles.profile import Profile
from hatstand.runtimes.acp import knowledge
from hatstand.runtimes.acp.agent import Agent
from hatstand.runtimes.acp.confinement import Starter
from hatstand.runtimes.acp.controls import MODE, MODEL
from hatstand.runtimes.acp.conversation import AgentTurn
from hatstand.runtimes.acp.launch import plan_launch
from hatstand.runtimes.acp.limits import Limits
from hatstand.runtimes.acp.link import SignInNeeded
from hatstand.runtimes.acp.pool import Pool, Seat
from hatstand.runtimes.acp.tool_server import ToolServer
from hatstand.runtimes.loop import AgentLoop
from hatstand.runtimes.protocol import Host, RunFailed, StartFailed, Turn
from hatstand.runtimes.tools.registry import Tools
from hatstand.sandbox.launcher import Launcher


class Driver:
    def __init__(
        self, shell: Mapping[str, str], limits: Limits, tools: Tools, loop: AgentLoop, bus: EventBus
    ) -> None:
        self._shell, self._limits, self._bus = shell, limits, bus
        self._tools, self._server = tools, ToolServer(loop)
        self._starter = Starter(tools.service(Launcher), tools.service(Gateway), self._server.url)
        self.pool: Pool[Agent] = Pool(limits.processes, limits.idle_seconds)

    async def run(self, turn: Turn, host: Host) -> None:
        async with self.pool.seat(turn.session_id, turn.profile.name, host.queued) as seat:
            try:
                await self._converse(turn, host, seat)
            except SignInNeeded:
                self._learn(turn.profile, needs_sign_in=True)
                raise
            finally:
                if seat.agent and (oversight := seat.agent.oversight):
                    seat.agent.oversight = None
                    await oversight.settle()
                seat.keep &= seat.agent is not None and seat.agent.usable
        self._learn(turn.profile, needs_sign_in=False)

    async def probe(self, profile: Profile, model: str | None, provider: str | None) -> str | None:
        """Open a session, with no MCP server and no prompt, to see what it offers.

        Returns why that failed, if it did.
        """
        async with self.pool.seat(f"probe of {profile.name}", profile.name, nullcontext) as seat:
            seat.keep = False
            try:
                workspace = usable_workspace(profile)
                launch = plan_launch(
                    profile, self._shell, workspace, model, provider, self._server.port
                )
                agent = seat.agent = Agent(launch, self._limits, self._server)
                await agent.start(self._starter)
                await agent.open_session()
                await agent.check_sign_in()
                self._learn_from(agent)
            except SignInNeeded:
                self._learn(profile, needs_sign_in=True)
            except (RunFailed, HatstandError) as error:
                return profile.mask(str(error))
        return None

    async def _converse(self, turn: Turn, host: Host, seat: Seat[Agent]) -> None:
        try:
            toolbox = await self._tools.open(turn, host, external=True)
            agent_turn = AgentTurn(toolbox, self._shell, self._limits, self._server, self._starter)
            agent = await agent_turn.join(seat)
        except (RunFailed, HatstandError) as error:
            if isinstance(error, SignInNeeded):
                self._learn(turn.profile, needs_sign_in=True)
            field = error.error_field if isinstance(error, RunFailed) else error.field
            raise StartFailed(str(error), field=field) from error
        finally:
            if seat.agent and seat.agent.session_id:
                self._learn_from(seat.agent)
        await agent_turn.answer(agent)

    def _learn_from(self, agent: Agent) -> None:
        about = mapping(agent.hello, "agentInfo")
        self._learn(
            agent.launch.profile,
            name=text(about.get("title"), about.get("name"))[:100] or None,
            models=list(agent.controls[MODEL].choices),
            modes=dict(agent.controls[MODE].choices),
            **({"needs_sign_in": True} if agent.signed_out else {}),
        )

    def _learn(self, profile: Profile, **news: Any) -> None:
        before = knowledge.recall(profile)
        unchanged = before.version == profile.version
        news = {"needs_sign_in": before.needs_sign_in and unchanged, **news}
        after = replace(before, version=profile.version, **news)
        if after != before:
            knowledge.remember(profile, after)
            self._bus.publish("profiles", {}, profile=None)
        if after.models != before.models:
            self._bus.publish("models", {}, profile=profile.name)
