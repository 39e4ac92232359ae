"""Profiles: list, create, change, clone, delete, and switch."""

from dataclasses import dataclass, replace
from typing import Any

from flask import request
from marshmallow import Schema, fields

from hatstand.api.blueprints import Blueprint
from hatstand.api.context import (
    PROFILE_HEADER,
    caller,
    request_profile,
    request_profile_name,
    services,
)
from hatstand.api.profile_schemas import NewProfileSchema, ProfileChangesSchema
from hatstand.api.questions import (
    ASKS,
    ask_about_change,
    ask_about_grants,
    ask_about_joining,
    ask_about_keys,
)
from hatstand.api.roles import open_to
from hatstand.api.shapes import text
from hatstand.api.snapshots import ProfileSummary, Switch, snapshot, summaries, summary
from hatstand.profiles import clients
from hatstand.profiles.settings import editing, overview
from hatstand.profiles.settings.changes import apply_changes
from hatstand.profiles.settings.overview import Overview
from hatstand.schedules import store as jobs
from hatstand.storage.database import new_id

blueprint = Blueprint("profiles", __name__)


@dataclass
class ProfileList:
    profiles: list[ProfileSummary]
    active: str


class ProfileNameSchema(Schema):
    name = text(200, required=True)


class CloneSchema(ProfileNameSchema):
    client = text(200, allow_none=True)
    keys = fields.Boolean(load_default=False)
    folder = fields.Boolean(load_default=False)
    memory = fields.Boolean(load_default=False)
    schedules = fields.Boolean(load_default=False)


@blueprint.get("/profiles")
@open_to("view")
def list_profiles() -> ProfileList:
    """`active` is the profile that this request is under."""
    return ProfileList(summaries(services().profiles.list()), request_profile_name())


@blueprint.post("/profiles", status=201)
@open_to("owner")
@blueprint.doc(**ASKS)
@blueprint.arguments(NewProfileSchema)
def create_profile(body: dict[str, Any]) -> ProfileSummary:
    """A key goes to the profile's .env, and is never sent back."""
    store, name = services().profiles, body.pop("name")
    draft = editing.new_draft(store, name, body)
    ask_about_grants(editing.blank_draft(store, name).profile, draft.profile)
    return summary(services().lifecycle.create(draft))


@blueprint.get("/profiles/<name>")
@open_to("owner")
def get_profile(name: str) -> ProfileSummary:
    """Its defaults, and why it is not ready if it is not."""
    return summary(services().profiles.get(name))


@blueprint.patch("/profiles/<name>")
@open_to("owner")
@blueprint.doc(**ASKS)
@blueprint.arguments(ProfileChangesSchema)
def update_profile(changes: dict[str, Any], name: str) -> ProfileSummary:
    """Change the settings given. Existing sessions keep their model and workspace."""
    return summary(editing.update(services().profiles, name, changes, ask_about_change))


@blueprint.get("/profiles/<name>/settings")
@open_to("owner")
def get_settings(name: str) -> Overview:
    """The settings as written, with keys hidden. 409 while a file is broken."""
    return overview.overview(editing.open_draft(services().profiles, name))


@blueprint.delete("/profiles/<name>")
@open_to("owner")
def delete_profile(name: str) -> None:
    """Move it to the trash. Its sessions stay readable and its schedules stop."""
    services().lifecycle.delete(name)


@blueprint.post("/profiles/<name>/restore")
@open_to("owner")
def restore_profile(name: str) -> ProfileSummary:
    """Bring a deleted profile back from the trash."""
    return summary(services().lifecycle.restore(name))


@blueprint.post("/profiles/<name>/clone", status=201)
@open_to("owner")
@blueprint.doc(**ASKS)
@blueprint.arguments(CloneSchema)
def clone_profile(body: dict[str, Any], name: str) -> ProfileSummary:
    """Copy settings, persona and skills. Keys, workspace, memory and schedules only if asked."""
    store = services().profiles
    draft = editing.cloned_draft(
        store, name, body["name"], keys=body["keys"], folder=body["folder"]
    )
    if "client" in body:
        apply_changes(draft, {"client": body["client"]})
    else:
        ask_about_joining(draft.profile)
    for part in filter(body.get, ("memory", "schedules")):
        what, its_client = f"What {name} keeps as its {part}", draft.profile.client
        clients.check(what, store.get(name).client, body["name"], its_client, part)
    ask_about_keys(store.get(name), draft.profile, {})
    ask_about_grants(editing.blank_draft(store, body["name"]).profile, draft.profile)
    copies = ["SOUL.md", "skills", *(["memories"] if body["memory"] else [])]
    source = services().profiles.get(name).folder
    clone = services().lifecycle.create(draft, [source / each for each in copies])
    for job in jobs.of_profile(services().db.read(), name) if body["schedules"] else ():
        services().schedules.create(replace(job, id=new_id(), profile=clone.name, paused=True))
    return summary(clone)


@blueprint.post("/profile/switch")
@open_to("view")
@blueprint.arguments(ProfileNameSchema)
def switch_profile(body: dict[str, Any]) -> Switch:
    """All that a page shows of a profile. Without the profile header, it is also remembered."""
    reply = snapshot(body["name"])
    if not (header := request.headers.get(PROFILE_HEADER)):
        if not caller().is_guest:
            services().profiles.remember(reply.active)
    elif header != reply.active:
        request_profile()
    return reply
