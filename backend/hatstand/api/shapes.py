"""Schemas that every resource uses."""

import dataclasses
import functools
import types
import typing
from collections.abc import Mapping, Sequence
from typing import Any

from marshmallow import Schema, ValidationError, fields, validate

SCALARS: dict[object, type[fields.Field[Any]]] = {
    str: fields.String,
    int: fields.Integer,
    float: fields.Float,
    bool: fields.Boolean,
}


class Reply(Schema):
    """Documents a reply. The dataclass itself goes to the JSON encoder, which is far quicker."""

    def dump(self, obj: Any, *, many: bool | None = None) -> Any:
        return obj


@functools.cache
def shape(record: type) -> type[Schema]:
    """The reply schema of a dataclass. Every field of it is sent, so it must hold no key."""
    hints = typing.get_type_hints(record)
    declared = {field.name: _field(hints[field.name]) for field in dataclasses.fields(record)}
    return type(record.__name__, (Reply,), {**declared, "Meta": type("Meta", (), {"register": 0})})


def _field(hint: Any, nullable: bool = False) -> fields.Field[Any]:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    options: dict[str, Any] = {"required": True, "allow_none": nullable}
    if origin in (types.UnionType, typing.Union):
        kinds = [kind for kind in arguments if kind is not types.NoneType]
        return _field(kinds[0] if len(kinds) == 1 else Any, len(kinds) < len(arguments))
    if origin is typing.Literal:
        choices = [*arguments, None] if nullable else arguments
        return SCALARS[type(arguments[0])](validate=validate.OneOf(choices), **options)
    if origin in (list, tuple, Sequence):
        return fields.List(_field(arguments[0]), **options)
    if origin in (dict, Mapping) or typing.is_typeddict(hint):
        return fields.Dict(**options)
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return fields.Nested(shape(hint), **options)
    if hint in SCALARS:
        return SCALARS[hint](**options)
    return fields.Raw(required=True, allow_none=True)


def _no_nul(value: str) -> None:
    if "\0" in value:
        raise ValidationError("Must not contain a NUL character.")


def text(longest: int, shortest: int = 0, **options: Any) -> fields.String:
    """A bounded string that is safe to use in a path, a query or a command's arguments."""
    return fields.String(validate=[validate.Length(shortest, longest), _no_nul], **options)


class PageQuery(Schema):
    limit = fields.Integer(load_default=50, validate=validate.Range(1, 500))
    cursor = text(500, load_default=None)
