"""A profile's notification channels, and a device's pushes."""

from dataclasses import dataclass
from typing import Any

from flask import request
from marshmallow import EXCLUDE, Schema, fields, validate

from hatstand.api.blueprints import Blueprint
from hatstand.api.context import caller, request_profile, services
from hatstand.api.roles import open_to
from hatstand.api.shapes import text
from hatstand.errors import Conflict, HatstandError
from hatstand.notify import channels, store
from hatstand.notify.channels import Channel
from hatstand.notify.store import Subscription

blueprint = Blueprint("notifications", __name__)

MOST_SUBSCRIPTIONS = 10  # For one device or token.


@dataclass
class ListedChannel:
    id: str
    service: str
    host: str | None
    problem: str | None  # Why a message for it is still waiting.


@dataclass
class ChannelList:
    channels: list[ListedChannel]


@dataclass
class PushKey:
    public_key: str


class ChannelSchema(Schema):
    url = fields.String(required=True, validate=validate.Regexp(r"\s*\w+://\S{1,2000}\s*\Z"))


class PushKeysSchema(Schema):
    p256dh = text(200, 1, required=True)
    auth = text(100, 1, required=True)


class EndpointSchema(Schema):
    endpoint = fields.Url(
        required=True,
        require_tld=False,
        schemes=("http", "https"),
        validate=validate.Length(max=2000),
    )


class SubscriptionSchema(EndpointSchema):
    """As a browser's `PushSubscription.toJSON()` gives it."""

    class Meta:
        unknown = EXCLUDE

    keys = fields.Nested(PushKeysSchema, required=True)


@blueprint.get("/channels")
@open_to("owner")
def list_channels() -> ChannelList:
    """The `notify` URLs of the request's profile. They are secrets, so they are never shown."""
    profile = request_profile()
    errors = store.errors(services().db.read(), profile.name)
    found = channels.of(profile)
    return ChannelList([ListedChannel(c.id, c.service, c.host, errors.get(c.id)) for c in found])


@blueprint.post("/channels", status=201)
@open_to("owner")
@blueprint.arguments(ChannelSchema)
def add_channel(body: dict[str, str]) -> ListedChannel:
    """Add an Apprise URL. It is saved in the profile's .env."""
    profile, channel = request_profile(), Channel(body["url"].strip())
    services().loop.call(services().courier.sender.send(profile, channel, "", None))
    channels.add(services().profiles, profile.name, channel)
    return ListedChannel(channel.id, channel.service, channel.host, None)


@blueprint.delete("/channels/<channel_id>")
@open_to("owner")
def remove_channel(channel_id: str) -> None:
    """Messages that wait for it are dropped."""
    channels.remove(services().profiles, request_profile().name, channel_id)


@blueprint.post("/channels/<channel_id>/test")
@open_to("owner")
def test_channel(channel_id: str) -> ListedChannel:
    """Send a test message now. `problem` says why it did not arrive."""
    profile, problem = request_profile(), None
    channel, title = channels.get(profile, channel_id), f"A test from {profile.name}"
    try:
        services().loop.call(services().courier.sender.send(profile, channel, title, "It works."))
    except HatstandError as error:
        problem = error.message
    return ListedChannel(channel.id, channel.service, channel.host, problem)


@blueprint.get("/push")
@open_to("view")
def read_push_key() -> PushKey:
    """The `applicationServerKey` to subscribe with."""
    return PushKey(services().courier.push.public_key())


@blueprint.put("/push/subscription")
@open_to("view")
@blueprint.arguments(SubscriptionSchema)
def subscribe(body: dict[str, Any]) -> None:
    """Push to this device, until it signs out or is revoked. A guest gets only their client's."""
    origin, endpoint = request.origin or request.host_url, body["endpoint"]
    new = Subscription(sign_in_id=_sign_in_id(), endpoint=endpoint, origin=origin, **body["keys"])
    services().courier.push.encrypt(new, b"Checks the keys")
    with services().db.write() as tx:
        found = store.subscriptions(tx)
        if any(each.endpoint == endpoint and each.auth != new.auth for each in found):
            raise Conflict("This endpoint is subscribed with other keys. Subscribe anew.")
        others = [s for s in found if s.sign_in_id == new.sign_in_id and s.endpoint != endpoint]
        # A browser has one subscription, so its new one replaces the old.
        for earlier in others if caller().device_id else others[: 1 - MOST_SUBSCRIPTIONS]:
            store.unsubscribe(tx, earlier.id)
        store.subscribe(tx, new)


@blueprint.delete("/push/subscription")
@open_to("view")
def unsubscribe() -> None:
    """Stop pushing to this device."""
    with services().db.write() as tx:
        for each in store.subscriptions(tx):
            if each.sign_in_id == _sign_in_id():
                store.unsubscribe(tx, each.id)


def _sign_in_id() -> str | None:
    return caller().device_id or caller().token_id
