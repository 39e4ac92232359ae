"""Passes what an agent sends during one turn to the run: its updates and its questions."""

import asyncio
import math
from contextlib import ExitStack
from dataclasses import replace

from hatstand.gateway.doors import Door, Watch
from hatstand.loose_json import Json, amount, mapping, mappings, text
from hatstand.runtimes.acp.launch import Launch, digest
from hatstand.runtimes.acp.oversight import Oversight
from hatstand.runtimes.acp.tool_calls import ToolCall, content_text
from hatstand.runtimes.acp.tool_server import served_tools
from hatstand.runtimes.protocol import ApprovalRequest, RunFailed, Verdict
from hatstand.runtimes.tools.tool import Call, Result
from hatstand.runtimes.tools.toolbox import Toolbox
from hatstand.sessions.parts import PlanEntry
from hatstand.storage.database import new_id

# A build or a test run may rightly say nothing for much longer than a model.
TOOL_PATIENCE = 6
CANCELLED: Json = {"outcome": {"outcome": "cancelled"}}
_OUTSIDE_SANDBOX = "This agent runs outside Hatstand's sandbox, with your account's access."
_WHILE_PLANNING = "The session is in plan mode, and this may go beyond it."
_USES_NETWORK = ("execute", "fetch")
_WORK = ("agent_message_chunk", "agent_thought_chunk", "tool_call", "tool_call_update", "plan")
_TOOL_SPELLINGS = ("mcp__{}__{}", "mcp_{}_{}", "{}_{}")


class Relay:
    def __init__(self, toolbox: Toolbox, launch: Launch, oversight: Oversight, door: Door) -> None:
        self._toolbox, self._launch, self._oversight, self._door = toolbox, launch, oversight, door
        self._turn, self._host = toolbox.context.turn, toolbox.context.host
        self.has_begun = False  # Agents also announce commands and modes, unprompted.
        self._calls: dict[str, ToolCall] = {}
        self._questions: set[asyncio.Task[Verdict]] = set()
        self._watches: dict[str, tuple[Watch, ExitStack]] = {}  # By call, while it runs.
        self.refusals: list[str] = []  # Of hosts, as shown on the calls' cards.
        self._stopped = False

    def patience(self) -> float:
        """How many times the usual silence is allowed now."""
        if self._questions:
            return math.inf
        working = any(not call.finished for call in self._calls.values())
        return TOOL_PATIENCE if working else 1

    def update(self, update: Json) -> None:
        if self._stopped:
            return
        self.has_begun |= update.get("sessionUpdate") in _WORK
        match update.get("sessionUpdate"):
            case "agent_message_chunk":
                self._host.text(content_text(mapping(update, "content")))
            case "agent_thought_chunk":
                self._host.reasoning(content_text(mapping(update, "content")))
            case "tool_call" | "tool_call_update":
                self._progress(update)
            case "plan":
                self._host.plan(list(map(_plan_entry, mappings(update.get("entries")))))
            case "usage_update" if used := amount(update.get("used")):
                self._host.context(int(used), int(amount(update.get("size"))) or None)
            case "notice" if title := text(update.get("title")):
                self._host.notice(f"{title} {text(update.get('description'))}".strip())

    async def permission(self, request: Json) -> Json:
        # The first of each kind: Codex lists "go on without it" before "end the turn".
        offered = reversed(mappings(request.get("options")))
        options = {text(each.get("kind")): each for each in offered}
        call = self._asked_about(mapping(request, "toolCall"))
        verdict = Verdict(True) if self._is_ours(call) else await self._ask(self._approval(call))
        if verdict is None or not self._oversight.allows_step():
            return CANCELLED
        # "Always" is a last resort: the agent would keep it beyond this session.
        kinds = ("allow_once", "allow_always") if verdict.allowed else ("reject_once",)
        for kind in kinds:
            if option_id := text(mapping(options, kind).get("optionId")):
                return {"outcome": {"outcome": "selected", "optionId": option_id}}
        return CANCELLED

    async def call_tool(self, name: str, arguments: Json) -> Result:
        """Run one of Hatstand's own tools for the agent."""

        async def approve(request: ApprovalRequest) -> Verdict:
            return await self._ask(request) or Verdict(allowed=False)

        if self._stopped:
            return Result(f"{name} cannot be used now.", failed=True)
        try:
            result = await self._toolbox.call(Call(new_id(), name, arguments), approve)
        except RunFailed as failure:
            self._oversight.fail(failure)
            return Result(str(failure), failed=True)
        return replace(result, text=self._toolbox.context.mask(result.text))

    def conclude(self) -> None:
        """The turn ended well, so the calls whose end was never reported are over too."""
        for call in self._calls.values():
            if not call.finished:
                self._host.tool_result(call.id, "", diff=call.diff)

    async def stop(self) -> None:
        """Take nothing more, and withdraw the questions that are open."""
        self._stopped = True
        for _, watching in self._watches.values():
            watching.close()
        for question in self._questions:
            question.cancel()
        if self._questions:
            await asyncio.wait(self._questions)

    def _progress(self, update: Json) -> None:
        call = self._show(update)
        if not call.finished and update.get("status") in ("completed", "failed"):
            call.finished = True
            failed = update["status"] == "failed"
            output = "\n".join(filter(None, [call.output, *self._refused_hosts(call)]))
            self._host.tool_result(call.id, output, failed=failed, diff=call.diff)
            self._oversight.check_budget()

    def _watch(self, call: ToolCall) -> None:
        """So that a question about a host names the command, and a refusal goes on its card."""
        self._door.optional_hosts = ()  # From now on, one may be what a command needs.
        if call.id not in self._watches:
            watching = ExitStack()
            self._watches[call.id] = watching.enter_context(self._door.watch("")), watching
        self._watches[call.id][0].command = call.command or call.title

    def _refused_hosts(self, call: ToolCall) -> list[str]:
        if call.id not in self._watches:
            return []
        watch, watching = self._watches.pop(call.id)
        with watching:
            notes = [] if watch.is_waiting else watch.notes()
        self.refusals += notes
        return notes

    def _asked_about(self, described: Json) -> ToolCall:
        if not self._launch.preset.asks_under_new_ids:
            return self._show(described)
        asked = ToolCall(new_id(), self._launch.folder)
        asked.update(described)
        for call in reversed(self._calls.values()):
            if call.kind == asked.kind and not call.finished:
                call.diff, asked.id = asked.diff, call.id
                return asked
        return self._show(described)

    def _show(self, changes: Json) -> ToolCall:
        call_id = text(changes.get("toolCallId")) or new_id()
        call = self._calls.get(call_id)
        if call is None or (call.finished and changes.get("sessionUpdate") == "tool_call"):
            call = self._calls[call_id] = ToolCall(
                new_id() if call else call_id, self._launch.folder
            )
        before = (call.name, call.arguments, call.title) if call.fields else None
        call.update(changes)
        shown = call.name, call.arguments, call.title
        if shown != before and not (call.finished or self._stopped):
            self._host.tool_call(call.id, *shown)
        if call.kind in _USES_NETWORK and not (call.finished or self._stopped):
            self._watch(call)
        return call

    def _is_ours(self, call: ToolCall) -> bool:
        """Hatstand's tools ask for themselves where they need to."""
        names = {
            spelling.format(server, name)
            for spelling in _TOOL_SPELLINGS
            for server, tools in served_tools(self._toolbox).items()
            for name in tools
        }
        named = text(call.fields.get("name"), call.title)
        return call.kind == "other" and named in names and not self._stopped

    def _approval(self, call: ToolCall) -> ApprovalRequest:
        subject = call.command or call.edited or (call.title, call.arguments)
        grant = f"acp:{call.name}:{digest(subject)}"
        warnings = [_WHILE_PLANNING] if self._turn.plan_mode else []
        warnings += [] if self._launch.confined else [_OUTSIDE_SANDBOX]
        return ApprovalRequest(
            call_id=call.id,
            tool=call.name,
            title=call.title,
            grant=None if self._turn.plan_mode or call.kind == "switch_mode" else grant,
            covers=_covered(call),
            command=call.command,
            diff=call.diff,
            arguments=call.arguments,
            warning=" ".join(warnings) or None,
        )

    async def _ask(self, request: ApprovalRequest) -> Verdict | None:
        """None if the turn ended first."""
        if self._stopped:
            return None
        self.has_begun = True
        question = asyncio.create_task(self._host.approve(request))
        self._questions.add(question)
        try:
            await asyncio.wait([question])
        finally:
            question.cancel()
            self._questions.discard(question)
        return None if question.cancelled() else question.result()


def _covered(call: ToolCall) -> str:
    if call.command:
        return "this same command"
    return "edits to the same files" if call.edited else "this same call"


def _plan_entry(entry: Json) -> PlanEntry:
    status = entry.get("status")
    return {
        "text": text(entry.get("content")),
        "status": status if status in ("in_progress", "completed") else "pending",
    }
