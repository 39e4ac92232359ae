"""Tasks from a tracker's issues: by address, or by watching for a label."""

import time
from dataclasses import dataclass
from typing import Any

from hatstand.board.pull_requests import branches, texts
from hatstand.board.repositories import worktrees
from hatstand.board.tasks import store as tasks
from hatstand.board.tasks.lifecycle.live_task import LiveTask, TaskServices
from hatstand.board.tasks.records import Hold, TaskDetail
from hatstand.board.tasks.service import Tasks
from hatstand.board.workflows import store as workflows
from hatstand.errors import Conflict, HatstandError, NotFound
from hatstand.forges import addresses
from hatstand.forges.accounts import Account, Forges, account_of
from hatstand.forges.interface import Issue
from hatstand.profiles.folders.workspaces import expand_workspace
from hatstand.profiles.profile import Profile
from hatstand.storage.database import Connection, new_id
from hatstand.storage.profile_rows import (
    PROFILE,
    id_of,
    profile_table,
    register,
    to_columns,
    to_fields,
)
from hatstand.workspace import sharing

WATCH_SECONDS = 300
MOST_AT_ONCE = 20
WAITS = "This text comes from an issue, which others can write. Read it before an agent does."

profile_table("issue_watches", export=None)
profile_table("taken_issues", export=None)


@dataclass(frozen=True, kw_only=True)
class IssueWatch:
    id: str
    profile: str
    workflow_id: str
    forge_url: str
    project: str
    label: str
    repository: str
    base_branch: str | None
    checked_at: float
    problem: str | None


def url_of(db: Connection, task_id: str) -> str | None:
    row = db.execute("SELECT url FROM taken_issues WHERE task_id = ?", (task_id,)).fetchone()
    return row[0] if row else None


class Issues:
    def __init__(self, services: TaskServices, tasks: Tasks, forges: Forges) -> None:
        self._services, self._db = services, services.db
        self._tasks, self._forges = tasks, forges

    def create_task(self, profile: Profile, url: str, **placement: Any) -> TaskDetail:
        """The issue is read with the token of the profile that the task is for."""
        account = account_of(profile)
        project, number = addresses.issue_of(url, account.site)
        with self._forges.open(account, project) as forge:
            issue = forge.issue(number)
        return self._create(account, project, issue, placement)

    def _create(
        self, account: Account, project: str, issue: Issue, placement: dict[str, Any]
    ) -> TaskDetail:
        url, name = _url(account, project, issue), account.profile.name

        def hold(task: LiveTask) -> None:
            if (taken := _taken(task.db, name, url)) and taken[0]:
                number = tasks.get(task.db, taken[0]).number
                raise Conflict(f"Task #{number} was already made from this issue.")
            values = register(task.db, name), url, task.id
            task.db.execute("REPLACE INTO taken_issues VALUES (?, ?, ?)", values)
            task.hold(Hold("gate", WAITS, task.step.id))

        mask = self._services.runtimes.profiles.mask
        return self._tasks.create(
            name,
            title=mask(texts.visible(issue.title))[:500].strip() or f"Issue {issue.number}",
            description=mask(texts.issue_description(issue, url)),
            profile=name,
            prepare=hold,
            **placement,
        )

    def watches(self, profile: str) -> list[IssueWatch]:
        return self._select(
            "profile_id = ? ORDER BY project, label", id_of(self._db.read(), profile)
        )

    def due(self, now: float) -> list[IssueWatch]:
        return self._select("checked_at <= ?", now - WATCH_SECONDS)

    def get(self, watch_id: str) -> IssueWatch:
        for watch in self._select("id = ?", watch_id):
            return watch
        raise NotFound(f"No watch has the id {watch_id}.")

    def _select(self, where: str, value: object) -> list[IssueWatch]:
        statement = f"SELECT *, {PROFILE} FROM issue_watches WHERE {where}"
        rows = self._db.read().execute(statement, (value,)).fetchall()
        return [IssueWatch(**to_fields(row)) for row in rows]

    def watch(
        self,
        profile: Profile,
        *,
        workflow_id: str,
        label: str,
        repository: str,
        project: str | None = None,
        base_branch: str | None = None,
    ) -> IssueWatch:
        account, folder = account_of(profile), expand_workspace(profile, repository)
        top, base = worktrees.inspect(folder, base_branch or None)
        watch = IssueWatch(
            id=new_id(),
            profile=profile.name,
            workflow_id=workflow_id,
            forge_url=account.site,
            project=addresses.checked_project(project or branches.project_in(top, account.site)),
            label=label.strip(),
            repository=str(folder),
            base_branch=base,
            checked_at=time.time(),
            problem=None,
        )
        with self._db.write() as tx:
            workflows.get(tx, workflow_id)
            watched = {(each.project, each.label) for each in self.watches(profile.name)}
            if (watch.project, watch.label) in watched:
                raise Conflict(f"{profile.name} already watches {watch.project} for this label.")
            tx.insert("issue_watches", to_columns(tx, vars(watch)))
        return self.check(watch.id)

    def unwatch(self, watch_id: str) -> None:
        with self._db.write() as tx:
            tx.execute("DELETE FROM issue_watches WHERE id = ?", (self.get(watch_id).id,))

    def check(self, watch_id: str) -> IssueWatch:
        watch, problem = self.get(watch_id), None
        try:
            self._take_new(watch)
        except HatstandError as error:
            problem = error.message
        with self._db.write() as tx:
            statement = "UPDATE issue_watches SET checked_at = ?, problem = ? WHERE id = ?"
            tx.execute(statement, (time.time(), problem, watch_id))
        return self.get(watch_id)

    def _take_new(self, watch: IssueWatch) -> None:
        profile = self._services.runtimes.profiles.get(watch.profile)
        account = account_of(profile, watch.forge_url)
        with self._forges.open(account, watch.project) as forge:
            found = sorted(forge.labelled(watch.label), key=lambda issue: issue.number)
        db = self._db.read()
        new = [i for i in found if not _taken(db, watch.profile, _url(account, watch.project, i))]
        if new:  # The folder may have become another client's since the watch was made.
            folders = {watch.repository: "repository"}
            sharing.check(self._services.runtimes.territory, profile, folders, confirmed=True)
        placement = {
            key: getattr(watch, key) for key in ("workflow_id", "repository", "base_branch")
        }
        for issue in new[:MOST_AT_ONCE]:
            self._create(account, watch.project, issue, placement)


def _url(account: Account, project: str, issue: Issue) -> str:
    """Forges take a project's name in any letter case, so one spelling is kept."""
    return f"{account.site}/{project.lower()}/{account.kind.issues_path}/{issue.number}"


def _taken(db: Connection, profile: str, url: str) -> tuple[str | None] | None:
    """A row with the id of its task, which is None once that has been deleted."""
    statement = "SELECT task_id FROM taken_issues WHERE profile_id = ? AND url = ?"
    row: tuple[str | None] | None = db.execute(statement, (id_of(db, profile), url)).fetchone()
    return row
