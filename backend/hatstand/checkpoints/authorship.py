"""Whose a change is. Linux does not tell an ordinary user who wrote a file, so this is evidence.

What only file tools changed is the agent's for certain. The rest was found while the agent had the
folder, so it is *unsure*. If there is a sign of someone else, it is *shared*, and undo asks.
"""

import os
import stat
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from hatstand.checkpoints.private_git import joined, split
from hatstand.storage.files import write_atomically

# Files in a checkpoint that list paths. An empty list of shared ones stands for all.
SURE, SHARED = "sure", "shared"
CLOCK_SECONDS = 0.02  # A file's times may be this much behind the clock.
REPORT_SECONDS = 0.5  # An external agent's word of a tool call may come this much too late.


@dataclass
class Span:
    since: float
    until: float = float("inf")


@dataclass
class Authorship:
    """The evidence of one turn."""

    root: Path
    named: set[str] = field(default_factory=set)  # By file tools.
    has_typed: bool = False  # The person, in a terminal, while the turn had the folder.
    _found: set[str] = field(default_factory=set)
    _times: set[tuple[str, float, float | None]] = field(default_factory=set)
    _calls: set[str] = field(default_factory=set)  # Those that an external agent has running.
    _between_calls: list[Span] = field(default_factory=list)
    _silent: list[Span] = field(default_factory=list)  # The agent's processes wrote nothing.
    _last_count: tuple[int, float] = (0, 0.0)
    _began: float = field(default_factory=time.time)

    def note_call(self, call_id: str, *, has_ended: bool) -> None:
        """An agent that reports no call at all gives no evidence."""
        now, was_idle = time.time(), not self._calls
        (self._calls.discard if has_ended else self._calls.add)(call_id)
        if was_idle and self._calls:
            self._between_calls = self._between_calls or [Span(self._began)]
            self._between_calls[-1].until = now - REPORT_SECONDS
        elif not was_idle and not self._calls:
            self._between_calls.append(Span(now + REPORT_SECONDS))

    def count_writes(self, sandboxes: Iterable[int]) -> None:
        """Given each one's first process. If the count has not moved, they were silent."""
        began, (last, since) = time.time(), self._last_count
        count = sum(map(_writes_in, sandboxes))
        if not count or count != last:
            self._last_count = count, time.time()
            return
        if not self._silent or self._silent[-1].since != since:
            self._silent.append(Span(since))
        self._silent[-1].until = began - CLOCK_SECONDS

    def stop_counting(self) -> None:
        self._last_count = 0, 0.0

    def note_times(self, paths: Iterable[str]) -> None:
        self._times.update((path, *_times(self.root, path)) for path in paths)

    def note_found(self, paths: set[str]) -> None:
        """A look at the folder has just found these changed."""
        self._found |= paths
        self.note_times(paths)

    def save(self, folder: Path) -> None:
        """Beside what an earlier part of the run, before a restart, may have saved."""
        found = self._found
        odd = {each[0] for each in self._times if each[0] in found and self._is_odd(*each)}
        shared = found if self.has_typed else odd
        for name, paths in ((SURE, self.named - found), (SHARED, shared)):
            if paths:
                listed = joined(paths | (_listed(folder / name) or set()))
                write_atomically(folder / name, listed, durable=False)

    def _is_odd(self, path: str, changed: float, written: float | None) -> bool:
        if path in self.named:
            return False
        return any(each.since < changed < each.until for each in self._between_calls) or any(
            written and each.since < written <= changed < each.until for each in self._silent
        )


@dataclass(frozen=True)
class Authors:
    """What a checkpoint kept of that evidence."""

    _sure: set[str]
    _shared: set[str] | None

    @classmethod
    def of(cls, folder: Path) -> "Authors":
        return cls(_listed(folder / SURE) or set(), _listed(folder / SHARED))

    def is_sure(self, path: str) -> bool:
        return path in self._sure

    def is_shared(self, path: str) -> bool:
        return self._shared is not None and (not self._shared or path in self._shared)


def _listed(file: Path) -> set[str] | None:
    return {*split(file.read_bytes())} if file.exists() else None


def _times(root: Path, path: str) -> tuple[float, float | None]:
    """When it last changed in any way, and when bytes were written to it."""
    for place in (root / path, *(root / path).parents):  # A file's going changes its folder.
        with suppress(OSError):
            status = place.lstat()
            has_bytes = stat.S_ISREG(status.st_mode) and status.st_size and place == root / path
            return status.st_ctime, status.st_mtime if has_bytes else None
    return 0, None


def _writes_in(sandbox: int) -> int:
    """How often its processes have written to anything. A parent adds its children's counts."""
    total, processes = 0, Path(f"/proc/{sandbox}/root/proc")
    with suppress(OSError):
        for number in filter(str.isdigit, os.listdir(processes)):  # noqa: PTH208
            with suppress(OSError, IndexError):
                total += int(
                    (processes / number / "io").read_bytes().split(b"syscw:")[1].split()[0]
                )
    return total
