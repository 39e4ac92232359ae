"""Finds files by a few letters of their path, for `@` in the message box."""

import heapq
from collections.abc import Iterator
from contextlib import suppress

from hatstand.workspace import ripgrep
from hatstand.workspace.boundary import Boundary

SHOWN = 8
PATIENCE_SECONDS = 0.5  # In a huge folder, the best of what was seen by then.


def matching(boundary: Boundary, query: str) -> list[str]:
    """Those whose name starts with it come first, then those whose name holds it, then the rest."""
    wanted = query.casefold()

    def rank(path: str) -> tuple[bool, bool, int, str]:
        name = path.rpartition("/")[2].casefold()
        return not name.startswith(wanted), wanted not in name, path.count("/"), path

    def seen() -> Iterator[str]:
        with suppress(TimeoutError):
            yield from ripgrep.Search(boundary, seconds=PATIENCE_SECONDS).names(wanted)

    return heapq.nsmallest(SHOWN, filter(str.isprintable, seen()), key=rank)
