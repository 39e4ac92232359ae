from hatstand.storage.schema import copy_database
from tests.support.hermes import contents, session_file, turns, write
from tests.support.waiting import until

# Unlike any other word from their first letters on, since the index shares prefixes between words.
NAME, WORD = "qqclient", "zzconfidential"


def traces(server):
    marks = [NAME[1:].encode(), WORD[1:].encode(), NAME.encode().hex().encode()]
    return [
        name
        for name, content in contents(server.home).items()
        if any(mark in name.encode() + (content or b"") for mark in marks)
    ]


def erase(server, name):
    return server.api.post(f"/profiles/{name}/erase", confirm=name)


def test_an_erased_profile_leaves_no_trace_in_the_data_folder(start_server, make_profile, provider):
    server = start_server()
    hermes = {f"profiles/{NAME}/memories/MEMORY.md": WORD} | session_file(
        "shared", turns("Hello", "Hi"), workspace=str(server.root)
    )
    for number in range(30):
        hermes |= session_file(f"old{number}", turns(f"{WORD} {number} " * 300), profile=NAME)
    server.run("import", "hermes", write(server.root / "hermes", hermes), check=True)
    client, other = make_profile(NAME, server=server), make_profile(server=server)
    server.api.post("/profile/switch", name=NAME)

    session = client.new_session(title=WORD, project_id=client.post("/projects", name=WORD)["id"])
    file = client.request(
        "POST", f"/sessions/{session['id']}/attachments?name={WORD}.txt", data=WORD
    )
    client.ask(session, WORD, attachments=[file.json()["id"]])
    client.ask(session, f"{WORD} [status=401]")
    client.ask("shared", WORD)
    client.delete("/sessions/old0")
    job = client.post(
        "/schedules", name=WORD, prompt=WORD, timing={"kind": "interval", "minutes": 60}
    )
    client.post(f"/schedules/{job['id']}/run")
    workflow = other.post("/workflows", name="Flow", steps=[{"name": "Do", "profile": NAME}])
    task = client.post(
        "/tasks", title=WORD, description=WORD, workflow_id=workflow["id"], profile=NAME
    )
    client.post(f"/tasks/{task['id']}/sessions", profile=NAME, prompt=WORD)
    kept = other.new_session(title="Kept")
    other.ask(kept, "Ordinary business")
    until(lambda: not any(each["run_id"] for each in other.get("/sessions")["sessions"]))
    with server.database() as db:
        copy_database(db, server.home / "backups/before-format-9.db")
    assert len(traces(server)) > 5

    assert erase(other.server, NAME)["backups"] == 1

    assert traces(server) == []
    assert other.get("/search", q="ordinary")["results"][0]["session_id"] == kept["id"]
    assert [message["text"] for message in other.messages("shared")] == ["Hello", "Hi", "", ""]
    assert other.ask(kept, "Still here")["run"]["status"] == "completed"
    assert [item["kind"] for item in other.get("/inbox")["items"]] == ["unbound"]
    server.stop()
    assert traces(server) == []


def test_an_erased_profile_returns_from_hermes_only_when_asked_for(start_server):
    server = start_server()
    files = {f"profiles/{NAME}/.env": "KEY=one"} | session_file("s", turns(WORD), profile=NAME)
    server.run("import", "hermes", home := write(server.root / "hermes", files), check=True)
    erase(server, NAME)
    copy = write(server.root / "copy", files | {f"profiles/{NAME}/.env": "KEY=two"})
    for source in (home, copy):
        assert "--include-erased" in server.run("import", "hermes", source, check=True).stdout
        assert traces(server) == []
    server.run("import", "hermes", home, "--include-erased", check=True)
    assert server.api.get("/sessions/s")["profile"] == NAME


def test_what_a_deleted_profile_left_can_be_erased_later(server, work):
    session = work.new_session()
    server.api.delete(f"/profiles/{work.name}")
    assert work.name in server.api.get("/data")["deleted_profiles"]
    assert erase(server, work.name)["sessions"] == 1
    assert server.api.refusal("GET", f"/sessions/{session['id']}")[0] == 404
    assert [name for name in contents(server.home) if work.name in name] == []


def test_erasing_needs_the_name_an_idle_agent_and_a_profile_other_than_default(server, work):
    def status(name, confirm=None):
        return server.api.refusal("POST", f"/profiles/{name}/erase", confirm=confirm or name)[0]

    session = work.new_session()
    run = work.send(session, "[wait=60000]")
    assert [status(work.name, "yes"), status(work.name), status("default"), status("nobody")] == [
        422,
        409,
        409,
        404,
    ]
    work.post(f"/sessions/{session['id']}/cancel")
    assert work.finished(run)["status"] == "cancelled"
    assert (work.folder / ".env").exists()
