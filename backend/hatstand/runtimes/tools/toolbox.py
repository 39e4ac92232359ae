"""The tools that one turn is offered, and the way from an agent's call to its result."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import PurePath

from hatstand.errors import Forbidden, HatstandError, Invalid, StorageFailed
from hatstand.profiles.profile import MASK, Profile
from hatstand.runtimes.builtin import sizes
from hatstand.runtimes.protocol import ApprovalRequest, RunFailed, Verdict
from hatstand.runtimes.tools.mcp_tools import McpTools
from hatstand.runtimes.tools.tool import Asks, Call, Consent, Result, Tool, ToolContext
from hatstand.sessions import guest_work
from hatstand.sessions import store as sessions
from hatstand.sessions.parts import FilePart
from hatstand.storage.database import Database

log = logging.getLogger(__name__)

LONGEST_TITLE = 200
STEP_CHARACTERS = 240_000  # What the results of one step may hold together, in a large window.
SMALLEST_SHARE = 400
SIDE_BY_SIDE = 8
INVALID_JSON = "INVALID_JSON"  # pydantic-ai keeps arguments that it cannot parse under this key.
GUESTS_REQUEST = "A guest has written to this work, and this goes beyond their role."

Approve = Callable[[ApprovalRequest], Awaitable[Verdict]]


class Toolbox:
    def __init__(self, context: ToolContext, tools: Iterable[Tool], mcp: McpTools) -> None:
        self.context, self.mcp = context, mcp
        self.own = [
            replace(tool, description=f"{tool.description} {tool.hint(context)}")
            if tool.hint
            else tool
            for tool in tools
            if _is_on(tool, context.profile) and (tool.when is None or tool.when(context))
        ]
        listed, self.instructions = mcp.offer(beside=self.own)
        self.tools = [*self.own, *listed]
        self._by_name = {name: tool for tool in self.tools for name in (*tool.aliases, tool.name)}
        # One question at a time, so that "Allow for this session" can answer those behind it.
        self._asking = asyncio.Lock()

    def attach(self, files: Iterable[FilePart]) -> None:
        """Let commands read these."""
        for file in files:
            name = PurePath(file["name"]).name.strip(".")[:60] or file["id"]
            self.context.attachments[name] = self.context.host.attachment(file)

    async def run(self, calls: Sequence[Call], window: int) -> list[Result]:
        """Show and run one step's calls, whose results share about a quarter of the window."""
        host, results = self.context.host, list[Result]()
        for call in calls:
            title = self._title(call)
            host.tool_call(call.id, call.name, call.arguments, title, call.replay, pending=True)
        room = min(window, STEP_CHARACTERS)
        for group in self._groups(calls):
            share = max(room // (len(calls) - len(results)), SMALLEST_SHARE)
            longest = min(share, sizes.longest_result(window))
            ended = await self._side_by_side(group, longest)
            results += ended
            room -= sum(len(result.text) for result in ended)
        return results

    async def _side_by_side(self, calls: Sequence[Call], longest: int) -> list[Result]:
        if len(calls) == 1:
            return [await self._report(calls[0], longest)]
        tasks = [asyncio.create_task(self._report(call, longest)) for call in calls]
        try:
            return await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    async def call(
        self, call: Call, approve: Approve, longest: int = sizes.LONGEST_RESULT
    ) -> Result:
        """Check, prepare, ask and run. A failure is a result, which the agent can act on."""
        context = replace(self.context, call_id=call.id, longest=longest)
        try:
            return await self._attempt(self._readable(call), context, approve)
        except (StorageFailed, RunFailed):
            raise
        except HatstandError as error:
            return Result(f"Error: {error.message}", failed=True)
        except Exception as error:
            log.exception("The tool %s failed", call.name)
            return Result(f"Error: {error!r}", failed=True)

    async def _attempt(self, call: Call, context: ToolContext, approve: Approve) -> Result:
        tool = self._tool(call.name)
        if tool is None:
            names = ", ".join(tool.name for tool in self.tools) or "none"
            raise Invalid(f"There is no tool named {call.name}. Available: {names}.")
        _check(tool, context)
        # The file tools can tell whether the placeholder was already in the file.
        if tool.writes and tool.toolset != "file" and MASK in str(call.arguments):
            raise Invalid(f"{MASK} stands for a key that you cannot see. Do not pass it on.")
        if tool.quick:
            action = tool.prepare(context, call.arguments)
        else:
            action = await asyncio.to_thread(tool.prepare, context, call.arguments)
        rule = _check(tool, context)
        asks = action.asks or rule
        owner_only = _is_beyond_guests(tool, context.profile, asks)
        db = context.service(Database).read()
        for_guest = owner_only and guest_work.is_marked(db, context.turn.session_id)
        asks = "always" if for_guest else asks
        if asks == "always" or (asks == "unless_auto" and context.profile.tool_approval != "auto"):
            consent = action.consent or Consent(
                title=f"Use {tool.name}",
                grant=tool.name,
                covers=f"every use of {tool.name}",
                arguments=call.arguments,
            )
            if for_guest:  # No grant covers it, since the owner gave those for their own requests.
                warning = " ".join(filter(None, (GUESTS_REQUEST, consent.warning)))
                consent = replace(consent, grant=None, warning=warning)
            request = ApprovalRequest(
                call_id=call.id, tool=tool.name, owner_only=owner_only, **vars(consent)
            )
            async with self._asking:
                verdict = await approve(request)
            if not verdict.allowed:
                reason = f" Their reason: {verdict.reason}" if verdict.reason else ""
                return Result(f"The user denied this, so it was not done.{reason}", failed=True)
            _check(tool, context)
        reads_only = not (tool.writes or tool.delegates)
        await context.host.tool_started(call.id, reads_only=reads_only, file=action.file)
        return await action.run()

    async def _report(self, call: Call, longest: int) -> Result:
        host, mask = self.context.host, self.context.mask
        result = await self.call(call, host.approve, longest)
        text, diff = sizes.cut(mask(result.text), longest), result.diff and mask(result.diff)
        files = [await host.keep(file.name, file.content) for file in result.files]
        shown = result.shown and mask(result.shown)
        host.tool_result(call.id, text, failed=result.failed, diff=diff, files=files, shown=shown)
        return replace(result, text=text, files=())

    def _groups(self, calls: Sequence[Call]) -> Iterator[list[Call]]:
        """Calls that only read go together. Any other waits for all before it, and runs alone."""
        group: list[Call] = []
        for call in calls:
            tool = self._tool(self.mcp.name_in(call))
            is_alone = tool is not None and (tool.writes or tool.in_order)
            if group and (is_alone or len(group) == SIDE_BY_SIDE):
                yield group
                group = []
            if is_alone:
                yield [call]
            else:
                group.append(call)
        if group:
            yield group

    def _tool(self, name: str) -> Tool | None:
        return self.mcp.find(name) or self._by_name.get(name)

    def _readable(self, call: Call) -> Call:
        if call.cut_off:
            raise Invalid(
                "You reached the output limit inside this call, so it was not run. "
                "Make it again in smaller pieces."
            )
        if INVALID_JSON in call.arguments:
            raise Invalid("The arguments are not a valid JSON object, so the call was not run.")
        return self.mcp.unwrapped(call)

    def _title(self, call: Call) -> str:
        tool = self._tool(call.name)
        names = tool.headline if tool and tool.headline else list(call.arguments)[:1]
        values = (call.arguments.get(name) for name in names)
        shown = " ".join(str(each) for each in values if each and not isinstance(each, list | dict))
        return " ".join(shown[:LONGEST_TITLE].split())


def _check(tool: Tool, context: ToolContext) -> Asks:
    """Refuse what the settings, as they stand now, do not allow. Says whether the tool asks.

    The list of tools stays as it is, since a change to it would defeat the provider's cache.
    """
    profile = context.profile = context.host.profile()
    if not _is_on(tool, profile):
        raise Forbidden(f"The user has turned {tool.name} off, so it was not run.")
    if tool.writes:
        session = sessions.get(context.service(Database).read(), context.turn.root_id)
        if context.turn.plan_mode or session.plan_mode:
            raise Forbidden(f"{tool.name} cannot be used in plan mode. Propose a plan instead.")
    return tool.asks(profile) if callable(tool.asks) else tool.asks


def _is_beyond_guests(tool: Tool, profile: Profile, asks: Asks) -> bool:
    if callable(tool.sandboxed):
        return not tool.sandboxed(profile)
    return not tool.sandboxed and (tool.writes or asks != "never")


def _is_on(tool: Tool, profile: Profile) -> bool:
    if tool.toolset == "terminal" and profile.terminal_backend != "local":
        return False
    return tool.toolset is None or tool.toolset in profile.toolsets
