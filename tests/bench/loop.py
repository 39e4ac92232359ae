"""The time between two model requests of a long job."""

import http.client
import json
import statistics
import subprocess
import time
from itertools import pairwise
from urllib.parse import urlsplit

from tests.bench import measure
from tests.support import job_provider
from tests.support.agent import WIRES, endpoint_config, write_tree
from tests.support.server import Provider, add_profile, unique

STEPS, ROUNDS = 150, 5


def run(server):
    """The bare loop and the agent take turns, so that both meet the machine in the same state."""
    provider = Provider(module=job_provider.__name__)
    try:
        for wire in WIRES:
            name = unique("loop")
            model = endpoint_config(provider, name, api_mode=wire)
            client = add_profile(server, provider, name, {"model": model, "tool_approval": "auto"})
            write_tree(client.workspace, job_provider.files(STEPS))
            agent_loop(provider, client, "[job=shell,read_file] [steps=2]")
            time.sleep(2)
            for tool in ("shell", "read_file"):
                prompt = f"[job={tool}] [steps={STEPS}]"
                rounds = [
                    [
                        median_step(loop, provider, client, prompt)
                        for loop in (bare_loop, agent_loop)
                    ]
                    for _ in range(ROUNDS)
                ]
                bare, step = map(statistics.median, zip(*rounds, strict=True))
                result = f"{step:.1f} ms; bare {bare:.1f} ms; {step / bare:.1f} times"
                measure.row(f"A `{tool}` step over `{wire}`", result)
    finally:
        provider.stop()


def median_step(loop, provider, client, prompt):
    provider.forget()
    loop(provider, client, prompt)
    times = [request["body"]["job"]["at"] for request in provider.requests(client)]
    assert len(times) == STEPS + 1
    return statistics.median(later - earlier for earlier, later in pairwise(times)) * 1000


def agent_loop(provider, client, prompt):
    reply = client.ask(client.new_session(title="Job"), prompt)
    assert reply["message"]["text"] == "Done", reply["run"]


def bare_loop(provider, client, prompt):
    """Send the history, run the call, append. No sandbox or storage."""
    url = urlsplit(f"{provider.base_url(client)}/chat/completions")
    connection = http.client.HTTPConnection(url.netloc)
    messages = [{"role": "user", "content": prompt}]
    while True:
        body = {"model": "fake-small", "messages": messages, "stream": True}
        connection.request("POST", url.path, json.dumps(body).encode())
        events = [json.loads(e[6:]) for e in connection.getresponse() if e.startswith(b"data: {")]
        deltas = (choice["delta"] for event in events for choice in event["choices"])
        if not (pieces := [each for delta in deltas for each in delta.get("tool_calls", ())]):
            return connection.close()
        tool_call = pieces[0]
        written = "".join(each["function"]["arguments"] for each in pieces)
        tool_call["function"]["arguments"], arguments = written, json.loads(written)
        if "command" in arguments:
            command = ["bash", "-c", arguments["command"]]
            text = subprocess.check_output(command, cwd=client.workspace, text=True)
        else:
            text = (client.workspace / arguments["path"]).read_text()
        messages.append({"role": "assistant", "tool_calls": [tool_call]})
        messages.append({"role": "tool", "tool_call_id": tool_call["id"], "content": text})
