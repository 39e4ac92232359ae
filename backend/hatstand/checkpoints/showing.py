"""What a checkpoint changed, for a person to read."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from hatstand.checkpoints.authorship import Authors
from hatstand.checkpoints.store import Checkpoint
from hatstand.checkpoints.versions import Edit, Version, by_path
from hatstand.workspace import contents, diffs
from hatstand.workspace.browsing import Mask, printable

# Lines are counted only where that is quick.
COUNTED_FILES, COUNTED_BYTES = 50, 64 * 2**10


@dataclass(frozen=True)
class TurnFile:
    path: str
    status: Literal["added", "modified", "deleted"]
    added: int | None  # Lines.
    removed: int | None
    undone: bool
    kept: bool  # False if it was too large to copy, and so cannot be taken back.
    unsure: bool  # It changed while a command or an external agent ran, by whomever.


@dataclass(frozen=True)
class TurnChanges:
    checkpoint: Checkpoint
    files: list[TurnFile]  # At most `diffs.MAX_FILES`.
    total: int


def changes(checkpoint: Checkpoint, folder: Path, edits: Iterable[Edit]) -> TurnChanges:
    files, authors = by_path(edits), Authors.of(folder) if checkpoint.run_id else None
    listed = [
        _file(folder, each, authors, counted=index < COUNTED_FILES)
        for index, each in enumerate(files[: diffs.MAX_FILES])
    ]
    return TurnChanges(checkpoint, listed, len(files))


def file_diff(folder: Path, path: str, edits: Iterable[Edit], mask: Mask) -> diffs.FileDiff:
    own = (edit for edit in edits if printable(edit.path) == path)
    diff = "".join(_diff(folder, edit, mask) for edit in own)
    return diffs.FileDiff(path, diff[: diffs.MAX_DIFF_BYTES], len(diff) > diffs.MAX_DIFF_BYTES)


def _file(folder: Path, edits: list[Edit], authors: Authors | None, *, counted: bool) -> TurnFile:
    first, last, kept = edits[0], edits[-1], all(edit.is_kept for edit in edits)
    blobs = (folder / each.blob for edit in edits for each in (edit.old, edit.new) if each)
    added = removed = None
    if counted and kept and all(blob.stat().st_size <= COUNTED_BYTES for blob in blobs):
        signs = [line[:1] for edit in edits for line in _diff(folder, edit, str).split("\n")[2:]]
        added, removed = signs.count("+"), signs.count("-")
    return TurnFile(
        printable(first.path),
        "deleted" if last.new is None else "added" if first.old is None else "modified",
        added,
        removed,
        all(edit.undone for edit in edits),
        kept,
        authors is not None and not authors.is_sure(first.path),
    )


def _diff(folder: Path, edit: Edit, mask: Mask) -> str:
    def text(version: Version | None) -> str | None:
        return contents.as_text((folder / version.blob).read_bytes()) if version else ""

    if not edit.is_kept or (old := text(edit.old)) is None or (new := text(edit.new)) is None:
        return ""
    return diffs.unified(printable(edit.path), mask(old) if edit.old else None, mask(new))
