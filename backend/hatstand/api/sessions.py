"""Sessions: create, list, change, delete."""

from dataclasses import dataclass
from typing import Any

from marshmallow import Schema, fields, validate

from hatstand.api import guest_limits
from hatstand.api.blueprints import Blueprint
from hatstand.api.context import (
    owners_in,
    request_profile,
    request_profile_name,
    services,
)
from hatstand.api.questions import ASKS, ask_about_folders
from hatstand.api.roles import open_to
from hatstand.api.shapes import PageQuery, scope, text
from hatstand.profiles.settings.agent_config import EFFORTS
from hatstand.sessions import store
from hatstand.sessions.records import Session

blueprint = Blueprint("sessions", __name__)


@dataclass
class SessionList:
    sessions: list[Session]
    next_cursor: str | None
    event_cursor: int


@dataclass
class DeletedSessions:
    sessions: list[Session]


class NewSessionSchema(Schema):
    title = text(500)
    model = text(500, allow_none=True)
    provider = text(200, allow_none=True)
    workspace = text(4096, allow_none=True)
    project_id = text(200, allow_none=True)
    plan_mode = fields.Boolean()
    reasoning_effort = fields.String(allow_none=True, validate=validate.OneOf(EFFORTS))
    mode = text(200, allow_none=True)


class SessionChangesSchema(NewSessionSchema):
    pinned = fields.Boolean()
    archived = fields.Boolean()


class SessionQuerySchema(PageQuery):
    scope = scope("all")
    archived = fields.Boolean(load_default=False)
    project_id = text(200, load_default=None)


class BulkSchema(Schema):
    ids = fields.List(text(200), required=True, validate=validate.Length(1, 1000))
    action = fields.String(
        required=True,
        validate=validate.OneOf(["archive", "unarchive", "delete", "restore", "move"]),
    )
    project_id = text(200, load_default=None)


@blueprint.get("/sessions")
@open_to("view")
@blueprint.arguments(SessionQuerySchema, location="query")
def list_sessions(query: dict[str, Any]) -> SessionList:
    """Pinned, then newest. `scope=profile` is this profile's sessions and the untagged ones."""
    event_cursor, owners = services().bus.cursor, owners_in(query.pop("scope"))
    page = store.page(services().db.read(), owners, **query)
    return SessionList(page.sessions, page.next_cursor, event_cursor)


@blueprint.get("/deleted-sessions")
@open_to("owner")
def list_deleted() -> DeletedSessions:
    """The sessions that can still be restored, the latest deletion first."""
    return DeletedSessions(services().sessions.restorable())


@blueprint.post("/sessions", status=201)
@blueprint.doc(**ASKS)
@open_to("work")
@blueprint.arguments(NewSessionSchema)
def create_session(body: dict[str, Any]) -> Session:
    """Start a session with the defaults of the request's profile."""
    guest_limits.check_choices(profile := request_profile(), body)
    ask_about_folders(profile, body)
    return services().sessions.create(profile, **body)


@blueprint.get("/sessions/<session_id>")
@open_to("view")
def get_session(session_id: str) -> Session:
    """Read one session."""
    return store.get(services().db.read(), session_id)


@blueprint.patch("/sessions/<session_id>")
@blueprint.doc(**ASKS)
@open_to("work")
@blueprint.arguments(SessionChangesSchema)
def update_session(changes: dict[str, Any], session_id: str) -> Session:
    """Change one session. A null model or workspace returns to its profile's default."""
    guest_limits.check_changes(session_id, changes)
    if changes.get("workspace"):
        session = store.get(services().db.read(), session_id)
        profile = services().runtimes.usable_profile(session.profile or request_profile_name())
        ask_about_folders(profile, changes, had=session.workspace)
    return services().sessions.change(session_id, changes, request_profile_name())


@blueprint.delete("/sessions/<session_id>")
@open_to("owner")
def delete_session(session_id: str) -> None:
    """Delete a session. For five minutes it can be restored."""
    services().sessions.delete_by_hand(session_id)


@blueprint.post("/sessions/<session_id>/restore")
@open_to("owner")
def restore_session(session_id: str) -> Session:
    """Undo a deletion."""
    return services().sessions.restore(session_id)


@blueprint.post("/sessions/bulk")
@open_to("owner")
@blueprint.arguments(BulkSchema)
def change_many(body: dict[str, Any]) -> None:
    """Do one thing to several sessions: to all of them, or to none."""
    sessions, action, under = services().sessions, body["action"], request_profile_name()
    moved = {"project_id": body["project_id"]}
    changes = moved if action == "move" else {"archived": action == "archive"}
    with services().db.write():
        for session_id in dict.fromkeys(body["ids"]):
            if action == "delete":
                sessions.delete_by_hand(session_id)
            elif action == "restore":
                sessions.restore(session_id)
            else:
                sessions.change(session_id, changes, under)
