"""Profiles: list, create, change, clone, delete, and switch."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from flask import request
from flask_smorest import Blueprint
from marshmallow import Schema, fields

from hatstand.api.context import PROFILE_HEADER, request_profile, request_profile_name, services
from hatstand.api.profile_schemas import NewProfileSchema, ProfileChangesSchema
from hatstand.api.shapes import shape, text
from hatstand.archives import retirement
from hatstand.profiles import editing, overview, workspaces
from hatstand.profiles.overview import KeyStatus, Overview
from hatstand.profiles.profile import Profile
from hatstand.profiles.workspaces import ListedWorkspace
from hatstand.runtimes.protocol import AgentInfo, ModelOption
from hatstand.runtimes.registry import Runtimes
from hatstand.schedules import store as jobs
from hatstand.sessions import projects
from hatstand.sessions import store as sessions
from hatstand.sessions.projects import Project
from hatstand.sessions.records import Session
from hatstand.sessions.store import SessionPage
from hatstand.storage.database import new_id

blueprint = Blueprint("profiles", __name__)


@dataclass(frozen=True)
class ProfileSummary:
    name: str
    default_model: str | None
    default_provider: str | None
    default_workspace: str
    ready: bool
    problem: str | None
    problem_field: str | None
    enabled: bool
    key: KeyStatus
    hue: int
    logo: str
    agent: AgentInfo
    version: str


@dataclass
class ProfileList:
    profiles: list[ProfileSummary]
    active: str


@dataclass
class Switch:
    profiles: list[ProfileSummary]
    active: str
    profile: ProfileSummary
    default_model: str | None
    default_workspace: str
    models: list[ModelOption]
    workspaces: list[ListedWorkspace]
    last_workspace: str | None
    sessions: list[Session]
    next_cursor: str | None
    all_sessions: SessionPage
    projects: list[Project]
    inbox_count: int
    event_cursor: int


class ProfileNameSchema(Schema):
    name = text(200, required=True)


class CloneSchema(ProfileNameSchema):
    keys = fields.Boolean(load_default=False)
    memory = fields.Boolean(load_default=False)
    schedules = fields.Boolean(load_default=False)


def _summary(profile: Profile) -> ProfileSummary:
    return _summaries([profile])[0]


def _summaries(profiles: Iterable[Profile]) -> list[ProfileSummary]:
    """Beside its settings, only its folder and an external agent can change a summary."""
    runtimes = services().runtimes
    return [
        _summarise.__wrapped__(runtimes, each)
        if each.runtime.type != "builtin" or workspaces.workspace_problem(each)
        else _summarise(runtimes, each)
        for each in profiles
    ]


@functools.lru_cache(maxsize=1024)  # Every switch lists every profile.
def _summarise(runtimes: Runtimes, profile: Profile) -> ProfileSummary:
    runtime, problem = runtimes.of(profile), runtimes.problem(profile)
    agent, (provider, key) = runtime.describe(profile), overview.provider_and_key(profile)
    return ProfileSummary(
        name=profile.name,
        default_model=profile.default_model,
        default_provider=provider,
        default_workspace=profile.workspace.workspace,
        ready=problem is None,
        problem=profile.mask(problem.message) if problem else None,
        problem_field=problem.field if problem else None,
        enabled=profile.enabled,
        key=key,
        hue=profile.hue,
        logo=provider if provider and runtime is runtimes.builtin else agent.logo,
        agent=agent,
        version=profile.version,
    )


@blueprint.get("/profiles")
@blueprint.response(200, shape(ProfileList))
def list_profiles() -> ProfileList:
    """`active` is the profile that this request is under."""
    return ProfileList(_summaries(services().profiles.list()), request_profile_name())


@blueprint.post("/profiles")
@blueprint.arguments(NewProfileSchema)
@blueprint.response(201, shape(ProfileSummary))
def create_profile(body: dict[str, Any]) -> ProfileSummary:
    """A key goes to the profile's .env, and is never sent back."""
    draft = editing.new_draft(services().profiles, body.pop("name"), body)
    return _summary(retirement.create_profile(services(), draft))


@blueprint.get("/profiles/<name>")
@blueprint.response(200, shape(ProfileSummary))
def get_profile(name: str) -> ProfileSummary:
    """Its defaults, and why it is not ready if it is not."""
    return _summary(services().profiles.get(name))


@blueprint.patch("/profiles/<name>")
@blueprint.arguments(ProfileChangesSchema)
@blueprint.response(200, shape(ProfileSummary))
def update_profile(changes: dict[str, Any], name: str) -> ProfileSummary:
    """Change the settings given. Existing sessions keep their model and workspace."""
    return _summary(editing.update(services().profiles, name, changes))


@blueprint.get("/profiles/<name>/settings")
@blueprint.response(200, shape(Overview))
def get_settings(name: str) -> Overview:
    """The settings as written, with keys hidden. 409 while a file is broken."""
    return overview.overview(editing.open_draft(services().profiles, name))


@blueprint.delete("/profiles/<name>")
@blueprint.response(204)
def delete_profile(name: str) -> None:
    """Move it to the trash. Its sessions stay readable and its schedules stop."""
    retirement.delete_profile(services(), name)


@blueprint.post("/profiles/<name>/restore")
@blueprint.response(200, shape(ProfileSummary))
def restore_profile(name: str) -> ProfileSummary:
    """Bring a deleted profile back from the trash."""
    return _summary(retirement.restore_profile(services(), name))


@blueprint.post("/profiles/<name>/clone")
@blueprint.arguments(CloneSchema)
@blueprint.response(201, shape(ProfileSummary))
def clone_profile(body: dict[str, Any], name: str) -> ProfileSummary:
    """Copy settings, persona and skills. Keys, memory and (paused) schedules only if asked."""
    draft = editing.cloned_draft(services().profiles, name, body["name"], keys=body["keys"])
    copies = ["SOUL.md", "skills", *(["memories"] if body["memory"] else [])]
    source = services().profiles.get(name).folder
    clone = retirement.create_profile(services(), draft, [source / each for each in copies])
    for job in jobs.of_profile(services().db.read(), name) if body["schedules"] else ():
        services().schedules.create(replace(job, id=new_id(), profile=clone.name, paused=True))
    return _summary(clone)


@blueprint.post("/profile/switch")
@blueprint.arguments(ProfileNameSchema)
@blueprint.response(200, shape(Switch))
def switch_profile(body: dict[str, Any]) -> Switch:
    """All that a page shows of a profile. Without the profile header, it is also remembered."""
    event_cursor, store, db = services().bus.cursor, services().profiles, services().db.read()
    profile = store.get(body["name"])
    if header := request.headers.get(PROFILE_HEADER):
        if header != profile.name:
            request_profile()
    else:
        store.remember(profile.name)
    store.follow(profile, "profiles", workspaces.unordered)
    profiles = {each.name: each for each in _summaries(store.list())}
    folders, own = workspaces.list_workspaces(profile), sessions.page(db, profile.name)
    return Switch(
        profiles=list(profiles.values()),
        active=profile.name,
        profile=profiles.get(profile.name) or _summary(profile),
        default_model=profile.default_model,
        default_workspace=profile.workspace.workspace,
        models=services().runtimes.of(profile).models(profile),
        workspaces=folders.workspaces,
        last_workspace=folders.last,
        sessions=own.sessions,
        next_cursor=own.next_cursor,
        all_sessions=sessions.page(db),
        projects=projects.visible(db, profile.name),
        inbox_count=services().inbox.count(),
        event_cursor=event_cursor,
    )
