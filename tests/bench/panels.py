"""Panels, pickers and editors in the page, with little in them and with much."""

import statistics
import time
from dataclasses import dataclass

from tests.bench import page
from tests.bench.crowd import edits
from tests.bench.measure import row
from tests.bench.wide import record_usage
from tests.support.agent import call, make_repository, write_tree
from tests.support.board import NEXT, make_workflow, step
from tests.support.server import Provider, add_profile
from tests.support.waiting import until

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
    clicks: list[str]  # Each is a control's name, a test id in brackets, or an address.
    awaited: str
    typing_in: str | None = None
    choice: str | None = None  # Of a list, in place of the last click.


def run(server):
    results = {}
    with page.browser() as tab:
        for stage in STAGES:
            for large in (False, True):
                api = add_profile(server, server.provider, config={"tool_approval": "auto"})
                for scene in stage(api, large):
                    results.setdefault(scene.what, []).append(timed(tab, api, scene))
            for what in list(results):
                row(what, " and ".join(results.pop(what)))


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
    time.sleep(0.5)
    took = tab.driver.execute_async_script(
        ACT, control(tab, api, last), scene.choice, scene.awaited
    )
    time.sleep(0.5)
    for key in "typing" if scene.typing_in else "":
        tab.find(scene.typing_in).send_keys(key)
        time.sleep(0.1)
    longest, slowest = tab.run("return [Math.max(0, ...longTasks), Math.max(16, ...slowKeys)]")
    return took, longest, slowest if scene.typing_in else 0


def control(tab, api, name):
    if name.startswith("/"):
        return tab.run(LINK, {"href": f"/p/{api.name}{name}"})
    return tab.testid(name[1:-1]) if name.startswith("[") else tab.control(name, "button, select")


def session_in(api):
    return f"/s/{api.new_session(title='t')['id']}"


def picker(what, testid):
    return Scene(what, "", [f"[{testid}]"], "[role=option]", "[role=combobox]")


def profiles(api, large):
    while large and len(api.get("/profiles")["profiles"]) < 200:
        add_profile(api.server, api.server.provider)
    yield picker("The list of profiles: 20 and 200", "profile-switcher")


def models(api, large):
    count = 500 if large else 5
    provider = Provider("--models", ",".join(f"vendor/typing-{n}" for n in range(count)))
    try:
        api.patch(f"/profiles/{api.name}", base_url=provider.base_url(api), api_key=api.key)
        until(lambda: len(api.get("/models")["models"]) > count)
        yield picker("The list of models: 5 and 500", "model-picker")
    finally:
        provider.stop()


def files(api, large):
    size, start, panel = 5_000_000 if large else 5_000, session_in(api), "Files and changes"
    contents = {f"many/typing{n}.txt": "" for n in range(100_000 if large else 100)}
    contents["code.py"] = CODE * (size // len(CODE))
    contents["notes.md"] = page.SECTION * (size // len(page.SECTION))
    write_tree(api.workspace, contents)
    rows = ".files-row:nth-of-type(50)"
    yield Scene("A folder of 100 and 100,000 files", start, [panel, "many"], rows, ".files input")
    yield Scene("A file of code: 5 kB and 5 MB", start, [panel, "code.py"], ".files pre")
    yield Scene("A Markdown file: 5 kB and 5 MB", start, [panel, "notes.md"], ".files pre")


def changes(api, large):
    count, lines = (3_000, 50_000) if large else (3, 50)
    make_repository(api.workspace, edits(count, "A line") | {"code.py": ""})
    write_tree(api.workspace, edits(count, "Changed") | {"code.py": CODE * lines})
    start, clicks = session_in(api), ["Files and changes", "Changes ("]
    yield Scene("Changes to 3 and 3,000 files", start, clicks, ".files-change")
    yield Scene("A diff of 50 and 50,000 lines", start, [*clicks, "code.py"], ".diff-line")


def turns(api, large):
    size = 5_000_000 if large else 5_000

    def after(text):
        api.ask(session := api.new_session(title="t"), f"{text}[say=Done]")
        return f"/s/{session['id']}"

    output = after(call("shell", command=f"yes | head -c {size}"))
    yield Scene("A command's output: 5 kB and 5 MB", output, ["shell"], ".output")
    calls = after(call("list_files") * (50 if large else 2))
    yield Scene("A turn of 2 and 50 tool calls", "", [calls], ".tool-card", "#composer")
    pasted = after(CODE * (size // 6 // len(CODE)))
    yield Scene("A pasted message of 1 kB and 830 kB", "", [pasted], page.MESSAGE, "#composer")


def usage(api, large):
    record_usage(api)
    days = 365 if large else 7
    bars = f".chart-bars > :nth-child({days}):last-child"
    yield Scene("Usage of a week and a year", "/usage", ["Period"], bars, choice=f"days={days}")


def workflows(api, large):
    steps = [step(f"Step {n}", auto="Go on.", then=NEXT) for n in range(200 if large else 5)]
    board = f"/board/{make_workflow(api, *steps)['id']}"
    field = ".workflow-editor textarea"
    yield Scene("A board of 5 and 200 steps", "", [board], ".board-column")
    yield Scene("Its editor", board, [f"{board}/edit"], "[data-testid=step]", field)


def documents(api, large):
    api.put("/memory/persona", text="A line about who I am.\n" * (4_000 if large else 40))
    yield Scene(
        "A persona of 1 kB and 92 kB",
        "",
        ["/memory"],
        "main textarea:not(#composer)",
        "main textarea",
    )


STAGES = (models, files, changes, turns, usage, workflows, documents, profiles)
