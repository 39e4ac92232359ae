from selenium.webdriver import Keys

from tests.browser.chat import Chat
from tests.support.agent import call
from tests.support.board import NEXT, make_task, step
from tests.support.external_agent import command, steps
from tests.support.server import unique

WRITE = '[tool=write_file {"path": "notes.txt", "content": "new line\\n"}]'
CARD = "[data-testid=tool-card]"
# The end of a double click, which began on the question before.
SECOND_CLICK = "arguments[0].dispatchEvent(new MouseEvent('click', {detail: 2, bubbles: true}))"
# Each is noted once the browser has shown it. Its own list of them can miss one that is on its way.
NOTE_NOTIFICATIONS = """
window.shown = [];
const show = ServiceWorkerRegistration.prototype.showNotification;
ServiceWorkerRegistration.prototype.showNotification = async function (title, options) {
  await show.call(this, title, options);
  shown.push(`${title}: ${options.body}`);
};
"""


def test_a_write_waits_with_its_diff_through_a_reload(tab, work):
    (notes := work.workspace / "notes.txt").write_text("old line\n")
    chat = Chat(tab).open(work)
    chat.send(WRITE)
    tab.testid("approval")
    tab.reload()
    prompt = tab.testid("approval").text
    assert work.name in prompt and str(work.workspace) in prompt
    assert tab.text("[role=deletion]") == "old line" and notes.read_text() == "old line\n"
    tab.check_accessibility()
    tab.click("Allow once")
    chat.wait_for("tool said")
    assert tab.text(f"{CARD} [role=insertion]") == "new line" and notes.read_text() == "new line\n"


def test_a_denial_carries_its_reason_and_a_failure_looks_failed(desktop, work):
    chat = Chat(desktop).open(work)
    chat.send('[tool=shell {"command": "touch made"}]')
    desktop.see("touch made", "[data-testid=approval]")
    desktop.run(SECOND_CLICK, desktop.control("Allow once"))
    desktop.click("Deny")
    desktop.fill("Reason", "not today")
    desktop.click("Deny")
    chat.wait_for("not today")
    assert "Denied" in desktop.text(CARD) and not (work.workspace / "made").exists()
    chat.send('[tool=read_file {"path": "absent.txt"}]')
    desktop.see("Failed", CARD)


def test_the_inbox_gathers_every_profile_and_counts_in_the_title(tab, work, home):
    asking, failing = work.new_session(title="Asker"), home.new_session(title="Doomed")
    run = work.send(asking, WRITE + WRITE.replace("notes", "more"))
    approval = f"[data-id='{work.approval(asking)['id']}']"
    tab.open(home, "/inbox")
    home.ask(failing, "[status=401]")
    failure = f"[data-id='{home.inbox(failing)[0]['id']}']"
    tab.see("Doomed", failure)
    tab.see("Asker", approval)
    tab.until(lambda: tab.driver.title.startswith(f"({home.get('/inbox')['count']}) Inbox"))
    assert tab.text("[data-testid=inbox-count]").split()[0] == str(home.get("/inbox")["count"])
    tab.check_accessibility(["light"])
    tab.click("Allow for this session", f"{approval} button")
    assert work.finished(run)["status"] == "completed" and (work.workspace / "more.txt").exists()
    tab.click("Dismiss", f"{failure} button")
    tab.until(lambda: not tab.all(failure) and not tab.all(approval))


def test_notifications_come_only_after_opting_in(desktop, work):
    desktop.open(work, "/inbox")
    desktop.devtools("Browser.grantPermissions", permissions=["notifications"])
    desktop.run("document.hasFocus = () => false")
    desktop.run(NOTE_NOTIFICATIONS)
    work.ask(work.new_session(title="Before"), "[status=401]")
    desktop.see("Before", "main")
    desktop.click("Notify me")
    desktop.see("Notifications on")
    work.ask(work.new_session(title="After"), "[status=401]")
    shown = desktop.until(
        lambda: [each for each in desktop.run("return shown") if work.name in each]
    )
    assert shown == [f"{work.name} needs you: After"]


def test_the_composer_says_when_there_is_no_sandbox(phone, start_server, make_profile, tmp_path):
    without_bubblewrap = start_server(env={"PATH": str(tmp_path)})
    Chat(phone).open(make_profile(server=without_bubblewrap))
    phone.click("No sandbox")
    phone.see("waits for your approval", "dialog")


def test_a_summary_is_visible_and_the_transcript_kept(desktop, make_profile):
    profile = make_profile()
    config = profile.folder / "config.yaml"
    config.write_text(config.read_text().replace("model:\n", "model:\n  context_length: 4000\n"))
    session = profile.new_session()
    for turn in range(4):
        profile.ask(session, f"turn {turn} [tokens=700]")
    Chat(desktop).open(profile, session)
    desktop.see("were summarised")
    desktop.see("turn 0", "[data-role=user]")
    assert "of 4K tokens" in desktop.find("[role=meter]").get_attribute("aria-valuetext")


def test_an_external_agent_shows_its_own_rules_its_plan_and_its_modes(phone, make_profile):
    runtime = {"type": "acp", "command": command("modes"), "sandbox": False}
    profile = make_profile(config={"model": None, "runtime": runtime})
    entries = [
        {"content": text, "status": status, "priority": "high"}
        for text, status in (("Read it", "completed"), ("Mend it", "in_progress"))
    ]
    session = profile.new_session()
    profile.ask(session, steps(["update", "plan", {"entries": entries}]))
    Chat(phone).open(profile, session)
    phone.see("1 of 2 done", "[role=log]")
    phone.see("Own rules", ".composer")
    phone.click("Mode")
    phone.click("Trusting")
    phone.see("Trusting", ".composer")
    assert profile.get(f"/sessions/{session['id']}")["mode"] == "trusting"
    phone.check_accessibility(["light"])


def test_a_gate_and_a_resting_task_are_settled_from_the_inbox(desktop, start_server, make_profile):
    work = make_profile(server=start_server())
    gated = make_task(work, step("Do", auto="go", then=NEXT), step("Check"), step("Done"))
    make_task(work, step("Ask", auto="go", auto_advance_requires_signal=True), step("Done"))
    desktop.open(work, "/inbox")
    desktop.see("The agent answered without finishing “Ask”.")
    desktop.see("Your turn")
    desktop.click("Approve")
    desktop.until(lambda: gated.step == "Done")
    desktop.click("Dismiss")
    desktop.until(lambda: work.get("/inbox")["count"] == 0)


def test_a_long_diff_is_shown_whole_before_it_can_be_allowed(desktop, work):
    session = work.new_session()
    work.send(session, call("write_file", path="a", content="\n".join(map(str, range(1500)))))
    Chat(desktop).open(work, session)
    desktop.see("Read all", "[data-testid=approval]")
    assert "Allow" not in desktop.testid("approval").text
    desktop.click_on("[data-testid=approval] .primary")
    desktop.see("1499", "[data-testid=approval] .diff")
    desktop.see("“For this session” allows", "[data-testid=approval]")
    desktop.click("Allow once")
    desktop.until((work.workspace / "a").exists)


def test_the_focus_stays_in_the_inbox_when_an_item_goes(desktop, make_profile):
    work = make_profile(config={"client": unique("acme")})
    for title in ("Earlier", "Later"):
        work.ask(work.new_session(title=title), "[status=400]")
    desktop.open(work, "/inbox").control("Dismiss").send_keys(Keys.ENTER)
    focused = "return document.activeElement.matches('[data-testid=inbox-item]')"
    desktop.until(lambda: len(desktop.all("[data-testid=inbox-item]")) == 1)
    desktop.until(lambda: desktop.run(focused), "the focus on the next item")


def test_a_long_answer_of_a_schedule_is_cut_short_in_the_inbox(desktop, make_profile):
    work = make_profile(config={"client": unique("acme")})
    prompt = "[say={}]".format("".join(f"- Point {n}\n" for n in range(40)))
    timing = {"kind": "interval", "minutes": 600}
    schedule = work.post("/schedules", name="Briefing", prompt=prompt, timing=timing)
    work.post(f"/schedules/{schedule['id']}/run")
    desktop.open(work, "/inbox").see("Point 3")
    assert "Point 39" not in desktop.text()
    desktop.click("Read all")
    desktop.see("Point 39")
