"""Fires a step's events as the turns of a task's primary session begin and end."""

from dataclasses import replace
from pathlib import Path

from hatstand.board import prompts, rules
from hatstand.board.repositories.folders import Folders
from hatstand.board.tasks import store
from hatstand.board.tasks.lifecycle import checks, moves, primary, stops
from hatstand.board.tasks.lifecycle.live_task import LiveTask, TaskServices
from hatstand.board.tasks.records import CommandStatus, Hold, Mover, Signal, Task
from hatstand.board.workflows.model import Step
from hatstand.errors import Conflict
from hatstand.runs import store as run_store
from hatstand.runs.continuing import has_stopped_work
from hatstand.runs.hooks import RunHooks
from hatstand.runs.store import Run
from hatstand.sessions import messages
from hatstand.sessions.parts import text_of
from hatstand.sessions.records import Message, Session
from hatstand.storage.database import Connection


class Turns(RunHooks):
    def __init__(self, services: TaskServices, folders: Folders) -> None:
        self._services, self._folders = services, folders

    def route(self, tx: Connection, session: Session) -> Session:
        if (task := self._services.task_of(session)) is None:
            return session
        row = task.read_active()
        task.update(auto_moves=0)
        if checks.is_running(row):
            return session
        task.update(last_check=row.last_check and replace(row.last_check, failures=0))
        if row.hold and row.hold.kind == "loop_cap":
            task.release()
        is_next = not (session.run_id or row.admission or run_store.queue(tx, session.id))
        if session.id != row.primary_session_id or not (is_next and rules.is_open(session)):
            return session
        _on_turn_start(task)
        return task.primary or session

    def editing(self, tx: Connection, session: Session) -> None:
        """An edit goes to the agent that got the original, so it fires no `on_turn_start`."""
        if task := self._services.task_of(session):
            if (row := task.read_active()).admission:
                raise Conflict("This task is queued for another step. Send a new message instead.")
            checks.refuse_while_running(row)
            if session.id == row.primary_session_id:
                task.update(turn_started=True, auto_moves=0)

    def may_start(self, tx: Connection, session: Session) -> bool:
        if (task := self._services.task_of(session)) is None:
            return True
        row, run = task.read(), run_store.queue(tx, session.id)[0]
        if row.admission or row.archived_at or stops.must_wait(tx, session):
            return False
        if checks.is_running(row):  # Its result must be about the files that move on.
            return False
        message = messages.get(tx, run.message_id)
        if session.id != row.primary_session_id:
            return True
        if message.depth is not None:  # It is answered again, as by the conversation's Retry.
            sent, failed = row.sent_prompt, row.hold and row.hold.run_id
            if (
                sent
                and failed
                and sent.run_id == message.run_id
                and not has_stopped_work(tx, message)
            ):
                _reword(task, session, message, moves.prompt(task, sent.notes))
            return True
        if row.turn_started or not run.by_person:
            if note := row.person_note:  # It goes with the very next message, to whichever agent.
                _reword(task, session, message, prompts.joined(note, text_of(message.parts)))
                task.update(person_note="")
            return True
        # The message has waited in the queue, so its event is due only now.
        task.update(turn_started=True)
        with task.holding_on_failure():
            _on_turn_start(task)
        task.start_waiting_messages()  # The queue may be another session's by now.
        return False

    def started(self, tx: Connection, session: Session, run: Run) -> None:
        if (task := self._services.task_of(session)) is None:
            return
        stops.withdraw(tx, session.id)
        store.set_parked(tx, session.id, False)
        self._services.inbox.close(session_id=session.id, kinds=("your_turn",))
        if last := (row := task.read()).last_check:
            task.update(last_check=checks.outdated(last, moved=False))
            if last.is_blocked and row.hold and row.hold.kind == "failure":
                task.release()
                row = task.read()
        if session.id == row.primary_session_id:
            task.update(awaits_subtasks=False)
            hold = None if row.hold and row.hold.run_id else row.hold
            goes_on = run.continues or _waited_for_step(run, row)
            signal = row.signal if goes_on else None
            task.update(run_id=run.id, signal=signal, turn_started=False, hold=hold)

    def owner(self, session: Session) -> str | None:
        return "task" if session.task_id else None

    def related(self, db: Connection, session: Session) -> list[str]:
        task = self._services.task_of(session)
        return [each.id for each in task.sessions] if task else []

    async def make_folder(self, session: Session) -> Path | None:
        if (task := self._services.task_of(session)) is None:
            return None
        row = await self._folders.make(task.id)
        return Path(row.repository) if row.repository else None

    def resumes(self, db: Connection, session: Session, run: Run) -> bool:
        return session.task_id is not None and not stops.was_requested(db, session.id, run.id)

    def ended(self, tx: Connection, session: Session, run: Run) -> None:
        if (task := self._services.task_of(session)) is None:
            return
        row, start_failed = task.read(), run.error_kind == "start"
        if stops.was_requested(tx, session.id, run.id):
            self._services.inbox.close(session_id=session.id, kinds=("failure", "budget"))
        elif row.run_id == run.id:
            task.update(run_id=None, signal=None if run.status == "completed" else row.signal)
            if start_failed:
                task.set_session(session, state="failed")
            if run.error:  # The run has already put this in the inbox.
                task.log("failure", message=run.error, profile=run.profile)
                if not (row.hold and row.hold.kind == "gate"):
                    task.update(hold=Hold("failure", run.error, run_id=run.id, profile=run.profile))
            _on_turn_complete(task, run, row.signal or Signal())
        elif start_failed and session.id != row.primary_session_id and rules.is_open(session):
            task.set_session(session, state="failed")
        task.update(unmerged=None)  # Also announces its new cost.
        moves.refill(self._services, task.workflow)


def _waited_for_step(run: Run, row: Task) -> bool:
    """A message sent before the task entered its step is answered there, before the task leaves."""
    return run.created_at < row.entered_at


def _reword(task: LiveTask, session: Session, message: Message, text: str) -> None:
    files = [part for part in message.parts if part["type"] != "text"]
    message.parts = [{"type": "text", "text": text}, *files]
    message.revision += 1
    messages.save(task.db, session, message)


def _on_turn_start(task: LiveTask) -> None:
    task.update(turn_started=True)
    if move := rules.event_move(task.workflow, task.step, "on_turn_start"):
        goes_on = move.destination.position > task.step.position
        if goes_on and task.step.requires_check and not checks.has_passed(task.read()):
            return  # The message is answered here, and the check follows that turn.
        if move.needs_approval:
            _ask_for_approval(task, move.destination)
        else:
            moves.move(task, move.destination, "message")
            moves.refill(task.services, task.workflow)


def _on_turn_complete(task: LiveTask, run: Run, signal: Signal) -> None:
    workflow, step = task.workflow, task.step
    requested = workflow.find(signal.step_id)
    if signal.step_id and not requested and run.status == "completed":
        # The step's usual move is just what the agent decided against.
        _ask_for_reply(task, run, "The agent chose a step that has since been removed.")
        return
    if not rules.turn_counts(step, run.status, signalled=signal.completed or bool(requested)):
        if run.status == "completed":
            _ask_for_reply(task, run, f"The agent answered without finishing “{step.name}”.")
        return
    row = task.read()
    if any(_waited_for_step(each, row) for each in run_store.queue(task.db, run.session_id)):
        task.update(signal=signal)
        return
    if signal.completed:
        report = {"summary": signal.summary, "blockers": signal.blockers}
        task.log("completed", step=step.name, profile=run.profile, **report)
    if signal.note:
        task.update(note=signal.note)
        task.log("noted", profile=run.profile, message=signal.note)
    primary.leave_plan_mode(task, step, "on_turn_complete")
    by: Mover = "turn"
    move = rules.event_move(workflow, step, "on_turn_complete")
    if requested and not step.is_gate:
        move, by = rules.requested_move(workflow, step, requested), "agent"
    if (
        move
        and move.destination.position > step.position
        and store.has_open_subtask(task.db, task.id)
    ):
        task.update(awaits_subtasks=True)
    elif rules.needs_check(workflow, step, move, is_agents=by == "agent"):
        if not moves.waits_to_start(row):
            task.release()  # An approval that was asked for earlier is about other files.
            checks.request(task, move, by)
    elif move:
        _move_on(task, move, by)
    else:
        moves.wait_if_at_gate(task)


def check_ended(task: LiveTask, status: CommandStatus, text: str) -> None:
    """`text` is for the agent if the check failed, and for the person if it could not run."""
    check = task.read().last_check
    assert check
    destination = task.workflow.find(check.step_id)
    is_required = bool(check.step_id) or not check.by_person
    check = replace(check, status=status, is_blocked=status == "stopped" and is_required)
    task.update(last_check=check)
    if task.read().archived_at:
        return
    if status == "passed":
        task.update(last_check=replace(check, step_id=None, failures=0))
        if check.step_id:
            task.release()
        if destination:
            _move_on(task, rules.Move(destination, check.needs_approval), check.by)
        elif check.step_id:
            task.hold(Hold("failure", "The check passed, but the next step has been removed."))
        else:
            moves.wait_if_at_gate(task)
    elif check.is_blocked:
        task.hold(Hold("failure", text))
    elif status == "failed" and not check.by_person and check.failures < task.workflow.loop_cap:
        task.update(last_check=replace(check, failures=check.failures + 1))
        tell_agent(task, text)
    elif status == "failed" and is_required:
        onward = destination or task.workflow.beside(task.step, 1) or task.step
        tries = "" if check.by_person else f" after {check.failures + 1} tries"
        message = f"The check still fails{tries}. Let it go on to “{onward.name}” anyway?"
        task.hold(Hold("loop_cap", message, onward.id))
    task.start_waiting_messages()
    moves.refill(task.services, task.workflow)


def tell_agent(task: LiveTask, text: str) -> None:
    with task.holding_on_failure():
        if not ((leader := task.primary) and rules.is_open(leader)):
            raise Conflict(f"No agent leads this task, so none was told: {text.splitlines()[0]}")
        task.services.runs.send(leader.id, text, by_person=False, first=True)


def _move_on(task: LiveTask, move: rules.Move, by: Mover) -> None:
    """Every move that the end of a turn causes, with whatever may hold it back."""
    if move.needs_approval:
        _ask_for_approval(task, move.destination)
    elif (count := task.read().auto_moves) >= task.workflow.loop_cap:
        question = f"Let it go on to “{move.destination.name}”?"
        message = f"Moved {count} times in a row by itself. {question}"
        task.hold(Hold("loop_cap", message, move.destination.id))
    else:
        with task.holding_on_failure(move.destination):
            moves.move(task, move.destination, by)


def _ask_for_reply(task: LiveTask, run: Run, why: str) -> None:
    """Otherwise the task would rest here, and nobody would know."""
    if not (row := task.read()).hold:
        task.services.inbox.add(
            "your_turn",
            row.title,
            profile=run.profile,
            session_id=run.session_id,
            task_id=task.id,
            detail={"text": why},
        )


def _ask_for_approval(task: LiveTask, destination: Step) -> None:
    task.hold(Hold("gate", f"Approve the move to “{destination.name}”?", destination.id))
