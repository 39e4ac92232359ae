"""Importing a Hermes home that lies on the server's machine."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from marshmallow import Schema, fields

from hatstand.api.blueprints import Blueprint
from hatstand.api.context import services
from hatstand.api.roles import open_to
from hatstand.api.shapes import text
from hatstand.hermes.background import ImportStatus
from hatstand.hermes.source import is_home
from hatstand.profiles.folders.paths import absolute

blueprint = Blueprint("imports", __name__)


class ImportSchema(Schema):
    path = text(4096, 1, required=True)
    dry_run = fields.Boolean(load_default=False)
    include_erased = fields.Boolean(load_default=False)


def _status() -> ImportStatus:
    usual = Path.home() / ".hermes"
    importer = services().hermes_import
    found = str(usual) if is_home(usual) else None
    return replace(importer.status, unfinished=importer.unfinished(), found=found)


@blueprint.get("/imports/hermes")
@open_to("owner")
def import_status() -> ImportStatus:
    """The progress or report of the latest import, and whether `~/.hermes` exists."""
    return _status()


@blueprint.post("/imports/hermes", status=202)
@open_to("owner")
@blueprint.arguments(ImportSchema)
def start_import(body: dict[str, Any]) -> ImportStatus:
    """Start an import. A dry run writes nothing and gives the same report."""
    root = Path(os.path.realpath(absolute(body["path"].strip(), Path.home())))
    services().hermes_import.start(
        root, dry_run=body["dry_run"], include_erased=body["include_erased"]
    )
    return _status()
