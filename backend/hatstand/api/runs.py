"""Runs: read one, stop one, wait for one."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import orjson
from flask import Response
from marshmallow import Schema, fields, validate

from hatstand.api import guest_limits
from hatstand.api.blueprints import Blueprint
from hatstand.api.context import hand_off, services
from hatstand.api.roles import open_to
from hatstand.errors import Conflict
from hatstand.runs import store
from hatstand.runs.store import Run
from hatstand.sessions import messages
from hatstand.sessions.records import Message
from hatstand.storage.database import Connection

STOP_SECONDS = 10
MAX_MESSAGE_CHARACTERS = 1_000_000

blueprint = Blueprint("runs", __name__)


@dataclass
class TurnResult:
    run: Run
    message: Message | None


class QueuedChangesSchema(Schema):
    text = fields.String(validate=validate.Length(max=MAX_MESSAGE_CHARACTERS))
    deliver = fields.String(validate=validate.OneOf(["after_turn", "next_step"]))


@blueprint.get("/runs/<run_id>")
@open_to("view")
def get_run(run_id: str) -> Run:
    """Read one run."""
    return store.get(services().db.read(), run_id)


@blueprint.patch("/runs/<run_id>")
@open_to("work")
@blueprint.arguments(QueuedChangesSchema)
def edit_queued(changes: dict[str, Any], run_id: str) -> Run:
    """Change the text of a message that still waits, or when it is delivered."""
    next_step = changes["deliver"] == "next_step" if "deliver" in changes else None
    return services().runs.edit_queued(run_id, changes.get("text"), next_step)


@blueprint.delete("/runs/<run_id>")
@open_to("work")
def withdraw_run(run_id: str) -> None:
    """Take a message that still waits back out of the queue."""
    services().runs.queue.withdraw(run_id)


@blueprint.post("/sessions/<session_id>/cancel")
@open_to("work")
def cancel(session_id: str) -> Run | Response:
    """Stop the live run and keep its text. With none live, this returns the latest."""
    guest_limits.check_session(session_id)
    if live := services().runs.cancel(session_id):
        return once_ended(live.id, lambda _, run: run, STOP_SECONDS)
    if latest := store.latest(services().db.read(), session_id):
        return latest
    raise Conflict("This session has no run to stop.")


def turn_result(db: Connection, run: Run) -> TurnResult:
    answered_by = run.joined or run.id
    return TurnResult(run, messages.last_answer(db, run.session_id, answered_by, run.message_id))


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
