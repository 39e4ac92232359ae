"""Takes old tool results out of a long job's requests. The model can ask for one again.

How far they are cleared is kept as a note, so that every later request reads the same.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from hatstand.runtimes.builtin import sizes
from hatstand.sessions.notes import NotedMessage
from hatstand.sessions.parts import Part, ToolResultPart, calls_in
from hatstand.sessions.records import Message

TOPIC = "cleared"  # Its text is the id of the newest message whose results are cleared.
TOOL = "read_result"
KEPT_STEPS, KEPT_TOKENS = 10, 20_000  # A result is old once it lies behind both.
SHORTEST = 400  # Characters. Less is not worth a second call.
INSTRUCTING_TOOLS = ("load_skill", "subagent")
# Times the price of plain input. These are Anthropic's, and other vendors' are near them.
CACHE_READ, CACHE_WRITE = 0.1, 1.25


def applied(newest_first: Iterable[NotedMessage]) -> Iterator[NotedMessage]:
    """The conversation as the model is sent it."""
    through = 0
    for message in newest_first:
        through = through or int(message.notes.get(TOPIC, 0))
        if message.id <= through and (results := _clearable(message)):
            parts = [_stand_in(message, n, part, results) for n, part in enumerate(message.parts)]
            message = replace(message, parts=parts)
        yield message


def through(noted: Sequence[NotedMessage]) -> int:
    return max((int(each.notes.get(TOPIC, 0)) for each in noted), default=0)


def due(messages: Sequence[Message], tokens: Sequence[int], done: int) -> int | None:
    """The id to clear through, once sending old results has cost as much as clearing them will.

    Clearing spoils the provider's cache, so all that stays is then paid for at the full price.
    """
    position, kept, steps = len(messages), 0, 0
    while position and (kept < KEPT_TOKENS or steps < KEPT_STEPS):
        position -= 1
        kept, steps = kept + tokens[position], steps + (messages[position].role == "assistant")
    old, wasted, steps = 0.0, 0.0, 0
    for index in reversed(range(position)):
        if (message := messages[index]).id <= done:
            break
        steps += message.role == "assistant"
        size = sum(len(each["text"]) for each in _clearable(message)) / sizes.BYTES_PER_TOKEN
        size = min(size, tokens[index])
        old, wasted = old + size, wasted + size * steps * CACHE_READ
    is_due = old and wasted >= (sum(tokens) - old) * (CACHE_WRITE - CACHE_READ)
    return messages[position - 1].id if is_due else None


def _clearable(message: Message) -> list[ToolResultPart]:
    if len(message.parts) < 2:
        return []
    kept = [call["id"] for call in calls_in(message.parts) if call["name"] in INSTRUCTING_TOOLS]
    results = (part for part in message.parts if part["type"] == "tool_result")
    return [r for r in results if len(r["text"]) >= SHORTEST and r["call_id"] not in kept]


def _stand_in(message: Message, index: int, part: Part, results: list[ToolResultPart]) -> Part:
    if part["type"] != "tool_result" or not any(part is each for each in results):
        return part
    return {**part, "text": f"[Cleared. {TOOL} {message.id}-{index} shows it.]"}
