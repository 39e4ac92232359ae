from selenium.webdriver import Keys

from tests.support.agent import write_tree
from tests.support.undo import run

SOURCE = 'def total(prices):\n    """Add them up."""\n    return max(prices)\n\n\nTAX = 0\n'


def test_a_turn_is_shown_undone_and_put_back_and_editing_a_message_offers_it(tab, make_profile):
    agent = make_profile(config={"tool_approval": "auto"})
    folder = write_tree(agent.workspace, {"prices.py": SOURCE})
    source, session = folder / "prices.py", agent.new_session(title="Mend the total")
    tab.open(agent, f"/s/{session['id']}").testid("composer")
    run(agent, session, "sed -i s/max/sum/ prices.py; echo Notes > notes.md")
    tab.see("2 files changed")
    tab.screenshot("undo-answer")
    tab.click("2 files changed")
    tab.click("prices.py", ".files-change button")
    tab.see("return sum(prices)", "dialog .added")
    tab.click("Undo notes.md")
    tab.control("Put back notes.md")
    assert not (folder / "notes.md").exists()
    tab.screenshot("undo-turn")
    tab.check_accessibility()

    source.write_text(source.read_text().replace("TAX = 0", "TAX = 19"))
    tab.click("Undo this turn")
    tab.see("Keep the later changes")
    tab.screenshot("undo-question")
    tab.click("Go on")
    tab.see("Changes to 2 files undone")
    assert source.read_text() == SOURCE.replace("TAX = 0", "TAX = 19")

    tab.reload()
    tab.click("Changes to 2 files undone")
    tab.click("Put back", ".turn-actions button")
    tab.see("2 files changed")
    assert "sum(" in source.read_text()
    tab.reload()
    tab.click("Edit message")
    tab.fill("Edit your message", "Never mind")
    tab.click_on(".message-editor input[type=checkbox]")
    tab.screenshot("undo-editing")
    tab.click("Send again")
    tab.see("Undo the changes to 2 files?")
    tab.click_on(".turn-review input")
    tab.screenshot("undo-review")
    tab.check_accessibility()
    tab.click("Undo", "dialog button")
    tab.click("Go on")
    tab.see("echo: Never mind")
    assert "max(" in source.read_text() and (folder / "notes.md").exists()


def test_a_file_is_edited_kept_as_a_draft_and_not_saved_over_a_change(tab, work):
    file = write_tree(work.workspace, {"prices.py": SOURCE}) / "prices.py"
    tab.open(work, f"/s/{work.new_session()['id']}").click("Files and changes")
    tab.click("prices.py")
    tab.click("Edit this file")
    tab.see("max(prices)", ".cm-content")
    file.write_bytes(SOURCE.replace("max", "sum").replace("\n", "\r\n").encode())
    tab.see("sum(prices)", ".cm-content")
    tab.find(".cm-content").send_keys(Keys.CONTROL, Keys.END, Keys.NULL, "RATE = 2")
    tab.see("Not saved")

    tab.reload()
    tab.testid("composer")
    if not tab.all("[data-testid=files-panel]"):
        tab.click("Files and changes")
    tab.click("prices.py")
    tab.see("RATE = 2", ".cm-content")
    tab.click("Save")
    tab.see("Saved", ".editor-actions")
    assert file.read_bytes().endswith(b"sum(prices)\r\n\r\n\r\nTAX = 0\r\nRATE = 2")

    tab.find(".cm-content").send_keys(Keys.CONTROL, Keys.END, Keys.NULL, "5")
    file.write_text("theirs")
    tab.find(".cm-content").send_keys(Keys.CONTROL, "s")
    tab.see("has changed on disk")
    assert file.read_text() == "theirs"
    tab.screenshot("editor")
    tab.check_accessibility()
    tab.click("Save over it")
    tab.until(lambda: file.read_text().endswith("RATE = 25"))
