"""The external agents that a profile can run."""

from dataclasses import dataclass

from hatstand.api.blueprints import Blueprint
from hatstand.api.context import request_profile, services
from hatstand.api.roles import open_to
from hatstand.errors import Conflict
from hatstand.runtimes.acp.installed import KnownAgents, known_agents
from hatstand.runtimes.protocol import AgentInfo

blueprint = Blueprint("agents", __name__)


@dataclass(frozen=True)
class AgentCheck:
    agent: AgentInfo
    problem: str | None


@blueprint.get("/agents")
@open_to("owner")
def list_agents() -> KnownAgents:
    """The agents that have a preset: where each is installed, or how to install it."""
    return known_agents(request_profile(), services().profiles.shell)


@blueprint.post("/agents/check")
@open_to("owner")
def check_agent() -> AgentCheck:
    """Start the profile's external agent, to learn its models, modes and need of a sign-in."""
    runtimes = services().runtimes
    profile = runtimes.usable_profile(request_profile().name)
    if runtimes.of(profile) is not runtimes.acp:
        raise Conflict(f"{profile.name} uses the built-in agent, which needs no starting.")
    problem = services().loop.call(runtimes.acp.look_again(profile))
    return AgentCheck(runtimes.acp.describe(profile), problem)
