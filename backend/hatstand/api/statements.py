"""A client's monthly statement."""

import secrets
from dataclasses import replace
from datetime import date, datetime
from typing import Any

from flask import Response
from marshmallow import Schema, fields, validate

from hatstand.api.blueprints import Blueprint
from hatstand.api.context import caller, services
from hatstand.api.downloads import spreadsheet
from hatstand.api.roles import open_to
from hatstand.errors import NotFound
from hatstand.profiles import clients
from hatstand.profiles.profile import DEFAULT, Profile
from hatstand.statements import formats
from hatstand.statements.statement import Statement, draw_up

blueprint = Blueprint("statements", __name__)


class StatementQuerySchema(Schema):
    month = fields.Date(
        "%Y-%m",
        load_default=None,
        validate=validate.Range(date(2000, 1, 1), date(2999, 12, 1)),
        metadata={"description": "Such as `2027-01`. This month by default."},
    )
    format = fields.String(load_default="json", validate=validate.OneOf(["json", "csv", "html"]))


@blueprint.get("/clients/<client>/statement")
@open_to("view")
@blueprint.arguments(StatementQuerySchema, location="query")
@blueprint.alt_response(200, schema={"type": "string"}, content_type="text/csv", success=True)
@blueprint.alt_response(200, schema={"type": "string"}, content_type="text/html", success=True)
def read_statement(query: dict[str, Any], client: str) -> Statement | Response:
    """Costs, people, approvals and hosts. A guest's covers the profiles that their token opens."""
    profiles = _profiles_of(client := client.lower())
    month = query["month"] or datetime.now(profiles[0].timezone).date().replace(day=1)
    statement = draw_up(services().db.read(), services().gateway.log, client, profiles, month)
    if query["format"] == "json":
        return statement
    if query["format"] == "csv":
        name = f"statement-{client}-{statement.month}.csv"
        return spreadsheet(name, formats.COLUMNS, formats.rows(statement))
    nonce = secrets.token_urlsafe()
    policy = f"default-src 'none'; style-src 'nonce-{nonce}'; script-src 'nonce-{nonce}'"
    headers = {"Content-Security-Policy": f"{policy}; frame-ancestors 'none'"}
    return Response(formats.page(statement, nonce), mimetype="text/html", headers=headers)


def _profiles_of(client: str) -> list[Profile]:
    """Deleted ones too. They have no settings left, so only their recorded prices apply."""
    db, store = services().db.read(), services().profiles
    names = sorted({*store.of_client(client), *clients.names(db, client)})
    found = [
        store.find(name) or replace(store.get(DEFAULT), name=name, prices={})
        for name in names
        if caller().sees(name) and clients.client_of(db, store, name) == client
    ]
    if not found:
        raise NotFound(f"No profile belongs to a client named “{client}”.")
    return found
