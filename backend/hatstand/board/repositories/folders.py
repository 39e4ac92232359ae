"""The folder that a task's sessions share. It runs git, so keep it out of transactions."""

import asyncio
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from hatstand.board.repositories import branches, local_files, worktrees
from hatstand.board.repositories.merge import Author, merge_into, paths_touched
from hatstand.board.repositories.settings import Repositories
from hatstand.board.tasks import store
from hatstand.board.tasks.lifecycle import checks
from hatstand.board.tasks.lifecycle.live_task import TaskServices
from hatstand.board.tasks.records import Preparation, Task
from hatstand.errors import Conflict, Invalid
from hatstand.profiles.folders.workspaces import expand_workspace, workspace_problem
from hatstand.profiles.profile import DEFAULT, Profile
from hatstand.storage.files import remove, saving
from hatstand.workspace import sharing
from hatstand.workspace.git import find_checkout, git, stage_all, try_git


@dataclass(frozen=True)
class Folder:
    workspace: str
    repository: str | None = None
    base_branch: str | None = None
    subfolder: str = ""
    branches: Sequence[str] = ()  # The names that the repository has taken.


@dataclass(frozen=True)
class Cleanup:
    removed: bool
    branch_kept: bool


@dataclass(frozen=True)
class Commit:
    commit: str


class Folders:
    def __init__(self, home: Path, services: TaskServices, repositories: Repositories) -> None:
        self._home, self._services, self._repositories = home, services, repositories
        self._locks = weakref.WeakValueDictionary[str, threading.RLock]()
        self._finding_lock = threading.Lock()
        self._lines = weakref.WeakValueDictionary[str, asyncio.Lock]()  # By repository.
        self._waiting: list[Task] = []  # For a worktree.
        # Told of the task's folder in a new worktree, before anything runs there.
        self.on_worktree: Callable[[Profile, Path], None] = lambda profile, workspace: None

    def lock(self, key: str) -> threading.RLock:
        """Taken before a transaction, never inside one."""
        with self._finding_lock:
            return self._locks.setdefault(key, threading.RLock())

    def choose(
        self,
        task_id: str,
        profile: Profile,
        repository: str | None,
        base_branch: str | None,
        workspace: str | None,
    ) -> Folder:
        """Check what a new task asks for. Nothing is created until its first launch."""
        if repository and workspace:
            raise Invalid("Give a repository or a workspace, not both.", "workspace")
        if repository:
            named = expand_workspace(profile, repository).resolve()
            top, base = worktrees.inspect(named, base_branch)
            subfolder = "" if named == top else str(named.relative_to(top))
            if subfolder and not git(top, "ls-tree", "-d", f"refs/heads/{base}", "--", subfolder):
                raise Invalid(f"{base} has no folder {subfolder}. Commit it first.", "repository")
            self._refuse_others_files(profile, top, base)
            return self.in_repository(task_id, top, base, subfolder, branches.known_to(top))
        if not workspace:
            return Folder(str(self._home / "tasks" / task_id))
        if problem := workspace_problem(profile, workspace):
            raise Invalid(problem.message, "workspace")
        return Folder(str(self._services.runtimes.workspace(profile, workspace)))

    def in_repository(
        self, task_id: str, top: Path, base: str, subfolder: str, taken: Sequence[str]
    ) -> Folder:
        workspace = self._home / "worktrees" / task_id / subfolder
        return Folder(str(workspace), str(top), base, subfolder, taken)

    def _refuse_others_files(self, profile: Profile, top: Path, base: str) -> None:
        """A worktree holds the whole repository, so none of it may be another client's."""
        territory = self._services.runtimes.territory
        for folder in territory.boundary(profile, top).closed_neighbours():
            if git(top, "ls-tree", f"refs/heads/{base}", "--", str(folder.relative_to(top))):
                sharing.check_client(territory, profile, folder)

    def name_branch(self, task: Task, in_git: Sequence[str]) -> str | None:
        """Call it in the transaction that stores the name."""
        if not task.repository:
            return None
        pattern = self._repositories.of_task(task).branch
        wanted = branches.name(pattern, number=task.number, task_id=task.id, title=task.title)
        of_tasks = store.branches_in(self._services.db.read(), task.repository, task.id)
        return branches.unique(wanted, [*in_git, *of_tasks])

    def worktree_of(self, task: Task) -> Path:
        """Where it is, or will be."""
        return Path(*Path(task.workspace).parts[: -len(Path(task.subfolder).parts) or None])

    def is_fresh(self, task: Task) -> bool:
        """Whether its worktree holds only what a new one would get."""
        path, fresh_at = live_worktree(task), (task.preparation or Preparation()).fresh_at
        return path is not None and not worktrees.at_risk(path, fresh_at)

    def check_base(self, task: Task, base_branch: str) -> None:
        if not task.repository or base_branch == task.branch:
            raise Invalid("This task cannot be merged into that branch.", "base_branch")
        worktrees.inspect(Path(task.repository), base_branch)

    def is_own(self, task: Task) -> bool:
        return Path(task.workspace) == self._home / "tasks" / task.id

    async def make(self, task_id: str) -> Task:
        """On the agents' loop. A repository's tasks take turns, and waiting holds no thread."""
        task = self._services.task(task_id).read()
        if not task.repository or task.worktree:
            return await asyncio.to_thread(self.ensure, task_id)
        with self._in_line(task):
            async with self._lines.setdefault(task.repository, asyncio.Lock()):
                return await asyncio.to_thread(self.ensure, task_id)

    def ensure_unless_busy(self, task_id: str) -> Task:
        """For a request. Behind other tasks of its repository, leave it to the task's first run."""
        task = self._services.task(task_id).read()
        if not task.repository or task.worktree:
            return self.ensure(task_id)
        with self._in_line(task) as is_alone:
            return self.ensure(task_id) if is_alone else task

    @contextmanager
    def _in_line(self, task: Task) -> Iterator[bool]:
        with self._finding_lock:
            others = {each.id for each in self._waiting if each.repository == task.repository}
            self._waiting.append(task)
        try:
            yield others <= {task.id}
        finally:
            with self._finding_lock:
                self._waiting.remove(task)

    def ensure(self, task_id: str) -> Task:
        with self.lock(task_id):
            task = self._services.task(task_id).read()
            path = self.worktree_of(task)
            if path.parent == self._home / "tasks":  # Its own, or its parent's.
                with saving(path):
                    path.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not task.repository or (task.worktree and path.is_dir()):
                return task
            with self.lock(task.repository), saving(path):
                repository, branch = Path(task.repository), self._own_branch(task)
                worktrees.create(repository, path, branch, task.base_branch or "")
                runtimes = self._services.runtimes
                profile = runtimes.profiles.find(task.profile) or runtimes.profiles.get(DEFAULT)
                state = local_files.bring(runtimes.territory.boundary(profile, repository), path)
            self.on_worktree(profile, Path(task.workspace))
            columns = {"worktree": str(path), "preparation": state}
            return self._log(task, "worktree", columns, branch=branch)

    def _own_branch(self, task: Task) -> str:
        """A branch that someone made after this task got its name is theirs, and is left alone."""
        repository, branch = Path(task.repository or ""), task.branch or ""
        if task.preparation or task.id in branch:  # It has had this branch, or nobody else can.
            return branch
        taken = branches.known_to(repository) if worktrees.tip(repository, branch) else []
        with self._services.change(task.id) as live:
            if taken:
                branch = self.name_branch(task, taken) or branch
            live.update(branch=branch, preparation=Preparation())
        return branch

    def clean_up(self, task_id: str, confirm: str | None = None) -> Cleanup:
        """A run that starts meanwhile waits in `ensure`, and gets a new worktree."""
        with self.lock(task_id):
            task = self.idle(task_id)
            if not (task.repository and task.worktree):
                return Cleanup(removed=False, branch_kept=False)
            repository, path = Path(task.repository), Path(task.worktree)
            if find_checkout(repository) is None:  # Its files may be the only copy that is left.
                return Cleanup(removed=False, branch_kept=False)
            with self.lock(task.repository):
                branch, fresh_at = task.branch or "", (task.preparation or Preparation()).fresh_at
                worktrees.remove(repository, path, branch, confirm, fresh_at)
                kept = store.is_base_of_subtask(self._services.db.read(), task)
                kept = kept or worktrees.drop_branch(repository, branch, task.base_branch or "")
            # A name that is free again may be taken before this task's next worktree.
            columns = {"worktree": None, "preparation": Preparation() if kept else None}
            self._log(task, "cleaned", columns, branch=branch if kept else None)
            return Cleanup(removed=True, branch_kept=kept)

    def erase(self, task: Task) -> None:
        """Whatever the data folder holds of a task that is gone. Its branch stays."""
        if task.repository or self.is_own(task):
            remove(self.worktree_of(task))
        if task.repository:
            path = str(self.worktree_of(task))
            try_git(Path(task.repository), "worktree", "remove", "--force", path)

    def commit(self, task_id: str, message: str | None) -> Commit:
        """Commit what the agents left uncommitted, on the task's own branch."""
        with self.lock(task_id):
            task = self.idle(task_id)
            path = live_worktree(task)
            if path is None or not (files := worktrees.uncommitted(path, ignored_too=False)):
                raise Conflict("This task has no uncommitted work in a worktree.")
            worktrees.refuse_unfinished(path)
            worktrees.refuse_filtered(path, files, task.branch or "")
            stage_all(path)
            git(path, "commit", "-m", message or task.title, author=self.author(task))
            commit = git(path, "rev-parse", "HEAD").strip()
            self._log(task, "committed", {}, commit=commit)
            return Commit(commit)

    def merge(self, task_id: str) -> Commit:
        with self.lock(task_id):
            task = self.idle(task_id)
            if not (task.repository and task.branch and task.base_branch):
                raise Conflict("This task has no repository, so there is nothing to merge.")
            repository, path = Path(task.repository), live_worktree(task)
            if path:
                worktrees.refuse_unfinished(path)
                if files := worktrees.uncommitted(path, ignored_too=False):
                    raise worktrees.Uncommitted("Commit it first.", files)
            # What is merged is what the task's diff shows, even if an agent changed branch.
            head = git(path, "rev-parse", "HEAD").strip() if path else None
            if (head := head or worktrees.tip(repository, task.branch)) is None:
                raise Conflict("This task has no commits to merge.")
            with self.lock(task.repository):
                touched = paths_touched(repository, head, task.base_branch)
                checkout = worktrees.checkout_of(repository, task.base_branch) or repository
                for folder in filter(None, (checkout, path)):  # Either may have the attribute.
                    worktrees.refuse_filtered(folder, touched, task.branch)
                message = f"Merge task: {task.title}"
                commit = merge_into(repository, head, task.base_branch, message, self.author(task))
            self._log(task, "merged", {}, branch=task.base_branch, commit=commit)
            return Commit(commit)

    def idle(self, task_id: str) -> Task:
        (task := self._services.task(task_id)).refuse_while_any_runs()
        checks.refuse_while_running(row := task.read())
        return row

    def author(self, task: Task) -> Author:
        profile = self._services.runtimes.profiles.find(task.profile)
        if profile and profile.git_name and profile.git_email:
            return profile.git_name, profile.git_email
        return None

    def _log(self, task: Task, kind: str, columns: Mapping[str, object], **detail: object) -> Task:
        with self._services.change(task.id) as live:
            live.update(**columns, unmerged=None)
            live.log(kind, **detail)
            return live.read()


def live_worktree(task: Task) -> Path | None:
    """Checked, since without its `.git` file git would take a folder above for the checkout."""
    if not task.worktree or not (path := Path(task.worktree)).is_dir():
        return None
    worktrees.check_intact(Path(task.repository or ""), path)
    return path
