import base64
import json
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
import requests

from tests.support.agent import call, parts, sent
from tests.support.clients import Invited, profiles_of_a_client
from tests.support.waiting import until

WRITE = call("write_file", path="a.txt", content="a")


def app_of(profile, token=None):
    return openai.OpenAI(base_url=f"{profile.server.url}/v1", api_key=token or profile.server.token)


def user(content):
    return {"role": "user", "content": content}


def chat(profile, messages, stream=False, token=None):
    """The answer as an app would keep it, and the session that gave it."""
    create = app_of(profile, token).chat.completions.with_raw_response.create
    raw = create(model=profile.name, messages=messages, stream=stream, temperature=0.2)
    if stream:
        text = "".join(chunk.choices[0].delta.content or "" for chunk in raw.parse())
    else:
        text = raw.parse().choices[0].message.content
    return {"role": "assistant", "content": text}, raw.headers["X-Hatstand-Session"]


def texts(profile, session):
    return [message["text"] for message in profile.messages(session)]


def test_a_profile_answers_as_a_model_with_its_own_key(work, home, provider):
    app = app_of(work)
    assert {work.name, home.name} <= {model.id for model in app.models.list()}
    assert app.models.retrieve(work.name).id == work.name
    reply = app.chat.completions.create(model=work.name, messages=[user("[say=Hello.]")])
    (choice,) = reply.choices
    assert (reply.model, choice.message.content, choice.finish_reason) == (
        work.name,
        "Hello.",
        "stop",
    )
    assert reply.usage.total_tokens > reply.usage.completion_tokens > 0
    assert sent(provider, work) and not provider.requests(home)


def test_a_stream_gives_the_answer_in_pieces_and_once_after_a_retry(work):
    *chunks, last = app_of(work).chat.completions.create(
        model=work.name,
        messages=[user("[tokens=30] [gap=10] [drop=10] [times=1]")],
        stream=True,
        stream_options={"include_usage": True},
    )
    pieces = [chunk.choices[0].delta.content for chunk in chunks[1:-1]]
    assert "".join(pieces).split() == [f"w{n}" for n in range(30)] and len(pieces) > 1
    assert chunks[-1].choices[0].finish_reason == "stop" and last.usage.completion_tokens


@pytest.mark.parametrize("stream", [False, True])
def test_a_resent_history_continues_its_session_and_an_edit_branches_it(work, provider, stream):
    (work.workspace / "notes.txt").write_text("only the tool saw this")
    rules = {"role": "system", "content": "Be brief."}
    history = [rules, user(call("read_file", path="notes.txt") + "[say=Read.]")]
    answer, session = chat(work, history, stream)
    for text in ("Second", "Second, edited"):
        reply, same = chat(work, [*history, answer, user(text)], stream)
        assert (reply["content"], same) == (f"echo: {text}", session)
    assert texts(work, session)[-3:] == ["Read.", "Second, edited", "echo: Second, edited"]
    seen = json.dumps(sent(provider, work)[-1])
    assert "only the tool saw this" in seen and seen.count("Be brief.") == 1


def test_an_unknown_history_begins_a_session_that_holds_it(work, home, provider):
    history = [user("First")]
    answer, session = chat(work, history)
    assert chat(home, [*history, answer, user("Next")])[1] != session
    work.delete(f"/sessions/{session}")
    data = f"data:text/plain;base64,{base64.b64encode(b'Size 58').decode()}"
    file = {"type": "file", "file": {"filename": "size.txt", "file_data": data}}
    _, fresh = chat(work, [*history, answer, user([{"type": "text", "text": "Next"}, file])])
    assert texts(work, fresh)[:3] == ["First", "echo: First", "Next"]
    assert all(each in json.dumps(sent(provider, work)[-1]) for each in ("echo: First", "Size 58"))


def test_closing_the_stream_stops_a_run_that_waits_for_approval(work):
    create = app_of(work).chat.completions.create
    with create(model=work.name, messages=[user(WRITE)], stream=True) as stream:
        note = next(filter(None, (each.choices[0].delta.model_extra for each in stream)))
        assert "approval" in note["reasoning_content"]
        item = work.approval(stream.response.headers["X-Hatstand-Session"])
    assert work.finished(item["run_id"])["status"] == "cancelled"


def test_more_requests_wait_than_the_server_has_threads(work):
    def waiting():
        items = work.get("/inbox", limit=500)["items"]
        return [item for item in items if item["profile"] == work.name]

    def ask(n):
        body = {"model": work.name, "messages": [user(f"{WRITE} [say={n}]")]}
        headers = {"Authorization": f"Bearer {work.server.token}"}
        url = f"{work.server.url}/v1/chat/completions"
        return requests.post(url, json=body, headers=headers, timeout=90).json()

    with ThreadPoolExecutor(34) as pool:
        replies = pool.map(ask, range(34))
        until(lambda: len(waiting()) == 34, 60, "every approval")
        for item in waiting():
            work.post(f"/approvals/{item['id']}", decision="deny")
        answers = [reply["choices"][0]["message"]["content"] for reply in replies]
    assert answers == [str(n) for n in range(34)]


def test_a_failed_run_is_an_error_that_the_client_does_not_retry(make_profile, provider):
    work = make_profile(config={"agent": {"api_max_retries": 0}})
    with pytest.raises(openai.InternalServerError, match="Out of order"):
        chat(work, [user("[status=400] [error=Out of order]")])
    assert len(work.get("/sessions", scope="profile")["sessions"]) == 1
    with pytest.raises(openai.APIError, match="Out of order"):
        chat(work, [user("[status=400] [error=Out of order]")], stream=True)
    chat(work, [user("Spend")])
    work.patch(f"/profiles/{work.name}", budget={"daily_tokens": 1})
    with pytest.raises(openai.RateLimitError, match="budget"):
        chat(work, [user("More")])


@pytest.mark.parametrize(
    ("change", "status", "param"),
    [
        ({"headers": {"Authorization": "Bearer wrong"}}, 401, None),
        ({"headers": {"Host": "other.test"}}, 403, None),
        ({"headers": {"Origin": "https://other.test"}}, 403, None),
        ({"model": "no-such-profile"}, 404, None),
        ({"messages": [user("x" * 5 * 2**20)]}, 413, None),
        ({"messages": []}, 400, "messages"),
        ({"messages": [{"role": "assistant", "content": "Hi"}]}, 400, "messages"),
        ({"messages": [user(7)]}, 400, "messages.0.content"),
        (
            {"messages": [user([{"type": "image_url", "image_url": "x"}])]},
            400,
            "messages.0.content",
        ),
        ({"n": 2}, 400, "n"),
        ({"tool_choice": {"type": "function"}}, 400, "tool_choice"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_refusal_has_openais_shape_and_leaves_no_session(work, change, status, param):
    body = {"model": work.name, "messages": [user("Hi")], **change}
    headers = {"Authorization": f"Bearer {work.server.token}", **body.pop("headers", {})}
    url = f"{work.server.url}/v1/chat/completions"
    reply = requests.post(url, json=body, headers=headers, timeout=30)
    error = reply.json()["error"]
    assert (reply.status_code, error["param"]) == (status, param), error
    assert error.keys() == {"message", "type", "param", "code"}
    assert not [each for each in work.get("/sessions")["sessions"] if each["profile"] == work.name]


def test_a_limited_token_reaches_only_its_clients_profiles(make_profile, home):
    (work,) = profiles_of_a_client(make_profile, "acme", 1)
    token = Invited(work, "work", "Guest").token
    assert [model.id for model in app_of(work, token).models.list()] == [work.name]
    with pytest.raises(openai.NotFoundError):
        chat(home, [user("Hi")], token=token)
    with pytest.raises(openai.PermissionDeniedError):
        chat(work, [user("Hi")], token=Invited(work, "review").token)
    answer, owners = chat(work, [user("Hi")])
    history = [user("Hi"), answer, user("Again")]
    answer, session = chat(work, history, stream=True, token=token)
    assert session != owners and work.messages(session)[-2]["author"] == "Guest"
    assert chat(work, [*history, answer, user("More")], token=token)[1] == session
    assert len(parts(work, session, "text")) == 6


def test_the_openapi_document_describes_it(server):
    document = server.api.get("/openapi.json")
    assert {"/v1/models", "/v1/models/{profile}"} <= document["paths"].keys()
    completing = document["paths"]["/v1/chat/completions"]["post"]
    assert completing["responses"]["200"]["content"].keys() == {
        "application/json",
        "text/event-stream",
    }
    assert document["components"]["schemas"]["CompletionInput"]["required"] == ["messages", "model"]
