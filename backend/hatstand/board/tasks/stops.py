"""Stop intents: the stored promise to stop a retired session's agent, kept until it holds."""

import asyncio
import logging
from sqlite3 import Row

from hatstand.board.tasks.desk import Desk
from hatstand.runs import store as run_store
from hatstand.sessions.records import Session
from hatstand.storage.database import Connection

log = logging.getLogger(__name__)

STOP_SECONDS = 15
FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 0.5, 60


class Stops:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk

    def intend(self, tx: Connection, session: Session) -> None:
        run_id = session.run_id or getattr(run_store.latest(tx, session.id), "id", None)
        if run_id is None:  # It never ran, so it has no agent.
            return
        tx.execute(
            "REPLACE INTO stop_intents VALUES (?, ?, ?, 1)", (session.id, session.task_id, run_id)
        )
        tx.after_commit(lambda: self._desk.loop.spawn(self._carry_out(session.id)))

    def resume(self) -> None:
        for row in self._desk.db.read().execute("SELECT session_id FROM stop_intents").fetchall():
            self._desk.loop.spawn(self._carry_out(row[0]))

    def matches(self, db: Connection, session_id: str, run_id: str) -> bool:
        statement = "SELECT 1 FROM stop_intents WHERE session_id = ? AND run_id = ?"
        return db.execute(statement, (session_id, run_id)).fetchone() is not None

    def holds_back(self, db: Connection, session: Session) -> bool:
        """A session waits for its own stop, and for that of an agent still at work on its task."""
        row = db.execute(
            "SELECT 1 FROM stop_intents i JOIN sessions s ON s.id = session_id"
            " WHERE pending AND i.task_id = ? AND (s.id = ? OR s.run_id = i.run_id)",
            (session.task_id, session.id),
        ).fetchone()
        return row is not None

    def withdraw(self, tx: Connection, session_id: str) -> None:
        """The session runs again, so a stop that failed earlier must not hit it now."""
        tx.execute("DELETE FROM stop_intents WHERE session_id = ?", (session_id,))

    async def _carry_out(self, session_id: str) -> None:
        pause = FIRST_RETRY_SECONDS
        while not await self._attempt(session_id):
            await asyncio.sleep(pause)
            pause = min(pause * 2, LAST_RETRY_SECONDS)

    async def _attempt(self, session_id: str) -> bool:
        runs, intent = self._desk.runs, None
        try:
            if (intent := await asyncio.to_thread(self._claim, session_id)) is not None:
                async with asyncio.timeout(STOP_SECONDS):
                    if intent["is_live"]:
                        await runs.endings.wait(intent["run_id"])
                    await runs.release(session_id)
                await asyncio.to_thread(self._settle, intent, stopped=True)
        except Exception as error:
            log.warning("The agent of session %s did not stop: %r", session_id, error)
            if intent is not None:
                settling = asyncio.to_thread(self._settle, intent, stopped=False)
                await asyncio.gather(settling, return_exceptions=True)
            return False
        return True

    def _claim(self, session_id: str) -> Row | None:
        with self._desk.db.write() as tx:
            tx.execute("UPDATE stop_intents SET pending = 1 WHERE session_id = ?", (session_id,))
            intent: Row | None = tx.execute(
                "SELECT i.*, i.run_id = s.run_id AS is_live FROM stop_intents i"
                " JOIN sessions s ON s.id = session_id WHERE session_id = ?",
                (session_id,),
            ).fetchone()
            if intent and intent["is_live"]:
                self._desk.runs.cancel(session_id)
        return intent

    def _settle(self, intent: Row, *, stopped: bool) -> None:
        """Either way the switch stands, so what waited for this attempt may now start."""
        change = "DELETE FROM stop_intents" if stopped else "UPDATE stop_intents SET pending = 0"
        with self._desk.db.write() as tx:
            tx.execute(
                f"{change} WHERE session_id = ? AND run_id = ?",
                (intent["session_id"], intent["run_id"]),
            )
            self._desk.advance_all(intent["task_id"])
