"""The body of a request, in which each step of a long job is encoded only once.

The libraries map, check and encode every message and tool that they are given. So they are given
the newest steps alone, and what came before is put back, as it was first encoded, when the HTTP
request is built.
"""

from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import httpx2
import orjson
from pydantic_ai import messages as wire
from pydantic_ai.tools import ToolDefinition

Items = list[dict[str, Any]]
Amendment = Callable[[Items], Items]
Messages = list[wire.ModelMessage]

# Many chat templates refuse a history in which the two sides do not take turns.
NO_REPLY = "[No reply]"
THINKING_FIELDS = ("content", "reasoning", "reasoning_content")
STAND_IN = wire.ModelRequest([wire.UserPromptPart("Go on.")])  # For the opening. It is never sent.
# Other fields depend on there being any tool.
STAND_IN_TOOL = ToolDefinition(name="tool", strict=False)

_sending: ContextVar["Body"] = ContextVar("sending")


@dataclass(frozen=True, eq=False)
class Dialect:
    amendments: list[Amendment]
    marked_steps: int  # So many of the newest can have cache marks, which move with each request.


@dataclass(frozen=True, kw_only=True)
class Encoded:
    """What a session's requests have encoded so far, for one client."""

    instructions: Sequence[wire.InstructionPart] = ()
    messages: Messages = field(default_factory=list)  # Those in `items`.
    items: list[orjson.Fragment] = field(default_factory=list)
    tools: orjson.Fragment | None = None
    traits: frozenset[int | str] = frozenset()
    # The first step with thinking, since the library encodes later steps to match it.
    example: Messages = field(default_factory=list)


class Body:
    """Give the library `messages` and `tools`, inside `sending`. `encoded` serves the next body."""

    def __init__(
        self,
        dialect: Dialect,
        instructions: Sequence[wire.InstructionPart],
        history: Messages,
        tools: Sequence[ToolDefinition],
        earlier: Encoded,
    ) -> None:
        self._amendments, self._open = dialect.amendments, dialect.marked_steps
        done = len(earlier.messages)
        self._traits = earlier.traits | set(_traits(history, done))
        is_same = (instructions, history[:done]) == (earlier.instructions, earlier.messages)
        has_thinking = any(isinstance(trait, str) for trait in self._traits)
        goes_on = all(isinstance(each, wire.ModelResponse) for each in history[done : done + 1])
        if not (is_same and goes_on) or (has_thinking and self._traits != earlier.traits):
            earlier, done = Encoded(tools=earlier.tools), 0
            self._traits = frozenset(_traits(history, 0))
        self._instructions, self._history = instructions, history
        self._answers = [
            n for n in range(done, len(history)) if isinstance(history[n], wire.ModelResponse)
        ]
        self.encoded = self._earlier = earlier
        self.messages = [STAND_IN, *earlier.example, *history[done:]] if done else history
        self.tools = [STAND_IN_TOOL] if earlier.tools else list(tools)
        self._content = b""

    @contextmanager
    def sending(self) -> Iterator[None]:
        token = _sending.set(self)
        try:
            yield
        finally:
            _sending.reset(token)
            self._content = b""  # The libraries' objects refer to each other, and are freed late.

    async def __aiter__(self) -> AsyncIterator[bytes]:
        yield self._content

    def complete(self, content: bytes) -> int:
        """Takes what the library has encoded, and returns the length of the whole."""
        earlier, body = self._earlier, orjson.loads(content)
        name = "messages" if "messages" in body else "input"
        items: Items = body[name]
        firsts = {id(item) for item in _first_of_each_answer(items)}
        for amend in self._amendments:
            items = amend(items)
        starts = [n for n, item in enumerate(items) if id(item) in firsts]
        starts = starts[1:] if earlier.example else starts
        first_new = (starts or [len(items)])[0] if earlier.items else 0
        body[name] = [*earlier.items, *items[first_new:]]
        if "tools" in body:
            body["tools"] = earlier.tools or _fragment(body["tools"])
            self.encoded = replace(earlier, tools=body["tools"])
        # If the library has dropped or joined answers, nothing says which items are whose.
        # With thinking of several kinds, each step can change how the others are encoded.
        kinds = sum(isinstance(trait, str) for trait in self._traits)
        if len(starts) == len(self._answers) > self._open and kinds <= 1:
            closed = [*self._answers, len(self._history)][: len(starts) + 1 - self._open]
            end = [*starts, len(items)][len(closed) - 1]
            self.encoded = Encoded(
                instructions=self._instructions,
                messages=self._history[: closed[-1]],
                items=[*earlier.items, *map(_fragment, items[first_new:end])],
                tools=body.get("tools"),
                traits=self._traits,
                example=earlier.example or self._first_with_thinking(closed),
            )
        self._content = orjson.dumps(body)
        return len(self._content)

    def _first_with_thinking(self, bounds: list[int]) -> Messages:
        for start, stop in pairwise(bounds):
            if any(_thinking_in(self._history[start])):
                return self._history[start:stop]
        return []


class CompletingClient(httpx2.AsyncClient):
    def build_request(self, *arguments: Any, **options: Any) -> httpx2.Request:
        body, headers = _sending.get(), httpx2.Headers(options["headers"])
        headers["Content-Length"] = str(body.complete(options["content"]))
        options |= {"content": body, "headers": headers}
        return super().build_request(*arguments, **options)


def _traits(history: Messages, start: int) -> Iterator[int | str]:
    """What can change how earlier thinking is encoded: its kinds, and where the user speaks."""
    for position, message in enumerate(history[start:], start):
        yield from _thinking_in(message)
        for part in message.parts:
            # A result's images go in a user's turn of their own.
            has_files = isinstance(part, wire.ToolReturnPart) and not isinstance(part.content, str)
            if has_files or isinstance(part, wire.UserPromptPart):
                yield position


def _thinking_in(message: wire.ModelMessage) -> Iterator[str]:
    for part in message.parts:
        if isinstance(part, wire.ThinkingPart):
            yield part.id if part.id in THINKING_FIELDS else "signed"


def _first_of_each_answer(items: Items) -> Iterator[dict[str, Any]]:
    """On the Responses wire an answer is several items, some of them without a role."""
    was_answer = False
    for item in items:
        is_result = item.get("type", "").endswith("_output")
        is_answer = item.get("role", "assistant") == "assistant" and not is_result
        if is_answer and not was_answer:
            yield item
        was_answer = is_answer


def _fragment(value: object) -> orjson.Fragment:
    # Decoded, since orjson's bytes keep a buffer that can be many times their size.
    return orjson.Fragment(orjson.dumps(value).decode())
