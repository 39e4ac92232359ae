"""The request's profile's folders."""

from pathlib import Path
from typing import Any

from marshmallow import Schema, fields

from hatstand.api.blueprints import Blueprint
from hatstand.api.context import request_profile, services
from hatstand.api.questions import ASKS, ask_about_folders
from hatstand.api.roles import open_to
from hatstand.api.shapes import text
from hatstand.profiles.folders import browsing, workspaces
from hatstand.profiles.folders.browsing import Folder, Folders
from hatstand.profiles.folders.paths import absolute
from hatstand.profiles.folders.workspaces import WorkspaceList
from hatstand.profiles.profile import Profile, Workspace

blueprint = Blueprint("workspaces", __name__)


class WorkspacePathSchema(Schema):
    path = text(4096, 1, required=True)


class NamedWorkspaceSchema(WorkspacePathSchema):
    name = text(200, allow_none=True)


class FolderQuerySchema(Schema):
    path = text(4096, load_default="")
    hidden = fields.Boolean(load_default=False)


class NewFolderSchema(Schema):
    parent = text(4096, 1, required=True)
    name = text(255, 1, required=True)


def _changed(profile: Profile) -> WorkspaceList:
    services().profiles.changed()
    return workspaces.list_workspaces(profile)


@blueprint.get("/profile/default-workspace")
@open_to("owner")
def get_default_workspace() -> Workspace:
    """Where a new session would work, and the setting that says so."""
    return request_profile().workspace


@blueprint.get("/workspaces")
@open_to("work")
def list_workspaces() -> WorkspaceList:
    """The default, then the one last chosen, then the rest."""
    return workspaces.list_workspaces(request_profile())


@blueprint.post("/workspaces")
@open_to("owner")
@blueprint.doc(**ASKS)
@blueprint.arguments(NamedWorkspaceSchema)
def add_workspace(body: dict[str, Any]) -> WorkspaceList:
    """List a folder that exists."""
    ask_about_folders(profile := request_profile(), body)
    workspaces.add_workspace(profile, body["path"], body.get("name"))
    return _changed(profile)


@blueprint.patch("/workspaces")
@open_to("owner")
@blueprint.arguments(NamedWorkspaceSchema)
def rename_workspace(body: dict[str, Any]) -> WorkspaceList:
    """Without a name, it goes by its folder's."""
    workspaces.rename_workspace(profile := request_profile(), body["path"], body.get("name"))
    return _changed(profile)


@blueprint.delete("/workspaces")
@open_to("owner")
@blueprint.arguments(WorkspacePathSchema, location="query")
def remove_workspace(query: dict[str, Any]) -> WorkspaceList:
    """Take it off the list. The folder is not touched."""
    workspaces.remove_workspace(profile := request_profile(), query["path"])
    return _changed(profile)


@blueprint.get("/folders")
@open_to("owner")
@blueprint.arguments(FolderQuerySchema, location="query")
def browse_folders(query: dict[str, Any]) -> Folders:
    """The folders inside `path`, by default the home folder of the server's user."""
    return browsing.browse(absolute(query["path"], Path.home()), hidden=query["hidden"])


@blueprint.post("/folders", status=201)
@open_to("owner")
@blueprint.arguments(NewFolderSchema)
def create_folder(body: dict[str, Any]) -> Folder:
    """An empty folder inside `parent`. It joins no profile's list."""
    return browsing.create(absolute(body["parent"], Path.home()), body["name"].strip())
