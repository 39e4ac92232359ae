"""What a file's bytes are: text in some encoding, an image, or a document."""

import functools
import mimetypes
import threading
from collections.abc import Callable
from pathlib import PurePath
from typing import Any

TEXT = "text/plain"
PDF = "application/pdf"
UNKNOWN = "application/octet-stream"
SAMPLE_BYTES = 200_000
# Those that people's editors and spreadsheets write. With all that the library knows, a short
# German file is taken for Hebrew.
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp932", "gb18030", "cp949", "big5"),
)
_OFFICE = "application/vnd.openxmlformats-officedocument"
_OPEN = "application/vnd.oasis.opendocument"
DOCUMENTS = {
    ".pdf": PDF,
    ".docx": f"{_OFFICE}.wordprocessingml.document",
    ".xlsx": f"{_OFFICE}.spreadsheetml.sheet",
    ".pptx": f"{_OFFICE}.presentationml.presentation",
    ".doc": "application/msword",
    ".xls": "application/vnd.ms-excel",
    ".ppt": "application/vnd.ms-powerpoint",
    ".odt": f"{_OPEN}.text",
    ".ods": f"{_OPEN}.spreadsheet",
    ".epub": "application/epub+zip",
}
IMAGES = tuple(
    f"image/{kind}"
    for kind in ("png", "jpeg", "gif", "webp", "bmp", "tiff", "heic", "heif", "avif")
)

_loading = threading.Lock()


@functools.cache
def _detector() -> Callable[..., Any]:
    import chardet

    detect = functools.partial(chardet.detect, prefer_superset=False, include_encodings=ENCODINGS)
    detect(b" ")
    return detect


def _detect(content: bytes) -> tuple[str, str]:
    with _loading:  # Or each thread that came first would load 30 MB of tables for itself.
        detect = _detector()
    found = detect(content, max_bytes=len(content) + 1)
    encoding = found["encoding"]
    return found["mime_type"] or UNKNOWN, "utf-8" if encoding in (None, "ascii") else str(encoding)


def encoding_of(content: bytes) -> str:
    return _detect(content)[1]


def as_text(content: bytes) -> str | None:
    """With LF line ends and no BOM, or None if it is binary."""
    text = content.decode(encoding_of(content), errors="replace")
    return None if "\0" in text else text.replace("\r\n", "\n")


def media_type(name: str, start: bytes) -> str:
    """From the first `SAMPLE_BYTES`. The name only tells apart kinds that begin alike."""
    return type_and_encoding(name, start)[0]


def type_and_encoding(name: str, content: bytes) -> tuple[str, str]:
    found, encoding = _detect(content)
    if is_converted(found):
        return found, encoding
    if "\0" not in content[:SAMPLE_BYTES].decode(encoding, errors="replace"):
        named, packing = mimetypes.guess_type(PurePath(name))
        found = named if named and not packing and is_text(named) else TEXT
    elif found in (UNKNOWN, "application/zip"):
        found = DOCUMENTS.get(PurePath(name).suffix.lower(), found)
    return found, encoding


def is_text(media_type: str) -> bool:
    return media_type.startswith("text/") or media_type.endswith(("/json", "/xml", "+xml"))


def is_converted(media_type: str) -> bool:
    return media_type in IMAGES or media_type in DOCUMENTS.values()
