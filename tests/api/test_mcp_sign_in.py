import io
import json
import re
import zipfile
from urllib.parse import parse_qs, urlsplit

import pytest
import requests

from tests.support.agent import parts, sent, use
from tests.support.external_agent import scripted, steps  # noqa: F401
from tests.support.mcp_with_oauth import CLIENT_SECRET, running
from tests.support.server import unique
from tests.support.waiting import until


@pytest.fixture(scope="module")
def mail():
    with running() as mail:
        yield mail


@pytest.fixture
def with_mail(make_profile, mail):
    return lambda **options: make_profile(config={"mcp_servers": {"mail": mail.entry}}, **options)


def status(profile):
    (found,) = profile.get("/mcp")["servers"]
    return found["state"], found["signed_in"]


def whoami(profile):
    return use(profile, "mcp_mail_whoami")["text"]


def test_two_profiles_are_two_users_until_one_signs_out(with_mail, mail):
    work, home, (ann, bob) = with_mail(), with_mail(), (unique("ann"), unique("bob"))
    session = work.new_session(title="Before")
    work.ask(session, "hi")
    assert "needs a sign-in" in parts(work, session, "notice")[0]["text"]
    assert status(work) == ("signed_out", False)

    url = work.post("/mcp/mail/sign-in")["url"]
    assert parse_qs(urlsplit(url).query)["code_challenge_method"] == ["S256"]
    callback = mail.callback(url, ann)
    assert requests.get(callback, timeout=30).ok and status(work) == ("signed_out", False)
    for _ in range(2):
        assert home.post("/mcp-sign-ins", url=callback)["profile"] == work.name
    assert (status(work), status(home)) == (("connected", True), ("idle", False))
    mail.sign_in(home, bob)
    assert (whoami(work), whoami(home)) == (f"{ann} with [hidden key]", f"{bob} with [hidden key]")

    assert work.delete("/mcp/mail/sign-in") == {"revoked": True}
    assert not mail.control(user=ann) and work.delete("/mcp/mail/sign-in") == {"revoked": False}
    assert work.post("/mcp/mail/connect")["state"] == "signed_out"
    assert whoami(home).startswith(bob)


def test_tokens_outlast_a_restart_and_are_refreshed_until_withdrawn(start_server, with_mail, mail):
    work, ann = with_mail(server=start_server()), unique("ann")
    mail.sign_in(work, ann)
    work.server.stop()
    work.server.start()
    assert whoami(work) == f"{ann} with [hidden key]"
    (first,) = mail.control(user=ann, drop=1)
    assert whoami(work) == f"{ann} with [hidden key]" and first not in mail.control(user=ann)
    mail.control(user=ann, drop=2)
    assert "needs a new sign-in" in whoami(work) and status(work) == ("signed_out", False)
    mail.sign_in(work, ann)
    assert whoami(work).startswith(ann) and "Traceback" not in work.server.log


def test_tokens_stay_out_of_exports_clones_sandboxes_and_other_urls(with_mail, mail, provider):
    work, ann, clone = with_mail(), unique("ann"), unique("clone")
    mail.sign_in(work, ann)
    whoami(work)
    work.patch(f"/profiles/{work.name}", tool_approval="auto")
    command = f"cat {work.server.home}/hatstand.db* | wc -c"
    assert re.search(r"^0$", use(work, "shell", command=command)["text"], re.MULTILINE)
    export = zipfile.ZipFile(
        io.BytesIO(work.request("GET", f"/profiles/{work.name}/export").content)
    )
    seen = [export.read(name) for name in export.namelist()]
    seen += [file.read_bytes() for file in work.folder.rglob("*") if file.is_file()]
    seen.append(json.dumps([work.get("/mcp"), sent(provider, work)]).encode())
    tokens = mail.control(user=ann)
    assert len(tokens) == 2 and not any(t.encode() in each for t in tokens for each in seen)

    work.post(f"/profiles/{work.name}/clone", name=clone, keys=True)
    cloned = work.request("GET", "/mcp", {"X-Hatstand-Profile": clone}).json()
    assert cloned["servers"][0]["signed_in"] is False
    work.delete(f"/profiles/{clone}")
    work.patch(f"/profiles/{work.name}", mcp_servers={"mail": {"url": f"{mail.site}/other"}})
    assert status(work) == ("idle", False)


def test_tokens_go_with_their_entry_but_not_with_a_mistake_in_the_file(with_mail, mail):
    def is_stored(user):
        with mistyped.server.database() as db:
            stored = str(db.execute("SELECT value FROM mcp_sign_ins").fetchall())
        return any(token in stored for token in mail.control(user=user))

    mistyped, patched, edited = profiles = with_mail(), with_mail(), with_mail()
    for profile in profiles:
        mail.sign_in(profile, profile.name)
        assert is_stored(profile.name)
    config = mistyped.folder / "config.yaml"
    intact = config.read_text()
    with config.open("a") as file:
        file.write("\n[")
    (edited.folder / "config.yaml").write_text("tool_approval: ask\n")
    patched.patch(f"/profiles/{patched.name}", mcp_servers={"mail": None})
    until(lambda: not is_stored(patched.name) and not is_stored(edited.name))
    assert is_stored(mistyped.name)
    config.write_text(intact)


@pytest.mark.parametrize("runtime", [{}, {"prefix": "env"}], ids=["sandboxed", "behind a prefix"])
def test_an_external_agent_uses_the_account_without_its_tokens(scripted, mail, runtime):  # noqa: F811
    work = scripted("http", runtime=runtime, config={"mcp_servers": {"mail": mail.entry}})
    mail.sign_in(work, ann := unique("ann"))
    said = work.ask(work.new_session(), steps(["tool", "whoami", {}, "mail"]))["message"]["text"]
    assert f"{ann} with [hidden key]" in said
    given = json.dumps(work.agent.sent("session/new"))
    assert not any(each in given for each in (mail.site, *mail.control(user=ann)))


def test_a_sign_in_that_is_not_ours_or_is_declined_leaves_no_tokens(with_mail, mail):
    work = with_mail()

    def refusal(url):
        return work.refusal("POST", "/mcp-sign-ins", url=url)[1]["message"]

    def callback(user):
        return mail.callback(work.post("/mcp/mail/sign-in")["url"], user)

    assert "declined" in refusal(callback(""))
    assert "unknown" in refusal(callback("eve").replace("state=", "state=x"))
    browser = requests.Session()
    browser.post(f"{work.server.url}/api/sign-in", json={"token": work.server.token}, timeout=30)
    reply = browser.post(f"{work.server.url}/api/mcp-sign-ins", json={"url": callback("eve")})
    assert "another browser" in reply.json()["error"]["message"]
    assert status(work) == ("idle", False)
    port = urlsplit(mail.site).port
    until(lambda: any(each["port"] == port for each in work.get("/traffic")["connections"]))


def test_a_service_that_registers_no_apps_takes_a_registered_one(make_profile):
    with running("closed") as mail:
        work = make_profile(config={"mcp_servers": {"mail": mail.entry}})
        message = work.refusal("POST", "/mcp/mail/sign-in")[1]["message"]
        issuer, address = re.findall(r"http://[^\s,]+", message)
        mail.control(register=address)
        oauth = {"issuer": issuer, "client_id": "ours", "client_secret": CLIENT_SECRET}
        path = f"/profiles/{work.name}"
        work.patch(path, mcp_servers={"mail": {**mail.entry, "oauth": oauth}})
        assert mail.sign_in(work, "ann")["server"]["tools"] == ["whoami"]
    saved = work.get(f"{path}/settings")["settings"]["mcp_servers"]
    assert CLIENT_SECRET not in json.dumps(saved)
    saved["mail"]["oauth"]["issuer"] = issuer.replace("localhost", "127.0.0.1")
    assert work.refusal("PATCH", path, mcp_servers=saved)[1]["question"] == "move_key"
