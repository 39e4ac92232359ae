"""Putting profiles with clients, and a page that shows one client alone."""

from selenium.webdriver import Keys

from tests.support.board import NEXT, Task, make_workflow, step
from tests.support.clients import profiles_of_a_client


def test_under_a_client_the_page_shows_nothing_of_another(tab, make_profile):
    acme, globex = (profiles_of_a_client(make_profile, name) for name in ("acme", "globex"))
    steps = step("Build", globex[0], auto="Go", then=NEXT), step("Check"), step("Done")
    workflow = make_workflow(globex[0], *steps)
    Task(globex[0], workflow, "Invoices of globex").rests("Check").add(globex[1])
    board = f"/board/{workflow['id']}"

    tab.open(acme[0], f"{board}/edit").click("Show everything", "main button")
    tab.click_on(f"[aria-label='{acme[0].client}'] .field button")
    tab.click(acme[0].name, "[role=option]")
    tab.see(acme[0].name, f"[aria-label='{acme[0].client}']")
    tab.screenshot("client-roles")
    tab.check_accessibility()

    tab.open(acme[0], board)
    tab.see("1 task outside")
    Task(globex[0], workflow, "More invoices of globex").rests("Check")
    ours = Task(acme[0], workflow, "Invoices of acme").rests("Check")
    tab.see("Invoices of acme")
    tab.see("2 tasks outside")
    tab.until(lambda: tab.driver.title.startswith("(1) "))
    tab.open_sidebar()
    tab.see("elsewhere", "#sidebar")
    tab.click("This profile")
    tab.see("This client")
    tab.screenshot("client-board")
    tab.click("Inbox", "#sidebar a")
    tab.see("Invoices of acme", "main")
    assert "globex" not in tab.text()
    tab.press(Keys.CONTROL, "k")
    tab.click("This client")
    tab.fill("Search, or type a command", "invoices")
    tab.see("Tasks", "dialog")
    assert "globex" not in tab.text()
    tab.press(Keys.ESCAPE)
    tab.click("Show everything")
    tab.see("More invoices of globex", "main")
    tab.open_sidebar()
    tab.click_on("[data-testid=client-toggle]")
    tab.see_no("globex")
    tab.check_accessibility()

    ours.move("Done")
    tab.open(acme[0], f"/board/task/{ours.id}")
    if tab.is_phone:
        tab.click_on("[data-testid=session-picker]")
    tab.click("Add Agent")
    tab.see(acme[0].name, "[data-testid=launch-profile]")
    tab.click_on("[data-testid=launch-profile]")
    tab.control(acme[1].name, "[role=option]")
    assert len(tab.all("[data-testid=profile-option]")) == 2
    tab.click(acme[1].name, "[role=option]")
    tab.see(f"{acme[1].name} has not seen this folder before")
    tab.screenshot("client-add-agent")
    tab.click("Cancel")
    tab.click("History")
    tab.fill("Comment", "Looks <b>right</b>")
    tab.click("Add comment")
    tab.see("Looks <b>right</b>", ".timeline")
    tab.see("You commented", ".timeline")
    tab.screenshot("client-comment")


def test_someone_who_upgrades_is_asked_once(desktop, start_server, make_profile):
    server = start_server()
    work, _ = (make_profile(name, server=server) for name in ("work", "home"))
    assert not work.post("/profile/switch", name="work")["asks_about_clients"]
    with server.database() as db:
        db.execute("INSERT INTO open_questions VALUES ('clients')")  # As the upgrade does.
    desktop.open(work).click("Choose clients")
    desktop.click("work", "dialog button")
    desktop.click("New client…")
    desktop.fill("Client's name", "Acme")
    desktop.click("Use this name")
    desktop.see("acme", "dialog")
    desktop.screenshot("client-grouping")
    desktop.click("Save")
    desktop.see("Only acme")
    work.patch("/profiles/work", client=None)
    desktop.see_no("Only acme")
    assert not desktop.all("[data-testid=client-question]")

    work.patch("/profiles/work", client="acme")
    desktop.open(work, "/new-profile").fill("Name", "reviewer")
    desktop.click("Works for")
    desktop.click("acme", "[role=option]")
    desktop.screenshot("client-new-profile")
    desktop.click("Use a coding agent instead")
    desktop.see("reviewer", "[data-testid=profile-switcher]")
    assert work.get("/profiles/reviewer")["client"] == "acme"
    desktop.click_on("[data-testid=profile-switcher]")
    desktop.click("other profiles", "[role=option]")
    desktop.see("Your own", "dialog")
    desktop.screenshot("client-switcher")

    desktop.open(work, "/data").control("Erase client…")
    desktop.screenshot("client-data")
    desktop.click("Erase client…")
    desktop.fill("Type acme to confirm", "acme")
    desktop.click("Erase for good")
    desktop.until(lambda: server.api.get("/clients") == {"clients": []})


def test_pickers_name_other_clients_only_when_asked(desktop, make_profile):
    acme, globex = (profiles_of_a_client(make_profile, name) for name in ("acme", "globex"))
    desktop.open(acme[0], "/devices").click("Invite")
    assert desktop.field("Client").text.split() == [acme[0].client]

    desktop.open(acme[0], "/settings/general").click("Group profiles")
    desktop.see(acme[1].name, "dialog")
    assert "globex" not in desktop.text()
    desktop.press(Keys.ESCAPE)
    for picker, theirs in (
        ("field-client", globex[0].client),
        ("profile-switcher", globex[0].name),
    ):
        desktop.click_on(f"[data-testid={picker}]")
        desktop.see("other", "[role=option]")
        assert "globex" not in desktop.text()
        search = desktop.find("dialog [role=combobox]")
        search.send_keys(theirs[:2])
        assert "globex" not in desktop.text()
        search.send_keys(theirs[2:])
        desktop.see(theirs, "[role=option]:first-of-type, .option-group + [role=option]")
        search.send_keys(Keys.CONTROL, "a", Keys.NULL, Keys.DELETE)
        desktop.see_no("globex")
        desktop.click("Show ", "[role=option]")
        desktop.see("globex", "[role=option]")
        desktop.press(Keys.ESCAPE)
