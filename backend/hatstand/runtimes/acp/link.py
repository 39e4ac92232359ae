"""One agent process and the JSON-RPC connection to it. Every way it can fail ends a request."""

import asyncio
import json
import re
import time
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version

from acp import PROTOCOL_VERSION, RequestError
from acp.connection import Connection, MethodHandler

from hatstand.gateway.doors import Door
from hatstand.loose_json import Json, mapping, text
from hatstand.runtimes.acp.launch import Launch
from hatstand.runtimes.acp.limits import START, Patience
from hatstand.runtimes.protocol import RunFailed
from hatstand.sandbox import explaining
from hatstand.sandbox.programs import LONGEST_LINE, Program

ERROR_BYTES = 8192
ERROR_LINES = 12
AUTH_REQUIRED = -32000
EXIT_SECONDS = 1
LAST_WORDS_SECONDS = 0.1  # For error lines that are still in the pipe.

_COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_HELLO = {
    "protocolVersion": PROTOCOL_VERSION,
    "clientInfo": {"name": "hatstand", "title": "Hatstand", "version": version("hatstand")},
}


class Refused(RunFailed):
    """The agent is still running, and answered a request with an error."""


class SignInNeeded(RunFailed):
    pass


class _Pipes:
    """The library's own transport skips what it cannot parse, which would hide a broken agent."""

    def __init__(self, program: Program, mask: Callable[[str], str]) -> None:
        self._process = program.process
        self._input, self._output, self._mask = program.stdin, program.stdout, mask
        self.heard_at = self.now()
        self.ended = False
        self.garbage: str | None = None

    def now(self) -> float:
        """A clock that stands still while the person is asked about a host."""
        return time.monotonic() - self._process.waited()

    async def send(self, message: Json) -> None:
        self._input.write(json.dumps(message).encode() + b"\n")
        await self._input.drain()

    async def receive(self) -> Json | None:
        message = await self._read()
        self.heard_at, self.ended = self.now(), message is None
        return message

    async def close(self) -> None:
        self._input.close()

    async def _read(self) -> Json | None:
        try:
            while (line := await self._output.readline()).isspace():
                pass
        except ValueError:
            self.garbage = f"a line of more than {LONGEST_LINE // 2**20} MiB"
            return None
        written = line.decode(errors="replace")
        with suppress(ValueError, RecursionError):
            match json.loads(written):
                case {"id": _, "error": error} as message:
                    return {**message, "error": mapping(error) or {"message": str(error)}}
                case ({"method": str()} | {"id": _}) as message:
                    return dict(message)
        self.garbage = self._mask(written).strip()[:200] or None
        return None


class Link:
    def __init__(
        self, launch: Launch, program: Program, door: Door, handler: MethodHandler
    ) -> None:
        self._launch, self.program, self.door = launch, program, door
        self._pipes = _Pipes(program, launch.profile.mask)
        self._connection = Connection(handler, self._pipes)
        self._errors = b""
        self.on_error_output: Callable[[bytes], None] = lambda chunk: None
        self._reading_errors = asyncio.create_task(self._read_errors())

    @property
    def alive(self) -> bool:
        return not (self.program.process.exited.done() or self._pipes.ended)

    async def greet(self, seconds: float, *, has_terminal: bool = False) -> Json:
        """Agents use their own tools here: they are offered neither files nor terminals."""
        abilities: Json = {"fs": {"readTextFile": False, "writeTextFile": False}, "terminal": False}
        abilities |= {"session": {"notices": {}}}
        abilities |= {"auth": {"terminal": True}} if has_terminal else {}
        hello = {**_HELLO, "clientCapabilities": abilities}
        reply = await self.request("initialize", hello, lambda: (seconds, START))
        if reply.get("protocolVersion", PROTOCOL_VERSION) != PROTOCOL_VERSION:
            theirs = reply["protocolVersion"]
            raise RunFailed(
                f"{self._launch.name} speaks version {theirs} of the Agent Client Protocol, "
                f"and Hatstand speaks version {PROTOCOL_VERSION}."
            )
        return reply

    async def request(self, method: str, params: Json, patience: Callable[[], Patience]) -> Json:
        """`patience` says for how many seconds the agent may be silent, as things stand."""
        reply = asyncio.create_task(self._connection.send_request(method, params))
        self.heard()
        try:
            while not (await asyncio.wait([reply], timeout=0.5))[0]:
                seconds, variable = patience()
                if self._pipes.now() - self._pipes.heard_at > seconds:
                    problem = f"sent nothing for {seconds:g} seconds and was stopped."
                    remedy = f"Continue, or raise {variable} for the server."
                    raise RunFailed(self._explain(f"{problem} {remedy}"))
            return mapping(reply.result())
        except RequestError as error:
            await asyncio.wait([self._reading_errors], timeout=LAST_WORDS_SECONDS)
            raise self._refusal(error) from error
        except ConnectionError as error:
            raise RunFailed(self._explain(await self._cause_of_ending())) from error
        finally:
            reply.cancel()

    async def notify(self, method: str, params: Json) -> None:
        with suppress(ConnectionError):
            await self._connection.send_notification(method, params)

    def heard(self) -> None:
        """Count the agent's silence from now."""
        self._pipes.heard_at = self._pipes.now()

    async def close(self) -> None:
        await self._connection.close()
        await self.program.stop()
        self._reading_errors.cancel()

    async def _read_errors(self) -> None:
        while chunk := await self.program.stderr.read(2**16):
            self.on_error_output(chunk)
            self._errors += chunk
            if len(self._errors) > ERROR_BYTES:  # Whole words only: half a key could not be masked.
                self._errors = b"".join(self._errors[-ERROR_BYTES:].split(None, 1)[1:])

    async def _cause_of_ending(self) -> str:
        if not self._pipes.garbage:
            with suppress(TimeoutError):
                await asyncio.wait_for(self.program.wait(), EXIT_SECONDS)
        await asyncio.wait([self._reading_errors], timeout=LAST_WORDS_SECONDS)
        if self._pipes.garbage:
            return f"wrote something that is not the Agent Client Protocol: {self._pipes.garbage}"
        if cause := self.program.process.cause:
            return f"was stopped. {cause} Continue to go on from where it was."
        exited = self.program.process.exited
        return f"exited with status {exited.result()}." if exited.done() else "closed its output."

    def _refusal(self, error: RequestError) -> RunFailed:
        details = mapping(error.data)
        said = [str(error), text(error.data, details.get("details"), details.get("message"))]
        reason = ": ".join(dict.fromkeys(filter(None, said)))
        # Many servers use this code for any failure, so the words must agree.
        if error.code == AUTH_REQUIRED and re.search(r"auth|log ?in|sign|key", reason, re.I):
            profile = self._launch.profile.name
            remedy = f"Run `hatstand login {profile}`, or add its API key to the profile."
            return SignInNeeded(f"{self._launch.name} needs a sign-in ({reason}). {remedy}")
        return Refused(self._explain(f"answered with an error: {reason}"))

    def _explain(self, problem: str) -> str:
        errors = self._launch.profile.mask(self._errors.decode(errors="replace"))
        lines = [line[:400] for line in _COLOURS.sub("", errors).splitlines() if line.strip()]
        tail = ["", "Its last error lines:", *lines[-ERROR_LINES:]] if lines else []
        advice = self.door.notes()
        if self._launch.confined:
            advice.append(explaining.about_program("\n".join([problem, *tail]), "runtime"))
        return "\n".join([f"{self._launch.name} {problem}", *filter(None, advice), *tail])
