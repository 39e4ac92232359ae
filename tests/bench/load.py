"""Reads while 50 runs stream to 200 open event streams."""

import statistics
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from types import SimpleNamespace

import psutil

from tests.bench import measure
from tests.support.client import Client
from tests.support.waiting import until

RUNS, READERS_EACH, TOKENS = 50, 4, 400


def run(server):
    api = server.main
    sessions = [api.new_session(title="Load")["id"] for _ in range(RUNS)]
    cursor = api.get("/sessions", limit=1)["event_cursor"]
    address = SimpleNamespace(url=server.url, token=server.token)
    paths = ["/sessions", f"/sessions/{server.manifest['long_id']}/messages", "/inbox"]
    with ProcessPoolExecutor(1) as elsewhere:  # So the readers do not slow the timed client.
        texts = elsewhere.submit(read_streams, address, sessions, cursor)
        until(lambda: len(connections(server)) >= RUNS * READERS_EACH)
        runs = [api.send(session, f"[tokens={TOKENS}] [gap=25]") for session in sessions]
        times = []
        while api.get(f"/runs/{runs[0]}")["status"] == "running":
            times += [measure.once(lambda path=path: api.get(path)) for path in paths]
        expected = "".join(f"w{n} " for n in range(TOKENS))
        whole = sum(text == expected for text in texts.result())
    measure.timed_row("Reads, median", statistics.median(times))
    measure.timed_row("Reads, 95th percentile", statistics.quantiles(times, n=20)[-1])
    measure.row("Streams with every delta once and in order", f"{whole} of {RUNS * READERS_EACH}")


def connections(server):
    return psutil.Process(server.process.pid).net_connections()


def read_streams(address, sessions, cursor):
    def read(session):
        with Client(address).events(session, after=cursor) as stream:
            events = stream.until("run", session_id=session, status="completed")
        return "".join(event.data["text"] for event in events if event.name == "delta")

    with ThreadPoolExecutor(len(sessions) * READERS_EACH) as pool:
        return list(pool.map(read, sessions * READERS_EACH))
