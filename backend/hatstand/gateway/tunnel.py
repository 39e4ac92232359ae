"""Copies bytes both ways between a sandbox's connection and the host's, without reading them."""

import asyncio
import socket
import struct
from collections.abc import Callable
from contextlib import suppress

from hatstand.gateway.doors import REVIEW_SECONDS, Door
from hatstand.gateway.log import Visit
from hatstand.gateway.outbound import Route

SMALL_BYTES = 2**16
KEEPALIVE_SECONDS = 60


async def relay(
    door: Door, route: Route, visit: Visit, inside: socket.socket, outside: socket.socket
) -> None:
    """Until both sides have ended, either fails, or the settings no longer allow it."""

    def count(sent: int, received: int) -> None:
        visit.sent += sent
        visit.received += received
        door.gateway.log.record(visit)

    buffer = door.gateway.buffer
    copying = {
        asyncio.create_task(_copy(inside, outside, buffer, lambda size: count(size, 0))),
        asyncio.create_task(_copy(outside, inside, buffer, lambda size: count(0, size))),
    }
    for each in (inside, outside):
        each.setblocking(False)
        each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # Finds a program that has gone while its host stays silent, and the reverse.
        each.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        each.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, KEEPALIVE_SECONDS)
    is_whole = False
    try:
        while copying:
            ended, copying = await asyncio.wait(
                copying, timeout=REVIEW_SECONDS, return_when=asyncio.FIRST_COMPLETED
            )
            has_gone = inside.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
            if has_gone or not all(each.result() for each in ended):
                break
            decision = door.decide(route.target, route.place)
            if copying and decision.action != "pass":
                why = "it is no longer allowed by sandbox.network and sandbox.hosts"
                closed = f"The connection to {route.target} was closed: {why}."
                door.note(route.target, closed, is_refusal=True)
                break
        else:
            is_whole = True
    finally:
        for task in copying:
            task.cancel()
        if copying:
            await asyncio.wait(copying)
        if not is_whole:
            reset_on_close(inside)  # A download that was cut must not pass for a whole one.


def reset_on_close(connection: socket.socket) -> None:
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


async def _copy(
    source: socket.socket, sink: socket.socket, buffer: memoryview, count: Callable[[int], None]
) -> bool:
    """False if reading failed. When writing fails, the other direction may still have a reply.

    All connections share `buffer`, so nothing may stay in it across an `await`.
    """
    loop = asyncio.get_running_loop()
    while True:
        try:
            try:
                data = buffer[: source.recv_into(buffer)]
            except BlockingIOError:
                data = memoryview(await loop.sock_recv(source, SMALL_BYTES))
        except OSError:
            return False
        count(len(data))
        try:
            if not data:
                sink.shutdown(socket.SHUT_WR)
                return True
            with suppress(BlockingIOError):
                data = data[sink.send(data) :]
            if data:
                await loop.sock_sendall(sink, bytes(data))
        except OSError:
            return True
        await asyncio.sleep(0)  # Nothing above yields while the sockets are ready.
