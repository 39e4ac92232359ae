"""Panels, pickers and editors in the page, with little in them and with much."""

from tests.bench import page
from tests.bench.crowd import edits
from tests.bench.scenes import CODE, Scene, play, session_in
from tests.bench.wide import record_usage
from tests.support.agent import call, make_repository, write_tree
from tests.support.board import NEXT, make_workflow, step
from tests.support.server import Provider, add_profile
from tests.support.waiting import until


def run(server):
    play(server, (models, files, changes, turns, usage, workflows, documents, profiles))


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
    contents = {f"many/typing{n}.txt": "" for n in range(20_000 if large else 100)}
    contents["code.py"] = CODE * (size // len(CODE))
    contents["notes.md"] = page.SECTION * (size // len(page.SECTION))
    write_tree(api.workspace, contents)
    rows = ".files-row:nth-of-type(50)"
    yield Scene("A folder of 100 and 20,000 files", start, [panel, "many"], rows, ".files input")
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
