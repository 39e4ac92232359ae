"""Our provider-neutral messages, as the model library takes them.

A message reads the same in every later request, so that providers can cache it.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic_ai import messages as wire

from hatstand.runtimes.builtin import media, sizes
from hatstand.runtimes.builtin.bodies import NO_REPLY
from hatstand.runtimes.builtin.clients import Client
from hatstand.runtimes.tools.tool import tool_name
from hatstand.sessions.parts import FilePart, calls_in, missing_result
from hatstand.sessions.records import Message

SUMMARY_HEADING = "Summary of our conversation so far:"
NOTE_HEADING = "[Note from Hatstand]"
GO_ON = "Your answer broke off. Go on from exactly where it stopped."
NO_TIME = datetime.fromtimestamp(0, UTC)  # Never sent. A message that is made again must be equal.


@dataclass(frozen=True, kw_only=True)
class Reader:
    """All that decides how a message is translated."""

    profile: str
    client: Client
    prefix: str  # A signature holds only after the prefix under which it was made.
    window: int
    hidden: frozenset[str]  # The ids of images and PDFs that are left out.
    paths: Mapping[str, Path] = field(compare=False)  # Of the files, by id.

    def replay_of(
        self, part: wire.ThinkingPart | wire.ToolCallPart | wire.TextPart
    ) -> dict[str, Any]:
        names = ("id", "signature", "provider_name", "provider_details")
        fields = {name: value for name in names if (value := getattr(part, name, None))}
        if isinstance(part, wire.TextPart):
            fields.pop("id", None)  # It would name an item that the provider has not stored.
        return {"origin": self.client.origin, "prefix": self.prefix, "fields": fields}

    def fields(self, replay: dict[str, Any] | None) -> dict[str, Any]:
        if replay and (replay.get("origin"), replay.get("prefix", "")) == (
            self.client.origin,
            self.prefix,
        ):
            return dict(replay["fields"])
        return {}


class Translator:
    """Translates each message once, for as long as the reader stays the same."""

    def __init__(self) -> None:
        self._reader: Reader | None = None
        self._done: list[Message] = []
        self._history: list[wire.ModelMessage] = []  # Made of those.

    async def of(
        self, messages: Sequence[Message], notes: Mapping[int, str], reader: Reader
    ) -> list[wire.ModelMessage]:
        """`notes` are by the id of the message that they precede."""
        if reader != self._reader or messages[: len(self._done)] != self._done:
            self._reader, self._done, self._history = reader, [], []
        history, done = self._history.copy(), len(self._done)
        settled = len(messages) - (messages[-1].status == "streaming")
        for position, message in enumerate(messages[done:], done + 1):
            if note := notes.get(message.id):
                _add_note(history, note)
            if translated := await self._one(message, reader):
                _make_turn(history, for_answer=message.role == "assistant")
                history += translated
            if position == settled:
                self._done, self._history = list(messages[:settled]), history.copy()
        _make_turn(history, for_answer=True)
        return history

    async def _one(self, message: Message, reader: Reader) -> list[wire.ModelMessage]:
        if message.role != "assistant":
            content = await self._content(message, reader)
            return [wire.ModelRequest([wire.UserPromptPart(content)])] if content else []
        parts = list(_answer(message, reader))
        if all(isinstance(part, wire.ThinkingPart) for part in parts):
            return []
        answer = wire.ModelResponse(parts, provider_name=reader.client.model.system)
        results = await self._results(message, reader)
        return [answer, wire.ModelRequest(results)] if results else [answer]

    async def _content(self, message: Message, reader: Reader) -> str | list[wire.UserContent]:
        content: list[wire.UserContent] = []
        for part in message.parts:
            if part["type"] == "text" and message.role == "user" and part["text"].strip():
                content.append(part["text"])
            elif part["type"] == "summary" and part["text"]:
                content.append(f"{SUMMARY_HEADING}\n\n{part['text']}")
            elif part["type"] == "file":
                content += await self._file(part, reader)
        return _joined(content)

    async def _results(self, message: Message, reader: Reader) -> list[wire.ModelRequestPart]:
        if not (calls := calls_in(message.parts)):
            return []
        results = {part["call_id"]: part for part in message.parts if part["type"] == "tool_result"}
        share = sizes.result_share(message, reader.window)
        returns: list[wire.ModelRequestPart] = []
        for call in calls:
            result = results.get(call["id"])
            text = sizes.cut(result["text"], share) if result else missing_result(call)
            content: list[wire.UserContent] = [text or "(no output)"]
            for file in result.get("files", ()) if result else ():
                content += await self._file(file, reader)
            name = tool_name(call["name"])
            returns.append(
                wire.ToolReturnPart(name, _joined(content), reader.client.call_id(call["id"]))
            )
        return returns

    async def _file(self, file: FilePart, reader: Reader) -> list[wire.UserContent]:
        is_shown = sizes.is_media(file) and file["id"] not in reader.hidden
        return await media.content(
            reader.profile, file, reader.paths[file["id"]], reader.window, is_shown=is_shown
        )


def plain(text: str) -> list[wire.ModelMessage]:
    return [wire.ModelRequest([wire.UserPromptPart(text, timestamp=NO_TIME)])]


def _answer(message: Message, reader: Reader) -> Iterator[wire.ModelResponsePart]:
    for part in message.parts:
        if part["type"] == "text" and part["text"].strip():
            yield wire.TextPart(part["text"], **reader.fields(part.get("replay")))
        elif part["type"] == "tool_call":
            fields = reader.fields(part.get("replay"))
            yield wire.ToolCallPart(
                tool_name(part["name"]),
                part["arguments"],
                reader.client.call_id(part["id"]),
                **fields,
            )
        elif part["type"] == "reasoning" and (fields := reader.fields(part.get("replay"))):
            # Thoughts that came in tags go back as text, which only a step with calls needs.
            is_needed = fields.get("id") != "content" or any(calls_in(message.parts))
            if is_needed:
                yield wire.ThinkingPart(part["text"], **fields)


def _joined(content: list[wire.UserContent]) -> str | list[wire.UserContent]:
    texts = [item for item in content if isinstance(item, str)]
    return "\n\n".join(texts) if len(texts) == len(content) else content


def _make_turn(history: list[wire.ModelMessage], *, for_answer: bool) -> None:
    """Fill in the other side's turn, if the side that comes next has also spoken last."""
    if for_answer and history and isinstance(history[-1], wire.ModelResponse):
        _add_note(history, GO_ON)
    elif not for_answer and history and isinstance(history[-1], wire.ModelRequest):
        history.append(wire.ModelResponse([wire.TextPart(NO_REPLY)], timestamp=NO_TIME))


def _add_note(history: list[wire.ModelMessage], note: str) -> None:
    """It joins the user's message or the last tool result, so the sides still take turns."""
    text = f"{NOTE_HEADING}\n{note}"
    if not history or isinstance(history[-1], wire.ModelResponse):
        history += plain(text)
        return
    last: Any
    *parts, last = history[-1].parts
    before = last.content
    content = f"{before}\n\n{text}" if isinstance(before, str) else [*before, text]
    history[-1] = wire.ModelRequest([*parts, replace(last, content=content)])
