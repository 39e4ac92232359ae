"""What makes a workflow invalid, and what in a valid one Hatstand does not run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from hatstand.board.workflows.model import ACTIONS, MOVES, Assignable, Step, Workflow
from hatstand.errors import Invalid

FOREIGN_TOOL = re.compile(r"\b\w+_kandev\b")
ALIASES = ("step_complete_kandev", "move_task_kandev")
SILENT_WHEN_FALSE = ("disable_unclassified_fallback",)
REFERENCE_FIELDS = ("agent_name", "model", "mode", "config_options")


@dataclass(frozen=True)
class Unsupported:
    kind: Literal["event", "action", "field", "tool", "guard"]
    name: str
    location: str


def validate(workflow: Workflow) -> None:
    """Raise `Invalid`, naming the step at fault."""
    for find_problems in (_clashes, _broken_references, _feeder_cycles):
        for step in workflow.steps:
            for problem in find_problems(workflow, step):
                raise Invalid(f"Step “{step.name}” of “{workflow.name}” {problem}.", "steps")


def _clashes(workflow: Workflow, step: Step) -> Iterator[str]:
    for other in workflow.steps:
        if other is step:
            return
        if other.name == step.name:
            yield "has the name of another step"
        if other.position == step.position:
            yield f"repeats the position {step.position} of “{other.name}”"
        if other.id == step.id:
            yield f"repeats the id of “{other.name}”"


def _broken_references(workflow: Workflow, step: Step) -> Iterator[str]:
    positions = [other.position for other in workflow.steps]
    for event, actions in step.events.items():
        for action in (a for a in actions if a["type"] in ACTIONS.get(event, ())):
            config = action.get("config", {})
            position, mode = config.get("step_position"), config.get("mode")
            if action["type"] == "move_to_step" and type(position) is not int:
                yield "has a move_to_step without a whole number as config.step_position"
            if action["type"] == "move_to_step" and position not in positions:
                yield f"moves to position {position}, which no step has"
            if action["type"] == "set_session_mode" and not (isinstance(mode, str) and mode):
                yield "has a set_session_mode without config.mode"
    if step.pull_from_step_position not in (None, *positions):
        yield f"pulls from position {step.pull_from_step_position}, which no step has"
    if step.session_target and step.assigned:
        yield "has both a session_target and a profile"
    if step.session_target and step.session_target["kind"] == "step":
        position = step.session_target.get("step_position")
        earlier = [s.position for s in workflow.steps if s.position < step.position and s.assigned]
        if position not in earlier:
            yield "has a session_target that is not an earlier step with a profile"


def _feeder_cycles(workflow: Workflow, step: Step) -> Iterator[str]:
    feeders = {other.position: other.pull_from_step_position for other in workflow.steps}
    position = step.pull_from_step_position
    for _ in feeders:
        if position == step.position:
            yield "is in a cycle of feeders"
        position = None if position is None else feeders[position]


def unsupported(workflow: Workflow) -> list[Unsupported]:
    """These are kept for export. A guarded move waits for approval; the rest never run."""
    found = [item for part in workflow.assignables for item in _foreign(workflow, part)]
    for step in workflow.steps:
        for event, actions in step.events.items():
            location = f"{workflow.location(step)} › {event}"
            if event not in ACTIONS:
                found.append(Unsupported("event", event, workflow.location(step)))
            for action in actions:
                if not any(action["type"] in types for types in _types_to_check(event)):
                    found.append(Unsupported("action", action["type"], location))
                elif action["type"] in MOVES and "if" in action.get("config", {}):
                    found.append(Unsupported("guard", "config.if", location))
                found += [
                    Unsupported("field", name, location)
                    for name in action
                    if name not in ("type", "config")
                ]
    return found


def _types_to_check(event: str) -> list[tuple[str, ...]]:
    """Under an unknown event, an action is only worth its own line if it is unknown too."""
    return [ACTIONS[event]] if event in ACTIONS else list(ACTIONS.values())


def _foreign(workflow: Workflow, part: Assignable) -> Iterator[Unsupported]:
    location = workflow.location(part)
    for name, value in part.extras.items():
        if not (name in SILENT_WHEN_FALSE and value is False):
            yield Unsupported("field", name, location)
    for name in part.agent_profile or ():
        if name not in REFERENCE_FIELDS:
            yield Unsupported("field", f"agent_profile.{name}", location)
    for tool in dict.fromkeys(FOREIGN_TOOL.findall(part.prompt)):
        if tool not in ALIASES:
            yield Unsupported("tool", tool, location)


def warnings(workflow: Workflow) -> list[str]:
    """Settings that are valid but have no effect."""
    found = []
    for step in workflow.steps:
        location = workflow.location(step)
        if step.pull_from_step_position is not None and not step.wip_limit:
            found.append(f"{location}: it pulls from its feeder only once it has a WIP limit.")
        if step.complete_task_on_enter and not workflow.completes(step):
            found.append(f"{location}: complete_task_on_enter acts on the last step only.")
    return found
