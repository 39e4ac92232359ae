"""No statement of everyday use may read a whole table that grows with history."""

import re
from types import SimpleNamespace

import pytest

from hatstand.api.guards import Reach
from hatstand.app import create_app
from hatstand.services import Services
from hatstand.storage.database import Database
from tests.support.server import add_profile
from tests.support.waiting import until

GROWING = "sessions|messages|runs|inbox|usage|attachments|tasks|task_history"
# These indexes hold only what is open now.
SMALL_INDEXES = ("inbox_open", "runs_open")


@pytest.fixture
def traced(tmp_path, provider, monkeypatch):
    statements, connect = set(), Database._connect

    def connect_traced(self):
        connection = connect(self)
        connection.set_trace_callback(statements.add)
        return connection

    monkeypatch.setattr(Database, "_connect", connect_traced)
    add_profile(SimpleNamespace(home=tmp_path, root=tmp_path), provider, "work")
    services = Services(tmp_path, {})
    statements.clear()
    services.start()
    http = create_app(services, Reach()).test_client()
    headers = {"Authorization": f"Bearer {services.access.token}", "X-Hatstand-Profile": "work"}

    def call(method, path, **body):
        response = http.open(f"/api{path}", method=method, headers=headers, json=body or None)
        assert response.status_code < 300, response.text
        return response.get_json(silent=True)

    def plans():
        db = connect(services.db)
        data = [sql for sql in list(statements) if re.match(r"\s*(SELECT|UPDATE|DELETE|WITH)", sql)]
        return {sql: [row[3] for row in db.execute(f"EXPLAIN QUERY PLAN {sql}")] for sql in data}

    yield SimpleNamespace(call=call, plans=plans, statements=statements)
    services.close()


def use_the_product(call):
    project = call("POST", "/projects", name="Project")["id"]
    path = f"/sessions/{call('POST', '/sessions', project_id=project)['id']}"
    for route, body in (("messages", {"text": "hello", "client_id": "c"}), ("retry", {})):
        run = call("POST", f"{path}/{route}", **body)["run_id"]
        until(lambda run=run: call("GET", f"/runs/{run}")["status"] == "completed")
    answer = call("GET", f"{path}/messages")["messages"][-1]
    call("POST", f"{path}/branch", message_id=answer["branches"][0])
    call("PATCH", path, title="Renamed", pinned=True)
    call("POST", "/profile/switch", name="work")
    for read in ("/search?q=hello", "/search?q=h&scope=profile", "/inbox", "/usage"):
        call("GET", read)
    workflow = call("POST", "/workflows", name="Flow", steps=[{"name": "A"}, {"name": "B"}])
    task = call("POST", "/tasks", title="Task", workflow_id=workflow["id"])["id"]
    call("POST", f"/tasks/{task}/move", step_id=workflow["steps"][1]["id"])
    call("GET", f"/tasks/{task}/sessions")
    call("DELETE", path)


def test_no_everyday_statement_scans_a_growing_table(traced):
    use_the_product(traced.call)
    plans = traced.plans()
    scans = {
        sql: step
        for sql, steps in plans.items()
        for step in steps
        if re.match(rf"SCAN ({GROWING})\b", step) and not step.endswith(SMALL_INDEXES)
    }
    assert len(plans) > 30
    assert scans == {}


@pytest.mark.parametrize("query", ["", "scope=profile", "archived=true", "project_id=p"])
def test_a_session_list_is_read_in_index_order_without_sorting(traced, query):
    for _ in range(2):
        traced.call("POST", "/sessions")
    cursor = traced.call("GET", "/sessions?limit=1")["next_cursor"]
    traced.statements.clear()
    traced.call("GET", f"/sessions?{query}")
    traced.call("GET", f"/sessions?{query}&cursor={cursor}")
    steps = [step for sql, plan in traced.plans().items() if "pinned" in sql for step in plan]
    assert any("(pinned,updated_at,id)<" in step for step in steps)
    assert [step for step in steps if step.startswith(("SCAN", "USE TEMP B-TREE"))] == []
    assert all(
        ("project_id=?" in step) == ("project" in query) for step in steps if "SEARCH" in step
    )
