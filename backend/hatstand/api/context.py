"""What a route may ask about the request that it serves."""

from collections.abc import AsyncGenerator, Callable
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from flask import Response, current_app, g, request
from flask_smorest import Blueprint

from hatstand.access.callers import Caller
from hatstand.errors import Forbidden, NotFound
from hatstand.profiles.profile import Profile
from hatstand.services import Services
from hatstand.storage.profile_rows import Owners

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


def caller() -> Caller:
    return cast(Caller, g.caller)


def visible_profile(name: str) -> Profile:
    """To a guest, another client's profile reads like one that does not exist."""
    if not caller().sees(name):
        raise NotFound(f"No profile is named “{name}”. It may have been deleted.")
    return services().profiles.get(name)


def request_profile() -> Profile:
    """The profile that the header names, else the remembered one, or a guest's first."""
    name = request.headers.get(PROFILE_HEADER) or default_profile_name()
    if PROFILE_HEADER in request.headers or services().profiles.find(name):
        return visible_profile(name)
    raise NotFound(
        f"The remembered profile {name} has been deleted. Name another in "
        f"{PROFILE_HEADER}, or switch with POST /api/profile/switch."
    )


def request_profile_name() -> str:
    """For routes that seldom need the profile, and so outlast the remembered one's deletion."""
    return request_profile().name if request.headers.get(PROFILE_HEADER) else default_profile_name()


def default_profile_name() -> str:
    if caller().is_guest and not caller().profiles:
        raise Forbidden("This token opens no profile any more. Ask whoever gave it to you.")
    return caller().profiles[0] if caller().is_guest else services().profiles.remembered


def owners_in(scope: str, profile: Profile | None = None) -> Owners:
    """Whose things a list shows: the request's `profile`, its `client`, or `all`."""
    guest = caller() if caller().is_guest else None
    if scope == "all":
        if profile is None:
            request_profile_name()  # An unknown name in the header is an error here too.
        return guest.profiles if guest else None
    profile = profile or request_profile()
    if scope == "profile":
        return [profile.name] if guest else [profile.name, None]
    if guest:
        return guest.profiles
    return services().profiles.of_client(profile.client) if profile.client else None


def raw_body(max_bytes: int, *media_types: str) -> Callable[[View], View]:
    """Mark a route that reads its own body."""

    def mark(view: View) -> View:
        view.__dict__["raw_body"] = RawBody(max_bytes, media_types)
        binary = {"schema": {"type": "string", "format": "binary"}}
        content = dict.fromkeys(media_types or ["application/octet-stream"], binary)
        return Blueprint.doc(requestBody={"content": content})(view)

    return mark


def hand_off(body: Body, media_type: str) -> Response:
    """Send the headers now and let the event loop produce the body, so no thread waits.

    `body` runs without a Flask context: give it plain values.
    """
    if request.method != "HEAD":
        request.environ["asgi.scope"][HAND_OFF].append(body)
    return Response(iter(()), mimetype=media_type, headers={"X-Accel-Buffering": "no"})
