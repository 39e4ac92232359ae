"""Exports, profile archives and erasure."""

import io
import shutil
import tempfile
from dataclasses import dataclass
from functools import partial
from typing import Any

from flask import Response, request, send_file
from marshmallow import Schema, fields, validate

from hatstand.api.blueprints import Blueprint
from hatstand.api.context import raw_body, services
from hatstand.api.downloads import FILE, zip_file
from hatstand.api.roles import open_to
from hatstand.api.shapes import text
from hatstand.archives.packing import pack
from hatstand.archives.reading import MAX_ARCHIVE_BYTES, ProfileArchive
from hatstand.archives.transcripts import export_session
from hatstand.archives.unpacking import Unpacked, unpack
from hatstand.errors import Invalid
from hatstand.sessions import store as sessions
from hatstand.storage.files import saving

blueprint = Blueprint("archives", __name__)


@dataclass
class DataFolder:
    path: str
    deleted_profiles: list[str]
    erasing: list[str]
    erasing_problem: str | None  # Why that has stopped.


@dataclass
class Erased:
    sessions: int
    backups: int  # Copies of the database from before an upgrade.


class ExportQuerySchema(Schema):
    format = fields.String(load_default="markdown", validate=validate.OneOf(["markdown", "json"]))


class ArchiveQuerySchema(Schema):
    name = text(64, load_default=None)


class EraseSchema(Schema):
    confirm = text(64, required=True)
    wait = fields.Boolean(load_default=True)


@blueprint.get("/sessions/<session_id>/export")
@open_to("owner")
@blueprint.arguments(ExportQuerySchema, location="query")
@blueprint.response(200, {"description": "Markdown or JSON"}, content_type="*/*")
def download_session(query: dict[str, Any], session_id: str) -> Response:
    """A session as a file, with keys hidden."""
    export = export_session(services().db, services().profiles, session_id, query["format"])
    content = io.BytesIO(export.content)
    return send_file(
        content,
        export.media_type,
        as_attachment=True,
        download_name=export.file_name,
        conditional=False,
    )


@blueprint.get("/profiles/<name>/export")
@open_to("owner")
@blueprint.response(200, FILE, content_type="application/zip")
def download_profile(name: str) -> Response:
    """Settings, memory, skills, schedules and sessions as a zip archive, without keys."""
    return zip_file(f"hatstand-{name}.zip", partial(pack, services().db, services().profiles, name))


@blueprint.post("/imports/profile", status=201)
@open_to("owner")
@blueprint.arguments(ArchiveQuerySchema, location="query")
@raw_body(MAX_ARCHIVE_BYTES, "application/zip", "application/octet-stream")
def upload_profile(query: dict[str, Any]) -> Unpacked:
    """Make a new profile from an archive. If its name is taken it gains `-imported`."""
    home = services().home
    with saving(home), tempfile.TemporaryFile(dir=home) as file:
        shutil.copyfileobj(request.stream, file)
        return unpack(
            ProfileArchive(file, home), services().lifecycle, services().territory, query["name"]
        )


@blueprint.get("/data")
@open_to("owner")
def describe_data_folder() -> DataFolder:
    """Where the data is, and the deleted profiles whose history is still in it."""
    found = services().lifecycle
    return DataFolder(
        str(services().home), found.deleted_names(), found.being_erased(), found.problem
    )


@blueprint.post("/data/erasures")
@open_to("owner")
def resume_erasures() -> None:
    """Take up the erasures that `/data` lists as stopped."""
    services().lifecycle.resume()


@blueprint.post("/profiles/<name>/erase")
@open_to("owner")
@blueprint.arguments(EraseSchema)
def erase_profile(body: dict[str, Any], name: str) -> Erased:
    """Remove a profile, deleted or not, with all of its history. `confirm` repeats its name.

    Without `wait` the reply comes at once, and `/data` lists the profile until the work is done.
    """
    if body["confirm"] != name:
        raise Invalid("Type the profile's name to confirm.", "confirm")
    return erase([name], wait=body["wait"])


def erase(names: list[str], *, wait: bool) -> Erased:
    services().hermes_import.forget()  # Its report names the profiles.
    lifecycle, db = services().lifecycle, services().db.read()
    count = sum(len(sessions.ids_of_profile(db, name)) for name in names)
    erased = Erased(count, len(lifecycle.backups()))
    for name in names:
        lifecycle.begin_erasing(name)
    if wait:
        lifecycle.finish_erasing()
    else:
        lifecycle.resume()
    return erased
