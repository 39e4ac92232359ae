import os
import signal
import subprocess

import pytest

from tests.support.waiting import until


def ask(client, *arguments, piped=""):
    return client.server.run("ask", "-p", client.name, *arguments, input=piped, timeout=60)


def start_asking(client, question, stdin=subprocess.DEVNULL):
    command = [*client.server.command, "ask", "-p", client.name, question]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": stdin}
    # A shell ignores SIGINT in a background job, and children would inherit that. A handler ends
    # at exec, so the command starts as it does in a terminal.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return subprocess.Popen(command, env=client.server.env, text=True, **pipes)
    finally:
        signal.signal(signal.SIGINT, before)


def sessions(client):
    return [s for s in client.get("/sessions", scope="profile")["sessions"] if s["profile"]]


def test_piped_input_follows_the_question_and_the_session_can_go_on(work, home, provider):
    result = ask(work, "Sum", "up:", piped="\ufeffcafé\x1b[2J\n")
    assert (result.returncode, result.stdout) == (0, "echo: Sum up:\n\ncafé[2J\n")
    [session] = sessions(work)
    assert ask(work, "-s", session["id"], piped="More").stdout == "echo: More\n"
    assert len(work.messages(session)) == 4
    assert "belongs to" in ask(home, "-s", session["id"], "More").stderr
    assert provider.requests(home) == []


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_the_answer_streams_and_an_interrupt_stops_the_run(work, interrupt):
    with start_asking(work, "[tokens=100000] [gap=20]") as asking:
        assert asking.stdout.read(6) == "w0 w1 "
        asking.send_signal(interrupt)
        asking.communicate()
    until(lambda: work.messages(sessions(work)[0])[-1]["status"] == "cancelled")


def test_a_failure_gives_its_cause_and_a_failing_exit_code(work, make_profile):
    failed = ask(work, "[status=401]")
    assert (failed.returncode, failed.stdout, "401" in failed.stderr) == (1, "", True)
    keyless = make_profile(env={"MODEL_API_KEY": None})
    assert "MODEL_API_KEY" in ask(keyless, "Hello").stderr
    assert sessions(keyless) == []


def test_an_approval_is_asked_for_on_a_terminal(work):
    keyboard, terminal = os.openpty()
    with start_asking(work, '[tool=write_file {"path": "a", "content": "hi"}]', terminal) as asking:
        os.write(keyboard, b"y\n")
        answer, remarks = asking.communicate(timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert "+hi" in remarks and "[write_file] a\n" in remarks
    assert "tool said:" in answer
    assert (work.workspace / "a").read_text() == "hi"


def test_without_a_server_it_says_how_to_start_one(start_server):
    assert "hatstand serve" in start_server(start=False).run("ask", "Hello", input="").stderr
