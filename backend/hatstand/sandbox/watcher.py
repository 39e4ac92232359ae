"""Ends the sandboxes that are idle, or that show what their profile may no longer see."""

import asyncio
import contextvars
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from hatstand.errors import HatstandError
from hatstand.profiles.profile import Profile
from hatstand.sandbox import plans
from hatstand.sandbox.jobs import JobList
from hatstand.sandbox.live import Sandbox
from hatstand.sandbox.plans import Machine, Plan, SessionPlan
from hatstand.sandbox.view import View

WATCH_SECONDS, LONGEST_WATCH_SECONDS = 0.5, 5
IDLE_SECONDS = 15 * 60
IDLE_SECONDS_WITH_JOBS = 8 * 60 * 60
MOST_IDLE = 24  # Sandboxes in which nothing runs. Each holds about 10 MB, and its /tmp.
CHANGED = "what it may see has changed"


@dataclass(eq=False)
class SessionSandbox:
    profile: Profile
    plan: SessionPlan
    jobs: JobList
    sandbox: Sandbox | None = None
    starting: asyncio.Lock = field(default_factory=asyncio.Lock)
    keeping: asyncio.Lock = field(default_factory=asyncio.Lock)
    used_at: float = field(default_factory=time.monotonic)

    @property
    def is_busy(self) -> bool:
        is_starting = self.starting.locked()
        return bool(is_starting or self.jobs.running or (self.sandbox and self.sandbox.is_busy))

    def touch(self, _: object = None) -> None:
        self.used_at = time.monotonic()

    async def end(self, reason: str) -> None:
        why = f"It was stopped, because {reason}."
        await asyncio.gather(*(job.stop(why) for job in self.jobs.running))
        if self.sandbox:
            await self.sandbox.close(reason)


class Watcher:
    def __init__(self, machine: Machine, release: Callable[[str, str], Awaitable[None]]) -> None:
        self._machine, self._release = machine, release
        self.sessions: dict[str, SessionSandbox] = {}
        self.programs: dict[Sandbox, tuple[Plan, Profile]] = {}  # Of agents and MCP servers.
        self.in_turn: Callable[[], set[str]] = set  # The sessions that have a live run.
        self._task: asyncio.Task[None] | None = None

    def start(self) -> None:
        """It stops by itself once there is nothing to watch."""
        if self._task is None or self._task.done():
            # It serves every profile, not the one that happens to start it.
            self._task = asyncio.create_task(self._watch(), context=contextvars.Context())

    def close(self) -> None:
        if self._task:
            self._task.cancel()

    async def view(self, plan: Plan, profile: Profile, last: View | None = None) -> View:
        return await asyncio.to_thread(plans.view_of, plan, self._machine, profile, last)

    async def look_again(self, sandbox: Sandbox, plan: Plan, profile: Profile) -> None:
        async with sandbox.looking:
            try:
                await sandbox.adopt(await self.view(plan, self.current(profile), sandbox.view))
            except (HatstandError, OSError):  # A new start will say what is wrong.
                sandbox.change = "narrower"

    def current(self, profile: Profile) -> Profile:
        """A grant that was taken away counts at once, also in the middle of a turn."""
        now = self._machine.territory.profiles.find(profile.name)
        return now if now and not now.error else profile

    async def _watch(self) -> None:
        took = 0.0
        while self.sessions or self.programs:
            # With hundreds of profiles a round takes long, and must not slow their turns.
            await asyncio.sleep(min(WATCH_SECONDS + 10 * took, LONGEST_WATCH_SECONDS))
            began = time.monotonic()
            await self._end_idle()
            for session in [each for each in self.sessions.values() if each.is_busy]:
                if (sandbox := session.sandbox) and not session.starting.locked():
                    async with session.starting:
                        if reason := await self._why_end(sandbox, session.plan, session.profile):
                            await session.end(reason)
            for sandbox, (plan, profile) in list(self.programs.items()):
                if reason := await self._why_end(sandbox, plan, profile):
                    del self.programs[sandbox]
                    await sandbox.close(reason)
            took = time.monotonic() - began

    async def _end_idle(self) -> None:
        surplus = self._surplus()
        for session in list(self.sessions.values()):
            allowed = IDLE_SECONDS_WITH_JOBS if session.is_busy else IDLE_SECONDS
            is_surplus = session in surplus and not session.is_busy
            if is_surplus or time.monotonic() - session.used_at > allowed:
                await self._release(session.plan.session_id, "the session was idle")

    def _surplus(self) -> set[SessionSandbox]:
        """The oldest idle ones of the profiles that have most. A turn keeps its own."""
        in_turn, counts = self.in_turn(), Counter[str]()
        places: dict[SessionSandbox, int] = {}
        for each in sorted(self.sessions.values(), key=lambda each: -each.used_at):
            if not each.is_busy and each.plan.session_id not in in_turn:
                places[each] = counts[each.profile.name] = counts[each.profile.name] + 1
        return set(sorted(places, key=places.__getitem__)[MOST_IDLE:])

    async def _why_end(self, sandbox: Sandbox, plan: Plan, profile: Profile) -> str | None:
        """A running process must not keep a folder that its profile has lost."""
        if sandbox.ending:
            return sandbox.ending
        if not self.current(profile).enabled:
            return "the profile was turned off"
        await self.look_again(sandbox, plan, profile)
        return CHANGED if sandbox.change == "narrower" else None
