"""Each profile's models: those it configures, and those its endpoints list to its own key."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field

from hatstand.errors import NotReady
from hatstand.events.bus import EventBus
from hatstand.profiles.endpoints import models, probing
from hatstand.profiles.endpoints.models import Connection
from hatstand.profiles.profile import Profile

FRESH_SECONDS, RETRY_SECONDS = 600, 20

Pair = tuple[str | None, str]


@dataclass
class _Listing:
    connection: Connection
    ids: list[str] = field(default_factory=list)
    due: float = 0


@dataclass
class _Known:
    version: str
    configured: list[Pair]
    listings: list[_Listing]


class ModelCatalog:
    def __init__(self, bus: EventBus, open_client: probing.OpenClient) -> None:
        self._bus, self._open_client = bus, open_client
        self._known: dict[str, _Known] = {}
        self._lock = threading.Lock()

    def models(self, profile: Profile) -> list[Pair]:
        """(provider, id), the default first. Never waits: a `models` event tells of more."""
        with self._lock:
            known = self._known.get(profile.name)
            if known is None or known.version != profile.version:
                known = self._known[profile.name] = _known_models(profile, known)
            for listing in known.listings:
                if listing.due <= time.monotonic():
                    listing.due = float("inf")
                    arguments = (profile, listing)
                    threading.Thread(target=self._fetch, args=arguments, daemon=True).start()
        listed = [(each.connection.provider, id) for each in known.listings for id in each.ids]
        return list(dict.fromkeys([*known.configured, *listed]))

    def forget(self, name: str) -> None:
        self._known.pop(name, None)

    def _fetch(self, profile: Profile, listing: _Listing) -> None:
        wait = RETRY_SECONDS
        try:
            ids = probing.list_models(self._open_client, profile, listing.connection)
            wait = FRESH_SECONDS
        except NotReady:
            return  # What was known stays. A turn or a connection test reports the cause.
        finally:
            listing.due = time.monotonic() + wait
        if ids != listing.ids:
            listing.ids = ids
            self._bus.publish("models", {}, profile=profile.name)


def _known_models(profile: Profile, before: _Known | None) -> _Known:
    """A listing outlives an edit only if it would be asked for in exactly the same way."""
    model, provider = models.choose_model(profile)
    configured: list[Pair] = [(provider, model)] if model else []
    configured += [(each.provider, each.model) for each in models.fallbacks(profile)]
    listings = []
    for each in models.providers_in_use(profile):
        with suppress(NotReady):
            connection = models.connect(profile, each)
            if settings := models.listed_settings(profile, each):
                configured += [
                    (each, id) for id in (settings.default_model, *settings.models) if id
                ]
            kept = (
                (old for old in before.listings if old.connection == connection) if before else ()
            )
            listings.append(next(iter(kept), _Listing(connection)))
    return _Known(profile.version, configured, listings if profile.enabled else [])
