"""Keeps one profile's work from slowing another's, in a process that runs one thread at a time."""

import asyncio
import os
import time
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, contextmanager
from contextvars import Context, ContextVar, copy_context
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakValueDictionary

SLICE_SECONDS = 0.0005
THREADS_EACH = 8
CORES_EACH = max((os.cpu_count() or 1) // 2, 1)  # For sandboxes that are starting.
# With so many callbacks waiting, or after running so long on end, a profile is busy for a while.
CROWD, STREAK_SECONDS, BUSY_SECONDS = 6, 0.01, 0.2
ACTIVE_SECONDS = 0.003  # So long after a sign of life, a profile's next step is expected.
REQUEST_SECONDS = 0.05  # A request that takes longer is waiting for something else.
REST = 3  # A busy profile rests so many times as long as it has run, while another is active.
LONGEST_REST = 0.02
REQUEST_THREADS_EACH = 24
# How many like requests start together, and the seconds after which one makes room. Writes would
# only queue for the database, and its holder must not be short of the processor.
READS, WRITES = (2, 0.2), (1, 0.5)

# A task sets this, and whatever it starts inherits it.
working_for: ContextVar[str | None] = ContextVar("working_for", default=None)


@dataclass
class _Share:
    ready: deque[tuple[asyncio.Handle, Callable[..., object], tuple[Any, ...], Context]] = field(
        default_factory=deque
    )
    threads: Executor = field(
        default_factory=lambda: ThreadPoolExecutor(THREADS_EACH, "agent-work")
    )
    streak: float = 0  # Seconds that it has run since it last had nothing to do.
    busy_until: float = 0
    has_turn: bool = False  # Its next slice is scheduled.


class FairLoop(asyncio.SelectorEventLoop):
    """asyncio runs all that is ready before it looks for more, so a turn would wait for a hundred
    busy agents at each `await`. Here each profile has a queue of its own, and its own threads.
    """

    def __init__(self) -> None:
        super().__init__()
        self._shares: defaultdict[str, _Share] = defaultdict(_Share)
        self._wanted_until = self._requested_until = 0.0  # By some profile that is not busy.

    def call_soon(  # type: ignore[override]
        self, callback: Callable[..., object], *arguments: Any, context: Context | None = None
    ) -> asyncio.Handle:
        context = copy_context() if context is None else context
        if (profile := context.get(working_for)) is None:
            return super().call_soon(callback, *arguments, context=context)
        share, handle = self._shares[profile], asyncio.Handle(callback, arguments, self, context)
        share.ready.append((handle, callback, arguments, context))
        if len(share.ready) >= CROWD:
            share.busy_until = time.monotonic() + BUSY_SECONDS
        if not share.has_turn:
            share.has_turn = True
            super().call_soon(self._serve, share, context=Context())
        return handle

    def run_in_executor(  # type: ignore[override]
        self, executor: Executor | None, work: Callable[..., Any], *arguments: Any
    ) -> asyncio.Future[Any]:
        if executor is None and (profile := working_for.get()):
            executor = self._shares[profile].threads
        return super().run_in_executor(executor, work, *arguments)

    @contextmanager
    def making_room(self, profile: str) -> Iterator[None]:
        """While the profile has a request in another thread, unless it is busy itself."""
        share, now = self._shares.get(profile), time.monotonic()
        if is_quiet := share is None or share.busy_until < now:
            self._requested_until = now + REQUEST_SECONDS
        yield
        if is_quiet:
            self._requested_until = time.monotonic() + ACTIVE_SECONDS

    def _serve(self, share: _Share) -> None:
        # Waiting for the interpreter is not work, and must not make a quiet profile seem busy.
        began, worked = time.monotonic(), time.thread_time()
        try:
            while share.ready and time.monotonic() < began + SLICE_SECONDS:
                handle, callback, arguments, context = share.ready.popleft()
                if not handle.cancelled():
                    context.run(callback, *arguments)
        finally:
            now, share.has_turn = time.monotonic(), bool(share.ready)
            share.streak = share.streak + time.thread_time() - worked if share.ready else 0
            if share.streak > STREAK_SECONDS:
                share.busy_until = now + BUSY_SECONDS
            if share.busy_until < now:
                self._wanted_until = now + ACTIVE_SECONDS
            wanted_until = max(self._wanted_until, self._requested_until)
            if share.ready and now < min(share.busy_until, wanted_until):
                rest = min(REST * (now - began), LONGEST_REST)
                self.call_later(rest, self._serve, share, context=Context())
            elif share.ready:
                super().call_soon(self._serve, share, context=Context())


class RequestSlots:
    """Lets like requests start a few at a time. More would only share the same processor.

    One that takes long is waiting for something else, and makes room for the next.
    """

    def __init__(self) -> None:
        self._slots: WeakValueDictionary[object, asyncio.Semaphore] = WeakValueDictionary()

    @asynccontextmanager
    async def take(self, profile: str, method: str, route: str) -> AsyncIterator[None]:
        most, seconds = READS if method == "GET" else WRITES
        threads = self._slots.setdefault(profile, asyncio.Semaphore(REQUEST_THREADS_EACH))
        alike = self._slots.setdefault((profile, method, route), asyncio.Semaphore(most))
        await alike.acquire()
        with ExitStack() as slot:  # Closing it twice releases it once.
            slot.callback(alike.release)
            slot.callback(asyncio.get_running_loop().call_later(seconds, slot.close).cancel)
            async with threads:
                yield
