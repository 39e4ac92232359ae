"""The Flask application."""

import gzip
import importlib
import pkgutil
import re
from typing import Any

import orjson
from flask import Flask, Response, request
from flask.json.provider import JSONProvider

from hatstand import api
from hatstand.api import errors, guards
from hatstand.api.guards import Reach
from hatstand.services import Services

COMPRESSED_FROM_BYTES = 8192
COMPRESSED_ANYWAY = 2**18  # A local name may be the end of a tunnel.


class QuickJson(JSONProvider):
    """Encodes dataclasses directly."""

    def dumps(self, obj: Any, **kwargs: Any) -> str:
        return orjson.dumps(obj).decode()

    def loads(self, s: str | bytes, **kwargs: Any) -> Any:
        return orjson.loads(s)

    def response(self, *args: Any, **kwargs: Any) -> Response:
        return Response(orjson.dumps(args[0] if args else kwargs), mimetype="application/json")


def compress(response: Response) -> Response:
    """Lists shrink tenfold, which matters on a phone. On this machine it would only cost time."""
    size = response.content_length or 0
    if size <= COMPRESSED_FROM_BYTES or response.direct_passthrough:
        return response
    is_near = guards.name_in(request.host) in guards.LOOPBACK_NAMES and size < COMPRESSED_ANYWAY
    is_worth_it = not is_near if response.is_json else response.mimetype == "text/html"
    if is_worth_it and request.accept_encodings["gzip"]:
        response.set_data(gzip.compress(response.get_data(), 1))
        response.content_encoding = "gzip"
    return response


def create_app(services: Services, reach: Reach) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.after_request(compress)
    app.json = QuickJson(app)
    app.extensions["hatstand"] = services
    app.config["REACH"] = reach
    errors.install(app)
    app.before_request(services.profiles.notice_new_folders)
    guards.install(app, reach)
    for _, name, _ in pkgutil.iter_modules(api.__path__):
        module = importlib.import_module(f"{api.__name__}.{name}")
        if blueprint := getattr(module, "blueprint", None):
            prefix = "" if name == "page" else blueprint.url_prefix or "/api"
            app.register_blueprint(blueprint, url_prefix=prefix)
    if reach.origins:
        from flask_cors import CORS

        exactly = [re.compile(re.escape(origin) + r"\Z") for origin in reach.origins]
        CORS(app, resources={"/(api|v1)/.*": {"origins": exactly}})
    return app
