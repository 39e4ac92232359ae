"""Schemas that every resource uses."""

from typing import Any

from marshmallow import Schema, ValidationError, fields, validate


def _no_nul(value: str) -> None:
    if "\0" in value:
        raise ValidationError("Must not contain a NUL character.")


def text(longest: int, shortest: int = 0, **options: Any) -> fields.String:
    """A bounded string that is safe to use in a path, a query or a command's arguments."""
    return fields.String(validate=[validate.Length(shortest, longest), _no_nul], **options)


def scope(default: str) -> fields.String:
    """For `context.owners_in`."""
    return fields.String(
        load_default=default, validate=validate.OneOf(["all", "client", "profile"])
    )


class PageQuery(Schema):
    limit = fields.Integer(load_default=50, validate=validate.Range(1, 500))
    cursor = text(500, load_default=None)
