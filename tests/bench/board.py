"""A small and a large board."""

import itertools

from tests.bench import measure
from tests.bench.measure import median, timed_row


def filled(api, tasks):
    """A workflow of five steps with this many tasks spread over them."""
    steps = [{"name": f"Step {n}"} for n in range(5)]
    workflow = api.post("/workflows", name=f"{tasks} tasks", steps=steps)
    for number, step in zip(range(tasks), itertools.cycle(workflow["steps"])):
        task = api.post("/tasks", title=f"Task number {number}", workflow_id=workflow["id"])
        api.post(f"/tasks/{task['id']}/move", step_id=step["id"])
    return workflow, task


def run(server):
    for tasks in (10, 1000):
        time_board(server.main, tasks)


def time_board(api, tasks):
    workflow, task = filled(api, tasks)
    floor, steps = measure.floor(api), itertools.cycle(workflow["steps"])
    opening = median(lambda: api.get(f"/workflows/{workflow['id']}/board"))
    moving = median(lambda: api.post(f"/tasks/{task['id']}/move", step_id=next(steps)["id"]))
    timed_row(f"Open a board of {tasks:,} tasks", opening, floor)
    timed_row(f"Move one of {tasks:,} tasks", moving, floor)
