"""The inbox and its decisions."""

from typing import Any

from flask_smorest import Blueprint
from marshmallow import Schema, fields, validate

from hatstand.api.context import services
from hatstand.api.shapes import PageQuery, shape, text
from hatstand.runs.inbox import InboxItem, InboxPage
from hatstand.runtimes.protocol import Verdict

blueprint = Blueprint("inbox", __name__)


class InboxQuerySchema(PageQuery):
    session_id = text(200)


class DecisionSchema(Schema):
    decision = fields.String(required=True, validate=validate.OneOf(["allow", "deny"]))
    scope = fields.String(load_default="once", validate=validate.OneOf(["once", "session"]))
    reason = text(10_000, load_default=None)


@blueprint.get("/inbox")
@blueprint.arguments(InboxQuerySchema, location="query")
@blueprint.response(200, shape(InboxPage))
def read_inbox(query: dict[str, Any]) -> InboxPage:
    """What needs a person, across all profiles, newest first."""
    return services().inbox.page(**query)


@blueprint.delete("/inbox/<item_id>")
@blueprint.response(204)
def dismiss(item_id: str) -> None:
    """Dismiss an item that asks for no decision."""
    services().inbox.dismiss(item_id)


@blueprint.post("/approvals/<item_id>")
@blueprint.arguments(DecisionSchema)
@blueprint.response(200, shape(InboxItem))
def decide(body: dict[str, Any], item_id: str) -> InboxItem:
    """Allow or deny a tool call or a gate. The first decision holds."""
    verdict = Verdict(body["decision"] == "allow", body["reason"], body["scope"] == "session")
    return services().inbox.decide(item_id, verdict)
