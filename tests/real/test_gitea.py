"""From an issue to Done against a real Gitea. The model is the scripted one."""

import pytest

from tests.real.gitea import Gitea
from tests.support.agent import call
from tests.support.board import BACK, NEXT, Repository, Task, make_workflow, step
from tests.support.waiting import until

REPO = "/repos/dev/shop"


@pytest.fixture
def gitea(tmp_path):
    gitea = Gitea(tmp_path / "gitea")
    yield gitea
    gitea.stop()


class IssueTask(Task):
    def __init__(self, client, workflow, made):
        self.client, self.id, self.path = client, made["id"], f"/tasks/{made['id']}"
        self.step_ids = {each["name"]: each["id"] for each in workflow["steps"]}


def commits(word):
    return call(
        "shell", command=f"echo {word} > greeting.txt && git add . && git commit -qm {word}"
    )


def test_from_an_issue_to_done(gitea, make_profile, tmp_path):
    gitea.call("dev", "POST", "/user/repos", name="shop", private=True)
    gitea.call("dev", "PUT", f"{REPO}/collaborators/reviewer", permission="write")
    clone = Repository(tmp_path / "shop")
    clone.commit(
        {
            ".gitignore": "installed/\n",
            # The scripted model does what the check's output tells it to.
            "check.sh": "cd installed && ! grep helo ../greeting.txt || ! cat ../advice\n",
            "advice": commits("hello"),
        }
    )
    signed_in = gitea.url.replace("://", f"://dev:{gitea.tokens['dev']}@")
    clone.git("-c", "http.proxy=", "push", f"{signed_in}/dev/shop.git", "main")
    clone.git("remote", "add", "origin", f"{gitea.url}/dev/shop.git")
    forge = {"type": "gitea", "url": gitea.url, "token": "${FORGE_TOKEN}"}
    config = {"forge": forge, "tool_approval": "auto"}
    dev = make_profile(config=config, env={"FORGE_TOKEN": gitea.tokens["dev"]})
    assert dev.post("/forge/check")["user"] == "dev"
    dev.put("/repositories", path=str(clone.path), setup="mkdir installed", check="sh check.sh")

    # An issue becomes a task, which waits for a person.
    label = gitea.call("dev", "POST", f"{REPO}/labels", name="agent", color="#00aabb")["id"]
    ticket = gitea.call("reviewer", "POST", f"{REPO}/issues", title="Greet", body=commits("helo"))
    for title in ("Two", "Three", "Four"):
        gitea.call("dev", "POST", f"{REPO}/issues", title=title, labels=[label])
    workflow = make_workflow(
        dev,
        step("Build", auto="", then=NEXT, requires_check=True),
        step("Review", events={"on_turn_start": [BACK]}),
        step("Done", complete_task_on_enter=True),
    )
    place = {"workflow_id": workflow["id"], "repository": str(clone.path)}
    for name in ("no such label", "agent"):
        assert dev.post("/issue-watches", label=name, **place)["problem"] is None
        found = dev.get("/tasks", workflow_id=workflow["id"])["tasks"]
        assert len(found) == (3 if name == "agent" else 0)
    task = IssueTask(dev, workflow, dev.post("/issue-tasks", url=ticket["html_url"], **place))
    assert task.sessions() == []

    # Set-up runs, the check fails, and the agent mends that.
    task.decide("gate")
    worktree = Repository(task.rests("Review")["worktree"])
    assert (worktree.path / "installed").is_dir()
    assert worktree.git("log", "--format=%s", "main..").split() == ["hello", "helo"]

    def rework(path, **body):
        dev.finished(dev.post(path, **body)["id"])
        task.rests("Review")
        return (worktree.path / "greeting.txt").read_text().strip()

    comments, pull = f"{task.path}/review-comments", f"{task.path}/pull-request"
    dev.post(comments, path="greeting.txt", line=1, text=commits("Hello"))
    assert rework(f"{comments}/send") == "Hello"

    # The pull request gets a failing check and a review.
    opened = dev.post(pull)["pull"]
    there = f"{REPO}/pulls/{opened['number']}"
    assert gitea.call("dev", "GET", there)["body"].endswith("- Hello\n\nCloses #1")
    assert dev.post(pull)["pull"]["number"] == opened["number"]
    for context, state in (("lint", "success"), ("types", "success"), ("tests", "failure")):
        status = {"context": context, "state": state, "description": f"{context}: {state}"}
        gitea.call("reviewer", "POST", f"{REPO}/statuses/{opened['head']}", **status)
    for text in ("Looking.", "Still looking."):
        gitea.call("reviewer", "POST", f"{there}/reviews", event="COMMENT", body=text)
    remark = {"path": "greeting.txt", "new_position": 1, "body": commits("Welcome")}
    review = {"event": "REQUEST_CHANGES", "body": "Warmer, please.", "comments": [remark]}
    gitea.call("reviewer", "POST", f"{there}/reviews", **review)
    seen = dev.post(f"{pull}/refresh")["pull"]
    assert len(seen["checks"]) == 3
    card = {"checks": "failed", "review": "changes_requested", "comments": 4}
    assert card.items() <= task["pull_request"].items()
    assert rework(f"{pull}/send") == "Welcome"
    assert "tests: failure" in task.prompts()[-1]
    [on_line] = [each for each in seen["comments"] if each["line"] == 1]
    dev.post(f"{pull}/replies", comment=on_line["id"], text="It says Welcome now.")
    answers = gitea.call("reviewer", "GET", f"{REPO}/issues/{opened['number']}/comments")
    assert answers[-1]["body"].endswith("It says Welcome now.")

    # Meanwhile main moves on. The task catches up, and is approved and merged.
    gitea.call("reviewer", "POST", f"{REPO}/contents/news.txt", content="bmV3cwo=")
    assert dev.post(f"{task.path}/update", source="forge")["merged"] == ["main of dev/shop"]
    dev.post(f"{task.path}/push")
    head = worktree.git("rev-parse", "HEAD")
    gitea.call("reviewer", "POST", f"{there}/reviews", event="APPROVED")

    def is_ready():
        now = dev.post(f"{pull}/refresh")["pull"]
        return now["head"] == head and now["mergeable"]

    until(is_ready, 60, "Gitea to take in the push")
    assert task["pull_request"]["review"] == "approved"
    dev.post(f"{pull}/merge", method="squash", head=head)
    assert (task.step, task["completed"]) == ("Done", True)
    until(lambda: task["unmerged"] is False)
    merged = gitea.call("dev", "GET", f"{REPO}/contents/greeting.txt")
    assert merged["content"] == "V2VsY29tZQo="
    until(lambda: gitea.call("dev", "GET", f"{REPO}/issues/1")["state"] == "closed")


def test_lfs_files_go_to_the_forge_and_come_from_it(gitea, make_profile, tmp_path):
    gitea.call("dev", "POST", "/user/repos", name="shop", private=True)
    signed_in = gitea.url.replace("://", f"://dev:{gitea.tokens['dev']}@") + "/dev/shop.git"
    clone, theirs = Repository(tmp_path / "shop"), Repository(tmp_path / "theirs")
    for each in (clone, theirs):
        each.git("lfs", "install", "--local")
        each.git("config", "http.proxy", "")
    clone.commit({".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n", "a.bin": "one"})
    clone.git("push", signed_in, "main")
    clone.git("remote", "add", "origin", f"{gitea.url}/dev/shop.git")
    theirs.git("remote", "add", "origin", signed_in)
    forge = {"type": "gitea", "url": gitea.url, "token": gitea.tokens["dev"]}
    dev = make_profile(config={"forge": forge, "tool_approval": "auto"})
    task = Task(dev, make_workflow(dev, step("Work")), repository=str(clone.path))
    task.add(dev)
    work = "head -c 30M /dev/urandom >> a.bin && git commit -qam Grow && echo new > b.bin"
    dev.ask(task.primary, call("shell", command=work))
    dev.post(f"{task.path}/commit")
    dev.post(f"{task.path}/pull-request")

    worktree = Repository(task["worktree"])
    theirs.git("fetch", "origin")
    theirs.git("checkout", task["branch"])
    assert int(theirs.git("cat-file", "-s", "HEAD:a.bin")) < 200
    for name in ("a.bin", "b.bin"):
        assert (theirs.path / name).read_bytes() == (worktree.path / name).read_bytes()
    theirs.commit({"b.bin": "theirs"})
    theirs.git("push", "origin", "HEAD")
    dev.post(f"{task.path}/update", source="forge")
    assert (worktree.path / "b.bin").read_text() == "theirs"


def test_polling_notices_a_merge_on_the_forge(gitea, make_profile, tmp_path):
    gitea.call("dev", "POST", "/user/repos", name="shop", auto_init=True, default_branch="main")
    Repository(tmp_path / "any").git(
        "-c", "http.proxy=", "clone", "--depth=1", f"{gitea.url}/dev/shop.git", tmp_path / "shop"
    )
    forge = {"type": "gitea", "url": gitea.url, "token": gitea.tokens["dev"]}
    dev = make_profile(config={"forge": forge})
    workflow = make_workflow(dev, step("Work"), step("Done", complete_task_on_enter=True))
    task = Task(dev, workflow, repository=str(tmp_path / "shop"))
    task.add(dev)
    Repository(task["worktree"]).commit({"new.txt": "new\n"})
    dev.post(f"{task.path}/pull-request")
    until(lambda: gitea.call("dev", "GET", f"{REPO}/pulls/1")["mergeable"], 60)
    gitea.call("dev", "POST", f"{REPO}/pulls/1/merge", Do="merge")
    until(lambda: task.step == "Done", 90, "the merge to be noticed")
    dev.patch(f"/profiles/{dev.name}", forge={"token": "0" * 40})
    assert list(dev.refusal("POST", "/forge/check")[1]["fields"]) == ["forge.token"]
