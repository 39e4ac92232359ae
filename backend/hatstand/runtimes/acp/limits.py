"""Server-wide limits on external agents, read from the server's environment."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from hatstand.errors import Invalid


@dataclass(frozen=True)
class Limits:
    processes: int
    idle_seconds: float
    start_seconds: float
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
        start_seconds=positive("HATSTAND_AGENT_START_SECONDS", 30),
        silence_seconds=positive("HATSTAND_AGENT_SILENCE_SECONDS", 300),
    )
