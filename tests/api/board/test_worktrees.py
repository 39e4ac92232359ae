import shutil
from pathlib import Path
from subprocess import CalledProcessError

import pytest

from tests.support.agent import call
from tests.support.board import NEXT, PAUSE, Repository, make_task, step
from tests.support.server import unique


@pytest.fixture
def task(a, repository):
    task = make_task(a, step("Work"), repository=str(repository.path))
    task.add(a)
    task.worktree = Repository(task["worktree"])
    return task


def test_sessions_share_a_worktree_in_which_the_shell_can_commit(make_profile, repository):
    a, b = (make_profile(unique("auto"), config={"tool_approval": "auto"}) for _ in "ab")
    commit = call("shell", command="echo two > new.txt && git add . && git commit -qm Add")
    steps = step("Todo"), step("One", a, auto=commit, then=NEXT), step("Two", b, auto="look")
    task = make_task(a, *steps, title="Fix the café's login!", repository=str(repository.path))
    assert task["worktree"] is None
    worktree = task.move("One")["worktree"]
    task.rests("Two")
    assert Path(worktree).is_relative_to(a.server.home)
    assert {session["workspace"] for session in task.sessions()} == {worktree}
    assert repository.git("show", f"hatstand/{task['number']}-fix-the-cafes-login:new.txt") == "two"
    assert not (repository.path / "new.txt").exists()
    changes = a.get(f"{task.path}/changes")
    assert ([file["path"] for file in changes["files"]], changes["commits"]) == (["new.txt"], 1)
    assert "+two" in a.get(f"{task.path}/diff", path="new.txt")["diff"]


def test_each_changed_file_has_a_diff_and_no_other_path_has(a, task):
    task.worktree.git("mv", "readme.txt", "moved.txt")
    task.worktree.commit({"folder/added.txt": "added\n"})
    (task.worktree.path / "loose.txt").write_text("loose\n")

    def diff(path):
        return a.get(f"{task.path}/diff", path=path)["diff"]

    assert "rename from readme.txt" in diff("moved.txt")
    assert diff("folder/added.txt").endswith("+added\n")
    assert diff("loose.txt").endswith("+loose\n")
    (task.worktree.path / "link").symlink_to(a.folder)
    others = ("folder", ".", "./loose.txt", "../x", "/x", "*", "link/config.yaml", ".git")
    assert {diff(path) for path in others} == {""}


def test_the_last_gate_says_that_approving_is_not_merging(a, repository):
    steps = step("Work"), step("Check"), step("Done", complete_task_on_enter=True)
    task = make_task(a, *steps, repository=str(repository.path))
    task.add(a)
    task.move("Check")
    assert "does not merge" in task.inbox("gate")[0]["detail"]["text"]


def test_a_worktree_that_cannot_be_made_fails_the_launch(a, repository, provider):
    task = make_task(a, step("Todo"), step("Work", auto="go"), repository=str(repository.path))
    repository.git("branch", "--move", "trunk")
    assert task.refused_move("Work")[0] == 409
    assert a.refusal("POST", f"{task.path}/sessions", prompt="go")[0] == 409
    assert (task.step, task.sessions(), provider.requests(a)) == ("Todo", [], [])


def test_making_a_worktree_writes_through_no_link_in_the_repository(a, repository, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (repository.path / ".git/refs/heads/hatstand").symlink_to(outside)
    task = make_task(a, step("Work"), repository=str(repository.path))
    a.request("POST", f"{task.path}/sessions", json={"profile": a.name, "profile_explicit": True})
    assert (task["worktree"], list(outside.iterdir())) == (None, [])


def test_a_folder_that_is_no_repository_is_refused_at_once(a, tmp_path):
    workflow_id = make_task(a, step("Work")).workflow["id"]
    for field in ("repository", "workspace"):
        body = {"title": "T", "workflow_id": workflow_id, field: str(tmp_path / "missing")}
        status, error = a.refusal("POST", "/tasks", **body)
        assert (status, list(error["fields"])) == (422, [field])


def test_a_task_without_a_folder_gets_its_own_and_shows_its_files_but_no_links(a, tmp_path):
    task = make_task(a, step("Work"))
    folder = Path(task.add(a)["workspace"])
    assert list(folder.iterdir()) == []
    (folder / "draft.md").write_text("words\n")
    (folder / "link").symlink_to(a.folder / ".env")
    assert [file["path"] for file in a.get(f"{task.path}/changes")["files"]] == ["draft.md"]
    assert "+words" in a.get(f"{task.path}/diff", path="draft.md")["diff"]
    assert a.get(f"{task.path}/diff", path="link")["diff"] == ""
    a.delete(task.path)
    assert (folder / "draft.md").exists()


@pytest.mark.parametrize("checked_out", [True, False])
def test_a_merge_brings_the_commits_into_the_base_branch(a, task, repository, checked_out):
    task.worktree.commit({"new.txt": "new\n"})
    repository.commit({"other.txt": "other\n"})
    if not checked_out:
        repository.git("switch", "-c", "elsewhere")
    assert a.post(f"{task.path}/merge")["commit"] == repository.git("rev-parse", "main")
    assert {"new.txt", "other.txt"} < set(repository.git("ls-tree", "--name-only", "main").split())
    assert (repository.path / "new.txt").exists() == checked_out
    assert repository.git("status", "--porcelain") == ""


def test_a_conflict_is_reported_and_changes_nothing(a, task, repository):
    tips = [each.commit({"readme.txt": f"{each.path}\n"}) for each in (task.worktree, repository)]
    status, error = a.refusal("POST", f"{task.path}/merge")
    assert (status, error["code"], error["fields"]["files"]) == (
        409,
        "merge_conflict",
        ["readme.txt"],
    )
    for each, tip in zip((task.worktree, repository), tips, strict=True):
        assert (each.git("rev-parse", "HEAD"), each.git("status", "--porcelain")) == (tip, "")


def test_a_merge_overwrites_no_edit_in_the_main_checkout(a, task, repository):
    task.worktree.commit({"readme.txt": "task\n"})
    (repository.path / "readme.txt").write_text("mine\n")
    before = repository.git("rev-parse", "main")
    assert a.refusal("POST", f"{task.path}/merge")[0] == 409
    assert repository.git("rev-parse", "main") == before
    assert (repository.path / "readme.txt").read_text() == "mine\n"


def test_files_that_need_a_git_filter_are_neither_committed_nor_merged(a, task, repository):
    before = repository.git("rev-parse", "main")
    tip = task.worktree.commit({".gitattributes": "*.key filter=git-crypt\n"})
    (task.worktree.path / "deploy.key").write_text("secret")
    assert a.refusal("POST", f"{task.path}/commit")[1]["fields"]["files"] == ["deploy.key"]
    assert task.worktree.git("rev-parse", "HEAD") == tip
    task.worktree.commit({})
    assert a.refusal("POST", f"{task.path}/merge")[1]["fields"]["files"] == ["deploy.key"]
    assert repository.git("rev-parse", "main") == before


def test_uncommitted_work_is_committed_before_it_can_be_merged(a, task, repository):
    (task.worktree.path / "new.txt").write_text("new\n")
    assert a.refusal("POST", f"{task.path}/merge")[1]["code"] == "uncommitted"
    a.post(f"{task.path}/commit")
    a.post(f"{task.path}/merge")
    assert repository.git("log", "-1", "--format=%s") == "Fix the login"


@pytest.mark.parametrize(
    ("method", "route"), [("POST", "/cleanup"), ("POST", "/archive"), ("DELETE", "")]
)
def test_an_untracked_file_blocks_cleanup_and_is_listed(a, task, method, route):
    (task.worktree.path / "notes").mkdir()
    (task.worktree.path / "notes/idea.txt").write_text("keep")
    status, error = a.refusal(method, task.path + route)
    assert (status, error["fields"]["files"]) == (409, ["notes/idea.txt"])
    assert (task.worktree.path / "notes/idea.txt").exists()
    assert task["archived_at"] is None


def test_a_confirmation_covers_only_the_files_that_were_listed(a, task):
    task.worktree.commit({".gitignore": ".env\n"})
    (task.worktree.path / "one.txt").write_text("1")
    [stale] = a.refusal("POST", f"{task.path}/cleanup")[1]["fields"]["confirm"]
    (task.worktree.path / ".env").write_text("2")
    listed = a.refusal("POST", f"{task.path}/cleanup", confirm=stale)[1]["fields"]
    assert listed["files"] == [".env", "one.txt"]
    a.post(f"{task.path}/cleanup", confirm=listed["confirm"][0])
    assert not task.worktree.path.exists()


def test_unmerged_commits_keep_their_branch_and_come_back_with_the_next_turn(a, task, repository):
    tip = task.worktree.commit({"new.txt": "new\n"})
    assert a.post(f"{task.path}/cleanup") == {"removed": True, "branch_kept": True}
    assert (task.worktree.path.exists(), task["worktree"]) == (False, None)
    assert repository.git("rev-parse", task["branch"]) == tip
    assert "new" in a.ask(task.primary, call("read_file", path="new.txt"))["message"]["text"]


@pytest.mark.parametrize("holder", ["refs/heads/main", "refs/remotes/origin/review"])
def test_a_branch_goes_once_the_base_or_a_remote_holds_it(a, task, repository, holder):
    repository.git("update-ref", holder, task.worktree.commit({"new.txt": "new\n"}))
    a.post(f"{task.path}/archive")
    assert repository.git("branch", "--list", "hatstand/*") == ""


def test_commits_on_a_detached_head_survive_cleanup(a, task, repository):
    task.worktree.git("switch", "--detach")
    tip = task.worktree.commit({"new.txt": "new\n"})
    a.post(f"{task.path}/cleanup")
    assert repository.git("branch", "--contains", tip)


def test_cleanup_refuses_while_an_agent_runs(a, task):
    a.send(task.primary, PAUSE)
    assert "is working" in a.refusal("POST", f"{task.paused().path}/cleanup")[1]["message"]
    task.decide("approval", "deny")


def test_the_changes_of_a_chosen_folder_leave_out_another_profiles_workspace(
    a, make_profile, repository
):
    (private := repository.path / "client").mkdir()
    make_profile(config={"workspace": str(private)})
    for folder in (private, repository.path):
        (folder / "new.txt").write_text("new\n")
    task = make_task(a, step("Work"), workspace=str(repository.path))
    assert [file["path"] for file in a.get(f"{task.path}/changes")["files"]] == ["new.txt"]
    assert a.get(f"{task.path}/diff", path="client/new.txt")["diff"] == ""


def test_a_folder_that_the_person_chose_is_never_cleaned_up(a, repository):
    task = make_task(a, step("Work"), workspace=str(repository.path))
    assert task.add(a)["workspace"] == str(repository.path)
    a.delete(task.path)
    assert (repository.path / "readme.txt").exists()


@pytest.mark.parametrize("command", ["merge", "rebase"])
def test_conflicts_that_an_agent_left_unresolved_never_reach_the_base(a, task, repository, command):
    tips = [each.commit({"readme.txt": f"{each.path}\n"}) for each in (repository, task.worktree)]
    with pytest.raises(CalledProcessError):
        task.worktree.git(command, "main")
    for route in ("commit", "merge"):
        assert a.refusal("POST", f"{task.path}/{route}")[1]["fields"]["files"] == ["readme.txt"]
    if command == "rebase":
        task.worktree.commit({"readme.txt": "both\n"})
        assert "rebase" in a.refusal("POST", f"{task.path}/merge")[1]["message"]
    assert repository.git("rev-parse", "main") == tips[0]


def test_a_branch_is_read_and_merged_after_its_worktree_was_deleted(a, task, repository):
    task.worktree.commit({"new.txt": "committed\n"})
    shutil.rmtree(task.worktree.path)
    for name in ("new.txt", "other.txt"):
        (repository.path / name).write_text("in the main checkout\n")
    changes = a.get(f"{task.path}/changes")
    assert (changes["total"], changes["commits"], changes["uncommitted"]) == (1, 1, 0)
    assert "+committed" in a.get(f"{task.path}/diff", path="new.txt")["diff"]
    (repository.path / "new.txt").unlink()
    a.post(f"{task.path}/merge")
    assert (repository.path / "new.txt").read_text() == "committed\n"


def test_a_task_goes_on_once_it_is_told_the_new_name_of_its_base(a, task, repository):
    tip = task.worktree.commit({"new.txt": "new\n"})
    repository.git("branch", "--move", "trunk")
    assert "Edit the task" in a.refusal("GET", f"{task.path}/changes")[1]["message"]
    assert a.refusal("PATCH", task.path, base_branch="main")[0] == 422
    a.patch(task.path, base_branch="trunk")
    assert a.post(f"{task.path}/merge")["commit"] == repository.git("rev-parse", "trunk") == tip


def test_a_repository_inside_the_worktree_blocks_cleanup_even_once_committed(a, task):
    Repository(task.worktree.path / "app")
    a.post(f"{task.path}/commit")
    assert a.refusal("POST", f"{task.path}/archive")[1]["fields"]["files"] == ["app/"]
