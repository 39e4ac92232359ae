"""What deleting and erasing a profile mean for its sessions and runs."""

from collections.abc import Iterator
from functools import partial

from hatstand.errors import Conflict
from hatstand.profiles.lifecycle import Claim, ProfileHooks
from hatstand.runs import store, usage
from hatstand.runs.service import Runs
from hatstand.runtimes.loop import AgentLoop
from hatstand.runtimes.registry import Runtimes
from hatstand.sessions import attachments, backlog, messages, notes
from hatstand.sessions import store as sessions
from hatstand.sessions.parts import files_in
from hatstand.storage.database import Connection
from hatstand.storage.files import remove

ERASED_TURN = "This message was erased together with the profile that it was sent under."


class RunData(ProfileHooks):
    def __init__(self, loop: AgentLoop, runtimes: Runtimes, runs: Runs) -> None:
        self._loop, self._runtimes, self._runs = loop, runtimes, runs
        self._home = runtimes.profiles.home

    def check_idle(self, name: str, *, erasing: bool) -> None:
        if self._runs.has_live(name):
            verb = "erase" if erasing else "delete"
            raise Conflict(f"An agent is at work under {name}. Stop it, then {verb} the profile.")

    def deleted(self, tx: Connection, name: str) -> None:
        tx.after_commit(lambda: self._loop.spawn(self._runtimes.release_profile(name)))

    def erase(self, claim: Claim) -> None:
        db = claim.db.read()
        claim.check()
        # Wait for its agents to end, or they could write files after these are gone.
        self._loop.call(self._runtimes.release_profile(claim.name))
        claim.each(self._steps(db, claim.name), lambda tx, step: step(tx))
        claim.each(store.messages_of_profile(db, claim.name), self.blank)  # In untagged sessions.
        backlog.finish(claim.db)  # Until then, the index has the words of the blanked messages.

    def blank(self, tx: Connection, message_id: int, notice: str = ERASED_TURN) -> None:
        """Put a notice in the place of a message, in a session that stays."""
        if (message := messages.find(tx, message_id)) is None:
            return
        if message.status == "queued" and message.run_id:
            self._runs.queue.withdraw(message.run_id)
        for file in files_in(message.parts):
            attachments.delete(tx, self._home, message.session_id, file["id"])
        notes.clear(tx, message.id)
        message.parts = [{"type": "notice", "text": notice}]
        message.model, message.error, message.revision = None, None, message.revision + 1
        session = sessions.update(tx, message.session_id, runtime_state=None, todos=None)
        messages.save(tx, session, message)

    def _steps(self, db: Connection, name: str) -> Iterator[sessions.Step]:
        for session_id in sessions.ids_of_profile(db, name):
            yield from sessions.emptying(db, session_id)
            yield partial(self._erase_session, session_id=session_id)

    def _erase_session(self, tx: Connection, session_id: str) -> None:
        remove(attachments.folder(self._home, session_id))
        sessions.erase(tx, session_id)
        usage.forget_session(tx, session_id)
