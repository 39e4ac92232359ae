import csv
import io
import json

import pytest

from hatstand.storage.profile_rows import register
from tests.support.agent import WIRES, ask_anew
from tests.support.fake_gate import Gate
from tests.support.waiting import until


def test_usage_is_counted_per_profile_and_an_unknown_price_is_not_zero(work, home):
    session = work.new_session(title="Counted")
    work.ask(session, "[tokens=25]")
    usage = work.get("/usage", days=7)
    assert [day["output_tokens"] for day in usage["days"]] == [0] * 6 + [25]
    assert [(m["key"], m["cost"]) for m in usage["models"]] == [("fake-small", None)]
    assert [(s["key"], s["label"]) for s in usage["sessions"]] == [(session["id"], "Counted")]
    assert usage["total"]["cost"] is None
    assert home.get("/usage")["total"]["requests"] == 0


def test_a_spent_budget_stops_the_next_request_even_after_deleting_the_chat(make_profile, provider):
    frugal = make_profile(config={"budget": {"daily_tokens": 50}})
    first, second = frugal.new_session(), frugal.new_session()
    assert frugal.ask(first, "[tokens=60]")["run"]["status"] == "completed"
    frugal.delete(f"/sessions/{first['id']}")
    run = frugal.ask(second, "more")["run"]
    assert run["status"] == "failed"
    assert "of 50 tokens" in run["error"]
    assert len(provider.requests(frugal)) == 1
    assert len(frugal.inbox(second, "budget")) == 1


def test_a_budget_stops_a_tool_loop_midway(make_profile, provider):
    frugal = make_profile(config={"budget": {"daily_tokens": 2}})
    (frugal.workspace / "a.txt").write_text("text")
    result = frugal.ask(frugal.new_session(), f"[tool=read_file {json.dumps({'path': 'a.txt'})}]")
    assert "budget" in result["run"]["error"]
    assert len(provider.requests(frugal)) == 1


def test_a_price_in_the_profile_makes_a_dollar_budget_bind_a_custom_endpoint(make_profile):
    prices = {"fake-small": {"input": 0, "output": 20_000}}
    frugal = make_profile(config={"budget": {"daily_usd": 1}, "prices": prices})
    session = frugal.new_session(title="Priced")
    assert [p["type"] for p in frugal.ask(session, "[tokens=60]")["message"]["parts"]] == ["text"]
    assert "$1.20 of $1.00" in frugal.ask(session, "more")["run"]["error"]


def test_a_dollar_budget_that_cannot_count_a_model_says_so_once(make_profile):
    frugal = make_profile(config={"budget": {"daily_usd": 1}})
    session = frugal.new_session(title="Unpriced")
    first, second = (frugal.ask(session, "hi")["message"]["parts"] for _ in range(2))
    assert "does not limit fake-small" in first[-1]["text"]
    assert [part["type"] for part in second] == ["text"]


def test_a_calendar_month_holds_its_own_days_only(server, work):
    with server.database() as db:
        for day in ("2024-01-31", "2024-02-01", "2024-02-29", "2024-03-01"):
            owner = register(db, work.name)
            db.execute(
                "INSERT INTO usage VALUES (?, ?, 's', 'm', 1, 1, 2, 0, 1, 0, NULL, 0, 0, 0)",
                (owner, day),
            )
    usage = work.get("/usage", month="2024-02")
    assert (len(usage["days"]), usage["total"]["cost"], usage["models"][0]["cost"]) == (29, 4, 4)
    assert usage["today"]["requests"] == 0
    assert work.refusal("GET", "/usage?month=2024-13")[0] == 422


def test_requests_in_flight_count_against_the_budget(make_profile, provider):
    frugal, gate = make_profile(config={"budget": {"daily_tokens": 5000}}), Gate(provider)
    sessions = [frugal.new_session(title="One of many") for _ in range(200)]
    runs = [frugal.send(session, f"[tokens=300]{gate}") for session in sessions]
    until(lambda: frugal.get(f"/runs/{runs[-1]}")["status"] == "queued" or gate.waiting() > 20)
    gate.open()
    endings = {frugal.finished(run)["error_kind"] for run in runs}
    assert endings == {None, "budget"}
    total = frugal.get("/usage")["total"]
    spent = total["input_tokens"] + total["output_tokens"]
    assert 5000 <= spent <= 5000 + spent / total["requests"]


def test_a_request_that_waits_for_the_budget_goes_on_if_some_is_left(make_profile, provider):
    frugal, gate = make_profile(config={"budget": {"daily_tokens": 3000}}), Gate(provider)
    first = frugal.send(frugal.new_session(title="First"), f"[tokens=4]{gate}")
    gate.reached()
    second = frugal.send(frugal.new_session(title="Second"), "Hello")
    until(lambda: frugal.get(f"/runs/{second}")["status"] == "queued")
    gate.open()
    assert [frugal.finished(run)["status"] for run in (first, second)] == ["completed"] * 2


@pytest.mark.parametrize(("vendor", "model"), [("openrouter", "openrouter/auto"), ("custom", "m")])
def test_a_reported_cost_wins_and_binds_the_budget(speaking, vendor, model):
    prices = {model: {"input": 1, "output": 1}}
    client = speaking(
        model=model, fields={"provider": vendor}, budget={"daily_usd": 1}, prices=prices
    )
    ask_anew(client, "[cost=3]")
    assert "$3.00 of $1.00" in ask_anew(client, "More")["run"]["error"]


def test_a_price_that_is_set_later_applies_to_requests_that_had_none(work):
    session = work.new_session(title="Priced")
    work.ask(session, "[tokens=100]"), work.ask(session, "[tokens=100][cost=1]")
    assert work.get("/usage")["today"]["unpriced_requests"] == 1
    work.patch(f"/profiles/{work.name}", prices={"custom": {"input": 0, "output": 10_000}})
    usage = work.get("/usage")
    rows = usage["total"], usage["today"], usage["days"][-1], *usage["models"], *usage["sessions"]
    assert {(row["cost"], row["unpriced_requests"]) for row in rows} == {(2, 0)}


@pytest.mark.parametrize(("cost", "text"), [(0.0012, "$0.0012 of $0.001"), (2.525, "$2.53 of")])
def test_a_budgets_message_writes_money_as_the_page_does(make_profile, cost, text):
    frugal = make_profile(config={"budget": {"daily_usd": 0.001}})
    ask_anew(frugal, f"[cost={cost}]")
    assert text in ask_anew(frugal, "More")["run"]["error"]


def test_a_sum_does_not_depend_on_the_order_of_adding(work):
    session = work.new_session(title="Sums")
    for cost in (0.1, 0.2, 2.225):
        work.ask(session, f"[cost={cost}]")
    assert work.get("/usage")["total"]["cost"] == 2.525


@pytest.mark.parametrize("wire", WIRES)
def test_cached_tokens_are_counted_as_a_part_of_the_input(speaking, wire):
    client = speaking(wire)
    ask_anew(client, f"[cached=30] {'word ' * 100}")
    total = client.get("/usage")["total"]
    assert total["cached_tokens"] == 30 < total["input_tokens"]


def test_usage_as_csv_keeps_a_title_as_text(work, home):
    session = work.new_session(title='=1+1, "Köln"')
    work.ask(session, "[tokens=7][cost=0.00002]")
    response = work.request("GET", "/usage?format=csv")
    assert response.headers["Content-Type"].startswith("text/csv")
    [line] = csv.DictReader(io.StringIO(response.content.decode("utf-8-sig")))
    expected = {"session": '\'=1+1, "Köln"', "output_tokens": "7", "cost": "0.00002"}
    assert expected.items() <= line.items()
    assert len(home.request("GET", "/usage?format=csv").text.splitlines()) == 1
    assert work.refusal("GET", "/usage?format=xml")[0] == 422
