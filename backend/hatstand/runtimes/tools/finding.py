"""Finding files by name and by content."""

import asyncio
import functools
import re
import threading
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass

from hatstand.errors import HatstandError, Invalid
from hatstand.profiles.profile import MASK, mask
from hatstand.runtimes.tools.tool import Action, Result, ToolContext, tool
from hatstand.workspace import contents, files, ripgrep
from hatstand.workspace.boundary import Boundary, why_closed
from hatstand.workspace.browsing import printable

MAX_PATHS = 500
MAX_MATCHES = 200
LONGEST_MATCH = 300
LONGEST_PATTERN, LONGEST_GLOB = 4000, 500
SHORTEST_LINE_OF_A_KEY = 16
PLAIN_WORDS = re.compile(r"[A-Za-z0-9_ =:|-]+")
CLASS_OR_LETTER = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]|(?P<letter>[^\x00-\x7f])")
NEEDLESS_ESCAPE = re.compile(r"""\\([ !"%',/:;=@_`])|\\.""")  # ripgrep 13 refuses these.
OLDER_ENCODINGS = [each for each in contents.ENCODINGS if not each.startswith(("ascii", "utf"))]

# Threads of their own and a share for each profile, so that long searches hold up nothing else.
_searchers = ThreadPoolExecutor(256, "search")
_shares: defaultdict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(2))

Found = tuple[str, int, str]  # A file, a line's number, and what is shown for it.


@dataclass
class Listing:
    path: str = "."
    glob: str = ""


@dataclass
class Search:
    pattern: str
    path: str = "."
    glob: str = ""


@tool(Listing, "path", "glob", toolset="file")
def list_files(context: ToolContext, arguments: Listing) -> Action:
    """List a folder. With a glob such as *.py, find the matching files at any depth."""

    def listing() -> Result:
        boundary = context.boundary()
        entries = sorted(files.entries(boundary, arguments.path))
        lines = [name if is_file else f"{name}/" for is_file, name in entries]
        closed = boundary.closed_in(boundary.locate(arguments.path))
        lines += [f"{name}/ (closed: {why})" for name, why in closed.items()]
        return _result(lines, MAX_PATHS)

    def names(finder: ripgrep.Search) -> Generator[Found, None, None]:
        return ((name, 0, name) for name in finder.names())

    if arguments.glob:
        return _gathering(context, arguments, names, MAX_PATHS)
    return Action(lambda: asyncio.to_thread(listing))


@tool(Search, "pattern", toolset="file")
def search(context: ToolContext, arguments: Search) -> Action:
    """Find lines that match a regular expression, in files that git does not ignore."""
    pattern = arguments.pattern
    if len(pattern) > LONGEST_PATTERN or "\0" in pattern:
        raise Invalid(f"A pattern has at most {LONGEST_PATTERN:,} characters, and no NUL.")

    def lines(finder: ripgrep.Search) -> Generator[Found, None, None]:
        keys = _keys(context)
        encoding_of = functools.cache(functools.partial(_encoding_of, finder.boundary))
        for match in finder.lines(_spellings(pattern)):
            if (text := _shown(match, pattern, keys, encoding_of)) is not None:
                yield match.name, match.number, f"{match.name}:{match.number}: {text}"

    return _gathering(context, arguments, lines, MAX_MATCHES)


def _spellings(pattern: str) -> list[str]:
    """ripgrep reads UTF-8 and UTF-16. For older files, it is given the pattern in their bytes."""

    def spelled(encoding: str, found: re.Match[str]) -> str:
        if found["letter"]:
            octets = "".join(f"\\x{byte:02x}" for byte in found["letter"].encode(encoding))
            return f"(?-u:{octets})"
        return found[0]

    plain = NEEDLESS_ESCAPE.sub(lambda found: found[1] or found[0], pattern)
    patterns = {plain: None}
    for encoding in OLDER_ENCODINGS:
        with suppress(UnicodeEncodeError):
            patterns[CLASS_OR_LETTER.sub(functools.partial(spelled, encoding), plain)] = None
    return list(patterns)


def _shown(
    match: ripgrep.Match, pattern: str, keys: list[str], encoding_of: Callable[[str], str]
) -> str | None:
    """The line around the match, or None if it does not count."""
    try:
        text, encoding = match.line.decode(), "utf-8"
    except UnicodeDecodeError:
        encoding = encoding_of(match.name)
        text = match.line.decode(encoding, "replace")
    if (masked := mask(text, keys)) != text:
        # Whether the pattern matched could tell the key, one character at a time.
        words = pattern.split("|") if PLAIN_WORDS.fullmatch(pattern) else []
        rest = masked.replace(MASK, "\0" * len(MASK))
        text, starts = masked, [rest.index(word) for word in words if word in rest]
    else:
        spans = (  # Not those that are only part of a character.
            start
            for start, end in match.spans or [(0, 0)]
            if pattern.isascii()
            or "\ufffd" not in match.line[start:end].decode(encoding, "replace")
        )
        first = next(spans, None)
        starts = [] if first is None else [len(match.line[:first].decode(encoding, "replace"))]
    if not starts:
        return None
    start = max(0, min(starts) - LONGEST_MATCH // 2)
    return text[start : start + LONGEST_MATCH].rstrip()


def _keys(context: ToolContext) -> list[str]:
    """Longest first. Matches come as lines, so each line of a key counts as a key."""
    whole = {*context.profiles.secrets.all, *context.profile.secrets}
    lines = (line.strip() for key in whole for line in key.splitlines())
    keys = whole | {line for line in lines if len(line) >= SHORTEST_LINE_OF_A_KEY}
    return sorted(keys, key=len, reverse=True)


def _encoding_of(boundary: Boundary, name: str) -> str:
    with suppress(HatstandError), files.open_file(boundary, f"./{name}") as file:
        return contents.encoding_of(file.read(contents.SAMPLE_BYTES))
    return "utf-8"


def _closed_below(boundary: Boundary, path: str) -> Iterator[str]:
    """Without this, the files in a closed folder would seem not to exist."""
    start = boundary.locate(path)
    for folder in sorted(boundary.closed_neighbours()):
        if folder.is_relative_to(start) and not folder.is_relative_to(boundary.data):
            yield f"[{why_closed(folder)}]"


def _result(lines: list[str], most: int) -> Result:
    lines[most:] = [f"[Cut at {most}. Narrow it down.]"] * (len(lines) > most)
    return Result(printable("\n".join(lines)) or "Nothing found.")


def _gathering(
    context: ToolContext,
    arguments: Listing | Search,
    find: Callable[[ripgrep.Search], Generator[Found, None, None]],
    most: int,
) -> Action:
    if len(arguments.glob) > LONGEST_GLOB or not arguments.glob.isprintable():
        raise Invalid(f"A glob is one line of at most {LONGEST_GLOB} characters.")
    stopped = threading.Event()

    def gather() -> Result:
        boundary, found = context.boundary(), list[Found]()
        finder = ripgrep.Search(boundary, arguments.path, arguments.glob, stopped=stopped)
        try:
            with closing(find(finder)) as results:
                for each in results:
                    found.append(each)
                    if len(found) > most:
                        break
            notes = list(_closed_below(boundary, arguments.path))
        except TimeoutError:
            notes = ["[This took too long and was stopped. Narrow it down.]"]
            if not found:
                return Result(notes[0], failed=True)
        return _result([*(line for _, _, line in sorted(found)), *notes], most)

    async def run() -> Result:
        try:
            async with _shares[context.profile.name]:
                return await asyncio.get_running_loop().run_in_executor(_searchers, gather)
        finally:
            stopped.set()

    return Action(run)
