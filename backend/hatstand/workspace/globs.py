"""Globs as search tools take them: `*.py` at any depth, `src/**/*.{js,ts}` from the top."""

import re
from fnmatch import fnmatchcase
from itertools import islice, product

_CHOICE = re.compile(r"\{([^{}]*,[^{}]*)\}")
MAX_CHOICES = 200


class Glob:
    def __init__(self, glob: str) -> None:
        pieces = _CHOICE.split(
            glob + "**" * glob.endswith("/")
        )  # Plain text and choices, by turns.
        spellings = product(*(p.split(",") if n % 2 else [p] for n, p in enumerate(pieces)))
        self.choices = list(map("".join, islice(spellings, MAX_CHOICES)))
        self._steps = list(map(_steps, self.choices))

    def matches(self, path: str) -> bool:
        names = path.split("/")
        return any(_fits(steps, names) for steps in self._steps)


def escape(path: str) -> str:
    return re.sub(r"[][*?{}\\ ]", r"\\\g<0>", path)


def _steps(glob: str) -> list[str]:
    """A pattern for each name on the way, as `fnmatch` spells it."""
    steps = re.sub(r"\\(.)", r"[\1]", glob.replace("[^", "[!")).removeprefix("/").split("/")
    return steps if "/" in glob else ["**", *steps]


def _fits(steps: list[str], names: list[str]) -> bool:
    reached = {0}  # How many names the steps so far can have used.
    for step in steps:
        if reached and step == "**":
            reached = set(range(min(reached), len(names) + 1))
        else:
            reached = {n + 1 for n in reached if n < len(names) and fnmatchcase(names[n], step)}
    return len(names) in reached
