"""Turns Hermes messages into ours, where a tool's result stands in the message of its call."""

import base64
import json
import mimetypes
import re
from dataclasses import dataclass, field
from typing import Any

import orjson

from hatstand.hermes.source import moment, text
from hatstand.loose_json import Json, mapping
from hatstand.sessions.parts import Part, ToolCallPart, ToolResultPart
from hatstand.sessions.records import Message

WORKSPACE_LINE = re.compile(r"\A\s*\[Workspace(?:::v1)?: [^\n]*\][ \t\r]*(?:\n\s*|\Z)")
ATTACHED_LINE = re.compile(r"\s*\[Attached files: [^\n]*\]\s*\Z")
DATA_URL = re.compile(r"data:([\w.+-]+/[\w.+-]+);base64,(.*)", re.DOTALL)
TITLE_ARGUMENTS = ("command", "path", "query", "url", "pattern", "name")


@dataclass(frozen=True)
class Attachment:
    position: int  # Of its message.
    name: str
    path: str = ""
    content: bytes | None = None  # For an image that was stored inside the message.


@dataclass
class Transcript:
    messages: list[Message] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)
    unreadable: list[int] = field(default_factory=list)  # Numbers of the entries left out.


def prompts(entries: list[Any]) -> list[tuple[int, str]]:
    """Where each user message stands, and its text without what Hermes added to it."""
    return [
        (at, " ".join(ATTACHED_LINE.sub("", _user_text(entry)).split()))
        for at, entry in enumerate(entries)
        if mapping(entry).get("role") == "user"
    ]


def continuation(in_file: list[Any], in_database: list[Json]) -> list[Json]:
    """The turns that were added in a terminal, if the database goes on where the file ends."""
    if not in_database:
        return []
    known, stored = [said for _, said in prompts(in_file)], prompts(in_database)
    if len(stored) > len(known) and [said for _, said in stored[: len(known)]] == known:
        return in_database[stored[len(known)][0] :]
    return []


def convert(
    entries: list[Any], session_id: str, started_at: float, model: str | None
) -> Transcript:
    transcript, clock = Transcript(), started_at
    for number, entry in enumerate(entries, 1):
        role = mapping(entry).get("role")
        if not isinstance(role, str):
            transcript.unreadable.append(number)
            continue
        clock = moment(entry.get("timestamp")) or clock
        message = Message(session_id=session_id, role="assistant", parts=[], created_at=clock)
        if role == "user":
            message.role, message.parts = "user", _text_parts(_user_text(entry))
        elif role == "assistant":
            message.model = text(entry.get("_usedModel")) or model
            message.parts = _answer_parts(entry, number)
            if entry.get("_error"):
                message.status, message.error = "failed", "This turn failed in Hermes."
        elif role == "tool":
            _add_result(transcript.messages, message, entry, number)
        else:
            continue  # Stored system prompts and bookkeeping stay behind.
        files = _attachments(entry, len(transcript.messages)) if role == "user" else []
        if message.parts or files:
            transcript.messages.append(message)
            transcript.attachments += files
    return transcript


def _pieces(entry: Json) -> list[Json]:
    content = entry.get("content")
    return [
        piece if isinstance(piece, dict) else {"text": piece}
        for piece in (content if isinstance(content, list) else [content])
    ]


def _content(entry: Json, key: str = "text") -> str:
    return "\n\n".join(filter(None, (text(piece.get(key)) for piece in _pieces(entry))))


def _user_text(entry: Json) -> str:
    return WORKSPACE_LINE.sub("", _content(entry))


def _text_parts(said: str) -> list[Part]:
    return [{"type": "text", "text": said}] if said.strip() else []


def _answer_parts(entry: Json, number: int) -> list[Part]:
    thought = text(entry.get("reasoning")) or _content(entry, "thinking")
    parts: list[Part] = [{"type": "reasoning", "text": thought}] if thought else []
    parts += _text_parts(_content(entry))
    calls = entry.get("tool_calls")
    for at, call in enumerate(calls if isinstance(calls, list) else []):
        if isinstance(call, dict):
            function = call["function"] if isinstance(call.get("function"), dict) else call
            call_id = text(call.get("id")) or f"call_{number}_{at}"
            parts.append(_call(call_id, function.get("name"), function.get("arguments")))
    return parts


def _call(call_id: str, name: object, written: object) -> ToolCallPart:
    encoded = text(written) if isinstance(written, str) else json.dumps(written or {})
    try:
        arguments = orjson.loads(encoded or "{}")
        orjson.dumps([[[arguments]]])  # It reads deeper nesting than it can store.
    except (ValueError, TypeError):
        arguments = None
    if not isinstance(arguments, dict):
        arguments = {"input": encoded}
    subject = next(filter(None, (text(arguments.get(key)) for key in TITLE_ARGUMENTS)), "")
    return ToolCallPart(
        type="tool_call",
        id=call_id,
        name=text(name) or "tool",
        arguments=arguments,
        title=" ".join(subject.split())[:200],
        status="cancelled",  # Until its result turns up.
    )


def _add_result(earlier: list[Message], blank: Message, entry: Json, number: int) -> None:
    """Put a result beside its call. One whose call is lost gets a stand-in, in `blank`."""
    call_id = text(entry.get("tool_call_id"))
    waiting = (
        (message, part)
        for message in reversed(earlier[-5:])
        for part in message.parts
        if part["type"] == "tool_call"
        and part["status"] == "cancelled"
        and call_id in ("", part["id"])
    )
    message, call = next(waiting, (blank, None))
    if call is None:
        call = _call(f"call_{number}", entry.get("tool_name") or entry.get("name"), None)
        blank.parts.append(call)
    content = entry.get("content")
    output = _content(entry) or (json.dumps(content) if isinstance(content, dict) else "")
    failed = _reports_failure(output)
    call["status"] = "failed" if failed else "completed"
    message.parts.append(
        ToolResultPart(type="tool_result", call_id=call["id"], text=output, failed=failed)
    )


def _reports_failure(output: str) -> bool:
    try:
        result = orjson.loads(output)
    except ValueError:
        return False
    return isinstance(result, dict) and bool(result.get("error") or result.get("exit_code"))


def _attachments(entry: Json, position: int) -> list[Attachment]:
    listed = entry.get("attachments")
    found = []
    for item in listed if isinstance(listed, list) else []:
        named = item if isinstance(item, dict) else {"path": item}
        if name := text(named.get("name")) or text(named.get("path")):
            found.append(Attachment(position, name, text(named.get("path"))))
    # An uploaded image is both listed and inlined.
    return found or [image for piece in _pieces(entry) if (image := _image(piece, position))]


def _image(piece: Json, position: int) -> Attachment | None:
    image = piece.get("image_url")
    match = DATA_URL.match(text(image.get("url") if isinstance(image, dict) else image))
    if match is None:
        return None
    name = f"image{mimetypes.guess_extension(match[1]) or ''}"
    try:
        return Attachment(position, name, content=base64.b64decode(match[2]))
    except ValueError:
        return Attachment(position, name)
