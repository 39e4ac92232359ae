"""A task's sessions (Add Agent and handoff), and the profiles recently launched."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from marshmallow import Schema, fields

from hatstand.api.blueprints import Blueprint
from hatstand.api.board_scope import recent_among
from hatstand.api.context import owners_in, request_profile, services
from hatstand.api.roles import open_to
from hatstand.api.shapes import text
from hatstand.board.recent import RecentProfiles
from hatstand.board.tasks.launches import TaskSession
from hatstand.board.workflows.schemas import LONGEST_PROMPT
from hatstand.sessions import store as sessions
from hatstand.sessions.records import Session
from hatstand.workspace import sharing

blueprint = Blueprint("task_sessions", __name__)


@dataclass
class TaskSessionList:
    sessions: list[TaskSession]


@dataclass
class Draft:
    prompt: str


@dataclass
class Company:
    client: str | None
    seen_by: list[str]


class LaunchSchema(Schema):
    profile = text(200, allow_none=True)
    profile_explicit = fields.Boolean()
    prompt = text(4 * LONGEST_PROMPT, allow_none=True)
    handoff_from = text(200, allow_none=True)


class DraftQuerySchema(Schema):
    handoff_from = text(200, load_default=None)


class QuickChatSchema(Schema):
    profile = text(200, 1, required=True)
    prompt = text(4 * LONGEST_PROMPT, load_default="")


@blueprint.get("/tasks/<task_id>/sessions")
@open_to("view")
def list_task_sessions(task_id: str) -> TaskSessionList:
    """Oldest first."""
    return TaskSessionList(services().board.launches.sessions(task_id))


@blueprint.post("/tasks/<task_id>/sessions", status=201)
@open_to("owner")
@blueprint.arguments(LaunchSchema)
def add_agent(body: dict[str, Any], task_id: str) -> TaskSession:
    """Add a session, and send it `prompt`. With `handoff_from` it takes over from that one."""
    session = services().board.launches.launch(task_id, request_profile().name, **body)
    if not session.run_id:
        services().board.commands.set_up_ahead(task_id, session)
    return session


@blueprint.get("/tasks/<task_id>/company")
@open_to("owner")
def read_company(task_id: str) -> Company:
    """The client whose profiles may join the task, and those of them that know its folder."""
    task = services().board.services.task(task_id)
    row = task.read()
    known = sharing.familiar_with(services().territory, Path(row.repository or row.workspace))
    found = services().profiles.of_client(task.client)
    return Company(task.client, [name for name in found if name in {*known, *task.profiles(row)}])


@blueprint.get("/tasks/<task_id>/prompt")
@open_to("owner")
@blueprint.arguments(DraftQuerySchema, location="query")
def draft_prompt(query: dict[str, Any], task_id: str) -> Draft:
    """A first message for a new session: the step's prompt, or the context of a handoff."""
    return Draft(services().board.launches.draft(task_id, query["handoff_from"]))


@blueprint.post("/tasks/<task_id>/sessions/<session_id>/promote")
@open_to("owner")
def promote_session(task_id: str, session_id: str) -> TaskSession:
    """Make this the session that the workflow drives."""
    return services().board.launches.promote(task_id, session_id)


@blueprint.post("/tasks/<task_id>/sessions/<session_id>/end")
@open_to("owner")
def end_session(task_id: str, session_id: str) -> TaskSession:
    """Stop a session's agent and end the session for good. Its transcript stays."""
    return services().board.launches.end(task_id, session_id)


@blueprint.get("/recent-profiles")
@open_to("view")
def read_recent_profiles() -> RecentProfiles:
    """For each selector, the profiles last launched from it, newest first."""
    return recent_among(services().board.recent.get(), owners_in("all"))


@blueprint.post("/quick-chat", status=201)
@open_to("owner")
@blueprint.arguments(QuickChatSchema)
def start_quick_chat(body: dict[str, Any]) -> Session:
    """Start a session under a chosen profile, send it `prompt`, and remember that choice."""
    profile = services().profiles.get(body["profile"])
    if problem := services().runtimes.problem(profile):
        raise problem
    with services().db.write() as tx:
        session = services().sessions.create(profile)
        if body["prompt"].strip():
            services().runs.send(session.id, body["prompt"])
        session = sessions.get(tx, session.id)
    services().board.recent.record("quick_chat", profile.name)
    return session
