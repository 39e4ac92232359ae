"""Replies that are files."""

import csv
import io
import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import IO

from flask import Response, send_file

from hatstand.api.context import services
from hatstand.storage.files import saving

FILE = {"type": "string", "format": "binary"}
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def image_or_download(file: Path | IO[bytes], name: str, image_type: str | None) -> Response:
    """Plain images are shown; anything else is a download, so it never runs as this site."""
    return send_file(
        file,
        mimetype=image_type or "application/octet-stream",
        as_attachment=not image_type,
        download_name="".join(filter(str.isprintable, name)) or "file",
    )


def zip_file(name: str, write: Callable[[IO[bytes]], object]) -> Response:
    with saving(services().home):
        file = tempfile.TemporaryFile(dir=services().home)  # noqa: SIM115 - the response closes it.
        write(file)
    size = file.tell()
    file.seek(0)
    response = send_file(
        file, "application/zip", as_attachment=True, download_name=name, conditional=False
    )
    response.content_length = size
    return response


def spreadsheet(name: str, columns: Sequence[str], rows: Iterable[Iterable[object]]) -> Response:
    """CSV in which text stays text."""
    table = io.StringIO()
    writer = csv.writer(table)
    writer.writerow(columns)
    writer.writerows(map(_cell, row) for row in rows)
    # Without the byte order mark, Excel would not take it for UTF-8.
    response = Response(table.getvalue().encode("utf-8-sig"), mimetype="text/csv")
    response.headers.set("Content-Disposition", "attachment", filename=name)
    return response


def _cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.9f}".rstrip("0").rstrip(".")
    is_formula = isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS)
    return f"'{value}" if is_formula else value
