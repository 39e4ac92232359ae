"""What the message box asks for while a person writes: files to name, and their speech as text."""

from dataclasses import dataclass
from typing import Any

from flask import request
from marshmallow import Schema

from hatstand.api.blueprints import Blueprint
from hatstand.api.context import raw_body, request_profile, services
from hatstand.api.guards import whole_body
from hatstand.api.roles import open_to
from hatstand.api.shapes import text
from hatstand.errors import Conflict
from hatstand.runs.usage import BudgetExhausted, check_budget
from hatstand.runtimes import dictation
from hatstand.workspace import file_names

blueprint = Blueprint("composer", __name__)


@dataclass
class FileNames:
    paths: list[str]


@dataclass
class Transcription:
    text: str


class FileNamesQuerySchema(Schema):
    q = text(255, load_default="")
    workspace = text(4096, 1, load_default=None)


@blueprint.get("/file-names")
@open_to("owner")
@blueprint.arguments(FileNamesQuerySchema, location="query")
def find_file_names(query: dict[str, Any]) -> FileNames:
    """The best matches among the files that the agent sees in a folder, or in the profile's."""
    profile = request_profile()
    folder = services().runtimes.workspace(
        profile, query["workspace"] or profile.workspace.workspace
    )
    return FileNames(
        file_names.matching(services().territory.boundary(profile, folder), query["q"])
    )


@blueprint.post("/transcriptions")
@open_to("owner")
@raw_body(dictation.MAX_BYTES, *dictation.EXTENSIONS)
def transcribe() -> Transcription:
    """Turn a recording into text, with the profile's `transcription.model`. Nothing is kept."""
    profile = services().runtimes.usable_profile(request_profile().name)
    try:
        check_budget(services().db.read(), profile)
    except BudgetExhausted as error:
        raise Conflict(str(error)) from None
    return Transcription(
        dictation.transcribe(services().gateway, profile, whole_body(), request.mimetype)
    )
