"""How higher layers, such as the board, take part in runs without runs knowing them."""

from pathlib import Path

from hatstand.runs.store import Ending, Run
from hatstand.runtimes.protocol import Turn
from hatstand.sessions.records import Session
from hatstand.storage.database import Connection


class RunHooks:
    """Override what you need. A hook that is given `tx` shares that transaction.

    A subagent's work is part of its parent's turn, so hooks hear only of its changes.
    """

    def owner(self, session: Session) -> str | None:
        """Such as “task”, if the session belongs to one, which makes its folder and deletes it."""
        return None

    def related(self, db: Connection, session: Session) -> list[str]:
        """The ids of the sessions to which `route` may have passed this one's messages."""
        return []

    def route(self, tx: Connection, session: Session) -> Session:
        """A person's message is about to be queued. Return the session that should get it."""
        return session

    def editing(self, tx: Connection, session: Session) -> None:
        """Called instead of `route` when the message replaces an earlier one."""

    def may_start(self, tx: Connection, session: Session) -> bool:
        """False holds the session's queue until the next `Runs.advance`."""
        return True

    def started(self, tx: Connection, session: Session, run: Run) -> None:
        """The run has become the session's live one."""

    async def make_folder(self, session: Session) -> Path | None:
        """Awaited before the workspace is checked. Returns the repository, if it is a worktree."""
        return None

    async def before_turn(self, turn: Turn) -> None:
        """Awaited on the agents' loop, outside any transaction. May raise `RunFailed`."""

    def notes(self, db: Connection, turn: Turn) -> dict[str, str]:
        """What the agent should be told as the turn begins, by topic."""
        return {}

    def on_tool(self, turn: Turn, call_id: str, *, has_ended: bool) -> None:
        """The agent has begun to call a tool of any kind, or has its result."""

    async def before_change(self, turn: Turn, file: str | None) -> None:
        """A tool that may change things waits for this. `file` is all it writes, if known."""

    def after_change(self, turn: Turn, file: str | None) -> None:
        """That tool has its result. If the run is stopped first, only `after_turn` comes."""

    async def after_turn(self, turn: Turn, status: Ending) -> None:
        """Like `before_turn`, once the agent has stopped. The run stays live until it returns."""

    def resumes(self, db: Connection, session: Session, run: Run) -> bool:
        """True if nobody watches this run, so that it should go on by itself after a restart."""
        return False

    def ended(self, tx: Connection, session: Session, run: Run) -> None:
        """Called once for each run that started, before the session's queue moves on."""
