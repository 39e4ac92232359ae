"""Runs the application under uvicorn, and serves what needs no thread: files, streams, previews."""

import asyncio
import gc
import logging
import socket
import sys
from collections.abc import Callable
from contextlib import aclosing, suppress
from typing import Any, cast

import uvicorn
from flask import Flask
from werkzeug.http import parse_accept_header

from hatstand.api.context import HAND_OFF, Body
from hatstand.api.guards import Reach, name_in
from hatstand.api.late_replies import LateReply
from hatstand.api.sockets import ACCEPTED, Accepted
from hatstand.api.wsgi import Runner
from hatstand.sandbox import previews
from hatstand.sandbox.channels import as_long_as, until_first_ends
from hatstand.services import Services
from hatstand.static import frontend

# A request thread gives up the interpreter at each database row, and by default waits 5 ms to
# get it back from a busy agents' loop.
THREAD_SWITCH_SECONDS = 0.00005
COLLECT_AFTER = (2000, 10, 50)  # A full collection stops every profile, so it should be rare.


class Bridge:
    """ASGI around Flask. A handed-off body comes from the event loop and holds no thread."""

    def __init__(self, app: Flask, reach: Reach, services: Services) -> None:
        self._wsgi = Runner(app, services.loop.loop)
        self._reach, self._services = reach, services

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        host = dict(scope["headers"]).get(b"host", b"").decode("latin-1").lower()
        if named := previews.HOST.match(host):
            await self._serve_preview(named[1], scope, receive, send)
        elif scope["type"] == "websocket":
            await self._serve_socket(scope, receive, send)
        elif not (scope["path"].startswith("/static/") and await self._send_file(scope, send)):
            await self._serve_request(scope, receive, send)

    async def _serve_preview(self, name: str, scope: Any, receive: Any, send: Any) -> None:
        """Nothing of Hatstand's own, neither page nor API, answers under a preview's name."""
        from hatstand.sandbox.preview_proxy import Exchange

        services = self._services
        exchange = Exchange(scope, receive, send, services.access.cookie_name)
        await exchange.serve(services.previews.find(name), services.launcher.touch)

    async def _serve_socket(self, scope: Any, receive: Any, send: Any) -> None:
        """Flask answers it as a GET. Unless the route accepts it, that answer is the refusal."""
        accepted: list[Accepted] = []
        request: Any = {
            **scope,
            "type": "http",
            "method": "GET",
            HAND_OFF: [],
            ACCEPTED: accepted,
            "scheme": scope["scheme"].replace("ws", "http"),
            "headers": [each for each in scope["headers"] if each[0].lower() != b"upgrade"],
        }
        is_refused = False

        async def no_body() -> Any:
            return {"type": "http.request"}

        async def pass_refusal(message: Any) -> None:
            nonlocal is_refused
            if is_refused := is_refused or message.get("status", 0) >= 400:
                await send({**message, "type": f"websocket.{message['type']}"})

        async def receive_if_signed_in() -> Any:
            message = await receive()
            return message if accepted[0].holds() else {"type": "websocket.disconnect"}

        await receive()
        with suppress(OSError):  # The other side has gone.
            await self._wsgi(request, no_body, pass_refusal)
            if accepted:
                await send({"type": "websocket.accept"})
                serving = accepted[0].serve(receive_if_signed_in, send)
                await until_first_ends(as_long_as(accepted[0].holds), serving)
            if not is_refused:
                await send({"type": "websocket.close"})

    async def _serve_request(self, scope: Any, receive: Any, send: Any) -> None:
        handed_off: list[Body | LateReply] = []
        head: dict[str, Any] = {}
        scope[HAND_OFF] = handed_off

        async def hold_open(message: Any) -> None:
            is_head = message["type"] == "http.response.start"
            if is_head and message["status"] >= 300:
                handed_off.clear()
            if is_head and handed_off and isinstance(handed_off[0], LateReply):
                head.update(message)
            elif is_head or not handed_off:
                await send(message)

        await self._wsgi(scope, receive, hold_open)
        if handed_off:
            async with asyncio.TaskGroup() as group:
                body = handed_off[0]
                reply = body.send(head, send) if isinstance(body, LateReply) else _pump(body, send)
                pump = group.create_task(reply)
                while (await receive())["type"] != "http.disconnect":
                    pass
                pump.cancel()

    async def _send_file(self, scope: Any, send: Any) -> bool:
        """A first visit asks for dozens at once, and Flask would add a quarter to its time."""
        asked = {name: value.decode("latin-1") for name, value in scope["headers"]}
        file = frontend().by_address.get(scope["path"])
        is_allowed = self._reach.allows_host(name_in(asked.get(b"host", "")))
        if not (file and is_allowed and scope["method"] in ("GET", "HEAD")):
            return False
        encodings = parse_accept_header(asked.get(b"accept-encoding"))
        headers, body = file.reply(compressed=bool(encodings["gzip"]))
        encoded = [(name.encode(), value.encode()) for name, value in headers.items()]
        await send({"type": "http.response.start", "status": 200, "headers": encoded})
        await send({"type": "http.response.body", "body": body})
        return True


async def _pump(body: Body, send: Any) -> None:
    async with aclosing(body()) as chunks:
        async for chunk in chunks:
            await send({"type": "http.response.body", "body": chunk, "more_body": True})
    await send({"type": "http.response.body"})


def _websocket_protocol(**options: Any) -> asyncio.Protocol:
    """Stands in for uvicorn's class, so that its library loads on use."""
    from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

    return WebSocketsSansIOProtocol(**options)


class Server(uvicorn.Server):
    def __init__(
        self, app: Flask, reach: Reach, services: Services, on_ready: Callable[[], None]
    ) -> None:
        config = uvicorn.Config(
            Bridge(app, reach, services),
            lifespan="off",
            ws=cast(Any, _websocket_protocol),
            ws_per_message_deflate=False,
            log_config=None,
            access_log=False,  # It would hold the token of a sign-in link.
            server_header=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=3,
        )
        super().__init__(config)
        self._services, self._on_ready = services, on_ready

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        sys.setswitchinterval(THREAD_SWITCH_SECONDS)
        gc.set_threshold(*COLLECT_AFTER)
        gc.freeze()  # What start-up built stays for good, so collections need not walk it.
        gc.enable()
        self._services.start()
        await super().startup(sockets)
        self._on_ready()
        asyncio.get_running_loop().call_later(0.1, self._warm_up)

    def _warm_up(self) -> None:
        self._services.warm_up()
        for work in (frontend, self._services.recover):
            asyncio.get_running_loop().run_in_executor(None, work)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # First, because uvicorn waits for open streams, and re-raises the signal when it is done.
        await asyncio.to_thread(self._services.close)
        await super().shutdown(sockets)


class MaskingFormatter(logging.Formatter):
    def __init__(self, services: Services) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")
        self._services = services

    def format(self, record: logging.LogRecord) -> str:
        line = self._services.profiles.mask(super().format(record))
        return line.replace(self._services.access.token, "[token]")


def log_warnings(services: Services) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(MaskingFormatter(services))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
