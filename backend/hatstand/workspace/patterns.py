"""Patterns as `.gitignore` writes them, quick enough to ask about every file of a large tree."""

import functools
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, product
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_NOT_LITERAL = re.compile(r"\[.*\]|[][*?/!\\\s]")
_CHOICE = re.compile(r"\{([^{}]*,[^{}]*)\}")
MAX_CHOICES = 200


class Patterns:
    """A line that is no pattern matches nothing, as in git."""

    def __init__(self, lines: Iterable[str]) -> None:
        import re2  # type: ignore[import-untyped]

        # Each with text that any path it matches must contain, which rules most out at a glance.
        self._lines: list[tuple[str, str]] = []
        for line in lines:
            with suppress(ValueError, re.error, re2.error):
                if any(each.include is not None for each in _spec((line,)).patterns):
                    self._lines.append((max(_NOT_LITERAL.split(line), key=len), line))

    @classmethod
    def of_glob(cls, glob: str) -> "Patterns":
        """As search tools take one, in which `*.{js,ts}` is either."""
        return cls(islice(_spelled_out(glob.removeprefix("./")), MAX_CHOICES))

    def __bool__(self) -> bool:
        return bool(self._lines)

    def match(self, path: str) -> bool | None:
        """False if a `!` line takes the path back, and None if no line is about it."""
        likely = tuple([line for literal, line in self._lines if literal in path])
        if not likely:
            return None
        return _spec(likely).check_file(path.encode(errors="replace").decode()).include


def _spelled_out(glob: str) -> Iterator[str]:
    pieces = _CHOICE.split(glob)  # Plain text and choices, by turns.
    return map("".join, product(*(p.split(",") if n % 2 else [p] for n, p in enumerate(pieces))))


@functools.lru_cache(maxsize=1024)
def _spec(lines: tuple[str, ...]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    # With Python's own engine, a line such as `*a*a*a*a*a*a*a*b` could hold the server for hours.
    return GitIgnoreSpec.from_lines(lines, backend="re2")
