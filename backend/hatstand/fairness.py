"""An event loop on which profiles take turns, however much work one of them has waiting."""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from contextvars import Context, ContextVar, copy_context
from typing import Any

SLICE_SECONDS = 0.0005
THREADS_EACH = 8

# A task sets this, and whatever it starts inherits it.
working_for: ContextVar[str | None] = ContextVar("working_for", default=None)

Ready = tuple[asyncio.Handle, Callable[..., object], tuple[Any, ...], Context]


class FairLoop(asyncio.SelectorEventLoop):
    """asyncio runs all that is ready before it looks for more, so a turn would wait for a hundred
    busy agents at each `await`. Here each profile has a queue of its own, and its own threads.
    """

    def __init__(self) -> None:
        super().__init__()
        self._queues: dict[str, deque[Ready]] = {}  # The profile that is next comes first.
        self._threads: defaultdict[str, Executor] = defaultdict(
            lambda: ThreadPoolExecutor(THREADS_EACH, "agent-work")
        )

    def call_soon(  # type: ignore[override]
        self, callback: Callable[..., object], *arguments: Any, context: Context | None = None
    ) -> asyncio.Handle:
        context = copy_context() if context is None else context
        profile = context.get(working_for)
        if profile is None:
            return super().call_soon(callback, *arguments, context=context)
        if not self._queues:
            super().call_soon(self._serve_next, context=Context())
        if profile not in self._queues:
            self._queues[profile] = deque()
        handle = asyncio.Handle(callback, arguments, self, context)
        self._queues[profile].append((handle, callback, arguments, context))
        return handle

    def run_in_executor(  # type: ignore[override]
        self, executor: Executor | None, work: Callable[..., Any], *arguments: Any
    ) -> asyncio.Future[Any]:
        if executor is None and (profile := working_for.get()):
            executor = self._threads[profile]
        return super().run_in_executor(executor, work, *arguments)

    def _serve_next(self) -> None:
        profile, queue = next(iter(self._queues.items()))
        end = time.perf_counter() + SLICE_SECONDS
        try:
            while queue and time.perf_counter() < end:
                handle, callback, arguments, context = queue.popleft()
                if not handle.cancelled():
                    context.run(callback, *arguments)
        finally:
            del self._queues[profile]
            if queue:
                self._queues[profile] = queue
            if self._queues:
                super().call_soon(self._serve_next, context=Context())
