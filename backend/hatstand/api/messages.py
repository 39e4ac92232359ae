"""A session's conversation: read it, add to it, branch it."""

from dataclasses import dataclass
from typing import Any

from flask import Response, request
from marshmallow import Schema, fields, validate

from hatstand.api import guest_limits
from hatstand.api.blueprints import Blueprint, Shape
from hatstand.api.context import request_profile_name, services
from hatstand.api.questions import ASKS
from hatstand.api.roles import open_to
from hatstand.api.runs import QueuedChangesSchema, TurnResult, once_ended, turn_result
from hatstand.api.shapes import PageQuery, text
from hatstand.runs.service import REPEAT_WORK
from hatstand.runs.store import Run
from hatstand.sessions import store
from hatstand.sessions.records import Message, Session

MESSAGE_ID = validate.Range(1, 2**53)

blueprint = Blueprint("messages", __name__)


@dataclass
class Transcript:
    session: Session
    messages: list[Message]
    next_cursor: str | None
    newer_cursor: str | None
    event_cursor: int


@dataclass
class Accepted:
    run_id: str
    session_id: str  # A task may pass the message to another of its sessions.


class TranscriptQuerySchema(PageQuery):
    limit = fields.Integer(load_default=30, validate=validate.Range(1, 2000))
    after = text(500)
    around = fields.Integer(validate=MESSAGE_ID)


class NewMessageSchema(QueuedChangesSchema):
    client_id = fields.String(allow_none=True, validate=validate.Length(1, 200))
    attachments = fields.List(fields.String(), validate=validate.Length(max=50))
    edit = fields.Integer(allow_none=True, validate=MESSAGE_ID)


class WaitSchema(Schema):
    wait = fields.Boolean(load_default=False)


class RetrySchema(Schema):
    message_id = fields.Integer(load_default=None, validate=MESSAGE_ID)


class BranchSchema(Schema):
    message_id = fields.Integer(required=True, validate=MESSAGE_ID)


@blueprint.get("/sessions/<session_id>/messages")
@open_to("view")
@blueprint.arguments(TranscriptQuerySchema, location="query")
def read_messages(query: dict[str, Any], session_id: str) -> Transcript:
    """The newest page, oldest first. `cursor` goes back, `after` forward, `around` to a message."""
    event_cursor = services().bus.cursor
    session = store.get(services().db.read(), session_id)
    page = services().runs.transcript(session_id, **query)
    return Transcript(session, page.messages, page.next_cursor, page.newer_cursor, event_cursor)


@blueprint.post("/sessions/<session_id>/messages", status=202)
@open_to("work")
@blueprint.arguments(NewMessageSchema)
@blueprint.arguments(WaitSchema, location="query")
@blueprint.alt_response(200, schema=Shape(TurnResult), success=True)
def send_message(
    body: dict[str, Any], query: dict[str, Any], session_id: str
) -> Accepted | Response:
    """Store a message and queue its run. `edit` sends it in place of an earlier one.

    During a turn, `deliver: next_step` gives it to the agent before that turn's next step.
    """
    guest_limits.check_session(session_id)
    said, next_step = body.pop("text", ""), body.pop("deliver", None) == "next_step"
    under = request_profile_name()
    run = services().runs.send(session_id, said, under=under, next_step=next_step, **body)
    return _acknowledge(run, query["wait"])


@blueprint.post("/sessions/<session_id>/continue", status=202)
@open_to("work")
@blueprint.arguments(WaitSchema, location="query")
@blueprint.alt_response(200, schema=Shape(TurnResult), success=True)
def continue_turn(query: dict[str, Any], session_id: str) -> Accepted | Response:
    """Go on with a turn that stopped, from its last finished step. No call runs twice."""
    guest_limits.check_session(session_id)
    run = services().runs.continue_turn(session_id, request_profile_name())
    return _acknowledge(run, query["wait"])


@blueprint.post("/sessions/<session_id>/retry", status=202)
@open_to("work")
@blueprint.doc(**ASKS)
@blueprint.arguments(RetrySchema)
@blueprint.arguments(WaitSchema, location="query")
@blueprint.alt_response(200, schema=Shape(TurnResult), success=True)
def retry(body: dict[str, Any], query: dict[str, Any], session_id: str) -> Accepted | Response:
    """Answer a turn again, as a new branch. Without `message_id` it is the last turn.

    If the turn changed things, this needs `confirm=repeat_work`. Without that and `message_id`,
    a turn that stopped is continued.
    """
    guest_limits.check_session(session_id)
    repeat = REPEAT_WORK in request.args.getlist("confirm")
    under = request_profile_name()
    run = services().runs.retry(session_id, body["message_id"], under, repeat=repeat)
    return _acknowledge(run, query["wait"])


@blueprint.post("/sessions/<session_id>/branch")
@open_to("work")
@blueprint.arguments(BranchSchema)
def show_branch(body: dict[str, Any], session_id: str) -> None:
    """Continue from the branch that holds this message."""
    guest_limits.check_session(session_id)
    services().runs.show_branch(session_id, body["message_id"])


def _acknowledge(run: Run, wait: bool) -> Accepted | Response:
    return once_ended(run.id, turn_result) if wait else Accepted(run.id, run.session_id)
