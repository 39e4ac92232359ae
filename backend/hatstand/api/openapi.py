"""The OpenAPI document. It is built when first asked for, which keeps start-up short.

`python -m hatstand.api.openapi` prints it.
"""

import functools
import importlib
import json
import pkgutil
from importlib.metadata import version
from typing import Any

import flask_smorest
from apispec.ext.marshmallow import MarshmallowPlugin, resolver
from apispec.ext.marshmallow.common import resolve_schema_cls
from apispec.ext.marshmallow.openapi import OpenAPIConverter
from flask import Flask

import hatstand.api
from hatstand.api.blueprints import Blueprint, Shape
from hatstand.api.context import PROFILE_HEADER
from hatstand.api.errors import ErrorSchema
from hatstand.api.reply_schemas import Reply, ReplySchemas
from hatstand.api.roles import open_to

blueprint = Blueprint("openapi", __name__)

PROFILE_PARAMETER = {
    "name": PROFILE_HEADER,
    "in": "header",
    "description": "The profile this request is under; the remembered one if absent.",
    "schema": {"type": "string"},
}
OPENAI_ERROR = {
    "description": "An error in OpenAI's shape",
    "content": {"application/json": {"schema": {"type": "object", "required": ["error"]}}},
}


class Documented(flask_smorest.Api):
    ERROR_SCHEMA = ErrorSchema


@blueprint.get("/openapi.json")
@open_to("view")
def openapi() -> dict[str, Any]:
    """This document."""
    return document()


def _schema_name(schema: Any) -> str:
    """A body and a reply may describe the same thing, so they need different names."""
    is_reply = Reply in getattr(resolve_schema_cls(schema), "__mro__", ())
    return resolver(schema) + ("" if is_reply else "Input")


def _blueprints() -> list[flask_smorest.Blueprint]:
    names = (module.name for module in pkgutil.iter_modules(hatstand.api.__path__))
    modules = (importlib.import_module(f"hatstand.api.{name}") for name in names)
    found = (getattr(module, "blueprint", None) for module in modules)
    return [each for each in found if isinstance(each, flask_smorest.Blueprint)]


@functools.cache
def document() -> dict[str, Any]:
    replies = ReplySchemas()

    class ShapeConverter(OpenAPIConverter):
        def resolve_nested_schema(self, schema: Any) -> Any:
            if isinstance(schema, Shape):
                return replies.describe(schema.record)
            return super().resolve_nested_schema(schema)  # type: ignore[no-untyped-call]

    plugin = MarshmallowPlugin(schema_name_resolver=_schema_name)
    plugin.Converter = ShapeConverter
    scratch = Flask(__name__)
    scratch.config.update(
        API_TITLE="Hatstand", API_VERSION=version("hatstand"), OPENAPI_VERSION="3.1.0"
    )
    options = {"security": [{"token": []}], "marshmallow_plugin": plugin}
    api = Documented(scratch, spec_kwargs=options)
    api.spec.components.security_scheme("token", {"type": "http", "scheme": "bearer"})
    for each in _blueprints():
        api.register_blueprint(each, url_prefix=each.url_prefix or "/api")
    described: dict[str, Any] = api.spec.to_dict()
    described["components"]["schemas"] |= replies.components
    for route, path in described["paths"].items():
        if route.startswith("/api/"):
            path.setdefault("parameters", []).append(PROFILE_PARAMETER)
        else:
            for method in path.keys() - {"parameters"}:
                path[method]["responses"].pop("422", None)
                path[method]["responses"]["default"] = OPENAI_ERROR
    return described


if __name__ == "__main__":
    print(json.dumps(document()))
