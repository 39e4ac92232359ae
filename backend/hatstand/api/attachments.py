"""Files attached to a session's messages."""

import base64
from dataclasses import dataclass
from typing import Any

from flask import Response, request
from marshmallow import Schema

from hatstand.api import guest_limits
from hatstand.api.blueprints import Blueprint
from hatstand.api.context import raw_body, services
from hatstand.api.downloads import FILE, image_or_download
from hatstand.api.guards import check_whole
from hatstand.api.roles import open_to
from hatstand.api.shapes import text
from hatstand.errors import Invalid
from hatstand.sessions import attachments, store
from hatstand.sessions.parts import FilePart
from hatstand.storage.files import saving
from hatstand.storage.scratch import scratch_folder
from hatstand.workspace import contents

SHOWN_INLINE = ("image/png", "image/jpeg", "image/gif", "image/webp")

blueprint = Blueprint("attachments", __name__)


class UploadSchema(Schema):
    name = text(255, 1, required=True)


class CheckSchema(UploadSchema):
    head = text(8192, load_default="")


@dataclass
class AttachmentCheck:
    warning: str | None


@blueprint.post("/attachments/check")
@open_to("work")
@blueprint.arguments(CheckSchema)
def check(body: dict[str, Any]) -> AttachmentCheck:
    """Whether a model could read a file, from its name and its first bytes in base64url."""
    try:
        head = base64.urlsafe_b64decode(body["head"] + "==")
    except ValueError:
        raise Invalid("head must be base64url.", "head") from None
    kind = contents.media_type(body["name"], head)
    if contents.is_text(kind) or contents.is_converted(kind):
        return AttachmentCheck(None)
    return AttachmentCheck(f"The model cannot read {body['name']}, though its commands can.")


@blueprint.post("/sessions/<session_id>/attachments", status=201)
@open_to("work")
@blueprint.arguments(UploadSchema, location="query")
@raw_body(attachments.MAX_BYTES)
def upload(query: dict[str, Any], session_id: str) -> FilePart:
    """Store the body as a file. A message then names its id in `attachments`."""
    guest_limits.check_session(session_id)
    db, home = services().db, services().home
    store.get(db.read(), session_id)
    with (
        saving(home),
        scratch_folder(home) as place,
        attachments.receiving(place, query["name"], request.stream) as file,
    ):
        check_whole(file["size"])
        with db.write() as tx:
            store.get(tx, session_id)  # It may have been deleted meanwhile.
            return attachments.keep(tx, home, session_id, file, place)


@blueprint.get("/sessions/<session_id>/attachments/<attachment_id>")
@open_to("view")
@blueprint.response(200, FILE, content_type="*/*")
def download(session_id: str, attachment_id: str) -> Response:
    """Plain images are shown; anything else is a download, so it never runs as this site."""
    db = services().db.read()
    file = attachments.get(db, store.get(db, session_id).id, attachment_id)
    image_type = file["media_type"] if file["media_type"] in SHOWN_INLINE else None
    path = attachments.existing(services().home, session_id, file)
    return image_or_download(path, file["name"], image_type)
