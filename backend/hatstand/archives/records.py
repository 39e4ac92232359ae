"""Reads the records of a profile archive, which may have come from anywhere."""

import functools
import types
import typing
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from typing import Any, TypeVar

from hatstand.errors import Invalid
from hatstand.schedules.store import Job
from hatstand.sessions.projects import Project
from hatstand.sessions.records import Message, Session

Record = TypeVar("Record")

YEAR_3000 = 32_503_680_000


@dataclass
class Manifest:
    format: int
    name: str
    folder: str
    variables: list[str]
    projects: list[Project]
    schedules: list[Job]


@dataclass
class Conversation:
    session: Session
    messages: list[Message]
    other_branches: list[Message]


class _Mismatch(Exception):
    pass


def read(record: type[Record], value: object, where: str) -> Record:
    """Build a dataclass from JSON, holding every value to its annotation."""
    try:
        built: Record = _reader(typing.cast(Any, record))(value)
    except (_Mismatch, TypeError):
        raise Invalid(f"The archive is damaged: {where} is not as Hatstand writes it.") from None
    return built


def _require(holds: bool, value: Any = None) -> Any:
    if not holds:
        raise _Mismatch
    return value


@functools.cache
def _reader(hint: Any) -> Callable[[Any], Any]:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (types.UnionType, typing.Union):
        return functools.partial(_first_fit, [_reader(each) for each in arguments])
    if origin is typing.Literal:
        return lambda value: _require(value in arguments, value)
    if origin is list:
        item = _reader(arguments[0])
        return lambda value: [item(each) for each in _require(type(value) is list, value)]
    if is_dataclass(hint) or typing.is_typeddict(hint):
        readers = {name: _reader(each) for name, each in typing.get_type_hints(hint).items()}
        required: set[str] = getattr(hint, "__required_keys__", set())
        return functools.partial(_record, hint, readers, required)
    if hint is float:  # All of them are times.
        return lambda value: _require(type(value) in (int, float) and 0 <= value < YEAR_3000, value)
    if hint is int:
        return lambda value: _require(type(value) is int and abs(value) < 2**62, value)
    return lambda value: _require(type(value) is (origin or hint), value)


def _record(
    build: Any, readers: dict[str, Callable[[Any], Any]], required: set[str], value: Any
) -> Any:
    _require(type(value) is dict and required <= value.keys())
    return build(**{name: reader(value[name]) for name, reader in readers.items() if name in value})


def _first_fit(readers: list[Callable[[Any], Any]], value: Any) -> Any:
    for reader in readers:
        try:
            return reader(value)
        except _Mismatch:
            continue
    raise _Mismatch
