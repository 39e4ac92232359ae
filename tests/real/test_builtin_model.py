import pytest
from selenium.webdriver import Keys

from tests.browser.conftest import chromium, desktop  # noqa: F401
from tests.real import smollm

pytestmark = pytest.mark.timeout(1800)


@pytest.fixture(scope="module")
def base_url():
    with smollm.serving() as url:
        yield url


@pytest.fixture
def local(make_profile, base_url):
    model = {"default": smollm.ALIAS, "provider": "llamacpp", "base_url": base_url}
    return make_profile(config={"model": model})


def test_a_real_model_answers_in_the_browser(local, desktop):  # noqa: F811
    desktop.open(local).testid("composer").send_keys("What is the capital of France?", Keys.ENTER)
    desktop.until(lambda: "Paris" in desktop.text("[data-role=assistant]"), "Paris", seconds=300)
    [session] = local.get("/sessions", scope="profile")["sessions"]
    desktop.until(lambda: local.messages(session)[-1]["status"] == "completed", seconds=300)
    desktop.see(smollm.ALIAS, "[data-role=assistant]")
    desktop.screenshot("real-model")
    assert local.get("/usage")["total"]["output_tokens"] > 0


def test_a_real_servers_overflow_is_recognised(local):
    reply = local.ask(local.new_session(title="Long"), "one two three " * 3000)
    assert "does not fit the context window" in reply["run"]["error"]
