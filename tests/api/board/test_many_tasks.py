import os
import shutil
from concurrent.futures import ThreadPoolExecutor

from tests.support.agent import ask_anew
from tests.support.board import Task, make_workflow, step
from tests.support.waiting import until

TASKS = 80  # More than a profile has threads for requests.


def test_tasks_that_wait_for_their_repository_hold_no_thread(
    start_server, make_profile, repository, tmp_path
):
    slow_git, go = tmp_path / "bin/git", repository.path / ".git/go"
    slow_git.parent.mkdir()
    slow_git.write_text(
        "#!/bin/sh\n"
        f'case "$*" in *"worktree add"*) until [ -e {go} ]; do sleep 0.1; done;; esac\n'
        f'exec {shutil.which("git")} "$@"\n'
    )
    slow_git.chmod(0o755)
    server = start_server(env={"PATH": f"{slow_git.parent}:{os.environ['PATH']}"})
    busy, other = make_profile(server=server), make_profile(server=server)
    workflow = make_workflow(busy, step("Doing", auto="Begin."))
    with ThreadPoolExecutor(TASKS) as pool:
        try:
            folder = str(repository.path)
            tasks = [pool.submit(Task, busy, workflow, repository=folder) for _ in range(TASKS)]
            until(lambda: len(busy.get("/tasks", limit=TASKS)["tasks"]) == TASKS, 60)
            assert ask_anew(other, "Hello")["run"]["status"] == "completed"
            assert not any(task.done() for task in tasks)
        finally:
            go.touch()
    assert len({task.result().created["worktree"] for task in tasks} - {None}) == TASKS
