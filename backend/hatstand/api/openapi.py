"""The OpenAPI document. It is built when first asked for, which keeps start-up short."""

import functools
from importlib.metadata import version
from typing import Any

from flask import Flask, current_app
from flask_smorest import Api, Blueprint

from hatstand.api.context import PROFILE_HEADER
from hatstand.api.errors import ErrorSchema

blueprint = Blueprint("openapi", __name__)

PROFILE_PARAMETER = {
    "name": PROFILE_HEADER,
    "in": "header",
    "description": "The profile this request is under; the remembered one if absent.",
    "schema": {"type": "string"},
}


class Documented(Api):
    ERROR_SCHEMA = ErrorSchema


@blueprint.get("/openapi.json")
@blueprint.response(200, {"type": "object"})
def openapi() -> dict[str, Any]:
    """This document."""
    found = current_app.blueprints.values()
    return _document(tuple(each for each in found if isinstance(each, Blueprint)))


@functools.cache
def _document(blueprints: tuple[Blueprint, ...]) -> dict[str, Any]:
    scratch = Flask(__name__)
    scratch.config.update(
        API_TITLE="Hatstand", API_VERSION=version("hatstand"), OPENAPI_VERSION="3.1.0"
    )
    api = Documented(scratch, spec_kwargs={"security": [{"token": []}]})
    api.spec.components.security_scheme("token", {"type": "http", "scheme": "bearer"})
    for each in blueprints:
        if each.name != "page":
            api.register_blueprint(each, url_prefix="/api")
    document: dict[str, Any] = api.spec.to_dict()
    for path in document["paths"].values():
        path.setdefault("parameters", []).append(PROFILE_PARAMETER)
    return document
