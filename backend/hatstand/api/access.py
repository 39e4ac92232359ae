"""Health, signing in, pairing a phone and rotating the token."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar
from urllib.parse import quote, urlencode, urlsplit

from flask import Response, after_this_request, current_app, redirect, request
from marshmallow import Schema, fields
from werkzeug.wrappers import Response as BaseResponse

from hatstand.access.callers import Caller
from hatstand.access.service import PAIRING_SECONDS
from hatstand.api.blueprints import Blueprint
from hatstand.api.context import caller, services
from hatstand.api.guards import identify
from hatstand.api.roles import open_to
from hatstand.api.shapes import text
from hatstand.errors import Invalid, NotFound, Unauthorized

COOKIE_SECONDS = 400 * 24 * 3600
# What a User-Agent holds, the most telling first: nearly all of them also say "Safari".
BROWSERS = {"Edg": "Edge", "Firefox": "Firefox", "FxiOS": "Firefox", "Chrome": "Chrome"}
BROWSERS |= {"CriOS": "Chrome", "Safari": "Safari"}
SYSTEMS = {name: name for name in ("iPhone", "iPad", "Android", "Windows", "Mac", "Linux")}

AnyResponse = TypeVar("AnyResponse", bound=BaseResponse)

blueprint = Blueprint("access", __name__)


@dataclass
class Health:
    status: str


@dataclass
class Pairing:
    url: str
    qr_code: str  # An SVG image as a data URL.
    expires_in: int
    warning: str | None  # Why the link would not work.


@dataclass
class AccessInfo:
    token_is_fixed: bool
    hosts: list[str]


@dataclass
class NewToken:
    token: str


class SignInSchema(Schema):
    token = text(1000, load_default="")


class PairingRequestSchema(Schema):
    address = fields.Url(required=True, require_tld=False, schemes=("http", "https"))
    token_id = text(200, load_default=None, metadata={"description": "Pair as this token's guest."})


@blueprint.get("/health")
@open_to("anyone")
def health() -> Health:
    """Say that the server answers."""
    return Health("ok")


@blueprint.post("/sign-in")
@open_to("anyone")
@blueprint.arguments(SignInSchema)
def sign_in(body: dict[str, Any]) -> None:
    """Trade the token for the page's cookie."""
    if (found := services().access.by_token(body["token"].strip())) is None:
        raise Unauthorized("That is not this server's token. `hatstand token` prints it.")
    after_this_request(partial(_add_device, found))


@blueprint.post("/sign-out")
@open_to("view")
@blueprint.response(204)
def sign_out() -> Response:
    """End this browser's sign-in on the server, and remove its cookie."""
    _end_this_device()
    response = Response(status=204)
    response.delete_cookie(services().access.cookie_name)
    return response


@blueprint.get("/access")
@open_to("owner")
def describe_access() -> AccessInfo:
    """Whether the token can be rotated, and the extra host names that are allowed."""
    return AccessInfo(
        services().access.owner_token.is_fixed, list(current_app.config["REACH"].hosts)
    )


@blueprint.post("/access/pairing", status=201)
@open_to("owner")
@blueprint.arguments(PairingRequestSchema)
def pair(body: dict[str, Any]) -> Pairing:
    """Make a link, and its QR code, that signs one device in at this address."""
    import segno

    if len(body["address"]) > 500:
        raise Invalid("This address is too long for a QR code.", "address")
    site = urlsplit(body["address"])  # A copied address may well go on to a page.
    url = f"{site.scheme}://{site.netloc}/?pair={services().access.new_pairing_code(body['token_id'])}"
    picture = segno.make_qr(url).svg_data_uri(light="#fff", omitsize=True)
    warning = None
    if not current_app.config["REACH"].allows_host(host := site.hostname or ""):
        warning = (
            f"Hatstand does not answer at {host}, so this code will not work. Put an HTTPS proxy "
            f"there, and start Hatstand with --allowed-host {host}."
        )
    return Pairing(url, picture, PAIRING_SECONDS, warning)


@blueprint.post("/access/rotate")
@open_to("owner")
def rotate() -> NewToken:
    """Replace the token. The owner's other browsers and scripts are signed out."""
    services().access.rotate()
    if caller().device_id:
        after_this_request(partial(_add_device, Caller()))
    return NewToken(services().access.token)


@blueprint.before_app_request
def sign_in_by_link() -> BaseResponse | None:
    """Trade `?token=` or `?pair=` on a page's address for the cookie, and drop it from the URL."""
    if request.path.startswith("/api/") or not request.args.keys() & {"token", "pair"}:
        return None
    access, rest = services().access, request.args.to_dict()
    token, code = rest.pop("token", None), rest.pop("pair", "")
    # One leading slash, or the address would name another site.
    target = quote("/" + request.path.lstrip("/")) + (f"?{urlencode(rest)}" if rest else "")
    if found := access.by_token(token or "") or access.by_pairing_code(code):
        return _add_device(found, redirect(target, 303))
    return redirect(target if identify() else f"{target}#link-expired", 303)


def _end_this_device() -> None:
    access = services().access
    if device := access.by_cookie(request.cookies.get(access.cookie_name, "")):
        with suppress(NotFound):
            access.revoke(device.device_id or "")


def _device_name() -> str:
    """Such as “Safari on iPhone”. The owner can rename it."""
    agent = request.user_agent.string
    browser, system = (
        next((name for mark, name in marks.items() if mark in agent), None)
        for marks in (BROWSERS, SYSTEMS)
    )
    return " on ".join(filter(None, (browser or "A browser", system)))


def _add_device(signed_in_as: Caller, response: AnyResponse) -> AnyResponse:
    access = services().access
    present = access.by_cookie(request.cookies.get(access.cookie_name, ""))
    if present and present.token_id == signed_in_as.token_id:
        return response  # Opening the link again makes no second device.
    _end_this_device()
    response.set_cookie(
        access.cookie_name,
        access.add_device(signed_in_as, _device_name()),
        max_age=COOKIE_SECONDS,
        httponly=True,
        samesite="Strict",
        secure=request.is_secure,
    )
    return response
