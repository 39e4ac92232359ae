"""One session as Markdown or JSON."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

import orjson

from hatstand.archives.redaction import Redactor
from hatstand.board.prompts import fenced
from hatstand.profiles.store import ProfileStore
from hatstand.sessions import store
from hatstand.sessions.parts import Part
from hatstand.sessions.records import Message, Session
from hatstand.sessions.transfer import conversation
from hatstand.storage.database import Database

FORMAT = 1
SPEAKERS = {"user": "You", "assistant": "Assistant", "system": "Hatstand"}


@dataclass(frozen=True)
class Export:
    file_name: str
    media_type: str
    content: bytes


def export_session(db: Database, profiles: ProfileStore, session_id: str, form: str) -> Export:
    with db.snapshot() as reader:
        session = store.get(reader, session_id)
        redactor = Redactor(profiles, profiles.find(session.profile or ""))
        stem = (
            "-".join(re.findall(r"[^\W_]+", redactor.text(session.title).lower()))[:60] or "session"
        )
        subagents = [conversation(reader, child) for child in store.children(reader, session.id)]
        whole = {"format": FORMAT, **vars(conversation(reader, session)), "subagents": subagents}
        content = redactor.json(orjson.dumps(whole))
    if form == "json":
        return Export(f"{stem}.json", "application/json", content)
    record = orjson.loads(content)  # Keys are hidden before the layout could escape or fold them.
    text = "\n".join(
        _markdown(Session(**each["session"]), [Message(**said) for said in each["messages"]])
        for each in (record, *record["subagents"])
    )
    return Export(f"{stem}.md", "text/markdown", text.encode())


def _markdown(session: Session, said: list[Message]) -> str:
    facts = {
        "Profile": session.profile,
        "Model": session.model,
        "Workspace": session.workspace,
        "Started": _time(session.created_at),
    }
    blocks = [
        f"# {'Subagent: ' * bool(session.parent_id)}{_line(session.title) or 'Untitled'}",
        "\n".join(f"- {name}: {_line(value)}" for name, value in facts.items() if value),
    ]
    for message in said:
        blocks += _message(message)
    return "\n\n".join(blocks) + "\n"


def _message(message: Message) -> Iterator[str]:
    model = f" ({_line(message.model)})" if message.model else ""
    yield f"## {SPEAKERS[message.role]}{model} · {_time(message.created_at)}"
    yield from map(_part, message.parts)
    if message.status != "completed":
        yield _quote(f"**{message.status.capitalize()}.** {message.error or ''}")


def _part(part: Part) -> str:
    if part["type"] == "text":
        return part["text"]
    if part["type"] == "reasoning":
        return _quote(f"**Reasoning**\n\n{part['text']}")
    if part["type"] == "tool_call":
        arguments = orjson.dumps(part["arguments"], option=orjson.OPT_INDENT_2).decode()
        return f"**Tool: {_line(part['name'])}**\n\n{fenced(arguments, 'json')}"
    if part["type"] == "tool_result":
        diff = f"\n\n{fenced(part['diff'].rstrip(), 'diff')}" if "diff" in part else ""
        text = fenced(part["text"].rstrip(), "")
        return f"**{'Failed' if part['failed'] else 'Result'}**\n\n{text}{diff}"
    if part["type"] == "file":
        return f"Attached: {_line(part['name'])}"
    if part["type"] == "plan":
        return "\n".join(
            f"- [{'x' if entry['status'] == 'completed' else ' '}] {_line(entry['text'])}"
            for entry in part["entries"]
        )
    if part["type"] == "summary":
        return _quote(f"**Summary so far**\n\n{part['text']}" if part["text"] else "Context reset.")
    return _quote(part["text"])


def _quote(text: str) -> str:
    return "\n".join(f"> {line}".rstrip() for line in text.splitlines())


def _line(text: str) -> str:
    return " ".join(text.split())


def _time(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M} UTC"
