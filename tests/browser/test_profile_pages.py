"""The first run, the profile editor, memory and skills."""

import sys

import yaml
from selenium.webdriver import Keys

from tests.support.server import unique

MCP_SERVER = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("clock")
server.tool(name="now")(lambda: "noon")
server.run()
"""


def config_of(profile):
    return yaml.safe_load((profile.folder / "config.yaml").read_text())


def save(tab):
    tab.click("Save")
    tab.until(lambda: not tab.all(".save-bar"), "the save")


def announce(profile):
    """Have open pages read the files now, without the wait for the server to notice."""
    profile.post("/workspaces", path=str(profile.workspace))


def check_accessibility(tab):
    tab.check_accessibility(schemes=["light"] if tab.is_phone else ["dark"])


def test_the_first_run_leads_to_a_working_chat(tab, start_server, provider):
    shell = {"OPENAI_API_KEY": "key-in-shell", "OPENAI_BASE_URL": provider.base_url("first")}
    server = start_server(env=shell)
    (server.user_home / "notes").mkdir()
    tab.visit(server, f"/?token={server.token}")
    tab.see("Welcome to Hatstand")
    tab.click("Key found in shell")
    tab.see("OPENAI_API_KEY")
    tab.click("Test connection")
    tab.see("Connected. 2 models found.")
    tab.click("Browse")
    tab.click("notes")
    tab.see("notes", ".folder-path")
    tab.click("Use this folder")
    check_accessibility(tab)
    assert "key-in-shell" not in tab.driver.page_source
    tab.click("Start chatting")
    tab.see("notes", "[data-testid=workspace-picker]")
    tab.testid("composer").send_keys("hello", Keys.ENTER)
    tab.see("echo: hello")
    assert provider.requests("first")[0]["key"] == "key-in-shell"


def test_a_new_profile_is_made_for_a_local_server(tab, work, provider):
    name = unique("client")
    tab.open(work, "/new-profile")
    tab.click("Other server")
    tab.fill("Name", name.upper())
    tab.fill("Server URL", "not a url")
    tab.click("Test connection")
    tab.see("https:// URL", ".field-error")
    tab.fill("Server URL", provider.base_url(name))
    tab.fill("API key", "pasted-key")
    tab.click("Create profile")
    tab.see("Choose a model.", ".field-error")
    check_accessibility(tab)
    tab.click_on("[data-testid=field-model]")
    tab.click("fake-large")
    tab.click("Create profile")
    tab.see(name, "[data-testid=profile-switcher]")
    tab.see("fake-large", "[data-testid=model-picker]")
    assert "pasted-key" in (work.folder.with_name(name) / ".env").read_text()


def test_a_profile_that_is_not_ready_links_to_the_field(tab, make_profile):
    keyless = make_profile(env={"MODEL_API_KEY": None})
    tab.open(keyless)
    tab.click("Fix in settings")
    tab.until(lambda: tab.driver.switch_to.active_element == tab.field("API key"), "the focus")
    tab.see("MODEL_API_KEY", ".field-error")
    check_accessibility(tab)
    tab.fill("API key", "now-it-is-set")
    save(tab)
    tab.see("Ready", ".readiness")
    assert tab.field("API key").get_property("value") == ""
    assert (keyless.folder / ".env").read_text() == "MODEL_API_KEY=now-it-is-set\n"


def test_providers_and_fallbacks_are_edited(tab, work, provider):
    tab.open(work, "/settings")
    tab.click("Add provider")
    tab.click("Choose a provider")
    tab.click("OpenAI-compatible server")
    tab.fill("Name", "lab")
    tab.fill("Server URL", provider.base_url("lab"))
    tab.fill("API key", "lab-key")
    tab.click("Add")
    tab.see("Key from LAB_API_KEY")
    tab.click("Add fallback")
    tab.click("fake-large custom:lab")
    tab.click_on("[data-testid=field-model]")
    tab.fill("Search, or type a model's id", "a/b:c@d" + Keys.ENTER)
    tab.click("Test connection")
    tab.see("a/b:c@d answered.")
    check_accessibility(tab)
    save(tab)
    config = config_of(work)
    assert (config["model"]["default"], config["model"]["api_key"]) == (
        "a/b:c@d",
        "${MODEL_API_KEY}",
    )
    assert config["fallback_providers"] == [{"provider": "custom:lab", "model": "fake-large"}]


def test_another_provider_never_gets_the_former_key(desktop, work, provider):
    desktop.open(work, "/settings")
    desktop.click_on("[data-testid=field-provider]")
    desktop.click("Anthropic")
    desktop.fill("Server URL", provider.base_url("claude"))
    desktop.click("Test connection")
    desktop.see("Anthropic needs a key", ".field-error")
    desktop.fill("API key", "claude-key")
    desktop.click("Test connection")
    desktop.see("2 models found")
    save(desktop)
    desktop.see("Key from MODEL_API_KEY")
    work.ask(work.new_session(), "hi")
    assert {each["key"] for each in provider.requests("claude", None)} == {"claude-key"}


def test_a_profile_changes_to_an_agent_with_its_own_sign_in(desktop, work):
    desktop.open(work, "/settings?field=runtime")
    desktop.click_on("[data-agent=custom]")
    desktop.fill("Command", "no-such-agent --acp")
    desktop.click_on("[data-testid=field-provider]")
    desktop.click("The agent's own sign-in")
    save(desktop)
    desktop.see("no-such-agent", ".notice")
    check_accessibility(desktop)
    assert "model" not in config_of(work)
    desktop.click_on("[data-agent=builtin]")
    desktop.click_on("[data-agent=custom]")
    assert desktop.field("Command").get_property("value") == "no-such-agent --acp"
    desktop.click("Mode, sandbox")
    desktop.fill("Command prefix", "no-such-prefix")
    for row, folder in enumerate(["/code", "/code2"]):
        desktop.all("[placeholder='~/code']")[row].send_keys(folder)
        desktop.all("[placeholder='/srv/code']")[row].send_keys(f"/srv{folder}")
    save(desktop)
    assert config_of(work)["runtime"]["folders"] == {"/code": "/srv/code", "/code2": "/srv/code2"}


def test_general_settings_keep_what_was_typed_until_it_is_right(tab, work):
    tab.open(work, "/settings?field=budget")
    tab.fill("US dollars a day", "2,5")
    tab.fill("Author name", "Billing Bot")
    tab.click("Save")
    tab.see("Enter a number", ".field-error")
    check_accessibility(tab)
    tab.fill("US dollars a day", "2.5")
    tab.click_on("[data-testid=field-timezone]")
    tab.fill("Search time zones", "berlin" + Keys.ENTER)
    tab.click_on("[name=hue]:not(:checked)")
    save(tab)
    config = config_of(work)
    assert (config["budget"], config["git"]) == ({"daily_usd": 2.5}, {"name": "Billing Bot"})
    assert config["timezone"] == "Europe/Berlin"
    tint = "return getComputedStyle(document.documentElement).getPropertyValue('--hue')"
    tab.until(lambda: tab.run(tint) == str(config["hue"]), "the new colour")


def test_a_change_made_elsewhere_is_never_undone_without_a_word(desktop, work):
    desktop.open(work, "/settings/general")
    desktop.fill("Author name", "x" + Keys.BACKSPACE)
    work.patch(f"/profiles/{work.name}", git={"name": "Elsewhere"})
    desktop.until(lambda: desktop.field("Author name").get_property("value") == "Elsewhere")
    desktop.fill("Author name", "Mine")
    work.patch(f"/profiles/{work.name}", git={"name": "Again"})
    desktop.see("changed elsewhere", ".save-bar")


def test_a_dialog_keeps_a_hand_edit_made_to_its_entry(desktop, make_profile, provider):
    url = provider.base_url("lab")
    written = {"mcp_servers": {"clock": {"command": "a"}}, "providers": {"lab": {"base_url": url}}}
    profile = make_profile(config=written)

    def save_over(**hand_edit):
        (profile.folder / "config.yaml").write_text(yaml.safe_dump(config_of(profile) | hand_edit))
        desktop.click("Save")
        desktop.see("changed elsewhere", "dialog")
        desktop.click("Save")
        desktop.until(lambda: not desktop.all("dialog"), "the save")

    desktop.open(profile, "/settings/tools").click("Options for clock")
    desktop.click("Edit")
    desktop.fill("Arguments", "--mine")
    theirs = {"command": "b", "timeout": 5}
    save_over(mcp_servers={"clock": theirs})
    assert config_of(profile)["mcp_servers"] == {"clock": {**theirs, "args": ["--mine"]}}

    desktop.click("Model")
    desktop.click("Options for lab")
    desktop.click("Edit")
    desktop.fill("API key", "mine")
    save_over(providers={"lab": {"base_url": f"{url}/moved"}})
    assert config_of(profile)["providers"]["lab"]["base_url"] == f"{url}/moved"


def test_usage_leads_to_the_price_that_a_dollar_budget_lacks(desktop, make_profile):
    profile = make_profile(config={"budget": {"daily_usd": 5}})
    profile.ask(profile.new_session(title="Unpriced"), "hi")
    desktop.open(profile, "/usage")
    desktop.click("Set a price")
    desktop.see("may not count fake-small")
    desktop.click("Add price")
    desktop.click("fake-small")
    desktop.fill("Input", "$0.50")
    desktop.fill("Output", "0" + Keys.ENTER)
    desktop.see_no("may not count")
    assert config_of(profile)["prices"] == {"fake-small": {"input": 0.5, "output": 0}}


def test_sandbox_grants_and_mcp_servers_are_edited(tab, work):
    (work.folder / "clock.py").write_text(MCP_SERVER)
    tab.open(work, "/settings/sandbox")
    tab.click("Refuse")
    tab.fill("Allowed hosts", "pkgs.example.com")
    tab.fill("Memory in MB", "8,000")
    tab.fill("Read-only folders", "~/.rustup\n/opt/sdk")
    save(tab)
    tab.click("Tools", ".tabs a")
    tab.click("Run what is sandboxed")
    save(tab)
    tab.click("Add server")
    tab.fill("Name", "clock")
    tab.fill("Program", sys.executable)
    tab.fill("Arguments", str(work.folder / "clock.py"))
    tab.fill("Environment", "CLOCK_TOKEN=typed-secret")
    tab.click("Add")
    tab.click("Connect", "[data-name=clock] button")
    tab.see("1 tool", "[data-name=clock]")
    check_accessibility(tab)
    config = config_of(work)
    assert config["sandbox"] == {
        "network": False,
        "hosts": ["pkgs.example.com"],
        "limits": {"memory_mb": 8000},
        "read_only": ["~/.rustup", "/opt/sdk"],
    }
    assert config["tool_approval"] == "auto" and "typed-secret" not in str(config)


def test_folders_are_renamed_and_made_the_default(tab, work, tmp_path):
    tab.open(work, "/settings/folders")
    tab.click("Add folder")
    tab.fill("Filter, or type a path", str(tmp_path))
    tab.press(Keys.ENTER)
    tab.see(str(tmp_path), ".folder-path")
    tab.click("New folder")
    tab.fill("Name", "acme" + Keys.ENTER)
    tab.see(str(tmp_path / "acme"), ".folder-path")
    assert tab.driver.switch_to.active_element.accessible_name == "New folder"
    tab.click("Use this folder")
    tab.click("Options for acme")
    tab.click("Rename")
    tab.fill("Name", "Site" + Keys.ENTER)
    tab.click("Options for Site")
    tab.click("Make default")
    tab.see("Default", "[data-name=Site]")
    check_accessibility(tab)
    assert work.new_session()["workspace"] == str(tmp_path / "acme")


def test_a_variable_is_written_and_never_shown(desktop, work):
    desktop.open(work, "/settings/variables")
    desktop.click("Add variable")
    desktop.fill("Name", "MODEL_API_KEY")
    desktop.see("It is set already.")
    desktop.field("Name").send_keys(Keys.CONTROL, "a")
    desktop.devtools("Input.insertText", text="export GITHUB_TOKEN='typed-secret'")
    desktop.click("Add")
    desktop.see("GITHUB_TOKEN", ".item-row")
    check_accessibility(desktop)
    assert "GITHUB_TOKEN=typed-secret" in (work.folder / ".env").read_text()


def test_a_profile_is_cloned_deleted_and_brought_back(tab, work):
    name = unique("twin")
    tab.open(work, "/settings/general")
    tab.click("Clone profile")
    tab.fill("Name of the new profile", name + Keys.ENTER)
    tab.see("Not ready", ".readiness")
    tab.click("General")
    tab.click("Delete profile")
    tab.click("Delete")
    tab.see("default", "[data-testid=profile-switcher]")
    assert not work.folder.with_name(name).exists()
    tab.click("Undo")
    tab.see(name, "[data-testid=profile-switcher]")


def test_a_broken_file_is_shown_until_it_is_mended_by_hand(desktop, work):
    good = (work.folder / "config.yaml").read_text()
    desktop.open(work, "/settings")
    desktop.fill("Context window", "8000")
    (work.folder / "config.yaml").write_text("model: [oops\n")
    announce(work)
    desktop.see("not valid YAML at line 2")
    (work.folder / "config.yaml").write_text(f"{good}request_timeout: 7\n")
    announce(work)
    assert desktop.field("Context window").get_property("value") == "8000"


def test_memory_follows_the_profile_and_asks_before_overwriting(tab, work, make_profile):
    other = make_profile(files={"SOUL.md": "Speak <b>like</b> a pirate."})
    tab.open(work, "/memory")
    tab.fill("Persona", "Be terse.")
    work.put("/memory/persona", text="Written meanwhile.")
    tab.see("SOUL.md has changed")
    tab.see("Written meanwhile.", ".output")
    check_accessibility(tab)
    tab.click("Overwrite with mine")
    tab.until(lambda: not tab.all(".save-bar"), "the save")
    assert (work.folder / "SOUL.md").read_text() == "Be terse."
    tab.switch_to(other)
    tab.until(lambda: "pirate" in tab.field("Persona").get_property("value"), "the other persona")


def test_a_skill_is_created_read_and_edited(tab, work, home):
    tab.open(work, "/skills")
    tab.click("New skill")
    tab.fill("Name", "Status Report")
    tab.fill("Description", "Write the <b>weekly</b> report.")
    tab.fill("Instructions", "# Steps\n\n1. Ask for the period.")
    tab.click("Create")
    tab.see("Ask for the period.", "li")
    check_accessibility(tab)
    tab.click("Edit")
    tab.field("SKILL.md").send_keys("2. Keep it short.")
    save(tab)
    tab.see("Keep it short.", "li")
    tab.click("Back")
    tab.see("Write the <b>weekly</b> report.", ".skill-row")
    check_accessibility(tab)
    tab.switch_to(home)
    tab.see("No skills yet")
