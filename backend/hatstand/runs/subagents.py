"""Subagents: child sessions that a run starts and waits for."""

import asyncio
from collections.abc import Callable

from hatstand.errors import Conflict
from hatstand.runs import store, titles
from hatstand.runs.answer import Answer
from hatstand.runs.live import Live
from hatstand.runs.masking import clean
from hatstand.runs.output import SHOWN_CHARACTERS
from hatstand.runs.store import Run
from hatstand.runtimes.protocol import Turn
from hatstand.sessions import messages
from hatstand.sessions import store as sessions
from hatstand.sessions.parts import text_of
from hatstand.sessions.records import Message, Session
from hatstand.storage.database import Connection

AT_ONCE = 4

Start = Callable[[Connection, Run], Live]


class Subagents:
    """Those of one run. The executor stops them when that run ends."""

    def __init__(self, live: Live, turn: Turn, answer: Answer, start: Start) -> None:
        self._live, self._turn, self._answer, self._start = live, turn, answer, start
        self._slots = asyncio.Semaphore(AT_ONCE)

    async def run(self, call_id: str, title: str, prompt: str) -> str:
        if self._live.parent:
            raise Conflict("A subagent cannot start subagents. Do this part yourself.")
        async with self._slots:
            child = self._begin(call_id, *clean(self._turn.profile, [title, prompt]))
            outcome = await child.ending()
        if outcome.status == "completed":
            return text_of(child.message.parts) or "The subagent finished without a report."
        cause = f"failed: {outcome.error}" if outcome.error else "was stopped."
        steps = self._steps(call_id)
        raise Conflict(f"The subagent {cause}" + (f"\nIt had begun:\n{steps}" if steps else ""))

    def _begin(self, call_id: str, title: str, prompt: str) -> Live:
        turn = self._turn
        session = Session(
            title=titles.shorten(title or prompt),
            title_is_final=True,
            profile=turn.profile.name,
            model=turn.model,
            provider=turn.provider,
            workspace=str(turn.workspace),
            plan_mode=turn.plan_mode,
            reasoning_effort=turn.profile.reasoning_effort,
            parent_id=turn.session_id,
        )
        run = Run(session_id=session.id, profile=turn.profile.name, message_id=0, by_person=False)
        run.token_id = self._live.run.token_id
        message = Message(
            session_id=session.id,
            role="user",
            parts=[{"type": "text", "text": prompt}],
            run_id=run.id,
        )

        def report(line: str) -> None:
            steps = f"{self._steps(call_id)}{line}\n"[-SHOWN_CHARACTERS:]
            self._answer.change_call(call_id, output=steps)

        with self._answer.saving() as tx:
            if not sessions.exists(tx, turn.session_id):
                raise Conflict("This session was deleted.")
            run.message_id = messages.append(tx, sessions.insert(tx, session), message).id
            child = self._start(tx, store.enqueue(tx, run))
            child.parent, child.report = self._live, report
            self._answer.change_call(
                call_id, status="running", reads_only=False, subagent_id=session.id
            )
        self._live.children.append(child)
        return child

    def _steps(self, call_id: str) -> str:
        call = self._answer.call(call_id)
        return call.get("output", "") if call else ""
