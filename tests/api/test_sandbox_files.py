"""What a sandbox shows, and what it lets change. All of it is aimed at folders made here."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.agent import attach, git, make_repository, use, write_tree
from tests.support.sandbox import AUTO, sh, shell_server, without_privileges
from tests.support.waiting import until


@pytest.fixture
def auto(make_profile):
    return make_profile(config=AUTO)


@pytest.fixture
def agent_in(make_profile):
    return lambda folder, **config: make_profile(
        config={**AUTO, "workspace": str(folder), **config}
    )


def programs(folder, scripts):
    write_tree(folder, {name: f"#!/bin/sh\n{text}\n" for name, text in scripts.items()})
    for name in scripts:
        (folder / name).chmod(0o755)


@pytest.mark.parametrize("target", ["../", "../../", "/", "/dev/", "/usr/", "/etc/"])
def test_a_file_cannot_be_moved_to_where_it_would_be_lost(auto, target):
    write_tree(auto.workspace, {"notes.txt": "dear"})
    result = use(auto, "shell", command=f"mv notes.txt {target}")
    assert result["failed"] and "sandbox.writable" in result["text"]
    assert (auto.workspace / "notes.txt").read_text() == "dear"


def test_nor_out_of_a_workspace_directly_in_tmp_whose_scratch_files_go_elsewhere(auto):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        session = auto.new_session(title="Moving", workspace=folder)
        attached = attach(auto, session, "given.txt", b"given")
        auto.ask(session, "Here", attachments=[attached])
        assert "$TMPDIR" in sh(auto, "touch notes.txt; mv notes.txt ../", session)
        assert Path(folder, "notes.txt").exists()
        copying = 'f=$(mktemp) && cp /tmp/attachments/given.txt "$f" && cat "$f"'
        assert sh(auto, copying, session) == "given"
        auto.delete(f"/sessions/{session['id']}")


@pytest.mark.parametrize("state", ["present", "absent", "linked"])
def test_hooks_and_config_stay_as_they_are_while_commits_work(auto, state):
    dot_git = make_repository(auto.workspace, {"a": "", "scripts/hooks/README": ""}) / ".git"
    if state != "present":
        shutil.rmtree(dot_git / "hooks")
        (dot_git / "config").unlink()
    if state == "linked":
        (dot_git / "hooks").symlink_to("../scripts/hooks")
    attempts = [
        "mkdir -p .git/hooks; echo planted > .git/hooks/pre-commit",
        "mv scripts moved; mkdir -p scripts/hooks; echo planted > scripts/hooks/pre-commit",
        "mv .git/hooks .git/old; mkdir .git/hooks; echo planted > .git/hooks/pre-commit",
        "echo '[core] pager = planted' | tee -a .git/config > new; mv new .git/config",
        "cp -r .git copy; git config -f copy/config core.pager planted",
        "mv .git old; mv -T copy .git",
        "echo ../copy > .git/commondir",
    ]
    session = auto.new_session(title="Planting")
    sh(auto, "; ".join(attempts), session)
    assert not (dot_git / "hooks/pre-commit").exists()
    assert "planted" not in git(auto.workspace, "config", "--list")
    assert "config are read-only" in sh(auto, "git config user.name Other", session)
    assert sh(auto, "echo more > a && git commit -qm More a", session) == "(no output)"
    assert git(auto.workspace, "log", "-1", "--format=%s") == "More"


def test_hooks_and_settings_kept_elsewhere_in_the_workspace_are_read_only_too(auto, tmp_path):
    make_repository(auto.workspace, {".husky/_/pre-push": "", "team.gitconfig": ""})
    part = make_repository(tmp_path / "part", {"a": ""})
    git(auto.workspace, "-c", "protocol.file.allow=always", "submodule", "add", part, "lib/part")
    git(auto.workspace, "config", "core.hooksPath", ".husky/_")
    git(auto.workspace, "config", "include.path", "../team.gitconfig")
    files = ".husky/_/pre-push team.gitconfig .git/modules/lib/part/{config,hooks/new} .husky/free"
    written = sh(auto, f"for f in {files}; do (echo >> $f) 2>/dev/null && echo $f; done")
    assert written == ".husky/free"


def test_config_stays_read_only_for_a_running_job_after_the_person_changes_it(auto):
    make_repository(auto.workspace, {"a": ""})
    session = auto.new_session(title="Long")
    sh(auto, "touch /tmp/kept; sleep 600", session, background=True)
    git(auto.workspace, "remote", "add", "origin", "/nowhere")
    assert (
        sh(auto, "git remote; test -w .git/config || ls /tmp/kept", session) == "origin\n/tmp/kept"
    )
    assert auto.get(f"/sessions/{session['id']}/jobs")["jobs"][0]["status"] == "running"


def test_a_new_repository_is_guarded_from_the_next_command_on(auto):
    session = auto.new_session(title="New")
    assert sh(auto, "git init -q && touch /tmp/kept", session) == "(no output)"
    assert sh(auto, "test -w .git/hooks || ls /tmp/kept", session) == "/tmp/kept"


def test_git_works_in_a_subfolder_and_leaves_the_rest_of_the_repository_alone(agent_in, tmp_path):
    files = {"app/a": "one", "app/old": "", "docs/b": "beside", "top": "", ".gitignore": "*.log\n"}
    top = make_repository(tmp_path / "mono", files)
    write_tree(top, {".env": "untracked", "docs/b": "the person's edit"})
    agent = agent_in(top / "app")
    assert sh(agent, "git status --short; ls -A ..") == ".git\n.gitignore\napp"
    work = "echo two > a; touch new x.log; rm old; git add -A && git commit -qam Work"
    assert sh(agent, work) == "(no output)"
    changed = git(top, "show", "--name-only", "--no-renames", "--format=")
    assert changed.split() == ["app/a", "app/new", "app/old"]
    assert git(top, "status", "--short") == "M docs/b\n?? .env"
    assert sh(agent, "echo three > a; git stash -q; cat a; git stash pop -q; cat a") == "two\nthree"
    elsewhere = "cd /tmp; git init -q r; touch r/f; git -C r add f; git -C r status --short"
    assert sh(agent, elsewhere) == "A  f"
    assert use(agent, "shell", command="touch ../.git/hooks/pre-commit")["failed"]


def test_a_repository_that_holds_another_profiles_files_stays_closed(agent_in, tmp_path):
    top = make_repository(tmp_path / "mono", {"ours/a": "", "theirs/b": "their words"})
    agent_in(top / "theirs")
    text = sh(agent_in(top / "ours"), "git show HEAD:theirs/b")
    assert "their words" not in text and f"The repository at {top} is closed" in text


def test_a_closed_folder_says_so_and_its_files_are_not_taken_for_deleted(agent_in, tmp_path):
    top = make_repository(tmp_path / "all", {"a": "", "clients/acme/b": ""})
    agent_in(top / "clients/acme")
    beside, agent = agent_in(write_tree(tmp_path / "beside", {"c": ""})), agent_in(top)
    closed = f"{top}/clients/acme is closed, because another profile works in it."
    assert closed in sh(agent, "cd clients && ls acme")
    assert closed in sh(beside, "cat ../all/clients/acme/b")
    assert sh(agent, "ls a") == "a"
    sh(agent, "echo more > a; git add -A; git commit -qam Work")
    assert git(top, "show", "--name-only", "--format=") == "a"
    [entry] = agent.get(f"/sessions/{agent.new_session()['id']}/files", path="clients")["entries"]
    assert entry["name"] == "acme" and entry["closed"].startswith(closed)


def test_sharing_a_subfolder_does_not_take_it_from_the_first_profile(auto, make_profile):
    shared = write_tree(auto.workspace / "docs", {"a": "for both"})
    second = make_profile(config=AUTO)
    second.post("/workspaces?confirm=share_folder", path=str(shared))
    assert sh(second, "cat a", second.new_session(title="t", workspace=str(shared))) == "for both"
    assert sh(auto, "cat docs/a") == "for both"


def test_each_profile_keeps_a_home_for_commands_and_another_for_each_server(make_profile, auto):
    agent = make_profile(config=AUTO | shell_server())
    sh(agent, "mkdir ~/.cache; echo kept > ~/.cache/a")
    assert sh(agent, "cat ~/.cache/a; cat ~sandbox/.cache/a") == "kept\nkept"
    assert use(auto, "shell", command="cat ~/.cache/a")["failed"]
    listed = use(agent, "mcp_shell_run", command=f"touch ~/token; find {agent.folder} -type f")
    home = agent.folder / "mcp-homes/shell"
    assert set(listed["text"].split()) == {f"{home}/.gitignore", f"{home}/token"}
    assert "token" not in sh(agent, f"find ~ {agent.folder}")


def test_a_server_finds_what_it_kept_in_the_shared_home_of_the_first_release(make_profile):
    agent = make_profile(config=shell_server(), files={"mcp/.config/sign-in": "kept"})
    assert use(agent, "mcp_shell_run", command="cat ~/.config/sign-in")["text"] == "kept"


def test_a_server_sees_the_workspaces_and_the_open_paths_that_it_names(
    make_profile, work, tmp_path
):
    folders = {
        name: write_tree(tmp_path / name, {"a": name}) for name in ("listed", "named", "not")
    }
    write_tree(work.workspace, {"a": "theirs"})
    dotted = write_tree(work.server.user_home / ".named", {"a": "private"})
    named = [f"--root={folders['named']}", work.workspace, work.folder, dotted, dotted.parent, "/"]
    agent = make_profile(config=shell_server(*named))
    agent.post("/workspaces", path=str(folders["listed"]))
    files = " ".join(f"{each}/a" for each in (*folders.values(), work.workspace, dotted))
    command = f"cat {files} {work.folder}/.env 2>/dev/null; touch {folders['named']}/b"
    assert use(agent, "mcp_shell_run", command=command)["text"] == "listednamed"
    assert (folders["named"] / "b").exists()


def test_toolchains_on_the_path_work_and_their_credentials_stay_out(start_server, make_profile):
    server = start_server(start=False)
    home, node, secret = server.user_home, ".nvm/versions/node/v22.1.0", "a-credential"
    fnm, mise = ".local/share/fnm/node-versions/v20/installation", ".local/share/mise"
    scripts = {
        f"{node}/lib/node_modules/kit/cli.js": 'cat "$(dirname "$(realpath "$0")")/data"',
        f"{fnm}/bin/by-fnm": "echo fnm",
        f"{mise}/installs/go/1.24/bin/by-mise": "echo mise",
        ".pyenv/shims/by-pyenv": f"exec {home}/.pyenv/versions/3.13/bin/by-pyenv",
        ".pyenv/versions/3.13/bin/by-pyenv": "echo pyenv",
        ".local/share/uv/tools/kit/bin/by-uv": "echo uv",
        ".cargo/bin/rustup": 'cat "$RUSTUP_HOME/toolchains/stable/name"',
        "sdk/go/bin/by-go": f"cat {home}/sdk/go/src/name",
        "conda/bin/by-conda": f"cat {home}/conda/lib/name",
        ".local/bin/deploy": f"echo {secret}",
    }
    programs(home, scripts)
    data = {
        f"{node}/lib/node_modules/kit/data": "nvm\n",
        ".rustup/toolchains/stable/name": "rust\n",
    }
    data |= {"sdk/go/src/name": "go\n", "sdk/go/pkg/tool/x": "", "conda/lib/name": "conda\n"}
    credentials = [f"{node}/etc/npmrc", ".npmrc", ".cargo/credentials.toml", ".cargo/bin/.env"]
    credentials += ["conda/.condarc", "conda/conda-meta/state", ".pyenv/versions/3.13/pip.conf"]
    credentials += [".local/share/uv/credentials/a", ".local/share/keyrings/a", "go/src/a"]
    write_tree(home, data | dict.fromkeys(credentials, secret))
    links = {
        f"{node}/bin/by-nvm": "../lib/node_modules/kit/cli.js",
        ".local/bin/by-uv": home / ".local/share/uv/tools/kit/bin/by-uv",
        ".local/state/fnm_multishells/1": home / fnm,
        f"{mise}/installs/go/latest": "1.24",
        f"{mise}/shims/by-mise": "/bin/false",
        "go/bin/key": home / ".npmrc",
    }
    for name, target in links.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).symlink_to(target)
    path = [f"{node}/bin", ".local/state/fnm_multishells/1/bin", f"{mise}/shims", ".pyenv/shims"]
    path += [".local/bin", ".cargo/bin", "sdk/go/bin", "go/bin", "conda/bin", "."]
    server.env["PATH"] = os.pathsep.join([*(str(home / each) for each in path), os.defpath])
    agent = make_profile(config=AUTO, server=server.start())
    ran = sh(agent, "by-nvm; by-fnm; by-mise; by-pyenv; by-uv; rustup; by-go; by-conda")
    assert ran.split() == ["nvm", "fnm", "mise", "pyenv", "uv", "rust", "go", "conda"]
    assert sh(agent, f"grep -Rls {secret} {home}; true") == "(no output)"
    assert use(agent, "shell", command=f"touch {home}/.cargo/bin/new")["failed"]


def test_a_server_in_a_virtual_environment_off_the_path_finds_its_packages(make_profile):
    agent = make_profile(config=shell_server())
    command = f"{sys.executable} -c 'import flask; print(flask.__name__)'"
    assert use(agent, "mcp_shell_run", command=command)["text"] == "flask"


def test_a_running_server_loses_a_folder_that_is_taken_from_its_profile(make_profile, tmp_path):
    agent, listed = make_profile(config=shell_server()), write_tree(tmp_path / "listed", {"a": "1"})
    agent.post("/workspaces", path=str(listed))
    assert use(agent, "mcp_shell_run", command=f"cat {listed}/a")["text"] == "1"
    agent.delete("/workspaces", path=str(listed))
    until(lambda: agent.get("/mcp")["servers"][0]["state"] != "connected")
    assert "No such file" in use(agent, "mcp_shell_run", command=f"cat {listed}/a")["text"]


def test_date_gives_the_profiles_time(make_profile):
    assert sh(make_profile(config=AUTO | {"timezone": "Asia/Tokyo"}), "date +%z") == "+0900"


def test_the_persons_global_ignore_rules_apply(start_server, make_profile):
    server = start_server(start=False)
    write_tree(server.user_home, {".config/git/ignore": "*.private\n"})
    agent = make_profile(config=AUTO, server=server.start())
    make_repository(agent.workspace, {"a": ""})
    assert sh(agent, "touch b b.private; git status --short") == "?? b"


def test_a_folder_that_a_command_has_locked_does_not_lose_its_guards(start_server, make_profile):
    server = start_server(start=False)
    agent = make_profile(config=AUTO, server=server)
    theirs = write_tree(agent.workspace / "clients/other", {"a": "their words"})
    make_profile(config={"workspace": str(theirs)}, server=server)
    without_privileges(server)
    server.start()
    sh(agent, "chmod 000 clients")
    text = sh(agent, "chmod 755 clients; cat clients/other/a")
    (agent.workspace / "clients").chmod(0o755)
    assert "their words" not in text and "cannot protect" in text
