"""OpenAI's Chat Completions, where the model is a profile's name."""

from functools import partial
from typing import Any

import orjson
from flask import Response, request

from hatstand.api import guest_limits
from hatstand.api.blueprints import Blueprint, Shape
from hatstand.api.context import caller, hand_off, services, visible_profile
from hatstand.api.late_replies import reply_later
from hatstand.api.openai_replies import Completion, error_body
from hatstand.api.openai_requests import CompletionSchema, read_chat
from hatstand.api.roles import open_to
from hatstand.api.sockets import is_signed_in
from hatstand.errors import NotFound
from hatstand.loose_json import Json
from hatstand.profiles.profile import Profile

blueprint = Blueprint("openai", __name__, url_prefix="/v1")


class NoSuchModel(NotFound):
    code = "model_not_found"


@blueprint.get("/models")
@open_to("view")
def list_models() -> Json:
    """The profiles that can be chatted with, as OpenAI's list of models."""
    usable = [each for each in services().profiles.list() if each.enabled]
    return {"object": "list", "data": [_model(each) for each in usable if caller().sees(each.name)]}


@blueprint.get("/models/<profile>")
@open_to("view")
def get_model(profile: str) -> Json:
    """One profile, as a model."""
    return _model(_profile_named(profile))


@blueprint.post("/chat/completions")
@open_to("work")
@blueprint.arguments(CompletionSchema, unknown=None)
@blueprint.response(200, Shape(Json))
@blueprint.alt_response(200, schema={"type": "string"}, content_type="text/event-stream")
def complete(body: dict[str, Any]) -> Response:
    """A turn of the agent of the profile that `model` names."""
    profile = services().runtimes.usable_profile(_profile_named(body["model"]).name)
    guest_limits.check_choices(profile, {})
    chat = read_chat(caller().token_id or "owner", profile, body["messages"])
    completion = Completion(services(), chat, guest_limits.check_session, is_signed_in())
    if body["stream"]:
        with_usage = bool((body["stream_options"] or {}).get("include_usage"))
        response = hand_off(partial(completion.stream, with_usage=with_usage), "text/event-stream")
    else:
        response = reply_later(completion.whole)
    response.headers["X-Hatstand-Session"] = completion.run.session_id
    return response


@blueprint.after_app_request
def in_openais_words(response: Response) -> Response:
    """For the guards' refusals and unknown routes too, so it listens to the whole app."""
    if not request.path.startswith("/v1/"):
        return response
    # OpenAI's clients would send a failed request again, and the agent would repeat its work.
    response.headers["X-Should-Retry"] = "false"
    if response.status_code >= 400 and response.is_json:
        error = response.get_json()["error"]
        status = 400 if response.status_code == 422 else response.status_code
        code = "invalid_api_key" if status == 401 else error["code"]
        param = next(iter(error.get("fields", ())), None)
        response.set_data(orjson.dumps(error_body(status, code, error["message"], param)))
        response.status_code = status
    return response


def _profile_named(name: str) -> Profile:
    try:
        return visible_profile(name)
    except NotFound:
        raise NoSuchModel(
            f"No profile is named “{name}”. The model is a profile's name: see GET /v1/models."
        ) from None


def _model(profile: Profile) -> Json:
    return {"id": profile.name, "object": "model", "created": 0, "owned_by": "hatstand"}
