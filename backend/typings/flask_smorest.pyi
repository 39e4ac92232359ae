# flask-smorest ships no types. These cover what Hatstand uses, so that routes stay checked.

from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

import flask

_View = TypeVar("_View", bound=Callable[..., Any])

class Blueprint(flask.Blueprint):
    ARGUMENTS_PARSER: ClassVar[Any]
    def arguments(self, schema: Any, **options: Any) -> Callable[[_View], _View]: ...
    def response(
        self, status_code: int, schema: Any = ..., **options: Any
    ) -> Callable[[_View], _View]: ...
    def alt_response(self, status_code: int, **options: Any) -> Callable[[_View], _View]: ...
    def doc(self, **options: Any) -> Callable[[_View], _View]: ...

class Api:
    ERROR_SCHEMA: ClassVar[Any]
    spec: Any
    def __init__(self, app: flask.Flask, *, spec_kwargs: dict[str, Any] = ...) -> None: ...
    def register_blueprint(self, blp: Blueprint, **options: Any) -> None: ...
