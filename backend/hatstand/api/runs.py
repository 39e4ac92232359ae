"""Runs: read one, stop one, wait for one."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from dataclasses import dataclass

import orjson
from flask import Response
from flask_smorest import Blueprint

from hatstand.api.context import hand_off, services
from hatstand.api.shapes import shape
from hatstand.errors import Conflict
from hatstand.runs import store
from hatstand.runs.store import Run
from hatstand.sessions import messages
from hatstand.sessions.records import Message
from hatstand.storage.database import Connection

STOP_SECONDS = 10

blueprint = Blueprint("runs", __name__)


@dataclass
class TurnResult:
    run: Run
    message: Message | None


@blueprint.get("/runs/<run_id>")
@blueprint.response(200, shape(Run))
def get_run(run_id: str) -> Run:
    """Read one run."""
    return store.get(services().db.read(), run_id)


@blueprint.delete("/runs/<run_id>")
@blueprint.response(204)
def withdraw_run(run_id: str) -> None:
    """Take a message that still waits back out of the queue."""
    services().runs.withdraw(run_id)


@blueprint.post("/sessions/<session_id>/cancel")
@blueprint.response(200, shape(Run))
def cancel(session_id: str) -> Run | Response:
    """Stop the live run and keep its text. With none live, this returns the latest."""
    if live := services().runs.cancel(session_id):
        return once_ended(live.id, lambda _, run: run, STOP_SECONDS)
    if latest := store.latest(services().db.read(), session_id):
        return latest
    raise Conflict("This session has no run to stop.")


def turn_result(db: Connection, run: Run) -> TurnResult:
    return TurnResult(run, messages.last_answer(db, run.session_id, run.id, run.message_id))


def once_ended(
    run_id: str, describe: Callable[[Connection, Run], object], patience: float | None = None
) -> Response:
    """A JSON reply that is written when the run ends, or when `patience` runs out."""
    db, runs = services().db, services().runs

    async def body() -> AsyncGenerator[bytes, None]:
        with suppress(TimeoutError):
            await asyncio.wait_for(runs.endings.wait(run_id), patience)
        yield orjson.dumps(describe(db.read(), store.get(db.read(), run_id)))

    return hand_off(body, "application/json")
