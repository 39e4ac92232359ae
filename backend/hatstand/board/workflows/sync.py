"""Keeps workflows in step with the files in a folder of a git branch."""

import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from sqlite3 import Row

import orjson

from hatstand.board.tasks.lifecycle.live_task import TaskServices
from hatstand.board.workflows import checks, portable, store
from hatstand.board.workflows.git_source import Mirror, checked_address, plain_address
from hatstand.board.workflows.model import Workflow
from hatstand.board.workflows.service import Workflows
from hatstand.errors import Conflict, HatstandError, Invalid, NotFound, TooLarge
from hatstand.storage.database import Connection, new_id

DEFAULT_FOLDER = ".hatstand/workflows"
DEFAULT_SECONDS, LEAST_SECONDS = 300, 60


@dataclass(frozen=True, kw_only=True)
class Source:
    id: str
    repository: str
    branch: str  # Empty for the repository's default.
    folder: str
    interval_seconds: int
    checked_at: float | None
    synced_at: float | None
    error: str | None
    warnings: list[str]


def _from_row(row: Row) -> Source:
    return Source(**{**row, "warnings": orjson.loads(row["warnings"])})


class Sync:
    def __init__(self, services: TaskServices, workflows: Workflows) -> None:
        profiles = services.runtimes.profiles
        self._folder, self._shell = profiles.home / "workflow-sources", profiles.shell
        self._db, self._bus, self._workflows = services.db, services.bus, workflows
        self._mirrors: dict[str, Mirror] = {}

    def close(self) -> None:
        for mirror in list(self._mirrors.values()):
            mirror.interrupt()

    def _mirror(self, source_id: str) -> Mirror:
        folder = self._folder / self.get(source_id).id
        return self._mirrors.setdefault(source_id, Mirror(folder, self._shell))

    def sources(self) -> list[Source]:
        rows = self._db.read().execute("SELECT * FROM workflow_sources ORDER BY rowid")
        return [_from_row(row) for row in rows.fetchall()]

    def get(self, source_id: str) -> Source:
        for source in self.sources():
            if source.id == source_id:
                return source
        raise NotFound(f"No workflow source has the id {source_id}.")

    def add(self, repository: str, branch: str, folder: str, interval_seconds: int) -> Source:
        source_id = new_id()
        with self._db.write() as tx:
            place = self._checked_place(source_id, repository, branch, folder)
            tx.execute(
                "INSERT INTO workflow_sources VALUES (?,?,?,?,?, NULL, NULL, NULL, '[]')",
                (source_id, *place.values(), interval_seconds),
            )
        return self.run(source_id)

    def change(
        self, source_id: str, repository: str, branch: str, folder: str, interval_seconds: int
    ) -> Source:
        """Workflows that the new place holds under the same path and name keep their tasks."""
        with self._db.write() as tx:
            place = self._checked_place(self.get(source_id).id, repository, branch, folder)
            self._note(tx, source_id, **place, interval_seconds=interval_seconds)
        self._mirror(source_id).interrupt()  # It may be waiting for the mistyped server.
        return self.run(source_id)

    def _checked_place(
        self, source_id: str, repository: str, branch: str, folder: str
    ) -> dict[str, str]:
        parts = PurePosixPath(folder.strip().strip("/")).parts
        if ".." in parts:
            raise Invalid("The folder must lie inside the repository.", "folder")
        if set(branch) & set(":*"):
            raise Invalid(f"{branch} is not the name of a branch.", "branch")
        repository, branch, folder = checked_address(repository), branch.strip(), "/".join(parts)
        for other in self.sources():
            is_same = plain_address(other.repository) == plain_address(repository)
            if (
                is_same
                and other.id != source_id
                and (other.branch, other.folder) == (branch, folder)
            ):
                raise Conflict(f"This folder is already synced, from {other.repository}.")
        return {"repository": repository, "branch": branch, "folder": folder}

    def remove(self, source_id: str) -> None:
        """Its workflows stay, and can be edited from now on."""
        mirror = self._mirror(source_id)
        mirror.interrupt()
        with mirror.lock:
            with self._db.write() as tx:
                self._bus.on_commit(tx, "workflow_source", self.get(source_id), profile=None)
                for workflow in store.of_source(tx, source_id):
                    workflow.source_id = workflow.source_path = workflow.source_name = None
                    self._workflows.save(tx, workflow)
                tx.execute("DELETE FROM workflow_sources WHERE id = ?", (source_id,))
            shutil.rmtree(mirror.folder, ignore_errors=True)

    def run_due(self, now: float) -> None:
        for source in self.sources():
            if now - (source.checked_at or 0) >= source.interval_seconds:
                with suppress(NotFound):  # Turned off meanwhile.
                    if not self._mirror(source.id).lock.locked():
                        self.run(source.id)

    def run(self, source_id: str) -> Source:
        """A source that cannot be read changes nothing but its own `error`."""
        mirror = self._mirror(source_id)
        with mirror.lock:
            source, now = self.get(source_id), time.time()
            try:
                files = mirror.files(source.repository, source.branch, source.folder)
            except (Conflict, OSError) as error:
                with self._db.write() as tx:
                    self._note(tx, source_id, checked_at=now, error=str(error))
                return self.get(source_id)
            warnings = [] if files else [f"The branch has no workflow file in {source.folder}/."]
            found = {path: _parse(path, content, warnings) for path, content in files.items()}
            with self._db.write() as tx:
                self._apply(tx, source, found, warnings)
                notes = orjson.dumps(warnings).decode()
                self._note(tx, source_id, checked_at=now, synced_at=now, error=None, warnings=notes)
            return self.get(source_id)

    def _apply(
        self,
        tx: Connection,
        source: Source,
        found: Mapping[str, list[Workflow] | None],
        warnings: list[str],
    ) -> None:
        known = {
            (each.source_path, each.source_name or each.name): each
            for each in store.of_source(tx, source.id)
        }
        listed = {
            (path, each.name) for path, workflows in found.items() for each in workflows or ()
        }
        # Removals come first, so that a workflow that moved to another file finds its name free.
        for gone in (workflow for key, workflow in known.items() if key not in listed):
            try:
                if found.get(gone.source_path or "", []) is not None:
                    self._workflows.remove(tx, gone)
            except Conflict as error:
                warnings.append(f"{gone.source_path}: a removed workflow was kept. {error.message}")
        for path, workflows in found.items():
            for workflow in workflows or ():
                workflow.source_id, workflow.source_path = source.id, path
                try:
                    self._update(tx, known.get((path, workflow.name)), workflow)
                except Conflict as error:
                    warnings.append(f"{path}: the workflow was left as it was. {error.message}")

    def _update(self, tx: Connection, before: Workflow | None, workflow: Workflow) -> None:
        if (name := before.name if before else store.free_name(tx, workflow.name)) != workflow.name:
            workflow.name, workflow.source_name = name, workflow.name
        if before:
            workflow.id, workflow.revision = before.id, before.revision
            ids = {step.name: step.id for step in before.steps}
            for step in workflow.steps:
                step.id = ids.get(step.name, step.id)
            self._workflows.check_dropped_steps(tx, before, workflow)
        self._workflows.bind(workflow, before=before)
        if workflow != before:
            self._workflows.save(tx, workflow)

    def _note(self, tx: Connection, source_id: str, **columns: object) -> None:
        tx.update("workflow_sources", source_id, columns)
        self._bus.on_commit(tx, "workflow_source", self.get(source_id), profile=None)


def _parse(path: str, content: bytes | None, warnings: list[str]) -> list[Workflow] | None:
    """None for an invalid file, whose workflows then stay as they are."""
    try:
        if content is None:
            raise TooLarge("It is larger than 1 MiB.")
        document = portable.read(content)
        if len({workflow.name for workflow in document.workflows}) < len(document.workflows):
            raise Invalid("Two of its workflows have the same name.")
    except HatstandError as error:
        warnings.append(f"{path} was not synced. {error.message}")
        return None
    warnings += [f"{path}: {warning}" for warning in document.warnings]
    warnings += [
        f"{path}: the {item.kind} {item.name} ({item.location}) is not supported."
        for workflow in document.workflows
        for item in checks.unsupported(workflow)
    ]
    return document.workflows
