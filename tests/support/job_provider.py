"""A model endpoint that drives a long job. It logs each request's time and size, not its body.

The prompt is `[job=shell,read_file] [steps=N]`. Step K uses the next of those tools on fK.txt.
"""

import json
import re
import time

from tests.support import fake_provider, fake_script


def files(count):
    return {f"f{n}.txt": f"file {n} has an ordinary line of text\n" * 40 for n in range(count)}


def plan(body):
    messages = fake_script.messages_of(body)
    tools, steps = re.search(r"\[job=([\w,]+)\] \[steps=(\d+)\]", str(messages[:2])).groups()
    step = sum(m.get("role") == "assistant" or m.get("type") == "function_call" for m in messages)
    assert not step or f"file {step - 1} " in json.dumps(messages[-1])
    tool = tools.split(",")[step % len(tools.split(","))]
    arguments = {"command": f"cat f{step}.txt"} if tool == "shell" else {"path": f"f{step}.txt"}
    reply = fake_script.plan({"model": body["model"], "input": "[say=Done]"})
    if step < int(steps):
        reply.blocks = [fake_script.Block("tool", [json.dumps(arguments)], tool)]
    job = {"at": time.perf_counter(), "bytes": len(json.dumps(body))}
    for name in ("messages", "input", "tools"):
        body.pop(name, None)
    body["job"] = job
    return reply


if __name__ == "__main__":
    fake_provider.plan = plan
    fake_provider.main()
