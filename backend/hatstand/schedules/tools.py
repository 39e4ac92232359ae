"""The tool with which an agent creates a job. The job belongs to the profile of its session."""

import asyncio
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from pydantic import Field

from hatstand.errors import Invalid
from hatstand.runtimes.tools.tool import Action, Result, ToolContext, tool
from hatstand.schedules.service import Schedules
from hatstand.schedules.store import Job
from hatstand.schedules.timing import Timing


@dataclass
class Scheduling:
    name: str
    prompt: Annotated[str, Field(description="Self-contained")]
    cron: Annotated[str, Field(description="5 fields, local time")] = ""
    minutes: Annotated[int, Field(description="Repeat interval")] = 0
    at: Annotated[str, Field(description="Once, ISO 8601")] = ""


def _is_attended(context: ToolContext) -> bool:
    """Schedules, tasks and subagents create no schedules, or these could multiply unseen."""
    return not (context.session.schedule_id or context.session.task_id or context.turn.parent_id)


@tool(
    Scheduling,
    toolset="cronjob",
    asks="always",
    writes=True,
    external=True,
    when=_is_attended,
)
def schedule(context: ToolContext, arguments: Scheduling) -> Action:
    """Run a prompt later in a new session. Give one of cron, minutes, at."""
    profile, session = context.turn.profile, context.session
    times = {"cron": arguments.cron, "interval": arguments.minutes, "once": arguments.at}
    kinds = [kind for kind, value in times.items() if value]
    if len(kinds) != 1:
        raise Invalid("Give exactly one of cron, minutes and at.")
    name, prompt = arguments.name.strip(), arguments.prompt.strip()
    if not (name and prompt):
        raise Invalid("Give a name and a prompt.")

    def create() -> Result:
        job = Job(
            profile=profile.name,
            name=profile.mask(name)[:200],
            prompt=profile.mask(prompt),
            timing=Timing.parse(kinds[0], arguments.cron, arguments.minutes, arguments.at),
            workspace=session.workspace if "workspace" in session.overrides else None,
        )
        job = context.service(Schedules).create(job)
        first = datetime.fromtimestamp(job.next_run_at or 0, profile.timezone)
        return Result(
            f"Scheduled: {job.timing.describe(profile.timezone)}. "
            f"The first run is at {first:%Y-%m-%d %H:%M} ({profile.timezone.key})."
        )

    return Action(lambda: asyncio.to_thread(create))


@dataclass
class Nothing:
    pass


def _is_scheduled(context: ToolContext) -> bool:
    return context.session.schedule_id is not None and not context.turn.parent_id


@tool(Nothing, toolset=None, external=True, when=_is_scheduled)
def nothing_to_report(context: ToolContext, arguments: Nothing) -> Action:
    """This run is scheduled. Call this if there is no news, so that the user is not disturbed."""

    async def run() -> Result:
        return Result("The user will not be notified of this run.")

    return Action(run)
