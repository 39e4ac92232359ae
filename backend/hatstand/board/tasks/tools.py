"""The two tools with which an agent steers its task. Both take effect when its turn ends."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from hatstand.board import rules
from hatstand.board.tasks import store
from hatstand.board.tasks.desk import Desk
from hatstand.board.tasks.records import Signal, Task
from hatstand.board.workflows.model import Step, Workflow
from hatstand.errors import Conflict, Invalid
from hatstand.runs.store import Run
from hatstand.runtimes.protocol import HostTool

LONGEST_TEXT = 50_000

Arguments = dict[str, str]
Handler = Callable[[Workflow, Step, Signal, Arguments], tuple[Signal, str]]


def step_tools(desk: Desk, task: Task, run: Run) -> tuple[HostTool, ...]:
    """The same two in every step, since an external agent restarts when its tools change."""
    workflow = desk.locate(task)[0]

    def tool(name: str, about: str, handler: Handler, **parameters: str) -> HostTool:
        async def call(arguments: dict[str, Any]) -> str:
            texts = {key: _text(arguments, key) for key in parameters}
            return await asyncio.to_thread(_signal, desk, task.id, run, handler, texts)

        schema = {
            "type": "object",
            "properties": {k: {"type": "string", "description": v} for k, v in parameters.items()},
            "required": list(parameters)[:1],
        }
        return HostTool(name, about, schema, call, aliases=(f"{name}_kandev",))

    return (
        tool(
            "step_complete",
            "Report that the work of this task's present step is done. "
            "The task moves on when your turn ends. Do not call it while you have a question.",
            _step_complete,
            summary="What you did, for the task's history.",
            handoff="What the next agent must know. It is added to that agent's prompt.",
            blockers="Anything that is still in the way, for the person who reads the history.",
        ),
        tool(
            "move_task",
            "Send this task to another step when your turn ends, instead of the usual next one.",
            _move_task,
            step=f"The name of the step: one of {_names(workflow)}.",
            note="Why, and what to do there. It is added to the next prompt.",
        ),
    )


def _names(workflow: Workflow) -> str:
    return ", ".join(f"“{step.name}”" for step in workflow.steps)


def _plain(name: str) -> str:
    """A name pasted from a web page may hold spaces that a model does not write back."""
    return " ".join(name.casefold().split())


def _text(arguments: dict[str, Any], name: str) -> str:
    value = arguments.get(name) or ""
    text = "\n".join(map(str, value)) if isinstance(value, list) else str(value)
    if len(text) > LONGEST_TEXT:
        raise Invalid(f"{name} may hold at most {LONGEST_TEXT:,} characters.")
    return text.strip()


def _signal(desk: Desk, task_id: str, run: Run, handler: Handler, arguments: Arguments) -> str:
    mask = desk.runtimes.usable_profile(run.profile).mask  # The text goes to another profile.
    with desk.db.write() as tx:
        task = store.get(tx, task_id)
        if task.run_id != run.id:
            raise Conflict("Refused: only the task's primary session can complete or move it.")
        masked = {name: mask(text) for name, text in arguments.items()}
        signal, reply = handler(*desk.locate(task), task.signal or Signal(), masked)
        desk.update(tx, task, signal=signal)
    return reply


def _step_complete(
    workflow: Workflow, step: Step, signal: Signal, arguments: Arguments
) -> tuple[Signal, str]:
    signal = replace(
        signal,
        completed=True,
        summary=arguments["summary"],
        blockers=arguments["blockers"],
        note=arguments["handoff"] or signal.note,
    )
    if signal.step_id or rules.event_move(workflow, step, "on_turn_complete"):
        return signal, "Recorded. End your turn now."
    return signal, f"Recorded. The task stays in “{step.name}” until a person moves it."


def _move_task(
    workflow: Workflow, step: Step, signal: Signal, arguments: Arguments
) -> tuple[Signal, str]:
    if step.is_gate:
        raise Conflict(f"Refused: “{step.name}” is a human gate. Only a person moves a task on.")
    wanted = arguments["step"].strip('“”"')
    exact = [each for each in workflow.steps if wanted in (each.name, each.id)]
    alike = [each for each in workflow.steps if _plain(each.name) == _plain(wanted)]
    if not (exact or alike):
        raise Invalid(f"No step is called “{wanted}”. The steps are {_names(workflow)}.")
    destination = (exact or alike)[0]
    if destination is step:
        raise Invalid(f"The task is already in “{step.name}”.")
    signal = replace(signal, step_id=destination.id, note=arguments["note"] or signal.note)
    waits = rules.requested_move(workflow, step, destination).needs_approval
    when = "once a person approves" if waits else "when your turn ends"
    return signal, f"The task moves to “{destination.name}” {when}. End your turn now."
