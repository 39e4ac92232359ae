import pytest

from tests.support.external_agent import parts, steps
from tests.support.waiting import until

# The protocol's two ways to offer models and modes.
both_ways = pytest.mark.parametrize("flags", [("models", "modes"), ("options",)], ids="+".join)


def told(profile, session, setting):
    reply = profile.ask(session, steps(["tell", setting]))
    assert reply["run"]["error"] is None
    return reply["message"]["text"]


@both_ways
def test_the_picker_lists_the_agents_models_before_any_turn(scripted, flags):
    profile = scripted(*flags, config={"mcp_servers": {"notes": {"command": "notes"}}})
    profile.get("/profiles")
    assert not profile.agent.starts
    models = until(lambda: profile.get("/models")["models"])
    assert [model["id"] for model in models] == ["small", "a/b:c@d"]
    assert [each["mcpServers"] for each in profile.agent.sent("session/new")] == [[]]
    modes = profile.get(f"/profiles/{profile.name}")["agent"]["modes"]
    assert [mode["id"] for mode in modes] == ["ask", "plan", "trusting"]


@both_ways
def test_an_override_reaches_the_agent_for_that_session_alone(scripted, flags):
    profile = scripted(*flags)
    session = profile.new_session()
    assert told(profile, session, "model") == "small"
    profile.patch(f"/sessions/{session['id']}", model="a/b:c@d")
    assert told(profile, session, "model") == "a/b:c@d"
    assert profile.messages(session)[-1]["model"] == "a/b:c@d"
    assert told(profile, profile.new_session(), "model") == "small"
    profile.patch(f"/sessions/{session['id']}", model=None)
    assert told(profile, session, "model") == "small"


def test_the_default_model_reaches_the_agent(scripted):
    profile = scripted("models", config={"model": "a/b:c@d"})
    assert told(profile, profile.new_session(), "model") == "a/b:c@d"


def test_an_override_that_the_agent_refuses_sends_nothing(scripted):
    profile = scripted("models")
    error = profile.ask(profile.new_session(model="huge"), "hi")["run"]["error"]
    assert "The model huge cannot be used" in error
    assert not profile.agent.sent("session/prompt")


def test_a_default_that_a_custom_agent_does_not_list_is_noted_once(scripted):
    profile = scripted("models", config={"model": "for-another-agent"})
    session = profile.new_session()
    first, second = (profile.ask(session, "hi")["message"] for _ in range(2))
    assert "for-another-agent" in parts(first, "notice")[0]["text"]
    assert (second["model"], parts(second, "notice")) == ("small", [])


@both_ways
def test_modes_and_plan_mode_are_passed_on(scripted, flags):
    profile = scripted(*flags)
    session = profile.new_session(plan_mode=True)
    assert told(profile, session, "mode") == "plan"
    profile.patch(f"/sessions/{session['id']}", plan_mode=False)
    assert told(profile, session, "mode") == "ask"
    profile.patch(f"/sessions/{session['id']}", mode="trusting")
    assert told(profile, session, "mode") == "trusting"
    profile.patch(f"/sessions/{session['id']}", mode="reckless")
    assert "It has ask, plan, trusting" in profile.ask(session, "hi")["run"]["error"]


def test_plan_mode_is_set_again_after_the_agent_has_left_it(scripted):
    profile = scripted("modes")
    session = profile.new_session(plan_mode=True)
    profile.ask(session, steps(["update", "current_mode_update", {"currentModeId": "ask"}]))
    profile.ask(session, "still planning")
    assert [each["modeId"] for each in profile.agent.sent("session/set_mode")] == ["plan", "plan"]


def test_an_agent_without_plan_mode_is_not_sent_a_planning_turn(scripted):
    profile = scripted()
    assert "no plan mode" in profile.ask(profile.new_session(plan_mode=True), "hi")["run"]["error"]
    assert not profile.agent.sent("session/prompt")
    assert not profile.get(f"/profiles/{profile.name}")["agent"]["can_plan"]


@pytest.mark.parametrize(
    "settings",
    [{"runtime": {"options": {"effort": "high"}}}, {"config": {"reasoning_effort": "high"}}],
)
def test_the_profiles_options_reach_the_agent(scripted, settings):
    profile = scripted("options", **settings)
    assert told(profile, profile.new_session(), "effort") == "high"
