"""Exports, imports, backups and erasure."""

import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil

from tests.bench import history
from tests.bench.measure import median, once, row, timed_row
from tests.support.server import Server, add_profile
from tests.support.waiting import until

PATIENCE = 3600


def run(server):
    for part in (one_session, whole_profiles, backups, hermes):
        part(server)


def beside_writes(server, what, action):
    """Time it, and the slowest of the small writes that are made meanwhile."""
    api, done, waits = server.main, threading.Event(), []
    session = f"/sessions/{api.new_session()['id']}"

    def rename():
        title = {"title": str(len(waits))}
        api.request("PATCH", session, json=title, timeout=PATIENCE).raise_for_status()

    def write():
        while not done.wait(0.05):
            waits.append(once(rename))

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write)
        try:
            took = once(action)
        finally:
            done.set()
        writing.result()
    row(what, f"{took / 1000:.2f} s; other writes waited up to {max(waits, default=0):,.0f} ms")


def one_session(server):
    api, long = server.main, server.manifest["long_id"]
    for form in ("markdown", "json"):
        export = median(lambda f=form: api.request("GET", f"/sessions/{long}/export?format={f}"), 3)
        timed_row(f"Export 2,000 messages as {form}", export)
    command = median(lambda: server.run("export", "session", long, check=True), 3)
    timed_row("`hatstand export session`, the same", command)


def whole_profiles(server):
    small = add_profile(server, server.provider)
    small.ask(small.new_session(), "hello")
    for name, count in ((small.name, 1), ("p1", server.manifest["counts"]["p1"])):
        one_profile(server, name, f"a {count:,}-session profile")


def one_profile(server, name, what):
    file = server.root / f"{name}.zip"

    def send(method, path, **options):
        return lambda: server.main.request(
            method, path, timeout=PATIENCE, **options
        ).raise_for_status()

    beside_writes(server, f"Export {what}", send("GET", f"/profiles/{name}/export"))
    command = once(lambda: server.run("export", "profile", name, file, check=True))
    timed_row("`hatstand export profile`, the same", command)
    beside_writes(
        server, "Erase it", send("POST", f"/profiles/{name}/erase", json={"confirm": name})
    )
    archive = {"data": file.read_bytes(), "headers": {"Content-Type": "application/zip"}}
    beside_writes(server, "Import it again", send("POST", "/imports/profile", **archive))
    empty = Server(server.root / f"empty-{name}")
    command = once(lambda: empty.run("import", "profile", file, check=True))
    timed_row("`hatstand import profile`, the same", command)


def backups(server):
    file, empty = server.root / "backup.tar.gz", Server(server.root / "restored")
    beside_writes(server, "`hatstand backup`", lambda: server.run("backup", file, check=True))
    timed_row("`hatstand restore`", once(lambda: empty.run("restore", file, check=True)))


def hermes(server):
    api, source, peak = server.main, history.source(server.manifest["sessions"])[0], [0]
    empty = Server(server.root / "imported")

    def by_command():
        command = [*empty.command, "import", "hermes", source]
        process = psutil.Popen(command, env=empty.env, stdout=subprocess.DEVNULL)
        until(lambda: peak.append(process.memory_info().rss) or process.poll() == 0, PATIENCE)

    def by_request():
        api.post("/imports/hermes", path=str(source))
        while (state := api.get("/imports/hermes")["state"]) == "running":
            time.sleep(0.1)
        assert state == "finished"

    row("`hatstand import hermes`", f"{once(by_command) / 1000:.0f} s, {max(peak) >> 20} MiB")
    beside_writes(server, "Import that home again, by request", by_request)
