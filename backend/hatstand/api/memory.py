"""The persona and memory of the request's profile."""

from dataclasses import dataclass
from typing import Any

from marshmallow import Schema

from hatstand.api.blueprints import Blueprint
from hatstand.api.context import request_profile, services
from hatstand.api.roles import open_to
from hatstand.api.shapes import text
from hatstand.errors import NotFound
from hatstand.profiles.knowledge import memory
from hatstand.profiles.knowledge.memory import Document

blueprint = Blueprint("memory", __name__)


@dataclass
class Memory:
    documents: list[Document]


class DocumentChangeSchema(Schema):
    version = text(64, load_default=None)
    text = text(memory.MAX_CHARACTERS, required=True)


@blueprint.get("/memory")
@open_to("owner")
def get_memory() -> Memory:
    """`persona` (SOUL.md), `memory` (the agent's notes) and `user` (what it knows of you)."""
    profile = request_profile()
    services().profiles.follow(profile, "memory", memory.stamps)
    return Memory([memory.document(profile, kind) for kind in memory.FILES])


@blueprint.put("/memory/<kind>")
@open_to("owner")
@blueprint.arguments(DocumentChangeSchema)
def save_document(body: dict[str, Any], kind: memory.Kind) -> Document:
    """Replace one document. With `version`, 409 if it has changed since it was read."""
    if kind not in memory.FILES:
        raise NotFound(f"The documents are {', '.join(memory.FILES)}.")
    memory.save(profile := request_profile(), kind, body["text"], body["version"])
    services().bus.publish("memory", {}, profile=profile.name)
    return memory.document(profile, kind)
