import os
import random
import shlex
import subprocess
import tarfile
import time

import pytest

from tests.support.agent import call, git, make_repository, sent, write_tree
from tests.support.external_agent import scripted, steps  # noqa: F401
from tests.support.terminals import new_terminal
from tests.support.undo import changed, checkpoints, filler, run, tree, undo
from tests.support.waiting import until

AUTO = {"tool_approval": "auto"}
SILENCE = 0.7  # Seconds. Hatstand asks ten times a second whether the agent has written.
POEM = "".join(f"line {number}\n" for number in range(20))


@pytest.fixture
def agent(make_profile):
    return make_profile(config=AUTO)


@pytest.fixture
def session(agent):
    return agent.new_session(title="Undo")


def refused(client, session, **body):
    return client.refusal("POST", f"/sessions/{session['id']}/undo", **body)


def sparse(file, size):
    file.touch()
    os.truncate(file, size)


def holds(folder, text):
    """Whether any file below has the text, also inside a git repository."""
    for pack in folder.glob("**/mirror"):
        everything = ["git", "--git-dir", pack, "cat-file", "--batch", "--batch-all-objects"]
        if text.encode() in subprocess.run(everything, capture_output=True).stdout:
            return True
    return any(text.encode() in file.read_bytes() for file in folder.rglob("*") if file.is_file())


@pytest.mark.parametrize("more", [{}, filler()], ids=["few files", "many files"])
def test_undo_takes_back_every_kind_of_change_and_can_be_undone(agent, session, more):
    files = {"a.txt": "a\r\n", "run.sh": "x", "private": "p", "data.bin": b"\0\1", "d/f": "f"}
    folder = write_tree(agent.workspace, {**files, **more, "thing": "t", os.fsdecode(b"\xe9"): "e"})
    write_tree(folder, {".gitattributes": "* text=auto eol=lf\n"})
    (folder / "private").chmod(0o600)
    (folder / "link").symlink_to("a.txt")
    before = tree(folder)
    message = run(
        agent,
        session,
        "echo b > a.txt; chmod +x run.sh; rm -r private d thing link $'\\xe9'; echo x >> data.bin",
        "echo file > d; mkdir -p thing/deep; echo new > thing/deep/new; ln -s run.sh link",
        "echo passing > gone",
        "rm gone",
    )
    after = tree(folder)
    assert changed(agent, session) == {
        **dict.fromkeys(["a.txt", "run.sh", "data.bin", "link"], "modified"),
        **dict.fromkeys(["private", "d/f", "thing", "\ufffd"], "deleted"),
        **dict.fromkeys(["d", "thing/deep/new"], "added"),
    }

    undone = undo(agent, session, message_id=message)
    assert (tree(folder), undone["left"]) == (before, [])
    assert undo(agent, session, message_id=message)["files"] == []
    redone = undo(agent, session, checkpoint_ids=undone["checkpoint_ids"])
    assert (tree(folder), checkpoints(agent, session)[0]["undone"]) == (after, 0)
    undo(agent, session, checkpoint_ids=redone["checkpoint_ids"])
    assert (tree(folder), checkpoints(agent, session)[0]["undone"]) == (before, 10)


def test_a_message_takes_back_its_turn_and_later_ones_and_the_agent_is_told(
    agent, session, provider
):
    run(agent, session, "echo 1 > a")
    agent.ask(session, "Only talk")
    talk = agent.messages(session)[-1]["id"]
    run(agent, session, "echo 2 >> a; echo 2 > b")
    run(agent, session, "echo 3 >> a")
    assert len(checkpoints(agent, session)) == 3

    assert undo(agent, session, message_id=talk)["files"] == ["a", "b"]
    assert tree(agent.workspace) == {"a": (b"1\n", 0o644)}
    agent.ask(session, "And now?")
    assert "earlier changes to a, b." in str(sent(provider, agent)[-1]["messages"][-2:])


def test_one_file_is_shown_taken_back_and_put_back(agent, session):
    write_tree(agent.workspace, {"a": f"key={agent.key}\nold\n"})
    run(agent, session, "sed -i s/old/new/ a; echo b > b")
    ids = [checkpoints(agent, session)[0]["id"]]
    path = f"/sessions/{session['id']}/checkpoints/{ids[0]}"
    diff = agent.get(f"{path}/diff", path="a")["diff"]
    assert diff.endswith(" key=[hidden key]\n-old\n+new\n")

    undo(agent, session, checkpoint_ids=ids, paths=["b"])
    files = agent.get(path)["files"]
    assert [(f["added"], f["removed"], f["undone"]) for f in files] == [(1, 1, False), (1, 0, True)]
    assert tree(agent.workspace).keys() == {"a"}
    undo(agent, session, checkpoint_ids=ids, redo=True)
    assert tree(agent.workspace).keys() == {"a", "b"}
    assert refused(agent, agent.new_session(), checkpoint_ids=ids)[0] == 404
    assert refused(agent, session)[0] == 422


def test_it_asks_about_files_that_both_changed(agent, session):
    folder = write_tree(agent.workspace, dict.fromkeys(["apart", "same", "drop", "only"], POEM))
    message = run(agent, session, "sed -i 's/line 2$/agent/' apart same drop only")
    for name, old in {"apart": "line 15", "same": "agent", "drop": "agent"}.items():
        write_tree(folder, {name: (folder / name).read_text().replace(old, "mine")})
    write_tree(folder, {"new": "mine"})
    before = tree(folder)

    status, error = refused(agent, session, message_id=message, choices={"same": "merge"})
    assert (status, error["code"], tree(folder)) == (409, "both_changed", before)
    overlap = ["restore", "keep"]
    assert error["fields"] == {"apart": ["merge", *overlap], "same": overlap, "drop": overlap}

    choices = {"apart": "merge", "same": "keep", "drop": "restore"}
    undone = undo(agent, session, message_id=message, choices=choices)
    assert {name: text.decode() for name, (text, _) in tree(folder).items()} == {
        "apart": POEM.replace("line 15", "mine"),
        "same": POEM.replace("line 2\n", "mine\n"),
        "drop": POEM,
        "only": POEM,
        "new": "mine",
    }
    undo(agent, session, checkpoint_ids=undone["checkpoint_ids"])
    assert tree(folder) == before


def test_what_the_person_changes_during_a_turn_is_not_the_turns(work):
    session, folder = work.new_session(title="t"), write_tree(work.workspace, {"poem": POEM})
    first = call("write_file", path="first", content="1")
    started = work.send(session, f"{first} {call('shell', command='echo agent >> poem')}")
    approval = work.approval(session)
    write_tree(folder, {"poem": f"mine\n{POEM}", "notes": "mine"})
    assert "still at work" in refused(work, session, message_id=1)[1]["message"]
    work.post(f"/approvals/{approval['id']}", decision="allow")
    until(lambda: (folder / "first").exists())
    work.post(f"/approvals/{work.approval(session)['id']}", decision="allow")
    undo(work, session, message_id=work.finished(started)["message_id"])
    assert tree(folder) == {"poem": (f"mine\n{POEM}".encode(), 0o644), "notes": (b"mine", 0o644)}


def test_a_save_in_the_editor_is_not_a_running_commands_and_stop_keeps_the_checkpoint(
    agent, session
):
    started = agent.send(session, call("shell", command="echo agent > a; sleep 600"))
    until((agent.workspace / "a").exists)
    agent.put(f"/sessions/{session['id']}/files/text", path="mine", text="mine", version=None)
    agent.post(f"/sessions/{session['id']}/cancel")
    agent.finished(started)
    assert changed(agent, session) == {"a": "added"}


def test_undo_asks_if_the_person_used_the_terminal_during_a_command(agent, session):
    with new_terminal(agent, session) as screen:
        command = "echo agent > a; until test -e mine; do sleep 0.05; done"
        started = agent.send(session, call("shell", command=command))
        until((agent.workspace / "a").exists)
        screen.run("touch mine")
        message = agent.finished(started)["message_id"]
    asked = refused(agent, session, message_id=message)[1]["fields"]
    assert asked == dict.fromkeys(["a", "mine"], ["restore", "keep"])  # noqa: RUF024
    undo(agent, session, message_id=message, choices={"a": "restore", "mine": "keep"})
    assert tree(agent.workspace).keys() == {"mine"}


def meanwhile(client, session, before, person, after):
    """A turn in which the person acts while a command, or an external agent, waits in silence."""
    os.mkfifo(pipe := client.workspace / "pipe")
    command = f"{before}; cat pipe; {after}"
    is_external = hasattr(client, "agent")
    said = steps(["shell", command]) if is_external else call("shell", command=command)
    started = client.send(session, said)
    with pipe.open("w"):
        time.sleep(SILENCE)
        person()
        time.sleep(SILENCE)
    pipe.unlink()
    return client.finished(started)["message_id"]


@pytest.mark.parametrize("is_external", [False, True], ids=["command", "external agent"])
def test_undo_asks_about_what_another_program_saved_while_the_agent_wrote_nothing(
    agent,
    scripted,  # noqa: F811
    is_external,
):
    profile = scripted() if is_external else agent
    session, folder = profile.new_session(), write_tree(profile.workspace, {"both": POEM})
    saved = {"mine": "mine", "both": f"mine\n{POEM}"}
    message = meanwhile(
        profile, session, "echo 1 > a", lambda: write_tree(folder, saved), "echo 2 | tee b >> both"
    )
    assert refused(profile, session, message_id=message)[1]["fields"].keys() == {"mine", "both"}
    undo(profile, session, message_id=message, choices=dict.fromkeys(saved, "keep"))
    assert tree(folder).keys() == {"mine", "both"}


def test_undo_asks_about_what_changed_between_an_external_agents_tool_calls(scripted):  # noqa: F811
    profile = scripted()
    session, folder = profile.new_session(), write_tree(profile.workspace, {"old": "old"})
    talking = "until test ! -e old; do echo > /dev/null; sleep 0.02; done"
    started = profile.send(session, steps(["run", "echo 1 > a; mkdir d"], ["shell", talking]))
    until((folder / "d").exists)
    time.sleep(2 * SILENCE)
    (folder / "old").rename(folder / "d/mine")
    message = profile.finished(started)["message_id"]
    assert refused(profile, session, message_id=message)[1]["fields"].keys() == {"old", "d/mine"}


def test_a_preview_changes_nothing_and_tells_which_files_may_be_the_persons(agent, session):
    calls = [call("shell", command="echo 1 > a"), call("write_file", path="b", content="b")]
    message = agent.ask(session, " ".join(calls))["message"]["id"]
    shown = undo(agent, session, message_id=message, preview=True)
    assert (shown["files"], shown["unsure"], len(tree(agent.workspace))) == (["a", "b"], ["a"], 2)
    path = f"/sessions/{session['id']}/checkpoints/{checkpoints(agent, session)[0]['id']}"
    assert [each["unsure"] for each in agent.get(path)["files"]] == [True, False]
    assert undo(agent, session, message_id=message, choices={"a": "keep"})["files"] == ["b"]
    assert undo(agent, session, message_id=message)["unsure"] == ["a"]


def test_a_turn_that_changes_or_deletes_ignored_files_says_that_they_have_no_copy(agent, session):
    files = {"data/deep/x": "x", "a.log": "a", "b.log": "b", "cache/CACHEDIR.TAG": ""}
    write_tree(agent.workspace, {".gitignore": "data/\ncache/\n*.log\n", **files})

    def problem(*commands):
        run(agent, session, *commands, "date +%N > tracked")
        return checkpoints(agent, session)[-1]["problem"]

    assert problem("touch new.log cache/more; cat a.log data/deep/x") is None
    assert problem("echo >> a.log").startswith("a.log changed during this turn.")
    assert problem("echo >> data/deep/x").startswith("data changed during this turn.")
    both = f"{call('shell', command='true')} {call('write_file', path='b.log', content='agent')}"
    message = agent.ask(session, both)["message"]["id"]
    done = undo(agent, session, message_id=message)
    assert (done["files"], done["problems"]) == (["b.log"], [])
    message = run(agent, session, "rm -r data")
    assert checkpoints(agent, session)[-1]["problem"].startswith("data went in this turn.")
    assert refused(agent, session, message_id=message)[0] == 409


def test_a_subagents_changes_are_its_parents(agent, session):
    prompt = call("write_file", path="a", content="a").replace("[", "\\u005b")
    job = call("subagent", title="Write", prompt="PROMPT")
    agent.ask(session, job.replace("PROMPT", prompt.replace('"', '\\"')))
    assert changed(agent, session) == {"a": "added"}


def test_an_external_agents_turn_has_a_checkpoint(scripted):  # noqa: F811
    profile = scripted()
    session, folder = profile.new_session(), write_tree(profile.workspace, {"a": "old"})
    reply = profile.ask(session, steps(["shell", "echo new > a"]))
    assert changed(profile, session) == {"a": "modified"}
    undo(profile, session, message_id=reply["message"]["id"])
    assert (folder / "a").read_text() == "old"
    profile.ask(session, "And now?")
    assert "earlier changes to a." in profile.agent.last_prompt


def test_the_persons_repositories_are_neither_touched_nor_obeyed(agent, session, tmp_path):
    folder = make_repository(
        agent.workspace, {**filler(), "a": "a", ".gitattributes": "* filter=x"}
    )
    make_repository(folder / "nested", {"n": "n"})
    write_tree(folder, {"a": "staged"})
    git(folder, "add", "a")
    for repository in (folder, folder / "nested"):
        for setting in ("core.fsmonitor", "filter.x.clean", "filter.x.smudge"):
            git(repository, "config", setting, f"touch {tmp_path}/ran")
    agent.ask(session, call("shell", command="true"))  # The sandbox prepares .git for itself.
    before = tree(folder), tree(folder / ".git"), tree(folder / "nested/.git")
    message = run(agent, session, "echo agent > a; echo agent > nested/n")
    assert len(checkpoints(agent, session)) == 1
    undo(agent, session, message_id=message)
    assert (tree(folder), tree(folder / ".git"), tree(folder / "nested/.git")) == before
    assert not (tmp_path / "ran").exists()


def test_a_file_is_not_new_or_gone_because_gitignore_changed(agent, session):
    files = {".gitignore": "*.log\nbuild/\n", "a.log": "mine", "build/x": "mine", "notes": "mine"}
    folder = write_tree(agent.workspace, files)
    message = run(agent, session, "echo notes > .gitignore")
    assert changed(agent, session) == {".gitignore": "modified"}
    undo(agent, session, message_id=message)
    assert {name: text.decode() for name, (text, _) in tree(folder).items()} == files


def test_of_the_ignored_files_only_env_files_are_taken_back(agent, session):
    folder = write_tree(agent.workspace, {".gitignore": ".env\n*.log\n", ".env": "A=1"})
    message = run(agent, session, "rm .env; touch a.log; mkdir node_modules; touch node_modules/a")
    assert undo(agent, session, message_id=message)["files"] == [".env"]
    assert (folder / ".env").read_text() == "A=1"


def test_file_tools_and_commands_add_up_to_one_change(agent, session):
    folder = write_tree(agent.workspace, {".gitignore": "*.log\n", "a": "0\n", "a.log": "mine"})
    before = tree(folder)
    calls = [
        call("edit_file", path="a", old_text="0", new_text="1"),
        call("write_file", path="a.log", content="agent"),
        call("shell", command="sed -i s/1/2/ a"),
        call("edit_file", path="a", old_text="2", new_text="3"),
    ]
    reply = agent.ask(session, " ".join(calls))
    diff = f"/sessions/{session['id']}/checkpoints/{reply['run']['id']}/diff"
    assert agent.get(diff, path="a")["diff"] == "--- a/a\n+++ b/a\n@@ -1,1 +1,1 @@\n-0\n+3\n"
    undo(agent, session, message_id=reply["message"]["id"])
    assert tree(folder) == before


def test_undo_never_writes_through_a_link(agent, session, tmp_path):
    folder = write_tree(agent.workspace, {"d/f": "old", "g": "old"})
    outside = write_tree(tmp_path, {"f": "outside"})
    message = run(agent, session, "rm -r d; echo new > g")
    (folder / "d").symlink_to(outside)
    (folder / "g").unlink()
    (folder / "g").symlink_to(outside / "f")
    undone = undo(agent, session, message_id=message, choices={"g": "restore"})
    assert [each["path"] for each in undone["left"]] == ["d/f"]
    assert ((outside / "f").read_text(), (folder / "g").read_text()) == ("outside", "old")


def test_a_closed_folder_is_never_held_and_the_agent_cannot_reach_checkpoints(
    agent, session, make_profile, server
):
    files = {**filler(), ".gitignore": "!*\n", "theirs/s": "first secret", "later/s": "2nd secret"}
    folder, held = write_tree(agent.workspace, files), server.home / "checkpoints"
    make_profile(config={"workspace": str(folder / "theirs")})
    run(agent, session, "echo 1 > a")
    assert (holds(held, "first secret"), holds(held, "2nd secret")) == (False, True)
    make_profile(config={"workspace": str(folder / "later")})
    run(agent, session, f"ls {held} > a 2>&1")
    assert not holds(held, "2nd secret")
    assert "No such file" in (folder / "a").read_text()


def test_a_turn_says_what_was_too_large_to_keep(agent, session):
    (agent.workspace / "large").write_bytes(bytes(11 * 2**20))
    message = run(agent, session, "echo more >> large; echo a > a")
    undone = undo(agent, session, message_id=message)
    assert undone["files"] == ["a"] and "10 MiB" in undone["left"][0]["reason"]

    message = run(agent, session, "seq 5001 | xargs touch")
    assert "5,000 files" in checkpoints(agent, session)[-1]["problem"]
    status, error = refused(agent, session, message_id=message)
    assert status == 409 and "5,000 files" in error["message"]


def test_a_command_that_changes_too_many_bytes_has_no_checkpoint_and_the_next_has(agent, session):
    run(agent, session, "truncate -s 10M {1..26}")
    assert "256 MiB" in checkpoints(agent, session)[0]["problem"]
    for file in agent.workspace.iterdir():
        file.unlink()
    run(agent, session, "echo a > a")
    assert changed(agent, session) == {"a": "added"}


def test_a_turn_among_too_many_files_runs_and_says_that_it_has_no_checkpoint(agent, session):
    folder = os.open(write_tree(agent.workspace, {"0": "", "1": ""}), os.O_RDONLY)
    for number in range(2, 100_001):  # Links are far quicker to make than files.
        os.link(str(number % 2), str(number), src_dir_fd=folder, dst_dir_fd=folder)
    os.close(folder)
    run(agent, session, "find . -type f -delete; touch ran")
    assert tree(agent.workspace).keys() == {"ran"}
    assert "100,000 files" in checkpoints(agent, session)[0]["problem"]


def test_a_turn_in_too_large_a_folder_runs_and_says_that_it_has_no_checkpoint(agent, session):
    for number in range(103):
        sparse(agent.workspace / str(number), 10 * 2**20)
    run(agent, session, "rm *; touch ran")
    assert tree(agent.workspace).keys() == {"ran"}
    assert "1,024 MiB" in checkpoints(agent, session)[0]["problem"]


def test_checkpoints_outlast_a_crash_and_go_with_age_a_session_or_a_profile(
    start_server, make_profile, tmp_path
):
    server = start_server()
    agent, held = make_profile(config=AUTO, server=server), server.home / "checkpoints"
    old, bulky, deleted, kept, crashed = (agent.new_session(title="t") for _ in range(5))
    run(agent, old, "echo aged > old")
    run(agent, bulky, "echo bulk > bulk")
    run(agent, deleted, "echo forgotten > gone")
    (agent.workspace / "gone").unlink()
    message = run(agent, kept, "echo kept > kept")
    agent.delete(f"/sessions/{deleted['id']}")
    agent.send(crashed, call("shell", command="touch begun; sleep 600"))
    until((agent.workspace / "begun").exists)
    [folder] = held.glob(f"*/*/{checkpoints(agent, bulky)[0]['id']}")
    server.kill()
    sparse(folder / "filler", 2**31)
    with server.database() as db:
        db.execute("UPDATE sessions SET deleted_at = 1 WHERE id = ?", (deleted["id"],))
        month_ago = (time.time() - 31 * 86_400, old["id"])
        db.execute("UPDATE checkpoints SET created_at = ? WHERE session_id = ?", month_ago)
    server.start()

    until(lambda: len(list(held.glob("*/*/*"))) == 2)
    assert not holds(held, "forgotten") and not holds(held, "aged")
    assert "30 days" in checkpoints(agent, old)[0]["problem"]
    assert "2 GiB" in checkpoints(agent, bulky)[0]["problem"]
    assert "stopped during this turn" in checkpoints(agent, crashed)[0]["problem"]
    assert undo(agent, kept, message_id=message)["files"] == ["kept"]
    server.run("backup", str(tmp_path / "backup.tar.gz"))
    with tarfile.open(tmp_path / "backup.tar.gz") as backup:
        assert not [name for name in backup.getnames() if "checkpoints" in name]

    server.api.post(f"/profiles/{agent.name}/erase", confirm=agent.name)
    until(lambda: not list(held.iterdir()))


@pytest.mark.parametrize("seed", range(8))
def test_random_edits_by_agent_and_person_lose_nothing_of_the_persons(agent, session, seed):
    chance, names = random.Random(seed), ["a", "b", "c", "d/e", "d/f", "g/h/i"]
    folder = write_tree(agent.workspace, dict.fromkeys(chance.sample(names, 4), POEM))
    write_tree(folder, filler() if seed % 2 else {})
    if seed % 4 == 3:
        make_repository(folder, {})
    start, messages, persons = tree(folder), [], set()

    def edit(who):
        """A file's name, and a command that changes it."""
        name, line = chance.choice(names), f"{who}-{chance.randrange(10**9)}"
        add = f"sed -i '{chance.randint(1, 20)}i {line}' {name}"
        create = f"mkdir -p $(dirname {name}); printf {shlex.quote(POEM)} > {name}; {add}"
        change = chance.choice([add] * 4 + [f"rm {name}", f"chmod +x {name}"])
        return name, f"if test -f {name}; then {change}; else {create}; fi"

    def lines(who):
        return {
            (name, line)
            for name, (text, _) in tree(folder).items()
            for line in text.decode().split("\n")
            if line.startswith(who)
        }

    for _ in range(3):
        messages.append(
            run(agent, session, *(edit("agent")[1] for _ in range(chance.randint(1, 3))))
        )
        for name, command in (edit("person") for _ in range(chance.randint(0, 2))):
            subprocess.run(command, shell=True, cwd=folder, check=True)
            persons.add(name)
    if seed < 4:  # Also while a command runs. Only a save can be told from the agent's changes.
        name, before, after = chance.choice(names), edit("agent")[1], edit("agent")[1]
        saved = {name: f"person-{seed}\n{POEM}"}
        meanwhile(agent, session, before, lambda: write_tree(folder, saved), after)
        persons.add(name)
    end, written = tree(folder), lines("person")

    path = f"/sessions/{session['id']}/undo"
    reply, asked = agent.request("POST", path, json={"message_id": messages[0]}).json(), {}
    if "error" in reply:
        asked = reply["error"]["fields"]
        assert asked.keys() <= persons and tree(folder) == end
        choices = {name: "merge" if "merge" in each else "keep" for name, each in asked.items()}
        reply = undo(agent, session, message_id=messages[0], choices=choices)
    now = tree(folder)
    assert lines("person") >= written
    assert all(now.get(name) == start.get(name) for name in {*start, *names} - persons)
    assert {name for name, _ in lines("agent")} <= {each["path"] for each in reply["left"]}
    if reply["checkpoint_ids"]:
        undo(agent, session, checkpoint_ids=reply["checkpoint_ids"])
    assert tree(folder) == end
