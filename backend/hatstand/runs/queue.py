"""The messages that wait in a session. Each has a run that has not started."""

import time
from dataclasses import replace

from hatstand.errors import Conflict, Forbidden, Invalid
from hatstand.runs import store
from hatstand.runs.recorder import Recorder
from hatstand.runs.store import Run
from hatstand.sessions import actors, attachments, messages
from hatstand.sessions import store as sessions
from hatstand.sessions.parts import Part
from hatstand.sessions.records import Message, Session
from hatstand.storage.database import Connection

NOTHING_TO_SEND = "Write a message or attach a file."


def text_parts(text: str) -> list[Part]:
    return [{"type": "text", "text": text}] if text.strip() else []


class Queue:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder, self._db = recorder, recorder.db

    def edit(self, run_id: str, text: str | None, next_step: bool | None) -> Run:
        with self._db.write() as tx:
            run = _waiting(tx, run_id)
            _check_own(run)
            message = messages.get(tx, run.message_id)
            if message.depth is not None:
                raise Conflict("This run answers a message that was already sent.")
            if text is not None:
                files = (part for part in message.parts if part["type"] == "file")
                message.parts = [*text_parts(text), *files]
            if not message.parts:
                raise Invalid(NOTHING_TO_SEND, "text")
            if next_step is not None:
                message.next_step = next_step
            message.revision += 1
            self._recorder.save_messages(tx, sessions.get(tx, run.session_id), [message])
            return run

    def withdraw(self, run_id: str) -> None:
        with self._db.write() as tx:
            run = _waiting(tx, run_id)
            _check_own(run)
            messages.remove_queued(tx, run.message_id)
            self._cancel(tx, run)
            self._recorder.announce_transcript(tx, run.session_id)

    def set_aside(self, tx: Connection, session_id: str) -> None:
        """Cancel the runs but keep their messages, for `bring_back`."""
        for run in store.queue(tx, session_id):
            self._cancel(tx, run)

    def bring_back(self, tx: Connection, session_id: str) -> None:
        for run_id in messages.queued_run_ids(tx, session_id):
            run = store.update(tx, run_id, status="queued", ended_at=None)
            self._recorder.announce_run(tx, run)
        self._recorder.announce_transcript(tx, session_id)

    def transfer(self, source_id: str, target_id: str) -> None:
        """Append one session's waiting messages to another's. `Runs.advance` starts them."""
        with self._db.write() as tx:
            target = sessions.get(tx, target_id)
            for run in store.queue(tx, source_id):
                message = messages.get(tx, run.message_id)
                parts = [
                    attachments.share(tx, self._recorder.home, part, source_id, target_id)
                    if part["type"] == "file"
                    else part
                    for part in message.parts
                ]
                messages.remove_queued(tx, message.id)
                moved = replace(message, status="queued", run_id=run.id, parts=parts)
                run.message_id = messages.append(tx, target, moved).id
                run.session_id, run.profile = target_id, target.profile or run.profile
                run.continues = False
                store.remove(tx, run.id)
                store.enqueue(tx, run)
            self._recorder.announce_transcript(tx, source_id)
            self._recorder.announce_transcript(tx, target_id)

    def for_next_step(self, live: Run) -> list[Message]:
        db = self._db.read()
        own = (run for run in store.queue(db, live.session_id) if run.profile == live.profile)
        waiting = (messages.get(db, run.message_id) for run in own)
        return [message for message in waiting if message.next_step and message.depth is None]

    def join(self, tx: Connection, session: Session, live: Run) -> None:
        """Deliver the messages for the next step. Their runs now end with the live one."""
        for message in self.for_next_step(live):
            self._recorder.announce_message(tx, messages.deliver(tx, session, message.id))
            run = store.update(
                tx, message.run_id or "", joined=live.id, status="running", started_at=time.time()
            )
            self._recorder.announce_run(tx, run)

    def _cancel(self, tx: Connection, run: Run) -> None:
        cancelled = store.update(tx, run.id, status="cancelled", ended_at=time.time())
        self._recorder.announce_run(tx, cancelled)


def _waiting(db: Connection, run_id: str) -> Run:
    run = store.get(db, run_id)
    if run.started_at is not None:
        raise Conflict("This message has already been sent to the agent. Stop it instead.")
    return run


def _check_own(run: Run) -> None:
    if actors.is_guest() and run.token_id != actors.token_id():
        raise Forbidden("A guest can change or withdraw only their own messages.")
