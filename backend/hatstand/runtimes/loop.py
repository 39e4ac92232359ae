"""The one asyncio loop, in its own thread, on which all agents run."""

import asyncio
import logging
import threading
from collections.abc import Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from hatstand.fairness import FairLoop

log = logging.getLogger(__name__)

BLOCKING_CALLS = 64

Result = TypeVar("Result")


class AgentLoop:
    def __init__(self) -> None:
        self.loop = FairLoop()
        self.loop.set_default_executor(ThreadPoolExecutor(BLOCKING_CALLS, "agent-work"))
        self._background: set[Future[Any]] = set()
        threading.Thread(target=self.loop.run_forever, name="agents", daemon=True).start()

    def call(self, work: Coroutine[Any, Any, Result], timeout: float | None = None) -> Result:
        """Run `work` on the loop and wait for it, from another thread."""
        return asyncio.run_coroutine_threadsafe(work, self.loop).result(timeout)

    def spawn(self, work: Coroutine[Any, Any, object]) -> None:
        """Run `work` in the background, from any thread. A failure is logged."""
        future = asyncio.run_coroutine_threadsafe(work, self.loop)
        self._background.add(future)
        future.add_done_callback(self._finished)

    def _finished(self, future: Future[Any]) -> None:
        self._background.discard(future)
        if not future.cancelled() and (error := future.exception()):
            log.error("Background work failed", exc_info=error)
