"""Images and documents in a form that a model takes. A confined child process converts them."""

import asyncio
import functools
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hatstand.errors import Invalid, TooLarge
from hatstand.sandbox import availability, bubblewrap, toolchains
from hatstand.sessions import attachments
from hatstand.sessions.parts import FilePart
from hatstand.storage.files import write_atomically
from hatstand.workspace import contents

# Anthropic's are the strictest limits: 5 MB as base64, and 2,000 pixels once there are over 20.
LONGEST_SIDE = 2000
MAX_IMAGE_BYTES = 3 * 2**19
SECONDS = 60
CONVERTER = Path(__file__).with_name("converter.py")

# By profile, so that one profile's conversions never hold up another's.
_slots: defaultdict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(2))


@dataclass(frozen=True)
class Readable:
    """The file that stands for an attachment: a PNG, a JPEG, or text in any encoding."""

    path: Path
    media_type: str
    size: int


async def convert(profile: str, name: str, content: bytes, media_type: str, url: str = "") -> bytes:
    """An image as a PNG or JPEG within the limits, or a document as Markdown in UTF-8.

    A web page comes in UTF-8, and with the `url` that its links are relative to.
    """
    if len(content) > attachments.MAX_BYTES:
        raise TooLarge(f"{name} is over {attachments.MAX_BYTES >> 20} MiB, so it cannot be read.")
    command, variables = await asyncio.to_thread(_launch)
    arguments = media_type, str(LONGEST_SIDE), str(MAX_IMAGE_BYTES), url
    pipe = asyncio.subprocess.PIPE
    async with _slots[profile]:
        process = await asyncio.create_subprocess_exec(
            *command, *arguments, stdin=pipe, stdout=pipe, stderr=pipe, env=variables
        )
        try:
            converted, errors = await asyncio.wait_for(process.communicate(content), SECONDS)
        except TimeoutError:
            raise Invalid(f"{name} could not be read within {SECONDS} seconds.") from None
        finally:
            with suppress(ProcessLookupError):
                process.kill()
    if process.returncode:
        cause = errors.decode(errors="replace").strip().rpartition("\n")[2][:200].rstrip(".")
        raise Invalid(f"{name} cannot be read: {cause or 'it needs too much memory'}.")
    if not converted.strip():
        cause = "need JavaScript, which is not run" if media_type == "text/html" else "be a scan"
        raise Invalid(f"{name} holds no text. It may {cause}.")
    return converted


async def readable(profile: str, file: FilePart, path: Path) -> Readable:
    """Converts an attachment once, and keeps the outcome beside it.

    Raises `Invalid`, with words for the model and the person, if no model could read it.
    """
    kept = path.with_name(f"{path.name}.converted")

    def look() -> Readable:
        at = kept if kept.exists() else path
        with at.open("rb") as stream:
            kind = contents.media_type(file["name"], stream.read(contents.SAMPLE_BYTES))
        is_text = contents.is_text(kind) or (at == kept and kind not in contents.IMAGES)
        return Readable(at, contents.TEXT if is_text else kind, at.stat().st_size)

    try:
        found = await asyncio.to_thread(look)
        if found.path == kept or found.media_type == contents.TEXT:
            return found
        if not contents.is_converted(found.media_type):
            raise Invalid(f"{file['name']} is a binary file of {file['size']:,} bytes.")
        content = await asyncio.to_thread(path.read_bytes)
        converted = await convert(profile, file["name"], content, found.media_type)
        await asyncio.to_thread(write_atomically, kept, converted)
        return await asyncio.to_thread(look)
    except OSError:
        raise Invalid(f"{file['name']} is no longer there.") from None


@functools.cache
def _launch() -> tuple[list[str], dict[str, str]]:
    """The converter's command and environment. It sees Python and its libraries, and no more."""
    libraries = ("PIL", "pi_heif", "kreuzberg", "trafilatura", "lxml")
    command, variables, mounts = toolchains.own_script(CONVERTER, *libraries)
    if not availability.problem():
        command = bubblewrap.wrap(command, Path("/"), mounts)
    return command, variables
