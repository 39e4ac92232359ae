"""Every route and panel, in a sparse and a crowded profile."""

import statistics

from tests.bench import page, scenarios
from tests.bench.crowd import fill
from tests.bench.measure import row
from tests.bench.stopwatch import Stopwatch

SIZES = {3: "typical_id", 300: "long_id"}  # With a session of 20 messages, and one of 2,000.
ROUNDS = 3
PANELS = "inbox board schedules memory skills usage traffic settings data devices"


def run(server):
    medians = {}
    for count, history in SIZES.items():
        api = Stopwatch(server, "p1")
        crowd = fill(api.untimed, count, server.manifest[history])
        for scenario in scenarios.everything():
            for _ in range(ROUNDS):
                scenario(api, crowd)
        panels(api)
        for what, times in api.times.items():
            medians.setdefault(what, []).append(statistics.median(times))
    row("With this many of everything", " and ".join(map(str, SIZES)))
    for what, each in sorted(medians.items(), key=lambda pair: -pair[1][-1]):
        row(what, " and ".join(f"{took:,.1f}" for took in each) + " ms")


def panels(api):
    with page.browser() as tab:
        tab.open(api.untimed)
        for name in PANELS.split():
            api.times[f"The page `{name}`"] = [page.panel(tab, name) for _ in range(ROUNDS)]
