"""An MCP server or an agent: a program that is talked to over its standard streams."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from hatstand.sandbox.live import Process
from hatstand.sandbox.plans import Plan

LONGEST_LINE = 64 * 2**20


@dataclass
class Program:
    """It has a sandbox to itself, unless it runs unconfined. Always `stop` it."""

    plan: Plan
    process: Process
    stdin: asyncio.StreamWriter
    stdout: asyncio.StreamReader
    stderr: asyncio.StreamReader
    _readers: Sequence[asyncio.ReadTransport]

    @classmethod
    async def start(
        cls, plan: Plan, start: Callable[[Sequence[int]], Awaitable[Process]]
    ) -> "Program":
        loop = asyncio.get_running_loop()
        (their_in, our_in), (our_out, their_out), (our_err, their_err) = (os.pipe() for _ in "012")
        theirs = (their_in, their_out, their_err)
        try:
            flow = asyncio.StreamReaderProtocol(asyncio.StreamReader())
            pipe, _ = await loop.connect_write_pipe(lambda: flow, os.fdopen(our_in, "wb", 0))
            stdin = asyncio.StreamWriter(pipe, flow, None, loop)
            (stdout, out), (stderr, err) = await _reader(our_out), await _reader(our_err)
            return cls(plan, await start(theirs), stdin, stdout, stderr, (out, err))
        finally:
            for descriptor in theirs:  # If the start failed, this closes our ends too.
                os.close(descriptor)

    async def wait(self) -> int:
        return await asyncio.shield(self.process.exited)

    async def stop(self) -> None:
        with suppress(OSError):
            self.stdin.close()
        await self.process.stop()
        if self.process.sandbox:
            await self.process.sandbox.close("its program has ended")
        await asyncio.sleep(0)  # Let its last words be read.
        for reader in self._readers:
            reader.close()


async def _reader(descriptor: int) -> tuple[asyncio.StreamReader, asyncio.ReadTransport]:
    stream = asyncio.StreamReader(LONGEST_LINE)
    transport, _ = await asyncio.get_running_loop().connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(stream), os.fdopen(descriptor, "rb", 0)
    )
    return stream, transport
