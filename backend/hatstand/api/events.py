"""The event stream."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import partial
from typing import Any

import orjson
from flask import Response, request
from marshmallow import Schema, fields, validate

from hatstand.access.callers import Caller
from hatstand.access.visibility import is_shown
from hatstand.api.blueprints import Blueprint
from hatstand.api.board_scope import BOARD_EVENTS, board_event_for_guest
from hatstand.api.context import (
    caller,
    hand_off,
    owners_in,
    services,
)
from hatstand.api.roles import open_to
from hatstand.api.shapes import scope, text
from hatstand.api.sockets import is_signed_in
from hatstand.events.bus import Event
from hatstand.storage.database import Connection
from hatstand.storage.profile_rows import Owners

blueprint = Blueprint("events", __name__)

BARE_EVENTS = ("reload", "profiles")  # They hold no data.
# What a guest is told of their client's profiles. A new event is closed until it is named here.
GUEST_EVENTS = (
    *("session", "session_deleted", "run", "message", "part", "delta", "reasoning"),
    *("transcript", "inbox", "projects", "models", "grants", "jobs"),
)
# These go by the profile that runs, which need not be the one that their session or task has.
NAME_A_SESSION = (b"event: inbox", b"event: run", b"event: grants", b"event: jobs")


class StreamQuerySchema(Schema):
    session = fields.List(text(200), load_default=list, validate=validate.Length(max=100))
    after = fields.Integer()
    scope = scope("all")


@blueprint.get("/events")
@open_to("view")
@blueprint.arguments(StreamQuerySchema, location="query")
@blueprint.response(200, {"type": "string"}, content_type="text/event-stream")
def stream(query: dict[str, Any]) -> Response:
    """Server-sent events, resumed from `Last-Event-ID` or `after`. Deltas need `session`."""
    bus = services().bus
    after = query.get("after", bus.cursor)
    if "Last-Event-ID" in request.headers:
        after = request.headers.get("Last-Event-ID", -1, type=int)
    who, still_counts, db = caller(), is_signed_in(), services().db
    view = partial(_for_guest if who.is_guest else _for_owner, owners_in(query["scope"]))

    async def body() -> AsyncGenerator[bytes, None]:
        async with aclosing(bus.stream(set(query["session"]), after, view)) as chunks:
            async for chunk in chunks:
                if not still_counts():  # Revoked, expired or changed since it was let in.
                    return
                yield _vetted(db.read(), who, chunk) if who.is_guest else chunk

    return hand_off(body, "text/event-stream")


def _for_owner(owners: Owners, event: Event) -> Event | None:
    return event if owners is None or event.profile in (None, *owners) else None


def _for_guest(owners: Owners, event: Event) -> Event | None:
    if event.name in BARE_EVENTS:
        return event
    if event.name in BOARD_EVENTS:
        return board_event_for_guest(owners, event)
    if event.name not in GUEST_EVENTS or event.profile not in (owners or ()):
        return None
    if event.name == "inbox":  # Its count is of every client's items.
        return event.with_data(event.data | {"count": None})
    return event


def _vetted(db: Connection, guest: Caller, chunk: bytes) -> bytes:
    """The checks that need the database, which a view must not read inside the bus's lock."""

    def may_see(frame: bytes) -> bool:
        head, _, data = frame.partition(b"\ndata: ")
        if not head.endswith(NAME_A_SESSION):
            return True
        about = (event := orjson.loads(data)).get("added", event)
        return is_shown(db, guest.profiles, about.get("session_id"), about.get("task_id"))

    return b"\n\n".join(frame for frame in chunk.split(b"\n\n") if may_see(frame))
