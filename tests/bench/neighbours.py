"""One profile's short turns while another is busy."""

import io
import multiprocessing
import os
import random
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import yaml
from PIL import Image

from tests.bench import measure
from tests.support import job_provider, mcp_desk
from tests.support.agent import attach, call, make_repository, write_tree
from tests.support.board import make_workflow, step
from tests.support.server import Provider, add_profile
from tests.support.waiting import until

MARKS = "a" + "\u0316\u0301" * 80_000
FILES = job_provider.files(100)
SHORT_TURN = f"{call('list_files')}[say=Done]"

# Each load prepares the busy profile, and returns the work to time beside.


def asking(busy, *prompts, ends="completed", **body):
    sessions = [busy.new_session(title="Load") for _ in prompts]

    def ask(session, prompt):
        path = f"/sessions/{session['id']}/messages?wait=true"
        run = busy.request("POST", path, json={"text": prompt, **body}, timeout=600).json()["run"]
        assert run["status"] == ends, run

    return lambda: at_once(ask, sessions, prompts)


def at_once(action, *arguments):
    with ThreadPoolExecutor(len(arguments[0])) as pool:
        return list(pool.map(action, *arguments))


def configure(busy, **settings):
    with (busy.folder / "config.yaml").open("a") as config:
        yaml.safe_dump(settings, config)


def together(calls):
    return calls[0] + "".join(calls[1:]).replace("[tool=", "[and=") + "[say=Done]"


def jobs(busy, count, steps):
    write_tree(busy.workspace, FILES)
    return asking(busy, *[f"[job=read_file,shell] [steps={steps}]"] * count)


def marks(busy):
    "A message and a tool result of 160,000 combining marks"
    write_tree(busy.workspace, {"marks.txt": MARKS})
    return asking(busy, MARKS, call("shell", command="cat marks.txt"))


def long_answer(busy):
    "An answer of 7 MB, which is cut off at the limit"
    return asking(busy, "[tokens=1000000]", ends="failed")


def tasks(busy):
    "80 tasks created at once in one repository"
    folder = str(make_repository(busy.workspace, FILES))
    workflow = make_workflow(busy, step("Work", busy, auto="Hello", is_start_step=True))

    def create(number):
        body = {"title": f"Task {number}", "workflow_id": workflow["id"], "repository": folder}
        return busy.post("/tasks", **body)["id"]

    def work():
        for task in at_once(create, range(80)):
            until(lambda task=task: has_answered(task), 120)

    def has_answered(task):
        sessions = busy.get(f"/tasks/{task}/sessions")["sessions"]
        return sessions and sessions[0]["state"] == "waiting_for_input"

    return work


def searches(busy):
    "Twelve slow searches"
    text = ("".join(random.Random(0).choices("ab ", k=200)) + "\n") * 5000
    write_tree(busy.workspace, {f"{n}.txt": text for n in range(40)})
    return asking(busy, *[call("search", pattern=r"(\w+ ){9}\w{40}\b")] * 12)


def images(busy):
    "Eight images of 24 MiB"
    saved = io.BytesIO()
    Image.frombytes("RGB", (2890, 2890), os.urandom(2890**2 * 3)).save(saved, "PNG")
    session = busy.new_session(title="Load")

    def work():
        files = [attach(busy, session, f"{n}.png", saved.getvalue()) for n in range(8)]
        for attached in (files, []):
            assert busy.ask(session, "Look", attachments=attached)["run"]["status"] == "completed"

    return work


def twenty_jobs(busy):
    "Twenty jobs of 60 steps"
    return jobs(busy, 20, 60)


def many_calls(busy):
    "100 tool calls in one reply"
    write_tree(busy.workspace, FILES)
    return asking(busy, together([call("read_file", path=f"f{n}.txt") for n in range(100)]))


def large_reads(busy):
    "20 reads of 27 kB in one reply"
    write_tree(busy.workspace, {f"{n}.txt": f"line {n} of a long file\n" * 1200 for n in range(20)})
    return asking(busy, together([call("read_file", path=f"{n}.txt") for n in range(20)]))


def schedules(busy):
    "200 schedules that start together"
    due = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=4)
    timing = {"kind": "once", "run_at": due.isoformat()}
    for number in range(200):
        busy.post("/schedules", name=f"Job {number}", prompt="Report.", timing=timing)
    time.sleep(max(due.timestamp() - time.time() - 0.1, 0))
    return lambda: until(lambda: busy.get("/usage")["total"]["requests"] >= 200, 120)


def pings(busy):
    "A provider that only pings"
    configure(busy, request_timeout=1, agent={"api_max_retries": 0})
    return asking(busy, "[tokens=5][ping=1]", ends="failed")


def noisy_server(busy):
    "An MCP server that writes 300 MB to stderr"
    configure(busy, mcp_servers={"desk": mcp_desk.settings("noisy", tool_approval="auto")})
    return asking(busy, call("mcp_desk_picture"))


def hundred_jobs(busy):
    "100 jobs of 60 steps"
    return jobs(busy, 100, 60)


LOADS = [
    *(marks, long_answer, tasks, searches, images, twenty_jobs, many_calls, large_reads),
    *(schedules, pings, noisy_server, hundred_jobs, hundred_jobs),
]


def run(server):
    """The other profile has its own model endpoint and client process, as another client would.

    The last load comes twice, to show whether memory grows.
    """
    other = add_profile(server, own_provider := Provider(), "other")
    for_jobs = Provider(module=job_provider.__name__)
    try:
        short_turns(other, lambda times: len(times) >= 3)
        idle = statistics.median(short_turns(other, lambda times: len(times) >= 40))
        measure.timed_row("Idle: a turn that lists a folder, then answers", idle)
        for load in LOADS:
            provider = for_jobs if load in (twenty_jobs, hundred_jobs) else server.provider
            busy = add_profile(server, provider, config={"tool_approval": "auto"})
            (times, memory), took = beside(other, load(busy))
            provider.forget()
            median, slowest = statistics.median(times), max(times)
            result = f"median {median:.0f} ms, slowest {slowest:.0f} ms"
            result += f" ({slowest / idle:.1f} times idle)"
            load_took = f"the load took {took / 1000:.1f} s and {max(memory):.0f} MiB"
            measure.row(load.__doc__, f"{result} of {len(times)}; {load_took}")
    finally:
        own_provider.stop()
        for_jobs.stop()


def short_turns(client, is_enough):
    times = []
    while not (times and is_enough(times)):
        session = client.new_session(title="Neighbours")
        times.append(measure.once(lambda session=session: client.ask(session, SHORT_TURN)))
        time.sleep(0.02)
    return times


def beside(client, work):
    """The times of short turns and the server's memory during `work`, and how long that took."""
    ours, theirs = multiprocessing.Pipe()

    def probe():
        memory = []

        def has_ended(_):
            memory.append(measure.resident_mib(client.server))
            return theirs.poll()

        client.http.close()  # Its connections are the parent's.
        theirs.send("ready")
        theirs.send((short_turns(client, has_ended), memory))

    multiprocessing.get_context("fork").Process(target=probe, daemon=True).start()
    ours.recv()
    took = measure.once(work)
    ours.send("ended")
    return ours.recv(), took
