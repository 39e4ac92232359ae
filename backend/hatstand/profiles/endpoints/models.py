"""Which provider serves a model, where, and with which key. Pure functions of a profile."""

import functools
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from hatstand.errors import NotReady
from hatstand.profiles.endpoints import providers
from hatstand.profiles.endpoints.providers import BUILTINS, CUSTOM, WIRES, Builtin, Wire
from hatstand.profiles.profile import ModelSettings, Profile, ProviderSettings

_NO_MODEL = "No model is chosen. Set `model` in this profile."


@dataclass(frozen=True, kw_only=True)
class Connection:
    provider: str
    base_url: str  # As the wire's SDK takes it: for messages, without the final /v1.
    wire: Wire
    api_key: str | None = field(repr=False)
    key_source: str | None  # A variable's name, or the setting that holds the key itself.
    headers: Mapping[str, str] = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class Endpoint(Connection):
    model: str  # As written.
    model_id: str  # As sent.
    context_length: int | None = None  # Where config.yaml gives one for this model.


def default_model_id(profile: Profile) -> str | None:
    if profile.model.id or not profile.model.provider:
        return profile.model.id
    with suppress(NotReady):
        return _listed_default(profile, provider_named(profile, profile.model.provider))
    return None


def default_provider(profile: Profile) -> str | None:
    return choose_model(profile)[1]


@functools.lru_cache(maxsize=1024)  # A list of profiles checks each, and a profile never changes.
def choose_model(
    profile: Profile, model: str | None = None, provider: str | None = None
) -> tuple[str | None, str | None]:
    """The pair that a session stores. What cannot be settled yet is kept as given."""
    with suppress(NotReady):
        provider = _provider(profile, profile.model, model or profile.default_model, provider)
        if not model and provider != _provider(profile, profile.model, profile.default_model):
            model = _listed_default(profile, provider)
    return model or profile.default_model, provider


@functools.lru_cache(maxsize=1024)
def resolve_endpoint(
    profile: Profile, model: str | None = None, provider: str | None = None
) -> Endpoint:
    if profile.error:
        raise _again(profile.error)
    if profile.model.problem and model in (None, profile.default_model):
        raise _again(profile.model.problem)
    model, provider = choose_model(profile, model, provider)
    provider = _provider(profile, profile.model, model, provider)
    return _endpoint(profile, model, provider, _beside(profile, provider))


def resolve_fallback(profile: Profile, fallback: ModelSettings) -> Endpoint:
    if fallback.problem:
        raise _again(fallback.problem)
    provider = _provider(profile, fallback, fallback.id)
    written = [fallback] if provider not in profile.entries else []
    if not fallback.endpoint.base_url:  # The default's key goes to the default's URL alone.
        written += _beside(profile, provider)
    endpoint = _endpoint(
        profile, fallback.id or _listed_default(profile, provider), provider, written
    )
    return replace(endpoint, context_length=fallback.context_length or endpoint.context_length)


def fallbacks(profile: Profile) -> list[Endpoint]:
    """The listed fallbacks that can be used, in order."""
    usable = []
    for fallback in profile.fallback_models:
        with suppress(NotReady):
            usable.append(resolve_fallback(profile, fallback))
    return usable


def connect(profile: Profile, provider: str) -> Connection:
    return _connection(profile, provider, _beside(profile, provider))


def provider_named(profile: Profile, written: str, setting: str = "model") -> str:
    name = providers.normalise(written)
    if name in BUILTINS or name in profile.entries:
        return name
    for provider, entry in profile.entries.items():
        if name.removeprefix("custom:") in entry.names:
            return provider
    if name in providers.BY_ANY_NAME:
        return providers.BY_ANY_NAME[name].id
    problem = (
        "needs a sign-in, which Hatstand cannot do. Choose one that takes an API key"
        if providers.needs_sign_in(name)
        else "is unknown. Choose a built-in one, or add it under `providers`"
    )
    raise NotReady(f"The provider “{written}” {problem}.", f"{setting}.provider")


def keyed_builtins(profile: Profile) -> list[str]:
    return [builtin.id for builtin in BUILTINS.values() if _has_key(profile, builtin)]


def providers_in_use(profile: Profile) -> list[str]:
    """The default provider, then every other that this profile has settings or a key for."""
    named = [default_provider(profile), *profile.entries, *profile.builtin_settings]
    keyed = [each for each in keyed_builtins(profile) if not _is_borrowed(profile, BUILTINS[each])]
    return list(dict.fromkeys(filter(None, [*named, *keyed])))


def listed_settings(profile: Profile, provider: str) -> ProviderSettings | None:
    return profile.entries.get(provider) or profile.builtin_settings.get(provider)


def _again(problem: NotReady) -> NotReady:
    """A copy to raise. The stored one is shared, and would collect every traceback."""
    return NotReady(problem.message, problem.field)


def _has_key(profile: Profile, builtin: Builtin) -> bool:
    added = profile.builtin_settings.get(builtin.id)
    if added and (added.api_key or added.key_env):
        return not added.problem and bool(added.api_key or added.key_env in profile.variables)
    return any(name in profile.variables for name in builtin.key_variables)


def _is_borrowed(profile: Profile, builtin: Builtin) -> bool:
    """A gateway's key is often kept in OPENAI_API_KEY. It must not go to OpenAI unasked."""
    name = next(filter(profile.variables.__contains__, builtin.key_variables), None)
    own = providers.origin(profile.variables.get(builtin.url_variable) or builtin.base_url)
    return name is not None and any(
        name in (each.key_env, each.key_variable)
        and providers.origin(each.base_url) not in (None, own)
        for each in profile.endpoints()
    )


def _listed_default(profile: Profile, provider: str) -> str | None:
    settings = listed_settings(profile, provider)
    return settings.default_model if settings else None


def _provider(
    profile: Profile, written: ModelSettings, model: str | None, given: str | None = None
) -> str:
    setting = written.endpoint.setting
    if name := given or written.provider:
        return provider_named(profile, name, setting)
    if written.endpoint.base_url:
        return (providers.builtin_at(written.endpoint.base_url) or CUSTOM).id
    if not model:
        raise NotReady(_NO_MODEL, setting)
    if "/" in model:
        candidates = [each for each in (providers.vendor_of(model), BUILTINS["openrouter"]) if each]
        for builtin in candidates:
            if _has_key(profile, builtin):
                return builtin.id
        keys = " or ".join(builtin.key_variables[0] for builtin in candidates)
        raise NotReady(f"{model} needs {keys} in this profile's .env.", f"{setting}.api_key")
    available = [*profile.entries, *keyed_builtins(profile)]
    if len(available) == 1:
        return available[0]
    choices = f" It could be {' or '.join(available)}." if available else ""
    raise NotReady(f"Set `provider` to say who serves {model}.{choices}", f"{setting}.provider")


def _beside(profile: Profile, provider: str) -> list[ModelSettings]:
    """The fields under `model` serve the default provider alone, and never an entry."""
    serves = provider not in profile.entries and provider == default_provider(profile)
    return [profile.model] if serves else []


def _endpoint(
    profile: Profile, model: str | None, provider: str, written: list[ModelSettings]
) -> Endpoint:
    if not model:
        raise NotReady(_NO_MODEL, "model")
    vendor = providers.vendor_of(model)
    # A URL written beside the model leads to a gateway, which knows the id as it stands.
    to_gateway = any(
        each.endpoint.base_url
        and not (each.provider and providers.builtin_at(each.endpoint.base_url) is vendor)
        for each in written
    )
    own_prefix = vendor is not None and vendor.id == provider and not to_gateway
    model_id = model.partition("/")[2] if own_prefix else model
    listed = listed_settings(profile, provider)
    lengths = listed.context_lengths if listed else {}
    of_default = (model, provider) == choose_model(profile) and profile.model.context_length
    return Endpoint(
        **vars(_connection(profile, provider, written)),
        model=model,
        model_id=model_id,
        context_length=of_default or lengths.get(model) or lengths.get(model_id),
    )


def _connection(profile: Profile, provider: str, written: list[ModelSettings]) -> Connection:
    builtin = BUILTINS.get(provider)
    listed = listed_settings(profile, provider)
    layers = [each.endpoint for each in written] + ([listed] if listed else [])
    for layer in layers:
        if layer.problem:
            raise _again(layer.problem)
    setting = layers[0].setting if layers else f"providers.{provider}"
    url = _url(profile, builtin, layers, setting)
    wire = _wire(builtin, url, layers)
    key, source = _key(profile, builtin, url, layers, setting)
    headers = {name: value for layer in layers[::-1] for name, value in layer.headers.items()}
    for value in (key or "", *headers, *headers.values()):
        if not (value.isascii() and value.isprintable()):
            problem = "holds a character that cannot be sent. Paste it again"
            raise NotReady(f"The key or a header for {provider} {problem}.", f"{setting}.api_key")
    if url.endswith("/v1beta") and BUILTINS["gemini"] in (builtin, providers.builtin_at(url)):
        url += "/openai"
    return Connection(
        provider=provider,
        base_url=url.removesuffix("/v1") if wire == "messages" else url,
        wire=wire,
        api_key=key,
        key_source=source,
        headers=headers,
    )


def _url(
    profile: Profile, builtin: Builtin | None, layers: list[ProviderSettings], setting: str
) -> str:
    candidates = [(layer.base_url, f"{layer.setting}.base_url") for layer in layers]
    if builtin:
        candidates += [(profile.variables.get(builtin.url_variable), builtin.url_variable)]
        candidates += [(builtin.base_url, builtin.id)]
    for url, source in candidates:
        if url and providers.origin(url.strip()):
            return url.strip().rstrip("/")
        if url:
            raise NotReady(f"{source} must be an http or https URL.", f"{setting}.base_url")
    problem = f"A custom provider needs its server's URL. Set {setting}.base_url."
    raise NotReady(problem, f"{setting}.base_url")


def _wire(builtin: Builtin | None, url: str, layers: list[ProviderSettings]) -> Wire:
    for layer in layers:
        if layer.api_mode:
            if layer.api_mode.lower() not in WIRES:
                setting = f"{layer.setting}.api_mode"
                raise NotReady(f"{setting} must be one of {', '.join(WIRES)}.", setting)
            return WIRES[layer.api_mode.lower()]
    if url.endswith("/anthropic"):
        return "messages"
    if providers.builtin_at(url) in (BUILTINS["openai"], BUILTINS["xai"]):
        return "responses"
    return builtin.wire if builtin else "chat"


def _key(
    profile: Profile,
    builtin: Builtin | None,
    url: str,
    layers: list[ProviderSettings],
    setting: str,
) -> tuple[str | None, str | None]:
    if builtin is CUSTOM:
        twins = [entry for entry in profile.entries.values() if entry.base_url == url]
        layers = [*layers, *twins] if len(twins) == 1 else layers
    for layer in layers:
        if layer.problem:
            raise _again(layer.problem)
        if layer.api_key:
            return layer.api_key, layer.key_variable or f"{layer.setting}.api_key"
        if layer.key_env and layer.key_env in profile.variables:
            return profile.variables[layer.key_env].strip(), layer.key_env
        if layer.key_env:
            problem = f"{layer.key_env} is not set. Add it to this profile's .env."
            raise NotReady(problem, f"{layer.setting}.api_key")
    owner = builtin if builtin and builtin is not CUSTOM else providers.builtin_at(url)
    for name in owner.key_variables if owner else ():
        if name in profile.variables:
            return profile.variables[name].strip(), name
    if builtin and builtin.needs_key:
        names = " or ".join(builtin.key_variables)
        problem = f"{builtin.label} needs a key. Add {names} to this profile's .env."
        raise NotReady(problem, f"{setting}.api_key")
    return None, None
