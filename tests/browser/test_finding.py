"""The list of sessions, its filters, and the palette."""

import json

from selenium.webdriver import Keys

from hatstand.sessions import messages, store
from hatstand.sessions.records import Message
from hatstand.storage.database import Database
from tests.browser.chat import MESSAGES, MODEL, Chat
from tests.support.server import unique

SEARCH = "Search, or type a command"
IN_VIEW = """const {top, bottom} = document.querySelector(arguments[0]).getBoundingClientRect();
return top > 0 && bottom < innerHeight"""
SCROLL = """const [step, done] = arguments;
const box = document.querySelector(".transcript");
const bubbles = () => [...box.querySelectorAll(".bubble")];
const topOf = (element) => element.getBoundingClientRect().top;
// The last moment before a paint, which is the only state that a reader sees.
const frame = () => new Promise((resolve) => requestAnimationFrame(() =>
  new ResizeObserver((_, observer) => resolve(observer.disconnect())).observe(box)));
frame().then(async () => {
  box.scrollTop += step;
  const read = bubbles().find((bubble) => topOf(bubble) > 200), top = topOf(read);
  await frame().then(frame).then(frame);
  done([topOf(read) - top, bubbles().map((bubble) => bubble.innerText)]);
});"""


def test_sessions_are_renamed_pinned_archived_and_deleted_with_undo(tab, work):
    old, new = work.new_session(title="Old"), work.new_session(title="New")
    chat = Chat(tab).open(work)
    chat.row_action(old, "Pin")
    chat.expect_listed(old, new)
    assert tab.texts(".session-group") == ["Pinned", "Today"]
    chat.row_action(old, "Rename")
    tab.fill("Title", "Renamed" + Keys.ENTER)
    tab.see("Renamed", "[data-testid=session-row]")
    chat.row_action(new, "Delete")
    chat.expect_listed(old)
    tab.click("Undo")
    chat.expect_listed(old, new)
    chat.row_action(old, "Archive")
    chat.expect_listed(new)
    tab.check_accessibility()


def test_several_sessions_move_together_and_the_filters_combine(desktop, work, home):
    outside, first, second = (work.new_session(title=title) for title in ("Out", "One", "Two"))
    chat = Chat(desktop).open(work)
    desktop.click("Select sessions")
    desktop.click("One")
    desktop.click("Two")
    desktop.click("Move selected")
    desktop.fill("Find or name a project", "Launch")
    desktop.click("Create “Launch”")
    desktop.click("Filter sessions")
    desktop.click("Launch", "[role=option]")
    chat.expect_listed(second, first)

    work.patch(f"/sessions/{outside['id']}", archived=True)
    chat.row_action(first, "Select")
    desktop.click("Archive selected")
    chat.expect_listed(second)
    desktop.click("Filter sessions")
    desktop.click("Archived sessions")
    desktop.press(Keys.ESCAPE)
    chat.expect_listed(first)
    desktop.click("Remove the filter Launch")
    chat.expect_listed(first, outside)
    desktop.switch_to(home)
    assert not desktop.all(".list-filters")


def test_a_long_list_loads_as_it_scrolls_and_keeps_few_rows(desktop, work):
    sessions = [work.new_session() for _ in range(170)]
    chat = Chat(desktop).open(work)

    def reaches_the_oldest():
        desktop.run("document.querySelector('.session-scroll').scrollTop = 1e6")
        return sessions[0]["id"] in chat.listed()

    desktop.until(reaches_the_oldest)
    assert len(chat.listed()) < 70
    # A row is itself and two comments. lit-html 3.3.1 to 3.3.3 leave one behind for each that goes.
    rows = desktop.find(".session-rows")
    assert (
        desktop.run("return arguments[0].childNodes.length / arguments[0].children.length", rows)
        < 3.2
    )
    chat.watch_requests()
    work.patch(f"/profiles/{work.name}", model="fake-large")
    desktop.see("fake-large", MODEL)
    assert sessions[0]["id"] in chat.listed() and "/api/sessions" not in str(chat.requests)


def long_session(profile, texts):
    session = profile.new_session(title="Long one")
    db = Database(profile.server.home)
    with db.write() as tx:
        history = [
            Message(session_id="", role="user", parts=[{"type": "text", "text": text}])
            for text in texts
        ]
        messages.append_many(tx, store.get(tx, session["id"]), history)
    return session


def test_search_opens_at_the_match_deep_in_a_session(tab, work):
    word = unique("zebra").replace("-", "")
    long_session(work, [word if number == 700 else f"line {number}" for number in range(2000)])
    chat = Chat(tab).open(work)
    tab.click("Search and commands")
    tab.fill(SEARCH, word[:-2].upper())
    tab.see(word[:-2], "[data-testid=search-result] mark")
    tab.check_accessibility(["light"])
    tab.click_on("[data-testid=search-result]:not([aria-disabled])")
    tab.see(word, ".message.found")
    tab.until(lambda: tab.run(IN_VIEW, ".message.found"))
    chat.ask("back to now")
    tab.until(lambda: tab.run(IN_VIEW, ".message:last-child"))


def test_a_long_session_scrolls_both_ways_without_gaps_jumps_or_growth(desktop, work):
    Chat(desktop).open(work, long_session(work, [str(number) for number in range(200)]))
    desktop.see("199", MESSAGES)
    for step, goal in ((-600, 0), (600, 199)):

        def arrives(step=step, goal=goal):
            moved, texts = desktop.driver.execute_async_script(SCROLL, step)
            numbers = [int(text) for text in texts]
            assert abs(moved) < 2, "The message being read moved by itself."
            assert numbers == list(range(numbers[0], numbers[-1] + 1)) and len(numbers) <= 150
            return goal in numbers

        desktop.until(arrives, seconds=60)


def test_a_tall_message_is_edited_in_sight_under_a_crowded_header(desktop, work):
    session = long_session(work, ["line\n" * 80, "last\n" * 80])
    project = work.post("/projects", name="x" * 200)
    work.patch(f"/sessions/{session['id']}", project_id=project["id"])
    Chat(desktop).open(work, session)
    desktop.click("Edit message")
    desktop.until(lambda: desktop.run(IN_VIEW, ".message-editor textarea"))
    assert desktop.control("Session actions").rect["x"] < 1440


def test_search_keeps_to_this_profile_until_asked(desktop, work, home):
    home.new_session(title=(title := unique("Holiday")))
    desktop.open(work).press(Keys.CONTROL, "k")
    desktop.fill(SEARCH, title)
    desktop.see("Nothing matches")
    desktop.click("All profiles")
    desktop.see(home.name, "[data-testid=search-result]")


def test_the_palette_switches_profile_and_finds_tasks(desktop, work, home):
    workflow = work.post("/workflows", name=unique("Flow"), steps=[{"name": "To do"}])
    task = work.post("/tasks", title=unique("Repaint"), workflow_id=workflow["id"])
    desktop.open(work).press(Keys.CONTROL, "k")
    desktop.fill(SEARCH, f"switch {home.name}{Keys.ENTER}")
    desktop.see(home.name, "[data-testid=profile-switcher]")
    desktop.press(Keys.CONTROL, "k")
    desktop.fill(SEARCH, task["title"])
    desktop.click(task["title"], "[role=option]")
    desktop.until(lambda: task["id"] in desktop.driver.current_url)


def test_quick_chat_runs_under_the_chosen_profile_and_remembers_it(desktop, work, home):
    def open_quick_chat():
        desktop.press(Keys.CONTROL, "k")
        desktop.fill(SEARCH, f"quick chat{Keys.ENTER}")

    chat = Chat(desktop).open(work)
    open_quick_chat()
    desktop.click_on("dialog .picker-trigger")
    desktop.fill("Search profiles", home.name + Keys.ENTER)
    desktop.fill("Message", "a quick one" + Keys.ENTER)
    chat.wait_for("echo: a quick one")
    assert work.get(f"/sessions/{chat.session_id}")["profile"] == home.name
    assert desktop.path.startswith(f"/p/{work.name}/")
    open_quick_chat()
    desktop.see(home.name, "dialog .picker-trigger")


def test_a_session_is_exported_from_its_menu(desktop, work, tmp_path):
    session = work.new_session(title="Minutes")
    work.ask(session, "for the record")
    Chat(desktop).open(work, session)
    desktop.devtools("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(tmp_path))
    for name, suffix in (("Markdown", "md"), ("JSON", "json")):
        desktop.click("Session actions")
        desktop.click(f"Export as {name}")
        [file] = desktop.until(lambda suffix=suffix: list(tmp_path.glob(f"*.{suffix}")))
        desktop.until(lambda file=file: "echo: for the record" in file.read_text())
    assert json.loads(file.read_text())


def test_the_keyboard_alone_is_enough(desktop, work, home):
    older, newer = home.new_session(), home.new_session()
    desktop.open(work).press(Keys.CONTROL, "/")
    desktop.see("Switch profile", ".shortcuts")
    desktop.press(Keys.ESCAPE)
    desktop.until(lambda: not desktop.all("dialog"))
    desktop.press(Keys.CONTROL, ".")
    desktop.fill("Search profiles", home.name + Keys.ENTER)
    desktop.see(home.name, "[data-testid=profile-switcher]")
    for session in (newer, older):
        desktop.press(Keys.ALT, Keys.DOWN)
        desktop.until(lambda session=session: desktop.path.endswith(session["id"]))

    desktop.find(MODEL).send_keys(Keys.ENTER)
    desktop.control("fake-large", "[role=option]")
    desktop.press(Keys.DOWN)
    desktop.press(Keys.ENTER)
    desktop.see("fake-large", MODEL)
    assert desktop.driver.switch_to.active_element == desktop.find(MODEL)
