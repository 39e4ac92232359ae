"""What a profile has spent."""

from typing import Any

from flask import Response
from marshmallow import Schema, fields, validate

from hatstand.api.blueprints import Blueprint
from hatstand.api.context import request_profile, services
from hatstand.api.downloads import spreadsheet
from hatstand.api.roles import open_to
from hatstand.runs import usage

blueprint = Blueprint("usage", __name__)

COLUMNS = ("day", "model", "session_id", "session", *usage.AMOUNTS)


class UsageQuerySchema(Schema):
    days = fields.Integer(load_default=30, validate=validate.Range(1, 366))
    month = fields.Date(
        "%Y-%m", load_default=None, metadata={"description": "`2027-01`, in place of `days`."}
    )
    format = fields.String(load_default="json", validate=validate.OneOf(["json", "csv"]))


@blueprint.get("/usage")
@open_to("owner")
@blueprint.arguments(UsageQuerySchema, location="query")
@blueprint.alt_response(200, schema={"type": "string"}, content_type="text/csv", success=True)
def read_usage(query: dict[str, Any]) -> usage.UsageReport | Response:
    """Tokens and cost by day, model and session. A cost of null is unknown.

    `format=csv` gives a line for each day, session and model.
    """
    db, profile = services().db.read(), request_profile()
    period = usage.period_of(profile, query["days"], query["month"])
    if query["format"] == "json":
        return usage.report(db, profile, period)
    rows = ([line[name] for name in COLUMNS] for line in usage.lines(db, profile, period))
    return spreadsheet(f"usage-{profile.name}-{period[0]}-{period[1]}.csv", COLUMNS, rows)
