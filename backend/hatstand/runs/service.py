"""The life of a run: queued, live, ended. Every step is one transaction."""

import logging
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from hatstand.errors import Conflict, Invalid, StorageFailed, Unconfirmed
from hatstand.profiles.store import ProfileStore
from hatstand.runs import activity, continuing, store, titles
from hatstand.runs.executor import Executor
from hatstand.runs.hooks import RunHooks
from hatstand.runs.live import CANCELLED, INTERRUPTED, Live, Outcome
from hatstand.runs.questions import count_question
from hatstand.runs.queue import NOTHING_TO_SEND, Queue, text_parts
from hatstand.runs.recorder import Recorder
from hatstand.runs.restarts import Restarts, is_builtin
from hatstand.runs.store import Run
from hatstand.runtimes.loop import AgentLoop
from hatstand.runtimes.registry import Runtimes
from hatstand.sessions import actors, guest_work, messages
from hatstand.sessions import attachments as files
from hatstand.sessions import store as sessions
from hatstand.sessions.records import TERMINAL_STATES, Message, Session, blank_answer, with_text
from hatstand.storage.database import Connection

log = logging.getLogger(__name__)

MAX_QUEUED = 200
SHUTDOWN_SECONDS = 3
SETBACKS = ("failure", "budget")
REPEAT_WORK = "repeat_work"
RESUMED = "Hatstand restarted, and the agent went on from its last finished step."


class Runs:
    """Methods suit any thread and join the caller's transaction. Agents start after it commits."""

    def __init__(
        self, recorder: Recorder, loop: AgentLoop, profiles: ProfileStore, runtimes: Runtimes
    ) -> None:
        self._recorder, self._db = recorder, recorder.db
        self._loop, self._profiles, self._runtimes = loop, profiles, runtimes
        self.endings, self.approvals = recorder.endings, recorder.approvals
        self.queue = Queue(recorder)
        self._hooks: list[RunHooks] = []
        self._executor = Executor(recorder, loop, runtimes, self._hooks, self._start, self._finish)
        self.restarts = Restarts(recorder, profiles, self._hooks, self._start, self._finish)
        self._accepting = False
        recorder.bus.subscribe("unconfined", partial(activity.note_unconfined, self._db))

    def add_hooks(self, hooks: RunHooks) -> None:
        self._hooks.append(hooks)

    def owner(self, session: Session) -> str | None:
        """See `RunHooks.owner`."""
        return next(filter(None, (hook.owner(session) for hook in self._hooks)), None)

    def send(
        self,
        session_id: str,
        text: str,
        *,
        under: str | None = None,
        client_id: str | None = None,
        attachments: Sequence[str] = (),
        by_person: bool = True,
        first: bool = False,
        edit: int | None = None,
        next_step: bool = False,
    ) -> Run:
        """Store a message and queue its run. `under` is the profile for a session with none."""
        with self._db.write() as tx:
            asked = session = sessions.get(tx, session_id)
            if client_id and (run := self.sent_as(tx, session, client_id)):
                return run
            if edit is not None:
                self._branch_before(tx, session, messages.get(tx, edit, session_id))
                for hook in self._hooks:
                    hook.editing(tx, session)
            elif by_person:
                for hook in self._hooks:
                    session = hook.route(tx, session)
            if by_person:
                session = self._ready(tx, session, under)
            parts = text_parts(text)
            for attachment_id in attachments:
                file = files.get(tx, asked.id, attachment_id)
                parts.append(files.share(tx, self._recorder.home, file, asked.id, session.id))
            if not parts:
                raise Invalid(NOTHING_TO_SEND, "text")
            run = Run(
                session_id=session.id,
                profile=_profile_for(session, under),
                message_id=0,
                client_id=client_id,
                by_person=by_person,
            )
            message = Message(
                session_id=session.id,
                role="user",
                parts=parts,
                status="queued",
                run_id=run.id,
                author=actors.name() if by_person else None,
                next_step=next_step and bool(session.run_id) and is_builtin(self._profiles, run),
            )
            run.message_id = messages.append(tx, session, message).id
            if not session.title:
                named = (part["name"] for part in parts if part["type"] == "file")
                sessions.update(tx, session.id, title=titles.shorten(text) or next(named))
            run = self._enqueue(tx, run, first=first or edit is not None)
            if run.started_at is None:
                self._recorder.announce_message(tx, message)
                self._recorder.set_session(session.id, updated_at=time.time())
            return run

    def edit_queued(self, run_id: str, text: str | None, next_step: bool | None) -> Run:
        with self._db.write() as tx:
            if next_step and not is_builtin(self._profiles, store.get(tx, run_id)):
                raise Conflict("An external agent takes a message only once its turn has ended.")
            return self.queue.edit(run_id, text, next_step)

    def continue_turn(self, session_id: str, under: str) -> Run:
        """Go on with the turn that stopped, from its last finished step."""
        with self._db.write() as tx:
            session = self._ready(tx, sessions.get(tx, session_id), under)
            _check_idle(tx, session)
            if (stopped := continuing.stopped_answer(tx, session_id)) is None:
                raise Conflict("There is no stopped turn to continue. Send a message instead.")
            earlier = store.find(tx, stopped.run_id)
            run = Run(
                session_id=session.id,
                profile=_profile_for(session, under),
                message_id=earlier.message_id if earlier else messages.prompt_of(tx, session_id).id,
                continues=True,
            )
            return self._enqueue(tx, run, first=True)

    def sent_as(self, db: Connection, session: Session, client_id: str) -> Run | None:
        """The run of the message with this `client_id`, which a hook may have passed on."""
        related = [each for hook in self._hooks for each in hook.related(db, session)]
        return store.by_client_id(db, [session.id, *related], client_id)

    def retry(
        self, session_id: str, message_id: int | None, under: str, *, repeat: bool = False
    ) -> Run:
        """Answer a turn again as a new branch: the turn of that message, or the last one.

        Work is repeated only with `repeat`. Without it, a last turn that stopped is continued.
        """
        with self._db.write() as tx:
            session = sessions.get(tx, session_id)
            prompt = messages.prompt_of(tx, session_id, message_id)
            session = self._ready(tx, session, under)
            _check_idle(tx, session)
            if not repeat and (done := continuing.changes_since(tx, prompt)):
                if message_id is None and continuing.stopped_answer(tx, session_id):
                    return self.continue_turn(session_id, under)
                calls = "1 tool call" if len(done) == 1 else f"{len(done)} tool calls"
                raise Unconfirmed(
                    REPEAT_WORK,
                    f"Since this message the agent has made {calls} that may have changed things. "
                    "A new answer undoes none of that, and may do it all again.",
                )
            messages.hide_after(tx, prompt)
            self._branch_changed(tx, session)
            profile = _profile_for(session, under)
            run = Run(session_id=session.id, profile=profile, message_id=prompt.id)
            return self._enqueue(tx, run, first=True)

    def show_branch(self, session_id: str, message_id: int) -> None:
        with self._db.write() as tx:
            session = sessions.get(tx, session_id)
            message = messages.get(tx, message_id, session_id)
            if message.depth is not None and not messages.is_shown(tx, message):
                _check_idle(tx, session)
                messages.show_branch(tx, message)
                self._branch_changed(tx, session)

    def advance(self, session_id: str) -> None:
        """Start the next queued run, if the session is free and nothing holds it."""
        with self._db.write() as tx:
            session = sessions.find(tx, session_id)
            if not self._accepting or session is None or session.run_id:
                return
            queue = store.queue(tx, session_id)
            is_open = session.state not in TERMINAL_STATES
            if queue and is_open and all(hook.may_start(tx, session) for hook in self._hooks):
                self._start(tx, queue[0])

    def cancel(self, session_id: str) -> Run | None:
        """Ask the session's live run to stop, and return it. It ends a moment later."""
        with self._db.write() as tx:
            run_id = sessions.get(tx, session_id, deleted_too=True).run_id
            if run_id is None:
                return None
            tx.after_commit(lambda: self._executor.stop(run_id, CANCELLED))
            return store.update(tx, run_id, resumes_left=0)

    def stop_guest(self, token_id: str) -> None:
        """Withdraw a token's queued messages, and stop its turns and the jobs that they left."""
        with self._db.write() as tx:
            for run in store.unended(tx):
                if run.token_id != token_id:
                    continue
                if run.started_at is None:
                    self.queue.withdraw(run.id)
                else:
                    self.cancel(run.session_id)
            tx.after_commit(lambda: self._loop.spawn(self._stop_jobs_of(token_id)))

    async def _stop_jobs_of(self, token_id: str) -> None:
        for job in self._runtimes.launcher.running_jobs():
            if (run := store.find(self._db.read(), job.run_id)) and run.token_id == token_id:
                self._loop.spawn(job.stop("It was stopped, because its guest was revoked."))

    async def release(self, session_id: str) -> None:
        await self._runtimes.release(session_id)

    def release_after(self, tx: Connection, session_id: str) -> None:
        """End the session's sandbox and agent once this transaction has committed."""
        tx.after_commit(lambda: self._loop.spawn(self.release(session_id)))

    async def hold_up(self, session_id: str) -> None:
        """Show the session's live run as waiting for the person, until this is cancelled."""
        session = sessions.find(self._db.read(), session_id)
        if session and (live := self._executor.live.get(session.run_id or "")):
            count_question(self._recorder, live, +1)
            try:
                await live.ending()
            finally:
                count_question(self._recorder, live, -1)

    def has_live(self, profile_name: str) -> bool:
        return any(run.profile == profile_name for run in store.live(self._db.read()))

    def transcript(self, session_id: str, limit: int, **where: Any) -> messages.MessagePage:
        """A page of messages. The newest has the answer as it is now, and then the queue."""
        with self._db.snapshot() as db:
            session = sessions.get(db, session_id)
            live = self._executor.live.get(session.run_id or "")
            page = messages.page(db, session_id, limit, **where)
            queue = [] if page.newer_cursor else store.queue(db, session_id)
            waiting = [messages.get(db, run.message_id) for run in queue]
        if live:
            current = with_text(live.message)
            for n, stored in enumerate(page.messages):
                if stored.id == current.id and stored.revision < current.revision:
                    current.branches = stored.branches
                    page.messages[n] = current
        page.messages += [message for message in waiting if message.depth is None]
        return page

    def resume(self) -> None:
        """Begin starting runs: those that go on after the restart, and those left in a queue."""
        self.restarts.resume()
        self._accepting = True
        for session_id in {run.session_id for run in store.unended(self._db.read())}:
            self.advance(session_id)

    async def close(self) -> None:
        self._accepting = False
        for run_id in list(self._executor.live):
            self._executor.stop(run_id, INTERRUPTED)
        await self._executor.drain(SHUTDOWN_SECONDS)
        self.endings.announce(None)

    def _ready(self, tx: Connection, session: Session, under: str | None) -> Session:
        """Raise what keeps the session from taking a message now."""
        if session.parent_id:
            raise Conflict("This is a subagent's session. Write to the session that started it.")
        if session.state in TERMINAL_STATES:
            raise Conflict(f"This session is {session.state} and takes no more messages.")
        if len(store.queue(tx, session.id)) >= MAX_QUEUED:
            raise Conflict(f"{MAX_QUEUED} messages already wait in this session. Let them run.")
        profile = self._runtimes.usable_profile(_profile_for(session, under))
        runtime = self._runtimes.of(profile)
        if session.model is None and session.profile:  # Created before its profile had a model.
            model, provider = runtime.choose_model(profile, None, None)
            session = sessions.update(tx, session.id, model=model, provider=provider)
        runtime.check(profile, session.model, session.provider)
        if not self.owner(session):  # A task's folder is made only as its first run starts.
            self._runtimes.workspace(profile, session.workspace)
        return session

    def _branch_before(self, tx: Connection, session: Session, message: Message) -> None:
        if message.role != "user" or message.depth is None or not messages.is_shown(tx, message):
            raise Invalid("Only one of your own messages in this branch can be edited.", "edit")
        _check_idle(tx, session)
        messages.hide_from(tx, session.id, message.depth)
        self._branch_changed(tx, session)

    def _branch_changed(self, tx: Connection, session: Session) -> None:
        # Null means that no branch ever had a list, which saves reading a long session through.
        todos = None if session.todos is None else messages.latest_plan(tx, session.id)
        self._recorder.set_session(session.id, runtime_state=None, todos=todos)
        self._recorder.announce_transcript(tx, session.id)

    def _enqueue(self, tx: Connection, run: Run, *, first: bool) -> Run:
        if run.by_person and actors.current():
            run.author, run.by_guest = actors.name(), actors.is_guest()
            run.token_id = actors.token_id()
            guest_work.mark_session(tx, run.session_id)
            activity.note(tx, "message", run.profile)
        self._recorder.announce_run(tx, store.enqueue(tx, run, first=first))
        self.advance(run.session_id)
        return store.get(tx, run.id)

    def _start(self, tx: Connection, run: Run) -> Live:
        recorder, now = self._recorder, time.time()
        session = recorder.set_session(
            run.session_id, run_id=run.id, run_status="running", state="running", updated_at=now
        )
        prompt = messages.get(tx, run.message_id)
        if prompt.depth is None:
            prompt = messages.deliver(tx, session, prompt.id)
            recorder.announce_message(tx, prompt)
        answer = blank_answer(session.id, run.id, session.model)
        if run.continues and (stopped := continuing.stopped_answer(tx, session.id)):
            continuing.drop_unfinished_step(tx, stopped)
        if run.started_at:
            answer.parts.append({"type": "notice", "text": RESUMED})
        recorder.announce_message(tx, messages.append(tx, session, answer))
        recorder.inbox.close(session_id=session.id, kinds=SETBACKS)
        hooks = () if run.started_at or session.parent_id else self._hooks
        run = store.update(tx, run.id, status="running", started_at=run.started_at or now)
        recorder.announce_run(tx, run)
        for hook in hooks:
            hook.started(tx, session, run)
        live = Live(sessions.get(tx, session.id), run, prompt, answer)
        live.unattended = self.restarts.is_unattended(tx, run)
        tx.after_commit(lambda: self._executor.launch(live))
        return live

    def _finish(self, run: Run, outcome: Outcome, unfinished: Sequence[Message]) -> None:
        recorder, now = self._recorder, time.time()
        with self._db.write() as tx:
            session = sessions.find(tx, run.session_id, deleted_too=True)
            if session is None or session.run_id != run.id:
                return
            if outcome is INTERRUPTED and self.restarts.can_resume(tx, run, unfinished):
                for message in unfinished:  # The run stays live, for `resume`.
                    messages.save(tx, session, message)
                return
            recorder.save_messages(tx, session, map(outcome.close, unfinished))
            state = session.state if session.state in TERMINAL_STATES else "waiting_for_input"
            session = recorder.set_session(
                session.id, run_id=None, run_status=None, state=state, updated_at=now
            )
            ids = [run.id, *store.joined_to(tx, run)]
            run, *joined = (store.update(tx, each, ended_at=now, **vars(outcome)) for each in ids)
            if not session.parent_id:
                self._report(tx, session, run)
            for ended in (*joined, run):
                recorder.announce_run(tx, ended)
            self._follow(run, self.advance, session.id)
            if session.archived and not sessions.get(tx, session.id, deleted_too=True).run_id:
                self.release_after(tx, session.id)

    def _report(self, tx: Connection, session: Session, run: Run) -> None:
        if run.error and sessions.exists(tx, session.id):
            self._recorder.inbox.add(
                "budget" if run.error_kind == "budget" else "failure",
                session.title,
                profile=run.profile,
                session_id=session.id,
                run_id=run.id,
                detail={
                    "error": run.error,
                    "error_kind": run.error_kind,
                    "error_field": run.error_field,
                },
            )
        for hook in self._hooks:
            self._follow(run, hook.ended, tx, session, run)

    def _follow(self, run: Run, step: Callable[..., None], *arguments: object) -> None:
        """A run must end, whatever becomes of what was meant to follow it."""
        try:
            with self._db.write():
                step(*arguments)
        except StorageFailed:
            raise
        except Exception:
            log.exception("What should follow run %s failed", run.id)


def _check_idle(db: Connection, session: Session) -> None:
    if session.run_id or store.queue(db, session.id):
        raise Conflict("The agent is still answering. Stop it or wait, then try again.")


def _profile_for(session: Session, under: str | None) -> str:
    if profile := session.profile or under:
        return profile
    raise Conflict("This session has no profile, so a message to it must name one.")
