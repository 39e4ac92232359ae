"""Creating and changing sessions. Nothing here writes a profile's defaults."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from hatstand.errors import Conflict, Invalid, NotReady, StorageFailed
from hatstand.profiles.folders.workspaces import remember_workspace
from hatstand.profiles.profile import Profile
from hatstand.runs.recorder import Recorder
from hatstand.runs.service import Runs
from hatstand.runtimes.registry import Runtimes
from hatstand.sessions import attachments, messages, projects, store
from hatstand.sessions.records import Message, Session
from hatstand.storage.database import Connection

UNDO_SECONDS = 300
SWEEP_SECONDS = 30
MOST_RESTORABLE = 500


class Sessions:
    """Methods join the caller's transaction and publish what they changed."""

    def __init__(self, recorder: Recorder, runtimes: Runtimes, runs: Runs) -> None:
        self._recorder, self._db = recorder, recorder.db
        self._runtimes, self._runs = runtimes, runs

    def create(
        self,
        profile: Profile,
        *,
        title: str = "",
        model: str | None = None,
        provider: str | None = None,
        workspace: str | None = None,
        project_id: str | None = None,
        plan_mode: bool = False,
        mode: str | None = None,
        reasoning_effort: str | None = None,
        **links: Any,
    ) -> Session:
        """Copy the profile's defaults, except where the caller overrides them.

        `links` are the ids of whatever starts the session for a person, and has checked its folder.
        """
        overrides = ["model"] * bool(model or provider) + ["workspace"] * bool(workspace)
        model, provider = self._runtimes.of(profile).choose_model(profile, model or None, provider)
        if not workspace:
            workspace = profile.workspace.workspace
        elif not any(links.values()):
            workspace = self._chosen_workspace(profile, workspace)
        session = Session(
            title=title.strip(),
            title_is_final=bool(title.strip()),
            profile=profile.name,
            model=model,
            provider=provider,
            workspace=workspace,
            overrides=overrides,
            project_id=project_id,
            plan_mode=plan_mode,
            mode=mode,
            reasoning_effort=reasoning_effort,
            **links,
        )
        with self._db.write() as tx:
            _check_project(tx, session, project_id)
            store.insert(tx, session)
            self._recorder.bus.on_commit(tx, "session", session, profile=session.profile)
        return session

    def change(self, session_id: str, changes: Mapping[str, Any], under: str) -> Session:
        """Apply a person's changes. A null model or workspace returns to the profile's default."""
        columns = dict(changes)
        with self._db.write() as tx:
            session = store.get(tx, session_id)
            if changes.keys() & {"model", "provider", "workspace"}:
                name = session.profile or under
                columns |= self._overrides(session, changes, self._runtimes.usable_profile(name))
            if "title" in changes:
                columns |= {"title": changes["title"].strip(), "title_is_final": True}
            _check_project(tx, session, changes.get("project_id"))
            return self.set(session_id, **columns) if columns else session

    def set(self, session_id: str, **columns: object) -> Session:
        with self._db.write() as tx:
            session = self._recorder.set_session(session_id, **columns)
            if columns.get("archived") and not session.run_id:  # A turn may finish first.
                self._runs.release_after(tx, session_id)
        return session

    def reset_context(self, session_id: str) -> None:
        """The agent forgets the conversation so far. The transcript stays."""
        with self._db.write() as tx:
            session = self.set(session_id, runtime_state=None, context_tokens=None, todos=None)
            for last in messages.page(tx, session_id, limit=1).messages:
                reset = Message(
                    session_id=session_id,
                    role="system",
                    parts=[{"type": "summary", "text": "", "through": last.id}],
                )
                self._recorder.announce_message(tx, messages.append(tx, session, reset))

    def delete(self, session_id: str) -> None:
        """Hide the session and stop its work. It is erased once the time to undo has passed."""
        with self._db.write() as tx:
            session = store.get(tx, session_id)
            self._runs.queue.set_aside(tx, session_id)
            self._runs.cancel(session_id)
            self._recorder.inbox.close(session_id=session_id)
            self._mark_deleted(tx, session_id, time.time())
            self._recorder.bus.on_commit(
                tx, "session_deleted", {"id": session_id}, profile=session.profile
            )
            tx.after_commit(lambda: self._recorder.approvals.forget(session_id))
            self._runs.release_after(tx, session_id)

    def delete_by_hand(self, session_id: str) -> None:
        with self._db.write() as tx:
            session = store.get(tx, session_id)
            if session.parent_id:
                raise Conflict("A subagent's session is deleted with the session that started it.")
            if owner := self._runs.owner(session):
                raise Conflict(
                    f"This session belongs to a {owner}. Archive it, or delete the {owner}."
                )
            self.delete(session_id)

    def restore(self, session_id: str) -> Session:
        """Its subagents come back with it, and so do the messages that were waiting."""
        with self._db.write() as tx:
            root_id = store.get(tx, session_id, deleted_too=True).parent_id or session_id
            if not store.exists(tx, root_id):
                self._mark_deleted(tx, root_id, None)
                self._runs.queue.bring_back(tx, root_id)
                self._runs.advance(root_id)
            return store.get(tx, session_id)

    def restorable(self) -> list[Session]:
        return store.deleted(self._db.read(), time.time() - UNDO_SECONDS, MOST_RESTORABLE)

    def _mark_deleted(self, tx: Connection, session_id: str, moment: float | None) -> None:
        for each in (session_id, *(child.id for child in store.children(tx, session_id))):
            self.set(each, deleted_at=moment)

    async def sweep(self) -> None:
        """Erase deleted sessions for as long as the server runs."""
        while True:
            with suppress(StorageFailed):
                await asyncio.to_thread(self._erase_expired)
            await asyncio.sleep(SWEEP_SECONDS)

    def _erase_expired(self) -> None:
        while expired := store.deleted_before(self._db.read(), time.time() - UNDO_SECONDS, 1):
            with self._db.write() as tx:
                if not store.exists(tx, expired[0]):
                    attachments.erase(self._recorder.home, expired[0])
                    store.erase(tx, expired[0])

    def _overrides(
        self, session: Session, changes: Mapping[str, Any], profile: Profile
    ) -> dict[str, object]:
        columns: dict[str, object] = {}
        if "model" in changes or "provider" in changes:
            asked = changes.get("model", session.model) or None
            model, provider = self._runtimes.of(profile).choose_model(
                profile, asked, changes.get("provider") if asked else None
            )
            # An untagged session's provider is worked out anew under each profile it runs with.
            provider = provider if session.profile else changes.get("provider")
            columns |= {"model": model, "provider": provider, "model_overridden": bool(asked)}
            columns["context_window"] = None
        if "workspace" in changes:
            if owner := self._runs.owner(session):
                raise Conflict(f"A {owner}'s sessions all work in the {owner}'s folder.")
            chosen = changes["workspace"]
            columns["workspace_overridden"] = bool(chosen)
            columns["workspace"] = (
                self._chosen_workspace(profile, chosen) if chosen else profile.workspace.workspace
            )
        return columns

    def _chosen_workspace(self, profile: Profile, path: str) -> str:
        try:
            folder = str(self._runtimes.workspace(profile, path))
        except NotReady as problem:
            raise Invalid(problem.message, "workspace") from None
        remember_workspace(profile, folder)
        return folder


def _check_project(db: Connection, session: Session, project_id: str | None) -> None:
    if project_id is None:
        return
    project = projects.get(db, project_id)
    if project.profile and session.profile not in (None, project.profile):
        raise Invalid(
            f"The project {project.name} belongs to the profile {project.profile}, "
            f"and this session to {session.profile}.",
            "project_id",
        )
