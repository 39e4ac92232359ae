"""Full-text search of titles and messages."""

from dataclasses import dataclass
from typing import Any

from marshmallow import Schema, fields, validate

from hatstand.api.blueprints import Blueprint
from hatstand.api.context import (
    owners_in,
    services,
)
from hatstand.api.roles import open_to
from hatstand.api.shapes import PageQuery, scope
from hatstand.sessions import backlog, search, store

blueprint = Blueprint("search", __name__)


@dataclass
class Matches:
    message_ids: list[int]


class WordsSchema(Schema):
    q = fields.String(load_default="", validate=validate.Length(max=2000))


class SearchQuerySchema(WordsSchema, PageQuery):
    scope = scope("all")
    limit = fields.Integer(load_default=20, validate=validate.Range(1, 500))


@blueprint.get("/search")
@open_to("view")
@blueprint.arguments(SearchQuerySchema, location="query")
def search_sessions(query: dict[str, Any]) -> search.Results:
    """One result per session: matching titles first, then the newest sessions."""
    owners = owners_in(query["scope"])
    backlog.before_search(services().db, owners)
    with services().db.snapshot() as db:
        return search.find(
            db,
            query["q"],
            owners=owners,
            limit=query["limit"],
            cursor=query["cursor"],
        )


@blueprint.get("/sessions/<session_id>/matches")
@open_to("view")
@blueprint.arguments(WordsSchema, location="query")
def find_in_session(query: dict[str, Any], session_id: str) -> Matches:
    """Every message of one session that matches, oldest first, on any branch."""
    session = store.get(services().db.read(), session_id)
    backlog.before_search(services().db, [session.profile])
    with services().db.snapshot() as db:
        return Matches(search.matches(db, session.id, query["q"]))
