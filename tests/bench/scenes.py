"""Timing a feature with little in it and with much, through the API and in the page."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

from tests.bench import page
from tests.bench.measure import once, row
from tests.support.server import add_profile

ROUNDS = 3
CODE = "total = sum(row.amount for row in rows)  # A line of 64 bytes.\n"
ACT = """
const [target, choice, awaited, done] = arguments;
longTasks.length = 0;
const began = performance.now();
if (choice) Object.assign(target, {value: choice}).dispatchEvent(new Event("change"));
else target.click();
painted(() => document.querySelector(awaited)).then((time) => done(time - began));
"""
LINK = 'return document.body.appendChild(Object.assign(document.createElement("a"), arguments[0]))'


@dataclass
class Scene:
    """From the address `start`, these `clicks` lead to what is `awaited`. The last is timed."""

    what: str
    start: str
    clicks: list[str]  # Each is a control's name, a test id in brackets, a class or an address.
    awaited: str
    typing_in: str | None = None
    choice: str | None = None  # Of a list, in place of the last click.


@dataclass
class Call:
    what: str
    action: Callable[[], object]
    rounds: int = ROUNDS


def play(server, stages):
    """A stage fills a new profile, sparsely and then richly, and yields what is to be timed."""
    results = {}
    with page.browser() as tab:
        for stage in stages:
            for large in (False, True):
                api = add_profile(server, server.provider, config={"tool_approval": "auto"})
                for each in stage(api, large):
                    took = called(each) if isinstance(each, Call) else timed(tab, api, each)
                    results.setdefault(each.what, []).append(took)
            for what in list(results):
                row(what, " and ".join(results.pop(what)))


def called(call):
    return f"{statistics.median(once(call.action) for _ in range(call.rounds)):,.0f} ms"


def timed(tab, api, scene):
    samples = [once_through(tab, api, scene) for _ in range(ROUNDS)]
    took, task, key = map(statistics.median, zip(*samples, strict=True))
    notes = [f"a task of {task:.0f}"] * bool(task) + [f"a key in {key:.0f}"] * bool(key)
    return f"{took:.0f} ms" + (f" ({', '.join(notes)})" if notes else "")


def once_through(tab, api, scene):
    tab.open(api, scene.start)
    *before, last = scene.clicks
    for name in before:
        control(tab, api, name).click()
    time.sleep(0.3)
    took = tab.driver.execute_async_script(
        ACT, control(tab, api, last), scene.choice, scene.awaited
    )
    time.sleep(0.3)
    for key in "typing" if scene.typing_in else "":
        tab.find(scene.typing_in).send_keys(key)
        time.sleep(0.1)
    longest, slowest = tab.run("return [Math.max(0, ...longTasks), Math.max(16, ...slowKeys)]")
    tab.finish()  # Or the next round would find this one's draft.
    return took, longest, slowest if scene.typing_in else 0


def control(tab, api, name):
    if name.startswith("/"):
        return tab.run(LINK, {"href": f"/p/{api.name}{name}"})
    if name.startswith("."):
        return tab.find(name)
    return tab.testid(name[1:-1]) if name.startswith("[") else tab.control(name, "button, select")


def session_in(api):
    return f"/s/{api.new_session(title='t')['id']}"
