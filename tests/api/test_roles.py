"""Calls every route in the OpenAPI document with each role, beside a client full of markers."""

import re
import shutil
from contextlib import ExitStack
from itertools import product
from types import SimpleNamespace

import pytest

from tests.support.agent import attach, call, write_tree
from tests.support.board import APPROVED_NEXT, Repository, Task, make_task, make_workflow, step
from tests.support.clients import Invited, edit_by_hand
from tests.support.server import add_profile, unique
from tests.support.waiting import until

MARKER = "zqsecret"
ROLES = ("view", "review", "work")
# Stated here as well, so that no write opens to guests by one changed word in a route.
WRITES = {
    "view": {
        "POST /sign-out",
        "POST /profile/switch",
        "PUT /push/subscription",
        "DELETE /push/subscription",
    },
    "review": {
        *("POST /tasks", "POST /tasks/{task_id}/comments", "POST /tasks/{task_id}/decision"),
        "POST /approvals/{item_id}",
        "POST /tasks/{task_id}/review-comments",
        *(
            f"{each} /tasks/{{task_id}}/review-comments/{{comment_id}}"
            for each in ("PATCH", "DELETE")
        ),
    },
    "work": {
        *("POST /sessions", "PATCH /sessions/{session_id}", "POST /attachments/check"),
        *("PATCH /runs/{run_id}", "DELETE /runs/{run_id}"),
        *(f"POST /sessions/{{session_id}}/{each}" for each in ("messages", "continue", "retry")),
        *(f"POST /sessions/{{session_id}}/{each}" for each in ("branch", "cancel", "attachments")),
        "POST /sessions/{session_id}/jobs/{job_id}/stop",
        "DELETE /sessions/{session_id}/grants/{grant_id}",
    },
}
NEVER_OPEN = re.compile(
    r"/(settings|export|tokens|access|traffic|memory|skills|schedules|mcp|data|imports)\b"
)


def populate(profile, word, shared):
    """Some of everything, with `word` in each name and text. Returns a value for each parameter."""
    repository = Repository(profile.workspace)
    write_tree(repository.path, {"notes.md": word, f"{word}.txt": word})
    project = profile.post("/projects", name=unique(word))
    session = profile.new_session(title=word, project_id=project["id"])
    file = attach(profile, session, f"{word}.txt", word.encode())
    edit = call("write_file", path="notes.md", content=f"{word} again")
    run = profile.send(session, f"common {word} {edit} [cost=1]", attachments=[file])
    profile.post(f"/approvals/{profile.approval(session)['id']}", decision="allow")
    answered = profile.finished(run)
    [checkpoint] = profile.get(f"/sessions/{session['id']}/checkpoints")["checkpoints"]
    profile.ask(profile.new_session(title=word), f"[status=400] [error={word}]")
    asking = profile.new_session(title=word)
    profile.send(asking, call("shell", command=f"echo {word}"))
    profile.approval(asking)
    gated = step(word, auto=call("todo", items=[]), then=APPROVED_NEXT)
    task = make_task(profile, gated, step("Done"), title=word, repository=str(repository.path))
    [gate] = until(lambda: task.inbox("gate"))
    write_tree(profile.server.home / "worktrees" / task.id, {"notes.md": word})
    profile.post(f"{task.path}/comments", text=word)
    comment = profile.post(f"{task.path}/review-comments", path="notes.md", line=1, text=word)
    Task(profile, shared, title=f"common {word}")
    profile.put("/memory/persona", text=word)
    return {
        **dict.fromkeys(("session_id", "session"), session["id"]),
        **dict.fromkeys(("name", "profile"), profile.name),
        "client": profile.client,
        "run_id": run,
        "checkpoint_id": checkpoint["id"],
        "message_id": answered["message_id"],
        "attachment_id": file,
        "comment_id": comment["id"],
        "project_id": project["id"],
        "item_id": gate["id"],
        "task_id": task.id,
        "workflow_id": task.workflow["id"],
        "step_id": task.step_ids[word],
    }


def mingle(own, leaving, other):
    """What is filed under the guest's profile, and is still not theirs. Returns the ids."""
    task = make_task(own, step("Plan", auto="Go", then=APPROVED_NEXT), step("Done"))
    edit_by_hand(leaving, client=own.client)
    task.rests().add(leaving)
    edit_by_hand(leaving, client=other.client)
    task.client.post(f"{task.path}/decision", decision="deny")
    untagged = own.new_session(title="Old")["id"]
    with own.server.database() as db:
        db.execute("UPDATE sessions SET profile_id = NULL WHERE id = ?", (untagged,))
    own.patch(f"/sessions/{untagged}", title=MARKER)
    own.ask(untagged, f"{MARKER} [cost=1]")
    own.ask(untagged, f"[status=400] [error={MARKER}]")
    return {"task_id": task.id, "session_id": untagged, "item_id": task.inbox("gate")[0]["id"]}


@pytest.fixture(scope="module")
def world(server, endpoint):
    def profile(stem):
        made = add_profile(server, endpoint, name := unique(stem), {"client": f"{name}-inc"})
        made.client = f"{name}-inc"
        return made

    own, other, leaving = profile("acme"), profile(MARKER), profile(MARKER)
    guests = {role: Invited(own, role) for role in ROLES}
    with ExitStack() as opened:
        readers = guests | {"owner": own}
        streams = {role: opened.enter_context(each.events()) for role, each in readers.items()}
        shared = make_workflow(own, step("Backlog"))
        ids, other_ids = populate(own, "ours", shared), populate(other, MARKER, shared)
        mingled = mingle(own, leaving, other)
        last = own.new_session()["id"]
        told = {role: each.until("session", id=last) for role, each in streams.items()}
    yield SimpleNamespace(**locals())
    for each in (own, other, leaving):
        for session in each.get("/sessions", scope="profile")["sessions"]:
            each.request("POST", f"/sessions/{session['id']}/cancel")
        shutil.rmtree(each.folder)
    with server.database() as db:
        query = "UPDATE sessions SET deleted_at = 1 WHERE id = ?"  # It shows under every profile.
        db.execute(query, (mingled["session_id"],))


@pytest.fixture(scope="module")
def routes(server):
    document = server.api.get("/openapi.json")
    found = {}
    for path, methods in document["paths"].items():
        if path.startswith("/v1/"):  # These have a test of their own, below.
            continue
        for method in methods.keys() - {"parameters"}:
            operation = methods[method]
            content = operation.get("requestBody", {}).get("content", {})
            schema = content.get("application/json", {}).get("schema", {})
            schema = document["components"]["schemas"].get(
                schema.get("$ref", "").split("/")[-1], {}
            )
            found[f"{method.upper()} {path.removeprefix('/api')}"] = SimpleNamespace(
                role=operation["x-role"],
                query={p["name"]: p for p in operation.get("parameters", []) if p["in"] == "query"},
                body=schema.get("required", []),
            )
    return found


def requests_to(route, about, ids):
    """The bare request, and one with each of its filters and choices."""
    method, path = route.split()
    values = {"path": "notes.md", "q": "common", "decision": "allow", "text": "Hello", **ids}
    path = re.sub(r"{(\w+)}", lambda name: str(values.get(name[1], 1)), path)
    needed = {name: values.get(name, "x") for name, p in about.query.items() if p.get("required")}
    body = None if method == "GET" else {name: values.get(name, "x") for name in about.body}
    yield method, path, needed, body
    if method == "GET" and about.role in ROLES:
        needed |= {"q": "common"} if "q" in about.query else {}
        for name, parameter in about.query.items():
            for value in parameter["schema"].get("enum") or filter(None, [values.get(name)]):
                yield method, path, needed | {name: value}, body


def send(client, method, path, query, body, under=None):
    headers = {"X-Hatstand-Profile": under or client.name}
    return client.request(method, path, params=query, json=body, headers=headers)


def secrets_in(text, world, sent=""):
    """A refusal may repeat what the request itself named."""
    for value in map(str, (world.other.client, *world.other_ids.values())):
        text = text.replace(value, "") if value in sent and len(value) > 8 else text
    hidden = [MARKER, world.own.key, *(v for v in world.other_ids.values() if isinstance(v, str))]
    return [each for each in hidden if each in text]


def may(role, about):
    return about.role in ROLES[: ROLES.index(role) + 1]


def test_only_the_listed_writes_are_open_and_no_setting_is(routes):
    for role, expected in WRITES.items():
        opened = {route for route, about in routes.items() if about.role == role}
        assert {route for route in opened if not route.startswith("GET ")} == expected
        assert [route for route in opened if NEVER_OPEN.search(route)] == []
    public = {route for route, about in routes.items() if about.role == "anyone"}
    assert public == {"GET /health", "POST /sign-in"}


@pytest.mark.parametrize("role", ROLES)
def test_a_role_is_refused_every_route_above_it(world, routes, role):
    for route, about in routes.items():
        if about.role != "anyone" and not may(role, about):
            request = next(requests_to(route, about, world.ids))
            assert send(world.guests[role], *request).status_code == 403, route


@pytest.mark.parametrize("role", ROLES)
def test_no_read_shows_another_client(world, routes, role):
    answered, marked = set(), set()
    reads = {r: about for r, about in routes.items() if r.startswith("GET ") and may(role, about)}
    del reads["GET /events"]
    for (route, about), ids in product(reads.items(), (world.ids, world.other_ids)):
        for request in requests_to(route, about, ids):
            reply = send(world.guests[role], *request)
            assert reply.status_code < 500, request
            assert secrets_in(reply.text, world, str(request)) == [], request
            answered |= {route} if reply.ok else set()
            marked |= {route} if MARKER in send(world.own, *request).text else set()
    # The requests were good ones, and the owner does find the markers with them.
    assert {route for route in reads.keys() - answered if "{job_id}" not in route} == set()
    assert {"GET /sessions", "GET /inbox", "GET /search", "GET /tasks"} < marked
    page = world.guests[role].http.get(f"{world.server.url}/?token={world.guests[role].token}")
    assert world.own.name in page.text and secrets_in(page.text, world) == []
    world.guests[role].http.cookies.clear()


@pytest.mark.parametrize("role", ROLES)
def test_what_is_not_the_clients_does_not_exist_for_any_method(world, routes, role):
    guest = world.guests[role]
    for (route, about), ids in product(routes.items(), (world.other_ids, world.mingled)):
        named = {*re.findall(r"{(\w+)}", route), *about.body} & ids.keys() - {"name"}
        if named and may(role, about):
            request = next(requests_to(route, about, ids))
            reply = send(guest, *request)
            assert reply.status_code == 404, (route, reply.text)
            assert secrets_in(reply.text, world, str(request)) == []
    for route in ("GET /sessions", "GET /models", "GET /projects", "POST /sessions", "POST /tasks"):
        request = next(requests_to(route, routes[route], world.ids))
        assert send(guest, *request, under=world.other.name).status_code in (403, 404), route
    inbox = guest.get("/inbox")
    assert inbox["count"] == len(inbox["items"]) == 3
    assert guest.post("/profile/switch", name=guest.name)["inbox_count"] == 3


@pytest.mark.parametrize("role", ROLES)
def test_openais_routes_show_no_other_client(world, role):
    """They are not in the OpenAPI document."""
    guest, other = world.guests[role], world.other.name

    def ask(method, path, **body):
        headers = {"Authorization": f"Bearer {guest.token}"}
        url = f"{world.server.url}/v1{path}"
        return guest.http.request(method, url, headers=headers, json=body or None)

    assert [each["id"] for each in ask("GET", "/models").json()["data"]] == [world.own.name]
    assert ask("GET", f"/models/{other}").status_code == 404
    hello = [{"role": "user", "content": "Hello"}]
    reply = ask("POST", "/chat/completions", model=other, messages=hello)
    assert reply.status_code == (404 if role == "work" else 403)


@pytest.mark.parametrize("role", ROLES)
def test_the_event_stream_tells_of_no_other_client(world, role):
    told = world.told[role]
    assert MARKER in str(world.told["owner"])
    assert {"session", "run", "inbox", "task"} <= {event.name for event in told}
    assert [event for event in told if secrets_in(str(event.data), world)] == []
    later = [event for event in told if event.name in ("inbox", "run")]
    assert [e for e in later if world.mingled["session_id"] in str(e.data)] == []
    added = [event.data["added"]["id"] for event in told if "added" in event.data]
    assert world.ids["item_id"] in added and world.mingled["item_id"] not in added
