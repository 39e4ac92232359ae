"""The connection to one MCP server of one profile."""

import asyncio
import time
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from typing import Any

import httpx2
from mcp import types
from mcp.client.client import Client
from mcp.client.oauth import AuthorizationRequiredError, Challenge, OAuthError

from hatstand.errors import Conflict, HatstandError
from hatstand.gateway.outbound import CONNECT_SECONDS
from hatstand.gateway.service import Gateway
from hatstand.profiles.profile import Profile
from hatstand.profiles.settings.mcp import McpServer
from hatstand.profiles.store import ProfileStore
from hatstand.runtimes.mcp import oauth, sign_ins, transports
from hatstand.runtimes.mcp.servers import ServiceFinder, State, is_on
from hatstand.runtimes.time_limits import time_limit
from hatstand.sandbox import availability, explaining
from hatstand.sandbox.launcher import Launcher
from hatstand.storage.database import Database

IDLE_SECONDS = 900
WATCH_SECONDS = 0.5
REVIEW_SECONDS = 3
MAX_TOOLS = 1000
# What a server that knows only SSE answers to a POST, by the protocol's note on compatibility.
SIGNS_OF_SSE = (400, 404, 405)


class Link:
    def __init__(
        self,
        profile: Profile,
        server: McpServer,
        service: ServiceFinder,
        changed: Callable[[], None],
    ) -> None:
        self._profile, self.server, self._changed = profile, server, changed
        self._launcher, self._gateway = service(Launcher), service(Gateway)
        self._profiles, self._service = service(ProfileStore), service
        self.state: State = "idle"
        self.error: str | None = None
        # These two outlast a failure, so that it does not change what a model is offered.
        self.tools: list[types.Tool] = []
        self.instructions = ""
        self.calls = 0
        self.challenge: Challenge | None = None  # What the server wants of the next sign-in.
        self.hung_at: float | None = None
        self._client: Client | None = None
        self._stdio: transports.Stdio | None = None
        self._http_status = 0
        self._keeper: asyncio.Task[None] | None = None
        self._settled, self._stop = asyncio.Event(), asyncio.Event()
        self._listing, self._has_new_list = asyncio.Lock(), False
        self._used_at = 0.0

    async def open(self, profile: Profile) -> None:
        """Starts afresh if the process has ended, or if what it may see has changed."""
        self._profile, self._used_at = profile, time.monotonic()
        stop = self._stop
        if self._client and not await self._is_current(profile):
            stop.set()
        if self._keeper and self._stop.is_set():
            await asyncio.wait([self._keeper])
        if self._keeper is None or self._keeper.done():
            self._settled, self._stop, self.hung_at = asyncio.Event(), asyncio.Event(), None
            self._set("starting")
            self._keeper = asyncio.create_task(self._keep())
        await self._settled.wait()
        await self._follow_list()

    async def close(self) -> None:
        if self._keeper:
            self._stop.set()
            if self.state == "starting":
                self._keeper.cancel()
            await asyncio.wait([self._keeper])
            self._settled.set()

    def forget(self) -> None:
        self.state, self.error, self.challenge = "idle", None, None
        self.tools, self.instructions, self.hung_at = [], "", None

    async def call(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        if self._client is None:
            raise Conflict(self.error or f"The MCP server {self.server.name} was stopped.")
        self.calls += 1
        try:
            async with time_limit(self.server.timeout, self._waited):
                result = await self._client.call_tool(name, arguments)
            await self._follow_list()
            return result
        except TimeoutError:
            fault = f"gave no answer within {self.server.timeout:g} seconds"
        except Exception as error:
            fault = f"failed: {self._reason(error)}"
            if self.server.url and self.calls == 1:
                self._stop.set()  # A server that restarted has forgotten us: connect afresh.
        finally:
            self.calls -= 1
            self._used_at = time.monotonic()
        raise Conflict(
            " ".join([f"The MCP server {self.server.name} {fault}.", *self.notes(fault)])
        )

    def notes(self, failure: str) -> list[str]:
        """What the sandbox has refused, or may have, since the server itself cannot know."""
        if not (self._stdio and self.server.sandbox):
            return []
        advice = explaining.about_program(failure, f"mcp_servers.{self.server.name}")
        return [*self._stdio.program.process.notes(), *filter(None, [advice])]

    async def _keep(self) -> None:
        """The library's connection must be entered and left by one task, so this one owns it."""
        fault, self._stdio, self._http_status = None, None, 0
        is_signed_out = False
        try:
            try:
                fault = await self._serve(is_sse=self.server.transport == "sse")
            except Exception:
                may_be_sse = self.server.transport is None and self._http_status in SIGNS_OF_SSE
                if self._settled.is_set() or not may_be_sse:
                    raise
                fault = await self._serve(is_sse=True)
        except Exception as error:
            fault, is_signed_out = self._reason(error), self._needs_sign_in(error)
            self.hung_at = time.monotonic() if isinstance(_first(error), TimeoutError) else None
        finally:
            self._client = None
            if is_signed_out:
                self._set("signed_out", f"The MCP server {self.server.name} was left out: {fault}.")
            else:
                self._set("failed" if fault else "idle", fault and self._explain(fault))
            self._settled.set()

    async def _serve(self, *, is_sse: bool) -> str | None:
        """Connect, and stay until stopped. Returns why it ended, unless that was our wish."""
        async with AsyncExitStack() as stack:
            limit = time_limit(self.server.connect_timeout, self._waited)
            start = await stack.enter_async_context(limit)
            transport = await self._transport(stack, is_sse)
            client = Client(transport, cache=None, message_handler=self._heard)
            await stack.enter_async_context(client)
            stack.callback(asyncio.create_task(self._listen(client)).cancel)
            self.tools = await _list_tools(client)
            self.instructions = (client.instructions or "").strip()
            start.reschedule(None)
            self._client = client
            self._set("connected")
            self._settled.set()
            return await self._watch()

    async def _transport(self, stack: AsyncExitStack, is_sse: bool) -> Any:
        if url := self.server.url:
            timeout = httpx2.Timeout(None, connect=CONNECT_SECONDS)
            client = self._gateway.client(
                self._profile,
                "mcp",
                url,
                label=f"MCP server {self.server.name}",
                headers=self.server.headers,
                auth=self._auth(),
                timeout=timeout,
            )
            return transports.over_http(url, client, is_sse, self._note_status)
        program = await self._launcher.start_mcp_server(self._profile, self.server)
        stack.push_async_callback(program.stop)
        self._stdio = transports.Stdio(program)
        return self._stdio.streams()

    def _auth(self) -> httpx2.Auth | None:
        if sign_ins.state_of(self._service(Database).read(), self._profile.name, self.server):
            return oauth.Account(self._profile, self.server, self._service).auth
        return None

    async def _watch(self) -> str | None:
        reviewed_at = time.monotonic()
        try:
            while not self._stop.is_set():
                if self._stdio and self._stdio.has_ended:
                    return self._stdio.program.process.cause or "it has exited"
                if not self.calls and time.monotonic() - self._used_at > IDLE_SECONDS:
                    break
                if time.monotonic() - reviewed_at > REVIEW_SECONDS:
                    reviewed_at = time.monotonic()
                    if not await self._is_wanted():
                        break
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._stop.wait(), WATCH_SECONDS)
                await self._follow_list()
            return None
        finally:
            self._stop.set()

    async def _is_current(self, profile: Profile) -> bool:
        stdio = self._stdio
        return not stdio or (
            not stdio.has_ended and await self._launcher.is_current(stdio.program, profile)
        )

    async def _is_wanted(self) -> bool:
        """A server that is turned off, or has lost a folder, does not wait for the next turn."""
        now = self._profiles.find(self._profile.name)
        if now is None or now.error:  # Perhaps halfway through an edit.
            return True
        is_listed = self.server in now.mcp_servers and now.enabled and is_on(now, self.server)
        return (is_listed or self.calls > 0) and await self._is_current(now)

    async def _heard(self, message: object) -> None:
        self._has_new_list |= isinstance(message, types.ToolListChangedNotification)

    async def _listen(self, client: Client) -> None:
        """From the protocol's 2026 version on, a server tells of changes only when asked to."""
        offers = client.server_capabilities.tools
        if offers and offers.list_changed:
            with suppress(Exception):
                async with client.listen(tools_list_changed=True) as changes:
                    async for _ in changes:
                        self._has_new_list = True

    async def _follow_list(self) -> None:
        """The old list stays if the new one cannot be had."""
        async with self._listing:
            if self._has_new_list and self._client and not self._stop.is_set():
                self._has_new_list = False
                with suppress(Exception):
                    self.tools = await asyncio.wait_for(_list_tools(self._client), CONNECT_SECONDS)
                    self._changed()

    def _waited(self) -> float:
        return self._stdio.program.process.waited() if self._stdio else 0

    def _note_status(self, status: int) -> None:
        self._http_status = status

    def _set(self, state: State, error: str | None = None) -> None:
        self.state, self.error = state, error
        self._changed()

    def _explain(self, fault: str) -> str:
        name, stdio = self.server.name, self._stdio
        printed = self._profile.mask(stdio.last_words()).strip() if stdio else ""
        cause = "; ".join([fault, *(line[:300] for line in printed.splitlines()[-1:])]).rstrip(".")
        notes = self.notes(printed)
        if stdio and self.server.sandbox and not (notes or availability.problem()):
            notes = [f"To run it unconfined, set mcp_servers.{name}.sandbox to false."]
        first = f"The MCP server {name} is not available ({cause}). Check mcp_servers.{name}."
        return " ".join([first, *notes])

    def _needs_sign_in(self, error: BaseException) -> bool:
        if isinstance(error := _first(error), OAuthError):
            return isinstance(error, AuthorizationRequiredError)
        return self._http_status == 401 and self.server.takes_sign_in

    def _reason(self, error: BaseException) -> str:
        error, status = _first(error), self._http_status
        if isinstance(error, AuthorizationRequiredError):
            self.challenge = error.challenge
            return "it needs a new sign-in, under Settings, Tools"
        if isinstance(error, OAuthError):
            return self._profiles.mask(oauth.reason(error, self.server))
        if self._needs_sign_in(error):
            return "it needs a sign-in under Settings, Tools, or a token in its headers"
        if status in (401, 403):
            return (
                f"it refused the credentials with {status}. Give it a valid token under "
                f"mcp_servers.{self.server.name}.headers, or remove it and sign in"
            )
        if status >= 400:
            return f"it answered with HTTP {status}"
        if isinstance(error, TimeoutError):
            return "it did not answer in time"
        if isinstance(error, HatstandError):
            return error.message.rstrip(".")
        reason = (str(error) or type(error).__name__).replace(self.server.url or "\0", "its URL")
        masked = self._profile.mask(self._profiles.mask(reason))
        return masked.partition("\n")[0][:500].rstrip(".")


def _first(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


async def _list_tools(client: Client) -> list[types.Tool]:
    page = await client.list_tools()
    tools = list(page.tools)
    while page.next_cursor and page.tools and len(tools) < MAX_TOOLS:
        page = await client.list_tools(cursor=page.next_cursor)
        tools += page.tools
    return tools
