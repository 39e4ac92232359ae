"""A workspace's text file, for the editor."""

from typing import Any

from marshmallow import fields

from hatstand.api.blueprints import Blueprint
from hatstand.api.context import services
from hatstand.api.files import FileQuery, profile_and_boundary
from hatstand.api.roles import open_to
from hatstand.api.shapes import text
from hatstand.workspace import editing
from hatstand.workspace.editing import EditedFile

blueprint = Blueprint("editor", __name__)


class TextQuery(FileQuery):
    known = text(64, load_default=None)


class SaveSchema(FileQuery):
    version = text(64, required=True, allow_none=True)
    text = fields.String(required=True)


@blueprint.get("/sessions/<session_id>/files/text")
@open_to("owner")
@blueprint.arguments(TextQuery, location="query")
def read_text(query: dict[str, Any], session_id: str) -> EditedFile:
    """The whole file, with keys masked. `text` is null while its version is still `known`."""
    _, boundary = profile_and_boundary(session_id)
    return editing.read(boundary, query["path"], services().profiles.mask, query["known"])


@blueprint.put("/sessions/<session_id>/files/text")
@open_to("owner")
@blueprint.arguments(SaveSchema)
def save_text(body: dict[str, Any], session_id: str) -> EditedFile:
    """Answers 409 `changed_meanwhile` unless the file is still at `version`; null creates it."""
    profile, boundary = profile_and_boundary(session_id)
    path, mask = body["path"], services().profiles.mask
    with services().checkpoints.apart(profile.name, boundary) as report:
        saved = editing.save(boundary, path, body["text"], body["version"], mask)
        report(boundary.name_of(boundary.locate(path)))
    event = {"session_id": session_id}
    services().bus.publish("saved", event, profile=profile.name, only_for=session_id)
    return saved
