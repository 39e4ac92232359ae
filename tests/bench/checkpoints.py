"""What a checkpoint adds to a turn."""

import itertools
import shutil
import statistics
import time

from tests.bench import measure
from tests.support.agent import call, git, make_repository
from tests.support.board import make_task, step
from tests.support.server import add_profile
from tests.support.undo import changed, undo
from tests.support.waiting import until

FILES = 30_000
FIRST_TURNS = 3
COMMAND = "runs a command"
TURNS = {
    "only answers": lambda number: "hello",
    "writes a file": lambda number: call("write_file", path="notes.md", content=f"{number}\n"),
    COMMAND: lambda number: call("shell", command=f"echo {number} > notes.md"),
    "runs a command that makes a folder": lambda number: call(
        "shell", command=f"mkdir {number}; echo > {number}/a"
    ),
}
numbers = itertools.count()


def run(server):
    """The model answers at once, so no look at the folder is hidden behind it."""
    files = {f"p{n // 900}/d{n // 30}/f{n}.py": f"x = {n}\n" * 100 for n in range(FILES)}
    small, large = timings(server, {}), timings(server, files)
    for name in small:
        measure.timed_row(f"{name}, with one file", small[name])
        measure.timed_row(f"What {FILES:,} files add to that", large[name] - small[name])


def timings(server, files):
    client = add_profile(server, server.provider, config={"tool_approval": "auto"})
    git(client.workspace, "init", "-q", "-b", "main")
    git(client.workspace, "config", "gc.auto", "0")  # It would run beside the timings.
    folder = make_repository(client.workspace, {**files, "notes.md": "Notes\n"})
    time.sleep(1.1)  # Git reads a file again until its second has passed.
    git(folder, "status")

    def turn(session, name=COMMAND):
        return client.ask(session, TURNS[name](next(numbers)))

    def first_turn(begin):
        """In a folder that Hatstand has no copy of."""
        session = begin()
        took = measure.once(lambda: turn(session))
        assert changed(client, session) == {"notes.md": "modified"}
        rest(server)
        return took

    def in_folder():
        for copy in server.home.glob("checkpoints/*/*/mirror"):
            shutil.rmtree(copy)
        return client.new_session(title="t")

    def in_worktree():
        task = make_task(client, step("Work"), repository=str(folder))
        task.add(client)
        return task.primary

    found = {}
    for place, begin in (("a task's worktree", in_worktree), ("a repository", in_folder)):
        times = [first_turn(begin) for _ in range(FIRST_TURNS)]
        found[f"The first command in {place}"] = statistics.median(times)
    session = client.new_session(title="t")
    for name in TURNS:
        found[f"A later turn that {name}"] = measure.median(lambda n=name: turn(session, n), 8)
    message = turn(session)["message"]["id"]
    found["Undoing a turn"] = measure.once(lambda: undo(client, session, message_id=message))
    shutil.rmtree(folder / ".git")
    found["The first command in a plain folder"] = first_turn(in_folder)
    return found


def rest(server):
    """Until the copy that is made in the background is done."""
    until(lambda: not any(server.home.glob("checkpoints/*/*/mirror/borrowed")), 120)
    time.sleep(0.2)
