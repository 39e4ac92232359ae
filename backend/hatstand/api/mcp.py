"""A profile's MCP servers, and the toolsets."""

from dataclasses import dataclass

from flask import request
from marshmallow import Schema

from hatstand.api.blueprints import Blueprint
from hatstand.api.context import caller, request_profile, services
from hatstand.api.guards import name_in
from hatstand.api.profile_schemas import ProfileChangesSchema
from hatstand.api.questions import ASKS, ask_about_change
from hatstand.api.roles import open_to
from hatstand.api.shapes import text
from hatstand.errors import Conflict, Invalid, NotFound
from hatstand.profiles.profile import Profile
from hatstand.profiles.settings import editing
from hatstand.profiles.settings.mcp import McpServer, pasted_entries
from hatstand.profiles.settings.toolsets import TOOLSETS, Toolset
from hatstand.runtimes.mcp.servers import McpStatus, is_on

blueprint = Blueprint("tools", __name__)


@dataclass
class McpStatuses:
    servers: list[McpStatus]


@dataclass
class BegunSignIn:
    url: str


@dataclass
class FinishedSignIn:
    profile: str
    server: McpStatus


@dataclass
class SignedOut:
    revoked: bool  # The service has withdrawn the tokens too.


@dataclass
class Toolsets:
    toolsets: list[Toolset]


@blueprint.get("/toolsets")
@open_to("owner")
def list_toolsets() -> Toolsets:
    """The groups of tools that a profile can turn off."""
    return Toolsets(list(TOOLSETS))


@blueprint.get("/mcp")
@open_to("owner")
def list_servers() -> McpStatuses:
    """The profile's MCP servers as they stand. Starts none; the event `mcp` tells of changes."""
    return _statuses(request_profile())


class PastedSchema(Schema):
    text = text(200_000, 1, required=True)


@blueprint.post("/mcp/import")
@open_to("owner")
@blueprint.doc(**ASKS)
@blueprint.arguments(PastedSchema)
def import_servers(body: dict[str, str]) -> McpStatuses:
    """Add the servers in JSON or YAML from another tool. Their keys are moved to .env."""
    profile, changes = request_profile(), {"mcp_servers": pasted_entries(body["text"])}
    if ProfileChangesSchema().validate(changes):
        raise Invalid("A server's name or settings are too long, or too deeply nested.", "text")
    if taken := [each.name for each in profile.mcp_servers if each.name in changes["mcp_servers"]]:
        raise Conflict(f"This profile already has {', '.join(taken)}. Rename or remove it first.")
    return _statuses(editing.update(services().profiles, profile.name, changes, ask_about_change))


@blueprint.post("/mcp/<path:name>/connect")
@open_to("owner")
def connect_server(name: str) -> McpStatus:
    """Start or reach one server, and wait for the outcome."""
    return _connect(*_named(name))


@blueprint.post("/mcp/<path:name>/sign-in")
@open_to("owner")
def begin_sign_in(name: str) -> BegunSignIn:
    """Begin OAuth for this profile. Open `url`, in the browser that made this request."""
    # A proxy may hide the scheme or the port, which the browser's Origin still has.
    origin = request.origin or ""
    if name_in(origin.partition("://")[2]) != name_in(request.host):
        origin = request.host_url.rstrip("/")
    begun = services().tools.mcp.signing_in.begin(*_named(name), origin, _browser())
    return BegunSignIn(services().loop.call(begun))


class CallbackSchema(Schema):
    url = text(20_000, 1, required=True)


@blueprint.post("/mcp-sign-ins")
@open_to("owner")
@blueprint.arguments(CallbackSchema)
def finish_sign_in(body: dict[str, str]) -> FinishedSignIn:
    """Finish with the address that the service sent the browser to, and connect.

    The tokens go to the profile that began the sign-in, whichever this request names.
    """
    finished = services().tools.mcp.signing_in.finish(body["url"], _browser())
    profile, server = services().loop.call(finished)
    return FinishedSignIn(profile.name, _connect(profile, server))


@blueprint.delete("/mcp/<path:name>/sign-in")
@open_to("owner")
def sign_out(name: str) -> SignedOut:
    """Forget this profile's tokens for a server, and ask the service to revoke them."""
    return SignedOut(services().loop.call(services().tools.mcp.signing_in.sign_out(*_named(name))))


def _browser() -> str:
    return caller().device_id or "token"


def _named(name: str) -> tuple[Profile, McpServer]:
    profile = request_profile()
    server = next((each for each in profile.mcp_servers if each.name == name), None)
    if server is None:
        raise NotFound(f"The profile {profile.name} has no MCP server named {name}.")
    return profile, server


def _connect(profile: Profile, server: McpServer) -> McpStatus:
    servers = services().tools.mcp
    services().loop.call(servers.retire_outdated(profile))
    if is_on(profile, server) and not server.problem:
        services().loop.call(servers.connect(profile, server, insist=True))
    return servers.status(profile, server)


def _statuses(profile: Profile) -> McpStatuses:
    return McpStatuses([services().tools.mcp.status(profile, each) for each in profile.mcp_servers])
