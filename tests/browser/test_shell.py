"""Signing in, and how the page is delivered."""

import re

import requests
from selenium.webdriver import Keys

from tests.browser.chat import MESSAGES, Chat

TRANSFERS = """return [...performance.getEntriesByType("navigation"),
  ...performance.getEntriesByType("resource")].map((entry) => [entry.name, entry.transferSize])"""


def test_signing_in_leads_to_the_address_that_was_asked_for(tab, work):
    tab.visit(work.server, f"/p/{work.name}/inbox")
    tab.fill("Token", "wrong" + Keys.ENTER)
    tab.see("not this server's token")
    tab.check_accessibility()
    tab.fill("Token", work.server.token + Keys.ENTER)
    tab.see("Inbox", "h1")
    tab.open_sidebar()
    tab.click("More")
    tab.click("Sign out")
    tab.see("Sign in to Hatstand")


def test_a_first_visit_is_small_and_a_second_fetches_no_script_or_style(desktop, work):
    session = work.new_session()
    work.ask(session, "hello")
    desktop.devtools("Network.clearBrowserCache")
    Chat(desktop).open(work, session).wait_for("echo: hello")
    static = [size for name, size in desktop.run(TRANSFERS) if "/api/" not in name]
    assert 0 < sum(static) < 150_000
    Chat(desktop).open(work, session).wait_for("echo: hello")
    assert [n for n, size in desktop.run(TRANSFERS) if size and n.endswith((".js", ".css"))] == []


def test_the_document_brings_its_sessions_as_text_and_only_to_a_signed_in_browser(desktop, work):
    title = "</script><h1>$hue</h1><!--<script>"
    session = work.new_session(title=title)
    with desktop.blocking("*/api/profile*", "*/api/sessions*"):
        Chat(desktop).open(work).expect_listed(session)
        desktop.see(title, "[data-testid=session-row]")
    for path in ("/", f"/p/{work.name}"):
        stranger = requests.get(work.server.url + path, timeout=30)
        assert session["id"] not in stranger.text and work.name not in stranger.text
        assert stranger.headers["Cache-Control"] == "no-store"


def test_the_page_can_be_installed(desktop, work):
    desktop.open(work)
    manifest = desktop.devtools("Page.getAppManifest")
    assert manifest["errors"] == [] and '"standalone"' in manifest["data"]
    assert desktop.devtools("Page.getInstallabilityErrors")["installabilityErrors"] == []


def test_the_saved_theme_wins_over_the_system(desktop, work):
    background = "return getComputedStyle(document.querySelector('main')).backgroundColor"
    desktop.open(work).set_scheme("dark")
    dark = desktop.run(background)
    desktop.set_scheme("light")
    assert desktop.run(background) != dark
    desktop.click("More")
    desktop.click("Dark")
    desktop.reload()
    desktop.testid("composer")
    assert desktop.run(background) == dark


def test_the_document_carries_the_hue_and_a_strict_policy(work):
    url, hue = f"{work.server.url}/p/{work.name}", work.get(f"/profiles/{work.name}")["hue"]
    page = requests.get(url, headers={"Authorization": f"Bearer {work.server.token}"}, timeout=30)
    assert f"--hue: {hue};" in page.text
    policy = page.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy and "http" not in policy
    prefix = re.search(r"/static/\w+/", page.text)[0]
    for path in (f"{prefix}..%2Findex.html", f"{prefix}__init__.py", "/static/old/main.js"):
        assert requests.get(work.server.url + path, timeout=30).status_code == 404


def test_static_files_are_sent_whole_to_any_client_of_an_allowed_host(work):
    page = requests.get(f"{work.server.url}/p/{work.name}/s/1", timeout=30).text
    url = work.server.url + re.search(r"/static/\w+/page-\w+\.js", page)[0]
    packed, plain, refused = (
        requests.get(url, headers=headers, timeout=30)
        for headers in ({}, {"Accept-Encoding": "gzip;q=0"}, {"Host": "elsewhere.example"})
    )
    assert packed.headers["Content-Encoding"] == "gzip" and "Content-Encoding" not in plain.headers
    assert packed.content == plain.content and "immutable" in plain.headers["Cache-Control"]
    assert requests.head(url, timeout=30).ok and refused.status_code == 403


def test_a_keyboard_that_lies_over_the_page_covers_no_field(phone, work):
    def bottom_of(selector):
        return phone.run("return arguments[0].getBoundingClientRect().bottom", phone.find(selector))

    Chat(phone).open(work)
    phone.run("""Object.defineProperty(visualViewport, "height", {value: 500});
        visualViewport.dispatchEvent(new Event("resize"))""")
    assert bottom_of(".composer") <= 500
    phone.click("Search and commands")
    assert bottom_of("dialog") <= 500


def test_a_part_that_cannot_load_says_to_reload(desktop, work):
    desktop.allowed_errors += ["/commands-"]
    with desktop.open(work).blocking("*/commands-*"):
        desktop.click("Search")
        desktop.see("reload the page")


def test_back_closes_a_phones_drawer_before_it_leaves_the_page(phone, work):
    phone.open(work).click("Menu")
    phone.click("Usage")
    phone.see("Usage", "h1")
    phone.click("Menu")
    phone.click("More")
    for drawer in ("dialog", "#sidebar"):
        phone.find(drawer)
        phone.driver.back()
        phone.until(lambda drawer=drawer: not phone.all(drawer))
        assert phone.path.endswith("/usage")
    phone.click("Menu")
    phone.click("Close the menu")
    phone.driver.back()
    phone.until(lambda: phone.path == f"/p/{work.name}")


def test_seven_windows_each_follow_their_own_session(desktop, work):
    """A browser has six connections to a host, so they cannot each hold a stream."""
    sessions = [work.new_session() for _ in range(7)]
    windows = [Chat(desktop.another("window")).open(work, session) for session in sessions]
    for number, session in enumerate(sessions):
        work.ask(session, f"number {number}")
    for number, chat in enumerate(windows):
        chat.tab.bring_forward()
        assert chat.tab.run("return document.hidden") is False
        chat.wait_for(f"echo: number {number}")
        assert len(chat.tab.all(MESSAGES)) == 2
    windows[-1].ask("still answering")


def test_a_browser_without_shared_workers_holds_the_stream_itself(desktop, work):
    other = desktop.another()
    other.devtools("Page.addScriptToEvaluateOnNewDocument", source="delete window.SharedWorker")
    Chat(other).open(work).ask("hello")


def test_a_shown_command_names_a_data_folder_that_is_not_the_usual_one(desktop, start_server):
    server = start_server(args=["--allowed-host", "console.example"])
    desktop.visit(server, "/")
    desktop.see(f"HATSTAND_HOME={server.home} hatstand token")
    from_afar = requests.get(server.url, headers={"Host": "console.example"}, timeout=30)
    assert from_afar.ok and str(server.home) not in from_afar.text
