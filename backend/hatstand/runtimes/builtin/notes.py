"""What the model is told of things that change: the clock, memory, plan mode and so on.

The first note on each topic stands in the system prompt. Later ones are appended to the
conversation and stay there, so a change never rewrites what was already sent.
"""

import difflib
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from hatstand.runtimes.builtin import clearing
from hatstand.runtimes.builtin.context import Context
from hatstand.sessions.notes import NotedMessage

TITLES = {
    "plan_mode": "Plan mode",
    "memory": "Your memory",
    "user": "About the user",
    "skills": "Skills (load one when it applies)",
    "project": "The workspace's instructions",
}
CLOCK = "clock"
EMPTY = "(none)"
OFF = "Off."
# How old the clock may be when the person writes, and while the agent works alone.
FRESH_SECONDS, STALE_SECONDS = 60, 600


@dataclass(frozen=True)
class Told:
    opening: str  # For the system prompt.
    opening_clock: str  # Kept apart, so that sessions can share a cache up to it.
    appended: dict[int, str]  # By the id of the message that they precede.


def told(messages: Sequence[NotedMessage]) -> Told:
    first: dict[str, str] = {}
    latest: dict[str, str] = {}
    appended: dict[int, str] = {}
    for message in messages:
        lines = []
        for topic, text in message.notes.items():
            if topic not in first and (topic in TITLES or topic == CLOCK):
                first[topic] = text
            elif topic != clearing.TOPIC:
                lines.append(
                    _change(TITLES[topic], latest[topic], text) if topic in TITLES else text
                )
            latest[topic] = text
        if lines:
            appended[message.id] = "\n\n".join(lines)
    sections = (
        f"# {title}\n{first[topic]}"
        for topic, title in TITLES.items()
        if first.get(topic, EMPTY) not in (EMPTY, OFF)
    )
    return Told("\n\n".join(sections), first.get(CLOCK, ""), appended)


def due(context: Context, facts: Mapping[str, str], zone: ZoneInfo) -> dict[str, str]:
    """The notes that bring the model up to date. `facts` has a text for each topic."""
    latest = {topic: (text, each) for each in context.noted for topic, text in each.notes.items()}
    notes = {topic: text for topic, text in facts.items() if latest.get(topic, ("",))[0] != text}
    is_asked = any(each.role == "user" for each in context.messages[-1:])
    text, message = latest.get(CLOCK, ("", None))
    age = time.time() - message.created_at if message else 0
    if f"({zone})" not in text or age >= (FRESH_SECONDS if is_asked else STALE_SECONDS):
        notes[CLOCK] = f"It is {datetime.now(zone):%A, %Y-%m-%d %H:%M %z} ({zone})."
    return notes


def _change(title: str, before: str, after: str) -> str:
    lines = difflib.unified_diff(before.splitlines(), after.splitlines(), n=0, lineterm="")
    diff = "\n".join(list(lines)[2:])
    return f"{title}, changed:\n{diff}" if len(diff) < len(after) / 2 else f"{title}, now:\n{after}"
