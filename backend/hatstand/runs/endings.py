"""Lets any event loop wait for a run to end, without holding a thread."""

import asyncio
from collections.abc import Callable
from functools import partial

from hatstand.runs import store
from hatstand.storage.database import Database


class Endings:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._waiting: dict[Callable[[], object], str] = {}

    async def wait(self, run_id: str) -> None:
        ended = asyncio.Event()
        wake = partial(asyncio.get_running_loop().call_soon_threadsafe, ended.set)
        self._waiting[wake] = run_id
        try:
            if store.get(self._db.read(), run_id).ended_at is None:
                await ended.wait()
        finally:
            del self._waiting[wake]

    def announce(self, run_id: str | None) -> None:
        """Wake those who wait for this run, or with None everyone."""
        for wake, awaited in self._waiting.copy().items():
            if run_id in (None, awaited):
                wake()
