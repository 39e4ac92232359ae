from concurrent.futures import ThreadPoolExecutor

from tests.support.server import unique
from tests.support.waiting import until


def texts(client, session, **query):
    return [message["text"] for message in client.messages(session, **query)]


def deltas(events):
    return "".join(event.data["text"] for event in events if event.name == "delta")


def tokens(count):
    return "".join(f"w{n} " for n in range(count))


def test_an_answer_streams_in_order_and_is_stored(work):
    session = work.new_session()
    with work.events(session) as stream:
        run = work.send(session, "[tokens=300] [gap=1]")
        events = stream.until("run", run_id=run, status="completed")
    answer = work.messages(session)[-1]
    assert deltas(events) == answer["text"] == tokens(300)
    assert (answer["status"], answer["model"]) == ("completed", "fake-small")


def test_a_stream_resumes_where_it_was_cut(work):
    session = work.new_session()
    with work.events(session) as stream:
        run = work.send(session, "[tokens=60] [gap=5]")
        before = stream.until("delta")
    work.finished(run)
    with work.events(session, last_event_id=before[-1].id) as stream:
        after = stream.until("run", run_id=run, status="completed")
    assert deltas(before + after) == tokens(60)


def test_a_snapshot_and_the_events_after_it_add_up_to_the_answer(work):
    session = work.new_session()
    run = work.send(session, "[tokens=5000] [gap=10]")
    until(lambda: texts(work, session)[-1])
    snapshot = work.get(f"/sessions/{session['id']}/messages")
    partial = snapshot["messages"][-1]
    until(lambda: texts(work, session)[-1] != partial["text"])
    work.post(f"/sessions/{session['id']}/cancel")
    with work.events(session, after=snapshot["event_cursor"]) as stream:
        events = stream.until("run", run_id=run, status="cancelled")
    later = [e for e in events if e.data.get("revision", 0) > partial["revision"]]
    assert partial["text"] + deltas(later) == texts(work, session)[-1]


def test_a_reader_too_far_behind_is_told_to_reload(work):
    with work.events(last_event_id="1") as stream:
        assert next(iter(stream)).name == "reload"


def test_deltas_reach_only_the_stream_of_their_session(work, home):
    session = work.new_session()
    with home.events(home.new_session()) as stream:
        run = work.send(session, "private words")
        events = stream.until("run", run_id=run, status="completed")
    assert not {"delta", "message"} & {event.name for event in events}


def test_a_repeated_client_id_returns_the_same_run(work):
    session = work.new_session()
    with ThreadPoolExecutor(4) as pool:
        [run] = set(pool.map(lambda _: work.send(session, "once", client_id="c1"), range(4)))
    work.finished(run)
    assert texts(work, session) == ["once", "echo: once"]


def test_follow_ups_queue_and_run_in_order(work):
    session = work.new_session()
    work.send(session, "[wait=60000]")
    _, dropped, last = (work.send(session, text) for text in ("two", "dropped", "three"))
    assert [m["status"] for m in work.messages(session)[2:]] == ["queued"] * 3
    work.delete(f"/runs/{dropped}")
    work.post(f"/sessions/{session['id']}/cancel")
    work.finished(last)
    assert texts(work, session)[2:] == ["two", "echo: two", "three", "echo: three"]


def test_stop_keeps_the_text_so_far(work):
    session = work.new_session()
    work.send(session, "[tokens=5000] [gap=20]")
    until(lambda: texts(work, session)[-1])
    assert work.post(f"/sessions/{session['id']}/cancel")["status"] == "cancelled"
    answer = work.messages(session)[-1]
    assert answer["status"] == "cancelled"
    assert answer["text"].startswith("w0 ")
    assert work.inbox(session) == []


def test_a_failed_run_waits_in_the_inbox_until_the_session_moves_on(work):
    session = work.new_session()
    result = work.ask(session, "[status=401]")
    assert result["run"]["status"] == result["message"]["status"] == "failed"
    [item] = work.inbox(session, "failure")
    assert (item["profile"], item["detail"]["error"]) == (work.name, result["run"]["error"])
    work.ask(session, "again")
    assert work.inbox(session) == []


def test_editing_branches_and_the_old_branch_can_be_shown_again(work, provider):
    session = work.new_session(title="Branches")
    for text in ("one", "two", "three"):
        work.ask(session, text)
    old = work.messages(session)[2]
    work.ask(session, "second", edit=old["id"])
    assert texts(work, session) == ["one", "echo: one", "second", "echo: second"]
    assert "echo: two" not in str(provider.requests(work)[-1]["body"]["messages"])
    new = work.messages(session)[2]
    assert new["branches"] == [old["id"], new["id"]]
    work.post(f"/sessions/{session['id']}/branch", message_id=old["id"])
    assert texts(work, session)[2:] == ["two", "echo: two", "three", "echo: three"]


def test_retry_answers_again_as_a_branch_with_the_sessions_current_model(work):
    session = work.new_session()
    first = work.ask(session, "[status=404] [only=fake-small]")["message"]
    work.patch(f"/sessions/{session['id']}", model="fake-large")
    second = work.post(f"/sessions/{session['id']}/retry?wait=true")["message"]
    assert (second["status"], second["model"]) == ("completed", "fake-large")
    assert [m["branches"] for m in work.messages(session)] == [[], [first["id"], second["id"]]]


def test_messages_page_both_ways_and_around_one(work):
    session = work.new_session(title="Pages")
    for n in range(5):
        work.ask(session, f"m{n}")
    path, everything = f"/sessions/{session['id']}/messages", work.messages(session)
    middle = work.get(path, limit=4, around=everything[4]["id"])
    older = work.get(path, limit=4, cursor=middle["next_cursor"])
    newer = work.get(path, limit=4, after=middle["newer_cursor"])
    assert older["messages"] + middle["messages"] + newer["messages"] == everything
    assert (older["next_cursor"], newer["newer_cursor"]) == (None, None)
    assert work.messages(session, limit=3) == everything[-3:]


def test_a_title_comes_from_the_sessions_own_model_unless_a_person_chose_one(work, home, provider):
    named, unnamed = work.new_session(title="Mine"), work.new_session()
    work.ask(named, "hello")
    work.ask(unnamed, "plan the garden")
    until(lambda: work.get(f"/sessions/{unnamed['id']}")["title_is_final"])
    assert work.get(f"/sessions/{unnamed['id']}")["title"]
    assert work.get(f"/sessions/{named['id']}")["title"] == "Mine"
    assert [request["key"] for request in provider.requests(work)] == [work.key] * 3
    assert provider.requests(home) == []


def test_a_key_that_the_model_repeats_is_masked_in_the_stream_and_the_answer(work):
    session = work.new_session()
    with work.events(session) as stream:
        run = work.send(session, f"say {work.key} [gap=50]")
        events = stream.until("run", run_id=run, status="completed")
    assert deltas(events) == texts(work, session)[-1] == "echo: say [hidden key] [gap=50]"


def test_waiting_callers_do_not_hold_up_other_requests(work):
    sessions = [work.new_session(title="Waits") for _ in range(40)]
    with ThreadPoolExecutor(len(sessions)) as pool:
        asked = [pool.submit(work.ask, session, "[wait=60000]") for session in sessions]
        until(lambda: all(s["run_id"] for s in work.get("/sessions", scope="profile")["sessions"]))
        for session in sessions:
            work.post(f"/sessions/{session['id']}/cancel")
        assert {each.result()["run"]["status"] for each in asked} == {"cancelled"}


def test_200_turns_over_five_profiles_never_cross(make_profile, provider):
    names = [unique("client") for _ in range(5)]
    profiles = [make_profile(name, files={"SOUL.md": f"persona of {name}"}) for name in names]

    def turn(number):
        profile = profiles[number % 5]
        text = f"note {number} for {profile.name} [gap=2]"
        return profile.ask(profile.new_session(), text)["message"]["text"] == f"echo: {text}"

    with ThreadPoolExecutor(20) as pool:
        assert all(pool.map(turn, range(200)))
    for profile in profiles:
        sent = provider.requests(profile)
        assert {request["key"] for request in sent} == {profile.key}
        assert sum(f"persona of {profile.name}" in str(r["body"]) for r in sent) >= 40
        everything = str(sent)
        assert [name for name in names if name in everything] == [profile.name]


def test_a_follow_up_to_a_failed_opening_does_not_name_the_session(work):
    session, later = work.new_session(), work.new_session()
    work.ask(session, "Plan the move [status=400]")
    work.ask(session, "go on")
    work.ask(later, "Hello")
    until(lambda: work.get(f"/sessions/{later['id']}")["title"] == "echo: Hello")
    assert work.get(f"/sessions/{session['id']}")["title"] == "Plan the move [status=400]"
