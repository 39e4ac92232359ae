"""Web Push. The message is encrypted for one device, so its push service cannot read it."""

import base64
import time
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import orjson

from hatstand.errors import HatstandError, Invalid, NotFound
from hatstand.gateway.service import Gateway
from hatstand.notify.store import Delivery, Subscription
from hatstand.profiles.profile import Profile
from hatstand.storage.files import write_atomically

KEPT_SECONDS = 24 * 3600  # How long the push service holds it for a device that is off.
LONGEST_BODY = 500  # A push carries 4 kB at most.


class Push:
    """Its libraries load on first use."""

    def __init__(self, home: Path, gateway: Gateway) -> None:
        self._file, self._gateway = home / "push-key.pem", gateway

    @cached_property
    def _key(self) -> Any:
        from py_vapid import Vapid

        if not self._file.exists():
            (key := Vapid()).generate_keys()
            write_atomically(self._file, key.private_pem())
        return Vapid.from_pem(self._file.read_bytes())

    def public_key(self) -> str:
        """What a browser subscribes with."""
        from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

        point = self._key.public_key.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
        return base64.urlsafe_b64encode(point).decode().rstrip("=")

    def encrypt(self, subscription: Subscription, message: bytes) -> bytes:
        from pywebpush import WebPusher, WebPushException

        keys = {"p256dh": subscription.p256dh, "auth": subscription.auth}
        try:
            pusher = WebPusher({"endpoint": subscription.endpoint, "keys": keys})
            return bytes(pusher.encode(message, "aes128gcm")["body"])
        except (ValueError, WebPushException):
            raise Invalid("These are not the keys of a push subscription.", "keys") from None

    def request(self, subscription: Subscription, delivery: Delivery) -> dict[str, Any]:
        """The content and headers to post. Slow the first time, so call it in a thread."""
        body, tag = delivery.body[:LONGEST_BODY], delivery.item_id or delivery.path
        message = {"title": delivery.title, "body": body, "address": delivery.path, "tag": tag}
        site = urlsplit(subscription.endpoint)
        is_reachable = subscription.origin.startswith("https://")
        claims = {
            "aud": f"{site.scheme}://{site.netloc}",
            "exp": int(time.time()) + 3600,
            # Push services want a way to contact the sender, without a port.
            "sub": f"https://{urlsplit(subscription.origin).hostname}"
            if is_reachable
            else "mailto:hatstand@localhost",
        }
        headers = {"TTL": str(KEPT_SECONDS), "Content-Encoding": "aes128gcm", "Urgency": "high"}
        content = self.encrypt(subscription, orjson.dumps(message))
        return {"content": content, "headers": headers | self._key.sign(claims)}

    async def post(
        self, profile: Profile, endpoint: str, request: dict[str, Any], *, is_owners: bool
    ) -> None:
        """Raises `NotFound` once the device has unsubscribed."""
        import httpx2

        # A guest's endpoint must be public, or it could aim the server at this machine's ports.
        door = self._gateway.door(profile, "notification", named=[endpoint] * is_owners)
        door.reaches_public = True
        try:
            async with self._gateway.client_at(door) as client:
                reply = await client.post(endpoint, timeout=30, **request)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise HatstandError(f"The push service cannot be reached: {error}") from None
        if reply.status_code in (404, 410):
            raise NotFound("The device no longer takes pushes.")
        if not reply.is_success:
            raise HatstandError(f"The push service answered with status {reply.status_code}.")
