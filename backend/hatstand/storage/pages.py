"""Keyset paging: a cursor is the sort key of the last row that was returned."""

import base64
from collections.abc import Callable, Sequence
from typing import TypeVar

import orjson

from hatstand.errors import Invalid

Key = Sequence[str | int | float]
Row = TypeVar("Row")


def cut_page(
    rows: list[Row], limit: int, key: Callable[[Row], Key]
) -> tuple[list[Row], str | None]:
    """Turn up to `limit + 1` rows into a page and the cursor of the next one."""
    if len(rows) <= limit:
        return rows, None
    return rows[:limit], encode_cursor(key(rows[limit - 1]))


def encode_cursor(key: Key) -> str:
    return base64.urlsafe_b64encode(orjson.dumps(key)).decode().rstrip("=")


def decode_cursor(cursor: str, length: int) -> Key:
    try:
        key = orjson.loads(base64.urlsafe_b64decode(cursor + "=="))
    except ValueError:
        key = None
    if not isinstance(key, list) or len(key) != length or not all(map(_is_sortable, key)):
        raise Invalid("This is not a cursor that this list returned.", "cursor")
    return key


def _is_sortable(value: object) -> bool:
    return isinstance(value, str) or (isinstance(value, int | float) and abs(value) < 2**63)
