"""What an editor is shown of a profile: settings as written, and keys by their source alone."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from hatstand.errors import NotReady
from hatstand.profiles.endpoints import models
from hatstand.profiles.endpoints.model_changes import written_for
from hatstand.profiles.endpoints.model_config import ID_KEYS, MODE_KEYS, URL_KEYS, model_section
from hatstand.profiles.endpoints.providers import BUILTINS
from hatstand.profiles.profile import Profile
from hatstand.profiles.secrets.hiding import hide
from hatstand.profiles.settings import plain, toolsets
from hatstand.profiles.settings.advice import warnings
from hatstand.profiles.settings.changes import written_fallbacks
from hatstand.profiles.settings.draft import Draft


@dataclass(frozen=True)
class KeyStatus:
    set: bool
    source: str | None = None  # .env, shell or config.yaml
    variable: str | None = None


@dataclass(frozen=True)
class EndpointOverview:
    provider: str
    label: str
    base_url: str | None  # As written; None for a built-in provider's own.
    api_mode: str | None
    key: KeyStatus
    problem: str | None


@dataclass(frozen=True)
class Overview:
    folder: str
    settings: dict[str, Any]  # In the shape that a PATCH takes.
    endpoints: list[EndpointOverview]
    variables: list[str]  # The names in .env.
    toolsets: list[str]  # Those that config.yaml chooses, before any is disabled.
    timezone: str
    terminal_backend: str
    warnings: list[str]


def overview(draft: Draft) -> Overview:
    profile = draft.profile
    disabled = draft.written.section("agent").names("disabled_toolsets")
    return Overview(
        folder=str(profile.folder),
        settings=hide(_settings(draft), profile),
        endpoints=[_endpoint(draft, provider) for provider in models.providers_in_use(profile)],
        variables=sorted(profile.saved_variables),
        toolsets=[name for name in toolsets.NAMES if name in profile.toolsets or name in disabled],
        timezone=profile.timezone.key,
        terminal_backend=profile.terminal_backend,
        warnings=warnings(profile),
    )


def key_status(profile: Profile, provider: str | None) -> KeyStatus:
    with suppress(NotReady):
        if provider and (source := models.connect(profile, provider).key_source):
            if source not in profile.variables:
                return KeyStatus(True, "config.yaml")
            return KeyStatus(True, ".env" if source in profile.saved_variables else "shell", source)
    return KeyStatus(False)


def _endpoint(draft: Draft, provider: str) -> EndpointOverview:
    profile, problem = draft.profile, None
    try:
        models.connect(profile, provider)
    except NotReady as error:
        problem = profile.mask(error.message)
    return EndpointOverview(
        provider=provider,
        label=BUILTINS[provider].label if provider in BUILTINS else provider.partition(":")[2],
        base_url=hide(written_for(draft, provider, URL_KEYS), profile),
        api_mode=written_for(draft, provider, MODE_KEYS),
        key=key_status(profile, provider),
        problem=problem,
    )


def _settings(draft: Draft) -> dict[str, Any]:
    profile, written = draft.profile, draft.written
    provider = models.default_provider(profile)
    return {
        **plain.shown(profile, written),
        "hue": profile.hue,
        "model": model_section(written).text(*ID_KEYS) or profile.default_model,
        "provider": provider or profile.model.provider,
        "base_url": written_for(draft, provider, URL_KEYS),
        "api_mode": written_for(draft, provider, MODE_KEYS),
        "context_length": profile.model.context_length,
        "reasoning_effort": profile.reasoning_effort,
        "fallbacks": written_fallbacks(draft),
        "workspace": written.text("workspace", "default_workspace"),
        "runtime": draft.at("runtime"),
        "disabled_toolsets": written.section("agent").names("disabled_toolsets"),
        "mcp_servers": written.section("mcp_servers").data,
        "prices": {name: vars(price) for name, price in profile.prices.items()},
        "inherit_env": written.names("inherit_env"),
    }
