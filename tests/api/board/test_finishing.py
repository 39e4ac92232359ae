"""What Commit takes, whether finished work is merged, and many tasks in one repository."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from hatstand.api.wsgi import REQUEST_THREADS
from tests.support.board import Task, make_task, make_workflow, step
from tests.support.waiting import until


@pytest.mark.parametrize("file", [".config/git/ignore", "named-in-the-settings"])
def test_commit_leaves_out_what_the_persons_own_git_ignores(a, server, repository, file):
    ignores, settings = server.user_home / file, server.user_home / ".gitconfig"
    ignores.parent.mkdir(parents=True, exist_ok=True)
    ignores.write_text(".env.local\n")
    settings.write_text("" if "/" in file else f"[core]\nexcludesFile = ~/{file}\n")
    try:
        task = make_task(a, step("One", auto="go"), repository=str(repository.path)).rests()
        for name in (".env.local", "new.txt"):
            Path(task["worktree"], name).write_text("text\n")
        assert [each["path"] for each in a.get(f"{task.path}/changes")["files"]] == ["new.txt"]
        commit = a.post(f"{task.path}/commit")["commit"]
    finally:
        ignores.unlink()
        settings.unlink()
    assert repository.git("show", "--name-only", "--format=", commit) == "new.txt"


@pytest.mark.parametrize("merger", ["hatstand", "own git"])
def test_a_finished_task_says_whether_its_work_is_merged(a, repository, merger):
    steps = step("One", auto="go"), step("Done", complete_task_on_enter=True)
    task = make_task(a, *steps, repository=str(repository.path)).rests()
    Path(task["worktree"], "new.txt").write_text("text\n")
    a.post(f"{task.path}/commit")
    task.move("Done")
    until(lambda: task["unmerged"] is True)
    if merger == "hatstand":
        a.post(f"{task.path}/merge")
    else:
        repository.git("merge", task["branch"])
        a.get(f"{task.path}/changes")
    until(lambda: task["unmerged"] is False)


def test_tasks_that_wait_for_their_repository_hold_no_request_thread(a, repository):
    """Git waits for the lock of its own reference, which holds up the first worktree."""
    count, workflow = REQUEST_THREADS + 4, make_workflow(a, step("One", auto="go"))
    first = Task(
        a, make_workflow(a, step("Todo"), step("One", auto="go")), repository=str(repository.path)
    )
    repository.git("config", "core.filesRefLockTimeout", "-1")
    lock = repository.path / f".git/refs/heads/{first['branch']}.lock"
    lock.parent.mkdir()
    lock.touch()
    with ThreadPoolExecutor(count + 1) as pool:
        try:
            pool.submit(first.move, "One")
            made = [
                pool.submit(Task, a, workflow, repository=str(repository.path))
                for _ in range(count)
            ]
            step_id = workflow["steps"][0]["id"]
            until(lambda: len(a.get("/tasks", step_id=step_id, limit=100)["tasks"]) == count)
        finally:
            lock.unlink()
    worktrees = {each.result().created["worktree"] for each in made}
    assert len(worktrees) == count
    assert all(Path(each, "readme.txt").exists() for each in worktrees)
