"""A long job's old tool results are cleared from its requests, and can be read again."""

import json
import re
from itertools import pairwise

import pytest

from tests.support.agent import WIRES, call, parts, sent, use, write_tree

STEPS = 36
FILES = {f"f{n}.txt": f"file {n} has an ordinary line of text\n" * 200 for n in range(STEPS)}
JOB = f"{call('read_file', path='f$n.txt')}[repeat={STEPS}][say=Done]"
CLEARED = re.compile(r"\[Cleared\. read_result (\S+) shows it\.\]")


def conversation(body):
    """Without the cache marks, which move."""
    text = json.dumps(body.get("messages") or body["input"])
    return re.sub(r', "cache_control": {[^}]*}', "", text).removesuffix("]")


@pytest.mark.parametrize("wire", WIRES)
def test_old_results_go_in_one_batch_and_come_back_on_request(speaking, provider, wire):
    client = speaking(wire, fields={"context_length": 200_000})
    write_tree(client.workspace, FILES)
    session = client.new_session(title="Job")
    assert client.ask(session, JOB)["message"]["text"] == "Done"
    client.ask(session, "[say=Still here]")

    requests = [conversation(body) for body in sent(provider, client)]
    assert sum(not later.startswith(earlier) for earlier, later in pairwise(requests)) == 1
    cleared = CLEARED.findall(requests[-1])
    assert len(cleared) > 10 and "file 0 has" not in requests[-1]
    assert all(f"file {n} has" in requests[-1] for n in range(STEPS - 10, STEPS))
    assert [each["text"] for each in parts(client, session, "tool_result")] == [*FILES.values()]

    (client.workspace / "f0.txt").write_text("Changed since.")
    assert use(client, "read_result", session, id=cleared[0])["text"] == FILES["f0.txt"]
    assert use(client, "read_result", id=cleared[0])["failed"]  # From another session.


@pytest.mark.parametrize("given", ["", "7", "1-999", "9" * 30 + "-1", "-1-1"])
def test_an_id_that_names_no_result_is_an_error_for_the_model(work, given):
    assert use(work, "read_result", id=given)["text"].startswith("Error: ")
