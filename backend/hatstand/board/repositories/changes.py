"""What a task has changed, seen through the same boundary as its agents see it."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from hatstand.board.repositories import worktrees
from hatstand.board.repositories.folders import Folders, live_worktree
from hatstand.board.tasks.records import Task
from hatstand.profiles.profile import DEFAULT
from hatstand.profiles.store import ProfileStore
from hatstand.workspace import browsing, diffs, files
from hatstand.workspace.boundary import Boundary
from hatstand.workspace.git import find_checkout, git


@dataclass(frozen=True)
class TaskChanges(diffs.Changes):
    commits: int = 0  # That the base branch lacks.
    uncommitted: int = 0  # Files.


class Changes:
    def __init__(self, profiles: ProfileStore, folders: Folders) -> None:
        self._profiles, self._folders = profiles, folders

    def of(self, task: Task) -> TaskChanges:
        """Since its branch left the base; in a chosen folder that git knows, since HEAD."""
        folder = Path(task.workspace)
        if live_worktree(task):
            base = _fork_point(task)
            commits = int(git(folder, "rev-list", "--count", f"{base}..HEAD"))
            loose = len(worktrees.uncommitted(folder, ignored_too=False))
            return TaskChanges(
                **vars(diffs.changes(folder, base)), commits=commits, uncommitted=loose
            )
        if task.repository or not folder.is_dir():
            return TaskChanges([], 0)
        if self._folders.is_own(task):  # It began empty, so all that it holds is new.
            found = islice(files.walk(self._boundary(task), "."), diffs.MAX_FILES)
            names = [n for n, _ in found if n.isprintable() and not (folder / n).is_symlink()]
            return TaskChanges([diffs.Change(name, "untracked") for name in names], len(names))
        if find_checkout(folder):
            return TaskChanges(**vars(diffs.changes(folder, shown=self._boundary(task).allows)))
        return TaskChanges([], 0)

    def diff(self, task: Task, path: str) -> diffs.FileDiff:
        """Empty for any path that `of` does not list."""
        change = next((each for each in self.of(task).files if each.path == path), None)
        if change is None:
            return diffs.FileDiff(path, "", cut=False)
        mask = self._profiles.mask
        if self._folders.is_own(task):
            file = browsing.preview(self._boundary(task), path, mask)
            return diffs.FileDiff(path, diffs.unified(path, None, file.text or ""), file.cut)
        base = _fork_point(task) if task.worktree else None
        found = diffs.file_diff(Path(task.workspace), path, base, change.old_path)
        text = mask(found.diff)[: -browsing.KEY_ROOM if found.cut else None]
        return diffs.FileDiff(path, text, found.cut)

    def _boundary(self, task: Task) -> Boundary:
        profile = self._profiles.find(task.profile) or self._profiles.get(DEFAULT)
        return Boundary.of(self._profiles, profile, Path(task.workspace))


def _fork_point(task: Task) -> str:
    return git(Path(task.workspace), "merge-base", f"refs/heads/{task.base_branch}", "HEAD").strip()
