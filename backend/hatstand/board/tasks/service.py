"""What a person does to a task. Git and agents are asked first, outside the transaction."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, get_args

from hatstand.board import prompts, rules
from hatstand.board.recent import RecentUse
from hatstand.board.repositories.folders import Folder, Folders
from hatstand.board.tasks import store
from hatstand.board.tasks.lifecycle import checks, moves, primary
from hatstand.board.tasks.lifecycle.live_task import LiveTask, TaskServices
from hatstand.board.tasks.records import Admission, HoldKind, TaskDetail
from hatstand.board.workflows import store as workflows
from hatstand.board.workflows.model import Step, Workflow
from hatstand.errors import Conflict, HatstandError, Invalid
from hatstand.profiles import clients
from hatstand.runs.inbox import InboxItem
from hatstand.runtimes.protocol import Verdict
from hatstand.storage.database import Connection, new_id


class Tasks:
    def __init__(self, services: TaskServices, folders: Folders, recent: RecentUse) -> None:
        self._services, self._db = services, services.db
        self._folders, self._recent = folders, recent
        for kind in ("gate", "loop_cap"):
            services.inbox.on_decision(kind, self._decided_in_inbox)

    def get(self, task_id: str) -> TaskDetail:
        with self._db.snapshot():
            return self._services.cards.detail(task_id)

    def create(
        self,
        request_profile: str,
        *,
        title: str,
        workflow_id: str,
        description: str = "",
        profile: str | None = None,
        profile_explicit: bool = False,
        repository: str | None = None,
        base_branch: str | None = None,
        workspace: str | None = None,
        prepare: Callable[[LiveTask], None] | None = None,
    ) -> TaskDetail:
        """The reply shows the task in the start step, even if a feeder then pulls it.

        `prepare` is called in the transaction, before the task can start.
        """
        task_id, title = new_id(), tidy_title(title)
        owner = self._services.runtimes.profiles.get(profile or request_profile)
        workflow = workflows.get(self._db.read(), workflow_id)
        folder = self._folders.choose(task_id, owner, repository, base_branch, workspace)
        primary.discover_planners(self._services, workflow, owner.name)
        source = "request" if not profile else "explicit" if profile_explicit else "submitted"
        with self._db.write() as tx:
            workflow = workflows.get(tx, workflow_id)
            step, task = workflow.start_step, self._services.task(task_id, workflow)
            admitted = moves.free_slots(tx, workflow, step) > 0
            clients.remember(tx, owner)
            about = {"description": description, "profile": owner.name, "profile_source": source}
            self.insert(task, step, folder, queued=not admitted, title=title, **about)
            if prepare:
                prepare(task)
            if admitted:
                moves.begin(task)
            created = _finish(task)
        if created.primary_session_id:
            try:
                created.worktree = self._folders.ensure_unless_busy(task_id).worktree
            except HatstandError:  # The run meets the same error, and reports it.
                return created
        if profile and not created.hold:
            self._recent.record("task_create", created.profile)
        return created

    def insert(
        self, task: LiveTask, step: Step, folder: Folder, *, queued: bool, **columns: Any
    ) -> None:
        """Store a new task, which has not entered its step yet."""
        row = store.insert(
            task.db,
            id=task.id,
            workflow_id=task.workflow.id,
            step_id=step.id,
            position=store.position_at(task.db, step.id, "bottom"),
            queued_at=time.time() if queued else None,
            admission=Admission("complete", "person") if queued else None,
            workspace=folder.workspace,
            repository=folder.repository,
            subfolder=folder.subfolder,
            base_branch=folder.base_branch,
            **columns,
        )
        _check_first_agent(task)
        task.log("created", step=step.name, queued=queued)
        task.update(branch=self._folders.name_branch(row, folder.branches))

    def edit(self, task_id: str, changes: dict[str, Any]) -> TaskDetail:
        if "title" in changes:
            changes = {**changes, "title": tidy_title(changes["title"])}
        if "base_branch" in changes:
            self._folders.check_base(store.get(self._db.read(), task_id), changes["base_branch"])
        with self._services.change(task_id) as task:
            old_title = task.read().title
            task.update(**changes, unmerged=None)
            for session in task.sessions:
                if session.title == old_title != changes.get("title", old_title):
                    task.set_session(session, title=changes["title"])
            return task.services.cards.detail(task_id)

    def comment(self, task_id: str, text: str) -> None:
        """For the people who follow the task. No agent is told."""
        if not text.strip():
            raise Invalid("Write a comment first.", "text")
        with self._services.change(task_id) as task:
            task.update()
            task.log("comment", message=text.strip())

    def move(
        self,
        task_id: str,
        step_id: str,
        from_step_id: str | None = None,
        place: store.Place | None = None,
    ) -> TaskDetail:
        """Conflicts if the task leaves `from_step_id`, by default its present step, meanwhile."""
        row = (task := self._services.task(task_id)).read_active()
        from_step_id = from_step_id or row.step_id
        if step_id != row.step_id == from_step_id:
            self._prepare(task, task.workflow.step(step_id))
        with self._services.change(task_id) as task:
            _refuse_if_left(task, from_step_id)
            if step_id != from_step_id:
                _check_manual_move(task, destination := task.workflow.step(step_id))
                moves.move(task, destination, "person", place)
            elif place and place != task_id:
                task.update(position=store.position_at(task.db, step_id, place))
            if place and store.spread_out(task.db, task.read()):
                self._services.bus.on_commit(
                    task.db, "workflows", {"id": row.workflow_id}, profile=None
                )
            return _finish(task)

    def _prepare(self, task: LiveTask, destination: Step) -> None:
        """Make the worktree now if the move will launch, so that its failure refuses the move."""
        row = task.read()
        primary.discover_planners(self._services, task.workflow, row.profile)
        needs_worktree = row.repository and not row.worktree and destination.auto_starts
        if needs_worktree and moves.free_slots(task.db, task.workflow, destination) > 0:
            _check_manual_move(task, destination)
            primary.choose(task, destination, launching=True)
            self._folders.ensure_unless_busy(task.id)

    def start(self, task_id: str) -> TaskDetail:
        """Retry whatever failed, or else send the present step's prompt."""
        with self._services.change(task_id) as task:
            if (row := task.read_active()).admission and not row.hold:
                if store.waits(task.db, task_id):
                    raise Conflict("This subtask waits for another. It starts once that finishes.")
                raise Conflict("This task is queued. It starts when its step has a free slot.")
            primary.check_unmixed(task)
            if row.hold and row.hold.mixed:
                task.start_waiting_messages()
                if task.read().hold is None:
                    return _finish(task)
            _retry(task)
            return _finish(task)

    def workflow_changed(self, tx: Connection, workflow: Workflow) -> None:
        """A mapping may have freed tasks, and a higher limit may have freed slots."""
        for row in store.held(tx, workflow.id, *get_args(HoldKind)):
            assert row.hold
            task = self._services.task(row.id, workflow)
            destination = workflow.find(row.hold.step_id)
            if row.hold.step_id and not destination:  # It waited to enter a removed step.
                task.release()
                moves.wait_if_at_gate(task)
            elif row.hold.kind == "unbound":
                with task.holding_on_failure(destination):
                    _retry(task)
        moves.refill(self._services, workflow)

    def decide(self, task_id: str, verdict: Verdict, from_step_id: str | None = None) -> TaskDetail:
        """Answer a gate or the loop cap. The reason goes to the agent that next takes a turn."""
        with self._services.change(task_id) as task:
            row, workflow, step = task.read(), task.workflow, task.step
            _refuse_if_left(task, from_step_id or step.id)
            hold = row.hold
            if not hold or (verdict.allowed and hold.kind not in ("gate", "loop_cap")):
                raise Conflict("This task does not wait for an approval.")
            destination = workflow.step(hold.step_id) if hold.step_id else workflow.beside(step, 1)
            task.release(auto_moves=0)
            if verdict.reason and verdict.reason.strip() != row.person_note:  # Not if sent twice.
                task.update(person_note=prompts.joined(row.person_note, verdict.reason))
            kind = "approved" if verdict.allowed else "declined"
            task.log(kind, step=step.name, message=verdict.reason)
            if verdict.allowed and destination:
                task.refuse_while_primary_runs()
                moves.move(task, destination, "approval")
            elif not verdict.allowed and hold.kind == "gate":
                task.hold(hold)  # Where no move by hand is allowed, Approve is the only way on.
            elif not verdict.allowed:
                moves.wait_if_at_gate(task)
            return _finish(task)

    def _decided_in_inbox(self, _: Connection, item: InboxItem, verdict: Verdict) -> None:
        self.decide(item.task_id or "", verdict)


def _check_first_agent(task: LiveTask) -> None:
    """Refuse a task whose first agent is another client's. Other problems only hold it."""
    row, workflow = task.read(), primary.workflow_of(task)
    step = workflow.step(row.step_id)
    explicit = row.profile_source == "explicit" and step is workflow.start_step
    with suppress(rules.Unbound):
        choice = rules.launch_profile(workflow, step, row.profile, explicit, row.profile)
        if step.auto_starts:
            primary.check_client(task, choice.profile, step)


def _retry(task: LiveTask) -> None:
    task.refuse_while_primary_runs()
    row = task.read()
    checks.refuse_while_running(row)
    failed = row.hold if row.hold and row.hold.kind in ("failure", "unbound") else None
    if failed and (destination := task.workflow.find(failed.step_id)):
        moves.move(task, destination, "approval")
    elif row.admission:
        task.release()
    elif failed and row.last_check and row.last_check.is_blocked:
        task.release()
        checks.run_again(task, by_person=False)
    else:
        moves.run_step(task)


def _finish(task: LiveTask) -> TaskDetail:
    detail = task.services.cards.detail(task.id)
    moves.refill(task.services, task.workflow)
    return detail


def _check_manual_move(task: LiveTask, destination: Step) -> None:
    if not destination.allow_manual_move:
        raise Conflict(f"“{destination.name}” takes no tasks by hand. Allow it in the editor.")
    task.refuse_while_primary_runs()


def _refuse_if_left(task: LiveTask, from_step_id: str) -> None:
    if task.read_active().step_id != from_step_id:
        raise Conflict(f"This task has meanwhile moved to “{task.step.name}”.")


def tidy_title(written: str) -> str:
    if title := " ".join(written.split()):
        return title
    raise Invalid("Give the task a title.", "title")
