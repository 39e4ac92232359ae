"""A shell command that was started for a session, in the foreground or the background."""

import asyncio
import os
import time
from collections.abc import Callable
from typing import Literal

from hatstand.errors import Conflict
from hatstand.profiles.profile import Profile
from hatstand.sandbox.live import Process
from hatstand.sandbox.output import Output

CHUNK_BYTES = 2**16
# A command that prints without end is made to wait, so that it cannot hog the agents' loop.
BURST_BYTES, PAUSE_SECONDS = 2**18, 0.01
ANNOUNCE_SECONDS = 0.1
MOST_RUNNING, MOST_KEPT = 16, 32  # In one session.

JobStatus = Literal["running", "completed", "failed", "stopped"]


class Job:
    def __init__(
        self, profile: Profile, command: str, process: Process, pipe: int, notes: list[str]
    ) -> None:
        """Takes over `pipe`, the reading end of the command's output."""
        self.id = 0  # Its number in the session, if it runs in the background.
        self.run_id: str | None = None  # The run whose agent started it.
        self.profile, self.command, self.process, self.notes = profile, command, process, notes
        self.output = Output()
        self.read_to = 0  # How many bytes of it the agent has been given.
        self.started_at = time.time()
        self.status: JobStatus = "running"
        self.ending = ""  # How it ended, in words, unless it simply succeeded.
        self.on_output: Callable[[], None] = lambda: None  # Called at most ten times a second.
        self._loop, self._pipe, self._burst = asyncio.get_running_loop(), pipe, 0
        self.ended: asyncio.Future[None] = self._loop.create_future()
        self._announcement: asyncio.TimerHandle | None = None
        os.set_blocking(pipe, False)
        self._listen()
        process.exited.add_done_callback(self._finish)

    async def wait(self, seconds: float) -> bool:
        """Whether it ended in time. Time that a question about a host is open does not count."""
        started, waited = time.monotonic(), self.process.waited()
        while not self.ended.done():
            left = seconds - (time.monotonic() - started) + (self.process.waited() - waited)
            if left <= 0:
                return False
            await asyncio.wait([self.ended], timeout=max(left, 0.05))
        return True

    async def stop(self, why: str) -> None:
        if not self.process.exited.done():
            self.ending = self.ending or why
            await self.process.stop()
        await asyncio.shield(self.ended)

    def _listen(self) -> None:
        if not self.ended.done():
            self._loop.add_reader(self._pipe, self._on_readable)

    def _on_readable(self) -> None:
        chunk = self._read()
        self._burst += len(chunk or b"")
        if chunk == b"":
            self._loop.remove_reader(self._pipe)
        elif self._burst >= BURST_BYTES:
            self._burst = 0
            self._loop.remove_reader(self._pipe)
            self._loop.call_later(PAUSE_SECONDS, self._listen)
        if chunk and self._announcement is None:
            self._announcement = self._loop.call_later(ANNOUNCE_SECONDS, self._announce)

    def _read(self, size: int = CHUNK_BYTES) -> bytes | None:
        try:
            chunk = os.read(self._pipe, size)
        except BlockingIOError:
            return None
        self.output.add(chunk)
        return chunk

    def _announce(self) -> None:
        self._announcement = None
        self.on_output()

    def _finish(self, exited: asyncio.Future[int]) -> None:
        self._loop.remove_reader(self._pipe)
        self._read(16 * CHUNK_BYTES)  # The most that a pipe holds.
        os.close(self._pipe)
        if self._announcement:
            self._announcement.cancel()
        code, cause = exited.result(), self.process.cause
        self.status = "stopped" if self.ending else "failed" if code or cause else "completed"
        self.ending = self.ending or cause or (f"exit status {code}" if code else "")
        self.ended.set_result(None)


class JobList:
    """A session's background jobs, oldest first."""

    def __init__(self, announce: Callable[[], object]) -> None:
        self.kept: list[Job] = []
        self.announce = announce

    @property
    def running(self) -> list[Job]:
        return [job for job in self.kept if job.status == "running"]

    def check_room(self) -> None:
        if len(self.running) >= MOST_RUNNING:
            raise Conflict(f"{MOST_RUNNING} jobs are running in this session. Stop one first.")

    def add(self, job: Job) -> None:
        job.id = self.kept[-1].id + 1 if self.kept else 1
        if len(self.kept) >= MOST_KEPT:
            self.kept.remove(next(each for each in self.kept if each.status != "running"))
        self.kept.append(job)
        job.ended.add_done_callback(lambda _: self.announce())
        self.announce()
