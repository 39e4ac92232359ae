"""Runs Flask in a pool of threads. A small request crosses to its thread and back once.

a2wsgi's own runner has the thread wait for the event loop at each piece: the request's body, the
reply's head and its body. That takes longer than most routes do.
"""

import asyncio
import contextvars
import io
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any

from a2wsgi.wsgi import Body, build_environ

from hatstand.api.context import HAND_OFF
from hatstand.fairness import REQUEST_THREADS_EACH, FairLoop, RequestSlots

REQUEST_THREADS = 4 * REQUEST_THREADS_EACH
ID = re.compile(r"/[0-9a-f]{16}\b")
SMALL_BODY, SMALL_REPLY = 2**16, 2**20


class Runner:
    def __init__(self, app: Any, agents: FairLoop) -> None:
        self._agents, self._slots = agents, RequestSlots()
        self._app, self._threads = app, ThreadPoolExecutor(REQUEST_THREADS, "request")

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        loop = asyncio.get_running_loop()
        environ: Any = build_environ(scope, Body(loop, receive))
        environ["wsgi.input_terminated"] = True  # Or a chunked body reads as empty.
        if 0 < int(environ.get("CONTENT_LENGTH", 0)) <= SMALL_BODY:
            environ["wsgi.input"] = await _read_ahead(receive)

        def send_now(message: dict[str, Any]) -> None:
            asyncio.run_coroutine_threadsafe(send(message), loop).result()

        def serve() -> list[dict[str, Any]]:
            """Returns what is left to send."""
            heads: list[Any] = []
            with closing(self._app(environ, lambda *head: heads.append(head))) as chunks:
                status, headers = heads[0]
                encoded = [(k.lower().encode(), v.strip().encode("latin-1")) for k, v in headers]
                head = {
                    "type": "http.response.start",
                    "status": int(status[:3]),
                    "headers": encoded,
                }
                length = dict(encoded).get(b"content-length")
                is_empty = scope[HAND_OFF] or head["status"] == 204
                if is_empty or (length and int(length) < SMALL_REPLY):
                    return [head, {"type": "http.response.body", "body": b"".join(chunks)}]
                send_now(head)
                for chunk in chunks:
                    send_now({"type": "http.response.body", "body": chunk, "more_body": True})
            return [{"type": "http.response.body"}]

        profile = environ.get("HTTP_X_HATSTAND_PROFILE", "")
        route = ID.sub("", scope["path"])
        async with self._slots.take(profile, scope["method"], route):
            with self._agents.making_room(profile):
                rest = await loop.run_in_executor(self._threads, contextvars.Context().run, serve)
        for each in rest:
            await send(each)


async def _read_ahead(receive: Any) -> io.BytesIO:
    body, has_more = b"", True
    while has_more:
        message = await receive()
        body, has_more = body + message.get("body", b""), message.get("more_body", False)
    return io.BytesIO(body)
