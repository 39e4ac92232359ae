"""A task's changes, and the commit, merge and cleanup of its worktree."""

from typing import Any

from marshmallow import Schema

from hatstand.api.blueprints import Blueprint
from hatstand.api.context import services
from hatstand.api.files import FileQuery
from hatstand.api.roles import open_to
from hatstand.api.shapes import text
from hatstand.board.repositories.changes import TaskChanges
from hatstand.board.repositories.folders import Cleanup, Commit
from hatstand.board.tasks import store
from hatstand.workspace.diffs import FileDiff

blueprint = Blueprint("task_worktrees", __name__)


class CommitMessageSchema(Schema):
    message = text(10_000, load_default=None)


class ConfirmationSchema(Schema):
    confirm = text(100, load_default=None)


@blueprint.get("/tasks/<task_id>/changes")
@open_to("view")
def list_task_changes(task_id: str) -> TaskChanges:
    """The files that differ from the base branch, committed or not."""
    return services().board.unmerged.changes(task_id)


@blueprint.get("/tasks/<task_id>/diff")
@open_to("view")
@blueprint.arguments(FileQuery, location="query")
def read_task_diff(query: dict[str, Any], task_id: str) -> FileDiff:
    """The diff of one changed file."""
    task = store.get(services().db.read(), task_id)
    return services().board.changes.diff(task, query["path"])


@blueprint.post("/tasks/<task_id>/commit")
@open_to("owner")
@blueprint.arguments(CommitMessageSchema)
def commit_task(body: dict[str, Any], task_id: str) -> Commit:
    """Commit all that is uncommitted in the worktree, by default under the task's title."""
    return services().board.folders.commit(task_id, body["message"])


@blueprint.post("/tasks/<task_id>/merge")
@open_to("owner")
def merge_task(task_id: str) -> Commit:
    """Merge into the base branch. A conflict gets 409 with its `files`, and changes nothing."""
    return services().board.folders.merge(task_id)


@blueprint.post("/tasks/<task_id>/cleanup")
@open_to("owner")
@blueprint.arguments(ConfirmationSchema)
def clean_up_task(body: dict[str, Any], task_id: str) -> Cleanup:
    """Remove the worktree. Uncommitted files get 409, with a `confirm` code to accept that."""
    return services().board.folders.clean_up(task_id, body["confirm"])
