"""The cap on live agent processes. Idle ones make way; when none is idle, runs queue in order."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar


class Closable(Protocol):
    async def close(self) -> None: ...


Agent = TypeVar("Agent", bound=Closable)


@dataclass(eq=False)
class Seat(Generic[Agent]):
    key: str
    profile: str
    agent: Agent | None = None
    keep: bool = True  # False to stop the agent as soon as it is idle.
    idle: asyncio.TimerHandle | None = None


class Pool(Generic[Agent]):
    def __init__(self, size: int, idle_seconds: float) -> None:
        self._free = asyncio.Semaphore(size)
        self._idle_seconds = idle_seconds
        self._seats: dict[str, Seat[Agent]] = {}  # The longest idle first.
        self._leaving: dict[Seat[Agent], asyncio.Task[None]] = {}
        self._waiting = 0

    @asynccontextmanager
    async def seat(
        self, key: str, profile: str, queued: Callable[[], AbstractContextManager[None]]
    ) -> AsyncIterator[Seat[Agent]]:
        """The seat that `key` last had, or a new one. `queued` is entered around a real wait."""
        seat = self._seats.get(key) or await self._new_seat(key, profile, queued)
        if seat.idle:
            seat.idle.cancel()
        seat.idle, seat.profile = None, profile
        try:
            yield seat
        finally:
            self._rest(seat)

    async def release(self, chosen: Callable[[Seat[Agent]], bool], *, busy: bool = False) -> None:
        """Stop the chosen agents. One at work stops when it is done, unless `busy` is set."""
        for seat in list(filter(chosen, self._seats.values())):
            seat.keep = False
            if seat.idle or busy:
                self._vacate(seat)
        if leaving := [task for seat, task in self._leaving.items() if chosen(seat)]:
            await asyncio.wait(leaving)

    async def _new_seat(
        self, key: str, profile: str, queued: Callable[[], AbstractContextManager[None]]
    ) -> Seat[Agent]:
        # Two processes must never hold one session of the agent's.
        await self.release(lambda seat: seat.key == key)
        if self._free.locked() and (idle := [each for each in self._seats.values() if each.idle]):
            self._vacate(idle[0])
        must_queue = self._free.locked() and self._waiting >= len(self._leaving)
        seated = False
        self._waiting += 1
        try:
            with queued() if must_queue else nullcontext():
                seated = await self._free.acquire()
        except BaseException:
            if seated:
                self._free.release()
            raise
        finally:
            self._waiting -= 1
        seat = self._seats[key] = Seat(key, profile)
        return seat

    def _rest(self, seat: Seat[Agent]) -> None:
        if self._seats.get(seat.key) is not seat:
            return
        if seat.agent is None or not seat.keep or self._waiting > len(self._leaving):
            self._vacate(seat)
        else:
            self._seats[seat.key] = self._seats.pop(seat.key)
            loop = asyncio.get_running_loop()
            seat.idle = loop.call_later(self._idle_seconds, self._vacate, seat)

    def _vacate(self, seat: Seat[Agent]) -> None:
        if seat.idle:
            seat.idle.cancel()
        del self._seats[seat.key]
        self._leaving[seat] = asyncio.create_task(self._leave(seat))

    async def _leave(self, seat: Seat[Agent]) -> None:
        try:
            if seat.agent:
                await seat.agent.close()
        finally:
            del self._leaving[seat]
            self._free.release()
