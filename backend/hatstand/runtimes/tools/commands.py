"""Running commands in the session's sandbox, and looking after those left in the background."""

import asyncio
import codecs
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from hatstand.runtimes.guest_reach import commands_are_confined
from hatstand.runtimes.tools.tool import Action, Consent, Result, ToolContext, tool
from hatstand.sandbox import availability, explaining
from hatstand.sandbox.jobs import Job
from hatstand.sandbox.launcher import Launcher
from hatstand.sandbox.output import RESET, without_colour
from hatstand.sandbox.plans import SessionPlan
from hatstand.sessions import attachments

MAX_SECONDS = 3600
NOTE_ROOM = 100
LIVE_CHARACTERS = 16_000
QUICK_BYTES = 8192  # More output than this is tidied off the agents' loop.
FIRST_LOOK_SECONDS = 0.3  # A job that fails at once is reported at once.


@dataclass
class Command:
    command: str
    timeout: Annotated[float, Field(description="In seconds; 120 by default.")] = 120
    background: Annotated[bool, Field(description="For servers and long jobs.")] = False


@dataclass
class JobReading:
    id: int
    wait: Annotated[float, Field(description="Seconds to wait for it to end first.")] = 0


@dataclass
class JobStopping:
    id: int


@tool(
    Command,
    "command",
    toolset="terminal",
    asks="unless_auto",
    writes=True,
    network=True,
    quick=True,
    sandboxed=commands_are_confined,
)
def shell(context: ToolContext, arguments: Command) -> Action:
    """Run a bash command in the workspace, without input. Nothing it starts outlives it, unless
    background is true: then it goes on as a job, with no timeout."""
    turn, script = context.turn, arguments.command

    async def run() -> Result:
        plan = SessionPlan(
            session_id=context.turn.root_id,
            workspace=turn.workspace,
            repository=turn.repository,
            attachments=attachments.folder(context.profiles.home, context.turn.root_id),
        )
        job = await context.service(Launcher).run(
            context.profile,
            plan,
            script,
            background=arguments.background,
            attachments=context.attachments,
        )
        job.run_id = turn.run_id
        if arguments.background:
            await asyncio.wait([job.ended], timeout=FIRST_LOOK_SECONDS)
            return await _report(context, job)
        seconds = min(arguments.timeout, MAX_SECONDS) if arguments.timeout > 0 else Command.timeout
        job.on_output = show_output = _live_output(context, job)
        try:
            if not await job.wait(seconds):
                await job.stop(f"The command timed out after {seconds:g} seconds and was stopped.")
        except asyncio.CancelledError:
            show_output()
            job.on_output = lambda: None
            await job.stop("It was stopped.")
            raise
        return await _report(context, job)

    if problem := availability.problem():
        warning = f"There is no sandbox: {problem}. This command can reach all of your files."
        consent = Consent(title="Run a command", grant=None, command=script, warning=warning)
        return Action(run, consent, asks="always")
    title = "Start a background job" if arguments.background else "Run a command"
    covers = "every command in the sandbox"
    return Action(run, Consent(title=title, grant="shell", covers=covers, command=script))


@tool(JobReading, "id", toolset="terminal")
def read_job(context: ToolContext, arguments: JobReading) -> Action:
    """Get a background job's status, and what it has printed since you last looked."""

    async def run() -> Result:
        job = context.service(Launcher).job(context.turn.root_id, arguments.id)
        await job.wait(min(arguments.wait, MAX_SECONDS) if arguments.wait > 0 else 0)
        return await _report(context, job)

    return Action(run)


@tool(JobStopping, "id", toolset="terminal")
def stop_job(context: ToolContext, arguments: JobStopping) -> Action:
    """Stop a background job and all that it started."""

    async def run() -> Result:
        job = context.service(Launcher).job(context.turn.root_id, arguments.id)
        await job.stop("The agent stopped it.")
        return await _report(context, job)

    return Action(run)


def _live_output(context: ToolContext, job: Job) -> Callable[[], None]:
    decoder, shown_to = codecs.getincrementaldecoder("utf-8")("replace"), 0

    def show() -> None:
        nonlocal shown_to
        text, shown_to = decoder.decode(job.output.since(shown_to)), job.output.size
        if text:  # Masked before it is cut, or the cut could go through a key.
            context.host.tool_output(context.call_id, context.mask(text)[-LIVE_CHARACTERS:])

    return show


async def _report(context: ToolContext, job: Job) -> Result:
    """What the job has printed since its last report, then how it stands."""
    notes, job.notes = [*job.notes, *job.process.notes()], []
    ending = job.ending
    if job.id and job.status == "running":
        ending = f"Job {job.id} is running. Use read_job to see more, and stop_job to end it."
    elif job.id:
        ending = f"Job {job.id} has ended. {ending[:1].upper()}{ending[1:]}".strip()
    room = context.longest - len("".join([*notes, ending])) - 3 * NOTE_ROOM
    output, start, job.read_to = job.output.copy(), job.read_to, job.output.size
    failed = job.status == "failed" or (job.status == "stopped" and not job.id)

    def texts() -> list[str]:
        return [
            output.text(room, context.mask, start=start, colour=each).rstrip()
            for each in (False, True)
        ]

    text, coloured = texts() if output.size < QUICK_BYTES else await asyncio.to_thread(texts)
    if job.process.sandbox:
        notes += explaining.about_output(text)
    remarks = "\n".join(f"[{note}]" for note in (*notes, ending) if note)
    has_colour = coloured != without_colour(coloured)
    return Result(
        "\n".join(filter(None, (text, remarks))) or "(no output)",
        failed=failed,
        shown=f"{coloured}\n{RESET}{remarks}" if has_colour else None,
    )
