"""Sessions that a person adds to a task, promotes or ends: Add Agent and handoff."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from hatstand.board import prompts, rules
from hatstand.board.recent import RecentUse
from hatstand.board.repositories.changes import Changes
from hatstand.board.repositories.folders import Folders
from hatstand.board.tasks import history, store
from hatstand.board.tasks.lifecycle import moves, primary, stops
from hatstand.board.tasks.lifecycle.live_task import LiveTask, TaskServices
from hatstand.errors import Conflict, HatstandError, NotFound
from hatstand.runs import store as run_store
from hatstand.sessions import messages
from hatstand.sessions.records import Session

LATEST_MESSAGES = 6
MESSAGES_SEARCHED = 200


@dataclass(kw_only=True)
class TaskSession(Session):
    primary: bool
    parked: bool  # Another session took over from it, and it has not run since.


class Launches:
    def __init__(
        self, services: TaskServices, folders: Folders, changes: Changes, recent: RecentUse
    ) -> None:
        self._services, self._runs = services, services.runs
        self._folders, self._changes, self._recent = folders, changes, recent

    def sessions(self, task_id: str) -> list[TaskSession]:
        with self._services.db.snapshot():
            task = self._services.task(task_id)
            primary_id, found = task.read().primary_session_id, task.sessions
            parked = {
                each.id
                for each in found
                if rules.is_open(each) and store.is_parked(task.db, each.id)
            }
        return [
            TaskSession(**vars(each), primary=each.id == primary_id, parked=each.id in parked)
            for each in found
        ]

    def launch(
        self,
        task_id: str,
        request_profile: str,
        *,
        profile: str | None = None,
        profile_explicit: bool = False,
        prompt: str | None = None,
        handoff_from: str | None = None,
    ) -> TaskSession:
        """Add a session. It takes over if it is a handoff, or if the task has no open primary."""

        def worker_for(task: LiveTask) -> primary.Worker:
            row, workflow = task.read_active(), primary.workflow_of(task)
            step = workflow.step(row.step_id)
            fits = self._services.client_of(request_profile) == task.client
            own = request_profile if fits and row.profile_source == "request" else row.profile
            choice = rules.launch_profile(workflow, step, profile, profile_explicit, own)
            takes_over = handoff_from or not rules.is_open(task.primary)
            return primary.check(task, primary.Worker(choice.profile), step if takes_over else None)

        task = self._services.task(task_id)
        primary.discover_planners(self._services, task.workflow, worker_for(task).profile)
        if handoff_from and prompt is None:
            prompt = self.draft(task_id, handoff_from)
        self._folders.ensure_unless_busy(task_id)
        with self._services.change(task_id) as task:
            task.update(auto_moves=0)
            source = self._session(task_id, handoff_from) if handoff_from else None
            session = primary.session_for(task, worker_for(task))
            if source or not rules.is_open(task.primary):
                _take_over(task, session)
            if source:
                primary.retire(task, source, "park", session)
            task.log("launched", profile=session.profile, handoff_from=source and source.profile)
            if prompt and prompt.strip():
                # Not routed like a person's message: a step's event could hand it to another
                # profile than the one that they chose.
                self._runs.send(session.id, prompt, by_person=False, first=True)
            self._runs.advance(session.id)
        if profile and session.profile:
            self._recent.record("task_session", session.profile)
        return self._session(task_id, session.id)

    def promote(self, task_id: str, session_id: str) -> TaskSession:
        """The old primary stays open, and keeps what it is doing."""
        with self._services.change(task_id) as task:
            task.read_active()
            if not rules.is_open(session := self._session(task_id, session_id)):
                raise Conflict(f"This session is {session.state}, so it cannot lead the task.")
            if not session.primary:
                primary.check_unmixed(task)
                _take_over(task, session)
                task.log("promoted", profile=session.profile)
                self._runs.advance(session_id)
        return self._session(task_id, session_id)

    def end(self, task_id: str, session_id: str) -> TaskSession:
        with self._services.change(task_id) as task:
            session = self._session(task_id, session_id)
            if run_store.queue(task.db, session_id):
                raise Conflict("Messages still wait in this session. Withdraw them first.")
            if rules.is_open(session):
                task.set_session(session, state="cancelled")
                stops.request(task, session)
                task.log("ended", profile=session.profile)
                task.update(run_id=None if session.primary else task.read().run_id)
        return self._session(task_id, session_id)

    def draft(self, task_id: str, handoff_from: str | None) -> str:
        """A new session's first message: the step's prompt, or the context of a handoff."""
        task = self._services.task(task_id)
        if not handoff_from:
            return moves.prompt(task, task.read().note)
        row, source = task.read(), self._session(task_id, handoff_from)
        summary, latest = None, list[tuple[str, str]]()
        for message in islice(messages.newest_first(task.db, source.id), MESSAGES_SEARCHED):
            summaries = [part["text"] for part in message.parts if part["type"] == "summary"]
            if summaries:
                summary = summaries[0]
                break
            if message.text.strip() and len(latest) < LATEST_MESSAGES:
                latest.insert(0, (message.role, message.text))
        files = []
        with suppress(HatstandError):  # A broken checkout must not keep a task from changing hands.
            files = [change.path for change in self._changes.of(row).files]
        text = prompts.handoff_message(
            row.title, row.description, source.profile or "", summary, latest, files
        )
        return self._services.runtimes.profiles.mask(text)

    def _session(self, task_id: str, session_id: str) -> TaskSession:
        for session in self.sessions(task_id):
            if session.id == session_id:
                return session
        raise NotFound(f"This task has no session with the id {session_id}.")


def _take_over(task: LiveTask, session: Session) -> None:
    row, old = task.read(), task.primary
    primary.promote(task, session)
    if old and not rules.is_open(old):
        task.services.runs.queue.transfer(old.id, session.id)
    if row.admission:
        return
    if row.hold and row.hold.kind != "gate" and not row.hold.step_id:
        task.release()
    history.note_visit(task.db, task.id, row.step_id, entered=False, session_id=session.id)
    primary.adopt_modes(task, task.step, session)
