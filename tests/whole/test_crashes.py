"""Kills the server at seeded random moments while it is busy. `--crash-rounds 200` goes deep.

Each activity notes what the server acknowledged, and checks after the restart that all of it is
there and that nothing happened twice.
"""

import itertools
import json
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
import requests

from tests.support.waiting import until

STEPS = ("Plan", "Build", "Review")
numbers = itertools.count()


class Chats:
    def __init__(self, work, **_):
        self.work, self.sent = work, []

    def act(self):
        session = self.work.new_session(title="Chat")
        for _ in range(2):  # The second one queues.
            text = f"chat {next(numbers)} [tokens=10] [gap=10]"
            self.sent.append((session, text, self.work.send(session, text, client_id=text)))
        self.work.finished(self.sent[-1][2])

    def check(self):
        while self.sent:
            session, text, run = self.sent.pop()
            assert self.work.finished(run)["status"] in ("completed", "interrupted")
            assert self.work.send(session, text, client_id=text) == run
            assert [m["text"] for m in self.work.messages(session)].count(text) == 1


class Approvals:
    def __init__(self, work, **_):
        self.work, self.allowed, self.done = work, set(), set()

    def act(self):
        session, mark = self.work.new_session(title="Approval"), str(next(numbers))
        command = json.dumps({"command": f"echo {mark} >> ran.txt"})
        run = self.work.send(session, f"[tool=shell {command}]")
        item = self.work.approval(session)
        self.allowed.add(mark)
        self.work.post(f"/approvals/{item['id']}", decision="allow")
        assert self.work.finished(run)["status"] == "completed"
        self.done.add(mark)

    def check(self):
        file = self.work.workspace / "ran.txt"
        ran = file.read_text().split() if file.exists() else []
        assert len(ran) == len(set(ran))
        assert self.done <= set(ran) <= self.allowed


class StepSwitches:
    """A person moves each task once; from there its agents pass it on to the last step."""

    def __init__(self, work, other, **_):
        events = {
            "on_enter": [{"type": "auto_start_agent"}],
            "on_turn_complete": [{"type": "move_to_next"}],
        }
        worked = [
            {"name": name, "profile": who.name, "prompt": name + " {task_id}", "events": events}
            for name, who in zip(STEPS, (work, other, work), strict=True)
        ]
        steps = [{"name": "Start"}, *worked, {"name": "End"}]
        self.steps = (flow := work.post("/workflows", name="Relay", steps=steps))["steps"]
        self.work, self.workflow, self.created, self.moved = work, flow["id"], [], set()

    def act(self):
        task = self.work.post("/tasks", title="Task", workflow_id=self.workflow)["id"]
        self.created.append(task)
        self.work.post(f"/tasks/{task}/move", step_id=self.steps[1]["id"])
        self.moved.add(task)
        until(lambda: self.step_of(task) == "End")

    def step_of(self, task):
        step_id = self.work.get(f"/tasks/{task}")["step_id"]
        return next(step["name"] for step in self.steps if step["id"] == step_id)

    def check(self):
        while self.created:
            task = self.created.pop()
            if (step := self.step_of(task)) == "Start":
                assert task not in self.moved
                continue
            sessions = self.work.get(f"/tasks/{task}/sessions")["sessions"]
            assert [session["primary"] for session in sessions].count(True) == 1
            said = [m for session in sessions for m in self.work.messages(session)]
            prompts = [m["text"].split()[0] for m in said if m["role"] == "user"]
            assert (step, prompts) == ("End", list(STEPS))


class ConfigSaves:
    def __init__(self, edited, **_):
        self.edited, self.possible = edited, ["fake-small"]
        self.file = edited.folder / "config.yaml"
        self.file.write_text("# Keep this comment.\n" + self.file.read_text())

    def act(self):
        self.possible.append(model := f"model-{next(numbers)}")
        self.edited.patch(f"/profiles/{self.edited.name}", model=model)
        self.possible = [model]

    def check(self):
        profile = self.edited.get(f"/profiles/{self.edited.name}")
        assert profile["ready"] and profile["default_model"] in self.possible
        assert "# Keep this comment." in self.file.read_text()


class Imports:
    def __init__(self, work, source, **_):
        self.work, self.source, self.ids = work, source, []
        (source / "webui/sessions").mkdir(parents=True)
        (source / "SOUL.md").write_text("Imported.")

    def act(self):
        for _ in range(3):
            self.ids.append(session_id := f"imported{next(numbers)}")
            said = [{"role": role, "content": "Words"} for role in ("user", "assistant") * 10]
            session = {"session_id": session_id, "title": "Old", "messages": said}
            (self.source / f"webui/sessions/{session_id}.json").write_text(json.dumps(session))
        self.run_import()
        time.sleep(0.2)

    def run_import(self):
        self.work.post("/imports/hermes", path=str(self.source))
        until(lambda: self.work.get("/imports/hermes")["state"] != "running")

    def check(self):
        self.run_import()
        while self.ids:
            session_id = self.ids.pop()
            assert len(self.work.messages(session_id)) == 20
            (self.source / f"webui/sessions/{session_id}.json").unlink()


def keep_acting(activity, killed):
    with suppress(requests.RequestException):
        while not killed.is_set():
            activity.act()


def is_idle(server):
    with server.database() as db:
        return not db.execute("SELECT 1 FROM runs WHERE ended_at IS NULL").fetchone()


@pytest.mark.timeout(7200)
def test_a_kill_at_any_moment_loses_nothing_and_repeats_nothing(
    start_server, make_profile, provider, tmp_path, pytestconfig
):
    server, moments = start_server(), random.Random(1)
    people = {name: make_profile(name, server=server) for name in ("work", "other", "edited")}
    kinds = (Chats, Approvals, StepSwitches, ConfigSaves, Imports)
    activities = [kind(**people, source=tmp_path) for kind in kinds]
    work, asked = people["work"], Counter()

    for _ in range(pytestconfig.getoption("--crash-rounds")):
        work.ask(work.new_session(title="Warm"), f"warm {next(numbers)}")
        killed = threading.Event()
        with ThreadPoolExecutor(len(activities)) as pool:
            acting = [pool.submit(keep_acting, activity, killed) for activity in activities]
            time.sleep(moments.uniform(0.05, 1.0))
            server.kill()
            killed.set()
        for each in acting:
            each.result()

        server.start()
        until(lambda: is_idle(server), 60)
        for activity in activities:
            activity.check()
        with server.database() as db:
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            assert db.execute("PRAGMA foreign_key_check").fetchall() == []
        sent = [r["body"] for name in ("work", "other") for r in provider.requests(name)]
        last = [body["messages"][-1] for body in sent if body and body.get("tools")]
        asked.update(str(message["content"]) for message in last if message["role"] == "user")
        provider.forget()
        # A task goes on by itself, so the request that the crash broke off is made again.
        assert all(n <= (2 if said.startswith(STEPS) else 1) for said, n in asked.items())
    assert "Traceback" not in server.log
