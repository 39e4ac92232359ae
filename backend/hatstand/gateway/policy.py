"""Whether a connection passes. Pure functions: nothing here looks up a name or opens a socket."""

import functools
import ipaddress
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from hatstand.profiles.profile import Profile
from hatstand.profiles.settings.hosts import Address, Entry, address_in, clean_host, parse_entry

LOCALHOST = "127.0.0.1"
_NAT64 = ipaddress.ip_network("64:ff9b::/96")

Place = Literal["public", "private", "machine"]
Action = Literal["pass", "ask", "refuse"]
Reason = Literal[
    "named",  # The profile's own settings name it.
    "listed",
    "open",  # `network: true`.
    "approved",
    "unlisted",
    "local",  # On this machine or a private network.
    "own_port",
    "denied",
    "unanswered",
    "profile_off",
]


@dataclass(frozen=True)
class Target:
    host: str  # As `clean_host` gives it.
    port: int

    def __str__(self) -> str:
        return str(Entry(self.host, self.port))


@dataclass(frozen=True)
class Rules:
    network: bool | None  # None is `ask`.
    listed: Collection[Entry] = ()
    named: Collection[Entry] = ()
    own_port: int | None = None


@dataclass(frozen=True)
class Decision:
    action: Action
    reason: Reason


def decide(
    rules: Rules,
    target: Target,
    place: Place | None,
    approved: Literal["public", "local"] | None = None,
) -> Decision:
    """`place` is where the host leads, or None before the look-up, which only a pass permits.

    `approved` is what the person has allowed for this host in this session.
    """
    if place == "machine" and target.port == rules.own_port:
        return Decision("refuse", "own_port")
    is_local = place in ("private", "machine")
    by_reason: dict[Reason, Collection[Entry]] = {"named": rules.named, "listed": rules.listed}
    for reason, entries in by_reason.items():
        if any(matches(each, target) and not (is_local and each.subdomains) for each in entries):
            return Decision("pass", reason)
    if rules.network and not is_local:
        return Decision("pass", "open")
    is_approved = approved == "local" or (approved == "public" and not is_local)
    if is_approved and rules.network is not False:
        return Decision("pass", "approved")
    return Decision(
        "ask" if rules.network is None else "refuse", "local" if is_local else "unlisted"
    )


def matches(entry: Entry, target: Target) -> bool:
    if entry.port not in (None, target.port):
        return False
    if entry.subdomains:
        return target.host.endswith(f".{entry.host}")
    return entry.host == target.host or (is_localhost(entry.host) and is_localhost(target.host))


def is_localhost(host: str) -> bool:
    """These are one host, because a sandbox cannot tell which of them a program meant."""
    return host in (LOCALHOST, "::1", "localhost") or host.endswith(".localhost")


def place_of(addresses: Collection[Address], own: Collection[Address] = ()) -> Place:
    """The nearest place that any of a host's addresses leads to. `own` are this machine's."""
    plain = [_embedded_ipv4(each) or each for each in addresses]
    if any(each.is_loopback or each.is_unspecified or each in own for each in [*plain, *addresses]):
        return "machine"
    return "public" if all(map(_is_public, plain)) else "private"


def _is_public(address: Address) -> bool:
    is_site_local = address.version == 6 and address.is_site_local
    return address.is_global and not (address.is_multicast or address.is_reserved or is_site_local)


def _embedded_ipv4(address: Address) -> Address | None:
    if isinstance(address, ipaddress.IPv4Address):
        return None
    if address in _NAT64:
        return ipaddress.IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour


def needs_look_up(host: str) -> bool:
    return not (is_localhost(host) or address_in(host))


def target_of(url: str) -> Target | None:
    try:
        parts = urlsplit(url)
        port = parts.port or (80 if parts.scheme == "http" else 443)
    except ValueError:
        return None
    host = clean_host(parts.hostname or "")
    return Target(host, port) if host else None


@functools.lru_cache(maxsize=256)  # A profile never changes.
def listed_entries(profile: Profile) -> list[Entry]:
    return [parse_entry(text) for text in profile.sandbox.hosts]


def named_entries(named: Collection[str]) -> list[Entry]:
    """From URLs, and from entries as `sandbox.hosts` takes them. What is no host opens nothing."""
    entries = []
    for each in named:
        if "://" not in each:
            with suppress(ValueError):  # Such as the number in discord://1234/token.
                entries.append(parse_entry(each))
        elif target := target_of(each):
            entries.append(Entry(target.host, target.port))
    return entries


def explain(reason: Reason, target: Target, rules: Rules, place: Place | None) -> str:
    """A refusal, for the model and the person."""
    remedy = f"To allow it, add {target} to sandbox.hosts in the profile's settings."
    where = (
        "on Hatstand's machine, outside the sandbox"
        if place == "machine"
        else "on a private network"
    )
    even_so = ", which `sandbox.network: true` does not open" if rules.network else ""
    why = {
        "own_port": "that is Hatstand's own port, which no setting opens.",
        "unlisted": f"it is not listed, and sandbox.network is false. {remedy}",
        "local": f"it is {where}{even_so}. {remedy}",
        "denied": f"the person denied it. {remedy}",
        "unanswered": "the person has not answered yet whether to allow it. If the program has "
        f"stopped waiting, run it again once they have. {remedy}",
        "profile_off": "the profile is turned off or deleted.",
    }
    return f"Hatstand did not let a connection to {target} pass: {why[reason]}"
