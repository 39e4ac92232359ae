"""A profile with a given number of everything."""

from dataclasses import dataclass
from pathlib import Path

from tests.bench import board
from tests.support.agent import write_tree
from tests.support.board import Repository, Task, make_workflow, step

YEARLY = {"kind": "cron", "expr": "0 9 1 1 *"}


@dataclass
class Crowd:
    count: int
    ids: dict  # A value for each parameter that a route may need.
    repository: Repository
    sessions: list[str]
    history: str  # The id of a session to go on with.


def edits(count, text):
    return {f"folder{n % 100}/file{n}.txt": f"{text} {n}\n" * 20 for n in range(count)}


def fill(api, count, history):
    workflow, sessions = board.filled(api, count)[0], []
    for number in range(count):
        name = f"n{count}-{number}"
        project = api.post("/projects", name=name)
        api.post("/skills", name=name, description="When asked", instructions="Do it. " * 500)
        schedule = api.post("/schedules", name=name, prompt="Report.", timing=YEARLY)
        api.post("/workflows", name=name, steps=[{"name": f"Step {n}"} for n in range(5)])
        (folder := api.server.root / name).mkdir()
        api.post("/workspaces", path=str(folder))
        sessions.append(api.new_session(title=name)["id"])
        failed = api.ask(sessions[-1], "[status=400]")["run"]
    api.put("/memory/persona", text="A line about who I am.\n" * count)

    repository = Repository(folder)
    repository.commit(edits(10 * count, "A line"))
    task = Task(api, make_workflow(api, step("Work", auto="Go")), repository=str(folder)).rests()
    notes = {"notes.md": "A line of notes.\n" * 100 * count}
    for checkout in (Path(task["worktree"]), folder):
        write_tree(checkout, edits(count, "Changed") | notes)
    session = api.new_session(workspace=str(folder))
    attachment = api.request(
        "POST", f"/sessions/{session['id']}/attachments?name=a.txt", data=b"line\n" * 100 * count
    )
    ids = {
        "name": api.name,
        "session_id": session["id"],
        "attachment_id": attachment.json()["id"],
        "run_id": failed["id"],
        "project_id": project["id"],
        "schedule_id": schedule["id"],
        "skill_id": name,
        "task_id": task.id,
        "workflow_id": workflow["id"],
    }
    return Crowd(count, ids, repository, sessions, history)
