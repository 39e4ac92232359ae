"""Builds what connects tasks to forges, and asks the forges for news."""

import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from hatstand.board.pull_requests import store
from hatstand.board.pull_requests.branches import Branches
from hatstand.board.pull_requests.issues import Issues
from hatstand.board.pull_requests.pulls import PullRequests
from hatstand.board.service import Board
from hatstand.errors import NotFound
from hatstand.forges.accounts import Forges
from hatstand.gateway.service import Gateway

CHECK_SECONDS = 5


class ForgeWork:
    def __init__(self, board: Board, gateway: Gateway) -> None:
        self._board, services = board, board.services
        self.forges = forges = Forges(gateway)
        self.branches = Branches(services, board.folders, forges)
        self.pulls = PullRequests(services, forges, self.branches)
        self.issues = Issues(services, board.tasks, forges)
        self._polling: dict[str, threading.Thread] = {}  # By profile.
        self._closed = False

    def start(self) -> None:
        self._board.every(CHECK_SECONDS, self._start_due)

    def close(self) -> None:
        self._closed = True

    def _start_due(self, now: float) -> None:
        """Each profile has a thread, so a forge that hangs holds up nobody else's."""
        self._polling = {name: each for name, each in self._polling.items() if each.is_alive()}
        jobs = defaultdict[str, list[Callable[[], object]]](list)
        for profile, task_id in store.due(self._board.services.db.read(), now):
            jobs[profile].append(partial(self.pulls.poll, task_id))
        for watch in self.issues.due(now):
            jobs[watch.profile].append(partial(self.issues.check, watch.id))
        for profile in jobs.keys() - self._polling.keys():
            thread = threading.Thread(target=self._run, args=(jobs[profile],), daemon=True)
            self._polling[profile] = thread
            thread.start()

    def _run(self, jobs: list[Callable[[], object]]) -> None:
        for job in jobs:
            if not self._closed:
                with suppress(NotFound):  # It was deleted meanwhile.
                    job()
