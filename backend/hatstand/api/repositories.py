"""A repository's commands, and their runs in a task's folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from marshmallow import Schema, fields, validate

from hatstand.api.blueprints import Blueprint
from hatstand.api.context import request_profile, services, visible_profile
from hatstand.api.roles import open_to
from hatstand.api.shapes import text
from hatstand.board.repositories import command_runs
from hatstand.board.repositories.command_runs import CommandRun
from hatstand.board.repositories.settings import Settings
from hatstand.board.repositories.suggestions import Suggestion, suggest
from hatstand.board.tasks import store
from hatstand.errors import Invalid
from hatstand.profiles.folders.workspaces import expand_workspace
from hatstand.profiles.profile import Profile
from hatstand.workspace.git import find_checkout

blueprint = Blueprint("repositories", __name__)

LONGEST_COMMAND = 10_000


@dataclass(frozen=True, kw_only=True)
class RepositoryView(Settings):
    suggested: Suggestion


@dataclass
class TaskCommands:
    path: str  # The folder whose settings the task follows.
    profile: str  # The task's own, under which to read and save those.
    available: list[str]  # The commands that are set.
    runs: list[CommandRun]
    notes: list[str]  # What the worktree lacks, and why.


class RepositoryQuerySchema(Schema):
    path = text(4096, 1, metadata={"description": "By default, the profile's workspace."})
    profile = text(200, 1, metadata={"description": "By default, the request's."})


class RepositorySettingsSchema(RepositoryQuerySchema):
    path = text(4096, 1, required=True)
    setup = text(LONGEST_COMMAND, allow_none=True)
    check = text(LONGEST_COMMAND, allow_none=True)
    dev = text(LONGEST_COMMAND, allow_none=True)
    branch = text(100, allow_none=True)
    timeout = fields.Integer(strict=True, allow_none=True, validate=validate.Range(1, 6 * 3600))


class TaskCommandSchema(Schema):
    name = fields.String(required=True, validate=validate.OneOf(["setup", "check"]))


def _named(given: dict[str, Any]) -> tuple[Profile, Path]:
    profile = visible_profile(given.pop("profile")) if "profile" in given else request_profile()
    return profile, expand_workspace(profile, given.pop("path", profile.workspace.workspace))


@blueprint.get("/repositories")
@open_to("owner")
@blueprint.arguments(RepositoryQuerySchema, location="query")
def read_repository(query: dict[str, Any]) -> RepositoryView:
    """The settings that apply in a folder, and the commands that its lock files suggest."""
    profile, folder = _named(query)
    if not folder.is_dir():
        raise Invalid(f"{folder} is not a folder.", "path")
    settings, checkout = (
        services().board.repositories.of(profile.name, folder),
        find_checkout(folder),
    )
    boundary = services().territory.boundary(profile, checkout.top if checkout else folder)
    return RepositoryView(**vars(settings), suggested=suggest(boundary, Path(settings.path)))


@blueprint.put("/repositories")
@open_to("owner")
@blueprint.arguments(RepositorySettingsSchema)
def save_repository(body: dict[str, Any]) -> Settings:
    """Set a folder's commands for this profile's client. What is left out stays as it was."""
    profile, folder = _named(body)
    return services().board.repositories.save(profile.name, folder, body)


@blueprint.get("/tasks/<task_id>/commands")
@open_to("view")
def read_task_commands(task_id: str) -> TaskCommands:
    """The latest run of set-up and of the check, with their output so far."""
    db = services().db.read()
    task = store.get(db, task_id)
    settings = services().board.repositories.of_task(task)
    return TaskCommands(
        settings.path,
        task.profile,
        [name for name in ("setup", "check", "dev") if getattr(settings, name)],
        command_runs.of_task(db, task_id),
        task.preparation.notes if task.preparation and task.worktree else [],
    )


@blueprint.post("/tasks/<task_id>/commands")
@open_to("owner")
@blueprint.arguments(TaskCommandSchema)
def run_task_command(body: dict[str, Any], task_id: str) -> None:
    """Start set-up or the check. The event `task_output` tells of its progress."""
    services().board.commands.run_again(task_id, body["name"])


@blueprint.post("/tasks/<task_id>/commands/stop")
@open_to("owner")
def stop_task_command(task_id: str) -> None:
    """Stop the set-up or the check that is running."""
    services().board.commands.stop(task_id)
