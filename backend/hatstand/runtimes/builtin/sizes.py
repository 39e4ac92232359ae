"""How much room text takes in a model's window, and how it is made to take less."""

import orjson

from hatstand.sessions.parts import FilePart, Part
from hatstand.sessions.records import Message

BYTES_PER_TOKEN = 3.5
MESSAGE_TOKENS = 4
IMAGE_TOKENS = 1500
LONGEST_RESULT = 30_000
LONGEST_ATTACHMENT = 200_000
IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
PDF_TYPE = "application/pdf"
MEDIA_TYPES = (*IMAGE_TYPES, PDF_TYPE)


def tokens_in(text: str) -> int:
    return int(len(text.encode(errors="replace")) / BYTES_PER_TOKEN)


def longest_result(window: int) -> int:
    """In characters: about a quarter of a small window."""
    return min(LONGEST_RESULT, window)


def longest_attachment(window: int) -> int:
    return min(LONGEST_ATTACHMENT, window)


def is_media(file: FilePart) -> bool:
    return file["media_type"] in MEDIA_TYPES


def message_tokens(message: Message, window: int) -> int:
    return MESSAGE_TOKENS + sum(_part_tokens(part, window) for part in message.parts)


def _part_tokens(part: Part, window: int) -> int:
    if part["type"] == "text" or part["type"] == "summary":
        return tokens_in(part["text"])
    if part["type"] == "tool_result":
        return tokens_in(part["text"][: longest_result(window)])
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
