"""One profile's work leaves room for another's."""

import asyncio
import threading
import time

import pytest

from hatstand.fairness import REQUEST_THREADS_EACH, SLICE_SECONDS, RequestSlots, working_for
from hatstand.runtimes.loop import BLOCKING_CALLS, AgentLoop


@pytest.fixture
def agents():
    agents = AgentLoop()
    yield agents
    agents.loop.call_soon_threadsafe(agents.loop.stop)


async def under(profile, work):
    working_for.set(profile)
    await asyncio.sleep(0)
    return await work


def test_calls_that_block_leave_threads_for_another_profile(agents):
    release = threading.Event()

    async def crowd():
        calls = [under("busy", asyncio.to_thread(release.wait)) for _ in range(2 * BLOCKING_CALLS)]
        await asyncio.gather(*calls, under("other", asyncio.to_thread(release.set)))

    try:
        agents.call(crowd(), timeout=30)
    finally:
        release.set()


def test_a_step_waits_for_one_of_another_profiles_many_and_each_keeps_its_order(agents):
    done = []

    async def job(name, steps):
        for _ in range(steps):
            time.sleep(SLICE_SECONDS)  # noqa: ASYNC251 - stands for work.
            done.append(name)
            await asyncio.sleep(0)

    async def crowd():
        await asyncio.gather(
            *(under("busy", job(n, 2)) for n in range(100)), under("other", job("other", 10))
        )

    agents.call(crowd(), timeout=30)
    assert done[:22].count("other") == 10
    assert [name for name in done if name != "other"] == [*range(100)] * 2


def test_a_callback_that_fails_or_is_cancelled_holds_up_no_other(agents):
    done, errors = [], []

    async def work():
        agents.loop.set_exception_handler(lambda _, about: errors.append(about["exception"]))
        agents.loop.call_soon(int, "x")
        agents.loop.call_soon(done.append, "cancelled").cancel()
        agents.loop.call_soon(done.append, "kept")
        await asyncio.sleep(0)

    agents.call(under("work", work()), timeout=30)
    assert (done, [type(error) for error in errors]) == (["kept"], [ValueError])


def test_a_crowd_of_requests_holds_up_only_its_like():
    started = []

    async def crowd():
        slots, end = RequestSlots(), asyncio.Event()

        async def request(profile, kind):
            async with slots.take(profile, "POST", kind):
                started.append((profile, kind))
                await end.wait()

        kinds = [*["create"] * 50, "list", *range(50)]
        waiting = [asyncio.create_task(request("busy", kind)) for kind in kinds]
        waiting.append(asyncio.create_task(request("other", "create")))
        await asyncio.sleep(0)
        at_first = started.copy()
        waiting.pop(10).cancel()
        end.set()
        await asyncio.gather(*waiting)
        return at_first

    at_first = asyncio.run(crowd())
    assert at_first.count(("busy", "create")) == 1 and len(at_first) == REQUEST_THREADS_EACH + 1
    assert {("busy", "list"), ("other", "create")} <= {*at_first}
    assert len(started) == 101
