"""Moves commits between a task's branch and the forge: push, and update from the base branch."""

import re
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path

from hatstand.board.pull_requests import store, texts
from hatstand.board.pull_requests.store import Published
from hatstand.board.repositories import worktrees
from hatstand.board.repositories.branches import unique
from hatstand.board.repositories.folders import Folders, live_worktree
from hatstand.board.repositories.merge import MergeConflict, paths_touched
from hatstand.board.tasks import messages
from hatstand.board.tasks.lifecycle import checks
from hatstand.board.tasks.lifecycle.live_task import TaskServices
from hatstand.board.tasks.records import Task
from hatstand.errors import Conflict, Invalid
from hatstand.forges import addresses
from hatstand.forges.accounts import Account, Forges, account_of
from hatstand.forges.transfer import Transfer, transfer
from hatstand.profiles import clients
from hatstand.profiles.profile import Profile
from hatstand.workspace.git import find_checkout, git, output_of, try_git

MERGE = ("merge", "--ff", "--commit", "--no-squash", "--no-autostash", "--no-overwrite-ignore")


class Rewritten(Conflict):
    code = "rewritten"


@dataclass(frozen=True)
class BranchUpdate:
    merged: list[str]  # Empty if the branch was up to date.
    conflicts: list[str]  # The files that went to the agent.
    run_id: str | None = None


class Branches:
    def __init__(self, services: TaskServices, folders: Folders, forges: Forges) -> None:
        self._services, self._folders, self._forges = services, folders, forges

    def lock(self, task_id: str) -> AbstractContextManager[object]:
        """For work with the forge. It is not the worktree's lock, so no turn waits for a forge."""
        return self._folders.lock(f"{task_id} on its forge")

    def account(self, task: Task, under: str | None = None) -> Account:
        """The task's own profile's. If that has no forge, the request's may stand in."""
        profiles = self._services.runtimes.profiles
        client_of, name = self._services.client_of, task.profile
        if published := store.find(self._services.db.read(), task.id):
            name = published.profile
        elif under and not _has_forge(profiles.find(name)) and _has_forge(profiles.find(under)):
            name = under if client_of(under) == client_of(name) else name
        account = account_of(profiles.get(name), published.forge_url if published else None)
        try:
            clients.check("This task", client_of(task.profile), name, account.profile.client)
        except clients.OtherClient as refusal:  # It is shown on the task's page, to guests too.
            raise clients.OtherClient(refusal.discreet, refusal.discreet) from None
        return account

    def project(self, task: Task, account: Account, named: str | None = None) -> str:
        """After the first push, the repository's remotes no longer have a say."""
        published = store.find(self._services.db.read(), task.id)
        named = named and addresses.checked_project(named)
        if published and named and named != published.project:
            raise Invalid(f"This task's branch is already in {published.project}.", "project")
        if published:
            return published.project
        return named or project_in(repository_of(task), account.site)

    def push(self, task_id: str, under: str, project: str | None, replace_own: bool) -> Published:
        with self.lock(task_id):
            task, head = self._committed(task_id)
            account, repository = self.account(task, under), repository_of(task)
            project = self.project(task, account, project)
            _refuse_unfit(task, head)
            with self._transfer(task, account, project, head) as forge:
                if task.base_branch not in (tips := forge.tips()):
                    raise Conflict(f"{project} has no branch {task.base_branch}. Push that first.")
                published = store.find(self._services.db.read(), task_id) or Published(
                    task_id=task_id,
                    profile=account.profile.name,
                    forge_url=account.site,
                    project=project,
                    branch=_free_name(task, head, tips),
                    pushed=head,
                )
                branch, theirs = published.branch, tips.get(published.branch)
                shared = published.shared or theirs not in (None, published.pushed)
                adds = theirs is None or worktrees.contains(repository, head, theirs)
                if not adds:
                    _refuse_to_replace(published, shared, replace_own)
                if _has_large_files(repository):
                    forge.upload_large_files(head, branch, tips.values())
                forge.push(head, branch, replacing=None if adds else theirs)
            published = replace(published, pushed=head, shared=shared)
            with self._services.change(task_id) as live:
                live.update()
                store.save(live.db, published)
                if theirs != head:
                    live.log("pushed", branch=branch, project=project, commit=head)
            return published

    def update(self, task_id: str, under: str, source: str, hand_over: bool) -> BranchUpdate:
        """Merges, so that no commit which is already on the forge gets rewritten."""
        with self.lock(task_id):
            task, head = self._committed(task_id)
            base = task.base_branch or ""
            sources = (
                self._fetch(task, self.account(task, under), head)
                if source == "forge"
                else {base: worktrees.base_tip(repository_of(task), base)}
            )
            with self._folders.lock(task_id):
                self._folders.ensure(task_id)
                return self._merge(self._committed(task_id)[0], sources, hand_over)

    def _fetch(self, task: Task, account: Account, head: str) -> dict[str, str]:
        """The base branch, after whatever others have pushed to the task's own."""
        project, sources = self.project(task, account), {}
        base, published = task.base_branch or "", store.find(self._services.db.read(), task.id)
        with self._transfer(task, account, project, head) as forge:
            theirs = forge.tips().get(published.branch) if published else None
            if published and theirs and (published.shared or theirs != published.pushed):
                sources[f"{published.branch} of {project}"] = forge.fetch(published.branch)
            sources[f"{base} of {project}"] = commit = forge.fetch(base)
        track(repository_of(task), account.site, project, base, commit)
        with self._services.change(task.id) as live:
            live.update(forge_base=commit, unmerged=None)
        return sources

    def _merge(self, task: Task, sources: dict[str, str], hand_over: bool) -> BranchUpdate:
        path, merged = Path(task.worktree or ""), list[str]()
        for name, commit in sources.items():
            if worktrees.contains(path, "HEAD", commit):
                continue
            _refuse_incoming(path, name, commit, task.branch or "")
            author = self._folders.author(task)
            result = try_git(path, *MERGE, "-m", f"Merge {name}", commit, author=author)
            unmerged = git(path, "diff", "--name-only", "--diff-filter=U", "-z").split("\0")[:-1]
            if files := list(dict.fromkeys(unmerged)):
                return BranchUpdate(
                    merged, files, self._conflicted(task, path, name, files, hand_over)
                )
            output_of(result, path, "merge")
            merged.append(name)
            with self._services.change(task.id) as live:
                live.log("updated", source=name)
                check = checks.outdated(live.read().last_check, moved=False)
                live.update(unmerged=None, last_check=check)
        return BranchUpdate(merged, [])

    def _conflicted(self, task: Task, path: Path, name: str, files: list[str], send: bool) -> str:
        """The merge stays unfinished only if an agent has been told to finish it."""
        try:
            if not send:
                raise MergeConflict(
                    f"{name} conflicts in {worktrees.some(files)}, and was not merged.",
                    fields={"files": files[: worktrees.MOST_LISTED]},
                )
            with self._services.change(task.id) as live:
                live.log("conflicts", source=name, message="\n".join(files[: texts.MOST_LISTED]))
                return messages.tell_agent(live, texts.conflicts(name, files)).id
        except Exception:
            git(path, "merge", "--abort")
            raise

    def _committed(self, task_id: str) -> tuple[Task, str]:
        """The task and its last commit, provided that nothing else is under way."""
        with self._folders.lock(task_id):
            self._services.task(task_id).read_active()
            repository = repository_of(task := self._folders.idle(task_id))
            if path := live_worktree(task):
                worktrees.refuse_unfinished(path)
                if files := worktrees.uncommitted(path, ignored_too=False):
                    raise worktrees.Uncommitted("Commit it first.", files)
            if (head := head_of(task)) is None:
                raise Conflict(f"This task has no branch in {repository} yet.")
            return task, head

    def _transfer(
        self, task: Task, account: Account, project: str, head: str
    ) -> AbstractContextManager[Transfer]:
        repository = repository_of(task)
        known = [head, worktrees.base_tip(repository, task.base_branch or "")]
        if (checkout := find_checkout(repository)) is None:
            raise Conflict(f"{repository} is no longer a repository.")
        return transfer(self._forges.gateway, account, project, checkout, known)


def _has_forge(profile: Profile | None) -> bool:
    return bool(profile and profile.forge.type)


def _refuse_unfit(task: Task, head: str) -> None:
    repository, base = repository_of(task), task.base_branch or ""
    if _is_in_base(task, head):
        raise Conflict(f"Nothing to push: {base} already has all of this task's commits.")
    touched = paths_touched(repository, head, base)
    folder = live_worktree(task) or repository
    worktrees.refuse_filtered(folder, touched, task.branch or "")
    if "lfs" in worktrees.filters(folder, touched).values() and _names_lfs_server(folder, head):
        raise Conflict(
            "This repository names a Git LFS server of its own, and Hatstand uploads only to the "
            f"forge. Use your own git on the branch {task.branch}."
        )


def _names_lfs_server(folder: Path, head: str) -> bool:
    question = ("--get-regexp", r"^(lfs\.(push)?url|remote\..*\.lfs(push)?url)$")
    places = ("--local", f"--blob={head}:.lfsconfig")
    return any(try_git(folder, "config", place, *question).output for place in places)


def _has_large_files(repository: Path) -> bool:
    checkout = find_checkout(repository)
    return bool(checkout and (checkout.common_dir / "lfs").is_dir())


def _refuse_incoming(path: Path, name: str, commit: str, branch: str) -> None:
    listing = git(path, "diff", "--name-only", "--no-renames", "-z", f"HEAD...{commit}")
    worktrees.refuse_filtered(path, incoming := listing.split("\0")[:-1], branch)
    # A merge leaves a submodule's files as they are, and the next commit would move it back.
    if moved := sorted({f"{each}/" for each in incoming} & {*worktrees.inner_repositories(path)}):
        raise Conflict(
            f"{name} moves the submodule {worktrees.some(moved)}, which Hatstand cannot fetch. "
            f"Use your own git on the branch {branch}."
        )


def _is_in_base(task: Task, commit: str) -> bool:
    repository = repository_of(task)
    bases = filter(None, (worktrees.base_tip(repository, task.base_branch or ""), task.forge_base))
    return any(worktrees.contains(repository, base, commit) for base in bases)


def _free_name(task: Task, head: str, tips: dict[str, str]) -> str:
    """A branch of the task's name is taken over only if it holds this task's own commits."""
    name = task.branch or ""
    is_known = name in tips and worktrees.contains(repository_of(task), head, tips[name])
    return name if is_known and not _is_in_base(task, tips[name]) else unique(name, tips)


def _refuse_to_replace(published: Published, shared: bool, confirmed: bool) -> None:
    if shared:
        raise Conflict(
            f"{published.branch} in {published.project} has commits that this task lacks, and "
            "others have pushed to it. Update the task from the forge to bring them in, then push."
        )
    if not confirmed:
        raise Rewritten(
            "Commits that were pushed earlier have since been changed or dropped here. Nobody else "
            f"has pushed to {published.branch}, so they can be replaced."
        )


def repository_of(task: Task) -> Path:
    if not (task.repository and task.branch and task.base_branch):
        raise Conflict("This task has no repository, so it has no branch.")
    return Path(task.repository)


def head_of(task: Task) -> str | None:
    """What the task's diff shows, even if an agent changed branch."""
    if path := live_worktree(task):
        return git(path, "rev-parse", "HEAD").strip()
    return worktrees.tip(repository_of(task), task.branch or "")


def remotes_on(repository: Path, site: str) -> dict[str, str]:
    """The project of each remote that is on this forge, `origin` first."""
    listing = try_git(repository, "config", "--null", "--get-regexp", r"^remote\..*\.url$").output
    found = sorted(re.findall(r"remote\.([^\n]*)\.url\n([^\0]*)\0", listing), key=_is_not_origin)
    projects = ((name, addresses.project_of(url, site)) for name, url in found)
    return {name: project for name, project in projects if project}


def _is_not_origin(remote: tuple[str, str]) -> bool:
    return remote[0] != "origin"


def project_in(repository: Path, site: str) -> str:
    for project in remotes_on(repository, site).values():
        return project
    raise Invalid(f"{repository} has no remote on {site}. Name the project.", "project")


def track(repository: Path, site: str, project: str, branch: str, commit: str) -> None:
    """Note where a branch of the forge stands, as the person's own `git fetch` would."""
    for remote, its_project in remotes_on(repository, site).items():
        if its_project == project:
            try_git(
                repository, "update-ref", "--no-deref", f"refs/remotes/{remote}/{branch}", commit
            )
