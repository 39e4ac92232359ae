"""Reads and changes one task. Every change is announced to open pages."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from hatstand.board.rules import MixedTask, ProfileProblem, Unbound, is_open
from hatstand.board.tasks import history, store
from hatstand.board.tasks.cards import Cards
from hatstand.board.tasks.records import Hold, HoldKind, Task
from hatstand.board.workflows import store as workflows
from hatstand.board.workflows.model import Step, Workflow
from hatstand.errors import Conflict, HatstandError, StorageFailed
from hatstand.events.bus import EventBus
from hatstand.profiles import clients
from hatstand.runs import store as run_store
from hatstand.runs.inbox import Inbox
from hatstand.runs.service import Runs
from hatstand.runs.sessions import Sessions
from hatstand.runtimes.loop import AgentLoop
from hatstand.runtimes.registry import Runtimes
from hatstand.sessions import store as session_store
from hatstand.sessions.records import Session
from hatstand.storage.database import Connection, Database

log = logging.getLogger(__name__)

INBOX_KINDS = ("gate", "loop_cap", "unbound", "failure", "budget", "your_turn")


@dataclass(frozen=True)
class TaskServices:
    """The parts of the server that tasks use."""

    db: Database
    bus: EventBus
    loop: AgentLoop
    runtimes: Runtimes
    sessions: Sessions
    runs: Runs
    inbox: Inbox

    @cached_property
    def cards(self) -> Cards:
        return Cards(self.db, self.runtimes.profiles)

    def task(self, task_id: str, workflow: Workflow | None = None) -> "LiveTask":
        task = LiveTask(self, task_id)
        if workflow:
            task.workflow = workflow
        return task

    def task_of(self, session: Session) -> "LiveTask | None":
        row = session.task_id and store.find(self.db.read(), session.task_id)
        return self.task(row.id) if row else None

    def client_of(self, profile: str) -> str | None:
        return clients.client_of(self.db.read(), self.runtimes.profiles, profile)

    @contextmanager
    def change(self, task_id: str) -> Iterator["LiveTask"]:
        """The task, inside a write transaction."""
        with self.db.write():
            yield self.task(task_id)


@dataclass
class LiveTask:
    """Only the workflow is remembered, since a run's hooks can change the rest during any call."""

    services: TaskServices
    id: str

    @property
    def db(self) -> Connection:
        return self.services.db.read()

    def read(self) -> Task:
        return store.get(self.db, self.id)

    def read_active(self) -> Task:
        if (row := self.read()).archived_at is not None:
            raise Conflict("This task is archived. Restore it first.")
        return row

    @cached_property
    def workflow(self) -> Workflow:
        return workflows.get(self.db, self.read().workflow_id)

    @property
    def client(self) -> str | None:
        return self.services.client_of(self.read().profile)

    @property
    def step(self) -> Step:
        return self.workflow.step(self.read().step_id)

    @property
    def primary(self) -> Session | None:
        return session_store.find(self.db, self.read().primary_session_id or "")

    @property
    def sessions(self) -> list[Session]:
        return session_store.of_task(self.db, self.id)

    def update(self, **columns: Any) -> None:
        row = store.update(self.db, self.id, **columns)
        self.db.after_commit(lambda: self._announce(row))

    def _announce(self, row: Task) -> None:
        """Several changes in one transaction are announced once, by the last of them."""
        if card := self.services.cards.at_revision(self.id, row.revision):
            event = {"task": card, **self.board_news(row, self.profiles(row))}
            self.services.bus.publish("task", event, profile=row.profile)

    def profiles(self, row: Task) -> list[str]:
        """The one that it was created for, and then all that have a session in it."""
        return list(dict.fromkeys([row.profile, *store.session_profiles(self.db, self.id)]))

    def board_news(self, row: Task, profiles: list[str]) -> dict[str, object]:
        """The counts of the whole board and of the task's client, and who may be told of it."""
        client = self.services.client_of(row.profile)
        owners = clients.names(self.db, client, deleted_too=False) if client else []
        return {
            "counts": store.counts(self.db, row.workflow_id),
            "client_counts": store.counts(self.db, row.workflow_id, owners) if client else {},
            "profiles": profiles,
        }

    def log(self, kind: str, **detail: Any) -> None:
        history.append(self.db, self.id, kind, **detail)

    def set_session(self, session: Session, **columns: object) -> None:
        self.services.sessions.set(session.id, **columns)

    def start_waiting_messages(self) -> None:
        for session in self.sessions:
            self.services.runs.advance(session.id)

    def refuse_while_primary_runs(self) -> None:
        """A prompt that only waits for the previous agent to stop counts as running."""
        if not ((primary := self.primary) and is_open(primary)):
            return
        if primary.run_id or (not self.read().admission and run_store.queue(self.db, primary.id)):
            busy = f"{primary.profile} is working on this task. Stop it, or let it finish."
            raise ProfileProblem(primary.profile, Conflict(busy))

    def refuse_while_any_runs(self) -> None:
        for session in self.sessions:
            if session.run_id:
                raise Conflict(f"{session.profile} is working on this task. Stop it first.")

    def hold(self, hold: Hold) -> None:
        """Make the task wait for a person, and put that in the inbox."""
        row, primary = self.read(), None if hold.mixed else self.primary
        self.leave_inbox()
        self.services.inbox.add(
            hold.kind,
            row.title,
            profile=primary.profile if primary else row.profile,
            session_id=primary.id if primary else None,
            task_id=self.id,
            detail={
                "error" if hold.kind in ("failure", "unbound") else "text": hold.message,
                "workflow_id": row.workflow_id,
                "about_profile": hold.profile,
            },
        )
        if hold.kind != "gate" and hold != row.hold:
            self.log(hold.kind, message=hold.message, profile=hold.profile)
        self.update(hold=hold)

    def release(self, **columns: Any) -> None:
        self.leave_inbox()
        self.update(hold=None, **columns)

    def leave_inbox(self) -> None:
        self.services.inbox.close(task_id=self.id, kinds=INBOX_KINDS)

    @contextmanager
    def holding_on_failure(self, destination: Step | None = None) -> Iterator[None]:
        """For work that no request waits on: if it fails, undo it and tell a person why."""
        step_id = destination.id if destination else None
        try:
            with self.services.db.write():
                yield
        except StorageFailed:
            raise
        except MixedTask as error:
            self.hold(Hold("failure", error.discreet, step_id, mixed=True))
        except clients.OtherClient as error:
            self.hold(Hold("unbound", error.discreet, step_id))
        except HatstandError as error:
            kind: HoldKind = "unbound" if isinstance(error, Unbound) else "failure"
            profile = error.profile if isinstance(error, ProfileProblem) else None
            self.hold(Hold(kind, error.message, step_id, profile=profile))
        except sqlite3.Error as error:
            log.exception("Task %s could not go on", self.id)
            self.hold(Hold("failure", f"The change could not be saved: {error}.", step_id))
