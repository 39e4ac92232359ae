"""A repository's settings, and what a new worktree gets before an agent starts in it."""

import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.support.agent import call, write_tree
from tests.support.board import NEXT, Repository, make_task, step
from tests.support.hosts import Greeter, answer
from tests.support.server import unique
from tests.support.terminals import new_terminal
from tests.support.waiting import until

FILE_PROTOCOL = ("-c", "protocol.file.allow=always")


def launched(profile, folder, auto="go", **fields):
    return make_task(profile, step("Work", auto=auto), repository=str(folder), **fields).rests()


def commands(task):
    return task.client.get(f"{task.path}/commands")


def test_a_flask_project_gets_a_dev_command_and_its_terminal_a_readable_prompt(a, repository):
    repository.commit({"uv.lock": "", "app.py": "app = Flask(__name__)"})
    suggested = a.get("/repositories", path=str(repository.path))["suggested"]
    assert suggested["dev"] == "uv run flask run --debug"
    with new_terminal(a, launched(a, repository.path).primary) as screen:
        screen.see("task\x1b[0m $ ")


def test_suggestions_run_only_once_saved_and_saving_keeps_the_rest(a, repository):
    scripts = {"test": "node --test", "dev": "vite"}
    manifest = "\ufeff" + json.dumps({"scripts": scripts})
    repository.commit({"package.json": manifest, "pnpm-lock.yaml": "", "uv.lock": "pytest"})
    path = str(repository.path)
    found = a.get("/repositories", path=path)
    assert (found["saved"], found["setup"]) == (False, "")
    assert found["suggested"] == {
        "setup": "pnpm install --frozen-lockfile && uv sync --locked",
        "check": "pnpm run test && uv run pytest",
        "dev": "pnpm run dev",
        "sources": ["pnpm-lock.yaml", "uv.lock"],
    }
    assert commands(launched(a, path))["runs"] == []
    a.put("/repositories", path=path, setup="one\r\ntwo\r\n", check="three")
    saved = a.put("/repositories", path=f"{path}/", check=None)
    assert (saved["setup"], saved["check"]) == ("one\ntwo", "")
    for wrong in ({"path": f"{path}/none"}, {"path": path, "branch": "a..{title}"}):
        assert a.refusal("PUT", "/repositories", **wrong)[0] in (400, 422)
    status, error = a.refusal("PUT", "/repositories", path="n" * 300)
    assert (status, "too long" in error["message"]) == (422, True)


def test_one_clients_settings_never_reach_another(make_profile, a, repository):
    acme, colleague, globex = (
        make_profile(unique("p"), config={"client": name}) for name in ("acme", "acme", "globex")
    )
    acme.put("/repositories", path=str(repository.path), setup="echo acme")
    seen = [p.get("/repositories", path=str(repository.path)) for p in (colleague, globex, a)]
    assert [each["setup"] for each in seen] == ["echo acme", "", ""]
    assert commands(launched(globex, repository.path))["runs"] == []


def test_set_up_runs_once_in_the_sandbox_and_what_it_made_does_not_block_cleanup(a, repository):
    repository.commit({".gitignore": "deps/\n"})
    outside = repository.path / "outside.txt"
    setup = f"mkdir -p deps; echo x >> deps/count; (echo x > {outside}) 2>/dev/null; echo ready"
    a.put("/repositories", path=str(repository.path), setup=setup)
    task = make_task(a, step("Work"), repository=str(repository.path))
    task.add(a)
    until(lambda: task["setup"] == "passed")
    a.ask(task.primary, "go")
    assert Path(task["worktree"], "deps/count").read_text() == "x\n"
    assert not outside.exists()
    assert (task["setup"], commands(task)["runs"][0]["output"]) == ("passed", "ready")
    assert a.post(f"{task.path}/cleanup")["removed"]
    a.ask(task.primary, "in a new worktree")
    Path(task["worktree"], "deps/count").write_text("a result")
    assert a.refusal("POST", f"{task.path}/cleanup")[0] == 409


def test_a_failed_set_up_starts_no_agent_and_can_be_retried(a, repository, provider):
    a.put("/repositories", path=str(repository.path), setup="echo no such package; false")
    task = launched(a, repository.path)
    assert "no such package" in task["hold"]["message"]
    assert (task["setup"], provider.requests(a)) == ("failed", [])
    a.put("/repositories", path=str(repository.path), setup="true")
    a.post(f"{task.path}/start")
    assert (task.rests()["hold"], task["setup"]) == (None, "passed")
    a.request("POST", f"{task.path}/commands", json={"name": "setup"})
    until(lambda: [e["status"] for e in task.history("setup")] == ["failed", "passed", "passed"])


def test_set_up_asks_about_a_host_that_is_not_allowed(make_profile, repository):
    with Greeter() as listed, Greeter() as unlisted:
        sandbox = {"hosts": [f"127.0.0.1:{listed.port}"]}
        profile = make_profile(unique("net"), config={"sandbox": sandbox})
        setup = "; ".join(f"curl -s 127.0.0.1:{site.port}" for site in (unlisted, listed))
        profile.put("/repositories", path=str(repository.path), setup=setup)
        task = make_task(profile, step("Work", auto="go"), repository=str(repository.path))
        answer(profile, profile.approval(task.primary), "deny")
        output = commands(task.rests())["runs"][0]["output"]
        assert "hello" in output and f"127.0.0.1:{unlisted.port} to sandbox.hosts" in output
        assert (listed.connections, unlisted.connections) == (1, 0)


def test_included_files_are_copied_if_ignored_and_no_link_leads_out(a, repository, tmp_path):
    patterns = "\ufeff.env\r\n\r\nconfig/\r\nloose.txt\r\nlate.key\r\n"
    repository.commit({".gitignore": ".env\nconfig/\nother\n", ".worktreeinclude": patterns})
    loose = (".env", "config/a b.json", "other", "loose.txt", "late.key")
    write_tree(repository.path, dict.fromkeys(loose, "text"))
    with (repository.path / ".gitignore").open("a") as rules:
        rules.write("late.key\n")
    (tmp_path / "private").write_text("private")
    (repository.path / "config/link").symlink_to(tmp_path / "private")
    task = launched(a, repository.path)
    there = [name for name in (*loose, "config/link") if Path(task["worktree"], name).exists()]
    assert there == [".env", "config/a b.json"]
    link, unignored = commands(task)["notes"]
    assert "config/link" in link and "late.key" in unignored
    assert a.post(f"{task.path}/cleanup")["removed"]


def test_submodules_come_from_the_clone_and_nothing_of_theirs_runs(
    make_profile, repository, tmp_path
):
    auto = make_profile(unique("auto"), config={"tool_approval": "auto"})
    inner, library = Repository(tmp_path / "inner"), Repository(tmp_path / "library")
    for outer, added, name in (
        (library, inner, "inner"),
        (repository, library, "vendor/lib"),
        (repository, inner, "absent"),
    ):
        outer.git(*FILE_PROTOCOL, "submodule", "add", added.path, name)
        outer.commit({})
    repository.git(*FILE_PROTOCOL, "submodule", "update", "--init", "--recursive")
    repository.git("submodule", "deinit", "--force", "absent")
    repository.git("config", "submodule.vendor/lib.update", f"!touch {tmp_path}/ran")
    look = call(
        "shell", command="git status --short > /tmp/s; git -C vendor/lib log >> /tmp/l; cat /tmp/s"
    )
    task = launched(auto, repository.path, look)
    assert Path(task["worktree"], "vendor/lib/inner/readme.txt").read_text() == "one\n"
    assert "absent stays empty" in commands(task)["runs"][0]["output"]
    assert auto.get(f"{task.path}/changes")["files"] == []
    assert "(no output)" in json.dumps(auto.messages(task.primary))
    assert not (tmp_path / "ran").exists()
    assert auto.post(f"{task.path}/cleanup")["removed"]


def test_a_submodule_that_the_clone_lacks_is_fetched_in_the_sandbox(
    make_profile, repository, tmp_path
):
    library = Repository(tmp_path / "library")
    library.git("update-server-info")
    handler = partial(SimpleHTTPRequestHandler, directory=library.path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        host = f"127.0.0.1:{site.server_port}"
        repository.git("submodule", "add", f"http://{host}/.git", "vendor/lib")
        repository.commit({})
        repository.git("clone", ".", tmp_path / "clone")
        profile = make_profile(unique("net"), config={"sandbox": {"hosts": [host]}})
        task = launched(profile, tmp_path / "clone")
        site.shutdown()
    assert Path(task["worktree"], "vendor/lib/readme.txt").exists(), commands(task)
    assert profile.get(f"{task.path}/changes")["files"] == []


def test_a_task_on_a_subfolder_works_there_with_the_rest_at_hand(make_profile, repository):
    repository.commit({"apps/web/index.js": "", "shared/lib.js": "shared"})
    web = repository.path / "apps/web"
    auto = make_profile(unique("auto"), config={"tool_approval": "auto"})
    auto.put("/repositories", path=str(repository.path), setup="test -d shared", check="false")
    auto.put("/repositories", path=str(web), check="test -e new.js")
    work = call(
        "shell", command="cp ../../shared/lib.js new.js && git add -A && git commit -qm Add"
    )
    steps = step("Work", auto=work, then=NEXT, requires_check=True), step("Done")
    task = make_task(auto, *steps, repository=str(web)).rests("Done")
    assert (task["workspace"], task["setup"]) == (f"{task['worktree']}/apps/web", "passed")
    auto.post(f"{task.path}/merge")
    assert (web / "new.js").read_text() == "shared"
    worktree = Path(task["worktree"])
    auto.delete(task.path)
    assert not worktree.exists()


def test_a_worktree_never_holds_another_clients_folder(make_profile, repository):
    repository.commit({"acme/a.txt": "", "globex/secret.txt": ""})
    acme, _ = (
        make_profile(
            unique(name), config={"client": name, "workspace": f"{repository.path}/{name}"}
        )
        for name in ("acme", "globex")
    )
    flow = make_task(acme, step("Work")).workflow["id"]
    body = {"title": "t", "workflow_id": flow, "repository": f"{repository.path}/acme"}
    assert acme.refusal("POST", "/tasks", **body)[0] == 409


def test_a_shared_clone_is_explained_and_the_remedy_works(a, repository, tmp_path):
    repository.git("clone", "--shared", ".", clone := tmp_path / "clone")
    body = {"title": "t", "workflow_id": make_task(a, step("Work")).workflow["id"]}
    assert "git repack -a -d" in str(a.refusal("POST", "/tasks", **body, repository=str(clone)))
    Repository(clone).git("repack", "-a", "-d")
    (clone / ".git/objects/info/alternates").unlink()
    assert launched(a, clone)["hold"] is None


def test_a_partial_clone_works_from_the_files_that_it_has(a, repository, tmp_path, monkeypatch):
    monkeypatch.delenv("GIT_NO_LAZY_FETCH", raising=False)
    repository.git("config", "uploadpack.allowFilter", "true")
    repository.git("branch", "old")
    repository.commit({"readme.txt": "two\n"})
    repository.git("clone", "--filter=blob:none", f"file://{repository.path}", tmp_path / "clone")
    (clone := Repository(tmp_path / "clone")).git("branch", "old", "origin/old")
    task = launched(a, clone.path)
    Repository(task["worktree"]).commit({"readme.txt": "three\n"})
    assert "-two" in a.get(f"{task.path}/diff", path="readme.txt")["diff"]
    assert "partial clone" in launched(a, clone.path, base_branch="old")["hold"]["message"]


@pytest.mark.parametrize("taken_later", [False, True])
def test_a_branch_follows_the_pattern_and_takes_no_one_elses(a, repository, taken_later):
    a.put("/repositories", path=str(repository.path), branch="feature/{title}")
    if not taken_later:
        repository.git("branch", "feature/fix-the-login")
    first, second = (make_task(a, step("Work"), repository=str(repository.path)) for _ in "12")
    if taken_later:
        repository.git("branch", "feature/fix-the-login")
    first.add(a)
    assert {first["branch"], second["branch"]} == {f"feature/fix-the-login-{n}" for n in (2, 3)}
