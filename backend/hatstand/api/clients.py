"""Clients: which profiles each has, and exporting or erasing one as a whole."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from flask import Response
from marshmallow import Schema, fields, validate
from werkzeug.utils import secure_filename

from hatstand.access import sign_ins
from hatstand.api.archives import Erased, EraseSchema, erase
from hatstand.api.blueprints import Blueprint
from hatstand.api.context import services
from hatstand.api.downloads import FILE, zip_file
from hatstand.api.roles import open_to
from hatstand.api.shapes import text
from hatstand.archives.clients import pack_client
from hatstand.errors import Conflict, Invalid, NotFound
from hatstand.profiles import clients
from hatstand.profiles.settings import editing
from hatstand.profiles.settings.changes import apply_changes
from hatstand.workspace import sharing

blueprint = Blueprint("clients", __name__)


@dataclass
class Client:
    name: str
    profiles: list[str]
    deleted_profiles: list[str]  # Their history is still here.


@dataclass
class ClientList:
    clients: list[Client]


class GroupingSchema(Schema):
    profiles = fields.Dict(
        keys=text(200),
        values=text(200, allow_none=True),
        required=True,
        validate=validate.Length(max=1000),
        metadata={"description": "The client of each profile to change. Null makes it your own."},
    )


def _clients() -> dict[str, Client]:
    db, store, found = services().db.read(), services().profiles, dict[str, Client]()
    deleted = services().lifecycle.deleted_names()
    for name in (*(each.name for each in store.list()), *deleted):
        if client := clients.client_of(db, store, name):
            entry = found.setdefault(client, Client(client, [], []))
            (entry.deleted_profiles if name in deleted else entry.profiles).append(name)
    return dict(sorted(found.items()))


def _client(name: str) -> Client:
    if client := _clients().get(name.lower()):
        return client
    raise NotFound(f"No profile belongs to a client named “{name}”.")


@blueprint.get("/clients")
@open_to("owner")
def list_clients() -> ClientList:
    """A client exists for as long as a profile names it."""
    return ClientList(list(_clients().values()))


@blueprint.patch("/clients")
@open_to("owner")
@blueprint.arguments(GroupingSchema)
def group_profiles(body: dict[str, Any]) -> ClientList:
    """Set the client of several profiles at once, as those that share a folder need.

    It also answers the question that the page asks once after an upgrade.
    """
    store, changed = services().profiles, []
    for name, client in body["profiles"].items():
        draft = editing.open_draft(store, name)
        before = draft.profile.client
        apply_changes(draft, {"client": client})
        changed += [draft.profile] * (draft.profile.client != before)
    sharing.check_regrouping(store.list(), changed)
    with services().board.boundary.reviewing:  # Halfway through, tasks would look mixed.
        for profile in changed:
            editing.update(store, profile.name, {"client": profile.client})
    with services().db.write() as tx:
        clients.close_question(tx)
    store.changed()
    return ClientList(list(_clients().values()))


@blueprint.get("/clients/<name>/export")
@open_to("owner")
@blueprint.response(200, FILE, content_type="application/zip")
def download_client(name: str) -> Response:
    """A zip file with the archive of each of its profiles, and its tasks. It holds no keys."""
    client = _client(name)
    if client.deleted_profiles:
        names = ", ".join(client.deleted_profiles)
        raise Conflict(f"The export would lack the deleted {names}. Restore or erase that first.")
    write = partial(pack_client, services().db, services().profiles, client.profiles)
    return zip_file(secure_filename(f"hatstand-client-{client.name}.zip"), write)


@blueprint.post("/clients/<name>/erase")
@open_to("owner")
@blueprint.arguments(EraseSchema)
def erase_client(body: dict[str, Any], name: str) -> Erased:
    """Revoke its tokens, and erase all of its profiles, deleted or not. `confirm` repeats its name.

    Nothing is erased if one of them is at work.
    """
    client, lifecycle, db = _client(name), services().lifecycle, services().db.read()
    if body["confirm"].lower() != client.name:
        raise Invalid("Type the client's name to confirm.", "confirm")
    names = [*client.profiles, *client.deleted_profiles]
    for profile in names:
        lifecycle.check_erasable(profile)
    for token in sign_ins.everything(db):
        if token.client == client.name:
            services().access.revoke(token.id)
    return erase(names, wait=body["wait"])
