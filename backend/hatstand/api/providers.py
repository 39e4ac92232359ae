"""Providers and their models."""

from dataclasses import dataclass
from typing import Any

from hatstand.api.blueprints import Blueprint
from hatstand.api.context import request_profile, services
from hatstand.api.profile_schemas import ConnectionSchema
from hatstand.api.questions import ASKS, ask_about_keys
from hatstand.api.roles import open_to
from hatstand.api.shapes import text
from hatstand.profiles.endpoints import probing
from hatstand.profiles.endpoints.probing import Trial
from hatstand.profiles.endpoints.providers import BUILTINS
from hatstand.profiles.settings import editing
from hatstand.profiles.settings.changes import apply_changes
from hatstand.runtimes.protocol import ModelOption

blueprint = Blueprint("providers", __name__)


@dataclass
class ModelList:
    models: list[ModelOption]
    default_model: str | None


@dataclass
class KnownProvider:
    id: str
    label: str
    base_url: str | None
    needs_key: bool
    key_in_shell: str | None  # The variable's name, never its value.


@dataclass
class ProviderList:
    providers: list[KnownProvider]


class TrialSchema(ConnectionSchema):
    profile = text(200, load_default=None)


@blueprint.get("/models")
@open_to("view")
def list_models() -> ModelList:
    """The models known now. A `models` event says when a provider has listed more."""
    profile = request_profile()
    return ModelList(services().runtimes.of(profile).models(profile), profile.default_model)


@blueprint.get("/providers")
@open_to("owner")
def list_providers() -> ProviderList:
    """The built-in providers, and for which of them the server's shell holds a key."""
    shell = services().profiles.shell
    return ProviderList(
        [
            KnownProvider(
                id=each.id,
                label=each.label,
                base_url=each.base_url,
                needs_key=each.needs_key,
                key_in_shell=next(filter(shell.get, each.key_variables), None),
            )
            for each in BUILTINS.values()
        ]
    )


@blueprint.post("/providers/test")
@open_to("owner")
@blueprint.doc(**ASKS)
@blueprint.arguments(TrialSchema)
def try_connection(body: dict[str, Any]) -> Trial:
    """Try settings without saving them, on top of `profile` or of nothing.

    Lists the endpoint's models and, given a `model`, asks it for a one-word answer.
    """
    store, name = services().profiles, body.pop("profile")
    draft = editing.open_draft(store, name) if name else editing.blank_draft(store, "new")
    before = draft.profile
    apply_changes(draft, body)
    ask_about_keys(before, draft.profile, body)
    open_client = services().gateway.blocking_client
    return probing.try_default(open_client, draft.profile, with_greeting=bool(body.get("model")))
