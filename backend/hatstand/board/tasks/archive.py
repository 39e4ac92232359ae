"""Takes tasks off the board: archiving by hand or by age, restoring and deleting."""

import time
from contextlib import suppress
from pathlib import Path

from hatstand.board.repositories.folders import Folders
from hatstand.board.tasks import store, subtasks
from hatstand.board.tasks.lifecycle import moves, stops
from hatstand.board.tasks.lifecycle.live_task import LiveTask, TaskServices
from hatstand.board.tasks.records import Admission
from hatstand.board.workflows import store as workflows
from hatstand.errors import Conflict, NotFound


class Archive:
    def __init__(self, services: TaskServices, folders: Folders) -> None:
        self._services, self._folders = services, folders

    def archive(self, task_id: str) -> None:
        """Refused if removing its worktree would lose work."""
        self._folders.clean_up(task_id)
        self._put_away(task_id, by="person")

    def archive_idle(self, now: float) -> None:
        """A worktree with uncommitted files is kept, and its task is archived all the same."""
        db = self._services.db.read()
        for step in (step for workflow in workflows.everything(db) for step in workflow.steps):
            if hours := step.auto_archive_after_hours:
                for task_id in store.idle_since(db, step.id, now - hours * 3600):
                    with suppress(Conflict, NotFound):
                        self._put_away(task_id, by="age")
                        self._folders.clean_up(task_id)

    def _put_away(self, task_id: str, by: str) -> None:
        with self._services.change(task_id) as task:
            task.read_active()
            task.refuse_while_any_runs()
            task.leave_inbox()  # Its hold stays, for when it is restored.
            task.update(archived_at=time.time())
            for session in task.sessions:
                task.set_session(session, archived=True)
                stops.request(task, session)
            task.log("archived", by=by)
            moves.refill(self._services, task.workflow)

    def restore(self, task_id: str) -> None:
        """Back to its step, where it queues if the step has filled up meanwhile."""
        with self._services.change(task_id) as task:
            if (row := task.read()).archived_at is None:
                return
            workflow, step, admission = task.workflow, task.step, row.admission
            if admission is None and moves.free_slots(task.db, workflow, step) <= 0:
                admission = Admission(step.profile_session_end_policy, "restore")
            task.update(
                archived_at=None,
                admission=admission,
                queued_at=time.time() if admission else None,
                position=store.position_at(task.db, step.id, "top"),
            )
            for session in task.sessions:
                task.set_session(session, archived=False)
            task.log("restored")
            if row.hold and row.hold.step_id and not workflow.find(row.hold.step_id):
                task.release()
            elif row.hold:
                task.hold(row.hold)
            task.start_waiting_messages()  # An answer may have been asked for again meanwhile.
            moves.refill(self._services, workflow)

    def delete(self, task_id: str) -> None:
        """With its sessions. A folder that holds files stays on the disk."""
        self._folders.clean_up(task_id)
        with self._services.change(task_id) as task:
            row, workflow = task.read(), task.workflow
            task.refuse_while_any_runs()
            shares_folder = bool(task.services.cards.subtasks(task_id))
            remove(task)
            if row.parent_id:
                subtasks.settle(self._services.task(row.parent_id))
            moves.refill(self._services, workflow)
            if self._folders.is_own(row) and not shares_folder:
                with suppress(OSError):
                    Path(row.workspace).rmdir()
            folder = self._folders.worktree_of(row) if row.repository else Path(row.workspace)
            if (row.repository or self._folders.is_own(row)) and folder.exists():
                store.leave_folder(task.db, row)


def remove(task: LiveTask) -> None:
    row, services, tx = task.read(), task.services, task.db
    profiles = task.profiles(row)
    for session in task.sessions:
        services.sessions.delete(session.id)
    services.inbox.erase(task_id=task.id)
    for subtask in services.cards.subtasks(task.id):  # They carry on as tasks of their own.
        store.set_waits(tx, subtask.id, ())
        services.task(subtask.id).update(parent_id=None)
    store.delete(tx, row)
    event = {"id": task.id, "workflow_id": row.workflow_id, **task.board_news(row, profiles)}
    services.bus.on_commit(tx, "task_deleted", event, profile=row.profile)
