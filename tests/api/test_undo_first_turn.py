"""A repository's first command does not wait for a copy, so undo relies on the repository."""

import hashlib
import os
import shutil
import time
import zlib

import pytest

from tests.support.agent import git, make_repository, write_tree
from tests.support.board import make_task, step
from tests.support.undo import changed, checkpoints, filler, run, tree, undo
from tests.support.waiting import until


@pytest.fixture
def agent(make_profile):
    return make_profile(config={"tool_approval": "auto"})


def settled(folder, files):
    """A repository whose files are older than its index, so that git trusts their times."""
    write_tree(folder, {**filler(), **files})
    for name in {**filler(), **files}:
        os.utime(folder / name, (time.time() - 60,) * 2)
    return folder


def test_the_bytes_come_back_whatever_git_made_of_them(agent):
    files = dict.fromkeys(["clean", "dirty", "staged", "assumed", "skipped", "a.rot"], "one\n")
    rules = "*.rot filter=rot\n*.bat text\n"
    folder = settled(agent.workspace, {**files, "a.bat": "a\r\nb\r\n", ".gitattributes": rules})
    git(folder, "init", "-q")
    git(folder, "config", "filter.rot.clean", "tr a-z n-za-m")
    make_repository(folder / "inner", {"file": "one\n"})
    make_repository(folder, {})
    git(folder, "update-index", "--assume-unchanged", "assumed")
    git(folder, "update-index", "--skip-worktree", "skipped")
    write_tree(folder, dict.fromkeys(["dirty", "staged", "assumed", "skipped", "new"], "two\n"))
    git(folder, "add", "staged")
    before, session = tree(folder), agent.new_session(title="t")
    message = run(agent, session, "rm -r lib/1* inner/file; echo x | tee $(find * -prune -type f)")
    assert undo(agent, session, message_id=message)["left"] == []
    assert tree(folder) == before


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_a_subfolders_file_that_git_was_told_not_to_check_is_saved_first(agent, flag):
    web = settled(agent.workspace / "web", {"local": "one\n"})
    make_repository(agent.workspace, {"other": "other"})
    git(web, "update-index", flag, "local")
    before = tree(write_tree(web, {"local": "two\n"}))
    session = agent.new_session(title="t", workspace=str(web))
    message = run(agent, session, "echo x | tee local lib/1.txt new")
    assert changed(agent, session).keys() == {"local", "lib/1.txt", "new"}
    undo(agent, session, message_id=message)
    assert tree(web) == before


def test_a_forged_or_missing_object_is_never_restored(agent):
    folder = make_repository(settled(agent.workspace, {"forged": "one\n", "gone": "two\n"}), {})
    write_tree(folder, {"new": "mine", "forgery": zlib.compress(b"blob 4\0bad\n")})
    forged, gone = (git(folder, "rev-parse", f":{name}") for name in ("forged", "gone"))
    before, session = tree(folder), agent.new_session(title="t")
    objects = ".git/objects"
    message = run(
        agent,
        session,
        f"cp -f forgery {objects}/{forged[:2]}/{forged[2:]}; rm -f {objects}/{gone[:2]}/{gone[2:]};"
        "rm -f forged gone new",
    )
    left = {each["path"] for each in undo(agent, session, message_id=message)["left"]}
    # On a busy machine, Hatstand's own copy may have been made in time.
    assert left <= {"forged", "gone"}
    assert tree(folder) == {name: each for name, each in before.items() if name not in left}


def test_soon_the_repository_is_no_longer_needed(agent, server):
    folder = make_repository(settled(agent.workspace, {"private": "p"}), {})
    (folder / "private").chmod(0o600)
    before, session = tree(folder), agent.new_session(title="t")
    run(agent, session, "true")
    name = hashlib.sha256(bytes(folder)).hexdigest()[:16]
    [mirror] = server.home.glob(f"checkpoints/*/{name}/mirror")
    until(lambda: not (mirror / "borrowed").exists())
    message = run(agent, session, "rm -rf * .git/objects/*")
    undo(agent, session, message_id=message)
    assert tree(folder) == before


def test_a_new_worktrees_first_command_is_undone(agent, tmp_path):
    repository = make_repository(tmp_path / "shop", {**filler(), ".gitignore": ".env\n"})
    write_tree(repository, {".env": "A=1", ".worktreeinclude": ".env"})
    task = make_task(agent, step("Work"), repository=str(repository))
    task.add(agent)
    session, folder = task.primary, tmp_path / task["worktree"]
    before = tree(folder)
    # In place and at the same size, which git cannot see in the second of the checkout.
    message = run(agent, session, "echo x > lib/1.txt; rm .env lib/2.txt; mv lib src")
    assert checkpoints(agent, session)[0]["problem"] is None
    undo(agent, session, message_id=message)
    assert tree(folder) == before


def test_a_new_session_begins_the_copy_and_a_turn_that_only_answers_does_not(agent, server):
    def copies():
        roots = server.home.glob("checkpoints/*/*/mirror/root")
        return [each.parent for each in roots if each.read_text() == str(agent.workspace)]

    session = agent.new_session(title="t")
    [copy] = until(copies)
    run(agent, session, "true")  # It waits until the copy is done.
    shutil.rmtree(copy)
    agent.ask(session, "hello")
    assert copies() == []
