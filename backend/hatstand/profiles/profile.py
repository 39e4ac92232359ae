"""A profile as its files stood at one moment. Fields that may hold a key stay out of `repr`.

A field annotated with a kind, such as `Flag()`, is a plain setting. That one line has it read from
config.yaml, accepted by the API, saved, and shown in the overview.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from hatstand.errors import NotReady
from hatstand.profiles.settings.hosts import parse_entry
from hatstand.profiles.settings.kinds import (
    Choice,
    Choices,
    Flag,
    FlagOrAsk,
    Folders,
    Grants,
    Group,
    Label,
    Names,
    Number,
    Secret,
    Site,
    Text,
    TimeZone,
    Urls,
    Variables,
    local_zone,
)
from hatstand.profiles.settings.mcp import McpServer as McpServer

DEFAULT = "default"
MASK = "[hidden key]"
SEARCH_SITES = {
    "duckduckgo": "https://html.duckduckgo.com",
    "searxng": None,
    "brave": "https://api.search.brave.com",
    "tavily": "https://api.tavily.com",
}
NOTIFY_TOPICS = ("approvals", "gates", "failures", "long_runs")


def longest_first(secrets: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(secrets), key=len, reverse=True))


def mask(text: str, secrets: Iterable[str]) -> str:
    """`secrets` come longest first, so that one which contains another goes whole."""
    for secret in secrets:
        text = text.replace(secret, MASK)
    return text


@dataclass(frozen=True, kw_only=True, repr=False)
class ProviderSettings:
    """What one place in config.yaml, named by `setting`, says about an endpoint."""

    setting: str
    names: tuple[str, ...] = ()
    base_url: str | None = None
    api_key: str | None = None
    key_env: str | None = None
    key_variable: str | None = None  # Set when `api_key` is written as one `${VARIABLE}`.
    api_mode: str | None = None
    default_model: str | None = None
    models: tuple[str, ...] = ()
    context_lengths: Mapping[str, int] = field(default_factory=dict)  # By model id.
    headers: Mapping[str, str] = field(default_factory=dict)
    problem: NotReady | None = None


@dataclass(frozen=True, kw_only=True)
class ModelSettings:
    """The default model or a fallback, with the endpoint fields written beside it."""

    id: str | None
    provider: str | None
    endpoint: ProviderSettings
    context_length: int | None = None
    problem: NotReady | None = None


@dataclass(frozen=True, kw_only=True)
class RuntimeSettings:
    type: Literal["builtin", "acp"] = "builtin"
    preset: str | None = None
    command: tuple[str, ...] = ()
    prefix: tuple[str, ...] = ()
    folders: Mapping[str, str] = field(default_factory=dict)  # Here -> as the agent names it.
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    mode: str | None = None
    options: Mapping[str, str] = field(default_factory=dict)
    sandbox: bool = True

    @property
    def wants_sandbox(self) -> bool:
        """Behind a prefix the agent runs elsewhere, such as on another machine."""
        return self.sandbox and not self.prefix


@dataclass(frozen=True, kw_only=True)
class Limits:
    memory_mb: Annotated[int, Number(64, whole=True)] = 4096
    processes: Annotated[int, Number(16, whole=True)] = 1024
    tmp_mb: Annotated[int, Number(1, whole=True)] = 2048


@dataclass(frozen=True, kw_only=True)
class Sandbox:
    network: Annotated[bool | None, FlagOrAsk()] = None  # For a host that is not listed. None asks.
    hosts: Annotated[tuple[str, ...], Names(parse_entry)] = ()
    limits: Annotated[Limits, Group()] = Limits()
    # Agents and MCP servers may start even where bubblewrap does not work.
    allow_missing: Annotated[bool, Flag()] = False
    read_only: Annotated[tuple[Path, ...], Folders()] = ()
    writable: Annotated[tuple[Path, ...], Folders()] = ()
    path: Annotated[tuple[Path, ...], Folders()] = ()
    env: Annotated[Mapping[str, str], Variables()] = field(default_factory=dict, repr=False)


@dataclass(frozen=True, kw_only=True)
class ForgeSettings:
    type: Annotated[str | None, Choice(("github", "gitlab", "gitea", "forgejo"))] = None
    url: Annotated[str | None, Site()] = None
    token: Annotated[str | None, Secret()] = field(default=None, repr=False)

    @property
    def site(self) -> str | None:
        public = {"github": "https://github.com", "gitlab": "https://gitlab.com"}
        return self.url or public.get(self.type or "")


@dataclass(frozen=True, kw_only=True)
class SearchSettings:
    service: Annotated[str, Choice(tuple(SEARCH_SITES))] = "duckduckgo"
    url: Annotated[str | None, Site()] = None
    api_key: Annotated[str | None, Secret()] = field(default=None, repr=False)

    @property
    def site(self) -> str | None:
        return self.url or SEARCH_SITES[self.service]


@dataclass(frozen=True)
class Budget:
    daily_tokens: Annotated[int | None, Number(whole=True)] = None
    daily_usd: Annotated[float | None, Number()] = None


@dataclass(frozen=True)
class Price:
    """US dollars for a million tokens. Without a price of their own, cached ones cost `input`."""

    input: float
    output: float
    cached_input: float | None = None


@dataclass(frozen=True)
class Workspace:
    """A default workspace, and the setting it came from (`profile` for the profile's own)."""

    workspace: str
    source: str


@dataclass(frozen=True, kw_only=True, eq=False)
class Profile:
    name: str
    folder: Path
    version: str  # Changes whenever config.yaml or .env does.
    errors: tuple[NotReady, ...]  # Broken files and settings, any of which stops everything.
    warnings: tuple[str, ...]
    enabled: Annotated[bool, Flag()] = True
    hue: int
    client: Annotated[str | None, Label()] = None  # None for the person's own profiles.

    variables: Mapping[str, str] = field(repr=False)
    own_variables: Mapping[str, str] = field(repr=False)  # From .env and `inherit_env` alone.
    saved_variables: frozenset[str]  # The names that .env sets.
    secrets: tuple[str, ...] = field(repr=False)

    model: ModelSettings
    fallback_models: tuple[ModelSettings, ...]
    entries: Mapping[str, ProviderSettings]  # By provider id, such as `custom:lab`.
    builtin_settings: Mapping[str, ProviderSettings]
    default_model: str | None
    reasoning_effort: str | None  # "none" turns reasoning off; None leaves it to the provider.
    request_timeout: Annotated[float, Number(0.1)] = 300
    max_retries: Annotated[int, Number(0, 100, whole=True, at="agent.api_max_retries")] = 6
    max_steps: Annotated[int, Number(1, whole=True)] = 500

    workspace: Workspace
    workspace_problem: NotReady | None

    runtime: RuntimeSettings
    tool_approval: Annotated[
        Literal["ask", "auto"], Choice(("ask", "auto"), power="commands without approval")
    ] = "ask"
    toolsets: frozenset[str]
    terminal_backend: str
    sandbox: Annotated[Sandbox, Grants(power="sandbox grants")]
    mcp_servers: tuple[McpServer, ...]
    budget: Annotated[Budget, Group()]
    prices: Mapping[str, Price]  # By model id as written, or by provider id.
    timezone: Annotated[ZoneInfo, TimeZone()] = field(default_factory=local_zone)
    notify: Annotated[tuple[str, ...], Urls(power="notifications")] = field(default=(), repr=False)
    notify_about: Annotated[tuple[str, ...], Choices(NOTIFY_TOPICS)] = NOTIFY_TOPICS
    notify_content: Annotated[bool, Flag()] = False  # Say what it is about, not only whose it is.
    transcription_model: Annotated[str | None, Text(at="transcription.model")] = None
    transcription_provider: Annotated[str | None, Text(at="transcription.provider")] = None
    git_name: Annotated[str | None, Text(at="git.name")] = None
    git_email: Annotated[str | None, Text(at="git.email")] = None
    forge: Annotated[ForgeSettings, Group()]
    web_search: Annotated[SearchSettings, Group()]

    @property
    def error(self) -> NotReady | None:
        return self.errors[0] if self.errors else None

    def endpoints(self) -> list[ProviderSettings]:
        beside_models = [model.endpoint for model in (self.model, *self.fallback_models)]
        return [*beside_models, *self.entries.values(), *self.builtin_settings.values()]

    def price_of(self, model: str | None, provider: str | None) -> Price | None:
        """The one under `prices`: the model's, else its provider's."""
        return self.prices.get(model or "") or self.prices.get(provider or "")

    def mask(self, text: str) -> str:
        return mask(text, self.secrets)
