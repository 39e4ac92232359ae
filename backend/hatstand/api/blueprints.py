"""Blueprints whose routes declare their reply by their return annotation."""

import inspect
import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from types import UnionType
from typing import Any, TypeVar, cast, get_args

import flask_smorest
from flask import Response

View = TypeVar("View")


@dataclass(frozen=True)
class Shape:
    """Stands for a reply's schema, which only the OpenAPI document needs in full."""

    record: object

    def dump(self, reply: Any) -> Any:
        return reply  # The JSON encoder takes dataclasses, far quicker than a schema would.


class Blueprint(flask_smorest.Blueprint):
    """Every field of a returned dataclass is sent, so none may hold a key. None is a 204.

    A route that only ever builds its own `Response` describes it with `@blueprint.response`.
    """

    def arguments(self, schema: Any, **options: Any) -> Callable[[View], View]:
        instance = schema()  # Given the class, it would build one for each request.
        return cast(Callable[[View], View], super().arguments(instance, **options))

    def route(self, rule: str, status: int = 200, **options: Any) -> Any:
        register = super().route(rule, **options)

        def declare(view: Any) -> Any:
            reply = inspect.signature(view).return_annotation
            if isinstance(reply, UnionType):
                reply = reduce(operator.or_, (each for each in get_args(reply) if each != Response))
            if reply is None:
                view = self.response(204)(view)
            elif reply is not Response:
                view = self.response(status, Shape(reply))(view)
            return register(view)

        return declare
