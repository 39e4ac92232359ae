"""A switch sets defaults and refreshes the page. It never changes a session or another tab."""

import pytest

from tests.browser.chat import ANSWERS, MODEL, SCOPE, WORKSPACE, Chat
from tests.support.fake_gate import Gate
from tests.support.server import Server, add_profile, unique

MODEL_KEYS = "return Object.keys(localStorage).filter((key) => key.startsWith('hatstand-model'))"


@pytest.fixture(scope="module")
def only_profiles(tmp_path_factory, endpoint):
    """A server on which nothing else happens, for a test that counts sessions and requests."""
    server = Server(tmp_path_factory.mktemp("quiet"))
    profiles = [add_profile(server, endpoint, name) for name in ("alpha", "beta")]
    server.start()
    yield profiles
    server.stop()


@pytest.fixture
def alone(only_profiles):
    for session in only_profiles[0].get("/sessions")["sessions"]:
        only_profiles[0].delete(f"/sessions/{session['id']}")
    return only_profiles


def vendor_profile(make_profile, provider, model, vendor):
    name = unique(vendor.lower())
    env = {f"{vendor}_API_KEY": f"key-of-{name}", f"{vendor}_BASE_URL": provider.base_url(name)}
    return make_profile(name, config={"model": model}, env=env)


def test_the_model_picker_follows_each_switch(tab, make_profile, provider):
    a = vendor_profile(make_profile, provider, "anthropic/claude-opus-4-5", "ANTHROPIC")
    b = vendor_profile(make_profile, provider, "openai/gpt-5.4-mini", "OPENAI")
    chat = Chat(tab).open(a)
    tab.see("claude-opus-4-5", MODEL)
    chat.pick_model("picked-by-hand")
    tab.reload()
    tab.see("picked-by-hand", MODEL)
    assert tab.run(MODEL_KEYS) == [f"hatstand-model:{a.name}"]

    tab.switch_to(b)
    assert "gpt-5.4-mini" in tab.text(MODEL)
    assert tab.run(MODEL_KEYS) == []
    assert "picked-by-hand" not in chat.choices(MODEL)

    tab.switch_to(a)
    assert "claude-opus-4-5" in tab.text(MODEL)


def test_a_workspace_belongs_to_the_profile_it_was_added_under(tab, work, home):
    chat = Chat(tab).open(work)
    for profile, other, folder in ((work, home, "ledgers"), (home, work, "recipes")):
        (profile.workspace / folder).mkdir()
        tab.click_on(WORKSPACE)
        tab.click("Browse folders…")
        tab.click(folder, "[role=option]")
        tab.see(folder, ".folder-path")
        tab.click("Use this folder")
        tab.see(folder, WORKSPACE)
        tab.until(lambda folder=folder: folder in chat.choices(WORKSPACE))
        tab.switch_to(other)
        assert folder not in chat.choices(WORKSPACE) + tab.text(WORKSPACE)
    assert "ledgers" in chat.choices(WORKSPACE)


def test_a_new_session_starts_in_its_profiles_workspace(tab, work, home):
    chat = Chat(tab).open(work, work.new_session())
    tab.switch_to(home)
    tab.click_on("[data-testid=new-session]")
    chat.ask("hello")
    session = home.get(f"/sessions/{chat.session_id}")
    assert (session["profile"], session["workspace"]) == (home.name, str(home.workspace))
    assert str(home.workspace) in tab.text(WORKSPACE)
    assert "from profile" in tab.text(WORKSPACE)


def test_the_list_shows_this_profile_or_all(tab, alone):
    a, b = alone
    a1, a2, b1, b2 = (profile.new_session() for profile in (a, a, b, b))
    chat = Chat(tab).open(a)
    chat.watch_requests()
    tab.switch_to(b)
    chat.expect_listed(b2, b1)
    tab.click_on(SCOPE)
    chat.expect_listed(b2, b1, a2, a1)
    assert tab.text(SCOPE).strip() == "All profiles"
    # Model lists arrive in the background, whatever is clicked.
    assert [url for url in chat.requests if url != "/api/models"] == ["/api/profile/switch"]

    with a.server.database() as db:
        db.execute("UPDATE sessions SET profile_id = NULL WHERE id = ?", (a1["id"],))
    tab.switch_to(a)
    chat.expect_listed(a2, a1)
    assert tab.text(SCOPE).strip() == "This profile"
    tab.switch_to(b)
    chat.expect_listed(b2, b1, a1)

    chat.open_row(a1)
    tab.see(b.name, ".conversation-notices")
    chat.ask("whose am I")
    assert b.get(f"/sessions/{a1['id']}")["profile"] is None


def test_a_session_is_the_same_after_switching_away_and_back(tab, work, home):
    (folder := work.workspace / "elsewhere").mkdir()
    session = work.new_session(model="fake-large", workspace=str(folder))
    chat = Chat(tab).open(work, session)
    before = tab.text(MODEL), tab.text(WORKSPACE)
    assert "fake-large" in before[0] and "elsewhere" in before[1]
    tab.switch_to(home)
    assert "fake-small" in tab.text(MODEL)
    tab.switch_to(work)
    chat.open_row(session)
    tab.until(lambda: (tab.text(MODEL), tab.text(WORKSPACE)) == before)
    assert work.get(f"/sessions/{session['id']}") == session


def test_two_tabs_and_a_switch_in_mid_answer_keep_apart(tab, work, home, provider):
    first, gate = Chat(tab).open(work), Gate(provider)
    first.send(f"for work [tokens=30] {gate}")
    tab.see("w1", ANSWERS)
    at_work = first.session_id
    tab.switch_to(home)
    first.ask("for home")
    at_home = first.session_id

    second = Chat(tab.another()).open(work, {"id": at_work})
    second.tab.see("w1", f"{ANSWERS}[data-status=streaming]")
    gate.open()
    second.wait_for("w29")
    second.ask("more for work")
    tab.bring_forward()
    first.ask("more for home")

    for profile, session, own, other in (
        (work, at_work, "work", "home"),
        (home, at_home, "home", "work"),
    ):
        asked = [m["text"] for m in profile.messages(session) if m["role"] == "user"]
        assert [text.split(" [")[0] for text in asked] == [f"for {own}", f"more for {own}"]
        sent = provider.requests(profile)
        assert {r["headers"]["authorization"] for r in sent} == {f"Bearer {profile.key}"}
        assert f"for {other}" not in str(sent)


def test_a_slow_reply_from_before_a_switch_paints_nothing(tab, work, home, make_profile):
    slow = make_profile()
    slow.new_session(title="Of the slow one")
    session = work.new_session(title="Payroll")
    work.ask(session, "salaries")
    chat = Chat(tab).open(work)
    chat.watch_requests()
    chat.hold("/messages")
    chat.open_row(session)
    chat.hold(slow.name)
    tab.click_on("[data-testid=profile-switcher]")
    tab.fill("Search profiles", slow.name)
    tab.click_on(f"[data-name='{slow.name}']")
    tab.switch_to(home)
    chat.release()
    chat.release()
    assert tab.path == f"/p/{home.name}"
    assert not any(text in tab.text() for text in (slow.name, "slow one", "Payroll", "salaries"))


def test_another_profiles_session_says_whose_it_is_and_runs_as_it(desktop, work, home, provider):
    chat = Chat(desktop).open(home, work.new_session())
    desktop.see("belongs to", ".conversation-notices")
    assert work.name in desktop.text(".composer-settings .profile-chip")
    desktop.click_on(WORKSPACE)
    desktop.see(str(work.workspace), "dialog")
    assert str(home.workspace) not in desktop.text("dialog")
    desktop.reload()
    chat.ask("hello")
    assert provider.requests(work) and not provider.requests(home)


def test_the_address_decides_the_profile(desktop, work, home):
    Chat(desktop).open(work).type("unsent for work")
    desktop.switch_to(home)
    assert Chat(desktop).typed == ""
    desktop.driver.back()
    desktop.see(work.name, "[data-testid=profile-switcher]")
    assert Chat(desktop).typed == "unsent for work"
    desktop.visit(work.server, "/")
    desktop.until(lambda: desktop.path == f"/p/{work.name}")
    desktop.visit(work.server, "/p/nobody")
    desktop.see("cannot open")


def test_picking_another_profiles_folder_asks_first(desktop, work, home):
    Chat(desktop).open(work)
    for answer, count in (("Cancel", 1), ("Share the folder", 2)):
        desktop.click_on(WORKSPACE)
        desktop.fill("Search workspaces", str(home.workspace))
        desktop.click("Add", "[role=option]")
        desktop.see(f"belongs to {home.name}", "dialog")
        desktop.click(answer)
        desktop.until(lambda count=count: len(work.get("/workspaces")["workspaces"]) == count)
    desktop.see(home.name, WORKSPACE)
