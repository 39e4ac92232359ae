"""The inbox and its decisions."""

from dataclasses import dataclass
from typing import Any

from marshmallow import Schema, fields, validate

from hatstand.access.visibility import shown_items
from hatstand.api import guest_limits
from hatstand.api.blueprints import Blueprint
from hatstand.api.context import caller, owners_in, services
from hatstand.api.roles import open_to
from hatstand.api.shapes import PageQuery, scope, text
from hatstand.errors import Invalid
from hatstand.runs.approvals import Grant
from hatstand.runs.inbox import InboxItem, InboxPage
from hatstand.runtimes.protocol import Verdict
from hatstand.sessions import store

blueprint = Blueprint("inbox", __name__)


@dataclass
class GrantList:
    grants: list[Grant]


class InboxQuerySchema(PageQuery):
    session_id = text(200)
    scope = scope("all")


class DecisionSchema(Schema):
    decision = fields.String(required=True, validate=validate.OneOf(["allow", "deny"]))
    scope = fields.String(load_default=None, validate=validate.OneOf(["once", "session", "always"]))
    reason = text(10_000, load_default=None)


@blueprint.get("/inbox")
@open_to("view")
@blueprint.arguments(InboxQuerySchema, location="query")
def read_inbox(query: dict[str, Any]) -> InboxPage:
    """What needs a person, across all profiles, newest first."""
    owners = owners_in(query.pop("scope"))
    return services().inbox.page(
        **query, owners=owners, only=shown_items(services().db.read(), caller())
    )


@blueprint.delete("/inbox/<item_id>")
@open_to("owner")
def dismiss(item_id: str) -> None:
    """Dismiss an item that asks for no decision."""
    services().inbox.dismiss(item_id)


@blueprint.post("/approvals/<item_id>")
@open_to("review")
@blueprint.arguments(DecisionSchema)
def decide(body: dict[str, Any], item_id: str) -> InboxItem:
    """Allow or deny a tool call, a host or a gate. The first decision holds.

    Without `scope`, a call is allowed once and a host for the session. `always` is for hosts.
    """
    inbox = services().inbox
    item = inbox.get(item_id)
    guest_limits.check_decision(item)
    extent = body["scope"] or ("session" if item.host else "once")
    if extent == "always" and not item.host and item.decision is None:
        raise Invalid("Only a host can be allowed always.", "scope")
    allowed = body["decision"] == "allow"
    return inbox.decide(
        item_id, Verdict(allowed, body["reason"], extent != "once", extent == "always")
    )


@blueprint.get("/sessions/<session_id>/grants")
@open_to("work")
def list_grants(session_id: str) -> GrantList:
    """What was allowed for this session. Grants end with the server."""
    session = store.get(services().db.read(), session_id)
    return GrantList(services().runs.approvals.grants(session.id))


@blueprint.delete("/sessions/<session_id>/grants/<grant_id>")
@open_to("work")
def withdraw_grant(session_id: str, grant_id: str) -> None:
    """From now on, what it covered is asked about again."""
    services().runs.approvals.withdraw_grant(session_id, grant_id)
