"""Unified diffs: of a proposed edit, and of what git sees as changed in a folder."""

import difflib
import io
import os
from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Literal

from hatstand.workspace.git import MOST_BYTES, GitResult, git, meanwhile, output_of, try_git

MAX_FILES = 1000
MAX_DIFF_BYTES = 512 * 2**10
# difflib is quadratic at worst. Past this many differing lines, all of them count as replaced.
MAX_MATCHED_LINES = 5000
CONTEXT_LINES = 3
DIFF_OPTIONS = ("--relative", "--find-renames", "--src-prefix=a/", "--dst-prefix=b/")

Status = Literal["added", "modified", "deleted", "renamed", "untracked"]
STATUSES: dict[str, Status] = {"A": "added", "D": "deleted", "R": "renamed"}


@dataclass(frozen=True)
class Change:
    path: str
    status: Status
    old_path: str | None = None
    added: int | None = None  # Lines; None for a binary or untracked file.
    removed: int | None = None


@dataclass(frozen=True)
class Changes:
    files: list[Change]  # At most MAX_FILES.
    total: int


@dataclass(frozen=True)
class FileDiff:
    path: str
    diff: str
    cut: bool


def unified(path: str, before: str | None, after: str) -> str:
    """The exact difference between two texts. `before` is None for a new file."""
    old, new = (io.StringIO(text, newline="\n").readlines() for text in (before or "", after))
    lines = ["--- /dev/null\n" if before is None else f"--- a/{path}\n", f"+++ b/{path}\n"]
    same_start = _shared(old, new)
    same_end = _shared(old[same_start:][::-1], new[same_start:][::-1])
    skipped, dropped = max(same_start - CONTEXT_LINES, 0), max(same_end - CONTEXT_LINES, 0)
    old, new = old[skipped : len(old) - dropped], new[skipped : len(new) - dropped]
    for group in _hunks(old, new):
        old_range = _range(skipped + group[0][1], skipped + group[-1][2])
        new_range = _range(skipped + group[0][3], skipped + group[-1][4])
        lines.append(f"@@ -{old_range} +{new_range} @@\n")
        for kind, old_from, old_to, new_from, new_to in group:
            lines += [(" " if kind == "equal" else "-") + line for line in old[old_from:old_to]]
            lines += [f"+{line}" for line in new[new_from:new_to] if kind != "equal"]
    unended = "\n\\ No newline at end of file\n"
    return "".join(line if line.endswith("\n") else line + unended for line in lines)


def _shared(old: list[str], new: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, old, new)))


def _hunks(old: list[str], new: list[str]) -> list[list[tuple[str, int, int, int, int]]]:
    if min(len(old), len(new)) > MAX_MATCHED_LINES:
        return [[("replace", 0, len(old), 0, len(new))]]
    groups = difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(CONTEXT_LINES)
    return [list(group) for group in groups]


def _range(start: int, end: int) -> str:
    return f"{start + 1 if end > start else start},{end - start}"


def changes(
    folder: Path,
    base: str | None = None,
    shown: Callable[[str], bool] = lambda path: True,
    within: str = ".",
) -> Changes:
    """What differs in `folder` from the commit `base` (HEAD by default), new files included."""
    untracked = meanwhile(_untracked, folder, base, within)
    result = _diff(folder, base, "--raw", "--numstat", "-z", "--", within)
    listing = output_of(result, folder, "diff")
    files = [*_parse(listing), *(Change(path, "untracked") for path in untracked.result())]
    files = [file for file in files if shown(file.path) and shown(file.old_path or file.path)]
    return Changes(sorted(files[:MAX_FILES], key=lambda file: file.path), len(files))


def file_diff(
    folder: Path, path: str, base: str | None = None, old_path: str | None = None
) -> FileDiff:
    """The diff of one of the files that `changes` lists. Any other path gives an empty one."""
    untracked = meanwhile(_untracked, folder, base, path)
    found = diff_of(folder, Change(path, "modified", old_path), base)
    return diff_of(folder, Change(path, "untracked"), base) if path in untracked.result() else found


def diff_of(folder: Path, change: Change, base: str | None) -> FileDiff:
    """For a change that `changes` has just listed."""
    path = change.path
    if change.status == "untracked":
        from_nothing = ["--no-index", "--", os.devnull, f"./{path}" if path == "-" else path]
        result = try_git(folder, "diff", *from_nothing, limit=MAX_DIFF_BYTES)
    else:
        paths = filter(None, (path, change.old_path))
        result = _diff(folder, base, "--", *paths, limit=MAX_DIFF_BYTES)
    return FileDiff(path, result.output, result.cut)


def _untracked(folder: Path, base: str | None, within: str) -> list[str]:
    if base and ".." in base:  # A range of commits, in which the folder's own files play no part.
        return []
    listing = git(folder, "ls-files", "--others", "--exclude-standard", "-z", "--", within)
    return listing.split("\0")[:-1]


def _diff(folder: Path, base: str | None, *arguments: str, limit: int = MOST_BYTES) -> GitResult:
    result = try_git(folder, "diff", base or "HEAD", *DIFF_OPTIONS, *arguments, limit=limit)
    if result.code and not base and try_git(folder, "rev-parse", "--verify", "HEAD").code:
        # Before the first commit, everything is compared with the empty tree.
        empty = git(folder, "hash-object", "-t", "tree", os.devnull).strip()
        return _diff(folder, empty, *arguments, limit=limit)
    return result


def _parse(listing: str) -> list[Change]:
    """Read `--raw --numstat -z`: a record for each file, then its counts in the same order."""
    words = iter(listing.split("\0")[:-1])
    records: list[tuple[str, Status, str | None]] = []
    counts: list[list[int | None]] = []
    for word in words:
        if word.startswith(":"):
            status = STATUSES.get(word.split()[-1][0], "modified")
            old_path = next(words) if status == "renamed" else None
            records.append((next(words), status, old_path))
        else:
            *numbers, path = word.split("\t", 2)
            counts.append([int(number) if number.isdigit() else None for number in numbers])
            if not path:
                next(words), next(words)
    return [Change(*record, *count) for record, count in zip(records, counts, strict=False)]
