"""Installs each real agent, then runs its scenarios where there is no network."""

import sys
from pathlib import Path

import pytest

from tests.real.agent_programs import ROOT, install, offline, run

SCENARIOS = Path(__file__).with_name("agent_scenarios.py")

pytestmark = pytest.mark.timeout(1800)


def play(selection):
    run(*offline(sys.executable, "-m", "pytest", "-v", SCENARIOS, "-k", selection), cwd=ROOT)


@pytest.mark.parametrize("agent", ["opencode", "hermes", "claude", "codex", "gemini"])
def test_a_real_agent(agent):
    install(agent)
    play(f"{agent} and not workflow")


def test_a_workflow_across_three_agents():
    install("opencode")
    install("hermes")
    play("workflow")
