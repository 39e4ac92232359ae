"""The system prompt."""

from collections.abc import Sequence

from hatstand.runtimes.builtin.tools.tool import Bench, Tool
from hatstand.storage.files import read_text


def instructions(bench: Bench, tools: Sequence[Tool]) -> str:
    persona = read_text(bench.turn.profile.folder / "SOUL.md").strip()
    return f"{persona or 'You are a capable assistant.'}\n\nWorkspace: {bench.turn.workspace}"
