import json
import shutil
import time
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from tests.support.board import PAUSE
from tests.support.waiting import until

HOURLY = {"kind": "interval", "minutes": 60}


def create(client, prompt="Report.", timing=HOURLY, **more):
    return client.post("/schedules", name="Job", prompt=prompt, timing=timing, **more)


def soon():
    return {"kind": "once", "run_at": datetime.fromtimestamp(time.time() + 1, UTC).isoformat()}


def read(client, job):
    return client.get(f"/schedules/{job['id']}")


def history(client, job):
    return client.get(f"/schedules/{job['id']}/history")["firings"]


def statuses(client, job):
    return [firing["status"] for firing in history(client, job)]


def inbox(client):
    """The sessions of its failures."""
    items = [i for i in client.get("/inbox", limit=500)["items"] if i["kind"] != "answer"]
    return [item["session_id"] for item in items if item["profile"] == client.name]


def run(client, job, prompt):
    client.patch(f"/schedules/{job['id']}", prompt=prompt)
    client.post(f"/schedules/{job['id']}/run")
    until(lambda: not read(client, job)["running"])
    return statuses(client, job)[0]


def make_due(server, job, seconds_ago=0):
    """Stands in for waiting an hour."""
    with server.database() as db:
        due = time.time() - seconds_ago
        db.execute("UPDATE schedules SET next_run_at = ? WHERE id = ?", (due, job["id"]))
    if server.process.poll() is None:  # Any change to a job wakes the clock.
        server.api.request("PATCH", f"/schedules/{job['id']}", json={})


def test_a_job_fires_as_a_session_of_its_own_profile(make_profile, home, provider):
    work = make_profile(files={"SOUL.md": "Speak like a pirate."})
    work.post("/skills", name="notes", description="When asked")
    job = create(work, timing=soon(), skills=["notes"])
    until(lambda: statuses(home, job) == ["completed"])
    session = home.get(f"/sessions/{history(home, job)[0]['session_id']}")
    assert (session["profile"], session["schedule_id"]) == (work.name, job["id"])
    [request] = map(json.dumps, provider.requests(work))
    assert all(text in request for text in (work.key, "pirate", "Report.", "skills: notes"))
    assert provider.requests(home) == home.get("/schedules")["schedules"] == []
    assert read(work, job)["next_times"] == []


def test_times_follow_the_profiles_time_zone_when_it_changes(make_profile):
    work = make_profile(config={"timezone": "Asia/Tokyo"})
    job = create(work, timing={"kind": "cron", "expr": "0 9 * * *"})

    def hours(zone):
        return [
            datetime.fromtimestamp(t, ZoneInfo(zone)).hour for t in read(work, job)["next_times"]
        ]

    assert (job["description"], hours("Asia/Tokyo")) == ("At 09:00 every day", [9, 9, 9])
    config = work.folder / "config.yaml"
    config.write_text(config.read_text().replace("Asia/Tokyo", "America/Lima"))
    until(lambda: hours("America/Lima") == [9, 9, 9])


def test_a_single_time_that_a_new_time_zone_has_passed_runs_at_once(make_profile):
    work = make_profile(config={"timezone": "America/Lima"})
    run_at = datetime.now(UTC).replace(tzinfo=None).isoformat()  # Five hours away in Lima.
    job = create(work, timing={"kind": "once", "run_at": run_at})
    work.patch(f"/profiles/{work.name}", timezone="Asia/Tokyo")
    work.patch(f"/schedules/{job['id']}")  # Wakes the clock.
    until(lambda: statuses(work, job) == ["completed"])


def test_a_paused_job_has_no_times_but_can_be_run_by_hand(work):
    job = create(work)
    assert work.patch(f"/schedules/{job['id']}", name="Renamed")["next_times"] == job["next_times"]
    assert work.patch(f"/schedules/{job['id']}", paused=True)["next_times"] == []
    assert work.post(f"/schedules/{job['id']}/run")["cause"] == "manual"
    until(lambda: statuses(work, job) == ["completed"])
    assert read(work, job)["paused"]
    assert work.patch(f"/schedules/{job['id']}", paused=False)["next_run_at"] > job["next_run_at"]
    session_id = history(work, job)[0]["session_id"]
    work.delete(f"/schedules/{job['id']}")
    assert work.messages(session_id)[-1]["text"] == "echo: Report."


def test_runs_of_one_job_never_overlap(server, work):
    job = create(work, "[wait=60000]")
    first = work.post(f"/schedules/{job['id']}/run")
    assert work.refusal("POST", f"/schedules/{job['id']}/run")[0] == 409
    make_due(server, job)
    until(lambda: statuses(work, job) == ["skipped", "running"])
    work.post(f"/sessions/{first['session_id']}/cancel")
    until(lambda: not read(work, job)["running"])


def test_a_job_stops_at_its_limit(server, work):
    job = create(work, runs_left=1)
    make_due(server, job)
    until(lambda: statuses(work, job) == ["completed"])
    assert (read(work, job)["runs_left"], read(work, job)["next_run_at"]) == (0, None)


def test_a_job_that_cannot_start_says_why_once(server, make_profile):
    keyless = make_profile(env={"MODEL_API_KEY": None})
    job = create(keyless)
    for _ in range(2):
        make_due(server, job)
        until(lambda: read(keyless, job)["next_run_at"] > time.time())
    [firing] = history(keyless, job)
    assert (firing["status"], "MODEL_API_KEY" in firing["error"]) == ("failed", True)
    assert len(inbox(keyless)) == 1
    assert keyless.get("/sessions", scope="profile")["sessions"] == []
    keyless.patch(f"/profiles/{keyless.name}", api_key="a-new-key")
    assert run(keyless, job, "Report.") == "completed" and inbox(keyless) == []


def test_a_spent_budget_costs_a_job_no_session_and_no_run(server, make_profile):
    frugal = make_profile(config={"budget": {"daily_tokens": 5}})
    job = create(frugal, runs_left=1)
    assert run(frugal, job, "[tokens=9]") == "completed"
    for _ in range(2):
        make_due(server, job)
        until(lambda: read(frugal, job)["next_run_at"] > time.time())
    assert (statuses(frugal, job), inbox(frugal)) == (["failed", "completed"], [None])
    assert read(frugal, job)["runs_left"] == 1


def test_the_inbox_holds_only_how_a_job_last_ended(server, work):
    job, other = create(work), create(work)
    for each in (other, job, job):
        assert run(work, each, "[status=400]") == "failed"
    last, of_other = (history(work, each)[0]["session_id"] for each in (job, other))
    assert inbox(work) == [last, of_other]
    work.patch(f"/schedules/{job['id']}", prompt=PAUSE)
    waiting = work.approval(work.post(f"/schedules/{job['id']}/run")["session_id"])
    make_due(server, job)
    until(lambda: statuses(work, job)[0] == "skipped")
    work.post(f"/approvals/{waiting['id']}", decision="allow")
    until(lambda: inbox(work) == [of_other])
    work.delete(f"/schedules/{other['id']}")
    assert inbox(work) == []


def test_downtime_gives_one_catch_up_and_a_vanished_profile_none(
    start_server, make_profile, provider
):
    server = start_server()
    work, gone = make_profile(server=server), make_profile(server=server)
    job, orphan = create(work), create(gone)
    server.stop()
    for each in (job, orphan):
        make_due(server, each, seconds_ago=10.5 * 3600)
    shutil.rmtree(gone.folder)
    server.start()
    until(lambda: statuses(work, job) == ["completed"])
    assert history(work, job)[0]["cause"] == "catch_up"
    assert 0 < read(work, job)["next_run_at"] - time.time() <= 1800
    namesake = make_profile(gone.name, server=server)
    assert read(namesake, orphan)["paused"]
    assert (
        history(namesake, orphan) == provider.requests(gone) == provider.requests("default") == []
    )


def test_a_deleted_profiles_jobs_never_run_under_a_namesake(work, make_profile):
    job = create(work)
    work.server.api.delete(f"/profiles/{work.name}")
    namesake = make_profile(work.name)
    assert namesake.get("/schedules")["schedules"] == []
    assert namesake.refusal("POST", f"/schedules/{job['id']}/run")[0] == 404
    assert namesake.get("/sessions", scope="profile")["sessions"] == []


@pytest.mark.parametrize("kind", ["schedules", "sessions"])
def test_the_first_request_after_a_namesake_appears_knows_whose_things_are_whose(
    work, make_profile, kind
):
    things = {"schedules": create(work), "sessions": work.new_session()}
    work.server.api.delete(f"/profiles/{work.name}")
    make_profile(work.name)
    reply = work.server.api.request("GET", f"/{kind}/{things[kind]['id']}")
    assert reply.status_code == 404 or reply.json()["profile"] == f"{work.name}-deleted"


def test_an_agent_creates_a_job_for_its_sessions_profile_once_allowed(work, home, provider):
    session = work.new_session(title="Chat")
    call = json.dumps({"name": "Digest", "prompt": "Summarise.", "cron": "0 7 * * *"})
    run = home.send(session, f"[tool=schedule {call}]")
    approval = work.approval(session)
    assert work.get("/schedules")["schedules"] == []
    home.post(f"/approvals/{approval['id']}", decision="allow")
    assert home.finished(run)["status"] == "completed"
    [job] = work.get("/schedules")["schedules"]
    home.post(f"/schedules/{job['id']}/run")
    until(lambda: statuses(work, job) == ["completed"])
    assert home.get("/schedules")["schedules"] == provider.requests(home) == []

    in_chat, *_, in_job = (
        [tool for tool in request["body"]["tools"] if tool["function"]["name"] == "schedule"]
        for request in provider.requests(work)
    )
    assert len(json.dumps(in_chat[0], separators=(",", ":"))) < 600
    assert in_job == []


def test_a_bad_timing_is_refused_by_its_field(work):
    for timing, field in (
        ({"kind": "cron", "expr": "every day"}, "expr"),
        ({"kind": "interval", "minutes": 0}, "minutes"),
        ({"kind": "once", "run_at": "2001-01-01T00:00"}, "run_at"),
    ):
        status, error = work.refusal("POST", "/schedules", name="x", prompt="x", timing=timing)
        assert (status, list(error["fields"])) == (422, [field])
