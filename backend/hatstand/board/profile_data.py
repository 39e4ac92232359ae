"""What erasing a profile means for the board: its tasks go, and others' lose what it handed on."""

from functools import partial
from itertools import product

from hatstand.board.service import Board
from hatstand.board.tasks import archive, history, store
from hatstand.board.tasks.lifecycle import moves
from hatstand.board.tasks.records import Task
from hatstand.board.workflows import store as workflows
from hatstand.errors import Conflict
from hatstand.profiles.lifecycle import Claim, ProfileHooks
from hatstand.runs import store as run_store
from hatstand.runs.profile_data import RunData
from hatstand.sessions import store as session_store
from hatstand.storage.database import Connection
from hatstand.storage.files import remove

ERASED_PROMPT = "This message was erased together with a profile that it drew on."
ERASED_TITLE = "Task of an erased profile"


class BoardData(ProfileHooks):
    def __init__(self, board: Board, run_data: RunData) -> None:
        self._board, self._services, self._blank = board, board.services, run_data.blank

    def check_idle(self, name: str, *, erasing: bool) -> None:
        db = self._services.db.read()
        for run in run_store.unended(db) if erasing else ():
            task = store.find(db, session_store.get(db, run.session_id, deleted_too=True).task_id)
            if run.started_at and task and task.profile == name != run.profile:
                raise Conflict(
                    f"{run.profile} is at work on “{task.title}”, a task of {name}. "
                    "Stop it, then erase the profile."
                )

    def name_released(self, tx: Connection, name: str) -> None:
        self._board.recent.forget(tx, name)
        self._board.workflows.forget_profile(tx, name)

    def erase(self, claim: Claim) -> None:
        name, db = claim.name, self._services.db.read()
        tasks, left = store.touching_profile(db, name), store.left_folders(db, name)
        claim.check()
        for task in tasks:
            if task.profile == name:  # Before its row, or a crash would leave the folder unknown.
                self._board.folders.erase(task)
            claim.each([task], partial(self._erase_from_task, name))
        for task_id, parent in product(left, store.TASK_FOLDERS):
            remove(self._services.runtimes.profiles.home / parent / task_id)
        claim.each([name], history.forget_handoffs)
        claim.each([name], self.name_released)
        claim.each([name], self._fill_freed_slots)

    def _fill_freed_slots(self, tx: Connection, name: str) -> None:
        for workflow in workflows.everything(tx):
            moves.refill(self._services, workflow)

    def _erase_from_task(self, name: str, tx: Connection, row: Task) -> None:
        """Other profiles keep their sessions on it, without the prompts that the board sent them.

        A prompt holds the task's description, and the notes and words of the agents before.
        """
        if store.find(tx, row.id) is None:
            return
        task, is_own = self._services.task(row.id), row.profile == name
        joined = [each.created_at for each in task.sessions if each.profile == name]
        since = 0 if is_own else min(joined, default=float("inf"))
        if is_own:
            task.refuse_while_any_runs()
        for session in (each for each in task.sessions if each.profile != name):
            for run in run_store.queue(tx, session.id) if is_own else []:
                self._services.runs.queue.withdraw(run.id)
            for message_id in run_store.automatic_prompts(tx, session.id, since):
                self._blank(tx, message_id, ERASED_PROMPT)
            if is_own:
                self._services.inbox.erase(session_id=session.id)
                detached = {"task_id": None, "state": "waiting_for_input"}
                self._services.sessions.set(session.id, title=ERASED_TITLE, **detached)
        if is_own:
            archive.remove(task)
            return
        if (hold := task.read().hold) and hold.profile == name:
            task.release()
        if (primary := task.primary) and primary.profile == name:
            task.release(primary_session_id=None, signal=None)
        if joined:
            task.update(note="", sent_prompt=None)
