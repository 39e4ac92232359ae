"""Server-wide limits on external agents, read from the server's environment."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from hatstand.errors import Invalid

START = "HATSTAND_AGENT_START_SECONDS"
FIRST_WORD = "HATSTAND_AGENT_FIRST_WORD_SECONDS"
SILENCE = "HATSTAND_AGENT_SILENCE_SECONDS"

Patience = tuple[float, str]  # Seconds of silence, and the variable that allows more.


@dataclass(frozen=True)
class Limits:
    processes: int
    idle_seconds: float
    start_seconds: float
    first_word_seconds: float
    silence_seconds: float


def read_limits(shell: Mapping[str, str]) -> Limits:
    def positive(name: str, default: float) -> float:
        try:
            value = float(shell.get(name) or default)
        except ValueError:
            value = math.nan
        if not 0 < value < math.inf:
            raise Invalid(f"{name} must be a number above zero.")
        return value

    return Limits(
        processes=math.ceil(positive("HATSTAND_MAX_AGENTS", 8)),
        idle_seconds=positive("HATSTAND_AGENT_IDLE_SECONDS", 600),
        start_seconds=positive(START, 30),
        # Whoever set the limit on silence knows their model, so it then holds from the start.
        first_word_seconds=positive(FIRST_WORD, positive(SILENCE, 90)),
        silence_seconds=positive(SILENCE, 300),
    )
