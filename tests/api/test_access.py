import re
import stat

import pytest
import requests

from hatstand.api.guards import Reach
from hatstand.app import create_app
from hatstand.services import Services

JSON = {"Content-Type": "application/json"}


def test_every_registered_route_needs_the_token(server, tmp_path):
    app = create_app(Services(tmp_path, {}), Reach())
    answers = {}
    with requests.Session() as anonymous:
        for rule in app.url_map.iter_rules():
            if rule.rule.startswith("/api/"):
                path = re.sub(r"<[^>]+>", "1", rule.rule)
                for method in rule.methods:
                    answers[method, path] = anonymous.request(method, server.url + path).status_code
    assert len(answers) > 50
    assert {path for (_, path), status in answers.items() if status != 401} == {"/api/health"}


@pytest.mark.parametrize("header", ["Bearer wrong", "Bearer ", "Basic abc", "Bearer é"])
def test_a_wrong_token_is_refused(work, header):
    response = work.request("GET", "/sessions", headers={"Authorization": header})
    assert (response.status_code, response.json()["error"]["code"]) == (401, "unauthorized")


def test_the_link_trades_the_token_for_a_cookie_and_drops_it_from_the_address(server):
    browser = requests.Session()
    response = browser.get(f"{server.url}/p/default?token={server.token}", allow_redirects=False)
    assert response.headers["Location"] == "/p/default"
    cookie = response.headers["Set-Cookie"]
    assert "HttpOnly" in cookie and "SameSite=Strict" in cookie and server.token not in cookie
    assert browser.get(f"{server.url}/api/sessions").ok
    assert browser.post(f"{server.url}/api/sign-out").ok
    assert browser.get(f"{server.url}/api/sessions").status_code == 401


def test_a_pairing_link_signs_in_one_device(server):
    pairing = server.api.post("/access/pairing", address=server.url)
    assert pairing["qr_code"].startswith("data:image/svg+xml")
    for expected in (200, 401):
        phone = requests.Session()
        phone.get(pairing["url"], allow_redirects=False)
        assert phone.get(f"{server.url}/api/sessions").status_code == expected


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "localhost.other.example"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_another_host_or_origin_is_refused_even_with_the_token(work, headers):
    assert work.request("POST", "/sessions", headers=headers).status_code == 403
    assert work.get("/sessions", scope="profile")["sessions"] == []


@pytest.mark.parametrize(
    ("options", "status", "says"),
    [
        ({"data": "title=x"}, 415, "application/json"),
        ({"data": "{broken", "headers": JSON}, 400, "not valid JSON"),
        ({"data": "[" * 100_000, "headers": JSON}, 400, "not valid JSON"),
        ({"data": b'{"title": "\\ud800"}', "headers": JSON}, 400, "not valid JSON"),
        ({"json": {"colour": 1}}, 422, "colour"),
        ({"json": {"title": 5}}, 422, "title"),
        ({"json": []}, 422, "body"),
        ({"json": {"title": "x" * 5 * 2**20}}, 413, "4 MiB"),
    ],
    ids=["form", "broken", "deep", "surrogate", "unknown", "type", "list", "large"],
)
def test_a_bad_body_is_refused_with_its_cause(work, options, status, says):
    response = work.request("POST", "/sessions", **options)
    assert response.status_code == status
    assert says.lower() in response.json()["error"]["message"].lower()


@pytest.mark.parametrize(
    "body", [lambda: iter([b'{"title":', b'"Kept"}']), lambda: b'\xef\xbb\xbf{"title":"Kept"}']
)
def test_a_body_in_chunks_or_with_a_byte_order_mark_is_read(work, body):
    assert work.request("POST", "/sessions", data=body(), headers=JSON).json()["title"] == "Kept"


def test_a_long_list_is_compressed_only_for_those_far_away_who_accept_it(start_server):
    api = start_server(args=["--allowed-host", "far.example"]).api
    for _ in range(25):
        api.post("/sessions")
    far = {"Host": "far.example"}
    packed, plain, near = (
        api.request("GET", "/sessions", headers=headers)
        for headers in (far, far | {"Accept-Encoding": "identity"}, {})
    )
    encodings = [reply.headers.get("Content-Encoding") for reply in (packed, plain, near)]
    assert encodings == ["gzip", None, None]
    assert packed.json()["sessions"] == plain.json()["sessions"]


def test_an_unknown_profile_or_route_has_the_common_error_shape(work):
    unknown = work.request("GET", "/sessions", headers={"X-Hatstand-Profile": "absent"})
    assert (unknown.status_code, unknown.json()["error"]["code"]) == (404, "not_found")
    assert work.refusal("GET", "/nothing")[1]["code"] == "not_found"
    assert work.refusal("PUT", "/sessions")[0] == 405


def test_the_data_folder_is_private_and_takes_one_server(server):
    assert stat.S_IMODE(server.home.stat().st_mode) == 0o700
    assert server.run("token").stdout.strip() == server.token
    second = server.run("serve", "--port", "0", "--no-browser", timeout=60)
    assert second.returncode == 1
    assert f"already running on {server.home} at {server.url}" in second.stderr


def test_listed_origins_get_cors_and_rotation_signs_everyone_out(start_server):
    server = start_server(args=["--allowed-origin", "http://[::1]:5/"])
    allowed = {"Origin": "http://[::1]:5", "Access-Control-Request-Method": "POST"}
    preflight = requests.options(f"{server.url}/api/sessions", headers=allowed)
    assert preflight.headers["Access-Control-Allow-Origin"] == "http://[::1]:5"

    browser = requests.Session()
    assert browser.post(f"{server.url}/api/sign-in", json={"token": server.token}).ok
    with server.api.events() as stream:
        token = requests.post(f"{server.url}/api/access/rotate", cookies=browser.cookies).json()
        list(stream)  # Returns only because the server ends the stream.
    assert server.api.request("GET", "/sessions").status_code == 401
    assert browser.get(f"{server.url}/api/sessions").status_code == 401
    server.stop()
    assert server.start().token == token["token"]


def test_a_pairing_code_for_an_address_that_the_server_does_not_answer_at_says_so(server):
    for address in ("http://192.0.2.7:8737", "https://desk.example"):
        assert "does not answer" in server.api.post("/access/pairing", address=address)["warning"]
    assert server.api.post("/access/pairing", address=server.url)["warning"] is None


def test_a_token_for_an_empty_data_folder_is_said_to_be_new(start_server):
    server = start_server(start=False)
    first, second = server.run("token"), server.run("token")
    assert ("HATSTAND_HOME" in first.stderr, second.stderr, second.stdout) == (
        True,
        "",
        first.stdout,
    )
