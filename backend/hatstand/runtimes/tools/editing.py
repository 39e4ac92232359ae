"""Reading and changing one file."""

import asyncio
import io
import os
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePath
from typing import TextIO

from hatstand.errors import Conflict, Invalid, NotFound, TooLarge
from hatstand.profiles.profile import MASK
from hatstand.runtimes import documents
from hatstand.runtimes.tools.tool import Action, Consent, File, Result, ToolContext, tool
from hatstand.sessions.attachments import MAX_BYTES
from hatstand.workspace import contents, diffs, files
from hatstand.workspace.boundary import Boundary

MAX_EDITED_BYTES = 8 * 2**20
MAX_LINE = 2**20
NOTE_ROOM = 150


@dataclass
class Reading:
    path: str
    offset: int = 1
    limit: int = 2000


@dataclass
class Writing:
    path: str
    content: str


@dataclass
class Replacement:
    path: str
    old_text: str
    new_text: str
    replace_all: bool = False


@dataclass(frozen=True)
class Saved:
    text: str
    encoding: str


@tool(Reading, "path", toolset="file", quick=True)
def read_file(context: ToolContext, arguments: Reading) -> Action:
    """Read text, an image, a PDF or an Office file. For a long one, give the first line as offset
    and a limit in lines."""
    path, profile = arguments.path, context.profile.name

    def read() -> Result | File:
        with files.open_file(context.boundary(), path) as file:
            start = file.read(min(os.fstat(file.fileno()).st_size, MAX_EDITED_BYTES))
            kind, encoding = contents.type_and_encoding(path, start)
            file.seek(0)
            if contents.is_converted(kind):
                return File(PurePath(path).name, kind, file.read(MAX_BYTES + 1))
            if not contents.is_text(kind):
                raise Invalid(f"{path} is a binary file ({kind}). Use a command instead.")
            text = io.TextIOWrapper(file, encoding, errors="replace")
            return _page(context, text, arguments)

    async def run() -> Result:
        found = await asyncio.to_thread(read)
        if isinstance(found, Result):
            return found
        content = await documents.convert(profile, path, found.content, found.media_type)
        if found.media_type in contents.IMAGES:
            image = File(found.name, contents.media_type("", content), content)
            return Result(f"{path} is this image.", files=[image])
        return await asyncio.to_thread(_page, context, io.StringIO(content.decode()), arguments)

    return Action(run)


@tool(Writing, "path", toolset="file", asks="unless_auto", writes=True, sandboxed=True)
def write_file(context: ToolContext, arguments: Writing) -> Action:
    """Create or replace a file, and any missing folders."""
    boundary = context.boundary()
    before, content = _current(boundary, arguments.path), arguments.content
    if before and _is_crlf(before.text):
        content = _as_crlf(content)
    return _change(context, boundary, arguments.path, before, content)


@tool(Replacement, "path", toolset="file", asks="unless_auto", writes=True, sandboxed=True)
def edit_file(context: ToolContext, arguments: Replacement) -> Action:
    """Replace exact text in a file. old_text must occur once, unless replace_all is set."""
    boundary, path = context.boundary(), arguments.path
    before = _current(boundary, path)
    if before is None:
        raise NotFound(f"{path} does not exist.")
    return _change(context, boundary, path, before, replaced(before.text, arguments))


def replaced(text: str, edit: Replacement) -> str:
    """A model sees LF line ends whatever the file has, and the file keeps its own."""
    old, new = edit.old_text, edit.new_text
    if _is_crlf(text) or ("\r\n" in text and old not in text):
        old, new = _as_crlf(old), _as_crlf(new)
    count = text.count(old) if old else 0
    if count == 0:
        raise Invalid(f"old_text was not found in {edit.path}. Read the file and copy it exactly.")
    if count > 1 and not edit.replace_all:
        raise Invalid(
            f"old_text occurs {count} times in {edit.path}. Include more lines around it."
        )
    return text.replace(old, new)


def _is_crlf(text: str) -> bool:
    return text.count("\n") == text.count("\r\n") > 0


def _as_crlf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\n", "\r\n")


def _page(context: ToolContext, text: TextIO, reading: Reading) -> Result:
    first, room, shown = max(reading.offset, 1), context.longest - NOTE_ROOM, list[str]()
    for line in islice(iter(lambda: text.readline(MAX_LINE), ""), min(first, 2**31) - 1, None):
        if len(line) > room:  # Masked first, or a cut through a key would leave its start readable.
            line = context.mask(line)
        if shown and (len(line) > room or len(shown) >= reading.limit):
            return Result("".join(shown) + f"[Cut here. Read on with offset={first + len(shown)}.]")
        shown.append(line if len(line) <= room else f"{line[:room]} [… the line is cut]\n")
        room -= len(line)
    return Result("".join(shown) or ("(empty file)" if first == 1 else f"(no line {first})"))


def _current(boundary: Boundary, path: str) -> Saved | None:
    files.writable(boundary, path)
    try:
        with files.open_file(boundary, path) as file:
            content = file.read(MAX_EDITED_BYTES + 1)
    except NotFound:
        return None
    if len(content) > MAX_EDITED_BYTES:
        raise TooLarge(f"{path} is over {MAX_EDITED_BYTES >> 20} MiB. Use a command instead.")
    encoding = contents.encoding_of(content)
    text = content.decode(encoding, errors="replace")
    if text.encode(encoding, errors="replace") != content:
        raise Invalid(f"{path} is not text that can be saved as it was. Use a command instead.")
    return Saved(text, encoding)


def _change(
    context: ToolContext, boundary: Boundary, path: str, before: Saved | None, after: str
) -> Action:
    old, encoding = (before.text, before.encoding) if before else (None, "utf-8")
    if after.count(MASK) > (old or "").count(MASK):
        raise Invalid(
            f"{MASK} stands for a key that you cannot see, so it is never written to a file. "
            "Edit other lines only."
        )
    if encoding != "utf-8":
        after = after.removeprefix("\ufeff")  # The encoding writes the BOM, if the file has one.
    try:
        content = after.encode(encoding, errors="replace" if encoding == "utf-8" else "strict")
    except UnicodeEncodeError as error:
        raise Invalid(
            f"{path} is saved as {encoding}, which has no {after[error.start]!r}."
        ) from None
    name = boundary.name_of(boundary.locate(path))
    diff = diffs.unified(name, old, after)

    def write() -> Result:
        boundary = context.boundary()
        if _current(boundary, path) != before or boundary.locate(path) != boundary.root / name:
            raise Conflict(f"{path} changed meanwhile, so nothing was written. Read it again.")
        files.write_file(boundary, path, content)
        return Result(f"{'Changed' if before else 'Created'} {name}.", diff=diff)

    consent = Consent(
        title=f"{'Change' if before else 'Create'} {name}",
        grant="files",
        covers="every change to a file in this workspace",
        diff=diff,
    )
    return Action(lambda: asyncio.to_thread(write), consent, file=name)
