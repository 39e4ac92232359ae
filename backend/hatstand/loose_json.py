"""Reading another program's JSON, in which anything may be missing or of another type."""

from typing import Any

Json = dict[str, Any]


def mapping(value: object, *keys: str) -> Json:
    """The object found by following `keys`, or an empty one."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def mappings(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def text(*values: object) -> str:
    """The first value that is text and not empty."""
    return next((value for value in values if isinstance(value, str) and value), "")


def amount(value: object) -> float:
    return value if isinstance(value, int | float) and 0 <= value < 2**53 else 0
