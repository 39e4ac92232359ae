"""Provider clients, never shared between profiles. Vendors' SDKs load on first use."""

import asyncio
import hashlib
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, cast

import httpx2
import orjson
from pydantic_ai.models import Model
from pydantic_ai.profiles import ModelProfile
from pydantic_ai.settings import ModelSettings

from hatstand.gateway.clients import Transport
from hatstand.gateway.outbound import CONNECT_SECONDS
from hatstand.gateway.service import Gateway
from hatstand.profiles.endpoints.models import Endpoint
from hatstand.profiles.endpoints.providers import BUILTINS, builtin_at
from hatstand.profiles.profile import Profile
from hatstand.runtimes import libraries
from hatstand.runtimes.builtin import prices
from hatstand.runtimes.builtin.bodies import Amendment, CompletingClient, Dialect

if TYPE_CHECKING:
    from openai import AsyncOpenAI

# Given no key at all, an SDK looks for one in the server's environment and on its disk.
NO_KEY = "no-key"
MISTRAL_FAMILY = re.compile(r"(mi|magi|dev|code|mini|pix|mix)s?tral", re.I)
# These take the efforts `high` and `none`. Mistral's other models refuse the field.
MISTRAL_REASONS = re.compile(r"(mistral|magistral)-(small|medium)(-latest|-26\d\d|-3.*)?")

# What a refusal can show that a server needs.
Adjustment = Literal["no_cache_marks", "no_effort", "reasoning_field"]


@dataclass(frozen=True, eq=False)
class Client:
    endpoint: Endpoint
    model: Model
    settings: ModelSettings
    dialect: Dialect
    window: int | None
    timeout: float
    marks_cache: bool
    encoded_tools: dict[bytes, orjson.Fragment] = field(default_factory=dict)  # Of recent turns.

    @property
    def is_claude(self) -> bool:
        """Or may be: a gateway can give it any name."""
        return _is_claude(self.endpoint)

    @property
    def sends_effort(self) -> bool:
        return "thinking" in self.settings or "openai_reasoning_effort" in self.settings

    @property
    def origin(self) -> str:
        """Identifies the model, since signed reasoning can go back only to its author."""
        return f"{self.endpoint.provider} {self.endpoint.wire} {self.endpoint.model_id}"

    def call_id(self, stored: str) -> str:
        """A tool call's id in a form that this model takes, whichever model made the call."""
        pattern = ".+"
        if _is_mistral(self.endpoint):
            pattern = "[a-zA-Z0-9]{9}"
        elif self.is_claude or self.endpoint.wire == "responses":
            pattern = "[a-zA-Z0-9_-]{1,64}"
        if re.fullmatch(pattern, stored):
            return stored
        return hashlib.sha256(stored.encode(errors="replace")).hexdigest()[:9]


@dataclass
class _Cache:
    version: str = ""
    clients: dict[tuple[object, ...], Client] = field(default_factory=dict)
    # These hold no key, so they outlive a change of settings and the runs that began before it.
    pools: dict[str, httpx2.AsyncClient] = field(default_factory=dict)


class Clients:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._caches: dict[str, _Cache] = {}

    async def get(
        self, profile: Profile, endpoint: Endpoint, adjustments: frozenset[Adjustment] = frozenset()
    ) -> Client:
        cache = self._caches.setdefault(profile.name, _Cache())
        if cache.version != profile.version:
            cache.version, cache.clients = profile.version, {}
        clients = cache.clients
        effort = profile.reasoning_effort  # A session may have its own.
        key = (repr(endpoint), endpoint.api_key, adjustments, effort, *endpoint.headers.items())
        if key not in clients:
            clients[key] = await asyncio.to_thread(
                _build, self._gateway, profile, endpoint, adjustments, cache.pools
            )
        return clients[key]

    async def close(self, profile_name: str | None = None) -> None:
        for name in [name for name in self._caches if profile_name in (None, name)]:
            for pool in list(self._caches.pop(name).pools.values()):
                await pool.aclose()


def _build(
    gateway: Gateway,
    profile: Profile,
    endpoint: Endpoint,
    adjustments: frozenset[Adjustment],
    pools: dict[str, httpx2.AsyncClient],
) -> Client:
    with libraries.loading():
        if endpoint.base_url not in pools:
            door = gateway.door(profile, "model", named=[endpoint.base_url])
            pools[endpoint.base_url] = CompletingClient(transport=Transport(door), trust_env=False)
        options = {
            "base_url": endpoint.base_url,
            "api_key": endpoint.api_key or NO_KEY,
            "default_headers": dict(endpoint.headers),
            "http_client": pools[endpoint.base_url],
            # `Request` times the answer itself, since a ping would start this clock anew.
            "timeout": httpx2.Timeout(None, connect=CONNECT_SECONDS),
            "max_retries": 0,
        }
        build = {"chat": _chat, "responses": _responses, "messages": _messages}[endpoint.wire]
        model, settings = build(endpoint, options)
        amendments = _amendments(endpoint, adjustments)
        listed_window = model.context_window if prices.is_listed(endpoint) else None
    if "no_cache_marks" in adjustments:
        settings.pop("cache", None)
    if profile.reasoning_effort and "no_effort" not in adjustments:
        settings |= _effort(endpoint, profile.reasoning_effort)
    return Client(
        endpoint=endpoint,
        model=model,
        settings=cast(ModelSettings, settings),
        dialect=Dialect(amendments, _marked_steps(endpoint, settings)),
        window=endpoint.context_length or listed_window or profile.model.context_length,
        timeout=profile.request_timeout,
        marks_cache=_is_claude(endpoint) and "no_cache_marks" not in adjustments,
    )


Built = tuple[Model, dict[str, Any]]


def _is_claude(endpoint: Endpoint) -> bool:
    return endpoint.wire == "messages" or "claude" in endpoint.model_id.lower()


def _marked_steps(endpoint: Endpoint, settings: dict[str, Any]) -> int:
    if endpoint.wire == "chat" and "cache" in settings:
        return sys.maxsize  # For Gemini at OpenRouter the last text is marked, however far back.
    return 2 if _is_claude(endpoint) else 0  # The last request's end, and this one's.


def _is_mistral(endpoint: Endpoint) -> bool:
    return prices.vendor_of(endpoint) == "mistral" or bool(MISTRAL_FAMILY.search(endpoint.model_id))


def _effort(endpoint: Endpoint, effort: str) -> dict[str, Any]:
    if not _is_mistral(endpoint) or prices.vendor_of(endpoint) == "openrouter":
        return {"thinking": {"none": False, "ultra": "max"}.get(effort, effort)}
    if MISTRAL_REASONS.fullmatch(endpoint.model_id):
        return {"openai_reasoning_effort": "none" if effort == "none" else "high"}
    return {}


def _traits(endpoint: Endpoint) -> Callable[[ModelProfile], ModelProfile]:
    vendor = prices.vendor_of(endpoint)
    traits: dict[str, Any] = {
        # Otherwise a stream that a proxy ended early would pass for a whole answer.
        "openai_chat_streaming_requires_finish_reason": True,
        # OpenAI's own URL gets Responses, and a gateway can speak for itself.
        "openai_chat_function_tools_require_reasoning_off": False,
        "openai_chat_supports_multiple_system_messages": False,
        "openai_chat_streaming_repeats_usage_totals": True,
        "openai_chat_completion_tokens_omit_reasoning": "gemini" in vendor + endpoint.model_id,
        "openai_supports_phase": True,  # It goes back only to a model that sent one.
    }
    if vendor not in ("openai", "anthropic", "zai"):
        # The library knows few of these models, and would drop the effort that the profile sets.
        traits |= {"supports_thinking": True, "openai_chat_supports_max_completion_tokens": False}
    if endpoint.wire == "messages" and builtin_at(endpoint.base_url) is not BUILTINS["anthropic"]:
        traits["supports_auto_cache"] = False  # More servers know marks on blocks.
    return lambda known: cast(ModelProfile, {**known, **traits})


def _chat_classes(endpoint: Endpoint, client: "AsyncOpenAI") -> tuple[Any, Any]:
    """The library's model class and provider, which know much of each vendor's dialect."""
    from pydantic_ai.models.openai import OpenAIChatModel

    match prices.vendor_of(endpoint):
        case "openai":
            from pydantic_ai.providers.openai import OpenAIProvider

            return OpenAIChatModel, OpenAIProvider(openai_client=client)
        case "openrouter" if "/" in endpoint.model_id:  # Its class refuses any other id.
            from pydantic_ai.models.openrouter import OpenRouterModel
            from pydantic_ai.providers.openrouter import OpenRouterProvider

            return OpenRouterModel, OpenRouterProvider(openai_client=client)
        case "deepseek":
            from pydantic_ai.providers.deepseek import DeepSeekProvider

            return OpenAIChatModel, DeepSeekProvider(openai_client=client)
        case "kimi-coding":
            from pydantic_ai.providers.moonshotai import MoonshotAIProvider

            return OpenAIChatModel, MoonshotAIProvider(openai_client=client)
        case "zai":
            from pydantic_ai.models.zai import ZaiModel
            from pydantic_ai.providers.zai import ZaiProvider

            return ZaiModel, ZaiProvider(openai_client=client)
        case _:
            from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

            return OpenAIChatModel, OpenAICompatibleProvider(
                endpoint.provider, openai_client=client
            )


def _amendments(endpoint: Endpoint, adjustments: frozenset[Adjustment]) -> list[Amendment]:
    if endpoint.wire != "chat":
        return []
    from hatstand.runtimes.builtin import chat

    vendor = prices.vendor_of(endpoint)
    amendments: list[Amendment] = [chat.alternating]
    if vendor in ("deepseek", "kimi-coding") or "reasoning_field" in adjustments:
        amendments.append(chat.with_reasoning)
    if vendor == "gemini":
        amendments.append(chat.with_signatures)
    if _is_claude(endpoint) and "no_cache_marks" not in adjustments:
        amendments.append(chat.with_cache_marks)
    return amendments


def _chat(endpoint: Endpoint, options: dict[str, Any]) -> Built:
    from openai import AsyncOpenAI

    from hatstand.runtimes.builtin import chat

    vendor, client = prices.vendor_of(endpoint), AsyncOpenAI(**options)
    client.chat.completions  # noqa: B018  The SDK imports this on first use: here, off the loop.
    model_class, provider = _chat_classes(endpoint, client)
    model = chat.repairing(model_class)(
        endpoint.model_id, provider=provider, profile=_traits(endpoint)
    )
    # OpenRouter takes marks for Gemini too, which the library sets.
    is_gemini = vendor == "openrouter" and endpoint.model_id.startswith("google/")
    return model, {"cache": True} if is_gemini else {}


def _responses(endpoint: Endpoint, options: dict[str, Any]) -> Built:
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    client = AsyncOpenAI(**options)
    client.responses  # noqa: B018
    provider = OpenAIProvider(openai_client=client)
    model = OpenAIResponsesModel(endpoint.model_id, provider=provider, profile=_traits(endpoint))
    return model, {"openai_store": False}


def _messages(endpoint: Endpoint, options: dict[str, Any]) -> Built:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    client = AsyncAnthropic(**options)
    client.beta.messages  # noqa: B018
    provider = AnthropicProvider(anthropic_client=client)
    model = AnthropicModel(endpoint.model_id, provider=provider, profile=_traits(endpoint))
    return model, {"cache": True}
