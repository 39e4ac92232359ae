"""Deletes what a profile has in the database, a little at a time, and its files."""

from collections.abc import Callable, Iterable
from itertools import product
from pathlib import Path
from typing import TypeVar

from hatstand.archives.retirement import ERASING, PURGING, tagged_tables
from hatstand.board.tasks import store as tasks
from hatstand.board.tasks.records import Task
from hatstand.errors import Conflict
from hatstand.runs import store as runs
from hatstand.services import Services
from hatstand.sessions import attachments, messages
from hatstand.sessions import store as sessions
from hatstand.storage.database import Connection
from hatstand.storage.files import remove, saving
from hatstand.workspace.occupancy import TASK_FOLDERS

Item = TypeVar("Item")

ERASED_TURN = "This message was erased together with the profile that it was sent under."
ERASED_PROMPT = "This message was erased together with a profile that it drew on."
ERASED_TITLE = "Task of an erased profile"


def sessions_of(services: Services, name: str) -> list[str]:
    """Oldest first, which is the order of the search index."""
    rows = services.db.read().execute(
        "SELECT id FROM sessions WHERE profile = ? ORDER BY created_at", (name,)
    )
    return [row[0] for row in rows]


def refuse_while_at_work(services: Services, name: str) -> None:
    if services.runs.has_live(name):
        raise Conflict(f"An agent is at work under {name}. Stop it, then erase the profile.")
    for run in runs.unended(db := services.db.read()):
        task = tasks.find(db, sessions.get(db, run.session_id, deleted_too=True).task_id)
        if run.started_at and task and task.profile == name:
            raise Conflict(
                f"{run.profile} is at work on “{task.title}”, a task of {name}. "
                "Stop it, then erase the profile."
            )


def remove_history(services: Services, mark: Path) -> None:
    """`mark` is the profile's folder in the trash. Every step can be taken twice."""
    if not services.profiles.find(mark.stem):
        _Removal(services, mark).run()
    with saving(mark):
        for path in list(mark.iterdir()):
            remove(path)
        if mark.suffix == ERASING:
            mark.replace(mark.with_suffix(PURGING))
        else:
            mark.rmdir()


class _Removal:
    def __init__(self, services: Services, mark: Path) -> None:
        self._services, self._mark, self._name = services, mark, mark.stem

    def run(self) -> None:
        services, name, db = self._services, self._name, self._services.db.read()
        services.loop.call(services.runtimes.release_profile(name))
        for task in tasks.touching_profile(db, name):
            if task.profile == name:  # Before its row, or a crash would leave the folder unknown.
                services.board.folders.erase(task)
            self._each([task], self._task)
        left = db.execute("SELECT task_id FROM left_folders WHERE profile = ?", (name,))
        for (task_id,), parent in product(left.fetchall(), TASK_FOLDERS):
            remove(services.home / parent / task_id)
        self._each([name], services.board.forget_profile)
        self._each([name], services.schedules.forget_profile)
        self._each(sessions_of(services, name), self._session)
        in_untagged = db.execute(
            "WITH own AS (SELECT id, session_id FROM runs WHERE profile = ?)"
            " SELECT id FROM messages WHERE session_id IN (SELECT session_id FROM own)"
            " AND +run_id IN (SELECT id FROM own)",
            (name,),
        )
        self._each([row[0] for row in in_untagged], self._blank)
        self._each([name], self._rest)

    def _each(self, items: Iterable[Item], step: Callable[[Connection, Item], object]) -> None:
        def guarded(tx: Connection, item: Item) -> None:
            if not self._mark.exists():  # Its history has been renamed, and the mark with it.
                raise Conflict(f"A new profile has taken the name {self._name}. Try again.")
            step(tx, item)

        self._services.db.write_each(items, guarded)

    def _session(self, tx: Connection, session_id: str) -> None:
        remove(attachments.folder(self._services.home, session_id))
        sessions.erase(tx, session_id)
        tx.execute("DELETE FROM usage WHERE session_id = ?", (session_id,))
        tx.execute("DELETE FROM imported WHERE kind = 'session' AND key = ?", (session_id,))

    def _task(self, tx: Connection, task: Task) -> None:
        """Other profiles keep their sessions on it, without what the board passed on to them.

        A prompt holds the task's description, and the notes and words of the agents before.
        """
        is_own = task.profile == self._name
        found = sessions.of_task(tx, task.id)
        joined = [each.created_at for each in found if each.profile == self._name]
        for session in (each for each in found if each.profile != self._name):
            for run in runs.queue(tx, session.id) if is_own else []:
                self._services.runs.withdraw(run.id)
            prompts = tx.execute(
                "SELECT DISTINCT messages.id FROM runs JOIN messages ON messages.id = message_id"
                " WHERE runs.session_id = ? AND NOT by_person AND runs.created_at >= ?",
                (session.id, 0 if is_own else min(joined, default=None)),
            )
            for (message_id,) in prompts.fetchall():
                self._blank(tx, message_id, ERASED_PROMPT)
            if is_own:
                self._services.inbox.close(session_id=session.id)
                tx.execute("DELETE FROM inbox WHERE session_id = ?", (session.id,))
                self._services.sessions.set(session.id, title=ERASED_TITLE)
        self._services.board.archive.forget_profile(tx, task.id, self._name)

    def _blank(self, tx: Connection, message_id: int, notice: str = ERASED_TURN) -> None:
        """For a message in a session that stays."""
        for row in tx.execute("SELECT * FROM messages WHERE id = ?", (message_id,)).fetchall():
            message = messages.from_row(row)
            if message.status == "queued" and message.run_id:
                self._services.runs.withdraw(message.run_id)
            for part in message.parts:
                if part["type"] == "file":
                    remove(attachments.path(self._services.home, message.session_id, part["id"]))
                    tx.execute("DELETE FROM attachments WHERE id = ?", (part["id"],))
            message.parts = [{"type": "notice", "text": notice}]
            message.model, message.error, message.revision = None, None, message.revision + 1
            messages.save(tx, sessions.update(tx, message.session_id, runtime_state=None), message)

    def _rest(self, tx: Connection, name: str) -> None:
        for table in set(tagged_tables(tx)) - {"sessions", "tasks"}:
            tx.execute(f"DELETE FROM {table} WHERE profile = ?", (name,))
