"""Long jobs, the web, records and apps, with little in them and with much."""

import time

from hatstand.gateway.log import KEPT_CONNECTIONS, KEPT_TOTALS
from hatstand.storage.profile_rows import register
from tests.bench import page
from tests.bench.scenes import CODE, Call, Scene, play
from tests.support.agent import ask_anew, call, use, write_tree
from tests.support.clients import edit_by_hand
from tests.support.receiver import Receiver
from tests.support.server import unique
from tests.support.web import Site

PARAGRAPH = (
    '<p>Felt is <a href="/wool">wool</a> that was pressed for {n} hours, and then dried.</p>'
)


def run(server):
    play(server, (long_job, subagents, web, traffic, statement, notifications, apps))


def long_job(api, large):
    write_tree(api.workspace, {"code.py": CODE * 30})
    session = api.new_session(title="t")
    job = f"{call('read_file', path='code.py')}[repeat={500 if large else 5}][say=Done]"
    path = f"/sessions/{session['id']}"
    api.request("POST", f"{path}/messages?wait=true", json={"text": job}, timeout=300)
    start = f"/s/{session['id']}"
    yield Scene("Page: open a job of 5 and 500 steps", "", [start], ".tool-card", "#composer")
    yield Call("The next message after it", lambda: api.ask(session, "hello"))
    yield Call("Its export", lambda: api.request("GET", f"{path}/export").raise_for_status())
    yield Call("`search_history` in it", lambda: use(api, "search_history", query="Done"))


def subagents(api, large):
    one = call("subagent", title="Part", prompt="Report.")
    several = one + one.replace("[tool=", "[and=") * (7 if large else 0)
    yield Call("A turn with 1 and 8 subagents", lambda: ask_anew(api, f"{several}[say=Done]"))


def web(api, large):
    text = "".join(PARAGRAPH.format(n=n) for n in range(12_000 if large else 120))
    with Site() as site:
        search = {"service": "searxng", "url": site.url}
        edit_by_hand(api, sandbox={"hosts": [f"127.0.0.1:{site.port}"]}, web_search=search)

        def fetch():
            url = site.page(f"/{unique('page')}", f"<html><body><article>{text}</article></body>")
            assert "Felt" in use(api, "web_fetch", url=url)["text"]

        yield Call("A turn that reads a web page of 10 kB and 1 MB", fetch)


def record_traffic(api, connections, hosts):
    now, month = time.time(), time.strftime("%Y-%m")
    with api.server.database() as db:
        owner = register(db, api.name)
        db.executemany(
            "INSERT INTO traffic VALUES (NULL, ?, ?, ?, 443, 'command', NULL, 1, 'listed', 9, 90)",
            ((owner, now, f"host{n % hosts}.example") for n in range(connections)),
        )
        db.executemany(
            "INSERT INTO traffic_hosts VALUES (?, ?, ?, 443, 1, 0, 9, 90, ?)",
            ((owner, month, f"host{n}.example", now - n) for n in range(hosts)),
        )


def traffic(api, large):
    """The large log is as full as one can be."""
    record_traffic(api, *((KEPT_CONNECTIONS, KEPT_TOTALS) if large else (50, 20)))
    what = f"Page: a traffic log of 50 and {KEPT_CONNECTIONS:,} connections"
    yield Scene(what, "", ["/traffic/log"], ".traffic-row")
    yield Scene("Page: its hosts", "", ["/traffic"], "[data-testid=visited-host]")


def statement(api, large):
    edit_by_hand(api, client=(client := unique("client")))
    count = 5000 if large else 5
    record_traffic(api, 0, count)
    with api.server.database() as db:
        owner = register(db, api.name)
        db.executemany(
            "INSERT INTO usage (profile_id, day, session_id, model, input_tokens, output_tokens,"
            " cost, unpriced_requests, requests) VALUES (?, date(), ?, 'm', 900, 40, 0.3, 0, 2)",
            ((owner, f"session{n}") for n in range(count)),
        )
        db.executemany(
            "INSERT INTO activity VALUES (?, ?, 'decision', 'Owner', ?, 1, ?, NULL, NULL)",
            ((owner, time.time(), f"make test{n}", f"session{n}") for n in range(count)),
        )
    path = f"/clients/{client}/statement"
    assert len(api.get(path)["approvals"]) == count
    what = "A statement of 5 and 5,000 sessions, approvals and hosts, to print"
    yield Call(what, lambda: api.request("GET", f"{path}?format=html").raise_for_status())
    yield Scene("Page: its summary", "", ["/statement"], ".usage-tile")


def notifications(api, large):
    count = 10 if large else 1
    with Receiver() as receiver:
        edit_by_hand(api, notify=[f"json://{receiver.host}/{n}" for n in range(count)])
        timing = {"kind": "interval", "minutes": 600}
        prompt = f"[tokens={20_000 if large else 20}]"
        schedule = api.post("/schedules", name="Briefing", prompt=prompt, timing=timing)

        def deliver():
            receiver.posts.clear()
            api.post(f"/schedules/{schedule['id']}/run")
            for number in range(count):
                receiver.hooks(f"/{number}")

        yield Call("A schedule's run, until 1 and 10 channels have its answer", deliver)
    yield Scene("Page: that answer in the inbox, 20 and 20,000 words", "", ["/inbox"], ".markdown")


def apps(api, large):
    url, key = f"{api.server.url}/v1/chat/completions", f"Bearer {api.server.token}"
    said = [{"role": role, "content": page.SECTION} for role in ("user", "assistant")]
    messages = said * (500 if large else 1)

    def ask():
        messages.append({"role": "user", "content": unique("hello")})
        body = {"model": api.name, "messages": messages}
        reply = api.http.post(url, json=body, headers={"Authorization": key})
        messages.append(reply.json()["choices"][0]["message"])

    yield Call("The OpenAI endpoint, with a new history of 2 and 1,000 messages", ask, rounds=1)
    yield Call("The same, going on", ask)
