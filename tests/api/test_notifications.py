"""Channels through Apprise, Web Push, and a schedule's answer."""

import json
from types import SimpleNamespace

import pytest
from py_vapid import Vapid

from tests.support.agent import call
from tests.support.client import Client
from tests.support.receiver import Device, Receiver
from tests.support.server import unique
from tests.support.waiting import until

WRITE = call("write_file", path="secret-plan.txt", content="")
YEARLY = {"kind": "cron", "expr": "0 9 1 1 *"}


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


def change_stored(server, statement):
    with server.database() as db:
        db.execute(statement)


def run_schedule(profile, prompt, **fields):
    job = profile.post("/schedules", name="Briefing", prompt=prompt, timing=YEARLY, **fields)
    session = profile.post(f"/schedules/{job['id']}/run")["session_id"]
    until(lambda: not profile.get(f"/sessions/{session}")["run_id"])
    return session


def test_a_channel_is_told_whose_approval_waits_and_nothing_more(make_profile, receiver):
    closed = {"network": False}
    work, _ = (
        make_profile(config={"notify": [f"json://{receiver.host}/{name}"], "sandbox": closed})
        for name in ("work", "home")
    )
    session = work.new_session(title="The merger")
    work.send(session, WRITE)
    [message] = receiver.hooks("/work")
    assert message["title"] == f"{work.name} needs you"
    assert message["message"] == f"{work.server.url}/p/{work.name}/s/{session['id']}"
    assert receiver.at("/home") == []
    until(
        lambda: "notification" in [each["purpose"] for each in work.get("/traffic")["connections"]]
    )
    work.post(f"/sessions/{session['id']}/cancel")

    work.patch(f"/profiles/{work.name}", notify_content=True, notify_about=["failures"])
    work.ask(session, "[status=401]")
    assert "The merger" in receiver.hooks("/work", 2)[1]["message"]


def test_a_channel_is_added_tested_and_removed_without_its_url_ever_showing(work, receiver):
    assert work.refusal("POST", "/channels", url="nonsense://x")[0] == 422
    channel = work.post("/channels", url=f"json://{receiver.host}/hushhush")
    assert work.post(f"/channels/{channel['id']}/test")["problem"] is None
    assert receiver.hooks("/hushhush")[0]["message"] == "It works."
    receiver.status = 503
    assert "503" in work.post(f"/channels/{channel['id']}/test")["problem"]
    shown = [work.get("/channels"), work.get(f"/profiles/{work.name}/settings")]
    assert "hushhush" not in str(shown) + (work.folder / "config.yaml").read_text()
    work.delete(f"/channels/{channel['id']}")
    assert work.get("/channels")["channels"] == []
    assert "hushhush" not in (work.folder / ".env").read_text()


def test_a_url_may_hold_a_number_where_others_have_a_host(work):
    assert work.post("/channels", url=f"discord://123456789012345678/{'t' * 68}")["id"]
    assert work.refusal("POST", "/channels", url="j://0")[0] == 422


def test_a_schedules_answer_goes_whole_unless_it_or_its_agent_says_otherwise(
    make_profile, receiver
):
    work = make_profile(config={"notify": f"json://{receiver.host}/work"})
    assert work.inbox(run_schedule(work, call("nothing_to_report"))) == []
    assert [each["kind"] for each in work.inbox(run_schedule(work, "Here", channels=[]))] == [
        "answer"
    ]
    session = run_schedule(work, "News. " * 1000)
    [message] = receiver.hooks("/work")
    assert (message["title"], message["message"].count("News.")) == ("Briefing", 1000)
    work.ask(session, "Thanks")
    assert [each["detail"]["text"][:11] for each in work.inbox(session)] == ["echo: News."]


def test_delivery_is_retried_after_a_restart_and_a_failure_shows(
    start_server, make_profile, receiver
):
    def restart_with(change):
        until(lambda: work.get("/channels")["channels"][0]["problem"])
        server.kill()
        change_stored(server, f"UPDATE deliveries SET due_at = 0, {change}")

    server, receiver.status = start_server(), 500
    work = make_profile(server=server, config={"notify": [f"json://{receiver.host}/work"]})
    run_schedule(work, "First")
    restart_with("attempts = 1")
    receiver.status = 200
    server.start()
    assert "First" in receiver.hooks("/work")[0]["message"]

    until(lambda: not work.get("/channels")["channels"][0]["problem"])
    receiver.status = 500
    run_schedule(work, "Second")
    restart_with("attempts = 5")
    server.start()
    [item] = until(lambda: [i for i in work.get("/inbox")["items"] if i["kind"] == "delivery"])
    assert "500" in item["detail"]["error"]


def test_a_push_opens_its_item_and_a_guests_device_gets_only_its_clients(
    start_server, make_profile, receiver
):
    server, client = start_server(), unique("acme")
    listed = {"sandbox": {"hosts": [receiver.host]}}  # A guest's push service must be public.
    acme = make_profile(server=server, config={"client": client, **listed})
    own = make_profile(server=server, config=listed)
    issued = server.api.post("/tokens", name="Guest", client=client, role="view")
    guest = Client(SimpleNamespace(url=server.url, token=issued["token"]))
    desk, phone = Device(server.api, receiver, "/desk"), Device(guest, receiver, "/phone")
    for profile in (own, acme):
        profile.send(session := profile.new_session(), WRITE)
        profile.approval(session)
    assert {each["title"] for each in desk.pushes(2)} == {
        f"{p.name} needs you" for p in (own, acme)
    }
    [push] = phone.pushes()
    assert (push["address"], push["body"]) == (f"/p/{acme.name}/s/{session['id']}", "")
    signed = receiver.at("/phone")[0].headers["Authorization"]
    assert Vapid.verify(signed) and guest.get("/push")["public_key"] in signed

    server.api.delete(f"/tokens/{issued['id']}")
    change_stored(server, "UPDATE runs SET started_at = started_at - 600")
    acme.post(f"/approvals/{acme.approval(session)['id']}", decision="allow")
    assert desk.pushes(3)[2]["title"] == f"{acme.name} has finished a long run"
    assert len(phone.pushes()) == 1
    assert "secret-plan" not in json.dumps(desk.pushes())
