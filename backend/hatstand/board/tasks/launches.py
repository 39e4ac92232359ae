"""Sessions that a person adds to a task, promotes or ends: Add Agent and handoff."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from hatstand.board import prompts, rules
from hatstand.board.recent import RecentUse
from hatstand.board.repositories.changes import Changes
from hatstand.board.repositories.folders import Folders
from hatstand.board.tasks import history, store
from hatstand.board.tasks.desk import Desk
from hatstand.board.tasks.records import Task
from hatstand.board.tasks.stops import Stops
from hatstand.board.tasks.switch import Plan, Switch
from hatstand.errors import Conflict, HatstandError, NotFound
from hatstand.runs import store as run_store
from hatstand.sessions import messages
from hatstand.sessions.records import Session

LATEST_MESSAGES = 6
MESSAGES_SEARCHED = 200


@dataclass(kw_only=True)
class TaskSession(Session):
    primary: bool


class Launches:
    def __init__(
        self,
        desk: Desk,
        stops: Stops,
        switch: Switch,
        folders: Folders,
        changes: Changes,
        recent: RecentUse,
    ) -> None:
        self._desk, self._stops, self._switch = desk, stops, switch
        self._folders, self._changes, self._recent = folders, changes, recent

    def sessions(self, task_id: str) -> list[TaskSession]:
        with self._desk.db.snapshot() as db:
            primary_id = store.get(db, task_id).primary_session_id
            found = self._desk.sessions_of(task_id)
        return [TaskSession(**vars(each), primary=each.id == primary_id) for each in found]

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
        desk = self._desk

        def plan_for(task: Task) -> Plan:
            workflow, step = desk.locate(task)
            own = request_profile if task.profile_source == "request" else task.profile
            choice = rules.launch_profile(workflow, step, profile, profile_explicit, own)
            plan = Plan(choice.profile, None)
            takes_over = handoff_from or not rules.is_open(desk.primary(task))
            self._switch.preflight(plan, step if takes_over else None)
            return plan

        task = desk.active(task_id)
        if handoff_from and prompt is None:
            prompt = self.handoff_draft(task_id, handoff_from)
        self._switch.discover(desk.locate(task)[0], plan_for(task).profile)
        self._folders.ensure(task_id)
        with desk.db.write() as tx:
            task = desk.update(tx, desk.active(task_id), auto_moves=0)
            source = self._session(task_id, handoff_from) if handoff_from else None
            session = self._switch.session_for(task, plan_for(task))
            if source or not rules.is_open(desk.primary(task)):
                self._take_over(task, session)
            if source:
                self._switch.retire(tx, source, "park", session)
            origin = source.profile if source else None
            history.append(tx, task_id, "launched", profile=session.profile, handoff_from=origin)
            if prompt and prompt.strip():
                # Not routed like a person's message: a step's event could hand it to another
                # profile than the one that they chose.
                desk.runs.send(session.id, prompt, by_person=False, first=True)
            desk.runs.advance(session.id)
        if profile and session.profile:
            self._recent.record("task_session", session.profile)
        return self._session(task_id, session.id)

    def promote(self, task_id: str, session_id: str) -> TaskSession:
        """The old primary stays open, and keeps what it is doing."""
        with self._desk.db.write() as tx:
            task, session = self._desk.active(task_id), self._session(task_id, session_id)
            if not rules.is_open(session):
                raise Conflict(f"This session is {session.state}, so it cannot lead the task.")
            if not session.primary:
                self._take_over(task, session)
                history.append(tx, task_id, "promoted", profile=session.profile)
                self._desk.runs.advance(session_id)
        return self._session(task_id, session_id)

    def end(self, task_id: str, session_id: str) -> TaskSession:
        with self._desk.db.write() as tx:
            task, session = store.get(tx, task_id), self._session(task_id, session_id)
            if run_store.queue(tx, session_id):
                raise Conflict("Messages still wait in this session. Withdraw them first.")
            if rules.is_open(session):
                self._desk.sessions.set(session_id, state="cancelled")
                self._stops.intend(tx, session)
                history.append(tx, task_id, "ended", profile=session.profile)
                self._desk.update(tx, task, run_id=None if session.primary else task.run_id)
        return self._session(task_id, session_id)

    def handoff_draft(self, task_id: str, session_id: str) -> str:
        db = self._desk.db.read()
        task, source = store.get(db, task_id), self._session(task_id, session_id)
        summary, latest = None, list[tuple[str, str]]()
        for message in islice(messages.newest_first(db, source.id), MESSAGES_SEARCHED):
            summaries = [part["text"] for part in message.parts if part["type"] == "summary"]
            if summaries:
                summary = summaries[0]
                break
            if message.text.strip() and len(latest) < LATEST_MESSAGES:
                latest.insert(0, (message.role, message.text))
        files = []
        with suppress(HatstandError):  # A broken checkout must not keep a task from changing hands.
            files = [change.path for change in self._changes.of(task).files]
        text = prompts.handoff_message(
            task.title, task.description, source.profile or "", summary, latest, files
        )
        return self._desk.runtimes.profiles.mask(text)

    def _take_over(self, task: Task, session: Session) -> None:
        with self._desk.db.write() as tx:
            old = self._desk.primary(task)
            task = self._switch.promote(tx, task, session)
            if old and not rules.is_open(old):
                self._desk.runs.transfer_queue(old.id, session.id)
            if task.admission:
                return
            if task.hold and task.hold.kind != "gate" and not task.hold.step_id:
                self._desk.release(tx, task)
            history.note_visit(tx, task.id, task.step_id, entered=False, session_id=session.id)
            self._switch.adopt_modes(self._desk.locate(task)[1], session)

    def _session(self, task_id: str, session_id: str) -> TaskSession:
        for session in self.sessions(task_id):
            if session.id == session_id:
                return session
        raise NotFound(f"This task has no session with the id {session_id}.")
