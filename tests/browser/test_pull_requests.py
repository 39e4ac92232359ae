"""From an issue to a merged pull request, in the page."""

from pathlib import Path

from selenium.webdriver import Keys

from tests.support.board import NEXT, Repository, make_task, make_workflow, step
from tests.support.fake_forge import FakeGitHub
from tests.support.server import unique

CODE = "def sign_in(user):\n    token = issue(user)\n    store(token)\n    return redirect('/')\n"
ISSUE = "On Safari, signing in leads back to the form.\n\n1. Open /login\n2. Sign in <b>twice</b>"


def test_an_issue_is_read_reviewed_pushed_and_merged(phone, make_profile, tmp_path, request):
    tab = phone
    forge = FakeGitHub(tmp_path / "forge")
    request.addfinalizer(forge.stop)
    forge.others_push("main", {"login.py": CODE})
    clone = forge.clone(tmp_path / "shop")
    dev = make_profile(unique("dev"), {"workspace": str(clone.path)})
    steps = step("Build", auto="[say=I have fixed the cookie.]", then=NEXT), step("Review")
    workflow = make_workflow(dev, *steps, step("Done", complete_task_on_enter=True))

    tab.open(dev, "/settings/forge").field("Forge").send_keys("GitHub")
    tab.fill("Address", forge.url)
    tab.fill("Token", forge.token)
    assert forge.token not in tab.run("return JSON.stringify([localStorage, sessionStorage])")
    tab.click("Save")
    tab.see("Watch a label")
    tab.click("Test")
    tab.see("as me")
    tab.screenshot("forge-settings")

    tab.open(dev, f"/board/{workflow['id']}").click("New task")
    tab.fill("Title", forge.add_issue("Login loops on Safari", ISSUE))
    tab.click("Git repository")
    tab.click("Create task")
    tab.click("Login loops on Safari")
    tab.see("Sign in <b>twice</b>", ".task-main")
    tab.screenshot("issue-task")
    tab.click("Approve")
    tab.see("I have fixed the cookie.", "[data-role=assistant]")
    [card] = dev.get("/tasks", workflow_id=workflow["id"])["tasks"]
    worktree = Repository(dev.get(f"/tasks/{card['id']}")["worktree"])
    worktree.commit({"login.py": CODE.replace("store(token)", "store(token, same_site='None')")})

    tab.click("Changes")
    tab.until(lambda: tab.all(".diff-pick"))[0].send_keys(
        Keys.DOWN, Keys.DOWN, Keys.DOWN, Keys.ENTER
    )
    tab.fill("Comment", "Lax is enough here.")
    tab.reload()
    tab.click("Add comment")
    tab.see("Lax is enough", ".diff-line.added + .review-comment:not(form)")
    tab.see_no("Add comment")
    tab.click_on(".diff-line.removed span")
    tab.screenshot("review")
    tab.check_accessibility()
    tab.click("Cancel")
    tab.click("Send to the agent")
    tab.see("Review comments on your changes", "[data-role=assistant]")

    tab.click("Changes")
    tab.click("Pull request")
    tab.control("Push and open")
    tab.screenshot("open-pull-request")
    tab.click("Push and open")
    tab.see("No checks, reviews or comments yet.")
    forge.checks = {"lint": ("success", ""), "tests (3.12)": ("failure", "FAILED test_login")}
    forge.pulls[0].verdicts = [("reviewer", False)]
    forge.pulls[0].comment("This needs a test.", "login.py", 3)
    forge.pulls[0].comment("Coverage is unchanged.")
    tab.click("Ask GitHub now")
    tab.see("This needs a test.")
    tab.screenshot("pull-request")
    tab.check_accessibility()
    tab.click("Back")
    tab.see("Checks failed", ".task-card")
    tab.screenshot("pull-request-card")

    tab.open(dev, f"/board/task/{card['id']}?tab=pull").click("Send to the agent")
    tab.click_on("dialog .choice:last-child input")
    tab.screenshot("send-back")
    tab.click("Send")
    tab.see("FAILED test_login", "[data-role=assistant]")
    assert "Coverage" not in tab.text()
    tab.until(lambda: not dev.get(f"/tasks/{card['id']}")["run_status"])
    tab.click("PR")
    tab.click("Merge")
    tab.see("A check has failed.", "dialog")
    tab.click("Merge", "dialog button")
    tab.click("History")
    tab.see("as its pull request was merged")


def test_a_long_diff_opens_around_its_comments(desktop, work):
    Repository(work.workspace)
    task = make_task(work, step("Build", auto="Go"), repository=str(work.workspace)).rests()
    Path(task["worktree"], "long.txt").write_text("".join(f"row {n}.\n" for n in range(1, 501)))
    work.post(f"{task.path}/review-comments", path="long.txt", line=400, text="Why?")
    desktop.open(work, f"/board/task/{task.id}?tab=changes").see("row 399.")
    assert "row 300." not in desktop.text() and "row 500." not in desktop.text()
    desktop.click("lines between")
    desktop.see("row 300.")
    desktop.click("lines left")
    desktop.see("row 500.")
    assert len(desktop.all(".diff-line.added")) == 500
