"""What a task has changed, seen through the same boundary as its agents see it."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from hatstand.board.repositories import worktrees
from hatstand.board.repositories.folders import Folders, live_worktree
from hatstand.board.tasks.records import Task
from hatstand.profiles.profile import DEFAULT
from hatstand.workspace import browsing, diffs, ripgrep
from hatstand.workspace.boundary import Boundary
from hatstand.workspace.git import GitFailed, find_checkout, git, meanwhile, try_git
from hatstand.workspace.territory import Territory

DIFFS_AT_ONCE = 4


@dataclass(frozen=True)
class TaskChanges(diffs.Changes):
    commits: int = 0  # That the base branch lacks.
    uncommitted: int = 0  # Files.


@dataclass(frozen=True)
class Span:
    """From where a task's branch left its base to its worktree, or else to its last commit."""

    folder: Path
    fork: str
    head: str | None

    @property
    def revisions(self) -> str:
        return f"{self.fork}..{self.head}" if self.head else self.fork

    def commits(self) -> int:
        return int(git(self.folder, "rev-list", "--count", f"{self.fork}..{self.head or ''}"))

    def uncommitted(self) -> int:
        return 0 if self.head else len(worktrees.uncommitted(self.folder, ignored_too=False))


class Changes:
    def __init__(self, territory: Territory, folders: Folders) -> None:
        self._territory, self._profiles, self._folders = territory, territory.profiles, folders

    def of(self, task: Task) -> TaskChanges:
        """Since its branch left the base; in a chosen folder that git knows, since HEAD."""
        span = _span(task)
        if span is None:
            return TaskChanges(**vars(self._files(task, span)))
        commits, loose = meanwhile(span.commits), meanwhile(span.uncommitted)
        found = vars(self._files(task, span))
        return TaskChanges(**found, commits=commits.result(), uncommitted=loose.result())

    def diff(self, task: Task, path: str) -> diffs.FileDiff:
        """Empty for any path that `of` does not list."""
        span = _span(task)
        change = self._change(task, span, path)
        return self._diff(task, span, change) if change else diffs.FileDiff(path, "", cut=False)

    def diffs_of(self, task: Task, paths: Collection[str]) -> dict[str, diffs.FileDiff]:
        """Of those that are changed, from one listing. A renamed file is found by either name."""
        span = _span(task)
        listing = self._files(task, span)
        known = {each.old_path: each for each in listing.files}
        known |= {each.path: each for each in listing.files}

        def diff(path: str) -> diffs.FileDiff | None:
            change = known.get(path)
            if change is None and listing.total > len(listing.files):
                change = self._change(task, span, path)
            return self._diff(task, span, change) if change else None

        with ThreadPoolExecutor(DIFFS_AT_ONCE, "git") as pool:
            found = zip(paths, pool.map(diff, paths), strict=True)
            return {path: each for path, each in found if each}

    def _diff(self, task: Task, span: Span | None, change: diffs.Change) -> diffs.FileDiff:
        path, mask = change.path, self._profiles.mask
        if self._folders.is_own(task):
            file = browsing.preview(self._boundary(task), path, mask)
            return diffs.FileDiff(path, diffs.unified(path, None, file.text or ""), file.cut)
        folder, base = (span.folder, span.revisions) if span else (Path(task.workspace), None)
        found = diffs.diff_of(folder, change, base)
        text = mask(found.diff)[: -browsing.KEY_ROOM if found.cut else None]
        return diffs.FileDiff(path, text, found.cut)

    def _change(self, task: Task, span: Span | None, path: str) -> diffs.Change | None:
        def look(within: str) -> diffs.Change | None:
            files = self._files(task, span, within).files
            # After `git rm --cached` a file is listed twice, and the last entry shows its text.
            return next((each for each in reversed(files) if each.path == path), None)

        with suppress(GitFailed):  # As for a path that leads out of the repository.
            if (change := look(path)) and change.status in ("modified", "untracked"):
                return change
        return look(".")  # Only the whole list shows a rename.

    def _files(self, task: Task, span: Span | None, within: str = ".") -> diffs.Changes:
        folder = Path(task.workspace)
        if span:
            return diffs.changes(span.folder, span.revisions, within=within)
        if task.repository or not folder.is_dir():
            return diffs.Changes([], 0)
        if self._folders.is_own(task):  # It began empty, so all that it holds is new.
            found = islice(ripgrep.Search(self._boundary(task)).names(), diffs.MAX_FILES)
            names = sorted(filter(str.isprintable, found))
            return diffs.Changes([diffs.Change(name, "untracked") for name in names], len(names))
        if find_checkout(folder):
            return diffs.changes(folder, shown=self._boundary(task).allows, within=within)
        return diffs.Changes([], 0)

    def _boundary(self, task: Task) -> Boundary:
        profile = self._profiles.find(task.profile) or self._profiles.get(DEFAULT)
        return self._territory.boundary(profile, Path(task.workspace))


def _span(task: Task) -> Span | None:
    if not task.repository:
        return None
    repository, worktree = Path(task.repository), live_worktree(task)
    head = None if worktree else worktrees.tip(repository, task.branch or "")
    if not (worktree or head):
        return None
    folder, base = worktree or repository, worktrees.base_tip(repository, task.base_branch or "")
    command = ("merge-base", head or "HEAD", base)
    # Of two bases, git takes the later fork. It fails if the forge's commit has been pruned.
    later = try_git(folder, *command, task.forge_base).output if task.forge_base else None
    return Span(folder, (later or git(folder, *command)).strip(), head)
