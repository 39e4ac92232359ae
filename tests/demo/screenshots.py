"""The pictures in the docs."""

from tests.browser.conftest import start_chromium
from tests.browser.tab import Tab
from tests.support.docs import ROOT

IMAGES = ROOT / "docs/images"


def take(work):
    IMAGES.mkdir(exist_ok=True)
    chat, board = f"/s/{work.fix['id']}", f"/board/{work.board['id']}"
    with start_chromium("--hide-scrollbars") as driver:
        for name, size, scheme, path, drawn in (
            ("chat", "desktop", "light", chat, ".hljs-keyword"),
            ("board", "desktop", "dark", board, "[data-testid=task-card]"),
        ):
            tab = Tab(driver, size)
            tab.set_scheme(scheme)
            tab.open(work, path).find(drawn)
            driver.save_screenshot(IMAGES / f"{name}.png")
