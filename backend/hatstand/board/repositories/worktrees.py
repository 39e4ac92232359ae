"""Git worktrees for tasks: making one, and removing one without losing work."""

import hashlib
import re
import unicodedata
from pathlib import Path

from hatstand.errors import Conflict, Invalid
from hatstand.workspace.git import Checkout, add_worktree, find_checkout, git, try_git

LONGEST_SLUG = 40
MOST_LISTED = 200
PATHS_AT_ONCE = 500
REBASE_FOLDERS = ("rebase-merge", "rebase-apply")


class Uncommitted(Conflict):
    """`fields` lists the `files`, and holds the `confirm` code that stands for that exact list."""

    code = "uncommitted"

    def __init__(self, remedy: str, files: list[str]) -> None:
        named = ", ".join(files[:5]) + (f" and {len(files) - 5} more" if len(files) > 5 else "")
        super().__init__(
            f"The worktree holds work that is not committed: {named}. {remedy}",
            fields={"files": files[:MOST_LISTED], "confirm": [confirmation(files)]},
        )


def confirmation(files: list[str]) -> str:
    return hashlib.sha256("\0".join(files).encode()).hexdigest()[:16]


def branch_name(task_id: str, title: str) -> str:
    plain = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode().lower()
    slug = "-".join(re.findall(r"[a-z0-9]+", plain))[:LONGEST_SLUG].strip("-")
    return f"hatstand/{task_id}-{slug or 'task'}"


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
    base = base_branch or git(checkout.top, "branch", "--show-current").strip()
    if not base:
        raise Invalid(f"{folder} is on no branch. Name a base branch.", "base_branch")
    if tip(checkout.top, base) is None:
        raise Invalid(f"{checkout.top} has no commit on a branch {base}.", "base_branch")
    return checkout.top, base


def create(repository: Path, path: Path, branch: str, base_branch: str) -> None:
    """A branch that an earlier cleanup kept is taken up again."""
    path.parent.mkdir(mode=0o700, exist_ok=True)
    # Left by a crash midway, or still listed by git after someone deleted the folder.
    try_git(repository, "worktree", "remove", "--force", str(path))
    if tip(repository, branch):
        add_worktree(repository, path, branch)
    else:
        start = base_tip(repository, base_branch)
        add_worktree(repository, path, "--no-track", "-b", branch, start)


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


def refuse_filtered(folder: Path, paths: list[str], branch: str) -> None:
    """Hatstand's git runs no filter, so it would store a secret bare or check out a pointer."""
    filtered = []
    for start in range(0, len(paths), PATHS_AT_ONCE):
        batch = paths[start : start + PATHS_AT_ONCE]
        fields = git(folder, "check-attr", "-z", "filter", "--", *batch).split("\0")
        values = zip(fields[::3], fields[2::3], strict=False)
        filtered += [path for path, value in values if value not in ("unspecified", "unset")]
    if filtered:
        raise Conflict(
            f"A git filter, such as Git LFS or git-crypt, applies to {', '.join(filtered[:5])}. "
            f"Hatstand runs none, so it changed nothing. Use your own git on the branch {branch}.",
            fields={"files": filtered[:MOST_LISTED]},
        )


def remove(repository: Path, path: Path, branch: str, base: str, confirm: str | None) -> bool:
    """Remove the worktree, and say whether its branch was kept for commits found nowhere else."""
    if path.exists():
        check_intact(repository, path)
        # An ignored file, such as a .env or a result, is as gone afterwards as any other.
        files = sorted({*uncommitted(path, ignored_too=True), *inner_repositories(path)})
        if files and confirm != confirmation(files):
            raise Uncommitted("Commit it, or confirm that it may be lost.", files)
        if not git(path, "for-each-ref", "--contains", "HEAD", "--count=1", "refs/heads"):
            short = git(path, "rev-parse", "--short", "HEAD").strip()
            git(path, "branch", f"{branch}-{short}", "HEAD")  # Committed on a detached HEAD.
        git(repository, "worktree", "remove", "--force", str(path))
    else:
        try_git(repository, "worktree", "remove", "--force", str(path))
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
