"""Moves a task between steps, admits it under WIP limits, and runs `on_enter`.

All of it joins the caller's transaction, so a move, its session switch and its prompt are saved
together or not at all: a restart can neither lose the prompt nor send it twice.
"""

import time

from hatstand.board import prompts
from hatstand.board.tasks import history, store
from hatstand.board.tasks.desk import Desk
from hatstand.board.tasks.records import Admission, Hold, Mover, StepCount, Task
from hatstand.board.tasks.switch import Plan, Switch
from hatstand.board.workflows.model import Step, Workflow
from hatstand.runs import store as run_store
from hatstand.sessions import messages
from hatstand.sessions.parts import text_of
from hatstand.storage.database import Connection

AUTOMATIC = ("turn", "agent")


def launches(step: Step, by: str) -> bool:
    return step.auto_starts and by != "message"


def free_slots(db: Connection, workflow: Workflow, step: Step) -> float:
    if not step.wip_limit:
        return float("inf")
    return step.wip_limit - store.counts(db, workflow.id).get(step.id, StepCount()).admitted


class Moves:
    def __init__(self, desk: Desk, switch: Switch) -> None:
        self._desk, self._switch = desk, switch

    def move(
        self,
        tx: Connection,
        task: Task,
        workflow: Workflow,
        destination: Step,
        by: Mover,
        place: store.Place | None = None,
    ) -> None:
        """Raises if the preflight fails. Call `refill` afterwards: a slot may have come free."""
        source = workflow.step(task.step_id)
        plan = self._switch.plan(task, workflow, destination, launching=launches(destination, by))
        if task.admission:  # It never entered the step that it leaves.
            admission = Admission(task.admission.end_policy, by)
        else:
            admission = Admission(source.profile_session_end_policy, by)
        admitted = free_slots(tx, workflow, destination) > 0
        if admitted:
            task = self._switch.apply(tx, task, plan, admission.end_policy)
        if not task.admission:
            self._switch.leave_plan_mode(task, source, "on_exit")
        place = place or ("top" if workflow.completes(destination) else "bottom")
        auto_moves = task.auto_moves + (by in AUTOMATIC) if by in (*AUTOMATIC, "feeder") else 0
        task = self._desk.release(
            tx,
            task,
            step_id=destination.id,
            position=store.position_at(tx, destination.id, place),
            run_id=None,
            signal=None,
            turn_started=by == "message",
            auto_moves=auto_moves,
            completed_at=None,
            queued_at=None if admitted else time.time(),
            admission=None if admitted else admission,
        )
        history.append(
            tx,
            task.id,
            "moved",
            source=source.name,
            step=destination.name,
            by=by,
            queued=not admitted,
        )
        if admitted:
            self._enter(tx, task, workflow, destination, by)

    def begin(self, tx: Connection, task: Task, workflow: Workflow) -> None:
        """Enter the start step. The new task is kept even if its agent cannot start."""
        step = workflow.start_step
        task = self._arrive(tx, task, workflow, step)
        if step.auto_starts:
            with self._desk.holding_on_failure(task):
                self.start(tx, task, workflow)

    def start(self, tx: Connection, task: Task, workflow: Workflow) -> None:
        """Run the task's present step: the turn that failed once more, or else its prompt."""
        step, unanswered = workflow.step(task.step_id), self._unanswered(tx, task)
        primary = self._desk.primary(task)
        if unanswered and primary:
            # A turn is repeated by the profile that it was sent to, even if the step names another.
            plan: Plan | None = self._switch.plan_repeat(primary, step)
        else:
            plan = self._switch.plan(task, workflow, step, launching=True, policy="reuse")
        task = self._switch.apply(tx, task, plan, "park")
        if not (task.hold and task.hold.kind == "gate"):
            task = self._desk.release(tx, task, auto_moves=0)
        history.note_visit(tx, task.id, step.id, entered=False, session_id=task.primary_session_id)
        self._brief(tx, task, workflow, step, unanswered, send=True)

    def refill(self, tx: Connection, workflow: Workflow) -> None:
        """Fill free slots until none is left, since each pull frees one further up."""
        while any(self._fill_one(tx, workflow, step) for step in self._hungry(tx, workflow)):
            pass

    def _hungry(self, tx: Connection, workflow: Workflow) -> list[Step]:
        counts = store.counts(tx, workflow.id)
        return [
            step
            for step in workflow.steps
            if workflow.feeder(step) or counts.get(step.id, StepCount()).queued
        ]

    def _fill_one(self, tx: Connection, workflow: Workflow, step: Step) -> bool:
        slots, feeder = free_slots(tx, workflow, step), workflow.feeder(step)
        if slots <= 0:
            return False
        if task := store.oldest_queued(tx, step.id):
            with self._desk.holding_on_failure(task):
                self._admit(tx, task, workflow, step)
            return True
        if feeder is None or (task := store.top_idle(tx, feeder.id)) is None:
            return False
        # A pull that failed keeps its slot, so a broken profile cannot fail the whole feeder.
        failed = store.held(tx, workflow.id, "failure", "unbound")
        if sum(each.hold.step_id == step.id for each in failed if each.hold) >= slots:
            return False
        with self._desk.holding_on_failure(task, step):
            self.move(tx, task, workflow, step, "feeder")
        return True

    def _admit(self, tx: Connection, task: Task, workflow: Workflow, step: Step) -> None:
        assert task.admission
        end_policy, by = task.admission.end_policy, task.admission.by
        task = self._desk.update(tx, task, queued_at=None, admission=None)
        if by != "restore":
            plan = self._switch.plan(task, workflow, step, launching=launches(step, by))
            task = self._switch.apply(tx, task, plan, end_policy)
            history.append(tx, task.id, "admitted", step=step.name)
            self._enter(tx, task, workflow, step, by)
        self._desk.advance_all(task.id)

    def _arrive(self, tx: Connection, task: Task, workflow: Workflow, step: Step) -> Task:
        history.note_visit(tx, task.id, step.id, entered=True, session_id=task.primary_session_id)
        if workflow.completes(step):
            return self._desk.update(tx, task, completed_at=time.time())
        return task

    def _enter(self, tx: Connection, task: Task, workflow: Workflow, step: Step, by: str) -> None:
        task = self._arrive(tx, task, workflow, step)
        if task.primary_session_id is None:
            return
        if by != "message":
            # A person who puts a task at either end of the board has no need to be told so.
            shelved = by not in AUTOMATIC and step in (workflow.start_step, workflow.steps[-1])
            if step.is_gate and not (shelved or task.completed_at):
                task = self._desk.hold(tx, task, _gate(task, workflow, step))
            if step.action("on_enter", "reset_agent_context"):
                self._desk.sessions.reset_context(task.primary_session_id or "")
            self._brief(tx, task, workflow, step, None, send=step.auto_starts)
        self._desk.advance_all(task.id)

    def _brief(
        self,
        tx: Connection,
        task: Task,
        workflow: Workflow,
        step: Step,
        text: str | None,
        *,
        send: bool,
    ) -> None:
        primary = self._desk.primary(task)
        assert primary
        self._switch.adopt_modes(step, primary)
        if send:
            if text is None:
                text = self.prompt(task, workflow)
                self._desk.update(tx, task, note="")
            self._desk.runs.send(primary.id, text, by_person=False, first=True)

    def prompt(self, task: Task, workflow: Workflow) -> str:
        return prompts.entry_prompt(
            workflow,
            workflow.step(task.step_id),
            task_id=task.id,
            title=task.title,
            description=task.description,
            entry_number=max(history.visit(self._desk.db.read(), task.id, task.step_id).entries, 1),
            note=task.note,
        )

    def _unanswered(self, tx: Connection, task: Task) -> str | None:
        """The message of the primary's last turn, if it is that turn's failure that holds it."""
        if not (task.hold and task.hold.run_id):
            return None
        message_id = run_store.get(tx, task.hold.run_id).message_id
        return text_of(messages.get(tx, message_id).parts) or None


def _gate(task: Task, workflow: Workflow, step: Step) -> Hold:
    after = workflow.beside(step, 1)
    finishes_branch = task.repository and after and workflow.completes(after)
    reminder = " Approving does not merge its branch." if finishes_branch else ""
    return Hold("gate", f"Waits for you in “{step.name}”.{reminder}")
