"""The MCP servers that an agent is told to connect to."""

import sys
from collections.abc import Mapping
from pathlib import Path

from hatstand.profiles.profile import Profile
from hatstand.runtimes.acp.shapes import Json
from hatstand.runtimes.acp.tool_server import SERVER_NAME

_BRIDGE = Path(__file__).with_name("tool_bridge.py")


def profile_servers(profile: Profile, speaks_http: bool) -> tuple[list[Json], list[str]]:
    """The servers as the protocol lists them, and why any others were left out."""
    servers, left_out = [], []
    for server in profile.mcp_servers if "mcp" in profile.toolsets else ():
        if not server.enabled:
            continue
        problem = server.problem
        if server.name == SERVER_NAME:
            problem = "That name is taken by Hatstand's own tools."
        elif server.url and not speaks_http:
            problem = "This agent cannot connect to MCP servers over HTTP."
        if problem:
            left_out.append(f"The MCP server {server.name} was left out. {problem}")
        elif server.url:
            servers.append(_http(server.name, server.url, server.headers))
        else:
            servers.append(_stdio(server.name, [server.command or "", *server.args], server.env))
    return servers, left_out


def own_server(url: str, credential: str, speaks_http: bool, elsewhere: bool) -> Json:
    if speaks_http:
        return _http(SERVER_NAME, url, {"Authorization": credential})
    # Behind a prefix, neither this Python nor this file need exist.
    command = (
        ["python3", "-c", _BRIDGE.read_text()] if elsewhere else [sys.executable, "-I", _BRIDGE]
    )
    variables = {"HATSTAND_TOOLS_URL": url, "HATSTAND_TOOLS_CREDENTIAL": credential}
    return _stdio(SERVER_NAME, list(map(str, command)), variables)


def _http(name: str, url: str, headers: Mapping[str, str]) -> Json:
    return {"type": "http", "name": name, "url": url, "headers": _pairs(headers)}


def _stdio(name: str, command: list[str], env: Mapping[str, str]) -> Json:
    return {"name": name, "command": command[0], "args": command[1:], "env": _pairs(env)}


def _pairs(values: Mapping[str, str]) -> list[Json]:
    return [{"name": name, "value": value} for name, value in values.items()]
