"""Carries out live runs on the agents' loop, and always reports an ending."""

import asyncio
import logging
from collections.abc import Callable, Coroutine, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from hatstand.errors import HatstandError, StorageFailed
from hatstand.fairness import working_for
from hatstand.profiles.clients import OtherClient
from hatstand.runs import titles
from hatstand.runs.answer import Answer
from hatstand.runs.hooks import RunHooks
from hatstand.runs.host import RunHost
from hatstand.runs.live import CANCELLED, COMPLETED, Live, Outcome
from hatstand.runs.recorder import Recorder
from hatstand.runs.store import Run
from hatstand.runs.subagents import Start
from hatstand.runtimes import guest_reach
from hatstand.runtimes.loop import AgentLoop
from hatstand.runtimes.protocol import ApprovalRequest, RunFailed, StartFailed, Turn
from hatstand.runtimes.registry import Runtimes
from hatstand.sessions import guest_work
from hatstand.sessions import store as sessions
from hatstand.sessions.records import Message, with_text

log = logging.getLogger(__name__)

SAVE_RETRY_SECONDS = 1


class Executor:
    def __init__(
        self,
        recorder: Recorder,
        loop: AgentLoop,
        runtimes: Runtimes,
        hooks: Sequence[RunHooks],
        start: Start,
        finish: Callable[[Run, Outcome, Sequence[Message]], None],
    ) -> None:
        self._recorder, self._loop, self._runtimes = recorder, loop, runtimes
        self._hooks, self._start, self._finish = hooks, start, finish
        self.live: dict[str, Live] = {}  # By run id.
        runtimes.launcher.watcher.in_turn = lambda: {e.session.id for e in [*self.live.values()]}
        recorder.bus.subscribe("profiles", lambda _: loop.spawn(self._stop_disabled()))

    def launch(self, live: Live) -> None:
        self.live[live.run.id] = live
        self._loop.spawn(self._supervise(live))

    def stop(self, run_id: str, outcome: Outcome) -> None:
        def cancel() -> None:
            if (live := self.live.get(run_id)) and live.stopped_as is None:
                live.stopped_as = outcome
                if live.work:
                    live.work.cancel()

        self._loop.loop.call_soon_threadsafe(cancel)

    async def drain(self, seconds: float) -> None:
        """Wait, for so long at most, until no run is live."""
        if ending := [live.ended for live in self.live.values()]:
            await asyncio.wait(map(asyncio.wrap_future, ending), timeout=seconds)

    async def _stop_disabled(self) -> None:
        for live in list(self.live.values()):
            profile = self._runtimes.profiles.find(live.run.profile)
            if profile and not profile.enabled and not profile.error:
                text = f"The profile {profile.name} was turned off. Enable it to continue."
                self.stop(live.run.id, Outcome("failed", text, "error", "enabled"))

    async def _supervise(self, live: Live) -> None:
        working_for.set(live.run.profile)
        outcome = live.stopped_as or await self._attempt(live, self._answer(live))
        for child in live.children:
            self.stop(child.run.id, outcome if outcome.status == "interrupted" else CANCELLED)
        for child in live.children:
            await child.ending()
        if live.turn and live.answer and not live.parent:
            live.answer.flush()
            live.stopped_as = None  # Another Stop ends the hooks too.
            closing = await self._attempt(live, self._after_turn(live.turn, outcome))
            outcome = closing if outcome.status == "completed" else outcome
        message = live.answer.stop() if live.answer else live.message
        try:
            await self._record(live.run, outcome, message)
        finally:
            self.live.pop(live.run.id).ended.set_result(outcome)
        # Only the opening: after a Stop, "go on" would make a poor title.
        is_untitled = not live.session.title_is_final and live.prompt.parent_id is None
        if outcome.status == "completed" and live.turn and is_untitled:
            runtime = self._runtimes.of(live.turn.profile)
            await titles.name_session(self._recorder, runtime, live.turn, with_text(message).text)

    async def _attempt(self, live: Live, work: Coroutine[Any, Any, None]) -> Outcome:
        live.work = asyncio.create_task(work)
        try:
            await live.work
        except asyncio.CancelledError:
            return live.stopped_as or CANCELLED
        except Exception as error:
            return live.stopped_as or self._failure(error)
        return live.stopped_as or COMPLETED

    async def _answer(self, live: Live) -> None:
        hooks = () if live.parent else self._hooks
        # Read here, or every worker thread would come to hold a connection.
        state = sessions.runtime_state(self._recorder.db.read(), live.session.id, live.run.profile)
        try:
            made = [await hook.make_folder(live.session) for hook in hooks]
            parent = live.parent and live.parent.turn
            repository = parent.repository if parent else next(filter(None, made), None)
            turn = live.turn = await asyncio.to_thread(self._turn, live, state, repository)
            runtime = self._runtimes.of(turn.profile)
            runtime.check(turn.profile, turn.model, turn.provider)
        except OtherClient as refusal:
            raise StartFailed(refusal.discreet, field="workspace") from refusal
        except HatstandError as error:
            raise StartFailed(error.message, field=error.field) from error

        def fail(error: Exception) -> None:
            self.stop(live.run.id, self._failure(error))

        live.answer = Answer(self._recorder, live.session, turn.profile, live.message, fail)
        host = RunHost(
            self._recorder, self._runtimes, live, turn, live.answer, self._start, self._hooks
        )
        host.check_budget()
        if turn.beyond_guests and not live.parent:
            await self._clear_with_owner(live, turn, host)
        if guest_reach.runs_unconfined(turn.profile):
            what = {"what": "A turn of the external agent"}
            self._recorder.bus.publish("unconfined", what, profile=turn.profile.name)
        for hook in hooks:
            await hook.before_turn(turn)
            if notes := hook.notes(self._recorder.db.read(), turn):
                host.note(notes)
        try:
            await runtime.run(turn, host)
        finally:
            host.flush_outputs()

    async def _clear_with_owner(self, live: Live, turn: Turn, host: RunHost) -> None:
        """A task can bring a guest's words to an agent or a folder that they could not choose."""
        is_owners = live.run.author and not live.run.by_guest
        if is_owners or not guest_work.is_marked(self._recorder.db.read(), turn.session_id):
            return
        why = f"A guest has written to this work, and {turn.beyond_guests}."
        host.notice(f"This turn needs the owner's approval. {why}")
        request = ApprovalRequest(
            call_id="",
            tool="the agent",
            title="Start the agent on a guest's request",
            grant=None,
            command=with_text(live.prompt).text,
            warning=why,
        )
        if not (await host.approve(request)).allowed:
            raise RunFailed("The owner did not allow this turn.")

    async def _after_turn(self, turn: Turn, outcome: Outcome) -> None:
        for hook in reversed(self._hooks):
            await hook.after_turn(turn, outcome.status)

    def _turn(self, live: Live, state: Mapping[str, Any], repository: Path | None) -> Turn:
        session, run = live.session, live.run
        profile = self._runtimes.usable_profile(run.profile)
        if session.reasoning_effort:
            profile = replace(profile, reasoning_effort=session.reasoning_effort)
        workspace = self._runtimes.workspace(profile, session.workspace)
        is_tasks_own = workspace == self._recorder.home / "tasks" / (session.task_id or "")
        if parent := live.parent and live.parent.turn:
            beyond_guests = parent.beyond_guests
        else:
            folder = None if is_tasks_own else repository or workspace
            beyond_guests = guest_reach.beyond_in_turn(profile, folder)
        return Turn(
            run_id=run.id,
            session_id=session.id,
            profile=profile,
            model=session.model,
            provider=session.provider,
            workspace=workspace,
            prompt=live.prompt,
            plan_mode=session.plan_mode,
            mode=session.mode,
            repository=repository,
            state=state,
            parent_id=session.parent_id,
            continues=run.continues,
            beyond_guests=beyond_guests,
        )

    def _failure(self, error: Exception) -> Outcome:
        if not isinstance(error, RunFailed | HatstandError):
            log.error("A run failed unexpectedly", exc_info=error)
            error = RunFailed(
                f"The run failed unexpectedly ({error!r}). The server's log has more."
            )
        text = self._runtimes.profiles.mask(str(error).encode(errors="replace").decode())
        if isinstance(error, HatstandError):
            return Outcome("failed", text, "error", error.field)
        return Outcome("failed", text, error.error_kind, error.error_field)

    async def _record(self, run: Run, outcome: Outcome, message: Message) -> None:
        """Hold the answer in memory until the disk takes it, and say why meanwhile."""
        try:
            return self._finish(run, outcome, [message])
        except StorageFailed as error:
            unsaved = with_text(self._failure(error).close(message))
        self._recorder.bus.publish("message", unsaved, profile=run.profile, only_for=run.session_id)
        live = self.live[run.id]
        live.answer, live.first_message = None, unsaved
        while True:
            await asyncio.sleep(SAVE_RETRY_SECONDS)
            with suppress(StorageFailed):
                return self._finish(run, outcome, [unsaved])
