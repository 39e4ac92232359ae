"""The built-in agent as the rest of the server sees it. Importing this loads no model library."""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING

from hatstand.errors import NotReady
from hatstand.gateway.service import Gateway
from hatstand.profiles.endpoints import models
from hatstand.profiles.endpoints.catalog import ModelCatalog
from hatstand.profiles.profile import Profile
from hatstand.runtimes import libraries
from hatstand.runtimes.protocol import AgentInfo, Host, ModelOption, Turn, Usage
from hatstand.runtimes.tools.registry import Tools
from hatstand.sandbox import availability

if TYPE_CHECKING:
    from hatstand.runtimes.builtin.engine import Engine


class BuiltinRuntime:
    def __init__(self, tools: Tools, catalog: ModelCatalog, gateway: Gateway) -> None:
        self._tools, self._catalog, self._gateway = tools, catalog, gateway
        self._engine: Engine | None = None
        self._loading = asyncio.Lock()

    def choose_model(
        self, profile: Profile, model: str | None, provider: str | None
    ) -> tuple[str | None, str | None]:
        return models.choose_model(profile, model, provider)

    def check(self, profile: Profile, model: str | None, provider: str | None) -> None:
        models.resolve_endpoint(profile, model, provider)

    def describe(self, profile: Profile) -> AgentInfo:
        return AgentInfo(
            name="Hatstand",
            logo="hatstand",
            containment="approval_only" if availability.problem() else "sandbox",
            can_plan=True,
            can_steer=True,
        )

    def models(self, profile: Profile) -> list[ModelOption]:
        return [ModelOption(*pair) for pair in self._catalog.models(profile)]

    async def prepare(self, profiles: list[Profile]) -> None:
        await asyncio.to_thread(availability.problem)
        by_wire = {}
        for profile in profiles:
            with suppress(NotReady):
                if profile.enabled:
                    by_wire[models.resolve_endpoint(profile).wire] = profile
        for profile in by_wire.values():
            await (await self._loaded()).prepare(profile)

    async def discover(self, profile: Profile) -> None:
        """`models` fetches by itself, and there are no modes to learn."""

    async def run(self, turn: Turn, host: Host) -> None:
        await (await self._loaded()).run(turn, host)

    async def suggest_title(self, turn: Turn, answer: str) -> tuple[str, Usage] | None:
        return await (await self._loaded()).suggest_title(turn, answer)

    async def release(self, session_id: str) -> None:
        if self._engine:
            self._engine.forget(session_id)

    async def release_profile(self, name: str) -> None:
        await self._tools.mcp.close(name)
        if self._engine:
            self._engine.forget()
            await self._engine.clients.close(name)

    async def close(self) -> None:
        await self._tools.mcp.close()
        if self._engine:
            await self._engine.clients.close()

    async def _loaded(self) -> "Engine":
        async with self._loading:
            if self._engine is None:
                module = await libraries.load(f"{__package__}.engine")
                self._engine = module.Engine(self._tools, self._gateway)
        return self._engine
