"""A run's answer in OpenAI's Chat Completions format. It runs on the event loop, outside Flask."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import aclosing, contextmanager

import orjson

from hatstand.errors import HatstandError, Unauthorized
from hatstand.events.bus import Event
from hatstand.loose_json import Json
from hatstand.runs import store, usage
from hatstand.runs.app_chats import AppChats, Chat
from hatstand.runs.following import Follower
from hatstand.runs.store import Run
from hatstand.services import Services
from hatstand.sessions import messages

ERROR_TYPES = {401: "authentication_error", 403: "permission_error", 429: "insufficient_quota"}
WAITING = "Waiting for an approval in Hatstand's inbox.\n"


def error_body(status: int, code: str, message: str, param: str | None = None) -> Json:
    kind = ERROR_TYPES.get(status, "server_error" if status >= 500 else "invalid_request_error")
    return {"error": {"message": message, "type": kind, "param": param, "code": code}}


class Unanswered(HatstandError):
    status, code = 502, "run_failed"


class OverBudget(HatstandError):
    status, code = 429, "insufficient_quota"


class Completion:
    """Sends the chat's message, and then gives the answer whole or as a stream."""

    def __init__(
        self,
        services: Services,
        chat: Chat,
        check: Callable[[str], None],
        is_let_in: Callable[[], bool],
    ) -> None:
        self._services, self._chat, self._is_let_in = services, chat, is_let_in
        self._chats = AppChats(services.home, services.db, services.sessions, services.runs)
        with services.db.write() as tx:
            self.run = run = self._chats.send(chat, check)
            self._used_before = usage.tokens_of(tx, run.session_id)
            self._follower = Follower(services.runs, run, messages.get(tx, run.message_id))

    async def whole(self) -> tuple[int, object]:
        try:
            with self._stopping_if_left():
                await self._services.runs.endings.wait(self.run.id)
            self._check_credentials()
            self._follower.news()
            reason = await self._finish()
        except HatstandError as error:
            return error.status, error_body(error.status, error.code, error.message)
        message = {"role": "assistant", "content": self._follower.text, "refusal": None}
        choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": reason}
        return 200, self._reply("chat.completion", [choice]) | {"usage": self._usage()}

    async def stream(self, *, with_usage: bool) -> AsyncGenerator[bytes, None]:
        try:
            with self._stopping_if_left():
                yield self._chunk({"role": "assistant", "content": ""})
                async with aclosing(self._progress()) as chunks:
                    async for chunk in chunks:
                        yield chunk
            yield self._chunk({}, await self._finish())
            if with_usage:
                yield _event(self._reply("chat.completion.chunk", []) | {"usage": self._usage()})
        except HatstandError as error:
            yield _event(error_body(error.status, error.code, error.message))
        yield b"data: [DONE]\n\n"

    async def _progress(self) -> AsyncGenerator[bytes, None]:
        """Events only wake it. What it sends is read from the session, so none can be missed."""
        bus, run, status = self._services.bus, self.run, ""

        def ours(event: Event) -> Event | None:
            return event if event.session_id or run.id.encode() in event.frame else None

        async with aclosing(bus.stream({run.session_id}, bus.cursor, ours)) as changes:
            async for change in changes:
                self._check_credentials()
                before, now = status, self._now()
                status = now.status
                if news := self._follower.news():
                    yield self._chunk({"content": news})
                if status == "waiting_for_approval" != before:
                    yield self._chunk({"reasoning_content": WAITING})
                if change.startswith(b":"):
                    yield change  # The heartbeat, which keeps proxies from closing the stream.
                if now.ended_at:
                    return
        self._check_credentials()
        await self._services.runs.endings.wait(run.id)
        self._check_credentials()
        yield self._chunk({"content": self._follower.news()})

    @contextmanager
    def _stopping_if_left(self) -> Iterator[None]:
        """Closing the connection is how an app says Stop."""

        def stop() -> None:
            self._chats.stop(self.run)
            self._chats.remember(self._chat, self.run, self._follower.text)

        try:
            yield
        except BaseException:
            asyncio.get_running_loop().run_in_executor(None, stop)
            raise

    async def _finish(self) -> str:
        run = self._now()
        if run.status not in ("completed", "cancelled") and run.error_kind != "cut_off":
            failure = OverBudget if run.error_kind == "budget" else Unanswered
            raise failure(run.error or "Hatstand stopped before the answer was finished.")
        await asyncio.to_thread(self._chats.remember, self._chat, run, self._follower.text)
        return "stop" if run.status == "completed" else "length"

    def _now(self) -> Run:
        return store.get(self._services.db.read(), self.run.id)

    def _check_credentials(self) -> None:
        if not self._is_let_in():
            raise Unauthorized("This token has been revoked, or has expired.")

    def _usage(self) -> Json:
        now = usage.tokens_of(self._services.db.read(), self.run.session_id)
        sent, received = (a - b for a, b in zip(now, self._used_before, strict=True))
        return {
            "prompt_tokens": sent,
            "completion_tokens": received,
            "total_tokens": sent + received,
        }

    def _chunk(self, delta: Json, reason: str | None = None) -> bytes:
        choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": reason}
        return _event(self._reply("chat.completion.chunk", [choice]))

    def _reply(self, kind: str, choices: list[Json]) -> Json:
        return {
            "id": f"chatcmpl-{self.run.id}",
            "object": kind,
            "created": int(self.run.created_at),
            "model": self.run.profile,
            "choices": choices,
        }


def _event(data: Json) -> bytes:
    return b"data: %b\n\n" % orjson.dumps(data)
