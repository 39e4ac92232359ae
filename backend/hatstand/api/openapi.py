"""The OpenAPI document. It is built when first asked for, which keeps start-up short."""

import functools
from importlib.metadata import version
from typing import Any

from apispec.ext.marshmallow import MarshmallowPlugin, resolver
from apispec.ext.marshmallow.common import resolve_schema_cls
from apispec.ext.marshmallow.openapi import OpenAPIConverter
from flask import Flask, current_app
from flask_smorest import Api, Blueprint

from hatstand.api.context import PROFILE_HEADER
from hatstand.api.errors import ErrorSchema
from hatstand.api.reply_schemas import Reply, schema_of
from hatstand.api.shapes import Shape

blueprint = Blueprint("openapi", __name__)

PROFILE_PARAMETER = {
    "name": PROFILE_HEADER,
    "in": "header",
    "description": "The profile this request is under; the remembered one if absent.",
    "schema": {"type": "string"},
}


class ShapeConverter(OpenAPIConverter):
    def resolve_nested_schema(self, schema: Any) -> Any:
        described = schema_of(schema.record) if isinstance(schema, Shape) else schema
        return super().resolve_nested_schema(described)  # type: ignore[no-untyped-call]


class Plugin(MarshmallowPlugin):
    Converter = ShapeConverter


class Documented(Api):
    ERROR_SCHEMA = ErrorSchema


@blueprint.get("/openapi.json")
@blueprint.response(200)
def openapi() -> dict[str, Any]:
    """This document."""
    found = current_app.blueprints.values()
    return _document(tuple(each for each in found if isinstance(each, Blueprint)))


def _schema_name(schema: Any) -> str:
    """A body and a reply may describe the same thing, so they need different names."""
    is_reply = Reply in getattr(resolve_schema_cls(schema), "__mro__", ())
    return resolver(schema) + ("" if is_reply else "Input")


@functools.cache
def _document(blueprints: tuple[Blueprint, ...]) -> dict[str, Any]:
    scratch = Flask(__name__)
    scratch.config.update(
        API_TITLE="Hatstand", API_VERSION=version("hatstand"), OPENAPI_VERSION="3.1.0"
    )
    plugin = Plugin(schema_name_resolver=_schema_name)
    options = {"security": [{"token": []}], "marshmallow_plugin": plugin}
    api = Documented(scratch, spec_kwargs=options)
    api.spec.components.security_scheme("token", {"type": "http", "scheme": "bearer"})
    for each in blueprints:
        if each.name != "page":
            api.register_blueprint(each, url_prefix="/api")
    document: dict[str, Any] = api.spec.to_dict()
    for path in document["paths"].values():
        path.setdefault("parameters", []).append(PROFILE_PARAMETER)
    return document
