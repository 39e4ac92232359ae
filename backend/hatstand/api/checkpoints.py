"""What each turn changed in a session's folder, and taking it back."""

from typing import Any, get_args

from marshmallow import Schema, ValidationError, fields, validate, validates_schema

from hatstand.api.blueprints import Blueprint
from hatstand.api.context import services
from hatstand.api.files import FileQuery
from hatstand.api.messages import MESSAGE_ID
from hatstand.api.roles import open_to, require
from hatstand.api.shapes import PageQuery, text
from hatstand.checkpoints import store
from hatstand.checkpoints.plans import Choice
from hatstand.checkpoints.service import Request
from hatstand.checkpoints.showing import TurnChanges
from hatstand.checkpoints.undoing import Undone
from hatstand.checkpoints.versions import is_env_file
from hatstand.sessions import store as sessions
from hatstand.workspace.diffs import FileDiff

blueprint = Blueprint("checkpoints", __name__)


class UndoSchema(Schema):
    message_id = fields.Integer(validate=MESSAGE_ID)
    checkpoint_ids = fields.List(text(64, 1), validate=validate.Length(1, 100))
    paths = fields.List(text(4096, 1), validate=validate.Length(1, 1000))
    redo = fields.Boolean()
    preview = fields.Boolean()
    choices = fields.Dict(
        text(4096, 1), fields.String(validate=validate.OneOf(get_args(Choice))), load_default=dict
    )

    @validates_schema
    def names_turns(self, body: dict[str, Any], **_: Any) -> None:
        if ("message_id" in body) == ("checkpoint_ids" in body):
            raise ValidationError("Give either message_id or checkpoint_ids.", "message_id")


@blueprint.get("/sessions/<session_id>/checkpoints")
@open_to("view")
@blueprint.arguments(PageQuery, location="query")
def list_checkpoints(query: dict[str, Any], session_id: str) -> store.CheckpointPage:
    """One for each run that changed files, or that could not be given one. Newest first."""
    db = services().db.read()
    return store.page(db, sessions.get(db, session_id).id, query["limit"], query["cursor"])


@blueprint.get("/sessions/<session_id>/checkpoints/<checkpoint_id>")
@open_to("view")
def list_turn_changes(session_id: str, checkpoint_id: str) -> TurnChanges:
    """The files that one run, or one undo, changed."""
    return services().checkpoints.changes(session_id, checkpoint_id)


@blueprint.get("/sessions/<session_id>/checkpoints/<checkpoint_id>/diff")
@open_to("view")
@blueprint.arguments(FileQuery, location="query")
def show_turn_change(query: dict[str, Any], session_id: str, checkpoint_id: str) -> FileDiff:
    """The unified diff of one of those files."""
    if is_env_file(query["path"]):
        require("owner", "read a .env file")
    return services().checkpoints.diff(session_id, checkpoint_id, query["path"])


@blueprint.post("/sessions/<session_id>/undo")
@open_to("owner")
@blueprint.arguments(UndoSchema)
def undo(body: dict[str, Any], session_id: str) -> Undone:
    """Take back the file changes of a message's turn and all later ones, or of `checkpoint_ids`.

    `paths` narrows it to some files, and `redo` puts back what was undone. If a file has changed
    again since, the answer is 409 `both_changed` until `choices` has one of those in `fields`.
    `preview` changes nothing, and answers with the files that would be taken back.
    """
    choices = body.pop("choices")
    return services().checkpoints.undo(session_id, Request(**body), choices)
