"""No route may read a whole table that grows with history."""

import json
import re
import sys
from itertools import product

import pytest

from tests.bench import crowd, scenarios
from tests.bench.stopwatch import Stopwatch
from tests.support.docs import ROOT

LOG = "statements.jsonl"
# Every other table is taken to grow, so that a new one has to be named here to be scanned.
SMALL_TABLES = {
    *("profiles", "profile_mappings", "projects", "recent_profiles", "schedules"),
    *("profile_clients", "push_subscriptions", "sign_ins", "stop_intents", "workflow_sources"),
}
# These indexes hold only what is open now.
SMALL_INDEXES = ("inbox_open", "runs_open", "tasks_with_worktree")


@pytest.fixture
def traced(start_server, provider):
    server = start_server(command=(sys.executable, ROOT / "tests/support/traced_server.py"))
    server.provider = provider
    (server.root / LOG).write_text("")  # The migrations name tables that are gone now.
    return server


def plans(server):
    """The steps of each statement that the server has run."""
    server.stop()
    log = (server.root / LOG).read_text()
    statements = map(json.loads, set(re.sub(r"\bInf\b", "9e999", log).splitlines()))
    with server.database() as db:
        db.execute("PRAGMA foreign_keys = ON")
        return {
            sql: [row[3] for row in db.execute(f"EXPLAIN QUERY PLAN {sql}")]
            for sql in statements
            if re.match(r"\s*(SELECT|INSERT|UPDATE|DELETE|WITH)", sql) and "'main'." not in sql
        }


def scanned(sql, step):
    """The table that a step reads whole, whatever the statement calls it."""
    name = re.match(r"(?:SCAN|SEARCH(?=.* AUTOMATIC)) (\w+)", step)
    if not name or "VIRTUAL TABLE" in step or step.endswith(SMALL_INDEXES):
        return None
    aliased = re.search(rf"(?:FROM|JOIN) (\w+) (?:AS )?{name[1]}\b", sql)
    return (aliased or name)[1]


def test_no_route_scans_a_growing_table(traced, make_profile):
    for name in ("p1", "p2"):
        make_profile(name, server=traced)
    api = Stopwatch(traced, "p1")
    few = crowd.fill(api.untimed, 2, api.untimed.new_session()["id"])
    for scenario in scenarios.everything():
        scenario(api, few)
    filed = api.new_session(project_id=few.ids["project_id"])
    api.ask(filed, "hello", client_id="c")
    api.patch(f"/sessions/{filed['id']}", pinned=True)
    for text, scope in product(("hello", "h"), ("all", "profile")):
        assert api.get("/search", q=text, scope=scope)["results"]
    assert set(api.operations) - api.visited == scenarios.LEFT_OUT

    found = plans(traced)
    with traced.database() as db:
        growing = {name for (name,) in db.execute("SELECT name FROM sqlite_schema")} - SMALL_TABLES
    scans = {sql: step for sql in found for step in found[sql] if scanned(sql, step) in growing}
    assert len(found) > 300
    assert scans == {}


@pytest.mark.parametrize("query", ["", "scope=profile", "archived=true", "project_id=p"])
def test_a_session_list_is_read_in_index_order_without_sorting(traced, query):
    for _ in range(2):
        traced.api.new_session()
    cursor = traced.api.get("/sessions", limit=1)["next_cursor"]
    (traced.root / LOG).write_text("")
    traced.api.get(f"/sessions?{query}")
    traced.api.get(f"/sessions?{query}&cursor={cursor}")
    steps = [step for sql, plan in plans(traced).items() if "pinned" in sql for step in plan]
    assert any("(pinned,updated_at,id)<" in step for step in steps)
    assert [step for step in steps if step.startswith(("SCAN", "USE TEMP B-TREE"))] == []
    assert all(
        ("project_id=?" in step) == ("project" in query)
        for step in steps
        if "SEARCH sessions" in step
    )
