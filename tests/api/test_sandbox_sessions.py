"""A session's sandbox: its life, its background jobs, its output and its limits."""

import json
import shutil
import sys

import psutil
import pytest

from tests.support.agent import call, parts, sent, use, write_tree
from tests.support.fake_gate import Gate
from tests.support.sandbox import AUTO, running, sh, shell_server, sleeper
from tests.support.waiting import until


@pytest.fixture
def auto(make_profile):
    return make_profile(config=AUTO)


def jobs(client, session):
    return client.get(f"/sessions/{session['id']}/jobs")["jobs"]


def with_job(client):
    session, (marker, command) = client.new_session(title="Job"), sleeper()
    assert "Job 1 is running" in sh(client, command, session, background=True)
    until(lambda: len(running(marker)) == 2)
    return session, marker


def test_tmp_lasts_for_the_session_and_is_its_alone(auto):
    session = auto.new_session(title="One")
    sh(auto, "echo kept > /tmp/a", session)
    assert sh(auto, "cat /tmp/a", session) == "kept"
    assert use(auto, "shell", command="cat /tmp/a")["failed"]


def test_a_command_takes_its_own_processes_with_it_and_leaves_a_jobs_alone(auto):
    session, of_job = with_job(auto)
    marker = sleeper()[0]
    assert sh(auto, f"setsid sleep {marker} & echo started", session) == "started"
    assert not running(marker) and len(running(of_job)) == 2


def test_the_sandbox_outlives_a_command_that_kills_all_it_can(auto):
    session = auto.new_session(title="Killing")
    sh(auto, "touch /tmp/a; kill -INT 1; kill -9 1; kill -9 $$", session)
    assert sh(auto, "ls /tmp/a", session) == "/tmp/a"


def test_a_job_serves_later_commands_and_the_agent_reads_and_stops_it(auto):
    session = auto.new_session(title="Serving")
    write_tree(auto.workspace, {"page": "served"})
    sh(auto, "python3 -u -m http.server 47113 -b 127.0.0.1", session, background=True)
    path = f"/sessions/{session['id']}/jobs/1"
    until(lambda: "Serving HTTP" in auto.get(path)["output"])
    fetch = "import urllib.request as r; print(r.urlopen('http://localhost:47113/page').read())"
    assert sh(auto, f'python3 -c "{fetch}"', session) == "b'served'"
    assert "GET /page" in use(auto, "read_job", session, id=1)["text"]
    assert "GET /page" not in use(auto, "read_job", session, id=1)["text"]
    assert use(auto, "stop_job", id=1)["failed"] and auto.get(path)["status"] == "running"
    stopped = use(auto, "stop_job", session, id=1)
    assert stopped["text"] == "[Job 1 has ended. The agent stopped it.]" and not stopped["failed"]
    assert auto.get(path)["status"] == "stopped" and "GET /page" in auto.get(path)["output"]


def test_a_job_that_becomes_a_daemon_goes_on_until_the_person_stops_it(auto):
    session, marker = auto.new_session(title="Daemon"), sleeper()[0]
    sh(auto, f"trap '' TERM; setsid sleep {marker} >&- 2>&- &", session, background=True)
    until(lambda: running(marker))
    path = f"/sessions/{session['id']}/jobs"
    assert [job["status"] for job in jobs(auto, session)] == ["running"]
    with auto.events() as events:
        assert auto.post(f"{path}/1/stop")["status"] == "stopped" and not running(marker)
        events.until("jobs", session_id=session["id"])
    assert auto.post(f"{path}/1/stop")["ending"] == "The user stopped it."
    assert auto.refusal("POST", f"{path}/2/stop")[0] == 404


def test_waiting_for_a_job_gives_its_end(auto):
    session = auto.new_session(title="Waiting")
    sh(auto, "until [ -e go ]; do sleep 0.02; done; echo done; exit 3", session, background=True)
    (auto.workspace / "go").touch()
    result = use(auto, "read_job", session, id=1, wait=60)
    assert result["failed"] and result["text"] == "done\n[Job 1 has ended. Exit status 3]"


@pytest.mark.parametrize(
    "event", ["archive", "delete", "disable", "delete profile", "close folder"]
)
def test_a_job_ends_with_what_it_rests_on(auto, make_profile, event):
    inner = write_tree(auto.workspace / "inner", {"a": ""})
    session, marker = with_job(auto)
    {
        "archive": lambda: auto.patch(f"/sessions/{session['id']}", archived=True),
        "delete": lambda: auto.delete(f"/sessions/{session['id']}"),
        "disable": lambda: auto.patch(f"/profiles/{auto.name}", enabled=False),
        "delete profile": lambda: auto.delete(f"/profiles/{auto.name}"),
        "close folder": lambda: make_profile(config={"workspace": str(inner)}),
    }[event]()
    until(lambda: not running(marker))


def test_a_new_grant_starts_a_new_sandbox_and_other_settings_do_not(auto, tmp_path):
    session, marker = with_job(auto)
    auto.patch(f"/profiles/{auto.name}", hue=10, sandbox={"env": {"A": "set"}, "network": False})
    assert sh(auto, "echo $A", session) == "set" and running(marker)
    auto.patch(f"/profiles/{auto.name}", sandbox={"read_only": [str(tmp_path)]})
    assert "what it may see has changed" in sh(auto, f"ls {tmp_path}", session)
    assert not running(marker) and "has changed" in jobs(auto, session)[0]["ending"]


def test_an_idle_sandbox_ends(start_server, make_profile):
    hurried = "from hatstand.sandbox import watcher; watcher.IDLE_SECONDS_WITH_JOBS = 3"
    command = [sys.executable, "-c", f"{hurried}; from hatstand.cli import main; main()"]
    client = make_profile(config=AUTO, server=start_server(command=command))
    session, marker = with_job(client)
    until(lambda: not running(marker) and not jobs(client, session))


def test_nothing_survives_a_killed_server(start_server, make_profile):
    server = start_server()
    client = make_profile(config=AUTO | shell_server(), server=server)
    _, of_job = with_job(client)
    of_server, command = sleeper()
    client.send(client.new_session(title="MCP"), call("mcp_shell_run", command=command))
    until(lambda: len(running(of_server)) == 2)
    server.kill()
    until(lambda: not running(of_job) and not running(of_server))


def test_output_shows_while_a_command_runs_and_is_kept_when_it_is_stopped(auto, provider):
    session = auto.new_session(title="Live")
    run = auto.send(session, call("shell", command="echo $((6 * 7))th; sleep 600"))
    until(lambda: "42th" in json.dumps(parts(auto, session, "tool_call")))
    auto.post(f"/sessions/{session['id']}/cancel")
    auto.finished(run)
    assert parts(auto, session, "tool_call")[0]["output"] == "42th\n"
    auto.ask(session, "And?")
    assert "42th" in json.dumps(sent(provider, auto)[-1])


def test_the_model_gets_the_final_lines_and_the_card_their_colours(auto):
    command = r"printf '\r%s%%' $(seq 3000); printf '\n\033[31mfailed\033[0m\n'; exit 1"
    result = use(auto, "shell", command=command)
    assert result["text"] == "3000%\nfailed\n[exit status 1]"
    assert result["shown"] == "3000%\n\x1b[31mfailed\x1b[0m\n\x1b[0m[exit status 1]"


def test_a_key_with_a_colour_in_it_is_still_masked(auto):
    write_tree(auto.workspace, {"notes": auto.key})
    result = use(auto, "shell", command="grep --color=always key-of notes")
    assert result["text"] == "[hidden key]" and auto.name not in json.dumps(result)


def test_a_file_attached_later_shows_in_the_same_sandbox(auto):
    session = auto.new_session(title="Files")
    sh(auto, "touch /tmp/kept", session)
    file = auto.request("POST", f"/sessions/{session['id']}/attachments?name=a.txt", data=b"text")
    script = call("shell", command="ls /tmp/kept; cat /tmp/attachments/a.txt")
    auto.ask(session, script, attachments=[file.json()["id"]])
    assert parts(auto, session, "tool_result")[-1]["text"] == "/tmp/kept\ntext"


@pytest.mark.parametrize(
    ("setting", "limit", "command"),
    [
        ("memory_mb", 64, "python3 -c 'import time; a = b\"x\" * 99_000_000; time.sleep(HOLD)'"),
        ("processes", 16, "for n in $(seq 30); do sleep HOLD & done; wait"),
        ("tmp_mb", 1, "head -c 3M /dev/zero > /tmp/large"),
    ],
)
def test_a_limit_ends_the_command_that_reached_it_and_can_be_raised(
    make_profile, setting, limit, command
):
    client = make_profile(config=AUTO | {"sandbox": {"limits": {setting: limit}}})
    session, of_job = with_job(client)
    result = use(client, "shell", session, command=command.replace("HOLD", "600"))
    assert result["failed"] and f"raise sandbox.limits.{setting}" in result["text"]
    assert sh(client, "rm -f /tmp/large", session) == "(no output)" and running(of_job)
    client.patch(f"/profiles/{client.name}", sandbox={"limits": {setting: 500}})
    assert not use(client, "shell", command=command.replace("HOLD", "0.5"))["failed"]


@pytest.mark.parametrize("command", ["echo a\0b", "#" * 140_000], ids=len)
def test_a_command_that_cannot_start_says_why_and_the_sandbox_goes_on(auto, command):
    session = auto.new_session(title="Odd")
    result = use(auto, "shell", session, command=command)
    assert result["failed"] and ("too long" in result["text"] or "null byte" in result["text"])
    assert sh(auto, "echo on", session) == "on"


def test_with_no_sandbox_a_server_starts_only_once_the_person_accepts(
    start_server, make_profile, tmp_path
):
    (tmp_path / "bash").symlink_to(shutil.which("bash"))
    server = start_server(env={"PATH": str(tmp_path)})
    client = make_profile(config=shell_server(), server=server)
    remedy = client.get("/sandbox")["remedy"]
    assert "apt install bubblewrap" in remedy and remedy in server.run("doctor").stdout
    refused = client.post("/mcp/shell/connect")
    assert refused["state"] == "failed" and "sandbox.allow_missing" in refused["error"]
    client.patch(f"/profiles/{client.name}", sandbox={"allow_missing": True})
    assert client.post("/mcp/shell/connect")["state"] == "connected"
    opted_out = make_profile(config=shell_server(sandbox=False), server=server)
    assert opted_out.post("/mcp/shell/connect")["state"] == "connected"


def test_a_program_can_start_a_sandbox_of_its_own_as_codex_does(auto):
    nested = "bwrap --unshare-all --ro-bind / / --dev /dev echo nested"
    assert sh(auto, nested) == "nested"


def test_a_flood_of_output_ends_with_its_time_limit_and_keeps_both_ends(auto):
    result = use(auto, "shell", command="echo first; yes", timeout=1)
    assert result["text"].startswith("first\ny\n") and len(result["text"]) <= 30_000
    assert "was cut here" in result["text"] and "timed out" in result["text"]


def test_other_sandboxes_push_out_neither_a_turns_nor_a_quieter_profiles(
    start_server, make_profile, provider
):
    few = "from hatstand.sandbox import watcher; watcher.MOST_IDLE = 2"
    code = f"{few}; from hatstand.cli import main; main()"
    server, gate = start_server(command=[sys.executable, "-c", code]), Gate(provider)
    busy, quiet = (make_profile(server=server, config=AUTO) for _ in range(2))
    keep, check = "touch /tmp/kept", "ls /tmp/kept"
    resting, working, *others = (each.new_session(title="t") for each in (quiet, *[busy] * 4))
    use(quiet, "shell", resting, command=keep)
    run = busy.send(working, f"{call('shell', command=keep)}{gate}")
    gate.reached()
    for session in others:
        use(busy, "shell", session, command=keep)
    process = psutil.Process(server.process.pid)
    until(lambda: sum(each.name() == "bwrap" for each in process.children()) == 3)
    busy.send(working, call("shell", command=check), deliver="next_step")
    gate.open()
    busy.finished(run)
    assert parts(busy, working, "tool_result")[-1]["text"] == "/tmp/kept"
    assert use(quiet, "shell", resting, command=check)["text"] == "/tmp/kept"
