"""Gives a new worktree what a checkout leaves out, from the person's own clone.

That is submodules and the ignored files that `.worktreeinclude` names. Nothing is fetched, and
nothing that the repository names is run. An agent may have written both folders, so no link is
followed.
"""

import os
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from hatstand.board.repositories import worktrees
from hatstand.board.tasks.records import Preparation
from hatstand.errors import HatstandError
from hatstand.workspace import files, lfs
from hatstand.workspace.boundary import Boundary, real
from hatstand.workspace.git import Checkout, find_checkout, git, runs_lfs, try_git

INCLUDE_FILE = ".worktreeinclude"
MOST_INCLUDED_FILES, MOST_INCLUDED_BYTES = 10_000, 2**30


def bring(repository: Boundary, worktree: Path) -> Preparation:
    """`repository` is the person's checkout, as far as the task's profile may read it."""
    filling = _Filling(repository, replace(repository, root=real(worktree)))
    if source := find_checkout(repository.root):
        filling.tracked(source, filling.target.root)
        filling.included()
    notes = filling.notes
    if filling.pointers:
        remedy = f"Run `git lfs fetch` in {repository.root}"
        notes.append(
            f"The worktree has only Git LFS pointers for {worktrees.some(filling.pointers)}. "
            f"{remedy if runs_lfs(worktree) else 'Install git-lfs where Hatstand runs'}, then "
            "remove the worktree to get a new one."
        )
    fresh_at = time.time() if filling.has_written else 0
    return Preparation(notes=notes, missing_submodules=filling.missing, fresh_at=fresh_at)


@dataclass
class _Filling:
    source: Boundary
    target: Boundary
    notes: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)  # Submodules.
    pointers: list[str] = field(default_factory=list)  # LFS files without their content.
    has_written: bool = False

    def tracked(self, source: Checkout, top: Path) -> None:
        hints = (top / ".gitmodules", top / ".gitattributes", source.common_dir / "lfs")
        if not any(each.exists() for each in hints):
            return
        listing = git(top, "ls-files", "--stage", "-z").split("\0")[:-1]
        entries = [
            (*about.split()[:2], name) for about, name in (e.split("\t", 1) for e in listing)
        ]
        self._note_pointers(top, [name for mode, _, name in entries if mode.startswith("100")])
        for mode, commit, name in entries:
            if mode == "160000" and (top / ".gitmodules").exists():
                if inner := self._submodule(source, top, name, commit):
                    self.tracked(inner, top / name)
                else:
                    self.missing.append(self.target.name_of(top / name))

    def _submodule(self, source: Checkout, top: Path, name: str, commit: str) -> Checkout | None:
        """Make it a repository of its own, so that work there leaves the person's one alone."""
        inner, outer, path = find_checkout(source.top / name), find_checkout(top), top / name
        if not (inner and outer and inner.top == source.top / name and real(path) == path):
            return None
        is_open = self.source.allows(self.source.name_of(inner.top))
        if not is_open or try_git(inner.top, "cat-file", "-e", f"{commit}^{{tree}}").code:
            return None
        git_dir = outer.git_dir / "modules" / name
        try:
            (git_dir / "refs").mkdir(parents=True)
            _link_objects(inner.common_dir, git_dir)
            (git_dir / "HEAD").write_text(f"{commit}\n")
            (path / ".git").write_bytes(b"gitdir: %b\n" % bytes(git_dir))
            if url := try_git(inner.top, "config", "--get", "remote.origin.url").output.strip():
                git(path, "remote", "add", "origin", "--", url)
            git(path, "reset", "--hard", "--quiet")
        except (HatstandError, OSError):  # Left empty, it is fetched like one that is not here.
            for made in (git_dir, path):
                shutil.rmtree(made, ignore_errors=True)
            path.mkdir(exist_ok=True)
            return None
        self.has_written = True
        return inner

    def _note_pointers(self, top: Path, names: list[str]) -> None:
        rules = (name for name in names if Path(name).name == ".gitattributes")
        if any(b"filter=lfs" in self._start_of(top / name, 2**20) for name in rules):
            for name, driver in worktrees.filters(top, names).items():
                start = self._start_of(top / name, lfs.LONGEST_POINTER) if driver == "lfs" else b""
                if lfs.POINTER.match(start):
                    self.pointers.append(self.target.name_of(top / name))

    def included(self) -> None:
        top = self.source.root
        if not (top / INCLUDE_FILE).is_file():
            return
        named = _untracked(top, f"--exclude-from={INCLUDE_FILE}")
        names = sorted(named & _untracked(top, "--exclude-standard")) if named else []
        copied, left_out, room = list[str](), list[str](), MOST_INCLUDED_BYTES
        for name in filter(self.source.allows, names):
            try:
                size = (top / name).lstat().st_size
                if size > room or len(copied) >= MOST_INCLUDED_FILES:
                    left_out.append(name)
                elif not os.path.lexists(self.target.root / name):
                    self._copy(name)
                    copied.append(name)
                    room -= size
            except (HatstandError, OSError):
                left_out.append(name)
        if left_out:
            self.notes.append(
                f"Not copied: {worktrees.some(left_out)}. {INCLUDE_FILE} takes up to "
                f"{MOST_INCLUDED_FILES:,} files and 1 GiB, and no link out of the repository."
            )
        self._drop_unignored(copied)

    def _copy(self, name: str) -> None:
        with files.open_file(self.source, name) as content:
            self._write(self.target.root / name, content, os.fstat(content.fileno()).st_mode)

    def _drop_unignored(self, copied: list[str]) -> None:
        """The rule that ignores a file may not be on the base branch. A key would get committed."""
        top = self.target.root
        loose = worktrees.uncommitted(top, ignored_too=False) if copied else []
        if exposed := sorted({*loose} & {*copied}):
            for name in exposed:
                (top / name).unlink()
            self.notes.append(
                f"Not copied: {worktrees.some(exposed)}. The base branch does not ignore that, so "
                "it would be committed. Commit the rule in .gitignore first."
            )

    def _start_of(self, path: Path, length: int) -> bytes:
        with suppress(HatstandError), files.open_file(self.target, str(path)) as file:
            return file.read(length)
        return b""

    def _write(self, path: Path, content: BinaryIO, mode: int) -> None:
        self.has_written = True
        with files.open_folder(self.target, path.parent, create=True) as folder:
            flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
            with os.fdopen(os.open(path.name, flags, mode & 0o777, dir_fd=folder), "wb") as file:
                shutil.copyfileobj(content, file)


def _untracked(top: Path, rules: str) -> set[str]:
    return {*git(top, "ls-files", "--others", "--ignored", "-z", rules).split("\0")[:-1]}


def _link_objects(source: Path, target: Path) -> None:
    """Hard links, as in a local `git clone`: they take no room, and outlive a `git gc` there."""
    stores = (source / name for name in ("objects", "lfs") if (source / name).is_dir())
    for folder, _, names, descriptor in chain.from_iterable(map(os.fwalk, stores)):
        (made := target / Path(folder).relative_to(source)).mkdir()
        for name in names if made.name != "info" else ():
            os.link(name, made / name, src_dir_fd=descriptor, follow_symlinks=False)
    with suppress(FileNotFoundError):
        shutil.copyfile(source / "shallow", target / "shallow", follow_symlinks=False)
