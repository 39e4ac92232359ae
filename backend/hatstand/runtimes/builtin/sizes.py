"""How much room text takes in a model's window, and how it is made to take less."""

import re
from collections.abc import Iterable

import orjson

from hatstand.sessions.parts import FilePart, Part
from hatstand.sessions.records import Message
from hatstand.workspace.contents import IMAGES

BYTES_PER_TOKEN = 3.5
MESSAGE_TOKENS = 4
IMAGE_TOKENS = 1500
LONGEST_RESULT = 30_000
SHORTEST_RESULT = 200
STEP_CHARACTERS_PER_TOKEN = 1.5  # One step's results fill under half of the window.
LONGEST_ATTACHMENT = 200_000
PDF_TYPE = "application/pdf"
MEDIA_TYPES = (*IMAGES, PDF_TYPE)


def tokens_in(text: str) -> int:
    return int(len(text.encode(errors="replace")) / BYTES_PER_TOKEN)


def longest_result(window: int) -> int:
    """In characters: about a quarter of a small window."""
    return min(LONGEST_RESULT, window)


def result_share(message: Message, window: int) -> int:
    """The most characters for each result of one step, so that together they leave room."""
    sizes = sorted(len(part["text"]) for part in message.parts if part["type"] == "tool_result")
    room = int(window * STEP_CHARACTERS_PER_TOKEN)
    for index, size in enumerate(sizes):
        share = room // (len(sizes) - index)
        if size > share:
            return min(max(share, SHORTEST_RESULT), longest_result(window))
        room -= size
    return longest_result(window)


def longest_attachment(window: int) -> int:
    return min(LONGEST_ATTACHMENT, window)


def has_content(message: Message) -> bool:
    return any(part["type"] != "notice" for part in message.parts)


def fewest_tokens(messages: Iterable[Message], window: int) -> int:
    """A lower bound, for any tokenizer: a word takes at least one."""
    texts = [
        part["text"][: result_share(message, window)]
        if part["type"] == "tool_result"
        else part["text"]
        for message in messages
        for part in message.parts
        if part["type"] == "text" or part["type"] == "summary" or part["type"] == "tool_result"
    ]
    return sum(min(len(re.findall(r"\w+", text)), len(text) // 4) for text in texts)


def is_media(file: FilePart) -> bool:
    return file["media_type"] in MEDIA_TYPES


def message_tokens(message: Message, window: int) -> int:
    share = result_share(message, window) if len(message.parts) > 1 else longest_result(window)
    tokens = MESSAGE_TOKENS
    for part in message.parts:
        tokens += _part_tokens(part, window, share)
    return tokens


def _part_tokens(part: Part, window: int, share: int) -> int:
    if part["type"] == "text" or part["type"] == "summary" or part["type"] == "reasoning":
        return tokens_in(part["text"])
    if part["type"] == "tool_result":
        files = sum(_part_tokens(file, window, share) for file in part.get("files", ()))
        return tokens_in(part["text"][:share]) + files
    if part["type"] == "tool_call":
        return int(len(orjson.dumps(part["arguments"])) / BYTES_PER_TOKEN)
    if part["type"] == "file":
        as_text = min(part["size"], longest_attachment(window)) / BYTES_PER_TOKEN
        return min(IMAGE_TOKENS, window // 8) if is_media(part) else int(as_text)
    return 0


def cut(text: str, longest: int) -> str:
    """Its start and its end, where errors and totals stand, with a note between them."""
    if len(text) <= longest:
        return text
    half = max((longest - 60) // 2, 1)
    return f"{text[:half]}\n[… {len(text) - 2 * half:,} characters left out …]\n{text[-half:]}"
