"""Model lists, and the connection test."""

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.waiting import until


@pytest.fixture
def gateway():
    """Lists one model, named after the key that asked. The first path segment picks a fault."""
    release, seen = threading.Event(), []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            key, kind = (
                self.headers.get("Authorization", "").split(" ")[-1],
                self.path.split("/")[1],
            )
            seen.append(kind)
            if kind == "slow":
                release.wait(30)
            status, body = {
                "refuses": (401, json.dumps({"error": {"message": f"Bad key {key}"}})),
                "redirects": (307, ""),
                "html": (200, "<html>"),
            }.get(kind, (200, json.dumps({"data": [{"id": f"for-{key[-4:]}"}, {"id": 7}]})))
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        server.url, server.release, server.seen = (
            f"http://127.0.0.1:{server.server_port}",
            release,
            seen,
        )
        yield server
        release.set()
        server.shutdown()


def at(url, key):
    return {"model": {"default": "m", "base_url": url, "api_key": key}}


def ids(profile):
    return [each["id"] for each in profile.get("/models")["models"]]


def test_each_profile_lists_the_models_of_its_own_key(make_profile, gateway):
    first, second = (make_profile(config=at(gateway.url, key)) for key in ("key-aaaa", "key-bbbb"))
    until(lambda: ids(first) == ["m", "for-aaaa"])
    until(lambda: ids(second) == ["m", "for-bbbb"])
    first.patch(f"/profiles/{first.name}", api_key="key-cccc")
    assert "for-aaaa" not in ids(first)
    until(lambda: ids(first) == ["m", "for-cccc"])


def test_the_list_never_waits_for_a_provider(make_profile, gateway):
    profile = make_profile(config=at(f"{gateway.url}/slow", "key-aaaa"))
    with profile.events() as events:
        assert ids(profile) == ids(profile) == ["m"]
        gateway.release.set()
        events.until("models", profile=profile.name)
    profile.patch(f"/profiles/{profile.name}", hue=1)
    assert (ids(profile), gateway.seen) == (["m", "for-aaaa"], ["slow"])


def test_configured_models_are_listed_with_their_provider(make_profile, gateway):
    lab = {"base_url": f"{gateway.url}/refuses", "default_model": "a", "models": ["b/c:d"]}
    listed = make_profile(config={"providers": {"lab": lab}}).get("/models")
    assert listed["models"][:3] == [
        {"provider": "custom", "id": "fake-small"},
        {"provider": "custom:lab", "id": "a"},
        {"provider": "custom:lab", "id": "b/c:d"},
    ]


@pytest.mark.parametrize("mode", ["chat_completions", "anthropic_messages", "codex_responses"])
def test_a_connection_is_tried_without_saving_anything(work, provider, mode):
    before = work.get(f"/profiles/{work.name}")
    trial = work.post(
        "/providers/test", profile=work.name, model="fake-large", api_mode=mode, api_key="typed"
    )
    assert trial["ok"] and trial["models"][:2] == ["fake-small", "fake-large"]
    assert [each["key"] for each in provider.requests(work)] == ["typed"]
    assert work.get(f"/profiles/{work.name}") == before


def test_a_trial_for_a_new_profile_borrows_no_key(work, provider):
    assert work.post("/providers/test", base_url=provider.base_url("fresh"))["ok"]
    assert not any(each["key"] for each in provider.requests("fresh", "GET"))


@pytest.mark.parametrize(
    ("fault", "field", "cause"),
    [
        ("refuses", "api_key", "refused the key (401)"),
        ("redirects", "base_url", "redirects"),
        ("html", "base_url", "end in /v1"),
    ],
)
def test_a_failed_trial_names_the_field_and_the_cause(work, gateway, fault, field, cause):
    trial = work.post("/providers/test", base_url=f"{gateway.url}/{fault}", api_key="typed-key")
    assert (trial["ok"], trial["problem_field"], gateway.seen) == (False, field, [fault])
    assert cause in trial["problem"] and "typed-key" not in trial["problem"]


def test_a_server_that_is_not_running_is_reported(work):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        trial = work.post("/providers/test", base_url=f"http://127.0.0.1:{unused.getsockname()[1]}")
    assert "the server is running" in trial["problem"]
