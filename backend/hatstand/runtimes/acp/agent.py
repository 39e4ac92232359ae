"""One live external agent, and the one session of its own that it holds."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, suppress
from typing import Any

from acp import RequestError

from hatstand.gateway.metering import Tokens
from hatstand.loose_json import Json, mapping, text
from hatstand.runtimes.acp import mcp_servers
from hatstand.runtimes.acp.confinement import Starter
from hatstand.runtimes.acp.controls import MODE, MODEL, Controls
from hatstand.runtimes.acp.launch import Launch
from hatstand.runtimes.acp.limits import FIRST_WORD, SILENCE, START, Limits, Patience
from hatstand.runtimes.acp.link import Link, Refused, SignInNeeded
from hatstand.runtimes.acp.metering import Meter
from hatstand.runtimes.acp.oversight import Oversight, outside_a_turn
from hatstand.runtimes.acp.prompts import text_block
from hatstand.runtimes.acp.relay import CANCELLED, Relay
from hatstand.runtimes.acp.tool_server import ToolServer, served_tools
from hatstand.runtimes.protocol import RunFailed
from hatstand.runtimes.tools.tool import Result
from hatstand.runtimes.tools.toolbox import Toolbox

CANCEL_SECONDS = 3
REVIEW_SECONDS = 0.5  # How often a turn is held against the profile's settings.
SETUP_PATIENCE = 2  # Opening a session also starts its MCP servers.


class Agent:
    def __init__(self, launch: Launch, limits: Limits, tools: ToolServer, setup: str = "") -> None:
        self.launch = launch
        self.setup = setup  # A digest of the settings that need a new process to change.
        self.hello: Json = {}
        self.session_id = ""
        self.controls = Controls()
        self.meter = Meter(launch.preset.tokens_accumulate)
        self.last_reply: Json = {}
        self.told: set[str] = set()  # Notices about it that the person has already had.
        self.signed_out = False  # Some agents say so when asked, before any prompt.
        self.ready = False  # Between turns, and in a known state.
        self.oversight: Oversight | None = None  # Set during a turn.
        self._limits, self._tools = limits, tools
        self._link: Link | None = None
        self._relay: Relay | None = None
        self._has_answered = False  # Until then, a shorter silence is allowed.
        self._credentials: list[str] = []
        self._surroundings: Json = {"cwd": launch.folder, "mcpServers": []}

    @property
    def usable(self) -> bool:
        return self.ready and self.link.alive

    @property
    def link(self) -> Link:
        assert self._link
        return self._link

    def ability(self, *keys: str) -> Json:
        return mapping(self.hello, "agentCapabilities", *keys)

    @property
    def takes_system_prompt(self) -> bool:
        return self.ability("sessionCapabilities").get("systemPrompt") is not None

    def model_label(self, asked: str | None) -> str | None:
        """The model that answers, as the profile or else the agent names it."""
        return asked if self.launch.wired_to else self.controls[MODEL].current

    async def start(self, starter: Starter) -> None:
        program, door = await starter.start(self.launch, self._spend)
        self._link = Link(self.launch, program, door, self._handle)
        self.hello = await self._link.greet(self._limits.start_seconds)

    def equip(self, toolbox: Toolbox, persona: str) -> list[str]:
        """Settle what its session will be given. Says which MCP servers it cannot have."""
        speaks_http = bool(self.ability("mcpCapabilities").get("http"))
        url, elsewhere = self._tools.url, bool(self.launch.prefix)
        servers, left_out = (
            mcp_servers.handed_over(self.launch.profile, speaks_http, toolbox.mcp.by_server())
            if elsewhere
            else ([], [])
        )
        for name, tools in served_tools(toolbox).items():
            credential = self._tools.admit(
                tools, self._call_tool, toolbox.mcp.instructions_of(name)
            )
            self._credentials.append(credential)
            servers.append(mcp_servers.served(name, url, credential, speaks_http, self.launch))
        self._surroundings["mcpServers"] = servers
        if persona and self.takes_system_prompt:
            prompt = {"mode": "append", "content": [text_block(persona)]}
            self._surroundings["systemPrompt"] = prompt
        return left_out

    async def open_session(self) -> None:
        reply = await self._signed_in("session/new", self._surroundings)
        self.session_id, self.controls = text(reply.get("sessionId")), Controls()
        if not self.session_id:
            raise RunFailed(f"{self.launch.name} opened a session without giving it an id.")
        self.controls.read(reply)

    async def check_sign_in(self) -> None:
        if self.ability("auth").get("status") is not None:
            with suppress(Refused):
                status = await self._ask("auth/status", {})
                self.signed_out = status.get("state") == "unauthenticated"

    async def load_session(self, session_id: str) -> bool:
        """Whether the agent still had it. The history that it replays meanwhile is dropped."""
        if self.ability().get("loadSession"):
            method = "session/load"
        elif self.ability("sessionCapabilities").get("resume") is not None:
            method = "session/resume"
        else:
            return False
        try:
            reply = await self._signed_in(method, {**self._surroundings, "sessionId": session_id})
        except Refused:
            return False
        if self.launch.preset.loads_any_id and not reply.get("modes"):
            return False
        self.session_id = session_id
        self.controls.read(reply)
        return True

    async def choose(self, name: str, value: str) -> None:
        """Set a model, mode or option, or raise `Refused`."""
        control, accepted = self.controls[name], False
        refusal = Refused(f"{self.launch.name} has no option named {name}.")
        # An option may be accepted and ignored, so go on until the agent confirms the value.
        for method, params in self.controls.requests(name, value):
            if control.current == value:
                return
            try:
                reply = await self._ask(method, {"sessionId": self.session_id, **params})
                self.controls.read(reply)
                accepted = True
            except Refused as error:
                refusal = error
        if not accepted:
            raise refusal
        control.current = value

    async def prompt(self, blocks: list[Json], relay: Relay) -> Json:
        oversight = self.oversight
        assert oversight
        self._relay, self.last_reply = relay, {}
        params = {"sessionId": self.session_id, "prompt": blocks}

        def patience() -> Patience:
            if self._has_answered or relay.has_begun:
                return self._limits.silence_seconds * relay.patience(), SILENCE
            return self._limits.first_word_seconds, FIRST_WORD

        reply = asyncio.create_task(self.link.request("session/prompt", params, patience))
        try:
            await self._oversee(reply, oversight)
            if reply.done() and not (oversight.failure and reply.exception()):
                self.last_reply = reply.result()  # Its usage counts even if the turn fails.
        finally:
            try:
                if not reply.done():
                    await self._cancel(reply, relay)
            finally:
                self._relay = None
                reply.cancel()
                await relay.stop()
        if oversight.failure:
            raise oversight.failure
        self.ready = self._has_answered = True
        return self.last_reply

    async def close(self) -> None:
        self.ready = False
        for credential in self._credentials:
            self._tools.revoke(credential)
        if self._link:
            await self._link.close()

    def _spend(
        self, model: str, input_tokens: int
    ) -> AbstractAsyncContextManager[Callable[[Tokens], None]]:
        return (self.oversight.spend if self.oversight else outside_a_turn)(model, input_tokens)

    async def _oversee(self, reply: asyncio.Task[Json], oversight: Oversight) -> None:
        """Wait for the reply, for as long as the profile allows the turn."""
        failed = asyncio.create_task(oversight.failed.wait())
        either: list[asyncio.Task[Any]] = [reply, failed]
        try:
            while oversight.allows_step() and not reply.done():
                if mode := oversight.changed_mode(self.controls[MODE]):
                    await self.choose(MODE, mode)
                await asyncio.wait(either, timeout=REVIEW_SECONDS, return_when="FIRST_COMPLETED")
        finally:
            failed.cancel()

    async def _cancel(self, reply: asyncio.Task[Json], relay: Relay) -> None:
        """An agent that does not wind up in time is left not ready, and so is stopped."""
        with suppress(TimeoutError, RunFailed):
            async with asyncio.timeout(CANCEL_SECONDS):
                await self.link.notify("session/cancel", {"sessionId": self.session_id})
                await relay.stop()
                self.last_reply = await reply
                self.ready = True

    async def _ask(self, method: str, params: Json) -> Json:
        seconds = self._limits.start_seconds * SETUP_PATIENCE
        return await self.link.request(method, params, lambda: (seconds, START))

    async def _signed_in(self, method: str, params: Json) -> Json:
        """Some agents use the key in their environment only once they are told to."""
        try:
            return await self._ask(method, params)
        except SignInNeeded:
            keys = self.launch.preset.key_sign_in
            usable = [method_id for name, method_id in keys.items() if name in self.launch.env]
            if not usable:
                raise
        await self._ask("authenticate", {"methodId": usable[0]})
        return await self._ask(method, params)

    async def _handle(self, method: str, params: object, is_notification: bool) -> Json | None:
        message, relay = mapping(params), self._relay
        if method == "session/update":
            if message.get("sessionId", self.session_id) == self.session_id:
                self._update(mapping(message, "update"))
        elif method == "session/request_permission":
            answer = await relay.permission(message) if relay else CANCELLED
            self.link.heard()
            return answer
        elif not is_notification:
            raise RequestError.method_not_found(method)
        return None

    def _update(self, update: Json) -> None:
        match update.get("sessionUpdate"):
            case "current_mode_update":
                mode = text(update.get("currentModeId"), update.get("modeId"))
                self.controls[MODE].current = mode or None
            case "config_option_update":
                self.controls.read(update)
            case "usage_update" | "token_usage":
                self.meter.read(update)
        if self._relay:
            self._relay.update(update)

    async def _call_tool(self, name: str, arguments: Json) -> Result:
        if self._relay is None:
            return Result(f"{name} can be used only while you answer a message.", failed=True)
        try:
            return await self._relay.call_tool(name, arguments)
        finally:
            self.link.heard()
