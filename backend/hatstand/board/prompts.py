"""The texts that the board sends to agents."""

import re
from collections.abc import Mapping, Sequence

from hatstand.board.workflows.model import Step, Workflow

LONGEST_EXCERPT = 2_000
MOST_FILES = 50
OUTPUT_START, OUTPUT_END = 3_000, 12_000  # Characters of a failed check's output.


def _fill(template: str, values: Mapping[str, str]) -> str:
    """In one pass, so that a title which looks like a placeholder stays as it is."""
    return re.sub("|".join(map(re.escape, values)), lambda found: values[found[0]], template)


def entry_prompt(
    workflow: Workflow,
    step: Step,
    *,
    task_id: str,
    title: str,
    description: str,
    entry_number: int,
    note: str = "",
) -> str:
    """A task without a description is described by its title."""
    description = description if description.strip() else title
    values = {"{task_id}": task_id, "{task_title}": title, "{step_entry_number}": str(entry_number)}
    own = _fill(step.prompt, {**values, "{{task_prompt}}": description})
    parts = [_fill(workflow.prompt, values), own if step.prompt.strip() else description, note]
    return joined(*parts)


def joined(*paragraphs: str | None) -> str:
    return "\n\n".join(text.strip() for text in paragraphs if text and text.strip())


def fenced(text: str, language: str = "text") -> str:
    """A code block that nothing in the text can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def failed_check(command: str, ending: str, output: str) -> str:
    if len(output) > OUTPUT_START + OUTPUT_END:
        output = f"{output[:OUTPUT_START]}\n[…]\n{output[-OUTPUT_END:]}"
    return joined(
        f"The check failed ({ending.rstrip('.')}), so this task has not moved on.",
        fenced(f"$ {command}\n{output}".rstrip(), ""),
        "Fix the cause, not the check. It runs again when you finish. If you had called "
        "step_complete or move_task, call it again.",
    )


def subtasks_finished(lines: Sequence[str]) -> str:
    return joined(
        "This task's subtasks have finished.",
        "\n".join(f"- {line}" for line in lines),
        "See that their work fits together, and finish this step.",
    )


def handoff_message(
    title: str,
    description: str,
    source_profile: str,
    summary: str | None,
    latest: Sequence[tuple[str, str]],
    files: Sequence[str],
) -> str:
    """`latest` holds the (role, text) of the source session's last messages, oldest first."""
    sections = [f"You are taking over the task “{title}” from {source_profile}.", description]
    if summary:
        sections.append(f"## Summary so far\n\n{summary}")
    if latest:
        sections.append("## Latest messages")
        sections += [f"**{role.title()}:** {_excerpt(text)}" for role, text in latest]
    if files:
        listed = [f"- {path}" for path in files[:MOST_FILES]]
        listed += [f"- and {len(files) - MOST_FILES} more"] if len(files) > MOST_FILES else []
        sections.append("## Changed files\n\n" + "\n".join(listed))
    return joined(*sections)


def _excerpt(text: str) -> str:
    return text if len(text) <= LONGEST_EXCERPT else f"{text[:LONGEST_EXCERPT]}…"
