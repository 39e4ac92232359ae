"""A person at a browser tab. Every look-up waits, and sees only what that person could reach."""

import os
import re
import time
from contextlib import contextmanager
from pathlib import Path

import requests
from selenium.common import exceptions
from selenium.webdriver import ActionChains, Keys

ROOT = Path(__file__).parents[2]
SIZES = {"desktop": (1440, 900), "phone": (390, 844)}
PASSING = (
    exceptions.StaleElementReferenceException,
    exceptions.ElementClickInterceptedException,
    exceptions.ElementNotInteractableException,
)
# The browser logs each refused request. The page handles those; a 500 is still an error.
HANDLED = re.compile(r"/api/\S* - Failed to load resource: .*(status of (4\d\d|507)|net::ERR)")
CONTROLS = "button, a, summary, label, [role=option], [role=tab], [role=button]"

FIND = """
const [selector, name] = arguments;
const dialog = [...document.querySelectorAll("dialog[open]")].at(-1);
const found = [...document.querySelectorAll(selector)].filter((element) =>
  element.checkVisibility({visibilityProperty: true})
  && (name === null || !dialog || dialog.contains(element)));
if (name === null) return found;
const labelOf = ({labels}) => labels?.[0]?.querySelector(".field-label") ?? labels?.[0];
const nameOf = (element) =>
  (element.ariaLabel ?? (labelOf(element) ?? element).innerText).replace(/\\s+/g, " ").trim();
const exact = found.filter((element) => nameOf(element) === name);
return exact.length ? exact : found.filter((element) => nameOf(element).includes(name));
"""
AXE = """
Promise.allSettled(document.getAnimations().filter((each) =>
  each.effect.getTiming().iterations === 1).map((each) => each.finished))
.then(() => axe.run({resultTypes: ["violations"], iframes: false}))
.then(({violations}) => arguments[0](violations
  .filter(({impact}) => ["serious", "critical"].includes(impact))
  .map(({id, nodes}) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`)));
"""


class Tab:
    def __init__(self, driver, size):
        self.driver = driver
        self.handle = driver.current_window_handle
        self.allowed_errors = []
        self._origins = set()
        self.resize(size)
        self.set_scheme("light")

    def resize(self, size):
        self.size, self.is_phone = size, size == "phone"
        width, height = SIZES[size]
        self.devtools(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=1,
            mobile=self.is_phone,
        )

    def set_scheme(self, scheme):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.devtools("Emulation.setEmulatedMedia", features=features)

    def devtools(self, command, **parameters):
        return self.driver.execute_cdp_cmd(command, parameters)

    @contextmanager
    def blocking(self, *patterns):
        """Requests to these addresses fail meanwhile. `*` stands for any text."""
        self.devtools("Network.enable")
        self.devtools("Network.setBlockedURLs", urls=patterns)
        try:
            yield
        finally:
            self.devtools("Network.setBlockedURLs", urls=[])

    def visit(self, server, path):
        """Load an address, signed in or not."""
        self._origins.add(server.url)
        self.driver.get(server.url + path)

    def open(self, profile, path=""):
        """Sign in if need be, and load `/p/<profile><path>`."""
        server = profile.server
        if server.url not in self._origins:
            cookies = requests.post(
                f"{server.url}/api/sign-in", json={"token": server.token}
            ).cookies
            for name, value in cookies.items():
                self.devtools("Network.setCookie", name=name, value=value, url=server.url)
        self.visit(server, f"/p/{profile.name or 'default'}{path}")
        self.testid("profile-switcher")
        return self

    def reload(self):
        self.driver.refresh()

    def another(self, kind="tab"):
        """A second tab or window of the same browser, in front. `bring_forward` goes back."""
        self.driver.switch_to.new_window(kind)
        other = Tab(self.driver, self.size)
        other._origins = self._origins
        return other

    def bring_forward(self):
        self.driver.switch_to.window(self.handle)

    @property
    def path(self):
        return self.run("return location.pathname")

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def until(self, condition, what=None, seconds=20):
        deadline = time.monotonic() + seconds
        while True:
            try:
                if result := condition():
                    return result
            except PASSING:
                pass
            if time.monotonic() > deadline:
                shown = self.run("return document.body.innerText")[-2500:]
                raise AssertionError(f"Timed out waiting for {what or condition} in:\n{shown}")
            time.sleep(0.02)

    def all(self, selector):
        """The visible matches, right now."""
        return self.run(FIND, selector, None)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])]"
        return self.run(
            f"{script}.filter(e => e.checkVisibility()).map(e => e.innerText)", selector
        )

    def find(self, selector):
        return self.until(lambda: self.all(selector), selector)[0]

    def testid(self, name):
        return self.find(f"[data-testid={name}]")

    def control(self, name, selector=CONTROLS):
        """The button, link or option of this name in the top dialog, or else in the page."""
        return self.until(lambda: self.run(FIND, selector, name), f"the control {name!r}")[0]

    def field(self, label):
        return self.control(label, "input, textarea, select")

    def click(self, name, selector=CONTROLS):
        self._click(lambda: self.control(name, selector), name)

    def click_on(self, selector):
        self._click(lambda: self.find(selector), selector)

    def _click(self, locate, what):
        def clicked():
            element = locate()
            try:
                return element.is_enabled() and element.click() is None
            except exceptions.ElementClickInterceptedException:  # A bar may stick above it.
                self.run("arguments[0].scrollIntoView({block: 'center'})", element)
                raise

        self.until(clicked, f"a click on {what!r}")

    def tap(self, name):
        """Touch a control with a finger."""
        centre = """arguments[0].scrollIntoView({block: "nearest"});
            const {x, y, width, height} = arguments[0].getBoundingClientRect();
            const point = {x: x + width / 2, y: y + height / 2};
            return arguments[0].contains(document.elementFromPoint(point.x, point.y)) && point"""
        reachable = f"{CONTROLS}, textarea"
        point = self.until(lambda: self.run(centre, self.control(name, reachable)), name)
        self.devtools("Input.dispatchTouchEvent", type="touchStart", touchPoints=[point])
        self.devtools("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])

    def fill(self, label, text):
        self.field(label).send_keys(Keys.CONTROL, "a", Keys.NULL, Keys.DELETE, text)

    def press(self, *keys):
        """Press keys together, on whatever has the focus: `press(Keys.CONTROL, "k")`."""
        chain = ActionChains(self.driver)
        for key in keys:
            chain.key_down(key)
        for key in reversed(keys):
            chain.key_up(key)
        chain.perform()

    def text(self, selector="body"):
        return "\n".join(self.texts(selector))

    def see(self, text, selector="body"):
        self.until(lambda: text in self.text(selector), f"{text!r} in {selector}")

    def see_no(self, text, selector="body"):
        self.until(lambda: text not in self.text(selector), f"{text!r} to leave {selector}")

    def open_sidebar(self):
        if self.is_phone and not self.all("#sidebar"):
            self.click("Menu")

    def switch_to(self, profile):
        if self.is_phone and self.all("#sidebar"):
            self.click("Close the menu")
        self.click_on("[data-testid=profile-switcher]")
        self.fill("Search profiles", profile.name)
        self.click_on(f"[data-testid=profile-option][data-name='{profile.name}']")
        self.see(profile.name, "[data-testid=profile-switcher]")

    def screenshot(self, name):
        """With SCREENSHOTS=1, save .cache/screenshots/<name>-<size>-<scheme>.png to look at."""
        if not os.environ.get("SCREENSHOTS"):
            return
        folder = ROOT / ".cache/screenshots"
        folder.mkdir(parents=True, exist_ok=True)
        self.run("document.getAnimations().forEach((each) => each.cancel())")
        for scheme in ("dark", "light"):
            self.set_scheme(scheme)
            self.driver.save_screenshot(folder / f"{name}-{self.size}-{scheme}.png")

    def check_accessibility(self, schemes=None):
        """No serious axe-core violation, and nothing that scrolls the page sideways.

        A desktop is checked in dark and a phone in light, so a test of both sizes covers both.
        """
        if self.run("return !window.axe"):
            self.run((ROOT / "node_modules/axe-core/axe.min.js").read_text())
        for scheme in schemes or ["light" if self.is_phone else "dark"]:
            self.set_scheme(scheme)
            assert self.driver.execute_async_script(AXE) == []
        self.set_scheme("light")
        too_wide = """
            return [...document.querySelectorAll("body, main, .page-scroll, .overlay-body")]
            .filter((box) => box.scrollWidth > box.clientWidth + 1).map((box) => box.className)"""
        assert self.run(too_wide) == []

    def finish(self):
        """Leave the browser as it was found, and return the errors that the page logged."""
        logged = [entry["message"] for entry in self.driver.get_log("browser")]
        for handle in set(self.driver.window_handles) - {self.handle}:
            self.driver.switch_to.window(handle)
            self.driver.close()
        self.bring_forward()
        self.run("if (location.protocol === 'http:') sessionStorage.clear()")
        self.driver.get("about:blank")
        self.devtools("Network.clearBrowserCookies")
        for origin in self._origins:
            self.devtools("Storage.clearDataForOrigin", origin=origin, storageTypes="local_storage")
        self._origins.clear()
        self.driver.get_log("browser")
        return [
            line
            for line in logged
            if not HANDLED.search(line) and not any(text in line for text in self.allowed_errors)
        ]
