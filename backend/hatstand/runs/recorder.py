"""Writes each change of a run or its session together with the event that tells of it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from hatstand.events.bus import EventBus
from hatstand.runs import store
from hatstand.runs.approvals import Approvals
from hatstand.runs.budgets import Budgets
from hatstand.runs.endings import Endings
from hatstand.runs.inbox import Inbox
from hatstand.runs.store import Run, RunStatus
from hatstand.sessions import messages
from hatstand.sessions import store as sessions
from hatstand.sessions.records import Message, Session, with_text
from hatstand.storage.database import Connection, Database


@dataclass(frozen=True)
class Recorder:
    """A subagent's events go only to those who watch its session."""

    home: Path
    db: Database
    bus: EventBus
    inbox: Inbox
    approvals: Approvals
    endings: Endings
    budgets: Budgets
    batching: set[object] = field(default_factory=set)  # The answers with text waiting to be sent.

    def set_session(self, session_id: str, **columns: object) -> Session:
        with self.db.write() as tx:
            session = sessions.update(tx, session_id, **columns)
            if sessions.exists(tx, session_id):
                only_for = session.parent_id and session.id
                self.bus.on_commit(
                    tx, "session", session, profile=session.profile, only_for=only_for
                )
        return session

    def set_status(self, run: Run, status: RunStatus) -> None:
        """Move a live run between the states that it can come back from."""
        with self.db.write() as tx:
            stored = store.get(tx, run.id)
            if stored.ended_at is None and stored.status != status:
                self.set_session(run.session_id, run_status=status)
                self.announce_run(tx, store.update(tx, run.id, status=status))

    def save_messages(self, tx: Connection, session: Session, changed: Iterable[Message]) -> None:
        for message in changed:
            messages.save(tx, session, message)
            self.announce_message(tx, message)

    def announce_run(self, tx: Connection, run: Run) -> None:
        event = {
            "session_id": run.session_id,
            "run_id": run.id,
            "status": run.status,
            "error": run.error,
            "error_kind": run.error_kind,
        }
        only_for = sessions.parent_of(tx, run.session_id) and run.session_id
        self.bus.on_commit(tx, "run", event, profile=run.profile, only_for=only_for)
        if run.ended_at is not None:
            tx.after_commit(lambda: self.endings.announce(run.id))

    def announce_message(self, tx: Connection, message: Message) -> None:
        announced = with_text(message)
        if message.depth is not None:
            messages.note_branches(tx, [announced])
        self._tell_readers(tx, message.session_id, "message", announced)

    def announce_transcript(self, tx: Connection, session_id: str) -> None:
        self._tell_readers(tx, session_id, "transcript", {"session_id": session_id})

    def _tell_readers(self, tx: Connection, session_id: str, name: str, data: object) -> None:
        owner = sessions.get(tx, session_id, deleted_too=True).profile
        self.bus.on_commit(tx, name, data, profile=owner, only_for=session_id)
