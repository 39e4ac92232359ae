"""Keeps keys, and text that cannot be stored, out of what an agent produces."""

from collections.abc import Collection
from typing import Any

from hatstand.profiles.profile import Profile

MAX_DEPTH = 50


def clean(profile: Profile, value: Any, depth: int = 0) -> Any:
    """The same JSON value with keys masked, and nothing that a JSON encoder refuses."""
    if isinstance(value, str):
        # Through UTF-16, which joins split surrogate pairs and replaces lone halves.
        whole = value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return profile.mask(whole)
    if isinstance(value, int) and abs(value) >= 2**63:
        return str(value)
    if isinstance(value, dict | list | tuple) and depth > MAX_DEPTH:
        return "…"
    if isinstance(value, dict):
        return {clean(profile, str(k)): clean(profile, v, depth + 1) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [clean(profile, item, depth + 1) for item in value]
    return value


def settled_length(text: str, secrets: Collection[str]) -> int:
    """How much of a streaming text can be shown: all but a tail that may become a key."""
    settled = len(text) - ("\ud800" <= text[-1:] <= "\udbff")
    for secret in secrets:
        start = text.find(secret[0], max(0, len(text) - len(secret) + 1))
        while start >= 0 and not secret.startswith(text[start:]):
            start = text.find(secret[0], start + 1)
        if start >= 0:
            settled = min(settled, start)
    for secret in secrets:  # Never cut through a whole key, which masking would then miss.
        start = text.find(secret, max(0, settled - len(secret) + 1))
        if 0 <= start < settled:
            return settled_length(text[:start], secrets)
    return settled
