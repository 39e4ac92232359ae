"""Timing, and printing what was timed."""

import statistics
import time

import psutil


def once(action):
    """Milliseconds that one call takes."""
    began = time.perf_counter()
    action()
    return (time.perf_counter() - began) * 1000


def median(action, times=60, before=None):
    """The better median of two runs, in milliseconds. `before` runs untimed ahead of each call."""

    def sample():
        if before:
            before()
        return once(action)

    return best_median(sample, times)


def best_median(sample, times):
    return min(statistics.median(sample() for _ in range(times)) for _ in range(2))


def floor(client):
    return median(lambda: client.get("/health"), 200)


def resident_mib(server):
    return psutil.Process(server.process.pid).memory_info().rss / 2**20


def heading(text):
    print(f"\n## {text}\n\n| What | Result |\n|---|---|", flush=True)


def row(name, result):
    print(f"| {name} | {result} |", flush=True)


def timed_row(name, milliseconds, floor=None):
    floors = f" ({milliseconds / floor:.1f} floors)" if floor else ""
    row(name, f"{milliseconds:,.{1 if milliseconds < 100 else 0}f} ms{floors}")
