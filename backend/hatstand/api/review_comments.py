"""Comments on the lines of a task's diff."""

from dataclasses import dataclass
from typing import Any

from marshmallow import Schema, fields, validate

from hatstand.api.blueprints import Blueprint
from hatstand.api.context import caller, services
from hatstand.api.roles import open_to
from hatstand.api.shapes import text
from hatstand.board.reviews.comments import MOST_COMMENTS, Commenter, ReviewComment, Reviews
from hatstand.runs.store import Run

blueprint = Blueprint("review_comments", __name__)

LONGEST_COMMENT = 10_000


@dataclass
class ReviewComments:
    comments: list[ReviewComment]


class NewCommentSchema(Schema):
    path = text(4096, 1, required=True)
    line = fields.Integer(required=True, strict=True, validate=validate.Range(1, 10**9))
    side = fields.String(validate=validate.OneOf(["old", "new"]))
    quote = fields.String(metadata={"description": "The line as you saw it. It may have moved."})
    text = text(LONGEST_COMMENT, 1, required=True)


class CommentChangesSchema(Schema):
    text = text(LONGEST_COMMENT, 1)
    resolved = fields.Boolean()


class ChosenCommentsSchema(Schema):
    comments = fields.List(
        text(100), load_default=None, validate=validate.Length(max=MOST_COMMENTS)
    )


def _reviews() -> Reviews:
    return Reviews(services().board.services, services().board.changes)


def _commenter() -> Commenter:
    return Commenter(caller().name, caller().token_id)


@blueprint.get("/tasks/<task_id>/review-comments")
@open_to("view")
def list_comments(task_id: str) -> ReviewComments:
    """Oldest first, each with the place that its line has in the diff now."""
    return ReviewComments(_reviews().of(task_id, _commenter()))


@blueprint.post("/tasks/<task_id>/review-comments", status=201)
@open_to("review")
@blueprint.arguments(NewCommentSchema)
def add_comment(body: dict[str, Any], task_id: str) -> ReviewComment:
    """Comment on a line of the diff. A removed line is on the `old` side."""
    return _reviews().add(task_id, _commenter(), **body)


@blueprint.patch("/tasks/<task_id>/review-comments/<comment_id>")
@open_to("review")
@blueprint.arguments(CommentChangesSchema)
def change_comment(body: dict[str, Any], task_id: str, comment_id: str) -> ReviewComment:
    """Resolve or reopen a comment, or reword your own."""
    return _reviews().change(task_id, comment_id, _commenter(), **body)


@blueprint.delete("/tasks/<task_id>/review-comments/<comment_id>")
@open_to("review")
def delete_comment(task_id: str, comment_id: str) -> None:
    """A guest can delete only their own."""
    _reviews().delete(task_id, comment_id, _commenter())


@blueprint.post("/tasks/<task_id>/review-comments/send", status=202)
@open_to("owner")
@blueprint.arguments(ChosenCommentsSchema)
def send_comments(body: dict[str, Any], task_id: str) -> Run:
    """Send the open comments that are new, or those of them named, to the agent as one message."""
    return _reviews().send(task_id, _commenter(), body["comments"])
