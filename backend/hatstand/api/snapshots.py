"""What the page is told of profiles: a summary of each, and all that it shows of one."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass, replace

from hatstand.access.callers import Caller
from hatstand.access.visibility import shown_items
from hatstand.api.context import caller, owners_in, services, visible_profile
from hatstand.profiles import clients
from hatstand.profiles.endpoints.models import default_provider
from hatstand.profiles.folders import workspaces
from hatstand.profiles.folders.workspaces import ListedWorkspace
from hatstand.profiles.profile import Profile
from hatstand.profiles.settings import overview
from hatstand.profiles.settings.overview import KeyStatus
from hatstand.runtimes.protocol import AgentInfo, ModelOption
from hatstand.runtimes.registry import Runtimes
from hatstand.sessions import projects
from hatstand.sessions import store as sessions
from hatstand.sessions.projects import Project
from hatstand.sessions.records import Session
from hatstand.sessions.store import SessionPage


@dataclass(frozen=True)
class ProfileSummary:
    name: str
    client: str | None
    default_model: str | None
    default_provider: str | None
    default_workspace: str
    ready: bool
    problem: str | None
    problem_field: str | None
    enabled: bool
    key: KeyStatus
    can_dictate: bool
    hue: int
    logo: str
    agent: AgentInfo
    version: str


@dataclass
class ClientView:
    sessions: SessionPage
    inbox_count: int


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
    client_view: ClientView | None  # Under a client's profile.
    asks_about_clients: bool
    caller: Caller
    event_cursor: int


def summary(profile: Profile) -> ProfileSummary:
    return summaries([profile])[0]


def summaries(profiles: Iterable[Profile]) -> list[ProfileSummary]:
    """Beside its settings, only its folder and an external agent can change a summary."""
    runtimes = services().runtimes
    found = [
        _summarise(runtimes, each)
        if each.runtime.type != "builtin" or workspaces.workspace_problem(each)
        else _summarise_once(runtimes, each)
        for each in profiles
        if caller().sees(each.name)
    ]
    return list(map(_without_settings, found)) if caller().is_guest else found


def _without_settings(full: ProfileSummary) -> ProfileSummary:
    problem = full.problem and "This profile is not ready. Its owner can see why."
    agent = replace(full.agent, sign_in=None)
    return replace(
        full,
        problem=problem,
        problem_field=None,
        can_dictate=False,
        key=KeyStatus(False),
        agent=agent,
    )


def _summarise(runtimes: Runtimes, profile: Profile) -> ProfileSummary:
    runtime, problem = runtimes.of(profile), runtimes.problem(profile)
    agent, provider = runtime.describe(profile), default_provider(profile)
    return ProfileSummary(
        name=profile.name,
        client=profile.client,
        default_model=profile.default_model,
        default_provider=provider,
        default_workspace=profile.workspace.workspace,
        ready=problem is None,
        problem=profile.mask(problem.message) if problem else None,
        problem_field=problem.field if problem else None,
        enabled=profile.enabled,
        key=overview.key_status(profile, provider),
        can_dictate=profile.transcription_model is not None,
        hue=profile.hue,
        logo=provider if provider and runtime is runtimes.builtin else agent.logo,
        agent=agent,
        version=profile.version,
    )


_summarise_once = functools.lru_cache(1024)(_summarise)  # Every switch lists every profile.


def _client_view(profile: Profile, everyone: Iterable[Profile]) -> ClientView | None:
    if not profile.client or caller().is_guest:
        return None
    owners = [each.name for each in everyone if each.client == profile.client]
    return ClientView(sessions.page(services().db.read(), owners), services().inbox.count(owners))


def snapshot(name: str) -> Switch:
    event_cursor, store, db = services().bus.cursor, services().profiles, services().db.read()
    profile = visible_profile(name)
    own_owners, all_owners = (owners_in(each, profile) for each in ("profile", "all"))
    store.follow(profile, "profiles", workspaces.unordered)
    everyone = store.list()
    profiles = {each.name: each for each in summaries(everyone)}
    folders, own = workspaces.list_workspaces(profile), sessions.page(db, own_owners)
    return Switch(
        profiles=list(profiles.values()),
        active=profile.name,
        profile=profiles.get(profile.name) or summary(profile),
        default_model=profile.default_model,
        default_workspace=profile.workspace.workspace,
        models=services().runtimes.of(profile).models(profile),
        workspaces=folders.workspaces,
        last_workspace=folders.last,
        sessions=own.sessions,
        next_cursor=own.next_cursor,
        all_sessions=sessions.page(db, all_owners),
        projects=projects.visible(db, own_owners),
        inbox_count=services().inbox.count(all_owners, shown_items(db, caller())),
        client_view=_client_view(profile, everyone),
        asks_about_clients=not caller().is_guest and clients.should_ask(db, everyone),
        caller=caller(),
        event_cursor=event_cursor,
    )
