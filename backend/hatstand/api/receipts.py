"""Tells a client that lost a reply whether its message arrived."""

from dataclasses import dataclass
from typing import Any

from marshmallow import Schema

from hatstand.api.blueprints import Blueprint
from hatstand.api.context import services
from hatstand.api.roles import open_to
from hatstand.api.shapes import text
from hatstand.sessions import store as sessions

blueprint = Blueprint("receipts", __name__)


@dataclass
class Receipt:
    run_id: str | None


class ReceiptQuerySchema(Schema):
    client_id = text(200, load_default="")


@blueprint.get("/sessions/<session_id>/receipt")
@open_to("work")
@blueprint.arguments(ReceiptQuerySchema, location="query")
def read_receipt(query: dict[str, Any], session_id: str) -> Receipt:
    """The run of the message that was sent with this `client_id`, or null if none arrived."""
    with services().db.snapshot() as db:
        run = services().runs.sent_as(db, sessions.get(db, session_id), query["client_id"])
    return Receipt(run.id if run else None)
