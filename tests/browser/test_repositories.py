"""Confirming a repository's commands, reading a check, and splitting a task."""

from selenium.webdriver import Keys

from tests.support.board import NEXT, Repository, make_task, make_workflow, step


def test_suggested_commands_are_confirmed_and_a_failed_check_shows_its_output(desktop, work):
    Repository(work.workspace).commit({"package.json": {}, "package-lock.json": {}})
    build = step("Build", auto="go", then=NEXT, requires_check=True)
    workflow = make_workflow(work, build, step("Done"), loop_cap=1)
    desktop.open(work, f"/board/{workflow['id']}").click("New task")
    desktop.fill("Title", "Add totals")
    desktop.click("Git repository")
    desktop.see("Run npm ci there first?")
    desktop.click("Commands")
    assert desktop.field("Set-up").get_property("value") == "npm ci"
    desktop.fill("Set-up", "echo installed")
    desktop.fill("Check", "echo '<b>2 failed</b>' | tr f F; false")
    desktop.click("Save")
    desktop.see("set up with echo installed")
    desktop.click("Create task")
    desktop.see("Looping, paused", ".task-card")
    desktop.see("Check failed", ".task-card")
    desktop.click_on(".task-card-title")
    desktop.click_on("[data-testid=task-commands] li:last-child button")
    desktop.see("<b>2 Failed</b>", ".command-output")
    desktop.check_accessibility()
    desktop.press(Keys.ESCAPE)
    desktop.click("History")
    desktop.see("Set-up passed")


def test_a_task_is_split_on_a_phone_and_a_wait_is_lifted(phone, work):
    task = make_task(work, step("Todo"), step("Done", complete_task_on_enter=True))
    phone.open(work, f"/board/task/{task.id}?tab=details").click("Task actions")
    phone.click("Split into subtasks")
    phone.fill("Subtask 1", "Schema")
    phone.fill("Subtask 2", "Form")
    phone.click_on(".subtask-part input[type=checkbox]")
    phone.click("Create subtasks")
    phone.see("0 of 2 finished")
    phone.see("After #", "[data-testid=subtasks]")
    phone.click_on("[data-testid=subtasks] li:last-child a")
    phone.click("Stop waiting")
    phone.see_no("Waits for #")


def test_a_gate_says_that_the_check_failed(phone, work):
    work.put("/repositories", path=str(Repository(work.workspace).path), check="false")
    steps = step("Build", auto="go", then=NEXT), step("Review"), step("Done")
    task = make_task(work, *steps, repository=str(work.workspace)).rests("Review")
    phone.open(work, f"/board/task/{task.id}").see("Waits for you", ".task-gate")
    assert "check failed" not in phone.text(".task-gate")
    work.post(f"{task.path}/commands", name="check")
    phone.see("Its check failed.", ".task-gate")
