"""The checks that every request passes before it reaches a route."""

import codecs
import ipaddress
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache, partial
from urllib.parse import urlsplit

import orjson
from flask import Flask, Response, abort, current_app, g, request
from flask_smorest import Blueprint

from hatstand.access.callers import Caller
from hatstand.api import roles
from hatstand.api.context import RawBody, caller, services
from hatstand.errors import Forbidden, HatstandError, Unauthorized
from hatstand.sessions import actors

MAX_JSON_BYTES = 4 * 2**20
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
PROTECTIVE_HEADERS = {
    "cache-control": "no-store",
    "content-security-policy": "sandbox; default-src 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
}


@dataclass(frozen=True)
class Reach:
    """The names under which the server may be reached, and the other sites that may call it."""

    bound_to: str = "127.0.0.1"
    hosts: tuple[str, ...] = ()
    origins: tuple[str, ...] = ()

    @classmethod
    def of(cls, bound_to: str, hosts: Iterable[str], origins: Iterable[str]) -> "Reach":
        """Read names as people type them: in any case, with a scheme, port or trailing slash."""
        names = tuple(name_in(host.split("://")[-1]) for host in hosts)
        return cls(bound_to.lower(), names, tuple(each.lower().rstrip("/") for each in origins))

    def allows_host(self, name: str) -> bool:
        if name in LOOPBACK_NAMES or name == self.bound_to or name in self.hosts:
            return True
        try:  # Rebinding needs a name, so a server open to the network may answer to any address.
            ipaddress.ip_address(name)
        except ValueError:
            return False
        return self.bound_to not in LOOPBACK_NAMES

    def allows_origin(self, origin: str, host: str) -> bool:
        scheme, _, authority = origin.lower().partition("://")
        if authority == host or origin in self.origins:
            return True
        # A proxy that forwards the host's name without its port.
        return scheme == "https" and name_in(authority) == host and host in self.hosts


def install(app: Flask, reach: Reach) -> None:
    Blueprint.ARGUMENTS_PARSER.location_loader("json")(lambda *_: g.get("json_body", {}))

    @app.before_request
    def guard() -> None:
        _check_source(reach)
        is_preflight = request.method == "OPTIONS" and request.origin in reach.origins
        if request.path.startswith(("/api/", "/v1/")) and not is_preflight:
            if (role := roles.role_of_route()) != "anyone":
                _check_credentials()
                if request.endpoint:
                    roles.require(role)
            _check_body()
            if role != "anyone":
                who = caller()
                actors.serve(actors.Actor(who.name, who.token_id))
                if who.is_guest:
                    roles.check_ownership()

    app.teardown_request(lambda _: actors.serve(None))

    @app.after_request
    def protect(response: Response) -> Response:
        given = {name.lower() for name, _ in response.headers}
        for name, value in PROTECTIVE_HEADERS.items():
            if name not in given:
                response.headers.add(name, value)
        return response


def credentials() -> Callable[[], Caller | None]:
    """Tells who the request's token or cookie belongs to. A stream can ask again later."""
    access = services().access
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return partial(access.by_token, token.strip())
    return partial(access.by_cookie, request.cookies.get(access.cookie_name, ""))


def identify() -> Caller | None:
    g.caller = found = credentials()()
    return found


def whole_body() -> bytes:
    check_whole(len(body := request.get_data()))
    return body


def check_whole(size: int) -> None:
    """Werkzeug says nothing of a body that broke off, or that it cut at the route's limit."""
    if request.content_length is None and size == request.max_content_length:
        abort(413)
    if size < (request.content_length or 0):
        raise HatstandError("The connection closed before all of the body had arrived.")


@lru_cache(64)
def name_in(authority: str) -> str:
    try:
        return urlsplit(f"//{authority}").hostname or ""
    except ValueError:
        return ""


def _check_source(reach: Reach) -> None:
    host = request.headers.get("Host", "").lower()
    if not reach.allows_host(name := name_in(host)):
        raise Forbidden(
            f"Hatstand does not answer to the host {host!r}. "
            f"To allow it, start the server with --allowed-host {name}."
        )
    if request.origin and not reach.allows_origin(request.origin, host):
        raise Forbidden(
            f"Requests from the site {request.origin} are refused. "
            "To allow it, start the server with --allowed-origin."
        )


def _check_credentials() -> None:
    if not identify():
        raise Unauthorized(
            "Send the token as `Authorization: Bearer <token>`. `hatstand token` prints it."
        )


def _check_body() -> None:
    view = current_app.view_functions.get(request.endpoint or "")
    raw: RawBody | None = getattr(view, "raw_body", None)
    limit = request.max_content_length = raw.max_bytes if raw else MAX_JSON_BYTES
    if view is None or not (request.content_length or "Transfer-Encoding" in request.headers):
        return
    if (request.content_length or 0) > limit:
        abort(413)
    accepted = raw.media_types if raw else ("application/json",)
    if accepted and request.mimetype not in accepted:
        abort(415, f"Send this body with Content-Type: {' or '.join(accepted)}.")
    if raw is None:
        g.json_body = _parse_json(whole_body())


def _parse_json(body: bytes) -> object:
    try:
        return orjson.loads(body.removeprefix(codecs.BOM_UTF8) or b"{}")
    except orjson.JSONDecodeError as error:
        raise HatstandError(f"The body is not valid JSON: {error}.") from None
