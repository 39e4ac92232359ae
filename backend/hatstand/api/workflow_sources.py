"""Git folders that workflows are synced from."""

from dataclasses import dataclass
from typing import Any

from marshmallow import Schema, fields, validate

from hatstand.api.blueprints import Blueprint
from hatstand.api.context import services
from hatstand.api.roles import open_to
from hatstand.api.shapes import text
from hatstand.board.workflows.sync import DEFAULT_FOLDER, DEFAULT_SECONDS, LEAST_SECONDS, Source

blueprint = Blueprint("workflow_sources", __name__)


@dataclass
class SourceList:
    sources: list[Source]


class NewSourceSchema(Schema):
    repository = text(4096, 1, required=True)
    branch = text(250, load_default="")
    folder = text(1000, load_default=DEFAULT_FOLDER)
    interval_seconds = fields.Integer(
        load_default=DEFAULT_SECONDS, validate=validate.Range(LEAST_SECONDS, 10**7)
    )


@blueprint.get("/workflow-sources")
@open_to("owner")
def list_sources() -> SourceList:
    """Each with the outcome of its last sync."""
    return SourceList(services().board.sync.sources())


@blueprint.post("/workflow-sources", status=201)
@open_to("owner")
@blueprint.arguments(NewSourceSchema)
def add_source(body: dict[str, Any]) -> Source:
    """Sync from a folder of a branch, now and then at each interval."""
    return services().board.sync.add(**body)


@blueprint.put("/workflow-sources/<source_id>")
@open_to("owner")
@blueprint.arguments(NewSourceSchema)
def change_source(body: dict[str, Any], source_id: str) -> Source:
    """Correct a source, and sync from it now."""
    return services().board.sync.change(source_id, **body)


@blueprint.post("/workflow-sources/<source_id>/sync")
@open_to("owner")
def sync_source(source_id: str) -> Source:
    """Sync now. A source that cannot be read answers with its `error` set."""
    return services().board.sync.run(source_id)


@blueprint.delete("/workflow-sources/<source_id>")
@open_to("owner")
def remove_source(source_id: str) -> None:
    """Turn a sync off. Its workflows stay and become editable."""
    services().board.sync.remove(source_id)
