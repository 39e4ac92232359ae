"""Finding and reading a profile's earlier sessions."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from hatstand.errors import Invalid, NotFound
from hatstand.runtimes.tools.paging import page_of
from hatstand.runtimes.tools.tool import Action, Result, ToolContext, tool
from hatstand.sessions import backlog, guest_work, messages, search
from hatstand.sessions import store as sessions
from hatstand.sessions.records import Message, Session
from hatstand.storage.database import Database

MAX_RESULTS = 10
LONGEST_QUERY = 500
SHOWN_OF_A_RESULT = 500


@dataclass
class Recalling:
    query: str = ""
    session: str = ""
    offset: int = 0


@tool(Recalling, "query", "session", toolset="session_search", external=True)
def search_history(context: ToolContext, arguments: Recalling) -> Action:
    """Find your earlier sessions by their words, or read one by its id."""
    if not (arguments.session or 0 < len(arguments.query.strip()) <= LONGEST_QUERY):
        raise Invalid(f"Give a query of up to {LONGEST_QUERY} characters, or a session's id.")

    def run() -> Result:
        if arguments.session:
            return Result(_read(context, arguments.session, arguments.offset))
        return Result(_find(context, arguments.query))

    return Action(lambda: asyncio.to_thread(run))


def _find(context: ToolContext, query: str) -> str:
    database, owners = context.service(Database), [context.turn.profile.name]
    backlog.before_search(database, owners)
    with database.snapshot() as db:
        found = search.find(db, query, owners=owners, limit=3 * MAX_RESULTS)
    listed = [
        f"{_heading(context, session)}\n{hit.snippet}"
        for hit in found.results
        if (session := _readable(context, hit.session_id))
        and context.turn.root_id not in (session.id, session.parent_id)
    ]
    if not listed:
        return "No earlier session has all of these words."
    has_more = found.next_cursor or len(listed) > MAX_RESULTS
    more = ["There are more. Add words to narrow the search."] if has_more else []
    return "\n\n".join([*listed[:MAX_RESULTS], *more])


def _read(context: ToolContext, session_id: str, offset: int) -> str:
    if (session := _readable(context, session_id)) is None:
        raise NotFound(f"This profile has no session with the id {session_id}.")
    said = messages.everything(context.service(Database).read(), session.id)
    text = "\n\n".join(line for message in said for line in _lines(message))
    return page_of(context, text, offset, f"{_heading(context, session)}\n\n")


def _readable(context: ToolContext, session_id: str) -> Session | None:
    db, profile = context.service(Database).read(), context.turn.profile
    session = sessions.find(db, session_id)
    if session is None or session.profile != profile.name:
        return None
    # A task may have passed through a profile that a guest's token does not open.
    root = sessions.find(db, session.parent_id) if session.parent_id else session
    if root is None or (root.task_id and guest_work.is_marked(db, context.turn.session_id)):
        return None
    return session


def _heading(context: ToolContext, session: Session) -> str:
    day = datetime.fromtimestamp(session.updated_at, context.profile.timezone).date()
    return f"{session.title or 'Untitled'} ({day}, session={session.id})"


def _lines(message: Message) -> Iterator[str]:
    for part in message.parts:
        if part["type"] == "text":
            yield f"{message.role}: {part['text']}"
        elif part["type"] == "file":
            yield f"[file {part['name']}]"
        elif part["type"] == "tool_call":
            yield f"[{part['name']} {part['title']}]"
        elif part["type"] == "tool_result":
            is_cut = len(part["text"]) > SHOWN_OF_A_RESULT
            yield f"[result] {part['text'][:SHOWN_OF_A_RESULT]}{'…' * is_cut}"
