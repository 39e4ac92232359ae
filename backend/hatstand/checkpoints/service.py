"""A session's checkpoints: reading them, and undoing what they hold."""

import threading
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from hatstand.checkpoints import showing, store, undoing, versions
from hatstand.checkpoints.authorship import Authors
from hatstand.checkpoints.folders import MISSING, Folders
from hatstand.checkpoints.plans import Choice
from hatstand.checkpoints.recording import Recording
from hatstand.checkpoints.store import Checkpoint
from hatstand.checkpoints.undoing import FolderUndo, Undone
from hatstand.checkpoints.versions import Edit
from hatstand.errors import Conflict, Invalid
from hatstand.events.bus import EventBus
from hatstand.runs import store as runs
from hatstand.runs.service import Runs
from hatstand.runtimes.loop import AgentLoop
from hatstand.sandbox.launcher import Launcher
from hatstand.sessions import messages
from hatstand.sessions import store as sessions
from hatstand.storage.database import Database
from hatstand.storage.files import remove, saving
from hatstand.workspace.boundary import Boundary
from hatstand.workspace.browsing import printable
from hatstand.workspace.diffs import FileDiff
from hatstand.workspace.files import explained
from hatstand.workspace.territory import Territory

NAMED_FILES = 5


class BothChanged(Conflict):
    """`fields` has each such file, with the choices for it."""

    code = "both_changed"


@dataclass(frozen=True)
class Request:
    """Either a message, for its turn and all later ones, or checkpoints."""

    message_id: int | None = None
    checkpoint_ids: Sequence[str] = ()
    paths: Collection[str] | None = None
    redo: bool = False
    preview: bool = False  # Only say what would be taken back.


class Checkpoints:
    def __init__(
        self,
        db: Database,
        bus: EventBus,
        loop: AgentLoop,
        territory: Territory,
        launcher: Launcher,
        runs: Runs,
    ) -> None:
        self._db, self._bus, self._loop, self._territory = db, bus, loop, territory
        self.folders = Folders(territory.profiles.home, db)
        self._recording = Recording(db, bus, loop, territory, launcher, self.folders)
        self.apart = self._recording.apart
        self.prepare = self._recording.prepare
        self.on_terminal_command = self._recording.on_terminal_command
        self._undoing = defaultdict[str, threading.Lock](threading.Lock)  # By session id.
        runs.add_hooks(self._recording)

    def start(self) -> None:
        self._recording.recover()
        self._loop.spawn(self.folders.sweep_for_ever())

    def changes(self, session_id: str, checkpoint_id: str) -> showing.TurnChanges:
        checkpoint, edits = self._shown(session_id, checkpoint_id)
        with explained("The checkpoint"):
            return showing.changes(checkpoint, self.folders.of(checkpoint), edits)

    def diff(self, session_id: str, checkpoint_id: str, path: str) -> FileDiff:
        checkpoint, edits = self._shown(session_id, checkpoint_id)
        mask = self._territory.profiles.mask
        with explained("The checkpoint"):
            return showing.file_diff(self.folders.of(checkpoint), path, edits, mask)

    def undo(self, session_id: str, request: Request, choices: Mapping[str, Choice]) -> Undone:
        """Nothing is changed until each file that both changed has its choice."""
        session = sessions.get(self._db.read(), session_id)
        if session.parent_id:
            raise Conflict("A subagent's changes are undone in the session that started it.")
        with self._undoing[session_id]:
            if sessions.get(self._db.read(), session_id).run_id:
                raise Conflict("The agent is still at work. Stop it or wait, then undo.")
            found = self._named(session_id, request)
            problems = list(dict.fromkeys(filter(None, map(self._problem, found))))
            with explained("The checkpoint"):
                parts = self._parts(session_id, found, request)
                if problems and not parts:
                    raise Conflict(f"There is no checkpoint to go back to. {' '.join(problems)}")
                result = Undone(problems=problems)
                if not request.preview:
                    _check_choices(parts, choices)
                for part in parts:
                    if request.preview:
                        part.preview(result)
                    else:
                        self._carry_out(part, choices, result)
        result.files.sort()
        result.unsure.sort()
        return result

    def _shown(self, session_id: str, checkpoint_id: str) -> tuple[Checkpoint, list[Edit]]:
        db = self._db.read()
        checkpoint = store.get(db, checkpoint_id, sessions.get(db, session_id).id)
        checkpoint.problem = self._problem(checkpoint)
        if not self._is_there(checkpoint):
            return checkpoint, []
        profile = self._territory.profiles.get(checkpoint.profile)
        boundary = self._territory.boundary(profile, Path(checkpoint.folder))
        edits = store.edits(db, checkpoint_id)
        return checkpoint, [edit for edit in edits if versions.is_covered(boundary, edit.path)]

    def _is_there(self, checkpoint: Checkpoint) -> bool:
        return checkpoint.state != "expired" and self.folders.of(checkpoint).is_dir()

    def _problem(self, checkpoint: Checkpoint) -> str | None:
        return checkpoint.problem or (None if self._is_there(checkpoint) else MISSING)

    def _named(self, session_id: str, request: Request) -> list[Checkpoint]:
        db = self._db.read()
        if request.message_id is None:
            return [store.get(db, each, session_id) for each in {*request.checkpoint_ids}]
        message = messages.get(db, request.message_id, session_id)
        if message.depth is None:
            raise Invalid("This message is still queued, so it has changed nothing.", "message_id")
        run = runs.find(db, message.run_id)
        run = runs.find(db, run.joined) if run and run.joined else run
        # A turn that was continued or retried has several runs, and begins with its prompt's.
        prompt = (run and messages.find(db, run.message_id)) or message
        first = runs.find(db, prompt.run_id)
        began = (first and first.started_at) or prompt.created_at
        return store.of_runs_since(db, session_id, began)

    def _parts(
        self, session_id: str, found: list[Checkpoint], request: Request
    ) -> list[FolderUndo]:
        by_folder = defaultdict[tuple[str, str], list[Edit]](list)
        for checkpoint in filter(self._is_there, found):
            for edit in undoing.pending(self._db.read(), checkpoint, redo=request.redo):
                if request.paths is None or printable(edit.path) in request.paths:
                    by_folder[checkpoint.profile, checkpoint.folder].append(edit)
        authors = {each.id: Authors.of(self.folders.of(each)) for each in found if each.run_id}
        parts = []
        for (profile, folder), edits in by_folder.items():
            own = Checkpoint(session_id=session_id, profile=profile, folder=folder)
            place = self.folders.of(own).parent
            parts.append(FolderUndo(own, self._boundary(own), place, {*edits}, authors))
        return parts

    def _boundary(self, checkpoint: Checkpoint) -> Boundary:
        folder = Path(checkpoint.folder)
        boundary = self._territory.boundary(
            self._territory.profiles.get(checkpoint.profile), folder
        )
        if boundary.root != folder or not folder.is_dir():
            raise Conflict(
                f"The folder {folder} is no longer there, so nothing can be undone in it."
            )
        return boundary

    def _carry_out(self, part: FolderUndo, choices: Mapping[str, Choice], result: Undone) -> None:
        own, touched = part.own, set[str]()
        with self._db.write() as tx:
            store.begin(tx, own)
        try:
            with saving(self.folders.of(own)):
                self.folders.create(own)
            with self.apart(own.profile, part.boundary) as report:
                part.carry_out(self._db, choices, result, report, touched)
        finally:
            with self._db.write() as tx:
                kept = store.close(tx, own.id)
                for each in filter(None, [store.close(tx, each) for each in touched]):
                    self._bus.on_commit(
                        tx, "checkpoint", each, profile=each.profile, only_for=each.session_id
                    )
        if kept:
            result.checkpoint_ids.append(own.id)
        else:
            remove(self.folders.of(own))


def _check_choices(parts: list[FolderUndo], choices: Mapping[str, Choice]) -> None:
    open_choices: dict[str, list[str]] = {}
    for plan in (plan for part in parts for plan in part.plans if plan.changed_since):
        if choices.get(path := printable(plan.path)) != "keep":
            open_choices[path] = [*plan.outcomes, "keep"]
    if all(choices.get(path) in offered for path, offered in open_choices.items()):
        return
    more = len(open_choices) - NAMED_FILES
    names = ", ".join(list(open_choices)[:NAMED_FILES]) + (f" and {more} more" * (more > 0))
    raise BothChanged(
        f"{names} may hold changes of yours, so nothing was undone. Choose what to do with each.",
        fields=open_choices,
    )
