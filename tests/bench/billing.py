"""The input that a long job is billed for, under Anthropic's cache rules."""

import hashlib
import json

from tests.bench import measure
from tests.support.agent import call, endpoint_config, write_tree
from tests.support.server import add_profile, unique

STEPS, WINDOW = 500, 200_000
READ, WRITE = 0.1, 1.25  # Times the price of plain input, for the five-minute cache.
LOOK_BACK = 20  # Blocks before a mark in which an earlier entry is still found.
CHARACTERS_PER_TOKEN = 4


def run(server):
    for lines in (40, 200):
        name = unique("billing")
        model = endpoint_config(
            server.provider, name, api_mode="anthropic_messages", context_length=WINDOW
        )
        client = add_profile(server, server.provider, name, {"model": model, "max_steps": STEPS})
        text = "file {} has an ordinary line of text\n"
        write_tree(client.workspace, {f"f{n}.txt": text.format(n) * lines for n in range(STEPS)})
        path = f"/sessions/{client.new_session(title='Job')['id']}/messages?wait=true"
        prompt = f"{call('read_file', path='f$n.txt')}[repeat={STEPS}]"
        reply = client.request("POST", path, json={"text": prompt}, timeout=600).json()
        assert reply["run"]["error_kind"] == "step_limit", reply["run"]
        bodies = [request["body"] for request in server.provider.requests(client)]
        server.provider.forget()
        cache = set()
        sent, billed = map(sum, zip(*(bill(body, cache) for body in bodies), strict=True))
        result = f"{sent / 1e6:.1f} M tokens sent, billed as {billed / 1e6:.2f} M"
        summaries = f"{len(bodies) - STEPS} requests for summaries"
        measure.row(f"{STEPS} reads of {lines} lines", f"{result}; {summaries}")


def blocks_of(body):
    yield from body.get("tools", [])
    for content in (body["system"], *(message["content"] for message in body["messages"])):
        yield from [{"type": "text", "text": content}] if isinstance(content, str) else content


def bill(body, cache):
    """The tokens sent, and their price in plain ones. An entry is a prefix that ends at a mark."""
    digest, tokens, prefixes, marks = hashlib.sha256(), 0, [], []
    for position, block in enumerate(blocks_of(body)):
        marks += [position] * bool(block.pop("cache_control", None))
        text = json.dumps(block)
        digest.update(text.encode())
        tokens += len(text) / CHARACTERS_PER_TOKEN
        prefixes.append((digest.digest(), tokens))
    near = (each for mark in marks for each in prefixes[max(mark - LOOK_BACK + 1, 0) : mark + 1])
    read = max((size for key, size in near if key in cache), default=0)
    cached = prefixes[marks[-1]][1] if marks else 0
    cache.update(prefixes[mark][0] for mark in marks)
    return tokens, READ * read + WRITE * (cached - read) + tokens - cached
