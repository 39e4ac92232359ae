"""What a route may ask about the request that it serves."""

from collections.abc import AsyncGenerator, Callable
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from flask import Response, current_app, request

from hatstand.errors import NotFound
from hatstand.profiles.profile import Profile
from hatstand.services import Services

PROFILE_HEADER = "X-Hatstand-Profile"
HAND_OFF = "hatstand.body"

Body = Callable[[], AsyncGenerator[bytes, None]]
View = TypeVar("View", bound=Callable[..., Any])


@dataclass(frozen=True)
class RawBody:
    max_bytes: int
    media_types: tuple[str, ...]  # Empty accepts any.


def services() -> Services:
    return cast(Services, current_app.extensions["hatstand"])


def request_profile() -> Profile:
    """The profile that the header names, else the remembered one."""
    profiles = services().profiles
    if named := request.headers.get(PROFILE_HEADER):
        return profiles.get(named)
    if profile := profiles.find(profiles.remembered):
        return profile
    raise NotFound(
        f"The remembered profile {profiles.remembered} has been deleted. Name another in "
        f"{PROFILE_HEADER}, or switch with POST /api/profile/switch."
    )


def request_profile_name() -> str:
    """For routes that seldom need the profile, and so outlast the remembered one's deletion."""
    is_named = request.headers.get(PROFILE_HEADER)
    return request_profile().name if is_named else services().profiles.remembered


def raw_body(max_bytes: int, *media_types: str) -> Callable[[View], View]:
    """Mark a route that reads its own body. Put it below the other decorators."""

    def mark(view: View) -> View:
        view.__dict__["raw_body"] = RawBody(max_bytes, media_types)
        binary = {"schema": {"type": "string", "format": "binary"}}
        content = dict.fromkeys(media_types or ["application/octet-stream"], binary)
        view.__dict__["_apidoc"] = {"manual_doc": {"requestBody": {"content": content}}}
        return view

    return mark


def hand_off(body: Body, media_type: str) -> Response:
    """Send the headers now and let the event loop produce the body, so no thread waits.

    `body` runs without a Flask context: give it plain values.
    """
    if request.method != "HEAD":
        request.environ["asgi.scope"][HAND_OFF].append(body)
    return Response(iter(()), mimetype=media_type, headers={"X-Accel-Buffering": "no"})
