"""What an agent is sent: the message, its files, and whatever came before that it lacks."""

import asyncio
import base64
import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath

from hatstand.errors import Invalid
from hatstand.loose_json import Json
from hatstand.runtimes import documents
from hatstand.runtimes.acp.launch import Launch, translate
from hatstand.sandbox.plans import STORED_ATTACHMENTS
from hatstand.sessions.parts import FilePart, Part
from hatstand.sessions.records import Message
from hatstand.workspace import contents

TRANSCRIPT_CHARACTERS = 60_000
TOOL_CHARACTERS = 1000
EMBEDDED_BYTES = 2**18


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def persona_block(persona: str) -> Json:
    lead = "Follow these instructions for the rest of this conversation, in place of earlier ones."
    return text_block(f"<persona>\n{lead}\n\n{persona or 'Be your usual self.'}\n</persona>\n\n")


def transcript_block(newest_first: Iterable[Message]) -> Json | None:
    """The most recent messages that fit. None if there are none."""
    entries: list[str] = []
    room = TRANSCRIPT_CHARACTERS
    for message in newest_first:
        if said := "\n".join(filter(None, map(_in_words, message.parts))):
            entries.append(f"{message.role.capitalize()}: {said[-room:]}")
            room -= len(said)
        if room <= 0:
            entries.append("[Earlier messages are left out.]")
            break
    if not entries:
        return None
    lead = "This was said earlier in the conversation. Do not answer it again."
    body = "\n\n".join([lead, *reversed(entries)])
    return text_block(f"<transcript>\n{body}\n</transcript>\n\n")


async def file_block(launch: Launch, file: FilePart, path: Path, abilities: Json) -> Json:
    """The file itself where the agent takes it, or else where to find it."""
    media_type = file["media_type"]
    profile = launch.profile
    there = translate(path, profile.runtime.folders, profile.folder)
    if launch.confined:
        there = str(STORED_ATTACHMENTS / path.name)
    uri = PurePosixPath("/", there).as_uri()
    is_image = media_type in contents.IMAGES
    if abilities.get("image" if is_image else "embeddedContext") and media_type != contents.PDF:
        with suppress(Invalid):
            found = await documents.readable(profile.name, file, path)
            if found.media_type != contents.TEXT:
                data = base64.b64encode(await asyncio.to_thread(found.path.read_bytes)).decode()
                return {"type": "image", "mimeType": found.media_type, "data": data}
            if found.size <= EMBEDDED_BYTES:
                text = await asyncio.to_thread(lambda: contents.as_text(found.path.read_bytes()))
                kind = media_type if found.path == path else "text/markdown"
                return {
                    "type": "resource",
                    "resource": {"uri": uri, "mimeType": kind, "text": text},
                }
    described = {"name": file["name"], "mimeType": media_type, "size": file["size"]}
    return {"type": "resource_link", "uri": uri, **described}


def _in_words(part: Part) -> str:
    if part["type"] == "text" or part["type"] == "summary":
        return part["text"]
    if part["type"] == "tool_call":
        return f"[Called {part['name']} {json.dumps(part['arguments'])[:TOOL_CHARACTERS]}]"
    if part["type"] == "tool_result":
        return f"[Result: {part['text'][:TOOL_CHARACTERS]}]"
    return f"[Attached {part['name']}]" if part["type"] == "file" else ""
