"""Splits a task into subtasks, and starts whatever waited for one once it has finished.

A subtask that waits is a queued task that its step passes over, so it takes no slot and no turn.
"""

import asyncio
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from hatstand.board import prompts
from hatstand.board.repositories import branches
from hatstand.board.repositories.folders import Folder, Folders
from hatstand.board.tasks import store
from hatstand.board.tasks.lifecycle import moves, primary, turns
from hatstand.board.tasks.lifecycle.live_task import LiveTask, TaskServices
from hatstand.board.tasks.records import Admission, Card, Task
from hatstand.board.tasks.service import Tasks, tidy_title
from hatstand.errors import Conflict, Invalid, NotFound
from hatstand.events.bus import Event
from hatstand.sessions import guest_work
from hatstand.storage.database import new_id

MOST_SUBTASKS = 30


@dataclass
class Part:
    title: str
    description: str = ""
    # Other parts by their place in the same list, from 1, or existing subtasks by their ids.
    after: list[int | str] = field(default_factory=list)


class Subtasks:
    def __init__(self, services: TaskServices, folders: Folders, tasks: Tasks) -> None:
        self._services, self._folders, self._tasks = services, folders, tasks
        self._last_seen: dict[str, object] = {}

    def start(self) -> None:
        self._services.bus.subscribe("task", self._task_changed)
        for parent_id in store.waiting_families(self._services.db.read()):
            self._settle_soon(parent_id)

    def split(self, parent_id: str, parts: Sequence[Part], by: str | None = None) -> list[Card]:
        """All of them or none. `by` is the profile whose agent asked for it."""
        ids = [new_id() for _ in parts]
        _check_parts(self._services.task(parent_id), parts, ids)
        row = self._folders.ensure(parent_id)  # Its branch is their base.
        taken = branches.known_to(Path(row.repository)) if row.repository else []
        with self._services.change(parent_id) as parent:
            waits, workflow = _check_parts(parent, parts, ids), parent.workflow
            step = parent.step if parent.step.auto_starts else workflow.start_step
            for task_id, part in zip(ids, parts, strict=True):
                self._tasks.insert(
                    self._services.task(task_id, workflow),
                    step,
                    self._folder(row, task_id, taken),
                    queued=True,
                    title=tidy_title(part.title),
                    description=part.description,
                    profile=row.profile,
                    profile_source=row.profile_source,
                    parent_id=parent_id,
                )
            for task_id in ids:
                store.set_waits(parent.db, task_id, waits[task_id])
                guest_work.pass_on(parent.db, parent_id, task_id)
            parent.log("split", count=len(ids), profile=by)
            settle(parent)
            return [card for card in parent.services.cards.subtasks(parent_id) if card.id in ids]

    def _folder(self, parent: Task, task_id: str, taken: Sequence[str]) -> Folder:
        if not (parent.repository and parent.branch):
            return Folder(parent.workspace)
        top = Path(parent.repository)
        return self._folders.in_repository(task_id, top, parent.branch, parent.subfolder, taken)

    def wait_for(self, task_id: str, after: Sequence[str]) -> None:
        """Replace what a subtask waits for. With nothing, it starts."""
        with self._services.change(task_id) as task:
            if not (row := task.read_active()).parent_id:
                raise Conflict("Only a subtask can wait for another.")
            if after and (task.sessions or row.completed_at):
                raise Conflict("This subtask has already begun, so it cannot wait.")
            parent = self._services.task(row.parent_id)
            _check_order(parent, {task_id: list(after)}, {})
            store.set_waits(task.db, task_id, after)
            if store.waits(task.db, task_id) and not row.admission:
                task.release(queued_at=time.time(), admission=Admission("complete", "person"))
            settle(parent)

    def _task_changed(self, event: Event) -> None:
        card = event.data["task"]
        state = card["completed"], card["unmerged"], card["archived_at"]
        if card["parent_id"] and self._last_seen.get(card["id"]) != state:
            self._last_seen[card["id"]] = state
            self._settle_soon(card["parent_id"])

    def _settle_soon(self, parent_id: str) -> None:
        def work() -> None:
            with suppress(NotFound), self._services.change(parent_id) as parent:
                settle(parent)

        self._services.loop.spawn(asyncio.to_thread(work))


def settle(parent: LiveTask) -> None:
    """Start what no longer has to wait, and bring the family's cards up to date."""
    services, row = parent.services, parent.read()
    family = parent.services.cards.subtasks(parent.id)
    for card in (each for each in family if each.queued):
        services.task(card.id).update(updated_at=card.updated_at)
    parent.update(updated_at=row.updated_at)
    if row.awaits_subtasks and not (row.archived_at or store.has_open_subtask(parent.db, row.id)):
        parent.update(awaits_subtasks=False)
        turns.tell_agent(parent, prompts.subtasks_finished([*map(_outcome, family)]))
    moves.refill(services, parent.workflow)


def _outcome(card: Card) -> str:
    if not card.completed or (card.branch and card.unmerged is not False):
        return f"{card.title}: archived, and its work may not be here"
    return f"{card.title}: done{', and merged into this branch' if card.branch else ''}"


def _check_parts(parent: LiveTask, parts: Sequence[Part], ids: list[str]) -> dict[str, list[str]]:
    """Return what each new id waits for."""
    row, family = parent.read_active(), parent.services.cards.subtasks(parent.id)
    primary.check_unmixed(parent)
    if row.parent_id or row.completed_at:
        raise Conflict(f"A {'subtask' if row.parent_id else 'finished task'} cannot be split.")
    if not 0 < len(parts) <= MOST_SUBTASKS - len(family):
        raise Invalid(f"A task can have from 1 to {MOST_SUBTASKS} subtasks.", "subtasks")
    titles = [card.title for card in family if not (card.completed or card.archived_at)]
    for title in (tidy_title(part.title) for part in parts):
        if title in titles:
            raise Conflict(f"This task already has a subtask “{title}”.")
        titles.append(title)
    by_place: dict[int | str, str] = dict(enumerate(ids, 1))
    waits = {
        task_id: [by_place.get(each, str(each)) for each in part.after]
        for task_id, part in zip(ids, parts, strict=True)
    }
    _check_order(parent, waits, {key: part.title for key, part in zip(ids, parts, strict=True)})
    return waits


def _check_order(
    parent: LiveTask, waits: Mapping[str, list[str]], new_titles: Mapping[str, str]
) -> None:
    titles = {card.id: card.title for card in parent.services.cards.subtasks(parent.id)} | {
        **new_titles
    }
    if unknown := {other for after in waits.values() for other in after} - titles.keys():
        raise Invalid(f"“{min(unknown)}” is none of this task's subtasks.", "after")
    try:
        TopologicalSorter(
            {key: store.waits(parent.db, key) for key in titles} | {**waits}
        ).prepare()
    except CycleError as error:
        circle = ", which waits for ".join(f"“{titles[key]}”" for key in error.args[1][::-1])
        raise Invalid(f"Subtasks cannot wait in a circle: {circle}.", "after") from None
