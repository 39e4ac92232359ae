"""Every route and panel, in a sparse and a crowded profile."""

import statistics

from tests.bench import page
from tests.bench.crowd import fill
from tests.bench.errands import ERRANDS
from tests.bench.measure import row
from tests.bench.stopwatch import Stopwatch

SIZES = (3, 300)
ROUNDS = 5
TIMED_IN_OTHER_PARTS = {
    "GET /events",
    "GET /profiles/{name}/export",
    "POST /profiles/{name}/erase",
    "POST /imports/profile",
    "POST /imports/hermes",
}
PANELS = "inbox board schedules memory skills usage settings data devices"


def run(server):
    medians = {}
    for count in SIZES:
        api = Stopwatch(server, "p1")
        crowd = fill(api.untimed, count)
        for errand in (reads, *ERRANDS):
            for _ in range(ROUNDS):
                errand(api, crowd)
        panels(api)
        for what, times in api.times.items():
            medians.setdefault(what, []).append(statistics.median(times))
    row("With this many of everything", " and ".join(map(str, SIZES)))
    for what, each in sorted(medians.items(), key=lambda pair: -pair[1][-1]):
        row(what, " and ".join(f"{took:,.1f}" for took in each) + " ms")
    missed = set(api.operations) - api.visited - TIMED_IN_OTHER_PARTS
    row("Routes that nothing timed", ", ".join(sorted(missed)) or "none")


def reads(api, crowd):
    for route, operation in api.operations.items():
        if route.startswith("GET ") and route not in TIMED_IN_OTHER_PARTS:
            path = "SKILL.md" if route == "GET /skill-files" else "notes.md"
            values = {"path": path, "skill": crowd.ids["skill_id"]}
            fields = [
                each["name"] for each in operation.get("parameters", []) if each.get("required")
            ]
            query = {name: values[name] for name in fields}
            api.request("GET", route.split()[1].format(**crowd.ids), params=query)


def panels(api):
    with page.browser() as tab:
        tab.open(api.untimed)
        for name in PANELS.split():
            api.times[f"The page `{name}`"] = [page.panel(tab, name) for _ in range(ROUNDS)]
