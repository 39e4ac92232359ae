"""Merges a task's commits into its base branch. The merge is worked out before anything changes."""

from pathlib import Path

from hatstand.board.repositories import worktrees
from hatstand.errors import Conflict
from hatstand.workspace.git import GitFailed, git, try_git

Author = tuple[str, str] | None


class MergeConflict(Conflict):
    code = "merge_conflict"


def paths_touched(repository: Path, commit: str, base_branch: str) -> list[str]:
    since_fork = f"refs/heads/{base_branch}...{commit}"
    listing = try_git(repository, "diff", "--name-only", "--no-renames", "-z", since_fork, "--")
    return listing.output.split("\0")[:-1]


def merge_into(
    repository: Path, commit: str, base_branch: str, message: str, author: Author
) -> str:
    """Return the base branch's new tip."""
    base = worktrees.base_tip(repository, base_branch)
    if worktrees.contains(repository, base, commit):
        raise Conflict(f"Nothing to merge: {base_branch} already holds all of this task's commits.")
    if not worktrees.contains(repository, commit, base):
        tree = _merged_tree(repository, base, commit, base_branch)
        parents = ("-p", base, "-p", commit)
        commit = git(
            repository, "commit-tree", tree, *parents, "-m", message, author=author
        ).strip()
    if checkout := worktrees.checkout_of(repository, base_branch):
        # Refuses, whole, rather than touch a file that the person has changed there.
        options = ("--ff-only", "--no-overwrite-ignore", "--no-autostash")
        git(checkout, "merge", *options, commit, author=author)
    else:
        git(repository, "update-ref", f"refs/heads/{base_branch}", commit, base, author=author)
    return commit


def _merged_tree(repository: Path, base: str, commit: str, base_branch: str) -> str:
    options = ("--write-tree", "--name-only", "--no-messages", "-z")
    result = try_git(repository, "merge-tree", *options, base, commit)
    tree, *files = result.output.rstrip("\0").split("\0")
    if result.code == 1 and tree:
        raise MergeConflict(
            f"This task conflicts with {base_branch} in {', '.join(files[:5])}. Nothing was "
            f"changed. Ask the agent to merge {base_branch} into its branch, then try again.",
            fields={"files": files[: worktrees.MOST_LISTED]},
        )
    if result.code:
        raise GitFailed(f"The merge failed (it needs git 2.38 or later): {result.errors.strip()}")
    return tree
