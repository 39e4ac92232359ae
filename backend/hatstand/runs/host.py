"""A run as its agent sees it."""

import asyncio
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, contextmanager
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

from hatstand.errors import NotReady
from hatstand.profiles import clients
from hatstand.profiles.profile import Profile
from hatstand.runs import usage as spending
from hatstand.runs.answer import Answer
from hatstand.runs.hooks import RunHooks
from hatstand.runs.live import Live
from hatstand.runs.masking import clean
from hatstand.runs.output import LiveOutput
from hatstand.runs.questions import Questions
from hatstand.runs.queue import Queue
from hatstand.runs.recorder import Recorder
from hatstand.runs.subagents import Start, Subagents
from hatstand.runtimes.protocol import RunFailed, Turn, Usage
from hatstand.runtimes.registry import Runtimes
from hatstand.sessions import attachments, messages, notes
from hatstand.sessions import store as sessions
from hatstand.sessions.notes import NotedMessage
from hatstand.sessions.parts import OPEN_STATUSES, FilePart, PlanEntry, checklist
from hatstand.sessions.records import with_text
from hatstand.storage.scratch import scratch_folder

MAX_RESULT_CHARACTERS = 100_000


class RunHost:
    def __init__(
        self,
        recorder: Recorder,
        runtimes: Runtimes,
        live: Live,
        turn: Turn,
        answer: Answer,
        start: Start,
        hooks: Sequence[RunHooks] = (),
    ) -> None:
        self._recorder, self._runtimes, self._turn, self._answer = recorder, runtimes, turn, answer
        self._live, self._session, self._run = live, live.session, live.run
        self.approve = Questions(recorder, live, turn, answer).ask
        self._subagents = Subagents(live, turn, answer, start)
        self._hooks = hooks
        self._changing: dict[str, str | None] = {}  # Running calls that may write, and where.
        self._outputs: dict[str, LiveOutput] = {}

    def profile(self) -> Profile:
        try:
            profile = self._runtimes.usable_profile(self._run.profile)
            clients.check("This turn", self._turn.profile.client, profile.name, profile.client)
        except NotReady as problem:
            raise RunFailed(problem.message, field=problem.field) from None
        except clients.OtherClient:
            stopped = "The profile's client was changed, so this turn was stopped."
            raise RunFailed(stopped, field="client") from None
        return profile

    def history(self) -> Iterator[NotedMessage]:
        self._answer.flush()
        live = with_text(self._answer.message)

        def current(stored: NotedMessage) -> NotedMessage:
            # A session without a profile may have run under another, whose memory must stay out.
            is_ours = self._session.profile or stored.run_id == self._run.id
            if stored.id == live.id:
                return NotedMessage(**vars(live), notes=stored.notes)
            return stored if is_ours else replace(stored, notes={})

        stored = messages.newest_first(self._recorder.db.read(), self._session.id)
        return messages.context(map(current, stored))

    def note(self, texts: Mapping[str, str]) -> None:
        if any(part["type"] != "notice" for part in self._answer.message.parts):
            self._answer.begin(self._answer.message.model)
        with self._recorder.db.write() as tx:
            for topic, text in texts.items():
                notes.add(tx, self._answer.message.id, topic, clean(self._turn.profile, text))

    def attachment(self, file: FilePart) -> Path:
        return attachments.path(self._recorder.home, self._session.id, file["id"])

    async def keep(self, name: str, data: bytes) -> FilePart:
        def save() -> FilePart:
            home = self._recorder.home
            with (
                scratch_folder(home) as place,
                attachments.receiving(place, name, BytesIO(data)) as file,
                self._recorder.db.write() as tx,
            ):
                return attachments.keep(tx, home, self._session.id, file, place)

        return await asyncio.to_thread(save)

    def begin_message(self, model: str | None) -> None:
        self._answer.begin(model)

    def text(self, delta: str, replay: dict[str, Any] | None = None) -> None:
        self._answer.stream("text", delta)
        if replay is not None:
            self._answer.close_part("text", replay)

    def reasoning(self, delta: str, replay: dict[str, Any] | None = None) -> None:
        self._answer.stream("reasoning", delta)
        if replay is not None:
            self._answer.close_part("reasoning", replay)

    def retract(self) -> None:
        self._answer.retract()

    def tool_call(
        self,
        call_id: str,
        name: str,
        arguments: dict[str, Any],
        title: str,
        replay: dict[str, Any] | None = None,
        *,
        pending: bool = False,
    ) -> None:
        known = self._answer.call(call_id)
        if known is None:
            self._answer.make_room()
            for hook in self._hooks:
                hook.on_tool(self._turn, call_id, has_ended=False)
        call = {
            **(known or {"type": "tool_call", "status": "pending" if pending else "running"}),
            "id": call_id,
            "name": name,
            "arguments": arguments,
            "title": title,
        }
        self._answer.put(call | ({"replay": replay} if replay else {}))

    async def tool_started(
        self, call_id: str, *, reads_only: bool = False, file: str | None = None
    ) -> None:
        if call := self._answer.call(call_id):
            self._live.report(f"{call['name']} {call['title']}")
        if reads_only:
            self._answer.change_call(call_id, status="running", reads_only=True)
            return
        for hook in self._hooks:
            await hook.before_change(self._turn, file)
        self._changing[call_id] = file
        self._answer.change_call(call_id, status="running")
        self._answer.save()
        if self._live.unattended:  # After a power cut it goes on with nobody to notice a repeat.
            await asyncio.to_thread(self._sync_log)

    def _stop_changing(self, call_id: str) -> None:
        if call_id in self._changing:
            file = self._changing.pop(call_id)
            for hook in self._hooks:
                hook.after_change(self._turn, file)

    async def subagent(self, call_id: str, title: str, prompt: str) -> str:
        self._stop_changing(call_id)  # The subagent's own tools say when they do.
        return await self._subagents.run(call_id, title, prompt)

    def _sync_log(self) -> None:
        with Path(f"{self._recorder.db.path}-wal").open("rb") as log:
            os.fsync(log.fileno())

    def tool_output(self, call_id: str, delta: str) -> None:
        def show(output: str) -> None:
            if (call := self._answer.call(call_id)) and call["status"] in OPEN_STATUSES:
                self._answer.change_call(call_id, output=output, save=False)

        if call_id not in self._outputs:
            self._outputs[call_id] = LiveOutput(self._turn.profile, show)
        self._outputs[call_id].add(delta)

    def flush_outputs(self) -> None:
        for output in self._outputs.values():
            output.flush()

    def tool_result(
        self,
        call_id: str,
        text: str,
        *,
        failed: bool = False,
        diff: str | None = None,
        shown: str | None = None,
        files: Sequence[FilePart] = (),
    ) -> None:
        self._outputs.pop(call_id, None)
        self._stop_changing(call_id)
        for hook in self._hooks:
            hook.on_tool(self._turn, call_id, has_ended=True)
        call = self._answer.call(call_id)
        if call is None:
            return
        denied = call["status"] == "denied"
        result = {"type": "tool_result", "call_id": call_id, "failed": failed or denied}
        result["text"] = self._cut(text)
        result |= {name: self._cut(v) for name, v in (("diff", diff), ("shown", shown)) if v}
        status = "denied" if denied else "failed" if failed else "completed"
        ended = {name: value for name, value in call.items() if name != "output"}
        self._answer.put(ended | {"status": status}, result | ({"files": files} if files else {}))

    def plan(self, entries: list[PlanEntry]) -> None:
        with self._answer.saving():
            self._answer.put({"type": "plan", "entries": entries})
            self._recorder.set_session(self._session.id, todos=clean(self._turn.profile, entries))

    def notice(self, text: str) -> None:
        self._answer.put({"type": "notice", "text": text})

    def retrying(self, text: str, seconds: float) -> None:
        self._live.report(clean(self._turn.profile, text))
        self._answer.retract()
        self._answer.put({"type": "notice", "text": text, "retry_at": time.time() + seconds})

    def summarised(self, text: str, through: int) -> None:
        summary = clean(self._turn.profile, text)
        session = sessions.get(self._recorder.db.read(), self._session.id, deleted_too=True)
        if session.todos:
            summary += f"\n\nThe to-do list:\n{checklist(session.todos)}"
        self._answer.add_system({"type": "summary", "text": summary, "through": through})

    def take_messages(self) -> bool:
        queue = Queue(self._recorder)
        if not queue.for_next_step(self._run):
            return False
        with self._answer.pausing() as tx:
            queue.join(tx, self._session, self._run)
        return True

    def check_budget(self) -> None:
        spending.check_budget(self._recorder.db.read(), self.profile())

    def reserve(self, expected: Usage) -> AbstractAsyncContextManager[None]:
        return self._recorder.budgets.reserve(self.profile, expected, self.queued)

    def used(self, usage: Usage) -> None:
        with self._recorder.db.write() as tx:
            unpriced = spending.record(tx, self._turn.profile, self._turn.root_id, usage)
        daily_usd = self._turn.profile.budget.daily_usd
        if daily_usd is not None and usage.cost is None and unpriced == 1:
            self.notice(
                f"The daily budget of ${daily_usd:.2f} does not limit {usage.model}, whose price "
                "is unknown. Give it a price in this profile's settings, or set a budget in tokens."
            )

    def context(self, tokens: int, window: int | None) -> None:
        self._recorder.set_session(self._session.id, context_tokens=tokens, context_window=window)

    def save_state(self, state: Mapping[str, Any]) -> None:
        with self._recorder.db.write() as tx:
            sessions.save_runtime_state(tx, self._session.id, self._turn.profile.name, state)

    @contextmanager
    def queued(self) -> Iterator[None]:
        self._recorder.set_status(self._run, "queued")
        yield
        self._recorder.set_status(self._run, "running")

    def _cut(self, text: str) -> str:
        # Masked first: a cut through a key would leave its start readable.
        text = self._turn.profile.mask(text)
        extra = len(text) - MAX_RESULT_CHARACTERS
        if extra <= 0:
            return text
        return f"{text[:MAX_RESULT_CHARACTERS]}\n[{extra:,} more characters were left out]"
