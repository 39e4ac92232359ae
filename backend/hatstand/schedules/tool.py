"""The tool with which an agent creates a job. The job belongs to the profile of its session."""

import asyncio
from collections.abc import Callable
from datetime import datetime
from typing import Any

from hatstand.errors import Invalid
from hatstand.profiles.profile import Profile
from hatstand.runtimes.protocol import HostTool
from hatstand.schedules.store import Job
from hatstand.schedules.timing import Timing
from hatstand.sessions.records import Session

KINDS = {"cron": "cron", "minutes": "interval", "at": "once"}
DESCRIPTION = "Run a prompt later in a new session. Give one of cron, minutes, at."
PARAMETERS = {
    "type": "object",
    "properties": {
        "name": {"type": "string"},
        "prompt": {"type": "string", "description": "Self-contained"},
        "cron": {"type": "string", "description": "5 fields, local time"},
        "minutes": {"type": "integer", "description": "Repeat interval"},
        "at": {"type": "string", "description": "Once, ISO 8601"},
    },
    "required": ["name", "prompt"],
}


def scheduling_tool(session: Session, profile: Profile, create: Callable[[Job], Job]) -> HostTool:
    async def call(arguments: dict[str, Any]) -> str:
        kinds = [kind for key, kind in KINDS.items() if arguments.get(key)]
        if len(kinds) != 1:
            raise Invalid("Give exactly one of cron, minutes and at.")
        name, prompt = (str(arguments.get(key) or "").strip() for key in ("name", "prompt"))
        if not (name and prompt):
            raise Invalid("Give a name and a prompt.")
        job = Job(
            profile=profile.name,
            name=profile.mask(name)[:200],
            prompt=profile.mask(prompt),
            timing=Timing.parse(kinds[0], *map(arguments.get, KINDS)),
            workspace=session.workspace if "workspace" in session.overrides else None,
        )
        job = await asyncio.to_thread(create, job)
        first = datetime.fromtimestamp(job.next_run_at or 0, profile.timezone)
        return (
            f"Scheduled: {job.timing.describe(profile.timezone)}. "
            f"The first run is at {first:%Y-%m-%d %H:%M} ({profile.timezone.key})."
        )

    return HostTool("schedule", DESCRIPTION, PARAMETERS, call, needs_approval=True)
