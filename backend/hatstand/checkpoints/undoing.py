"""Takes edits back. An undo has a checkpoint of its own, so it can be undone in turn."""

import errno
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from hatstand.checkpoints import limits, private_git, store, versions
from hatstand.checkpoints.authorship import Authors
from hatstand.checkpoints.plans import Choice, FilePlan, plan_file
from hatstand.checkpoints.store import Checkpoint
from hatstand.checkpoints.versions import Edit, Version
from hatstand.storage.database import Connection, Database
from hatstand.storage.files import write_atomically
from hatstand.workspace.boundary import Boundary
from hatstand.workspace.browsing import printable

NOT_KEPT = f"It is over {limits.FILE_BYTES // limits.MIB} MiB or unreadable, so it has no copy."
IN_THE_WAY = "A link, file or folder that came later is in its way."
BLOCKED = (errno.ELOOP, errno.ENOTDIR, errno.EISDIR, errno.ENOTEMPTY, errno.EEXIST)


@dataclass(frozen=True)
class LeftFile:
    path: str
    reason: str


@dataclass
class Undone:
    files: list[str] = field(default_factory=list)
    # Those of them that changed while a command or an external agent ran, by whomever.
    unsure: list[str] = field(default_factory=list)
    left: list[LeftFile] = field(default_factory=list)
    checkpoint_ids: list[str] = field(default_factory=list)  # Undo these to put it all back.
    problems: list[str] = field(default_factory=list)  # Of turns whose checkpoints lack something.


class FolderUndo:
    """The part of an undo that falls in one folder."""

    def __init__(
        self,
        own: Checkpoint,
        boundary: Boundary,
        place: Path,
        edits: Iterable[Edit],
        authors: Mapping[str, Authors],  # Of turns' checkpoints, by id.
    ):
        self.own, self.boundary, self._place, self._authors = own, boundary, place, authors
        self._merged: dict[str, bytes] = {}
        covered = (edit for edit in edits if versions.is_covered(boundary, edit.path))
        self.plans = list(map(self._plan, versions.by_path(covered)))

    def _plan(self, edits: Sequence[Edit]) -> FilePlan:
        now, content = versions.read(self.boundary, edits[0].path)

        def text(version: Version | None) -> bytes:
            return content if version == now else self._content(version, edits)

        def take_out(version: Version, edit: Edit) -> Version | None:
            merged = private_git.merge(text(version), text(edit.new), text(edit.old), self._place)
            if merged is None or edit.old is None or edit.new is None:
                return None
            self._merged[versions.blob_of(merged)] = merged
            with_mode = edit.old if version.kind == edit.new.kind != edit.old.kind else version
            return replace(with_mode, blob=versions.blob_of(merged))

        plan = plan_file(edits, now, take_out)
        if plan.outcomes and any(each.is_shared(plan.path) for each in self._authors_of(plan)):
            return replace(plan, changed_since=True)
        return plan

    def _authors_of(self, plan: FilePlan) -> list[Authors]:
        return [*filter(None, (self._authors.get(edit.checkpoint_id) for edit in plan.edits))]

    def _list(self, plan: FilePlan, result: Undone) -> None:
        result.files.append(printable(plan.path))
        if not all(each.is_sure(plan.path) for each in self._authors_of(plan)):
            result.unsure.append(printable(plan.path))

    def preview(self, result: Undone) -> None:
        for plan in self.plans:
            if plan.outcomes:
                self._list(plan, result)
            else:
                result.left.append(LeftFile(printable(plan.path), NOT_KEPT))

    def _content(self, version: Version | None, edits: Sequence[Edit]) -> bytes:
        if version is None:
            return b""
        if version.blob in self._merged:
            return self._merged[version.blob]
        holder = next(edit for edit in edits if version in (edit.old, edit.new))
        return (self._place / holder.checkpoint_id / version.blob).read_bytes()

    def carry_out(
        self,
        db: Database,
        choices: Mapping[str, Choice],
        result: Undone,
        report: Callable[[str], None],
        touched: set[str],
    ) -> None:
        """`touched` gains the checkpoints whose edits are now undone, or no longer undone."""
        chosen: list[tuple[FilePlan, Version | None]] = []
        for plan in self.plans:
            path = printable(plan.path)
            is_chosen = plan.changed_since or choices.get(path) == "keep"
            choice = choices[path] if is_chosen else "restore"
            if not plan.outcomes:
                result.left.append(LeftFile(path, NOT_KEPT))
            elif choice == "keep":
                result.left.append(LeftFile(path, "You chose to keep it as it is."))
            else:
                chosen.append((plan, plan.outcomes[choice]))
        # Deleting comes first, since a file may have to make way for a folder, or the reverse.
        for plan, target in sorted(chosen, key=lambda each: each[1] is not None):
            report(plan.path)
            if reason := self._replace(db, plan, target, touched):
                result.left.append(LeftFile(printable(plan.path), reason))
            else:
                self._list(plan, result)

    def _replace(
        self, db: Database, plan: FilePlan, target: Version | None, touched: set[str]
    ) -> str | None:
        """What is overwritten is stored first, so not even a crash loses it. Returns a failure."""
        now, present = versions.read(self.boundary, plan.path)
        if now != plan.now:
            return "It changed again just now."
        content = present if target == now else self._content(target, plan.edits)
        for version, held in ((now, present), (target, content)):
            if version:
                write_atomically(self._place / self.own.id / version.blob, held, durable=False)
        with db.write() as tx:
            edit_id = store.add_edit(tx, self.own.id, Edit(plan.path, now, target))
        try:
            if target and target != now:
                versions.write(self.boundary, plan.path, target, content)
            elif now and not target:
                versions.delete(self.boundary, plan.path)
        except OSError as error:
            with db.write() as tx:
                store.remove_edit(tx, edit_id)
            return IN_THE_WAY if error.errno in BLOCKED else f"{error.strerror}."
        with db.write() as tx:
            touched |= store.mark_undone(tx, plan.edits, edit_id)
        return None


def pending(db: Connection, checkpoint: Checkpoint, *, redo: bool) -> list[Edit]:
    """Its edits that still stand. To redo, the edits that took back those that do not."""
    edits = store.edits(db, checkpoint.id)
    if redo:
        return list(filter(None, {store.undoing(db, edit.id) for edit in edits if edit.undone}))
    return [edit for edit in edits if not edit.undone]
