"""Gets one reply for each step: fits the request, retries it, and turns to the fallbacks."""

import asyncio
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import orjson
from pydantic_ai.messages import InstructionPart
from pydantic_ai.tools import ToolDefinition

from hatstand.profiles.endpoints.models import fallbacks, resolve_endpoint
from hatstand.runtimes.builtin import (
    adapting,
    clearing,
    media,
    notes,
    retries,
    schemas,
    sizes,
    summaries,
)
from hatstand.runtimes.builtin.adapting import Learned, Sent
from hatstand.runtimes.builtin.bodies import Encoded
from hatstand.runtimes.builtin.clients import Client, Clients
from hatstand.runtimes.builtin.context import Context
from hatstand.runtimes.builtin.failures import RequestFailed
from hatstand.runtimes.builtin.history import Reader, Translator
from hatstand.runtimes.builtin.prompt import Prompt
from hatstand.runtimes.builtin.requests import Listener, Presenter, Reply, Request
from hatstand.runtimes.builtin.side_requests import side_request
from hatstand.runtimes.tools.tool import Tool
from hatstand.runtimes.tools.toolbox import Toolbox
from hatstand.sessions.parts import files_in

ASSUMED_WINDOW = 128_000
USABLE_SHARE = 0.8  # The rest is for the answer, and for the error in our estimate.
TOOL_LISTS_KEPT = 8  # Sessions differ in them, such as a task's and a chat.
MOST_CHANGES = 16  # To one request. Squeezing the largest window to the smallest needs as many.


def definitions(tools: Sequence[Tool]) -> list[ToolDefinition]:
    return [
        ToolDefinition(
            name=tool.name,
            description=tool.description,
            parameters_json_schema=schemas.plain_object(tool.parameters),
            strict=False,
        )
        for tool in tools
    ]


@dataclass
class Prepared:
    """The work done on a conversation's messages so far. Each step and turn builds on it."""

    version: str  # Of the profile's settings.
    context: Context | None = None
    translator: Translator = field(default_factory=Translator)
    client: Client | None = None
    encoded: Encoded = field(default_factory=Encoded)  # For that client.


class Replies:
    def __init__(
        self, clients: Clients, prepared: Prepared, prompt: Prompt, toolbox: Toolbox
    ) -> None:
        turn, host, self._prepared = toolbox.context.turn, toolbox.context.host, prepared
        self._clients, self._turn, self._host = clients, turn, host
        self._prompt, self._toolbox = prompt, toolbox
        self.endpoint = resolve_endpoint(turn.profile, turn.model, turn.provider)
        self.window = ASSUMED_WINDOW
        self._fallbacks = [each for each in fallbacks(turn.profile) if each != self.endpoint]
        self._learned = dict(turn.state.get("learned", {}))
        self._signed: tuple[object, str] = None, ""  # What signatures cover, and its digest.
        self._may_clear = any(tool.name == clearing.TOOL for tool in toolbox.tools)
        self._tools = definitions(toolbox.tools)
        described = [(t.name, t.description, t.parameters_json_schema) for t in self._tools]
        self._described = orjson.dumps(described)
        self._fixed_text = prompt.rules + self._described.decode()
        self._overhead = sizes.tokens_in(self._fixed_text + "".join(prompt.facts.values()))

    async def next(self) -> Reply:
        retry = 0
        while True:
            max_retries = self._host.profile().max_retries
            try:
                return await self._ask()
            except RequestFailed as failure:
                allowed = retries.allowed(failure, max_retries, has_fallback=bool(self._fallbacks))
                if (retry := retry + 1) <= allowed:
                    seconds = retries.delay(failure, retry)
                    self._host.retrying(f"{failure.cause} Retry {retry} of {allowed}.", seconds)
                    await asyncio.sleep(seconds)
                elif self._fallbacks and failure.kind in ("unavailable", *retries.FIRST_SECONDS):
                    retry, self.endpoint = 0, self._fallbacks.pop(0)
                    self._host.retract()
                    self._host.begin_message(self.endpoint.model)
                    self._host.notice(f"{failure.cause} {self.endpoint.model} takes over.")
                else:
                    raise

    async def _ask(self) -> Reply:
        """Ask one model, changing the request for as long as that can help."""
        profile, endpoint = self._turn.profile, self.endpoint
        # A change to one of these settings may be the cure, so it starts afresh.
        settings = (endpoint.base_url, endpoint.model_id, endpoint.context_length)
        key = f"{endpoint.provider} {_digest(settings, profile.reasoning_effort)}"
        learned = before = Learned.read(self._learned.get(key, {}))
        squeezed, changes = None, 0
        while True:
            client = await self._clients.get(profile, endpoint, learned.adjustments)
            known_window = learned.window or client.window
            self.window = known_window or ASSUMED_WINDOW
            window = min(self.window, squeezed or self.window)
            sent = Sent(client, window, window)
            try:
                request, sent = await self._request(client, learned, window)
                reply = await self._send(request, Presenter(self._host))
                if cut := adapting.silent_cut(sent, reply.usage.input_tokens):
                    self._host.retract()
                    self._host.notice(str(cut))
                    raise cut
                self._keep(request)
                break
            except RequestFailed as failure:
                change = adapting.change_for(failure, sent, learned)
                if change is None or (changes := changes + 1) > MOST_CHANGES:
                    raise
                self._host.retract()
                learned, squeezed = change.learned, change.squeezed_window or squeezed
                if change.notice:
                    self._host.notice(change.notice)
        if learned != before:  # Only now is it known that the changes were the cure.
            self._learned[key] = learned.stored()
            self._host.save_state({"learned": self._learned})
        self._host.context(reply.usage.input_tokens + reply.usage.output_tokens, known_window)
        return reply

    def _keep(self, answered: Request) -> None:
        self._prepared.client, self._prepared.encoded = answered.client, answered.encoded
        known = answered.client.encoded_tools
        if len(known) > TOOL_LISTS_KEPT:
            known.clear()
        if answered.encoded.tools:
            known[self._described] = answered.encoded.tools

    async def _send(self, request: Request, listener: Listener) -> Reply:
        async with self._host.reserve(request.expected()):
            return await request.send(listener)

    async def _request(self, client: Client, learned: Learned, window: int) -> tuple[Request, Sent]:
        context = await self._context(learned, window)
        messages = context.messages
        files = [file for message in context.with_files for file in files_in(message.parts)]
        self._toolbox.attach(files)
        shown = media.shown(context.with_files, learned.refused_files)
        hidden = {file["id"] for file in files if sizes.is_media(file) and file not in shown}
        told = notes.told(context.noted)
        prefix = str(learned.generation or "")
        if client.is_claude:  # Its signatures cover everything that was sent before them.
            opening = (self._fixed_text, told.opening, told.opening_clock, messages[0].id)
            if (signed := (opening, sorted(hidden), window)) != self._signed[0]:
                self._signed = signed, _digest(*signed)
            prefix += self._signed[1] + str(clearing.through(context.noted) or "")
        reader = Reader(
            profile=self._turn.profile.name,
            client=client,
            prefix=prefix,
            window=window,
            hidden=frozenset(hidden),
            paths={file["id"]: self._host.attachment(file) for file in files},
        )
        encoded = self._prepared.encoded if self._prepared.client is client else Encoded()
        request = Request(
            profile=self._host.profile(),
            client=client,
            instructions=[
                InstructionPart("\n\n".join(filter(None, (self._prompt.rules, told.opening)))),
                InstructionPart(told.opening_clock, dynamic=True),
            ],
            messages=await self._prepared.translator.of(messages, told.appended, reader),
            reader=reader,
            tools=self._tools,
            estimated_tokens=sum(context.tokens) + self._overhead,
            on_usage=self._host.used,
            has_media=bool(shown),
            earlier_call_ids=context.call_ids,
            encoded=replace(encoded, tools=client.encoded_tools.get(self._described)),
        )
        return request, Sent(client, window, request.estimated_tokens, messages, shown)

    async def _context(self, learned: Learned, window: int) -> Context:
        room = max(int(window * USABLE_SHARE) - self._overhead, window // 4)
        summarise = partial(self._summary, learned)
        earlier, self._prepared.context = self._prepared.context, None
        context = earlier and earlier.grown(self._host, room, window)
        if context is None:
            context = await summaries.fitted(self._host, self._turn.prompt, room, window, summarise)
        due = notes.due(context, self._prompt.facts, self._turn.profile.timezone)
        cleared = clearing.through(context.noted)
        if self._may_clear and (through := clearing.due(context.messages, context.tokens, cleared)):
            due[clearing.TOPIC] = str(through)
        if due:
            self._host.note(due)
            grown = None if clearing.TOPIC in due else context.grown(self._host, room, window)
            context = grown or summaries.whole(self._host, window)
        self._prepared.context = context
        return context

    async def _summary(self, learned: Learned, instructions: str, text: str, longest: int) -> str:
        request = await side_request(
            self._clients,
            self._turn.profile,
            self.endpoint,
            instructions,
            text,
            self._host.used,
            learned.adjustments,
        )
        if summary := (await self._send(request, Listener(longest))).text.strip():
            return summary
        cause = f"{self.endpoint.model} gave no summary of this long conversation."
        raise RequestFailed(cause, "Continue, or pick a model with a larger window.", "passing")


def _digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode(errors="replace")).hexdigest()[:16]
