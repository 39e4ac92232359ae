import base64
import json

import pytest

from tests.support.agent import WIRES, call, endpoint_config, parts, sent, use, write_tree
from tests.support.server import unique
from tests.support.waiting import until

PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)
PDF = b"%PDF-1.4\n%\xe2\xe3\xcf\xd3\n"


def attach(client, session, name, content):
    path = f"/sessions/{session['id']}/attachments"
    return client.request("POST", path, params={"name": name}, data=content).json()["id"]


@pytest.mark.parametrize("wire", WIRES)
def test_attached_text_and_images_reach_the_model(make_profile, provider, wire):
    name = unique("files")
    client = make_profile(name, {"model": endpoint_config(provider, name, api_mode=wire)})
    session = client.new_session(title="Files")
    files = {"dot.png": PIXEL, "list.csv": "größe,2\r\n".encode("utf-16"), "a.zip": b"PK\0\0"}
    ids = [attach(client, session, *file) for file in files.items()]
    answer = client.ask(session, "Look", attachments=ids)["message"]["text"]
    assert "größe,2\n" in answer and "a.zip, a binary file" in answer
    assert base64.b64encode(PIXEL).decode() in json.dumps(sent(provider, client)[0])


@pytest.mark.parametrize("wire", WIRES)
def test_a_pdf_goes_as_each_wire_takes_one(make_profile, provider, wire):
    name, data = unique("pdf"), base64.b64encode(PDF).decode()
    client = make_profile(name, {"model": endpoint_config(provider, name, api_mode=wire)})
    session = client.new_session(title="Files")
    reply = client.ask(session, "[say=Read]", attachments=[attach(client, session, "a.pdf", PDF)])
    assert reply["message"]["text"] == "Read", reply["run"]
    [body] = sent(provider, client)
    block = (body.get("messages") or body["input"])[-1]["content"][-1]
    kind = dict(zip(WIRES, ("file", "input_file", "document"), strict=True))[wire]
    assert block["type"] == kind and data in json.dumps(block)


def test_a_pdf_too_long_for_the_model_costs_the_chat_none_of_its_memory(work, provider):
    session = work.new_session(title="Files", model="fake-window-8000")
    work.ask(session, f"Fact 0: {'words ' * 1000} [say=Noted]")
    book = attach(work, session, "book.pdf", PDF + b"page " * 40_000)
    refused = work.ask(session, "Read this", attachments=[book])
    assert "does not fit the context window" in refused["run"]["error"]
    notice, answer = work.ask(session, "[say=Fine]")["message"]["parts"]
    assert "cannot see" in notice["text"] and answer["text"] == "Fine"
    assert not parts(work, session, "summary") and "Fact 0" in str(sent(provider, work)[-1])


def test_commands_can_read_attachments(make_profile):
    client = make_profile(config={"tool_approval": "auto"})
    session = client.new_session(title="Files")
    client.ask(
        session,
        "[say=Got it]",
        attachments=[attach(client, session, "big.log", (b"x" * 99 + b"\n") * 5000)],
    )
    assert (
        use(client, "shell", session, command="wc -l </tmp/attachments/big.log")["text"] == "5000"
    )


@pytest.mark.parametrize(
    ("file", "error"),
    [(("dot.png", PIXEL), "did not accept the attached image"), (("a.pdf", PDF), "attached files")],
)
def test_a_model_that_refuses_a_file_says_so_and_the_chat_can_go_on(work, file, error):
    session = work.new_session(title="Files", model="fake-no-images")
    refused = work.ask(session, "Look", attachments=[attach(work, session, *file)])
    assert error in refused["run"]["error"]
    notice, answer = work.ask(session, "[say=Fine]")["message"]["parts"]
    assert "cannot see" in notice["text"] and answer["text"] == "Fine"


@pytest.mark.parametrize(("model", "window"), [("fake-small", 4000), ("fake-window-4000", None)])
def test_a_long_conversation_is_summarised_and_kept_whole(make_profile, provider, model, window):
    name = unique("long")
    settings = endpoint_config(provider, name, model, context_length=window)
    client = make_profile(name, {"model": settings})
    session = client.new_session(title="Long")
    for number in range(12):
        reply = client.ask(session, f"Fact {number}: {'words ' * 400} [say=Noted]")
        assert reply["message"]["text"] == "Noted", reply["run"]
    assert parts(client, session, "summary")
    assert sum(message["role"] == "user" for message in client.messages(session)) == 12
    bodies = sent(provider, client)
    assert any("Summarise" in str(body) and "Fact 0" in str(body) for body in bodies)
    last = json.dumps(bodies[-1]["messages"])
    assert "Summary of our conversation" in last and "Fact 11" in last and "Fact 0" not in last
    meter = client.get(f"/sessions/{session['id']}")
    assert (
        0 < meter["context_tokens"] < meter["context_window"] <= (window or 5000)
    )  # Or an estimate.


def test_a_long_tool_loop_is_summarised_without_losing_the_request(make_profile, provider):
    client = make_profile()
    write_tree(client.workspace, {"long.txt": "a line of text\n" * 1000})
    session = client.new_session(title="Loop", model="fake-window-4000")
    client.send(session, "Count the lines. [say=Done]" + call("read_file", path="long.txt") * 5)
    until(lambda: any("The request in hand" in str(body) for body in sent(provider, client)))
    client.post(f"/sessions/{session['id']}/cancel")
    assert "Count the lines." in parts(client, session, "summary")[0]["text"]


def test_a_message_too_long_for_any_summary_says_what_to_do(work):
    reply = work.ask(work.new_session(title="Huge", model="fake-window-1000"), "word " * 5000)
    assert "does not fit the context window" in reply["run"]["error"]
