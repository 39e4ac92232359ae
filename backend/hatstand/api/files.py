"""The files of a session's workspace, and its git changes. Read-only, within the agent's bounds."""

import os
from pathlib import PurePosixPath
from typing import Any, BinaryIO, cast

from flask import Response
from marshmallow import Schema, fields, validate
from werkzeug.wsgi import ClosingIterator, FileWrapper, LimitedStream

from hatstand.api import guest_limits
from hatstand.api.blueprints import Blueprint
from hatstand.api.context import request_profile, services
from hatstand.api.downloads import FILE, image_or_download
from hatstand.api.roles import open_to
from hatstand.api.shapes import PageQuery, text
from hatstand.profiles.profile import Profile
from hatstand.sessions import store
from hatstand.workspace import browsing
from hatstand.workspace.boundary import Boundary
from hatstand.workspace.diffs import FileDiff

blueprint = Blueprint("files", __name__)


class FolderQuery(PageQuery):
    path = text(4096, load_default=".")
    q = text(255, load_default="")
    cursor = fields.String(load_default=None, validate=validate.Regexp(r"^([0-9a-f]{2}){0,2000}$"))


class FileQuery(Schema):
    path = text(4096, 1, required=True)


class ChangeQuery(FileQuery):
    old_path = text(4096, 1, load_default=None)


def profile_and_boundary(session_id: str) -> tuple[Profile, Boundary]:
    session, runtimes = store.get(services().db.read(), session_id), services().runtimes
    profile = runtimes.profiles.get(session.profile) if session.profile else request_profile()
    workspace = runtimes.workspace(profile, session.workspace)
    return profile, runtimes.territory.boundary(profile, workspace)


def _boundary(session_id: str) -> Boundary:
    return profile_and_boundary(session_id)[1]


@blueprint.get("/sessions/<session_id>/files")
@open_to("work")
@blueprint.arguments(FolderQuery, location="query")
def list_folder(query: dict[str, Any], session_id: str) -> browsing.FolderPage:
    """One folder: subfolders first. `q` keeps the names that contain it."""
    guest_limits.check_session(session_id)
    boundary = _boundary(session_id)
    return browsing.folder_page(
        boundary, query["path"], query["q"], query["limit"], query["cursor"]
    )


@blueprint.get("/sessions/<session_id>/files/preview")
@open_to("work")
@blueprint.arguments(FileQuery, location="query")
def preview_file(query: dict[str, Any], session_id: str) -> browsing.Preview:
    """The start of a text file, or what kind of file it is."""
    guest_limits.check_session(session_id)
    return browsing.preview(_boundary(session_id), query["path"], services().profiles.mask)


@blueprint.get("/sessions/<session_id>/files/content")
@open_to("work")
@blueprint.arguments(FileQuery, location="query")
@blueprint.response(200, FILE, content_type="*/*")
def download_file(query: dict[str, Any], session_id: str) -> Response:
    """Plain images are shown; anything else is a download, so it never runs as this site."""
    guest_limits.check_session(session_id)
    path = query["path"]
    file = browsing.open_download(_boundary(session_id), path, services().profiles.mask)
    response = image_or_download(file, PurePosixPath(path).name, browsing.image_type(path))
    # An agent may be adding to it, and no more may be sent than is announced.
    response.content_length = size = os.fstat(file.fileno()).st_size
    announced = cast(BinaryIO, LimitedStream(file, size))
    response.response = ClosingIterator(FileWrapper(announced), file.close)
    return response


@blueprint.get("/sessions/<session_id>/changes")
@open_to("view")
def list_changes(session_id: str) -> browsing.WorkspaceChanges:
    """What differs from the last commit, new files included."""
    return browsing.changes(_boundary(session_id))


@blueprint.get("/sessions/<session_id>/changes/diff")
@open_to("view")
@blueprint.arguments(ChangeQuery, location="query")
def show_change(query: dict[str, Any], session_id: str) -> FileDiff:
    """The unified diff of one changed file."""
    mask = services().profiles.mask
    return browsing.change(_boundary(session_id), query["path"], query["old_path"], mask)
