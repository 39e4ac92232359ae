from selenium.webdriver.support.select import Select


def test_a_schedule_is_created_run_paused_edited_and_deleted(tab, make_profile):
    work = make_profile(config={"timezone": "Europe/Berlin"})
    tab.open(work, "/schedules").see("No schedules yet")
    tab.screenshot("schedules-empty")
    tab.click("New schedule")
    tab.fill("Name", "<b>Briefing</b>")
    tab.fill("Prompt", "Summarise today.")
    Select(tab.field("Repeat")).select_by_visible_text("Cron expression")
    tab.fill("weekday", "61 7 * * 1")
    tab.see("Bad minute")
    tab.fill("weekday", "30 7 * * 1")
    tab.see("At 07:30 on Monday")
    tab.click("Create schedule")

    tab.click("<b>Briefing</b>", "a")
    tab.see("Europe/Berlin")
    tab.click("Run now")
    tab.see("Completed", ".list")
    tab.check_accessibility()
    tab.screenshot("schedule")
    tab.click("Actions for", ".page-actions button")
    tab.click("Pause")
    tab.see("None while paused")

    tab.click("Edit")
    Select(tab.field("Day")).select_by_visible_text("Friday")
    tab.see("At 07:30 on Friday")
    tab.click("More options")
    tab.check_accessibility()
    tab.screenshot("schedule-form")
    [job] = work.get("/schedules")["schedules"]
    work.patch(f"/schedules/{job['id']}", prompt="Changed elsewhere.")
    tab.click("Save")
    tab.see("At 07:30 on Friday", "dl")
    assert work.get(f"/schedules/{job['id']}")["prompt"] == "Changed elsewhere."

    tab.click("Actions for", ".page-actions button")
    tab.click("Delete")
    tab.see("will not run again")
    tab.click("Delete")
    tab.see("No schedules yet")
    [session] = work.get("/sessions", scope="profile")["sessions"]
    assert work.messages(session)[-1]["text"] == "echo: Summarise today."


def test_the_list_shows_each_state_and_follows_a_profile_switch(tab, work, home):
    def create(name, prompt="Go.", paused=False, **timing):
        return work.post("/schedules", name=name, prompt=prompt, timing=timing, paused=paused)

    tab.open(work, "/schedules").see("No schedules yet")
    create("Contract renewal " + "with a long name " * 8, kind="once", run_at="2035-03-01T09:00")
    create("Weekly digest", paused=True, kind="cron", expr="0 17 * * 5")
    failing = create("Check the build", "[status=401]", kind="interval", minutes=120)
    create("Morning briefing", kind="cron", expr="0 7 * * 1-5")
    work.post(f"/schedules/{failing['id']}/run")
    for text in ("Failed", "Paused", "Every 2 hours", "Monday through Friday"):
        tab.see(text, ".list")
    tab.check_accessibility()
    tab.screenshot("schedules")
    tab.switch_to(home)
    tab.see("No schedules yet")
