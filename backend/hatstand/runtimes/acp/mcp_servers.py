"""The MCP servers that an agent is told to connect to.

Hatstand stands in for the profile's servers, so that each keeps its own sandbox and keys, and its
filters and approvals hold. Only an agent behind a prefix starts them itself, over there.
"""

import sys
from collections.abc import Container, Mapping
from pathlib import Path

from hatstand.loose_json import Json
from hatstand.profiles.profile import Profile
from hatstand.runtimes.acp.launch import Launch
from hatstand.runtimes.acp.tool_server import SERVER_NAME
from hatstand.runtimes.mcp.servers import is_on
from hatstand.sandbox.bubblewrap import PYTHON

BRIDGE = Path(__file__).with_name("tool_bridge.py")


def handed_over(
    profile: Profile, speaks_http: bool, served: Container[str]
) -> tuple[list[Json], list[str]]:
    """The profile's servers as the protocol lists them, and why any others were left out."""
    servers, left_out = [], []
    for server in (each for each in profile.mcp_servers if is_on(profile, each)):
        if server.name in served:  # It has a sign-in, whose tokens never leave Hatstand.
            continue
        problem = server.problem
        if server.name == SERVER_NAME:
            problem = "That name is taken by Hatstand's own tools."
        elif server.include or server.exclude:
            problem = "Its tools cannot be filtered for an agent behind runtime.prefix."
        elif server.url and not speaks_http:
            problem = "This agent cannot connect to MCP servers over HTTP."
        if problem:
            left_out.append(f"The MCP server {server.name} was left out. {problem}")
        elif server.url:
            servers.append(_http(server.name, server.url, server.headers, server.transport))
        else:
            servers.append(_stdio(server.name, [server.command or "", *server.args], server.env))
    return servers, left_out


def served(name: str, url: str, credential: str, speaks_http: bool, launch: Launch) -> Json:
    """How an agent reaches one set of tools on the tool server."""
    if speaks_http:
        return _http(name, url, {"Authorization": credential})
    # The bridge goes as text, since its file is neither in a sandbox nor on another machine.
    python = "python3" if launch.prefix else PYTHON if launch.confined else sys.executable
    variables = {"HATSTAND_TOOLS_URL": url, "HATSTAND_TOOLS_CREDENTIAL": credential}
    return _stdio(name, [python, "-I", "-c", BRIDGE.read_text()], variables)


def _http(name: str, url: str, headers: Mapping[str, str], transport: str | None = None) -> Json:
    return {"type": transport or "http", "name": name, "url": url, "headers": _pairs(headers)}


def _stdio(name: str, command: list[str], env: Mapping[str, str]) -> Json:
    return {"name": name, "command": command[0], "args": command[1:], "env": _pairs(env)}


def _pairs(values: Mapping[str, str]) -> list[Json]:
    return [{"name": name, "value": value} for name, value in values.items()]
