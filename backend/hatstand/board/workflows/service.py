"""Saves, imports and deletes workflows, and maps their references to profiles."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from hatstand.board.tasks import store as tasks
from hatstand.board.tasks.lifecycle.live_task import TaskServices
from hatstand.board.workflows import mappings, portable, references, store
from hatstand.board.workflows.model import ProfileReference, Workflow
from hatstand.board.workflows.references import Candidate
from hatstand.errors import Conflict, Invalid, NotFound
from hatstand.profiles import clients
from hatstand.storage.database import Connection

TEMPLATES = Path(__file__).with_name("templates")
TEMPLATE_IDS = ("plan-build-review", "one-agent-queue", "draft-and-critique")


@dataclass(frozen=True)
class Imported:
    created: list[Workflow]
    skipped: list[str]
    warnings: list[str]


def template(template_id: str) -> Workflow:
    if template_id not in TEMPLATE_IDS:
        raise NotFound(f"No template has the id {template_id}.")
    return portable.read((TEMPLATES / f"{template_id}.yaml").read_bytes()).workflows[0]


class Workflows:
    def __init__(
        self, services: TaskServices, on_change: Callable[[Connection, Workflow], None]
    ) -> None:
        self._db, self._bus, self._runtimes = services.db, services.bus, services.runtimes
        self._inbox, self._client_of = services.inbox, services.client_of
        self._on_change = on_change

    def create(self, values: dict[str, Any]) -> Workflow:
        steps = [{k: v for k, v in step.items() if k != "id"} for step in values["steps"]]
        workflow = self._build(values, steps)
        with self._db.write() as tx:
            self.save(tx, workflow)
        return workflow

    def replace(self, workflow_id: str, values: dict[str, Any]) -> Workflow:
        """Steps keep their tasks by their ids. A stale `revision` is refused."""
        with self._db.write() as tx:
            before = self._editable(tx, workflow_id)
            if values.get("revision", before.revision) != before.revision:
                raise Conflict("This workflow was changed elsewhere. Reload it, then edit again.")
            for step in values["steps"]:
                if "id" in step and all(step["id"] != old.id for old in before.steps):
                    raise Invalid(f"This workflow has no step with the id {step['id']}.", "steps")
            values = {**values, "id": workflow_id, "revision": before.revision}
            workflow = self._build(values, values["steps"])
            mappings.carry_over(before, workflow, self._client_of)
            self.check_dropped_steps(tx, before, workflow)
            self.save(tx, workflow)
        return workflow

    def from_template(
        self,
        template_id: str,
        name: str | None,
        roles: Mapping[str, str],
        client: str | None = None,
    ) -> Workflow:
        """Roles that are given become plain profiles. The others stay to be mapped later."""
        workflow = template(template_id)
        workflow.name = (name or "").strip() or workflow.name
        if unknown := roles.keys() - {role.agent_name for role in references.roles(workflow)}:
            raise Invalid(f"This template has no role {min(unknown)}.", "roles")
        for part in workflow.assignables:
            if part.agent_profile and (profile := roles.get(part.agent_profile["agent_name"])):
                part.profile, part.agent_profile = self._existing(profile), None
        for first, name in pairwise(sorted(mappings.all_profiles(workflow))):
            whose, its_client = self._client_of(first), self._client_of(name)
            clients.check(f"The role of {first}", whose, name, its_client, "roles")
        with self._db.write() as tx:
            workflow.name = store.free_name(tx, workflow.name)
            self.bind(workflow, None if mappings.all_profiles(workflow) else client)
            self.save(tx, workflow)
        return workflow

    def import_file(
        self,
        content: bytes,
        only: str | None = None,
        name: str | None = None,
        client: str | None = None,
    ) -> Imported:
        """`only` picks one of the file's workflows, `name` renames it, and `client` fills it."""
        document = portable.read(content)
        chosen = [each for each in document.workflows if only in (None, each.name)]
        if not chosen:
            raise Invalid(f"The file has no workflow called “{only}”.", "workflow")
        if name and name.strip():
            if len(chosen) > 1:
                raise Invalid(
                    "The file has several workflows. Say which one to rename.", "workflow"
                )
            chosen[0].name = name.strip()
        imported = Imported([], [], document.warnings)
        with self._db.write() as tx:
            for workflow in chosen:
                if store.name_is_taken(tx, workflow.name):
                    imported.skipped.append(workflow.name)
                else:
                    self.bind(workflow, client)
                    self.save(tx, workflow)
                    imported.created.append(workflow)
        return imported

    def map_profile(self, workflow_id: str, reference: ProfileReference, profile: str) -> Workflow:
        """For the profile's client. Later imports remember how an empty role was filled."""
        key, profile = references.key_of(reference), self._existing(profile)
        with self._db.write() as tx:
            workflow = store.get(tx, workflow_id)
            parts = [part for part in workflow.assignables if mappings.role_of(part) == key]
            if not parts:
                raise Invalid("This workflow holds no such reference.", "reference")
            filled = {name for part in parts for name in mappings.profiles_of(workflow, part)}
            is_new = self._client_of(profile) not in map(self._client_of, filled)
            if is_new and any(part.agent_profile for part in parts):
                store.save_mapping(tx, key, profile)
            mappings.assign(workflow, key, profile, self._client_of)
            self.save(tx, workflow)
        return workflow

    def unmap_client(self, workflow_id: str, client: str | None) -> Workflow:
        with self._db.write() as tx:
            workflow = store.get(tx, workflow_id)
            mappings.withdraw(workflow, lambda name: self._client_of(name) == client)
            self.save(tx, workflow)
        return workflow

    def delete(self, workflow_id: str) -> None:
        with self._db.write() as tx:
            self.remove(tx, self._editable(tx, workflow_id))

    def forget_profile(self, tx: Connection, name: str) -> None:
        """Its steps become unbound, so that a later profile of that name gets none by accident."""
        store.forget_mappings(tx, name)
        for workflow in store.everything(tx):
            if name in mappings.all_profiles(workflow):
                mappings.withdraw(workflow, lambda each: each == name)
                self.save(tx, workflow)

    def bind(
        self, workflow: Workflow, client: str | None = None, before: Workflow | None = None
    ) -> None:
        """Fill the unbound roles, from one client only. `before` is its earlier version."""
        if before:
            kept = (role for role in references.roles(before) if self._exists(role.profile))
            references.bind(
                workflow, {references.key_of(r.reference): r.profile or "" for r in kept}
            )
        if references.unbound(workflow):
            references.bind(workflow, self._matches(workflow, client))
        if before:
            mappings.carry_over(before, workflow, self._client_of)

    def _matches(self, workflow: Workflow, client: str | None) -> dict[str, str]:
        """For the client given, or the one that it serves already. Else for the person's own
        profiles, or for the only client that has any match."""
        candidates, saved = self._candidates(), store.saved_mappings(self._db.read())
        saved = [(key, name) for key, name in saved if self._exists(name)]
        served = set(map(self._client_of, mappings.all_profiles(workflow)))
        found = {}
        for each in {client} if client else served or {None, *(c.client for c in candidates)}:
            its_saved = {key: name for key, name in saved if self._client_of(name) == each}
            its_own = [candidate for candidate in candidates if candidate.client == each]
            if matches := references.matches(workflow, its_saved, its_own):
                found[each] = matches
        return next(iter(found.values())) if len(found) == 1 else found.get(None, {})

    def _exists(self, name: str | None) -> bool:
        return bool(name and self._runtimes.profiles.find(name))

    def save(self, tx: Connection, workflow: Workflow) -> None:
        self._withdraw_notice(tx, workflow)
        store.save(tx, workflow)
        if names := ", ".join(role.agent_name for role in references.unbound(workflow)):
            detail = {"error": f"No profile is mapped to {names}.", "workflow_id": workflow.id}
            item = self._inbox.add("unbound", workflow.name, profile=None, detail=detail)
            store.set_inbox_item(tx, workflow.id, item.id)
        self._bus.on_commit(tx, "workflows", {"id": workflow.id}, profile=None)
        self._on_change(tx, workflow)

    def remove(self, tx: Connection, workflow: Workflow) -> None:
        self.check_dropped_steps(tx, workflow, None)
        self._withdraw_notice(tx, workflow)
        store.delete(tx, workflow.id)
        self._bus.on_commit(tx, "workflows", {"id": workflow.id}, profile=None)

    def check_dropped_steps(self, db: Connection, before: Workflow, after: Workflow | None) -> None:
        kept = {step.id for step in after.steps} if after else set()
        for step in before.steps:
            if step.id not in kept and tasks.holds_tasks(db, before.id, step.id):
                raise Conflict(
                    f"“{step.name}” of “{before.name}” still holds tasks, perhaps archived ones. "
                    "Move or delete them first."
                )

    def _withdraw_notice(self, tx: Connection, workflow: Workflow) -> None:
        if item_id := store.inbox_item(tx, workflow.id):
            self._inbox.close(item_id=item_id)

    def _editable(self, db: Connection, workflow_id: str) -> Workflow:
        workflow = store.get(db, workflow_id)
        if workflow.source_id:
            raise Conflict(
                f"“{workflow.name}” is synced from git, so it is read-only here. "
                f"Edit {workflow.source_path} there, or turn its sync off."
            )
        return workflow

    def _build(self, values: dict[str, Any], steps: list[dict[str, Any]]) -> Workflow:
        placed = [{"position": index, **step} for index, step in enumerate(steps)]
        workflow = portable.build(values, placed)
        for part in workflow.assignables:
            try:
                part.profile = self._existing(part.profile) if part.profile else None
            except Invalid as error:
                raise Invalid(f"{workflow.location(part)}: {error.message}", "profile") from None
        self.bind(workflow)
        return workflow

    def _existing(self, name: str) -> str:
        if profile := self._runtimes.profiles.find(name):
            return profile.name
        raise Invalid(f"No profile is called {name}.", "profile")

    def _candidates(self) -> list[Candidate]:
        return [
            Candidate(
                name=profile.name,
                client=profile.client,
                agent_name=self._runtimes.of(profile).describe(profile).name,
                model=profile.default_model,
                mode=profile.runtime.mode,
                options={
                    **({"reasoning_effort": e} if (e := profile.reasoning_effort) else {}),
                    **profile.runtime.options,
                },
            )
            for profile in self._runtimes.profiles.list()
            if profile.enabled
        ]
