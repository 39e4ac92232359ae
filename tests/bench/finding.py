"""Searching a workspace, beside ripgrep by itself."""

import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import psutil

from tests.bench import measure
from tests.support.agent import call
from tests.support.server import ROOT, add_profile
from tests.support.waiting import until

ROUNDS = 15
CASES = [
    ("search", {"pattern": "needle_7"}, ["needle_7"]),
    ("search", {"pattern": r"def \w+_needle\("}, [r"def \w+_needle\("]),
    ("search", {"pattern": "needle_7$", "glob": "*.py"}, ["needle_7$", "--glob=*.py"]),
    ("list_files", {"glob": "file777*7.py"}, ["--files", "--type-add=x:file777*7.py", "-tx"]),
    # Quicker, since `--glob` outranks `.gitignore`: it also lists the files that git ignores.
    ("list_files", {"glob": "file777*7.py"}, ["--files", "--glob=file777*7.py"]),
    ("list_files", {"glob": "part1/**/*777.py"}, ["--files", "--glob=part1/**/*777.py"]),
]


def tree(count):
    """Source files of about 2 kB, a hundred to a folder. Made once."""
    top, dice = ROOT / f".cache/bench/files-{count}", random.Random(0)
    if not (top / ".gitignore").exists():
        lines = [f"def call_{n}(value):\n    return value * {dice.random()}\n" for n in range(999)]
        for number in range(count):
            folder = top / f"part{number // 10_000}/folder{number // 100}"
            folder.mkdir(parents=True, exist_ok=True)
            rare = "def a_needle(): needle_7\n" * (number % 4000 == 0)
            text = "".join(dice.choices(lines, k=36)) + rare
            (folder / f"file{number}.{'py' if number % 4 < 2 or rare else 'js'}").write_text(text)
        (top / ".gitignore").write_text("*.pyc\nbuild/\n")
    return top


def turn(api, directive):
    session = api.new_session(title="Finding")
    return measure.once(lambda: api.ask(session, f"{directive}[say=Done]"))


def run(server):
    for count in (40_000, 400_000):
        folder = tree(count)
        api = add_profile(server, server.provider, config={"workspace": str(folder)})
        turn(api, call("list_files"))
        process = psutil.Process(server.process.pid)  # Undo may still be copying the new folder.
        until(lambda process=process: process.cpu_percent(1) < 5 and not process.children(), 120)
        for tool, arguments, options in CASES:
            command = ["rg", "--no-config", "--no-ignore-parent", "--no-require-git", *options, "."]
            turns, floors, bare = [], [], []
            for _ in range(ROUNDS):
                turns.append(turn(api, call(tool, **arguments)))
                # What a turn takes beside its tool: one whose call does next to nothing.
                floors.append(turn(api, call("list_files")))
                began = time.perf_counter()
                subprocess.run(command, cwd=folder, capture_output=True, check=False)
                bare.append((time.perf_counter() - began) * 1000)
            ours = min(turns) - min(floors)
            result = f"{ours:,.0f} ms; rg {min(bare):,.0f} ms; {ours / min(bare):.2f}x"
            measure.row(f"`{tool}` beside `rg {' '.join(options)}`, {count:,} files", result)
        took = measure.median(lambda api=api: api.get("/file-names", q="file777"), 2)
        measure.timed_row(f"`@file777`, {count:,} files", took)
    beside_slow_searches(api, add_profile(server, server.provider))


def beside_slow_searches(busy, other):
    (other.workspace / "a.py").touch()
    directives = [call("list_files"), call("list_files", glob="*.py")]
    idle = [min(turn(other, each) for _ in range(10)) for each in directives]
    with ThreadPoolExecutor(12) as pool:
        loads = [pool.submit(turn, busy, call("search", pattern="needle_7")) for _ in range(12)]
        times = []
        while not all(load.done() for load in loads):
            times.append([turn(other, each) for each in directives])
            time.sleep(0.1)
    for name, alone, slowed in zip(
        ("", " with a glob"), idle, zip(*times, strict=True), strict=True
    ):
        result = (
            f"median {median(slowed):.0f} ms, slowest {max(slowed):.0f} ms; idle {alone:.0f} ms"
        )
        measure.row(f"Another profile's turn with `list_files`{name}, during 12 searches", result)
