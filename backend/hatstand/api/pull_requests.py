"""A task's branch on its forge, and its pull request."""

from typing import Any, get_args

from marshmallow import Schema, fields, validate

from hatstand.api.blueprints import Blueprint
from hatstand.api.context import request_profile_name, services
from hatstand.api.roles import open_to
from hatstand.api.shapes import text
from hatstand.board.pull_requests.branches import BranchUpdate
from hatstand.board.pull_requests.pulls import PullDraft, TaskOnForge
from hatstand.forges.interface import MergeMethod
from hatstand.runs.store import Run

blueprint = Blueprint("pull_requests", __name__)

LONGEST_TEXT = 60_000  # GitHub takes 65,536 characters.


class PushSchema(Schema):
    project = text(500, load_default=None)
    replace_own = fields.Boolean(
        load_default=False,
        metadata={"description": "After 409 `rewritten`: replace what Hatstand itself pushed."},
    )


class NewPullRequestSchema(PushSchema):
    title = text(250)
    description = text(LONGEST_TEXT)
    draft = fields.Boolean()


class UpdateSchema(Schema):
    source = fields.String(load_default="local", validate=validate.OneOf(["local", "forge"]))
    hand_over = fields.Boolean(load_default=False)


class FeedbackSchema(Schema):
    checks = fields.List(text(1000), load_default=None, metadata={"description": "By name."})
    comments = fields.List(text(100), load_default=None, metadata={"description": "By id."})


class PullReplySchema(Schema):
    comment = text(100, 1, required=True)
    text = text(LONGEST_TEXT, 1, required=True)


class PullMergeSchema(Schema):
    method = fields.String(load_default="merge", validate=validate.OneOf(get_args(MergeMethod)))
    head = text(64, load_default=None, metadata={"description": "The commit that you reviewed."})


def _on_forge(task_id: str) -> TaskOnForge:
    return services().forge.pulls.of(task_id, request_profile_name())


@blueprint.get("/tasks/<task_id>/pull-request")
@open_to("view")
def read_pull_request(task_id: str) -> TaskOnForge:
    """The task's issue and pull request, as the forge last reported them."""
    return _on_forge(task_id)


@blueprint.get("/tasks/<task_id>/pull-request/draft")
@open_to("owner")
def draft_pull_request(task_id: str) -> PullDraft:
    """A title and a description, and where they would go."""
    return services().forge.pulls.draft(task_id, request_profile_name())


@blueprint.post("/tasks/<task_id>/push")
@open_to("owner")
@blueprint.arguments(PushSchema)
def push_task(body: dict[str, Any], task_id: str) -> TaskOnForge:
    """Push the task's commits to its branch on the forge. Nobody else's are ever overwritten."""
    services().forge.pulls.push(task_id, request_profile_name(), **body)
    return _on_forge(task_id)


@blueprint.post("/tasks/<task_id>/update")
@open_to("owner")
@blueprint.arguments(UpdateSchema)
def update_from_base(body: dict[str, Any], task_id: str) -> BranchUpdate:
    """Merge the base branch in. A conflict gets 409, or with `hand_over` goes to the agent."""
    return services().forge.branches.update(task_id, request_profile_name(), **body)


@blueprint.post("/tasks/<task_id>/pull-request")
@open_to("owner")
@blueprint.arguments(NewPullRequestSchema)
def open_pull_request(body: dict[str, Any], task_id: str) -> TaskOnForge:
    """Push, and open a pull request unless one is open. What is left out is drafted."""
    services().forge.pulls.open(task_id, request_profile_name(), **body)
    return _on_forge(task_id)


@blueprint.post("/tasks/<task_id>/pull-request/refresh")
@open_to("owner")
def refresh_pull_request(task_id: str) -> TaskOnForge:
    """Ask the forge now."""
    services().forge.pulls.refresh(task_id)
    return _on_forge(task_id)


@blueprint.post("/tasks/<task_id>/pull-request/send", status=202)
@open_to("owner")
@blueprint.arguments(FeedbackSchema)
def send_feedback(body: dict[str, Any], task_id: str) -> Run:
    """Send failing checks and comments to the agent: those named, else all that it has not had."""
    return services().forge.pulls.send_back(task_id, **body)


@blueprint.post("/tasks/<task_id>/pull-request/replies")
@open_to("owner")
@blueprint.arguments(PullReplySchema)
def reply_on_forge(body: dict[str, Any], task_id: str) -> TaskOnForge:
    """Answer a comment on the forge."""
    services().forge.pulls.reply(task_id, body["comment"], body["text"])
    return _on_forge(task_id)


@blueprint.post("/tasks/<task_id>/pull-request/merge")
@open_to("owner")
@blueprint.arguments(PullMergeSchema)
def merge_pull_request(body: dict[str, Any], task_id: str) -> TaskOnForge:
    """Merge on the forge, which finishes the task."""
    services().forge.pulls.merge(task_id, **body)
    return _on_forge(task_id)
