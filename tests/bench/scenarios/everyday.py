"""Signing in, profiles, chat, schedules and the board."""

import sys
from pathlib import Path

from tests.bench.crowd import YEARLY, edits
from tests.support import external_agent
from tests.support.agent import call, write_tree
from tests.support.board import (
    APPROVED_NEXT,
    NEXT,
    Repository,
    Task,
    import_file,
    make_workflow,
    portable,
    step,
)
from tests.support.server import add_profile, unique
from tests.support.waiting import until

SLOW = "[tokens=1000] [gap=20]"


def access(api, crowd):
    api.post("/sign-in", token=api.server.token)
    api.post("/access/pairing", address="https://example.com")
    api.post("/sign-out")
    guest_of = add_profile(api.server, api.server.provider, config={"client": "acme"})
    path = "/tokens/" + api.post("/tokens", name="Guest", client="acme", role="view")["id"]
    api.patch(path, role="review", confirm_profiles=True)
    api.delete(path)
    api.untimed.delete(f"/profiles/{guest_of.name}")
    api.server.token = api.post("/access/rotate")["token"]
    api.http.cookies.clear()


def profiles(api, crowd):
    path, url = f"/profiles/{api.name}", api.server.provider.base_url(api.name)
    api.post("/profile/switch", name=api.name)
    api.patch(path, hue=(api.untimed.get(path)["hue"] + 1) % 360)
    api.post("/providers/test", profile=api.name)
    api.post("/traffic/allowed", host="pkgs.example.com")
    api.delete("/traffic/allowed", host="pkgs.example.com")
    api.post("/profiles", name=(name := unique("new")), model="m", base_url=url, api_key="a-key")
    api.untimed.delete(f"/profiles/{name}")
    api.post(f"{path}/clone", name=(name := unique("clone")))
    api.delete(f"/profiles/{name}")
    api.post(f"/profiles/{name}/restore")
    api.untimed.delete(f"/profiles/{name}")
    api.post("/data/erasures")


def knowledge(api, crowd):
    api.put("/memory/persona", text=f"{unique('I am')}\n" * crowd.count)
    skill = api.post("/skills", name=(name := unique("skill")), description="When asked")
    api.put(f"/skills/{name}", content=skill["content"] + "Do it.\n")
    api.delete(f"/skills/{name}")


def folders(api, crowd):
    api.post("/folders", parent=str(api.server.root), name=(name := unique("folder")))
    api.post("/workspaces", path=(path := str(api.server.root / name)))
    api.patch("/workspaces", path=path, name="Renamed")
    api.delete("/workspaces", path=path)


def sessions(api, crowd):
    path = f"/sessions/{crowd.history}"
    api.new_session()
    api.patch(path, title=unique("Title"))
    api.delete(path)
    api.post(f"{path}/restore")
    api.request("POST", f"{path}/attachments?name=a.txt", data=b"line\n" * 3000 * crowd.count)
    project = api.post("/projects", name=unique("Project"))["id"]
    for action in ("archive", "unarchive", "delete", "restore"):
        with api.case(action):
            api.post("/sessions/bulk", ids=crowd.sessions, action=action)
    api.patch(f"/projects/{project}", name=unique("Project"))
    api.delete(f"/projects/{project}")


def turns(api, crowd):
    path, plain = f"/sessions/{crowd.history}", api.untimed
    with api.timing("A turn in a new session"):
        plain.ask(plain.new_session(title="t"), "hello")
    answer = plain.ask(crowd.history, "hello")["message"]
    plain.finished(api.post(f"{path}/retry")["run_id"])
    api.post(f"{path}/branch", message_id=answer["id"])
    with api.case("an edit"):
        plain.finished(api.send(crowd.history, "hello again", edit=answer["parent_id"]))
    live = api.send(crowd.history, SLOW)
    api.patch(queued := f"/runs/{plain.send(crowd.history, 'queued')}", text="edited")
    api.delete(queued)
    api.post(f"{path}/cancel")
    plain.finished(live)
    live = api.post(f"{path}/continue")["run_id"]
    plain.post(f"{path}/cancel")
    plain.finished(live)
    api.post("/quick-chat", profile=api.name)


def inbox(api, crowd):
    session, plain = api.untimed.new_session(title="t"), api.untimed
    run = plain.send(session, call("write_file", path=unique("file"), content="text"))
    api.post(f"/approvals/{plain.approval(session)['id']}", decision="deny")
    plain.finished(run)
    run = plain.send(session, call("write_file", path=unique("file"), content="text"))
    plain.post(f"/approvals/{plain.approval(session)['id']}", decision="allow", scope="session")
    plain.finished(run)
    grants = f"/sessions/{session['id']}/grants"
    api.delete(f"{grants}/{plain.get(grants)['grants'][0]['id']}")
    plain.ask(session, "[status=400]")
    api.delete(f"/inbox/{plain.inbox(session, 'failure')[0]['id']}")


def jobs(api, crowd):
    session, plain = api.untimed.new_session(title="t"), api.untimed
    run = plain.send(session, call("shell", command="sleep 600", background=True))
    plain.post(f"/approvals/{plain.approval(session)['id']}", decision="allow")
    plain.finished(run)
    api.get(path := f"/sessions/{session['id']}/jobs/1")
    api.post(f"{path}/stop")


def schedules(api, crowd):
    api.post("/schedules/preview", **YEARLY)
    schedule = api.post("/schedules", name=unique("Job"), prompt="Report.", timing=YEARLY)
    api.patch(path := f"/schedules/{schedule['id']}", name=unique("Job"))
    api.post(f"{path}/run")
    api.delete(path)


def workflows(api, crowd):
    steps = [step(f"Step {n}", auto="Go on.", then=NEXT) for n in range(min(crowd.count, 30))]
    workflow = make_workflow(api, *steps)
    api.put(path := f"/workflows/{workflow['id']}", **{**workflow, "name": unique("Flow")})
    api.delete(path)
    role = {"agent_name": unique("Role")}
    steps = [{**each, "position": n, "agent_profile": role} for n, each in enumerate(steps)]
    [made] = import_file(api, portable({"name": unique("Flow"), "steps": steps})).json()["created"]
    api.post(f"/workflows/{made['id']}/mappings", reference=role, profile=api.name)
    api.post("/workflow-templates/plan-build-review", name=unique("Flow"))


def workflow_sources(api, crowd):
    def files(prompt):
        steps = [{"name": f"Step {n}", "position": n, "prompt": prompt} for n in range(5)]
        return {
            f".hatstand/workflows/{n}.json": portable({"name": f"{name} {n}", "steps": steps})
            for n in range(min(crowd.count, 100))
        }

    repository = Repository(api.server.root / (name := unique("flows")))
    repository.commit(files("Go."))
    path = (
        "/workflow-sources/" + api.post("/workflow-sources", repository=str(repository.path))["id"]
    )
    with api.case("nothing new"):
        api.post(f"{path}/sync")
    api.put(path, repository=str(repository.path))
    repository.commit(files("Go on."))
    api.post(f"{path}/sync")
    api.delete(path)


def tasks(api, crowd):
    steps = step("Idle"), step("Work", auto="Go", then=APPROVED_NEXT), step("Done")
    task = Task(api, make_workflow(api.untimed, *steps))
    task.client = api.untimed
    api.patch(task.path, title=unique("Task"))
    api.post(f"{task.path}/move", step_id=task.step_ids["Work"])
    until(lambda: task["hold"])
    api.post(f"{task.path}/decision", decision="allow")
    api.post(f"{task.rests('Done').path}/start")
    sessions = f"{task.rests().path}/sessions"
    added = f"{sessions}/{api.post(sessions, profile=api.name)['id']}"
    api.post(f"{added}/promote")
    api.post(f"{added}/end")
    api.post(f"{task.path}/archive")
    api.post(f"{task.path}/restore")
    api.delete(task.path)


def repository_tasks(api, crowd):
    crowd.repository.git("stash", "--include-untracked")
    steps = step("Plan", auto="Go"), step("Build", "p2", auto="Go on")
    workflow = make_workflow(api.untimed, *steps)
    with api.case("in a repository"):
        task = Task(api, workflow, repository=str(crowd.repository.path))
        task.client = api.untimed
        write_tree(Path(task.rests()["worktree"]), edits(crowd.count, unique("Changed")))
        api.post(f"{task.path}/move", step_id=task.step_ids["Build"])
    api.post(f"{task.rests().path}/commit")
    api.post(f"{task.path}/merge")
    api.post(f"{task.path}/cleanup")


def other_programs(api, crowd):
    config = {
        "mcp_servers": {"git": {"command": sys.executable, "args": ["-m", "mcp_server_git"]}},
        "runtime": {"type": "acp", "command": external_agent.command()},
    }
    for name, value in config.items():
        other = add_profile(api.server, api.server.provider, config={name: value})
        path = "/agents/check" if name == "runtime" else "/mcp/git/connect"
        started = api.request("POST", path, {"X-Hatstand-Profile": other.name}).json()
        assert not started.get("error"), started
        session = other.new_session(title="t")
        for which in ("first", "second"):
            with api.timing(f"The {which} turn with `{name}`"):
                other.ask(session, "hello")
        other.delete(f"/profiles/{other.name}")


SCENARIOS = (
    *(access, profiles, knowledge, folders, sessions, turns, inbox, jobs, schedules),
    *(workflows, workflow_sources, tasks, repository_tasks, other_programs),
)
