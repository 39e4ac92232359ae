"""Messages that Hatstand words for a person, such as their review comments."""

from hatstand.board.rules import is_open
from hatstand.board.tasks.lifecycle.live_task import LiveTask
from hatstand.errors import Conflict
from hatstand.runs.store import Run
from hatstand.sessions.records import Session


def leader(task: LiveTask) -> Session:
    task.read_active()
    if not ((primary := task.primary) and is_open(primary)):
        raise Conflict("No agent leads this task. Add one first.")
    return primary


def tell_agent(task: LiveTask, text: str) -> Run:
    """It goes as if they had typed it, so a gate can pass it to the step that does rework."""
    return task.services.runs.send(leader(task).id, task.services.runtimes.profiles.mask(text))
