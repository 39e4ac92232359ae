"""Which of a profile's values are keys, and how an editor works without ever seeing them."""

import re
from collections.abc import Callable, Iterator
from itertools import cycle, pairwise
from typing import Any
from urllib.parse import urlsplit

from hatstand.errors import Invalid
from hatstand.profiles.profile import MASK, Profile
from hatstand.profiles.providers import KEY_VARIABLES, origin
from hatstand.profiles.variables import REFERENCE, looks_secret

# Masking a short or everyday word would garble ordinary text and protect nothing.
_SHORTEST_KEY, _SHORTEST_GUESS = 6, 10
_PLACEHOLDERS = {"ollama", "lm-studio", "lmstudio", "no-key", "not-needed", "unused"}


def secrets_of(profile: Profile) -> tuple[str, ...]:
    """Longest first, as `mask` needs them."""
    keys = {key for key in _keys(profile) if len(key) >= _SHORTEST_KEY} - _PLACEHOLDERS
    keys |= {
        value.removeprefix("Bearer ")
        for name, value in _named_values(profile)
        if len(value) >= _SHORTEST_GUESS and not value.startswith("/") and looks_secret(name)
    }
    return tuple(sorted((key for key in keys if not REFERENCE.search(key)), key=len, reverse=True))


def is_literal_secret(name: str, value: object) -> bool:
    names_a_variable = name.lower().endswith(("key_env", "keyenv"))
    is_text = isinstance(value, str) and bool(value) and not REFERENCE.search(value)
    return is_text and looks_secret(name) and not names_a_variable


def map_text(value: Any, change: Callable[[str, str], str], name: str = "") -> Any:
    """A copy of written settings, with `change(key, text)` in place of each text."""
    if isinstance(value, dict):
        return {str(key): map_text(item, change, str(key)) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_text(item, change) for item in value]
    return change(name, value) if isinstance(value, str) else value


def hide(written: Any, profile: Profile) -> Any:
    def hidden(name: str, text: str) -> str:
        return MASK if is_literal_secret(name, text) else profile.mask(text)

    return map_text(written, hidden)


def reveal(edited: Any, written: Any, profile: Profile, field: str) -> Any:
    """Put back what `hide` took out, wherever the editor left it alone."""
    if isinstance(edited, dict):
        before = written if isinstance(written, dict) else {}
        return {k: reveal(item, before.get(k), profile, field) for k, item in edited.items()}
    if isinstance(edited, list):
        before_items = list(written) if isinstance(written, list) else []
        return [_reveal_item(item, before_items, profile, field) for item in edited]
    if not (isinstance(edited, str) and MASK in edited):
        return edited
    if isinstance(written, str) and edited in (MASK, profile.mask(written)):
        return written
    raise Invalid(f"Type the key again in place of {MASK}, or use a ${{VARIABLE}}.", field)


def reveal_text(edited: str, written: str, profile: Profile) -> str:
    """The same for prose, where keys come back in the order in which they stood."""
    if MASK not in edited or profile.mask(written) == written:
        return edited
    keys = re.findall("|".join(map(re.escape, (*profile.secrets, MASK))), written)
    if edited.count(MASK) != len(keys) and len(set(keys)) > 1:
        raise Invalid(f"Keep every {MASK} or remove them all, or edit the file by hand.")
    in_order = cycle(keys)
    return re.sub(re.escape(MASK), lambda _: next(in_order), edited)


def _reveal_item(edited: Any, before: list[Any], profile: Profile, field: str) -> Any:
    shown = hide(before, profile)
    original = before.pop(shown.index(edited)) if edited in shown else None
    return reveal(edited, original, profile, field)


def _keys(profile: Profile) -> Iterator[str]:
    named = {*KEY_VARIABLES, *(endpoint.key_env for endpoint in profile.endpoints())}
    yield from (value.strip() for name, value in profile.variables.items() if name in named)
    yield from (endpoint.api_key or "" for endpoint in profile.endpoints())
    yield from (urlsplit(url).password or "" for url in _urls(profile))


def _urls(profile: Profile) -> list[str]:
    urls = [endpoint.base_url for endpoint in profile.endpoints()]
    return [url for url in urls + [each.url for each in profile.mcp_servers] if url and origin(url)]


def _named_values(profile: Profile) -> Iterator[tuple[str, str]]:
    """Variables, headers, URL parameters and command-line options."""
    for mapping in (profile.variables, profile.runtime.env, profile.sandbox.env):
        yield from mapping.items()
    for endpoint in profile.endpoints():
        yield from endpoint.headers.items()
    words = [*profile.runtime.prefix, *profile.runtime.command]
    for server in profile.mcp_servers:
        yield from (*server.env.items(), *server.headers.items())
        words += server.args
    yield from (pair for pair in pairwise(words) if pair[0][:1] == "-" and "=" not in pair[0])
    words += [pair for url in _urls(profile) for pair in urlsplit(url).query.split("&")]
    yield from (word.partition("=")[::2] for word in words)
