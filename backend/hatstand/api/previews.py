"""The servers that run in a session's sandbox, and links to see them in a browser."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from flask import current_app, request
from marshmallow import Schema, fields, validate

from hatstand.api import sockets
from hatstand.api.blueprints import Blueprint
from hatstand.api.context import caller, services
from hatstand.api.guards import LOOPBACK_NAMES, name_in
from hatstand.api.roles import open_to
from hatstand.api.shapes import text
from hatstand.api.terminals import root_session, sandbox_of
from hatstand.board.tasks import store as tasks
from hatstand.errors import Conflict, Forbidden, Invalid
from hatstand.profiles.settings.hosts import address_in, clean_host
from hatstand.sandbox import availability, servers
from hatstand.sandbox.previews import LINK_SECONDS, Preview, Viewer
from hatstand.sessions.records import Session

blueprint = Blueprint("previews", __name__)


@dataclass
class ListeningServer:
    port: int
    program: str
    blocked: list[str]  # Hosts that its pages asked for, and that the profile does not allow.


@dataclass
class DevCommand:
    command: str
    job_id: int | None  # The last job that ran it.
    running: bool


@dataclass
class ServerList:
    servers: list[ListeningServer]
    dev: DevCommand | None  # None if the repository has no `dev` command.


@dataclass
class PreviewLink:
    url: str  # It works once, and gives the browser the preview's cookie.
    origin: str
    expires_in: int


class PreviewRequestSchema(Schema):
    port = fields.Integer(required=True, strict=True, validate=validate.Range(1, 65535))
    path = text(2000, load_default="/")
    framed = fields.Boolean(load_default=False, metadata={"description": "For an iframe."})


def preview_host() -> str | None:
    """The name below which this request's browser finds previews. An address has none."""
    name = name_in(request.host)
    if name in LOOPBACK_NAMES:
        return "localhost"
    return services().previews.host or (None if address_in(name) else clean_host(name))


@blueprint.before_app_request
def refuse_previews() -> None:
    """A preview can be the same site as the page. Its images and links then bring our cookie."""
    is_foreign = request.headers.get("Sec-Fetch-Site") in ("same-site", "cross-site")
    if is_foreign and request.path.startswith("/api/"):
        is_allowed = request.origin in current_app.config["REACH"].origins
        if services().access.cookie_name in request.cookies and not is_allowed:
            raise Forbidden("Only Hatstand's own page may use this browser's sign-in.")


@blueprint.get("/sessions/<session_id>/servers")
@open_to("owner")
def list_servers(session_id: str) -> ServerList:
    """The ports on which something listens in the session's sandbox, or in its agent's."""
    found: dict[int, ListeningServer] = {}
    session = root_session(session_id)
    for sandbox in services().launcher.sandboxes(session.id):
        previews = services().previews.of_sandbox(sandbox)
        for port, program in servers.listening(sandbox).items():
            blocked = {host for each in previews if each.port == port for host in each.blocked}
            masked = sandbox.door.profile.mask(program)
            found.setdefault(port, ListeningServer(port, masked, sorted(blocked)))
    return ServerList([found[port] for port in sorted(found)], _dev_command(session))


@blueprint.post("/sessions/<session_id>/dev")
@open_to("owner")
def start_dev_command(session_id: str) -> DevCommand | None:
    """Run the repository's `dev` command as a background job, unless it is running."""
    session, loop = root_session(session_id), services().loop
    if problem := availability.problem():
        raise Conflict(f"A preview needs the sandbox, and {problem}. {availability.remedy()}")
    if not (script := _dev_script(session)):
        raise Conflict("This session's folder has no dev command. Set one, or use a terminal.")
    profile, plan = sandbox_of(session)
    if session.task_id and plan.repository:
        loop.call(services().board.commands.set_up(session.task_id, session, by_person=True))
    loop.call(services().launcher.keep_running(profile, plan, script))
    return _dev_command(session)


@blueprint.post("/sessions/<session_id>/previews", status=201)
@open_to("owner")
@blueprint.arguments(PreviewRequestSchema)
def open_preview(body: dict[str, Any], session_id: str) -> PreviewLink:
    """A link to one of those servers. It ends with the sandbox, or with the caller's sign-in."""
    session, port = root_session(session_id), body["port"]
    if not body["path"].startswith("/"):
        raise Invalid("A path begins with a slash.", "path")
    sandboxes = services().launcher.sandboxes(session.id)
    sandbox = next((each for each in sandboxes if port in servers.listening(each)), None)
    if sandbox is None:
        raise Conflict(f"Nothing listens on port {port} in this session's sandbox.")
    wanted = Preview(_viewer(body["framed"]), session.id, sandbox, port, sockets.is_signed_in())
    preview = services().previews.keep(wanted)
    preview.blocked = []
    return PreviewLink(preview.new_link(body["path"]), preview.origin, LINK_SECONDS)


def _dev_script(session: Session) -> str | None:
    board = services().board
    if session.task_id:
        return board.commands.find(tasks.get(services().db.read(), session.task_id), "dev")
    if session.profile and session.workspace:
        return board.repositories.of(session.profile, Path(session.workspace)).dev
    return None


def _dev_command(session: Session) -> DevCommand | None:
    if not (script := _dev_script(session)):
        return None
    jobs = [job for job in services().launcher.jobs(session.id) if job.command == script]
    is_running = any(job.status == "running" for job in jobs)
    return DevCommand(script, jobs[-1].id if jobs else None, is_running)


def _viewer(framed: bool) -> Viewer:
    if (host := preview_host()) is None:
        raise Conflict(
            "A preview needs a host name, and this page was opened at an address. Open it by a "
            "name, or start Hatstand with --preview-host."
        )
    # A proxy may leave the port out of Host.
    is_own = urlsplit(request.origin or "").hostname == name_in(request.host)
    page = urlsplit(request.origin if request.origin and is_own else request.host_url)
    address = f"{page.scheme}://{{}}.{host}{f':{page.port}' if page.port else ''}"
    return Viewer(caller().device_id, f"{page.scheme}://{page.netloc}", address, framed)
