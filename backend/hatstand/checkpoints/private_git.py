"""A git repository in the data folder, whose work tree is a workspace.

Git finds what changed in a large folder several times faster than Python, and holds up no other
thread meanwhile. No setting of a repository in the workspace is read. Git is confined all the same,
since a running command could swap a folder for a link, to have a file from elsewhere read.
"""

import os
import re
import shutil
import stat
import struct
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import orjson

from hatstand.checkpoints import limits
from hatstand.checkpoints.versions import Kind, Version, blob_of, is_env_file
from hatstand.sandbox import availability, bubblewrap
from hatstand.sandbox.bubblewrap import Mount
from hatstand.storage.files import write_atomically
from hatstand.workspace import git
from hatstand.workspace.boundary import Boundary
from hatstand.workspace.files import NEVER_WALKED

FILES = {
    "config": "[core]\nquotePath = false\ncompression = 1\nlogAllRefUpdates = false\n"
    "[user]\nname = Hatstand\nemail = hatstand@localhost\n",
    # This outranks the workspace's .gitattributes, so files are kept byte for byte.
    "info/attributes": "* -text -ident !eol !filter !working-tree-encoding\n",
    "HEAD": "ref: refs/heads/mirror\n",
}
KINDS: dict[str, Kind] = {"100644": "file", "100755": "program", "120000": "link"}
# Git stays out of a nested repository, unless the index already has an entry in that folder.
MARKER = ".hatstand-nested-repository"
STATUS = ["status", "--porcelain=v2", "-z", "--untracked-files=all", "--ignored=matching"]
STATUS += ["--no-renames", "--ignore-submodules=all"]
# What precedes a name in the index (gitformat-index): mode, owner, size, blob, the name's length.
ENTRY = struct.Struct(">I8xI20sH")


@dataclass
class Status:
    differing: dict[str, Version | None] = field(default_factory=dict)  # With the index's version.
    ignored: set[str] = field(default_factory=set)  # Files, and whole folders.


class PrivateGit:
    def __init__(self, folder: Path, root: Path, top: Path | None = None) -> None:
        """Git's names begin at `top`, if that is given. Those of this class begin at `root`."""
        self.folder, self._root, self._top = folder, root, top or root
        self._prefix = "".join(f"{part}/" for part in root.relative_to(self._top).parts)
        self.index = folder / "index"
        self._permissions_file = folder / "permissions.json"
        self._permissions: dict[str, int] = {}  # The unusual ones, which git does not keep.
        self._closed: set[Path] = set()

    def open(self, closed: set[Path]) -> None:
        """Create it if need be. `closed` is what git must not look into."""
        for name in ("objects/info", "refs/heads", "info"):
            (self.folder / name).mkdir(parents=True, exist_ok=True)
        for name, text in FILES.items():
            if not (self.folder / name).exists():
                (self.folder / name).write_text(text)
        (self.folder / "index.lock").unlink(missing_ok=True)  # Left by a crash.
        names = (each.relative_to(self._top).as_posix() for each in closed)
        escaped = (re.sub(r"[][*?\\ ]", r"\\\g<0>", name) for name in names if "\n" not in name)
        lines = [*NEVER_WALKED, *(f"/{name}" for name in escaped)]
        (self.folder / "info/exclude").write_bytes(os.fsencode("\n".join(lines)))
        self._closed, self._permissions = closed, {}
        with suppress(FileNotFoundError):
            self._permissions = orjson.loads(self._permissions_file.read_bytes())

    def names(self) -> list[str]:
        return self._own(split(self._run("ls-files", "-z"))) if self.index.exists() else []

    def entries(self, paths: Iterable[str]) -> dict[str, tuple[Version, int]]:
        """The version and size of each that the index has. Starting git would take far longer."""
        index, found, start = self.index.read_bytes() if self.index.exists() else b"", {}, 0
        for name, path in sorted((os.fsencode(self._prefix + path), path) for path in paths):
            if (at := index.find(b"%b%b\0" % (len(name).to_bytes(2), name), start)) > ENTRY.size:
                mode, size, blob, _ = ENTRY.unpack_from(index, at + 2 - ENTRY.size)
                if version := self._version(path, f"{mode:o}", blob.hex()):
                    found[path], start = (version, size), at
        return found

    def status(self, boundary: Boundary, paths: Sequence[str] = ()) -> Status:
        """Of the whole folder, or only of some files."""
        found, entered = Status(), set[str]()
        while nested := {*filter(boundary.allows, self._status(found, paths))} - entered:
            entered |= nested
            markers = (f"100644 {blob_of(b'')}\t{self._prefix}{each}/{MARKER}" for each in nested)
            self._run("update-index", "-z", "--index-info", given=joined(markers))
        return found

    def _status(self, found: Status, paths: Sequence[str]) -> list[str]:
        """Add to `found`, and return the nested repositories that git stayed out of."""
        named = [self._prefix + path for path in paths] or [self._prefix] * bool(self._prefix)
        refreshing = {"GIT_OPTIONAL_LOCKS": "1"} if self._may_refresh() and not paths else {}
        try:
            listing = self._run(
                *STATUS, "--", *named, seconds=limits.LISTING_SECONDS, variables=refreshing
            )
        except subprocess.TimeoutExpired:
            raise limits.FolderTooLarge from None
        nested = []
        for line in split(listing):
            path = line[2:].removeprefix(self._prefix)
            if line[0] == "!" and is_env_file(path):
                found.differing.setdefault(path, None)
            elif line[0] == "!":
                found.ignored.add(path.removesuffix("/"))
            elif line[0] == "?" and line[-1] == "/":
                nested.append(path[:-1])
            elif line[0] == "?":
                found.differing.setdefault(path, None)
            elif line[0] == "1" and line[3] != "." and not line.endswith(MARKER):
                _, _, _, _, mode, _, _, blob, name = line.split(" ", 8)
                path = name.removeprefix(self._prefix)
                found.differing[path] = self._version(path, mode, blob)
        return nested

    def _may_refresh(self) -> bool:
        """Unless git may update the index, it reads a file that was only touched at every look."""
        return True

    def take_in(self, present: Mapping[str, os.stat_result], forgotten: Iterable[str]) -> None:
        """Forget those files, and then copy these into the repository."""
        small = {path: s for path, s in present.items() if s.st_size <= limits.FILE_BYTES}
        if sum(status.st_size for status in small.values()) > limits.FOLDER_BYTES:
            raise limits.FolderTooLarge
        readable = []
        for path, status in small.items():
            if stat.S_ISLNK(status.st_mode) or os.access(f"{self._root}/{path}", os.R_OK):
                readable.append(self._prefix + path)
                self._permissions.pop(_key(path), None)
                if stat.S_ISREG(status.st_mode) and status.st_mode & 0o777 not in (0o644, 0o755):
                    self._permissions[_key(path)] = status.st_mode & 0o777
        write_atomically(self._permissions_file, orjson.dumps(self._permissions), durable=False)
        self._forget(forgotten)
        # With this threshold, all goes into one pack and not into a file each.
        adding = ("-c", "core.bigFileThreshold=1", "update-index", "--add", "--remove", "--replace")
        self._run(*adding, "-z", "--stdin", given=joined(sorted(readable)))
        # `status` would list every file that is not in a commit.
        tree = self._run("write-tree", "--missing-ok").decode().strip()
        commit = self._run("commit-tree", "-m", "Mirror", tree).decode().strip()
        write_atomically(self.folder / "refs/heads/mirror", commit, durable=False)

    def _forget(self, paths: Iterable[str]) -> None:
        if names := joined(self._prefix + path for path in paths):
            self._run("update-index", "--force-remove", "-z", "--stdin", given=names)

    def contents(self, blobs: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        """Those that it has, and that match their names."""
        if not blobs:
            return
        with tempfile.TemporaryFile(dir=self.folder) as output:
            with suppress(git.GitFailed):
                self._run("cat-file", "--batch", given="\n".join(blobs).encode(), output=output)
            output.seek(0)
            for blob in blobs:
                size = output.readline().rpartition(b" ")[2].strip()
                if size.isdigit() and int(size) > limits.FILE_BYTES:
                    output.seek(int(size) + 1, os.SEEK_CUR)
                elif size.isdigit() and blob_of(content := output.read(int(size) + 1)[:-1]) == blob:
                    yield blob, content

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _version(self, path: str, mode: str, blob: str) -> Version | None:
        permissions = self._permissions.get(_key(path))
        return Version(KINDS[mode], blob, permissions) if mode in KINDS else None

    def _own(self, names: list[str]) -> list[str]:
        return [name[len(self._prefix) :] for name in names if name.startswith(self._prefix)]

    def _confined(self, command: list[str], more: Iterable[Mount] = ()) -> list[str]:
        mounts = [*git.installation(), *more, Mount(self._root, "read")]
        mounts += [Mount(each, "hidden") for each in self._closed if each.exists()]
        mounts += [Mount(self.folder, "write")]
        return bubblewrap.wrap(command, self._top, mounts, of_etc=git.OF_ETC)

    def _run(
        self,
        *words: str,
        given: bytes = b"",
        output: IO[bytes] | int = subprocess.PIPE,
        seconds: int = git.TIMEOUT_SECONDS,
        variables: Mapping[str, str] | None = None,
    ) -> bytes:
        command = [git.program(), *words]
        places = {"GIT_DIR": str(self.folder), "GIT_WORK_TREE": str(self._top)}
        done = subprocess.run(
            command if availability.problem() else self._confined(command),
            cwd=self._top,
            env=git.ENVIRONMENT | places | dict(variables or {}),
            input=given,
            stdout=output,
            stderr=subprocess.PIPE,
            timeout=seconds,
        )
        if done.returncode:
            reason = done.stderr.decode(errors="replace").strip()[-300:]
            raise git.GitFailed(f"The folder could not be copied: {reason}")
        return done.stdout


def merge(mine: bytes, common: bytes, theirs: bytes, scratch: Path) -> bytes | None:
    """Both changes to a text in one, or None if they touch the same lines."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        for name, content in zip("abc", (mine, common, theirs), strict=True):
            Path(folder, name).write_bytes(content)
        done = subprocess.run(
            [git.program(), "merge-file", "--stdout", *"abc"],
            cwd=folder,
            env=git.ENVIRONMENT | {"GIT_DIR": os.devnull},
            capture_output=True,
            timeout=git.TIMEOUT_SECONDS,
        )
    return None if done.returncode else done.stdout


def split(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def joined(lines: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{line}\0" for line in lines))


def _key(path: str) -> str:
    """JSON cannot hold a name that is not UTF-8."""
    return ascii(path)
