import json
import resource
import sqlite3
from contextlib import closing

import psutil
import pytest

from tests.support.waiting import until


def stored_text(server, run_id):
    with closing(sqlite3.connect(server.home / "hatstand.db")) as db:
        rows = db.execute("SELECT parts FROM messages WHERE run_id = ?", (run_id,)).fetchall()
    return rows[-1][0]


@pytest.mark.parametrize("ending", ["kill", "stop"])
def test_a_restart_interrupts_runs_keeps_their_text_and_runs_nothing_unasked(
    start_server, make_profile, ending
):
    server = start_server()
    work = make_profile(server=server)
    streaming, asking = work.new_session(), work.new_session()
    cut = work.send(streaming, "[tokens=9000] [gap=20]")
    queued = work.send(streaming, "follow-up")
    write = json.dumps({"path": "new.txt", "content": "x"})
    waiting = work.send(asking, f"[tool=write_file {write}]")
    approval = work.approval(asking)
    until(lambda: "w1 " in stored_text(server, cut))

    with work.events(streaming):  # An open stream must not keep the server from ending.
        getattr(server, ending)()
    server.start()

    assert [work.finished(run)["status"] for run in (cut, waiting)] == ["interrupted"] * 2
    assert work.finished(queued)["status"] == "completed"
    _, partial, _, answer = work.messages(streaming)
    assert partial["status"] == "interrupted" and partial["text"].startswith("w0 w1 ")
    assert answer["text"] == "echo: follow-up"
    assert work.refusal("POST", f"/approvals/{approval['id']}", decision="allow")[0] == 409
    assert [item["kind"] for item in work.inbox(asking)] == ["failure"]
    assert not (work.workspace / "new.txt").exists()


def test_a_disk_that_takes_no_more_is_named_and_nothing_is_lost(start_server, make_profile):
    server = start_server()
    work = make_profile(server=server)
    session = work.new_session(title="Disk")
    run = work.send(session, "[tokens=9000] [gap=20]")
    until(lambda: work.messages(session)[-1]["text"])
    process, unlimited = psutil.Process(server.process.pid), resource.RLIM_INFINITY

    process.rlimit(resource.RLIMIT_FSIZE, (1, unlimited))
    status, error = work.refusal("POST", "/sessions")
    assert status == 507
    assert str(server.home) in error["message"] and "space" in error["message"]
    assert "space" in until(lambda: work.messages(session)[-1]["error"])

    process.rlimit(resource.RLIMIT_FSIZE, (unlimited, unlimited))
    assert work.finished(run)["status"] == "failed"
    assert work.messages(session)[-1]["text"].startswith("w0 ")
    assert work.ask(session, "back")["message"]["text"] == "echo: back"
