"""Builds the board's parts, connects them to runs, and does its periodic work."""

import asyncio
import logging
import time
from collections.abc import Callable

from hatstand.board.recent import RecentUse
from hatstand.board.repositories.changes import Changes
from hatstand.board.repositories.commands import Commands
from hatstand.board.repositories.folders import Folders
from hatstand.board.repositories.settings import Repositories
from hatstand.board.repositories.unmerged import UnmergedWork
from hatstand.board.tasks.archive import Archive
from hatstand.board.tasks.launches import Launches
from hatstand.board.tasks.lifecycle import stops
from hatstand.board.tasks.lifecycle.boundary import ClientBoundary
from hatstand.board.tasks.lifecycle.live_task import TaskServices
from hatstand.board.tasks.lifecycle.turns import Turns
from hatstand.board.tasks.service import Tasks
from hatstand.board.tasks.subtasks import Subtasks
from hatstand.board.workflows.service import Workflows
from hatstand.board.workflows.sync import Sync

log = logging.getLogger(__name__)

SYNC_CHECK_SECONDS = 5
ARCHIVE_CHECK_SECONDS = 60


class Board:
    def __init__(self, services: TaskServices) -> None:
        self.services, self._closed = services, False
        db, bus, runtimes, runs = services.db, services.bus, services.runtimes, services.runs
        self.recent = RecentUse(db, bus)
        self.repositories = Repositories(db, runtimes.profiles)
        self.folders = folders = Folders(runtimes.profiles.home, services, self.repositories)
        self.commands = Commands(services, folders, self.repositories)
        self.changes = Changes(runtimes.territory, folders)
        self.unmerged = UnmergedWork(services, self.changes)
        self.tasks = Tasks(services, folders, self.recent)
        self.subtasks = Subtasks(services, folders, self.tasks)
        self.launches = Launches(services, folders, self.changes, self.recent)
        self.archive = Archive(services, folders)
        self.workflows = Workflows(services, self.tasks.workflow_changed)
        self.sync = Sync(services, self.workflows)
        self.turns = Turns(services, folders)
        self.boundary = ClientBoundary(services)
        runs.add_hooks(self.boundary)
        runs.add_hooks(self.turns)
        runs.add_hooks(self.commands)

    def start(self) -> None:
        stops.resume(self.services)
        self.services.bus.subscribe("profiles", lambda _: self._review_clients())
        self._review_clients()
        self.subtasks.start()
        self.unmerged.start()
        self.commands.start()
        self.every(SYNC_CHECK_SECONDS, self.sync.run_due)
        self.every(ARCHIVE_CHECK_SECONDS, self.archive.archive_idle)

    def _review_clients(self) -> None:
        if not self._closed:
            self.services.loop.spawn(asyncio.to_thread(self.boundary.review))

    def close(self) -> None:
        self._closed = True
        self.commands.close()
        self.sync.close()

    def every(self, seconds: float, work: Callable[[float], None]) -> None:
        """Call `work` with the time, in a thread, until the board is closed."""
        self.services.loop.spawn(self._repeat(seconds, work))

    async def _repeat(self, seconds: float, work: Callable[[float], None]) -> None:
        while not self._closed:
            try:
                await asyncio.to_thread(work, time.time())
            except Exception:
                log.exception("The board's periodic work failed, and will be tried again")
            await asyncio.sleep(seconds)
