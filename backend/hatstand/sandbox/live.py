"""A running sandbox, and the processes in it, as the server sees them. For the agents' loop."""

import asyncio
import errno
import itertools
import marshal
import os
import re
import socket
import struct
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from hatstand.errors import Conflict
from hatstand.gateway.doors import Door, Watch
from hatstand.sandbox import bubblewrap, network, processes
from hatstand.sandbox.bubblewrap import OWN, Mount
from hatstand.sandbox.channels import receive_descriptor
from hatstand.sandbox.view import Change, View

SUPERVISOR = Mount(OWN / "supervisor.py", "read", Path(__file__).with_name("supervisor.py"))
START_SECONDS = 30
STOP_SECONDS = 5
KILLED = 137
# What runs inside could have tampered with the supervisor, so its reports are checked.
REPORT = re.compile(rb"(\d+) (\d+) (memory|processes|tmp|)")


class Process:
    """A command and everything that it starts."""

    def __init__(self, ask_to_stop: Callable[[], object], sandbox: "Sandbox | None" = None) -> None:
        self._ask_to_stop, self.sandbox = ask_to_stop, sandbox
        self.exited: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        self.watch = Watch()
        self.cause: str | None = None  # The limit that it reached, or why its sandbox ended.

    def waited(self) -> float:
        """Seconds spent on questions about hosts, which no time limit should count."""
        return self.watch.waited()

    def notes(self) -> list[str]:
        """The hosts that were refused since the last call, in words."""
        return self.watch.notes()

    async def stop(self) -> None:
        """Takes about a second at most: SIGTERM, then SIGKILL."""
        if not self.exited.done():
            self._ask_to_stop()
            await asyncio.wait([self.exited], timeout=STOP_SECONDS)
        if not self.exited.done() and self.sandbox:
            await self.sandbox.close("a command in it could not be stopped")


async def start_unconfined(
    command: Sequence[str], environment: Mapping[str, str], folder: Path, streams: Sequence[int]
) -> Process:
    try:
        child = await asyncio.create_subprocess_exec(
            *processes.guarded(command),
            cwd=folder,
            env=environment,
            stdin=streams[0],
            stdout=streams[1],
            stderr=streams[2],
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        raise Conflict(f"The command could not be started: {error}.") from None

    def terminate() -> None:
        with suppress(ProcessLookupError):
            child.terminate()

    process = Process(terminate)
    process.exited = asyncio.create_task(child.wait())
    return process


class Sandbox:
    def __init__(self, view: View, door: Door) -> None:
        self.view, self.door = view, door  # The view is replaced as it is found anew.
        self.change: Change = "none"  # How that differs from the one that it was started with.
        self.looking = asyncio.Lock()  # Held while a newer view is found and adopted.
        self._started_with = view
        self._link: network.Link | None = None
        self.ending: str | None = None  # Why it has ended, once it has.
        self._loop = asyncio.get_running_loop()
        self._running: dict[int, Process] = {}
        self._numbers = itertools.count(1)
        self._links = dict(view.links)
        self._ready: asyncio.Future[int] = self._loop.create_future()  # The supervisor's pid.
        self._gone: asyncio.Future[None] = self._loop.create_future()
        self._socket, inside = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._socket.setblocking(False)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        with inside:
            try:
                self._bubblewrap = self._spawn(inside.fileno())
            except (OSError, ValueError) as error:
                self._socket.close()
                door.close()
                raise Conflict(f"The sandbox could not be started: {error}.") from None
            limits = view.limits
            in_bytes = {"memory": limits.memory_mb * 2**20, "tmp": limits.tmp_mb * 2**20}
            self._send((in_bytes | {"processes": limits.processes}, dict(view.links)))
        self._loop.add_reader(self._socket, self._receive)

    def _spawn(self, control: int) -> subprocess.Popen[bytes]:
        view = self.view
        mounts = [*bubblewrap.system_mounts(), *view.mounts, *view.guards, SUPERVISOR]
        supervisor = [bubblewrap.PYTHON, "-I", "-S", "-B", str(SUPERVISOR.path), str(control)]
        with ExitStack() as files:
            options, descriptors = bubblewrap.layout(
                mounts, files, tmp_bytes=view.limits.tmp_mb * 2**20, contested=view.contested
            )
            options += [
                *bubblewrap.closing_tmp(view.folder),
                "--as-pid-1",
                "--chdir",
                str(view.folder),
            ]
            # Not in a worker thread: bubblewrap dies with the thread that started it.
            return subprocess.Popen(
                [*bubblewrap.isolation(), *options, "--", *supervisor],
                env={},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                pass_fds=[control, *descriptors],
                start_new_session=True,
            )

    @property
    def is_busy(self) -> bool:
        return bool(self._running)

    @property
    def pid(self) -> int | None:
        """Of its first process, as the server sees it, for as long as that runs."""
        return self._ready.result() if self._link and not self.ending else None

    async def started(self) -> None:
        try:
            outcomes: list[asyncio.Future[Any]] = [self._ready, self._gone]
            await asyncio.wait(outcomes, timeout=START_SECONDS, return_when="FIRST_COMPLETED")
            if self._ready.done():
                self._link = await network.attach(self._ready.result(), self.door)
        except asyncio.CancelledError:
            self._end("it was no longer needed")
            raise
        if self.ending or not self._link:
            if self._link:
                self._link.close()
            await self.close("it took too long")
            raise Conflict(f"The sandbox could not be started: {self.ending}.")

    def run(
        self,
        command: Sequence[str],
        environment: Mapping[str, str],
        streams: Sequence[int],
        *,
        label: str = "",
        outlasts: bool = False,
    ) -> Process:
        """Start a program, named by its full path. With `outlasts`, its daemons go on after it.

        `label` is what a question about a host says that it comes from.
        """
        if self.ending:
            raise Conflict(f"The sandbox has ended, because {self.ending}.")
        number = next(self._numbers)
        try:
            words = [os.fsencode(word) for word in command]
            encoded = {os.fsencode(name): os.fsencode(value) for name, value in environment.items()}
            self._send(("start", number, words, encoded, outlasts), streams)
        except (OSError, UnicodeError) as error:
            is_long = isinstance(error, OSError) and error.errno == errno.EMSGSIZE
            reason = "it is too long. Write it to a file, and run that" if is_long else error
            raise Conflict(f"The command could not be started: {reason}.") from None
        process = Process(lambda: self._send_if_alive(("stop", number)), self)
        self._running[number], watching = process, ExitStack()
        process.watch = watching.enter_context(self.door.watch(label))
        process.exited.add_done_callback(lambda _: watching.close())
        return process

    async def new_socket(self, family: int) -> socket.socket:
        """A TCP socket of its network. Unlike the rest, this works on any loop."""

        def ask() -> None:
            with theirs, suppress(OSError):
                self._send(("socket", int(family)), [theirs.fileno()])

        ours, theirs = socket.socketpair()
        with ours:
            self._loop.call_soon_threadsafe(ask)
            return socket.socket(fileno=await receive_descriptor(ours))

    def keep_links(self, links: Mapping[str, str | None]) -> None:
        """While something runs, a link that has changed may be its doing, so the old one wins."""
        wanted = {**links, **self._links} if self.is_busy else {**self.view.links, **links}
        if wanted != self._links:
            self._links = wanted
            self._send_if_alive(("links", wanted))

    async def adopt(self, view: View) -> None:
        """Take over a newer view's guards, and note in `change` what it cannot take over."""
        if view is self.view or self.ending:
            return
        missing = {
            each for each, *_ in view.stamped(view.guards) - self.view.stamped(self.view.guards)
        }
        self.view, self.change = view, self._started_with.change_to(view)
        self.keep_links(view.links)
        if missing and self.change != "narrower":
            guards = [f"{e.access}:{e.path}" for e in sorted(missing, key=lambda each: each.path)]
            command = [
                sys.executable,
                "-I",
                "-m",
                f"{__package__}.remount",
                str(self._ready.result()),
            ]
            done = await asyncio.to_thread(subprocess.run, [*command, *guards], capture_output=True)
            if done.returncode:
                await self.close("its repository's settings were changed from outside")

    async def close(self, reason: str) -> None:
        """End everything in it. `reason` completes "because"."""
        self._end(reason)
        await asyncio.shield(self._gone)

    def _send(self, message: tuple[Any, ...], streams: Sequence[int] = ()) -> None:
        socket.send_fds(self._socket, [marshal.dumps(message)], streams)

    def _send_if_alive(self, message: tuple[Any, ...]) -> None:
        with suppress(OSError):
            self._send(message)

    def _receive(self) -> None:
        try:
            message, sender, _, _ = self._socket.recvmsg(64, socket.CMSG_SPACE(12))
        except BlockingIOError:
            return
        except OSError:
            message, sender = b"", []
        if message == b"ready" and not self._ready.done():
            self._ready.set_result(struct.unpack("3i", sender[0][2])[0])
        elif (report := REPORT.fullmatch(message)) and int(report[1]) in self._running:
            process = self._running.pop(int(report[1]))
            process.cause = self._explain(report[3].decode()) if report[3] else None
            process.exited.set_result(int(report[2]))
        else:
            self._end(self._last_error() or "it was killed")

    def _explain(self, limit: str) -> str:
        limits = self.view.limits
        what, setting = {
            "memory": (f"{limits.memory_mb:,} MB of memory", "memory_mb"),
            "processes": (f"{limits.processes:,} processes", "processes"),
            "tmp": (f"{limits.tmp_mb:,} MB in /tmp", "tmp_mb"),
        }[limit]
        return (
            f"It reached the sandbox's limit of {what}. "
            f"To allow more, raise sandbox.limits.{setting} under Settings, Sandbox."
        )

    def _last_error(self) -> str:
        assert self._bubblewrap.stderr
        descriptor = self._bubblewrap.stderr.fileno()
        os.set_blocking(descriptor, False)
        with suppress(OSError):
            return os.read(descriptor, 2**16).decode(errors="replace").strip().rpartition("\n")[2]
        return ""

    def _end(self, reason: str) -> None:
        if self.ending is None:
            self.ending = reason
            self._loop.remove_reader(self._socket)
            self._socket.close()  # The supervisor takes that as its cue.
            (self._link or self.door).close()
            self._loop.run_in_executor(None, self._reap).add_done_callback(self._finish)

    def _reap(self) -> None:
        with self._bubblewrap as process:
            try:
                process.wait(1)
            except subprocess.TimeoutExpired:
                process.kill()

    def _finish(self, _: object) -> None:
        for process in self._running.values():
            process.cause = f"The sandbox ended, because {self.ending}."
            process.exited.set_result(KILLED)
        self._running.clear()
        self._gone.set_result(None)
