"""Terminals in a session's sandbox, and the one for an external agent's sign-in."""

from collections.abc import Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import orjson

from hatstand.api import sockets
from hatstand.api.blueprints import Blueprint
from hatstand.api.context import request_profile, services
from hatstand.api.roles import open_to
from hatstand.errors import Conflict
from hatstand.profiles.profile import Profile
from hatstand.sandbox.channels import until_first_ends
from hatstand.sandbox.plans import SessionPlan
from hatstand.sandbox.terminals import Terminal
from hatstand.sessions import attachments, store
from hatstand.sessions.records import Session
from hatstand.workspace import sharing

blueprint = Blueprint("terminals", __name__)

LARGEST_SIZE = 1000


@dataclass
class TerminalSummary:
    id: str
    number: int
    ending: str | None  # How it ended, in words. None while it runs.
    status: int | None


@dataclass
class TerminalList:
    terminals: list[TerminalSummary]


def root_session(session_id: str) -> Session:
    """A subagent works in its parent's sandbox."""
    session = store.get(services().db.read(), session_id)
    return root_session(session.parent_id) if session.parent_id else session


def sandbox_of(session: Session) -> tuple[Profile, SessionPlan]:
    """The plan is the one that a turn makes, or the next command would replace the sandbox."""
    if session.archived:
        raise Conflict("This session is archived, so it has no sandbox. Unarchive it first.")
    if session.profile is None:
        raise Conflict("This session has no profile, so it has no sandbox. Send a message first.")
    runtimes = services().runtimes
    profile = runtimes.usable_profile(session.profile)
    repository = services().loop.call(services().board.turns.make_folder(session))
    workspace = runtimes.workspace(profile, session.workspace)
    if not (repository or workspace).is_relative_to(services().home):
        sharing.check_client(runtimes.territory, profile, repository or workspace)
    return profile, SessionPlan(
        session_id=session.id,
        workspace=workspace,
        repository=repository,
        attachments=attachments.folder(services().home, session.id),
    )


@blueprint.get("/sessions/<session_id>/terminals")
@open_to("owner")
def list_terminals(session_id: str) -> TerminalList:
    """Oldest first. The event `terminals` tells of changes."""
    found = services().launcher.terminals.of_session(root_session(session_id).id)
    return TerminalList([_summary(each) for each in found])


@blueprint.post("/sessions/<session_id>/terminals", status=201)
@open_to("owner")
def open_terminal(session_id: str) -> TerminalSummary:
    """Start a shell in the session's sandbox, beside the agent's commands."""
    profile, plan = sandbox_of(root_session(session_id))
    return _summary(services().loop.call(services().launcher.open_terminal(profile, plan)))


@blueprint.post("/agents/sign-in", status=201)
@open_to("owner")
def open_sign_in() -> TerminalSummary:
    """Run the sign-in of the profile's external agent in a terminal, or find the one under way."""
    profile = services().runtimes.usable_profile(request_profile().name)
    if profile.runtime.type != "acp":
        raise Conflict(f"{profile.name} uses the built-in agent, which takes an API key instead.")
    return _summary(services().loop.call(services().launcher.open_sign_in(profile)))


@blueprint.get("/terminals/<terminal_id>")
@open_to("owner")
def show_terminal(terminal_id: str) -> TerminalSummary:
    """As a WebSocket: binary messages are keys and output, and JSON ones its size and ending."""
    launcher, checkpoints = services().launcher, services().checkpoints
    terminal = launcher.terminals.get(terminal_id)

    def on_use(keys: bytes) -> None:
        launcher.touch(terminal.session_id or "")
        if b"\r" in keys or b"\n" in keys:
            checkpoints.on_terminal_command(terminal.session_id or "")

    sockets.accept(partial(_attach, terminal, on_use))
    return _summary(terminal)


@blueprint.delete("/terminals/<terminal_id>")
@open_to("owner")
def close_terminal(terminal_id: str) -> None:
    """End it, and all that was started in it."""
    terminals = services().launcher.terminals
    services().loop.call(terminals.close(terminals.get(terminal_id)))


def _summary(terminal: Terminal) -> TerminalSummary:
    ending = terminal.ending
    status = terminal.process.exited.result() if ending else None
    return TerminalSummary(terminal.id, terminal.number, ending, status)


async def _attach(
    terminal: Terminal, on_use: Callable[[bytes], None], receive: Any, send: Any
) -> None:
    async def say(**fields: object) -> None:
        await send({"type": "websocket.send", "text": orjson.dumps(fields).decode()})

    async def show() -> None:
        await say(columns=terminal.size[0], rows=terminal.size[1])
        async with aclosing(terminal.output()) as chunks:
            async for chunk in chunks:
                await send({"type": "websocket.send", "bytes": chunk})
        await say(**vars(_summary(terminal)))

    async def listen() -> None:
        while (message := await receive())["type"] == "websocket.receive":
            on_use(message.get("bytes") or b"")
            if message.get("text") is None:
                await terminal.type(message["bytes"])
            elif size := _size_in(message["text"]):
                terminal.resize(*size)
            else:
                await say(error=f"Send keys as binary, or columns and rows up to {LARGEST_SIZE}.")

    await until_first_ends(show(), listen())


def _size_in(text: str) -> tuple[int, int] | None:
    with suppress(ValueError, LookupError, TypeError):
        given = orjson.loads(text)
        size = given["columns"], given["rows"]
        if all(isinstance(each, int) and 0 < each <= LARGEST_SIZE for each in size):
            return size
    return None
