"""The requests of everyday use."""

import itertools
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from tests.bench import measure
from tests.bench.measure import median, row, timed_row
from tests.support.client import Client

ONE_SECOND_TURN = "[tokens=50] [gap=20]"
ABSENT = '"and the a to in"'


def run(server):
    api, manifest = server.main, server.manifest
    floor = measure.floor(api)
    timed_row("`GET /api/health` (one floor)", floor)
    names = itertools.cycle(manifest["profiles"])
    long, typical = (f"/sessions/{manifest[key]}" for key in ("long_id", "typical_id"))
    titles = (f"Title {n}" for n in itertools.count())

    def search(word, scope="all"):
        return lambda: api.get("/search", q=word, scope=scope)

    def list_sessions():
        api.get("/sessions", scope="profile")

    def switch():
        api.post("/profile/switch", name=next(names))

    timed_row("Profile switch", median(switch), floor)
    timed_row("Session list", median(list_sessions), floor)
    after_write = median(list_sessions, before=lambda: api.patch(typical, title=next(titles)))
    timed_row("Session list right after a write", after_write, floor)
    timed_row("Search, rare word", median(search(manifest["rare_word"])), floor)
    timed_row("Search, common word", median(search(manifest["common_word"])), floor)
    timed_row("Search, one letter, in one profile", median(search("d", "profile")), floor)
    timed_row("Search, a phrase of common words that is nowhere", median(search(ABSENT), 5), floor)
    timed_row("Newest 30 of 2,000 messages", median(lambda: api.get(f"{long}/messages")), floor)
    timed_row("Create a session", median(api.new_session), floor)
    first_token = measure.best_median(lambda: to_first_token(api, api.new_session(title="t")), 20)
    timed_row("Send to first token", first_token, floor)
    turns_at_once(server)
    after_history(api, manifest["long_id"], floor)
    timed_row("Restart to first reply", measure.best_median(lambda: restart(server), 3))


def after_history(api, session, floor):
    def first_token():
        return measure.best_median(lambda: to_first_token(api, session), 5)

    cold = to_first_token(api, session)
    timed_row("Send to first token, 2,000 messages not sent since the start", cold, floor)
    timed_row("Send to first token, 2,000 messages all sent", first_token(), floor)
    api.patch(f"/profiles/{api.get(f'/sessions/{session}')['profile']}", context_length=16_000)
    api.ask(session, "[say=Summarised]")
    timed_row("The same, summarised for a window of 16,000 tokens", first_token(), floor)


def to_first_token(api, session):
    with api.events(session) as stream:
        elapsed = measure.once(lambda: (api.send(session, "[tokens=3]"), stream.until("delta")))
        stream.until("run", status="completed")
    return elapsed


def turns_at_once(server, label=""):
    names = itertools.cycle(server.manifest["profiles"])
    clients = [Client(server, next(names)) for _ in range(20)]
    memory = []

    def turns(count):
        pairs = [(client, client.new_session(title="t")) for client in clients[:count]]

        def all_at_once():
            with ThreadPoolExecutor(count) as pool:
                asked = [pool.submit(c.ask, session, ONE_SECOND_TURN) for c, session in pairs]
                time.sleep(0.7)
                memory.append(measure.resident_mib(server))
            assert {each.result()["run"]["status"] for each in asked} == {"completed"}

        return measure.once(all_at_once)

    one, twenty = (measure.best_median(lambda n=n: turns(n), 3) for n in (1, 20))
    row(
        f"20 one-second turns at once{label}",
        f"{twenty / 1000:.2f} s ({twenty / one:.2f} times one)",
    )
    row(f"Memory with 20 streams{label}", f"{max(memory):.0f} MiB")


def restart(server):
    server.stop()
    command = [*server.command, "serve", "--no-browser", "--port", str(server.port)]

    def first_reply():
        server.process = subprocess.Popen(command, env=server.env, stdout=subprocess.DEVNULL)
        while not listening():
            assert server.process.poll() is None
            time.sleep(0.002)
        server.main.get("/sessions")

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", server.port)) == 0

    return measure.once(first_reply)
