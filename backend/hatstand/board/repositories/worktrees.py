"""Git worktrees for tasks: making one, and removing one without losing work."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from hatstand.errors import Conflict, Invalid
from hatstand.sandbox import availability
from hatstand.workspace.git import (
    Checkout,
    GitFailed,
    add_worktree,
    find_checkout,
    git,
    runs_lfs,
    try_git,
)

MOST_LISTED = 200
PATHS_AT_ONCE = 500
REBASE_FOLDERS = ("rebase-merge", "rebase-apply")


class Uncommitted(Conflict):
    """`fields` lists the `files`, and holds the `confirm` code that stands for that exact list."""

    code = "uncommitted"

    def __init__(self, remedy: str, files: list[str]) -> None:
        super().__init__(
            f"The worktree holds work that is not committed: {some(files)}. {remedy}",
            fields={"files": files[:MOST_LISTED], "confirm": [confirmation(files)]},
        )


def confirmation(files: list[str]) -> str:
    return hashlib.sha256("\0".join(files).encode()).hexdigest()[:16]


def some(names: list[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")


def batches(paths: list[str]) -> Iterator[list[str]]:
    """Each short enough for a command line."""
    return (paths[start : start + PATHS_AT_ONCE] for start in range(0, len(paths), PATHS_AT_ONCE))


def tip(folder: Path, branch: str) -> str | None:
    result = try_git(folder, "show-ref", "--verify", "--hash", f"refs/heads/{branch}")
    return None if result.code else result.output.strip()


def _main_checkout(repository: Path) -> Checkout:
    if checkout := find_checkout(repository):
        return checkout
    raise Conflict(f"This task's repository is no longer at {repository}. Put it back to go on.")


def base_tip(repository: Path, base_branch: str) -> str:
    if commit := tip(repository, base_branch):
        return commit
    _main_checkout(repository)
    raise Conflict(
        f"The base branch {base_branch} no longer exists in {repository}. "
        "Edit the task to name another."
    )


def contains(folder: Path, history: str, commit: str) -> bool:
    return try_git(folder, "merge-base", "--is-ancestor", commit, history).code == 0


def inspect(folder: Path, base_branch: str | None) -> tuple[Path, str]:
    """The top of the repository, and the branch to cut from: by default the one checked out."""
    checkout = find_checkout(folder)
    if checkout is None:
        raise Invalid(f"{folder} is not a git repository.", "repository")
    _refuse_shared(checkout)
    base = base_branch or git(checkout.top, "branch", "--show-current").strip()
    if not base:
        raise Invalid(f"{folder} is on no branch. Name a base branch.", "base_branch")
    if tip(checkout.top, base) is None:
        raise Invalid(f"{checkout.top} has no commit on a branch {base}.", "base_branch")
    return checkout.top, base


def _refuse_shared(checkout: Checkout) -> None:
    """An agent can write that file, so no folder that it names is ever shown to a sandbox."""
    lenders = checkout.common_dir / "objects/info/alternates"
    if lenders.is_file() and lenders.stat().st_size and not availability.problem():
        raise Invalid(
            f"{checkout.top} is a shared clone: it borrows its history from another folder, which "
            f"is outside the sandbox. To give it a copy of its own, run `git repack -a -d` there, "
            f"and then delete {lenders}.",
            "repository",
        )


def create(repository: Path, path: Path, branch: str, base_branch: str) -> None:
    """A branch that an earlier cleanup kept is taken up again."""
    path.parent.mkdir(mode=0o700, exist_ok=True)
    # Left by a crash midway, or still listed by git after someone deleted the folder.
    try_git(repository, "worktree", "remove", "--force", str(path))
    start = None if tip(repository, branch) else base_tip(repository, base_branch)
    try:
        add_worktree(
            repository, path, *(("--no-track", "-b", branch, start) if start else [branch])
        )
    except GitFailed:
        try_git(repository, "worktree", "remove", "--force", str(path))
        if start:
            try_git(repository, "update-ref", "-d", f"refs/heads/{branch}", start)
        if try_git(repository, "config", "--get-regexp", r"^remote\..*\.promisor$").output:
            raise Conflict(
                f"{repository} is a partial clone that lacks files of {base_branch}, and Hatstand "
                f"fetches nothing into it. Check out {base_branch} there once, then try again."
            ) from None
        raise


def check_intact(repository: Path, path: Path) -> None:
    own, main = find_checkout(path), _main_checkout(repository)
    if not (own and own.top == path.resolve() and own.common_dir == main.common_dir):
        raise Conflict(
            f"{path} is no longer a worktree of {repository}. Save what you need from it and "
            "delete it; the task's next turn makes a new one."
        )


def uncommitted(path: Path, *, ignored_too: bool) -> list[str]:
    ignored = "--ignored=matching" if ignored_too else "--ignored=no"
    listing = git(path, "status", "--porcelain", "-z", "--no-renames", "-uall", ignored)
    return sorted({entry[3:] for entry in listing.split("\0") if entry})


def inner_repositories(path: Path) -> list[str]:
    """A commit holds only a pointer to each, so their files and commits go with the worktree."""
    entries = git(path, "ls-files", "--stage", "-z").split("\0")
    names = [entry.partition("\t")[2] for entry in entries if entry.startswith("160000 ")]
    return [f"{name}/" for name in names if (path / name / ".git").exists()]


def refuse_unfinished(path: Path) -> None:
    """Midway through a merge or a rebase, files hold conflict markers or commits are missing."""
    names = git(path, "diff", "--name-only", "--diff-filter=U", "-z").split("\0")[:-1]
    if files := list(dict.fromkeys(names)):
        raise Conflict(
            f"The worktree has unresolved conflicts in {', '.join(files[:5])}. "
            "Ask the agent to resolve and commit them.",
            fields={"files": files[:MOST_LISTED]},
        )
    checkout = find_checkout(path)
    if checkout and any((checkout.git_dir / name).exists() for name in REBASE_FOLDERS):
        raise Conflict("The worktree is midway through a rebase. Ask the agent to finish it.")


def filters(folder: Path, paths: list[str]) -> dict[str, str]:
    """The name of the filter of each path that has one."""
    found: dict[str, str] = {}
    for batch in batches(paths):
        fields = git(folder, "check-attr", "-z", "filter", "--", *batch).split("\0")
        values = zip(fields[::3], fields[2::3], strict=False)
        found |= {path: value for path, value in values if value not in ("unspecified", "unset")}
    return found


def refuse_filtered(folder: Path, paths: list[str], branch: str) -> None:
    """Without its filter, git would store a secret bare or check out a pointer."""
    found = filters(folder, paths)
    has_lfs = "lfs" in found.values() and runs_lfs(folder)
    if filtered := [path for path, name in found.items() if not (name == "lfs" and has_lfs)]:
        name = found[filtered[0]]
        why = "Hatstand does not run it"
        if name == "lfs":
            why = "It needs git-lfs installed, with no extension or storage of the repository's own"
        raise Conflict(
            f"The git filter {name} applies to {some(filtered)}. {why}, so nothing was changed. "
            f"Use your own git on the branch {branch}.",
            fields={"files": filtered[:MOST_LISTED]},
        )


def at_risk(path: Path, fresh_at: float) -> list[str]:
    """What would be lost with the worktree. An ignored file, such as a result, counts too.

    What has not changed since `fresh_at` was copied or installed, and a new worktree gets it again.
    """
    names = {*uncommitted(path, ignored_too=True), *inner_repositories(path)}
    if fresh_at and names:
        work = uncommitted(path, ignored_too=False)
        names = {*work, *(name for name in names - {*work} if _is_newer(path / name, fresh_at))}
    return sorted(names)


def _is_newer(path: Path, moment: float) -> bool:
    def times() -> Iterator[float]:
        yield path.lstat().st_ctime
        for _, folders, names, descriptor in os.fwalk(path) if path.is_dir() else ():
            yield from (os.lstat(each, dir_fd=descriptor).st_ctime for each in (*folders, *names))

    try:
        return any(each > moment for each in times())
    except OSError:
        return True


def remove(repository: Path, path: Path, branch: str, confirm: str | None, fresh_at: float) -> None:
    if path.exists():
        check_intact(repository, path)
        files = at_risk(path, fresh_at)
        if files and confirm != confirmation(files):
            raise Uncommitted("Commit it, or confirm that it may be lost.", files)
        if not git(path, "for-each-ref", "--contains", "HEAD", "--count=1", "refs/heads"):
            short = git(path, "rev-parse", "--short", "HEAD").strip()
            git(path, "branch", f"{branch}-{short}", "HEAD")  # Committed on a detached HEAD.
        git(repository, "worktree", "remove", "--force", str(path))
    else:
        try_git(repository, "worktree", "remove", "--force", str(path))


def drop_branch(repository: Path, branch: str, base: str) -> bool:
    """Say whether it had to stay, for commits found nowhere else."""
    commit = tip(repository, branch)
    if commit is None:
        return False
    pushed = git(repository, "for-each-ref", "--contains", commit, "--count=1", "refs/remotes")
    is_safe = pushed or contains(repository, f"refs/heads/{base}", commit)
    if not is_safe or checkout_of(repository, branch):
        return True
    git(repository, "update-ref", "-d", f"refs/heads/{branch}", commit)
    return False


def checkout_of(repository: Path, branch: str) -> Path | None:
    """The folder that has this branch checked out."""
    for record in git(repository, "worktree", "list", "--porcelain", "-z").split("\0\0"):
        lines = record.split("\0")
        if f"branch refs/heads/{branch}" in lines:
            return Path(lines[0].removeprefix("worktree "))
    return None
