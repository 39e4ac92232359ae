"""The runtime of profiles whose agent is an external program."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from hatstand.events.bus import EventBus
from hatstand.profiles.endpoints import models
from hatstand.profiles.endpoints.catalog import ModelCatalog
from hatstand.profiles.profile import Profile
from hatstand.runtimes import libraries
from hatstand.runtimes.acp import knowledge, launch
from hatstand.runtimes.acp.controls import plan_mode_among
from hatstand.runtimes.acp.limits import read_limits
from hatstand.runtimes.acp.presets import CUSTOM, preset_of, preset_or_custom
from hatstand.runtimes.loop import AgentLoop
from hatstand.runtimes.protocol import AgentInfo, Host, Mode, ModelOption, Turn, Usage
from hatstand.runtimes.tools.registry import Tools
from hatstand.sandbox import availability

if TYPE_CHECKING:
    from hatstand.runtimes.acp.driver import Driver

RETRY_SECONDS = 60
DISCOVER_SECONDS = 20
_NOT_STARTED = (
    "The agent has not started yet. It may be waiting for other agents to finish, "
    "or for your answer about a host in the inbox."
)


@dataclass(frozen=True)
class _Failure:
    reason: str
    version: str
    until: float


class AcpRuntime:
    def __init__(
        self,
        shell: Mapping[str, str],
        catalog: ModelCatalog,
        tools: Tools,
        loop: AgentLoop,
        bus: EventBus,
    ) -> None:
        self._tools = tools
        self._shell, self._catalog, self._loop, self._bus = shell, catalog, loop, bus
        self._limits = read_limits(shell)
        self._driver: Driver | None = None
        self._probes: dict[str, asyncio.Task[None]] = {}
        self._failed_probes: dict[str, _Failure] = {}

    def choose_model(
        self, profile: Profile, model: str | None, provider: str | None
    ) -> tuple[str | None, str | None]:
        if self._uses_own_account(profile) and not provider:
            return model or profile.default_model, None
        return models.choose_model(profile, model, provider)

    def check(self, profile: Profile, model: str | None, provider: str | None) -> None:
        preset = preset_of(profile.runtime)
        launch.find_program(profile, preset, self._shell)
        launch.wired_endpoint(profile, preset, model, provider)
        if profile.runtime.wants_sandbox:
            availability.require(profile)

    def describe(self, profile: Profile) -> AgentInfo:
        preset, known = preset_or_custom(profile.runtime), knowledge.recall(profile)
        if known.modes is None:  # A custom agent has the benefit of the doubt until it is seen.
            can_plan = preset is CUSTOM or preset.plan_mode is not None
        else:
            can_plan = plan_mode_among(known.modes, preset.plan_mode) is not None
        signed_out = known.needs_sign_in and known.version == profile.version
        return AgentInfo(
            name=(preset is CUSTOM and known.name) or preset.name,
            logo=preset.logo,
            containment="sandbox" if launch.is_confined(profile) else "own_rules",
            can_plan=can_plan,
            modes=[Mode(*mode) for mode in (known.modes or {}).items()],
            sign_in=f"hatstand login {profile.name}" if signed_out else None,
        )

    def models(self, profile: Profile) -> list[ModelOption]:
        known = knowledge.recall(profile)
        if known.version != profile.version:
            self._loop.spawn(self._probe(profile))
        default, provider = self.choose_model(profile, None, None)
        if self._uses_own_account(profile):
            listed = known.models
        else:
            listed = [model for owner, model in self._catalog.models(profile) if owner == provider]
        return [
            ModelOption(provider, model) for model in dict.fromkeys([default, *listed]) if model
        ]

    async def discover(self, profile: Profile) -> None:
        if preset_or_custom(profile.runtime) is CUSTOM and knowledge.recall(profile).modes is None:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._probe(profile), DISCOVER_SECONDS)

    async def look_again(self, profile: Profile) -> str | None:
        """Start the agent now, to see what it offers. Returns why that failed, if it did."""
        knowledge.forget(profile)
        self._failed_probes.pop(profile.name, None)
        try:
            await asyncio.wait_for(self._probe(profile), 4 * self._limits.start_seconds)
        except TimeoutError:
            return _NOT_STARTED
        failure = self._failed_probes.get(profile.name)
        return failure.reason if failure else None

    async def prepare(self, profiles: list[Profile]) -> None:
        if profiles:
            await self._drive()

    async def run(self, turn: Turn, host: Host) -> None:
        await (await self._drive()).run(turn, host)

    async def suggest_title(self, turn: Turn, answer: str) -> tuple[str, Usage] | None:
        return None  # It would cost a turn of the agent's, and stay in its context.

    async def release(self, session_id: str) -> None:
        if self._driver:
            await self._driver.pool.release(lambda seat: seat.key == session_id)

    async def release_profile(self, name: str) -> None:
        self._failed_probes.pop(name, None)
        if probe := self._probes.get(name):
            probe.cancel()
            await asyncio.wait([probe])
        if self._driver:
            await self._driver.pool.release(lambda seat: seat.profile == name)

    async def close(self) -> None:
        for probe in self._probes.values():
            probe.cancel()
        if self._driver:
            await self._driver.pool.release(lambda seat: True, busy=True)

    @staticmethod
    def _uses_own_account(profile: Profile) -> bool:
        return preset_or_custom(profile.runtime) is CUSTOM or not launch.names_a_provider(profile)

    async def _drive(self) -> "Driver":
        if self._driver is None:
            module = await libraries.load(f"{__package__}.driver")
            self._driver = self._driver or module.Driver(
                self._shell, self._limits, self._tools, self._loop, self._bus
            )
        return self._driver

    async def _probe(self, profile: Profile) -> None:
        failed = self._failed_probes.get(profile.name)
        just_failed = failed and failed.version == profile.version and time.time() < failed.until
        if just_failed or profile.error or not profile.enabled:
            return
        if profile.name not in self._probes:
            self._probes[profile.name] = asyncio.create_task(self._probe_once(profile))
            self._probes[profile.name].add_done_callback(lambda _: self._probes.pop(profile.name))
        await asyncio.wait([self._probes[profile.name]])

    async def _probe_once(self, profile: Profile) -> None:
        driver = await self._drive()
        if reason := await driver.probe(profile, *self.choose_model(profile, None, None)):
            retry_at = time.time() + RETRY_SECONDS
            self._failed_probes[profile.name] = _Failure(reason, profile.version, retry_at)
