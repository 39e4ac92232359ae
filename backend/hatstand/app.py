"""The Flask application."""

import gzip
import importlib
import pkgutil
import re
import threading
from collections.abc import Iterable
from typing import Any

import orjson
from flask import Flask, Response, request
from flask.json.provider import JSONProvider
from werkzeug.routing import Rule

from hatstand import api
from hatstand.api import errors, guards
from hatstand.api.guards import Reach
from hatstand.services import Services

COMPRESSED_FROM_BYTES = 8192
ALL_ROUTES = tuple(module.name for module in pkgutil.iter_modules(api.__path__))
# What it takes to open the page and chat.
CHAT_ROUTES = ("access", "events", "inbox", "messages", "page", "profiles", "runs", "sessions")


class QuickJson(JSONProvider):
    """Encodes dataclasses directly."""

    def dumps(self, obj: Any, **kwargs: Any) -> str:
        return orjson.dumps(obj).decode()

    def loads(self, s: str | bytes, **kwargs: Any) -> Any:
        return orjson.loads(s)

    def response(self, *args: Any, **kwargs: Any) -> Response:
        body = orjson.dumps(self._prepare_response_obj(args, kwargs))
        return Response(body, mimetype="application/json")


class MatchOnlyRule(Rule):
    """Hatstand builds no URLs, and compiling each route's builder is a tenth of its start-up."""

    def _compile_builder(self, append_unknown: bool = True) -> Any:
        return lambda *_: None


def compress(response: Response) -> Response:
    """Lists shrink tenfold, which matters on a phone."""
    is_text = response.is_json or response.mimetype == "text/html"
    is_large = is_text and (response.content_length or 0) > COMPRESSED_FROM_BYTES
    if is_large and not response.direct_passthrough and request.accept_encodings["gzip"]:
        response.set_data(gzip.compress(response.get_data(), 1))
        response.content_encoding = "gzip"
    return response


def create_app(services: Services, reach: Reach, routes: Iterable[str] = ALL_ROUTES) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.url_rule_class = MatchOnlyRule
    app.after_request(compress)
    app.json = QuickJson(app)
    app.extensions["hatstand"] = services
    app.config["ALLOWED_HOSTS"] = reach.hosts
    errors.install(app)
    guards.install(app, reach)
    for name in routes:
        module = importlib.import_module(f"{api.__name__}.{name}")
        if blueprint := getattr(module, "blueprint", None):
            app.register_blueprint(blueprint, url_prefix="" if name == "page" else "/api")
    if reach.origins:
        from flask_cors import CORS

        exactly = [re.compile(re.escape(origin) + r"\Z") for origin in reach.origins]
        CORS(app, resources={"/api/*": {"origins": exactly}})
    return app


class Application:
    """Chat answers at once. The other routes, a tenth of start-up, load behind it."""

    def __init__(self, services: Services, reach: Reach) -> None:
        self._services, self.reach = services, reach
        self._chat = create_app(services, reach, CHAT_ROUTES)
        self._whole: Flask | None = None
        self._loading = threading.Lock()

    def whole(self) -> Flask:
        with self._loading:
            self._whole = self._whole or create_app(self._services, self.reach)
        return self._whole

    def __call__(self, environ: Any, start_response: Any) -> Any:
        environ["wsgi.input_terminated"] = True  # Or a chunked body reads as empty.
        app = self._whole or (self._chat if self._is_chat(environ) else self.whole())
        return app(environ, start_response)

    def _is_chat(self, environ: Any) -> bool:
        routes = self._chat.url_map.bind("")
        return routes.test(environ["PATH_INFO"], environ["REQUEST_METHOD"])
