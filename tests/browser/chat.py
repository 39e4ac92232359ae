"""The conversation and the list of sessions, as a person uses them."""

from selenium.webdriver import Keys

ANSWERS = "[data-testid=message][data-role=assistant]"
MESSAGES = "[data-testid=message]"
MODEL = "[data-testid=model-picker]"
WORKSPACE = "[data-testid=workspace-picker]"
SCOPE = "[data-testid=scope-toggle]"


class Chat:
    def __init__(self, tab):
        self.tab = tab

    def open(self, profile, session=None):
        self.tab.open(profile, f"/s/{session['id']}" if session else "")
        self.tab.testid("composer")
        return self

    @property
    def session_id(self):
        return self.tab.until(lambda: self.tab.path.partition("/s/")[2], "an open session")

    @property
    def typed(self):
        return self.tab.testid("composer").get_property("value")

    def type(self, *keys):
        self.tab.testid("composer").send_keys(*keys)

    def send(self, text):
        self.type(text, Keys.ENTER)

    def ask(self, text, answer=None):
        self.send(text)
        self.wait_for(answer or f"echo: {text}")

    def wait_for(self, answer):
        self.tab.see(answer, f"{ANSWERS}:not([data-status=streaming])")
        self.tab.see_no("Stop", ".composer")

    def pick_model(self, model):
        self.tab.click_on(MODEL)
        self.tab.fill("Search models", model)
        self.tab.click(model, "[role=option]")
        self.tab.see(model, MODEL)

    def choices(self, picker):
        self.tab.click_on(picker)
        self.tab.find("dialog [role=combobox]")
        listed = self.tab.text("[role=option]")
        self.tab.press(Keys.ESCAPE)
        self.tab.until(lambda: not self.tab.all("dialog"))
        return listed

    def last_action(self, name):
        self.tab.until(lambda: self.tab.all(f"{MESSAGES} [aria-label='{name}']"))[-1].click()

    def show_list(self):
        if not self.tab.all(SCOPE):
            self.tab.open_sidebar()

    def listed(self):
        self.show_list()
        script = "return [...document.querySelectorAll('[data-testid=session-row]')]"
        return self.tab.run(f"{script}.map((row) => row.dataset.id)")

    def expect_listed(self, *sessions):
        expected = [session["id"] for session in sessions]
        self.tab.until(lambda: self.listed() == expected, f"the sessions {expected}")

    def open_row(self, session):
        self.show_list()
        self.tab.click_on(f"[data-testid=session-row][data-id='{session['id']}']")
        self.tab.until(lambda: self.tab.path.endswith(session["id"]))

    def row_action(self, session, name):
        self.show_list()
        self.tab.click_on(f"[data-testid=session-row][data-id='{session['id']}'] button")
        self.tab.click(name)

    def watch_requests(self):
        """From now on, `requests` lists the page's fetches, and `hold` can delay a reply."""
        self.tab.run("""
            const realFetch = fetch;
            Object.assign(window, {sent: [], holds: [], held: []});
            window.fetch = async (url, options) => {
              sent.push(url);
              const hold = holds.findIndex((text) => `${url} ${options.body}`.includes(text));
              if (hold < 0) return realFetch(url, options);
              holds.splice(hold, 1);
              const reply = await realFetch(url, {...options, signal: undefined});
              const copy = new Response(await reply.text(), reply);
              return new Promise((resolve, reject) => held.push((lost) =>
                lost ? reject(new TypeError("lost")) : resolve(copy)));
            };""")

    @property
    def requests(self):
        return self.tab.run("return sent")

    def hold(self, text):
        self.tab.run("holds.push(arguments[0])", text)

    def release(self, lost=False):
        """Let the held reply arrive, or lose it, and give the page time to act on it."""
        self.tab.until(lambda: self.tab.run("return held.length"), "a held reply")
        script = "held.shift()(arguments[0]); setTimeout(arguments[1], 150)"
        self.tab.driver.execute_async_script(script, lost)
