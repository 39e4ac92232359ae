"""A profile's account on its forge, and the tasks that come from its issues."""

from dataclasses import dataclass
from typing import Any

from marshmallow import Schema, fields, validate

from hatstand.api.blueprints import Blueprint
from hatstand.api.context import request_profile, services
from hatstand.api.questions import ASKS, ask_about_folders
from hatstand.api.roles import open_to
from hatstand.api.shapes import text
from hatstand.api.tasks import TaskPlaceSchema
from hatstand.board.pull_requests.issues import IssueWatch
from hatstand.board.tasks.records import TaskDetail
from hatstand.forges.accounts import account_of

blueprint = Blueprint("forge", __name__)


@dataclass
class ForgeUser:
    site: str
    user: str


@dataclass
class IssueWatches:
    watches: list[IssueWatch]


class IssueTaskSchema(TaskPlaceSchema):
    url = text(2000, 1, required=True)


class NewIssueWatchSchema(Schema):
    workflow_id = text(200, 1, required=True)
    label = fields.String(
        required=True,
        validate=validate.Regexp(
            r"(?!\s*\Z)[^,\0]{1,200}\Z", error="Give one label, with no comma."
        ),
    )
    repository = text(4096, 1, required=True)
    project = text(500, allow_none=True)
    base_branch = text(250, allow_none=True)


@blueprint.post("/forge/check")
@open_to("owner")
def check_forge() -> ForgeUser:
    """Ask the profile's forge whose token it has."""
    account = account_of(request_profile())
    with services().forge.forges.open(account) as forge:
        return ForgeUser(account.site, forge.user())


@blueprint.post("/issue-tasks", status=201)
@blueprint.doc(**ASKS)
@open_to("owner")
@blueprint.arguments(IssueTaskSchema)
def create_task_from_issue(body: dict[str, Any]) -> TaskDetail:
    """Make a task from an issue. It waits at a gate until a person lets it start."""
    profile = services().profiles.get(body.pop("profile", None) or request_profile().name)
    ask_about_folders(profile, body)
    return services().forge.issues.create_task(profile, **body)


@blueprint.get("/issue-watches")
@open_to("owner")
def list_issue_watches() -> IssueWatches:
    """The labels that this profile watches for."""
    return IssueWatches(services().forge.issues.watches(request_profile().name))


@blueprint.post("/issue-watches", status=201)
@blueprint.doc(**ASKS)
@open_to("owner")
@blueprint.arguments(NewIssueWatchSchema)
def watch_issues(body: dict[str, Any]) -> IssueWatch:
    """Make a task of each open issue with a label, now and every five minutes."""
    ask_about_folders(request_profile(), body)
    return services().forge.issues.watch(request_profile(), **body)


@blueprint.post("/issue-watches/<watch_id>/check")
@open_to("owner")
def check_issue_watch(watch_id: str) -> IssueWatch:
    """Look for new issues now. A failure is in `problem`."""
    return services().forge.issues.check(watch_id)


@blueprint.delete("/issue-watches/<watch_id>")
@open_to("owner")
def delete_issue_watch(watch_id: str) -> None:
    """Stop watching. Its tasks stay."""
    services().forge.issues.unwatch(watch_id)
