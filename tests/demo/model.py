"""The loopback endpoint, playing the demo's script."""

import asyncio
import json
from contextlib import suppress

from tests.demo.script import MODEL, OTHERWISE, SCENES
from tests.support import fake_provider, fake_script
from tests.support.agent import call


def plan(body):
    asked = next(m for m in reversed(body["messages"]) if m["role"] == "user")
    prompt = fake_script.text_of(asked["content"])
    scenes = (scene[1:] for scene in SCENES if scene[0] in prompt)
    calls, answer = next(scenes, ([], OTHERWISE))
    if not body.get("tools"):  # A request for a title.
        answer = " ".join(prompt.split()[:6])
    asked["content"] = " ".join(call(name, **given) for name, given in calls)
    reply = fake_script.plan(body)
    if not reply.calls_tools:
        reply.blocks, reply.gap_ms = [fake_script.Block("text", fake_script.words(answer))], 8
    reply.input_tokens = len(json.dumps(body)) // 4
    return reply


fake_provider.plan = plan
with suppress(KeyboardInterrupt):
    asyncio.run(fake_provider.run(0, [MODEL]))
