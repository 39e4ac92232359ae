"""Finds files and lines inside a boundary, with the machine's ripgrep.

Of all its settings and ignore files, it reads only the workspace's `.gitignore`s. Results
come in no order.
"""

import base64
import os
import re
import select
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import orjson

from hatstand.errors import Conflict, HatstandError, Invalid
from hatstand.sandbox import availability
from hatstand.sandbox.bubblewrap import Mount
from hatstand.sandbox.launcher import start_reader
from hatstand.workspace import files, globs
from hatstand.workspace.boundary import Boundary

MISSING = (
    "ripgrep is not installed, so files cannot be searched. Install it with "
    "`sudo apt install ripgrep`, `sudo dnf install ripgrep` or `sudo pacman -S ripgrep`."
)
OPTIONS = (
    *("--no-config", "--hidden", "--no-require-git", "--no-messages", "--no-ignore-messages"),
    *("--no-ignore-dot", "--no-ignore-global", "--no-ignore-exclude"),
)
SECONDS = 30
LOOK_SECONDS = 0.05
LONGEST_RECORD = 8 * 2**20
CHUNK = 2**16
SKIPPED = (".git", *(f"{name}/" for name in files.NEVER_WALKED))
PLAIN_NAME = re.compile(r"[^/:]+")


@dataclass(frozen=True)
class Match:
    name: str
    number: int
    line: bytes
    spans: list[tuple[int, int]]


@dataclass(frozen=True)
class Search:
    """Raises `TimeoutError` when its time is up, or once `stopped` is set."""

    boundary: Boundary
    path: str = "."
    glob: str = ""  # With a leading "!", what to leave out.
    seconds: float = SECONDS
    stopped: threading.Event = field(default_factory=threading.Event)

    def names(self, containing: str = "") -> Iterator[str]:
        """Of the files that git does not ignore. `containing` is in lower case."""
        start = self.boundary.locate(self.path)
        scope = _Scope(self.boundary, start, self.glob)
        scope.extend_gitignore()
        for records in self._run(scope, ["--files", "--null", "."], b"\0"):
            for found in os.fsdecode(records).split("\0"):
                if containing in found.casefold()[2:] and (name := scope.name(found)):
                    yield name

    def lines(self, patterns: Sequence[str]) -> Iterator[Match]:
        start, target = self.boundary.locate(self.path), "."
        if start.is_dir():
            scope = _Scope(self.boundary, start, self.glob)
        else:
            files.open_file(self.boundary, self.path).close()  # Says what is wrong with it.
            scope, target = _Scope(self.boundary, start.parent, ""), f"./{start.name}"
        # Without --multiline and --pcre2, with which one line could change what another matches.
        options = ["--json", "--line-buffered", *(f"--regexp={each}" for each in patterns)]
        options += ["--crlf"] * ("$" in patterns[0])
        for records in self._run(scope, [*options, target], b"\n"):
            for record in map(orjson.loads, filter(None, records.split(b"\n"))):
                data = record["data"]
                if record["type"] == "match" and (
                    name := scope.name(os.fsdecode(_bytes(data["path"])))
                ):
                    spans = [(each["start"], each["end"]) for each in data["submatches"]]
                    yield Match(name, data["line_number"], _bytes(data["lines"]), spans)

    def _run(self, scope: "_Scope", arguments: list[str], end: bytes) -> Iterator[bytes]:
        """Its output, some whole records at a time."""
        if (rg := program()) is None:
            raise Conflict(MISSING)
        with ExitStack() as stack:
            with files.explained(self.path):
                stack.enter_context(files.open_folder(self.boundary, scope.start))
            rules, errors = (stack.enter_context(tempfile.TemporaryFile()) for _ in range(2))
            rules.write(scope.rules.encode())
            rules.seek(0)
            # It takes UTF-8, whatever the server's locale.
            words = (each.encode(errors="surrogateescape") for each in scope.options() + arguments)
            command = [rg, *OPTIONS, *map(os.fsdecode, words)]
            process = stack.enter_context(
                start_reader(self.boundary, command, scope.start, rules, errors, scope.replaced)
            )
            assert process.stdout
            yield from self._records(process.stdout.fileno(), end)
            code = process.wait()
            errors.seek(0)
            # It also exits with 2 after a file that it could not read, but then says nothing.
            reason = errors.read(2000).decode(errors="replace").strip()
        if code == 2 and "glob" in reason.partition("\n")[0]:
            raise Invalid(f"{self.glob} is not a valid glob.")
        if code == 2 and reason:
            reason = reason.partition("\n\n")[0]  # The rest is advice on ripgrep's options.
            raise Invalid(f"The pattern is not a valid regular expression for one line: {reason}")
        if code not in (0, 1, 2) or (code and reason):
            raise Conflict(f"The search failed: {reason or 'it was killed'}")

    def _records(self, output: int, end: bytes) -> Iterator[bytes]:
        deadline, poll = time.monotonic() + self.seconds, select.poll()
        poll.register(output, select.POLLIN)
        begun, is_too_long = bytearray(), False
        while not self.stopped.is_set() and time.monotonic() < deadline:
            if not poll.poll(LOOK_SECONDS * 1000):
                continue
            if not (chunk := os.read(output, CHUNK)):
                return
            if is_too_long:
                _, found, chunk = chunk.partition(end)
                is_too_long = not found
            whole, found, rest = chunk.rpartition(end)
            if found:
                yield bytes(begun) + whole
                begun.clear()
            begun += rest
            if len(begun) > LONGEST_RECORD:
                begun, is_too_long = bytearray(), True
        raise TimeoutError


class _Scope:
    """Which files are wanted. ripgrep runs in `start`, and names them from there."""

    def __init__(self, boundary: Boundary, start: Path, glob: str) -> None:
        self.boundary, self.start = boundary, start
        self._prefix = files.prefix_of(boundary, start)
        is_negated, glob = glob.startswith("!"), glob.removeprefix("!").removeprefix("./")
        if self._prefix and glob.startswith(self._prefix):  # It names its files from the top.
            glob = f"/{glob.removeprefix(self._prefix)}"
        elif glob.startswith("**/") and glob.count("/") == 1:
            glob = glob.removeprefix("**/")
        self._unwanted = globs.Glob(glob).choices if is_negated else []
        self._wanted = globs.Glob(glob) if glob and not is_negated else None
        # A file type is quicker than ignore rules, but can only describe a plain name.
        self.rules, self.replaced = "", list[Mount]()
        if self._wanted and not all(map(PLAIN_NAME.fullmatch, self._wanted.choices)):
            self.rules = "\n".join(_only(self._wanted.choices))

    def extend_gitignore(self) -> None:
        """Show ripgrep a copy with SKIPPED in it. As rules of their own they slow it by a third."""
        path = self.start / ".gitignore"
        if availability.problem() or path.is_symlink():
            return
        with suppress(HatstandError), files.open_file(self.boundary, str(path)) as file:
            if len(own := file.read(CHUNK)) < CHUNK and own.isascii():
                self.replaced = [Mount(path, "text", text="\n".join([own.decode(), *SKIPPED]))]

    def options(self) -> list[str]:
        closed = (str(each.relative_to(self.start)) for each in self.boundary.hidden_in(self.start))
        skipped = [f"/{globs.escape(name)}" for name in closed if name.isprintable()]
        skipped += [*(() if self.replaced else SKIPPED), *self._unwanted]
        options = [f"--glob=!{each}" for each in skipped]
        options += ["--no-ignore-parent"] * (not self._prefix)
        # As a `--glob`, what is wanted would also bring back the files that git ignores.
        if self.rules:
            options += ["--ignore-file=/dev/stdin"]
        elif self._wanted:
            options += [f"--type-add=wanted:{each}" for each in self._wanted.choices]
            options += ["--type=wanted"]
        return options

    def name(self, found: str) -> str | None:
        """Checked again, since a `!` line in a `.gitignore` outranks the rules."""
        found = found.removeprefix("./")
        is_wanted = found and (not self._wanted or self._wanted.matches(found))
        *folders, file = found.split("/")
        is_skipped = file == ".git" or any(each in files.NEVER_WALKED for each in folders)
        name = self._prefix + found
        return name if is_wanted and not is_skipped and self.boundary.allows(name) else None


def _only(wanted: list[str]) -> Iterator[str]:
    """Ignore rules that leave these files, and the folders that could hold them."""
    yield from ("*", "!*/", "/*/")
    for glob in wanted:
        yield f"!/{glob.removeprefix('/').partition('/')[0] if '/' in glob else '*'}/"
        yield f"!{glob}"


def program() -> str | None:
    found = shutil.which("rg")
    return found and os.path.realpath(found)


def _bytes(text: dict[str, Any]) -> bytes:
    return bytes(text["text"], "utf-8") if "text" in text else base64.b64decode(text["bytes"])
