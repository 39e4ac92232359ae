"""Where a profile's work went, and the hosts that it may reach."""

import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from marshmallow import Schema, fields

from hatstand.api.blueprints import Blueprint
from hatstand.api.context import request_profile, services
from hatstand.api.roles import open_to
from hatstand.api.shapes import PageQuery, text
from hatstand.errors import NotReady
from hatstand.gateway import policy
from hatstand.gateway.log import HostTotal, TrafficPage, month_of
from hatstand.profiles.endpoints import models
from hatstand.profiles.profile import Profile

blueprint = Blueprint("traffic", __name__)


class TrafficQuerySchema(PageQuery):
    host = text(300, load_default=None)


class HostsQuerySchema(PageQuery):
    month = fields.Date(
        "%Y-%m", load_default=None, metadata={"description": "`2027-01`. This month by default."}
    )


class HostSchema(Schema):
    host = text(300, 1, required=True, metadata={"description": "An entry of `sandbox.hosts`."})


@dataclass
class VisitedHost(HostTotal):
    entry: str  # What to add to `sandbox.hosts` to allow it.
    listed_as: str | None  # The entry that covers it now.
    is_model: bool  # One of the profile's model endpoints, which need no entry.


@dataclass
class VisitedHosts:
    month: str
    hosts: list[VisitedHost]
    next_cursor: str | None


@dataclass
class AllowedHosts:
    network: bool | None  # None asks.
    hosts: list[str]


def _allowed(profile: Profile) -> AllowedHosts:
    return AllowedHosts(profile.sandbox.network, list(profile.sandbox.hosts))


def _model_endpoints(profile: Profile) -> set[policy.Target | None]:
    urls = [each.base_url for each in models.fallbacks(profile)]
    for provider in models.providers_in_use(profile):
        with suppress(NotReady):
            urls.append(models.connect(profile, provider).base_url)
    return set(map(policy.target_of, urls))


@blueprint.get("/traffic")
@open_to("owner")
@blueprint.arguments(TrafficQuerySchema, location="query")
def read_traffic(query: dict[str, Any]) -> TrafficPage:
    """The profile's connections and model requests, newest first."""
    return services().gateway.log.page(request_profile().name, **query)


@blueprint.get("/traffic/hosts")
@open_to("owner")
@blueprint.arguments(HostsQuerySchema, location="query")
def read_visited_hosts(query: dict[str, Any]) -> VisitedHosts:
    """A month's totals for each host, the most recently used first."""
    profile = request_profile()
    month = f"{query['month']:%Y-%m}" if query["month"] else month_of(profile, time.time())
    log, listed = services().gateway.log, policy.listed_entries(profile)
    totals, cursor = log.totals(profile.name, month, query["limit"], query["cursor"])
    endpoints, hosts = _model_endpoints(profile), []
    for total in totals:
        target = policy.Target(total.host, total.port)
        covering = (str(each) for each in listed if policy.matches(each, target))
        visited = VisitedHost(
            **vars(total),
            entry=str(target),
            listed_as=next(covering, None),
            is_model=target in endpoints,
        )
        hosts.append(visited)
    return VisitedHosts(month, hosts, cursor)


@blueprint.get("/traffic/allowed")
@open_to("owner")
def read_allowed_hosts() -> AllowedHosts:
    """The profile's `sandbox.network` and `sandbox.hosts`."""
    return _allowed(request_profile())


@blueprint.post("/traffic/allowed")
@open_to("owner")
@blueprint.arguments(HostSchema)
def allow_host(body: dict[str, str]) -> AllowedHosts:
    """Add an entry to `sandbox.hosts`. Connections that wait for it pass."""
    return _allowed(services().gateway.allow(request_profile().name, body["host"]))


@blueprint.delete("/traffic/allowed")
@open_to("owner")
@blueprint.arguments(HostSchema, location="query")
def remove_host(query: dict[str, str]) -> AllowedHosts:
    """Remove an entry from `sandbox.hosts`. Connections that relied on it are closed."""
    return _allowed(services().gateway.remove(request_profile().name, query["host"]))
