"""The board and the task view."""

from selenium.webdriver import ActionChains, Keys

from tests.support.board import NEXT, PAUSE, Repository, Task, make_task, make_workflow, step

CARD = "[data-testid=task-card]"


def column(name):
    return f".board-column[aria-label='{name}']"


def titles(tab, name):
    return tab.texts(f"{column(name)} .task-card-title")


def open_board(tab, client, workflow):
    tab.open(client, f"/board/{workflow['id']}").find(".board")


def drag(tab, task, target, above=False):
    card = tab.find(f"{CARD}[data-id='{task.id}']")
    chain = ActionChains(tab.driver, duration=20).click_and_hold(card).move_by_offset(10, 10)
    chain.move_to_element_with_offset(tab.find(target), 0, -20 if above else 20).release().perform()


def test_a_card_is_dragged_between_and_within_columns(desktop, work):
    workflow = make_workflow(work, step("Todo"), step("Doing"))
    one, two = Task(work, workflow, "One"), Task(work, workflow, "Two")
    open_board(desktop, work, workflow)
    drag(desktop, one, column("Doing"))
    desktop.until(lambda: one.step == "Doing")
    drag(desktop, two, f"{CARD}[data-id='{one.id}']", above=True)
    desktop.until(lambda: two.step == "Doing")
    assert desktop.path.endswith(workflow["id"])
    desktop.reload()
    desktop.until(lambda: titles(desktop, "Doing") == ["Two", "One"])


def test_a_refused_move_puts_the_card_back_and_says_why(desktop, work):
    task = make_task(work, step("Todo", auto=PAUSE), step("Doing")).paused()
    open_board(desktop, work, task.workflow)
    desktop.see("Needs approval", CARD)
    drag(desktop, task, column("Doing"))
    desktop.see("is working on this task")
    desktop.until(lambda: titles(desktop, "Todo") == ["Fix the login"])
    task.decide("approval", "deny")


def test_a_card_is_moved_by_keyboard_and_keeps_the_focus(desktop, work):
    workflow = make_workflow(work, step("Todo"), step("Doing"))
    one, two = Task(work, workflow, "One"), Task(work, workflow, "Two")
    open_board(desktop, work, workflow)
    desktop.run("arguments[0].focus()", desktop.find(f"#card-{one.id}"))
    desktop.press(Keys.DOWN)
    desktop.press(Keys.SHIFT, Keys.UP)
    desktop.see("Two moved to Todo", "[role=status]")
    assert titles(desktop, "Todo") == ["Two", "One"]
    desktop.press(Keys.SHIFT, Keys.RIGHT)
    desktop.until(lambda: two.step == "Doing")
    assert desktop.run("return document.activeElement.id") == f"card-{two.id}"


def test_a_task_is_created_moved_by_menu_followed_live_and_approved(tab, work, home):
    steps = step("Todo"), step("Build", home, auto="go", then=NEXT), step("Gate"), step("Done")
    workflow = make_workflow(work, *steps)
    open_board(tab, work, workflow)
    tab.click("New task")
    tab.fill("Title", "<b>Ship</b> it")
    tab.check_accessibility()
    tab.click("Create task")
    tab.click("Actions for <b>Ship</b> it")
    tab.click("Move to Build")
    if tab.is_phone:
        tab.until(lambda: tab.all(f"{column('Gate')} {CARD}"))
        tab.click("Gate", ".board-jumps button")
    tab.see("Waits for you", column("Gate"))
    assert tab.is_phone or tab.driver.switch_to.active_element.text == "<b>Ship</b> it"
    assert home.name in tab.text(CARD)
    assert "tokens" in tab.text(CARD)
    tab.check_accessibility()
    tab.click("<b>Ship</b> it", "a")
    tab.see("echo: go", "[role=log]")
    tab.check_accessibility()
    tab.click("Approve → Done")
    tab.click("History")
    tab.see("Moved from Gate to Done on approval")
    assert work.get("/recent-profiles")["task_create"][0] == work.name


def test_a_long_column_loads_as_it_is_scrolled(desktop, work):
    workflow = make_workflow(work, step("Todo"))
    for n in range(60):
        Task(work, workflow, f"Task {n}")
    open_board(desktop, work, workflow)
    desktop.see("60", ".board-count")
    assert len(desktop.all(CARD)) < 15  # The first reply holds 15, and fewer are in view.
    to_end = "document.querySelector('.board-cards').scrollTo(0, 1e6)"
    desktop.until(lambda: desktop.run(to_end) or "Task 59" in titles(desktop, "Todo"))
    shown = desktop.run(
        "return [...document.querySelectorAll('.task-card-title')].map(a => a.text)"
    )
    assert shown == [f"Task {n}" for n in range(60)]


def test_a_task_in_another_profiles_folder_asks_first(desktop, work, home):
    open_board(desktop, work, make_workflow(work, step("Todo")))
    desktop.click("New task")
    desktop.fill("Title", "Borrowed")
    desktop.click("Existing folder")
    desktop.fill("Path", str(home.workspace) + Keys.ENTER)
    desktop.see(f"belongs to {home.name}", "dialog")
    desktop.click("Cancel")
    desktop.see("Check this path.", "dialog")
    assert not desktop.all(CARD)
    desktop.click("Create task")
    desktop.click("Share the folder")
    desktop.see("Borrowed", CARD)


def test_arrow_keys_reach_cards_that_were_not_drawn_yet(phone, work):
    long = "Rechnungsprüfung" * 12
    workflow = make_workflow(work, step("Todo"), step(long), step("Later"))
    tasks = [Task(work, workflow, f"Task {n}") for n in range(6)]
    for task in tasks[3:]:
        task.move("Later")
    open_board(phone, work, workflow)
    phone.check_accessibility(["light"])
    assert titles(phone, "Later") == ["Task 3"]
    phone.run("arguments[0].focus()", phone.find(f"#card-{tasks[2].id}"))
    phone.press(Keys.RIGHT)
    assert phone.run("return document.activeElement.id") == f"card-{tasks[5].id}"


def open_add_agent(tab):
    if tab.is_phone:
        tab.click_on("[data-testid=session-picker]")
    tab.click("Add Agent")


def test_add_agent_starts_from_the_last_launch_and_runs_what_it_shows(tab, work, home):
    a, b = work, home
    workflow = make_workflow(a, step("Work", a))
    first, second = Task(a, workflow), Task(a, workflow)
    for task in (first, second):
        a.post(f"{task.path}/sessions")

    def choose(profile):
        tab.click_on("[data-testid=launch-profile]")
        tab.fill("Search profiles", profile.name)
        tab.click_on(f"[data-testid=profile-option][data-name='{profile.name}']")

    tab.open(a, f"/board/task/{first.id}")
    open_add_agent(tab)
    choose(b)
    tab.click("Launch")
    tab.until(lambda: a.get("/recent-profiles")["task_session"][:1] == [b.name])
    assert len(first.sessions()) == 2
    recorded = a.get("/recent-profiles")

    tab.open(a, f"/board/task/{second.id}")
    open_add_agent(tab)
    tab.see(b.name, "[data-testid=launch-profile]")
    choose(a)
    tab.click("Cancel")
    assert a.get("/recent-profiles") == recorded

    open_add_agent(tab)
    tab.click_on("[data-testid=launch-profile]")
    option = tab.testid("profile-option")
    assert (option.get_attribute("data-name"), option.get_attribute("aria-selected")) == (
        b.name,
        "true",
    )
    tab.press(Keys.ESCAPE)
    tab.fill("First message", "second opinion")
    tab.check_accessibility()
    tab.click("Launch")
    tab.see("echo: second opinion", "[role=log]")
    assert [session["profile"] for session in second.sessions()] == [a.name, b.name]


def test_add_agent_works_while_the_history_cannot_be_read(desktop, work):
    task = make_task(work, step("Work"), description="Look into it.")
    with desktop.blocking("*/recent-profiles"):
        desktop.open(work, f"/board/task/{task.id}").click("Add Agent")
        desktop.see(work.name, "[data-testid=launch-profile]")
        desktop.click("Launch")
        desktop.see("echo: Look into it.", "[role=log]")


def test_a_handoff_opens_with_its_target_and_the_context(desktop, work, home):
    task = make_task(work, step("Work", work, auto="[say=Half is done.]")).rests()
    desktop.open(work, f"/board/task/{task.id}").click(f"Session actions for {work.name}")
    desktop.click("Hand off to…")
    desktop.fill("Search profiles", home.name)
    desktop.press(Keys.ENTER)
    desktop.until(lambda: "Half is done." in desktop.field("First message").get_property("value"))
    desktop.click("Hand off")
    desktop.see("Parked", "[data-testid=task-session]")
    assert task.rests().line_up(a=work, b=home) == "a1 open, b1* open"
    task.add(work)
    desktop.see("Not started", "[data-testid=task-session]")
    assert [session["parked"] for session in task.sessions()] == [True, False, False]


def test_changes_are_read_merged_and_cleaned_up(desktop, work, tmp_path):
    repository = Repository(tmp_path)
    task = make_task(work, step("Work"), repository=str(tmp_path))
    task.add(work)
    worktree = Repository(task["worktree"])
    (worktree.path / "readme.txt").write_text("better\n")
    desktop.open(work, f"/board/task/{task.id}?tab=changes").see("better", ".diff-line")
    desktop.click("Merge")
    desktop.click("Commit and merge")
    desktop.see("Merged into main")
    assert (repository.path / "readme.txt").read_text() == "better\n"
    (worktree.path / "scratch.txt").write_text("")
    desktop.click("Branch actions")
    desktop.click("Remove worktree")
    desktop.see("scratch.txt", "dialog")
    desktop.click("Discard the files")
    desktop.until(lambda: not worktree.path.exists())
