"""Every read, the other common writes, and every panel, in a sparse and a crowded profile."""

import itertools
import re
from functools import partial

from tests.bench import board, page
from tests.bench.measure import best_median, median, row
from tests.support.client import Client

SIZES = (3, 300)
# Streams and whole archives are timed elsewhere.
LEFT_OUT = ("/events", "/profiles/{name}/export")
PANELS = (
    "inbox",
    "board",
    "schedules",
    "memory",
    "skills",
    "usage",
    "settings",
    "data",
    "devices",
)


def run(server):
    api, times = Client(server, "p1"), {}
    with page.browser() as tab:
        for count in SIZES:
            known = fill(api, count)
            for what, took in (*reads(api, known), *writes(api, known), *panels(tab, api)):
                times.setdefault(what, []).append(took)
    row("With this many of everything", " and ".join(map(str, SIZES)))
    for what, each in sorted(times.items(), key=lambda pair: -pair[1][-1]):
        row(what, " and ".join(f"{took:.1f}" for took in each) + " ms")


def fill(api, count):
    """Returns a value for each parameter that a route may need."""
    workflow, task = board.filled(api, count)
    for number in range(count):
        name = f"n{count}-{number}"
        project = api.post("/projects", name=name)
        api.post("/skills", name=name, description="When asked", instructions="Do it. " * 500)
        timing = {"kind": "cron", "expr": "0 9 1 1 *"}
        schedule = api.post("/schedules", name=name, prompt="Report.", timing=timing)
        api.post("/workflows", name=name, steps=[{"name": f"Step {n}"} for n in range(5)])
        (folder := api.server.root / name).mkdir()
        api.post("/workspaces", path=str(folder))
        failed = api.ask(api.new_session(title=name), "[status=400]")["run"]
    api.put("/memory/persona", text="A line about who I am.\n" * count)
    (folder / "notes.md").write_text("A line of notes.\n" * 100 * count)
    session = api.new_session(workspace=str(folder))
    attachment = api.request(
        "POST", f"/sessions/{session['id']}/attachments?name=a.txt", data=b"line\n" * 100 * count
    )
    return {
        "name": api.name,
        "session_id": session["id"],
        "attachment_id": attachment.json()["id"],
        "run_id": failed["id"],
        "project_id": project["id"],
        "schedule_id": schedule["id"],
        "skill_id": name,
        "task_id": task["id"],
        "workflow_id": workflow["id"],
    }


def reads(api, known):
    for route, operations in api.get("/openapi.json")["paths"].items():
        route = route.removeprefix("/api")
        if "get" not in operations or route in LEFT_OUT:
            continue
        fields = operations["get"].get("parameters", [])
        values = {"path": "notes.md", "skill": known["skill_id"]}
        if route == "/skill-files":
            values["path"] = "SKILL.md"
        query = {each["name"]: values[each["name"]] for each in fields if each.get("required")}
        read = partial(api.request, "GET", route.format(**known), params=query)
        status = read().status_code
        yield (
            f"`GET {route}`" + ("" if status == 200 else f", refused with {status}"),
            median(read, 5),
        )


def writes(api, known):
    session, task = (f"/{kind}s/{known[f'{kind}_id']}" for kind in ("session", "task"))
    ids = [each["id"] for each in api.get("/sessions", scope="profile", limit=100)["sessions"]]
    long, names = f"/sessions/{api.server.manifest['long_id']}", itertools.count()
    workflow = api.request("GET", f"/workflows/{known['workflow_id']}/export").text

    def fresh():
        return f"{known['skill_id']}-{next(names)}"

    def bulk(*actions):
        for action in actions:
            api.post("/sessions/bulk", ids=ids, action=action)

    def clone():
        api.delete("/profiles/" + api.post(f"/profiles/{api.name}/clone", name=fresh())["name"])

    def import_workflow():
        text = re.sub(r"\d+ tasks", fresh(), workflow)
        headers = {"Content-Type": "application/yaml"}
        api.request("POST", "/workflows/import", headers, data=text).raise_for_status()

    actions = {
        "Switch to the profile": lambda: api.post("/profile/switch", name=api.name),
        "A turn in it": lambda: api.ask(api.new_session(title="t"), "hello"),
        "Rename a session": lambda: api.patch(session, title=fresh()),
        "Delete and restore 2,000 messages": lambda: (
            api.delete(long),
            api.post(f"{long}/restore"),
        ),
        "Archive and unarchive 100 sessions": lambda: bulk("archive", "unarchive"),
        "Delete and restore 100 sessions": lambda: bulk("delete", "restore"),
        "Add and delete a project": lambda: api.delete(
            "/projects/" + api.post("/projects", name=fresh())["id"]
        ),
        "Add a skill": lambda: api.post("/skills", name=fresh(), description="When asked"),
        "Save memory": lambda: api.put("/memory/persona", text=fresh()),
        "Edit a schedule": lambda: api.patch(f"/schedules/{known['schedule_id']}", name=fresh()),
        "Edit a task": lambda: api.patch(task, title=fresh()),
        "Archive and restore a task": lambda: (
            api.post(f"{task}/archive"),
            api.post(f"{task}/restore"),
        ),
        "Import a workflow": import_workflow,
        "Save the profile": lambda: api.patch(f"/profiles/{api.name}", hue=next(names) % 360),
        "Clone the profile, and delete the clone": clone,
        "Delete and restore a profile": lambda: (
            api.delete("/profiles/p3"),
            api.post("/profiles/p3/restore"),
        ),
    }
    for what, action in actions.items():
        yield what, median(action, 3)


def panels(tab, api):
    tab.open(api)
    for name in PANELS:
        yield f"The page `{name}`", best_median(lambda name=name: page.panel(tab, name), 3)
