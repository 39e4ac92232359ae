"""Splitting a task into subtasks, and the order in which they start."""

from dataclasses import dataclass
from typing import Any

from marshmallow import Schema, ValidationError, fields, validate

from hatstand.api.blueprints import Blueprint
from hatstand.api.board_scope import board_scope
from hatstand.api.context import services
from hatstand.api.roles import open_to
from hatstand.api.shapes import text
from hatstand.board.tasks import store
from hatstand.board.tasks.records import Card, TaskDetail
from hatstand.board.tasks.subtasks import MOST_SUBTASKS, Part
from hatstand.board.workflows.schemas import LONGEST_PROMPT

blueprint = Blueprint("subtasks", __name__)

AT_MOST = validate.Length(max=MOST_SUBTASKS)


@dataclass
class SubtaskList:
    subtasks: list[Card]


def _place_or_id(value: object) -> None:
    if type(value) not in (int, str):
        raise ValidationError("Must be a place in this list, from 1, or a subtask's id.")


class SubtaskSchema(Schema):
    title = text(500, 1, required=True)
    description = text(LONGEST_PROMPT)
    after = fields.List(
        fields.Raw(validate=_place_or_id),
        validate=AT_MOST,
        metadata={"description": "Places in this list, from 1, or ids of existing subtasks."},
    )


class SplitSchema(Schema):
    subtasks = fields.List(fields.Nested(SubtaskSchema), required=True, validate=AT_MOST)


class WaitsSchema(Schema):
    after = fields.List(text(200, 1), required=True, validate=AT_MOST)


@blueprint.get("/tasks/<task_id>/subtasks")
@open_to("view")
def list_subtasks(task_id: str) -> SubtaskList:
    """A task's subtasks, oldest first. Archived ones are included."""
    store.get(services().db.read(), task_id)
    return SubtaskList(services().board.services.cards.subtasks(task_id, board_scope("all")))


@blueprint.post("/tasks/<task_id>/subtasks", status=201)
@open_to("owner")
@blueprint.arguments(SplitSchema)
def split_task(body: dict[str, Any], task_id: str) -> SubtaskList:
    """Add subtasks, all or none. Those that wait for nothing start at once."""
    parts = [Part(**each) for each in body["subtasks"]]
    return SubtaskList(services().board.subtasks.split(task_id, parts))


@blueprint.put("/tasks/<task_id>/waits")
@open_to("owner")
@blueprint.arguments(WaitsSchema)
def set_waits(body: dict[str, Any], task_id: str) -> TaskDetail:
    """Replace the subtasks that this one waits for. With none, it starts."""
    services().board.subtasks.wait_for(task_id, body["after"])
    return services().board.tasks.get(task_id)
