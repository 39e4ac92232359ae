"""The Flask application."""

import importlib
import pkgutil
import re
from typing import Any

import orjson
from flask import Flask, Response
from flask.json.provider import JSONProvider

from hatstand import api
from hatstand.api import errors, guards
from hatstand.api.guards import Reach
from hatstand.services import Services


class QuickJson(JSONProvider):
    """Encodes dataclasses directly."""

    def dumps(self, obj: Any, **kwargs: Any) -> str:
        return orjson.dumps(obj).decode()

    def loads(self, s: str | bytes, **kwargs: Any) -> Any:
        return orjson.loads(s)

    def response(self, *args: Any, **kwargs: Any) -> Response:
        body = orjson.dumps(self._prepare_response_obj(args, kwargs))
        return Response(body, mimetype="application/json")


def create_app(services: Services, reach: Reach) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.json = QuickJson(app)
    app.extensions["hatstand"] = services
    app.config["ALLOWED_HOSTS"] = reach.hosts
    errors.install(app)
    guards.install(app, reach)
    for found in pkgutil.iter_modules(api.__path__):
        module = importlib.import_module(f"{api.__name__}.{found.name}")
        if blueprint := getattr(module, "blueprint", None):
            app.register_blueprint(blueprint, url_prefix="" if found.name == "page" else "/api")
    if reach.origins:
        from flask_cors import CORS

        exactly = [re.compile(re.escape(origin) + r"\Z") for origin in reach.origins]
        CORS(app, resources={"/api/*": {"origins": exactly}})
    return app
