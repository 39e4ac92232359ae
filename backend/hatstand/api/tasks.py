"""Tasks: the board, creating, moving, deciding and archiving."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from flask import Response
from marshmallow import Schema, fields, validate

from hatstand.api.blueprints import Blueprint
from hatstand.api.board_scope import board_scope
from hatstand.api.context import caller, request_profile, services
from hatstand.api.late_replies import reply_later
from hatstand.api.questions import ASKS, ask_about_folders
from hatstand.api.roles import open_to, require
from hatstand.api.shapes import PageQuery, scope, text
from hatstand.api.workflows import WorkflowView, view_of
from hatstand.board.tasks import history, store
from hatstand.board.tasks.cards import CardPage
from hatstand.board.tasks.records import Card, StepCount, TaskDetail
from hatstand.board.workflows import store as workflows
from hatstand.board.workflows.schemas import LONGEST_PROMPT
from hatstand.errors import Forbidden, HatstandError, Invalid
from hatstand.profiles.folders.workspaces import expand_workspace, workspace_paths
from hatstand.profiles.profile import Profile
from hatstand.runtimes.guest_reach import beyond_in_turn
from hatstand.runtimes.protocol import Verdict
from hatstand.workspace.boundary import real
from hatstand.workspace.git import find_checkout

blueprint = Blueprint("tasks", __name__)


@dataclass
class Column:
    step_id: str
    tasks: list[Card]
    next_cursor: str | None


@dataclass
class BoardView:
    workflow: WorkflowView
    columns: list[Column]
    counts: dict[str, StepCount]
    all_counts: dict[str, StepCount]  # With the tasks that `scope` left out. Not for a guest.
    event_cursor: int


class BoardQuerySchema(Schema):
    limit = fields.Integer(load_default=15, validate=validate.Range(1, 500))
    scope = scope("all")


class TaskQuerySchema(PageQuery):
    q = text(500, load_default="")
    step_id = text(200, load_default=None)
    workflow_id = text(200, load_default=None)
    archived = fields.Boolean(load_default=False)
    scope = scope("all")


class TaskEditSchema(Schema):
    title = text(500, 1)
    description = text(LONGEST_PROMPT)
    base_branch = text(250, 1)


class TaskPlaceSchema(Schema):
    workflow_id = text(200, 1, required=True)
    profile = text(200, allow_none=True)
    repository = text(4096, allow_none=True)
    base_branch = text(250, allow_none=True)
    workspace = text(4096, allow_none=True)


class NewTaskSchema(TaskPlaceSchema):
    title = text(500, 1, required=True)
    description = text(LONGEST_PROMPT)
    profile_explicit = fields.Boolean()


class FromStepSchema(Schema):
    from_step_id = text(200, metadata={"description": "Conflict unless the task is still there."})


class MoveSchema(FromStepSchema):
    step_id = text(200, 1, required=True)
    place = text(200, metadata={"description": "`top`, `bottom`, or the id of the task above."})


class TaskDecisionSchema(FromStepSchema):
    decision = fields.String(required=True, validate=validate.OneOf(["allow", "deny"]))
    reason = text(10_000, load_default=None)


class CommentSchema(Schema):
    text = text(10_000, 1, required=True)


@blueprint.get("/workflows/<workflow_id>/board")
@open_to("view")
@blueprint.arguments(BoardQuerySchema, location="query")
def read_board(query: dict[str, Any], workflow_id: str) -> BoardView:
    """The workflow with the top `limit` cards of each step. `GET /tasks?step_id=` has the rest."""
    event_cursor, shown = services().bus.cursor, board_scope(query["scope"])
    with services().db.snapshot() as db:
        workflow = workflows.get(db, workflow_id)
        pages = {
            step.id: services().board.services.cards.in_step(step.id, query["limit"], scope=shown)
            for step in workflow.steps
        }
        counts = store.counts(db, workflow_id, shown.owners)
        all_counts = counts if caller().is_guest else store.counts(db, workflow_id)
    columns = [Column(step_id, page.tasks, page.next_cursor) for step_id, page in pages.items()]
    return BoardView(view_of(workflow), columns, counts, all_counts, event_cursor)


@blueprint.get("/tasks")
@open_to("view")
@blueprint.arguments(TaskQuerySchema, location="query")
def list_tasks(query: dict[str, Any]) -> CardPage:
    """The cards of one step, or a workflow's archived ones, or else the newest that match `q`."""
    cards = services().board.services.cards
    paging = query["limit"], query["cursor"], board_scope(query["scope"])
    if query["step_id"]:
        return cards.in_step(query["step_id"], *paging)
    if not query["archived"]:
        return cards.search(query["q"], query["workflow_id"], *paging)
    if not query["workflow_id"]:
        raise Invalid("Name the workflow whose archived tasks you want.", "workflow_id")
    return cards.archived(query["workflow_id"], *paging)


@blueprint.post("/tasks", status=201)
@blueprint.doc(**ASKS)
@open_to("review")
@blueprint.arguments(NewTaskSchema)
def create_task(body: dict[str, Any]) -> TaskDetail | Response:
    """Put a task in the start step. If its agent cannot start, `hold` says why."""
    under = request_profile().name
    owner = services().profiles.get(body.get("profile") or under)
    if caller().is_guest:
        _check_guests_task(owner, body)
    ask_about_folders(owner, body)
    board, loop = services().board, services().loop.loop
    task = board.tasks.create(under, **body)
    if task.worktree or not (task.repository and task.primary_session_id):
        return task

    async def once_it_has_a_worktree() -> tuple[int, TaskDetail]:
        making = asyncio.run_coroutine_threadsafe(board.folders.make(task.id), loop)
        with suppress(HatstandError):  # Its run meets the same error, and reports it.
            task.worktree = (await asyncio.wrap_future(making)).worktree
        return 201, task

    return reply_later(once_it_has_a_worktree)


def _check_guests_task(profile: Profile, body: dict[str, Any]) -> None:
    if reason := beyond_in_turn(profile, None):
        raise Forbidden(f"Only the owner can give {profile.name} a task, because {reason}.")
    listed = set(map(real, workspace_paths(profile)))
    for field in filter(body.get, ("workspace", "repository")):
        folder = real(named := expand_workspace(profile, body[field]))
        if field == "repository" and folder in listed and (checkout := find_checkout(folder)):
            folder = real(checkout.top)  # Its worktree would hold the whole repository.
        # Named as it is listed, since a link that leads there now could be moved.
        if folder not in listed or str(named) not in workspace_paths(profile):
            raise Forbidden(f"Choose one of the folders that are listed for {profile.name}.")


@blueprint.get("/tasks/<task_id>")
@open_to("view")
def get_task(task_id: str) -> TaskDetail:
    """Read one task."""
    return services().board.tasks.get(task_id)


@blueprint.patch("/tasks/<task_id>")
@open_to("owner")
@blueprint.arguments(TaskEditSchema)
def update_task(changes: dict[str, Any], task_id: str) -> TaskDetail:
    """Change a task's title, its description, or the branch that it is to be merged into."""
    return services().board.tasks.edit(task_id, changes)


@blueprint.delete("/tasks/<task_id>")
@open_to("owner")
def delete_task(task_id: str) -> None:
    """Delete a task and its sessions, after cleaning up its worktree."""
    services().board.archive.delete(task_id)


@blueprint.post("/tasks/<task_id>/move")
@open_to("owner")
@blueprint.arguments(MoveSchema)
def move_task(body: dict[str, Any], task_id: str) -> TaskDetail:
    """Move a task to a step, or with `place` within its own."""
    return services().board.tasks.move(task_id, **body)


@blueprint.post("/tasks/<task_id>/start")
@open_to("owner")
def start_task(task_id: str) -> TaskDetail:
    """Retry the move or the turn that failed, or else send the present step's prompt."""
    return services().board.tasks.start(task_id)


@blueprint.post("/tasks/<task_id>/decision")
@open_to("review")
@blueprint.arguments(TaskDecisionSchema)
def decide_task(body: dict[str, Any], task_id: str) -> TaskDetail:
    """Answer the gate or the loop cap that a task waits at, as its inbox item would."""
    if (hold := store.get(services().db.read(), task_id).hold) and hold.kind != "gate":
        require("owner", "decide anything but a gate")
    verdict = Verdict(body["decision"] == "allow", body["reason"])
    return services().board.tasks.decide(task_id, verdict, body.get("from_step_id"))


@blueprint.post("/tasks/<task_id>/comments", status=201)
@open_to("review")
@blueprint.arguments(CommentSchema)
def comment_on_task(body: dict[str, Any], task_id: str) -> history.Entry:
    """Add a comment to the task's history. It is for people: no agent is told."""
    with services().db.write() as tx:
        services().board.tasks.comment(task_id, body["text"])
        return history.page(tx, task_id, 1, None).entries[0]


@blueprint.post("/tasks/<task_id>/archive")
@open_to("owner")
def archive_task(task_id: str) -> TaskDetail:
    """Take a task off the board, after cleaning up its worktree."""
    services().board.archive.archive(task_id)
    return services().board.tasks.get(task_id)


@blueprint.post("/tasks/<task_id>/restore")
@open_to("owner")
def restore_task(task_id: str) -> TaskDetail:
    """Put an archived task back in its step."""
    services().board.archive.restore(task_id)
    return services().board.tasks.get(task_id)


@blueprint.get("/tasks/<task_id>/history")
@open_to("view")
@blueprint.arguments(PageQuery, location="query")
def read_history(query: dict[str, Any], task_id: str) -> history.HistoryPage:
    """What has happened to a task, newest first."""
    db = services().db.read()
    return history.page(db, store.get(db, task_id).id, **query)
