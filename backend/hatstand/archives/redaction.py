"""Keeps keys out of whatever leaves Hatstand."""

import re
from collections.abc import Iterable
from typing import Any

import orjson
import yaml

from hatstand.errors import NotReady
from hatstand.profiles.loading import parse_config, read_files
from hatstand.profiles.profile import MASK, Profile, mask
from hatstand.profiles.variables import REFERENCE, looks_secret

SHORTEST_MASKED = 6
NAMES_A_VARIABLE = re.compile(r"key_?env$", re.IGNORECASE)
HOLDS_CREDENTIALS = re.compile(r"(env|headers)$", re.IGNORECASE)
STARTS_PROGRAMS = ("mcp_servers", "mcpServers", "runtime")
HARMLESS = re.compile(r"(?i)(bearer|basic|true|false|\d{1,5}|[~.]?/[\w./ -]*)?")
WITHIN_TEXT = [
    re.compile(r"(?<=://)(?P<key>[^/@\s]+)(?=@)"),
    re.compile(r"[?&](?!api-version=)[\w.-]+=(?P<key>[^&#\s]+)"),
    re.compile(r"(?i)\bbearer\s+(?P<key>[^\s\"']+)"),
    re.compile(r"(?i)(key|token|secret|password|passwd)[\"']?\s*[=:]\s*[\"']?(?P<key>[^\s\"'&]+)"),
    re.compile(r"(?i)-(key|apikey|token|secret|password)\s+[\"']?(?P<key>[^\s\"']+)"),
]
LOOKS_RANDOM = re.compile(r"(?<![\w-])(?P<key>(?=[\w-]*\d)(?=[\w-]*[^\W_]{12})[\w-]{20,})")


class KeylessConfig:
    """config.yaml with a `${VARIABLE}` in place of whatever could be a key, and no comments.

    The receiving profile then names each variable that it needs, instead of sending a blank.
    """

    def __init__(self, profile: Profile) -> None:
        self.keys: set[str] = set()
        self._secrets = profile.secrets
        self._names: dict[str, str] = {}
        settings = self._scrub(parse_config(read_files(profile.folder).config), ())
        self.text = yaml.safe_dump(settings, allow_unicode=True, sort_keys=False, width=4096)

    def _scrub(self, value: Any, path: tuple[str, ...], after: object = None) -> Any:
        if isinstance(value, dict):
            return {key: self._scrub(item, (*path, str(key))) for key, item in value.items()}
        if isinstance(value, list | tuple):
            pairs = zip(value, [None, *value], strict=False)
            return [self._scrub(item, path, before) for item, before in pairs]
        if (
            not isinstance(value, str)
            or NAMES_A_VARIABLE.search(path[-1])
            or path == ("inherit_env",)
        ):
            return value if isinstance(value, str) else None
        if not REFERENCE.sub("", value).strip():
            return value
        is_flag_value = isinstance(after, str) and re.fullmatch(r"--?[\w-]+", after)
        if looks_secret(path[-1]) or (is_flag_value and looks_secret(str(after))):
            harmless = REFERENCE.sub("", value).strip().lower() in ("bearer", "basic")
            return value if harmless else self._reference(value, path, is_key=True)
        if len(path) > 1 and HOLDS_CREDENTIALS.search(path[-2]):
            harmless = bool(HARMLESS.fullmatch(REFERENCE.sub("", value).strip()))
            return value if harmless else self._reference(value, path, is_key=False)
        return self._within(value, path)

    def _within(self, value: str, path: tuple[str, ...]) -> str:
        def replace(match: re.Match[str]) -> str:
            if REFERENCE.search(match["key"]):
                return match[0]
            kept = match.string[match.start() : match.start("key")]
            return kept + self._reference(match["key"], path, is_key=len(match["key"]) >= 12)

        is_launch = path[0] in STARTS_PROGRAMS and not value.startswith(("/", "~"))
        for pattern in WITHIN_TEXT + [LOOKS_RANDOM] * is_launch:
            value = pattern.sub(replace, value)
        for secret in self._secrets:
            if secret in value:
                value = value.replace(secret, self._reference(secret, path, is_key=True))
        return value

    def _reference(self, value: str, path: tuple[str, ...], *, is_key: bool) -> str:
        """`is_key` also hides the value in transcripts, which a mere suspicion would garble."""
        if value not in self._names:
            name = re.sub(r"[^A-Z0-9]+", "_", "_".join(path).upper()).strip("_0123456789") or "KEY"
            taken = name in self._names.values()
            self._names[value] = f"{name}_{len(self._names)}" if taken else name
        if is_key and len(value) >= SHORTEST_MASKED:
            self.keys.add(value.removeprefix("Bearer "))
        return f"${{{self._names[value]}}}"


class Redactor:
    def __init__(self, profiles: Iterable[Profile], owner: Profile | None) -> None:
        """Hides the keys of all `profiles`: a person may paste one into any chat."""
        keys = {secret for profile in profiles for secret in profile.secrets}
        try:
            self.config = KeylessConfig(owner) if owner else None
        except NotReady:
            self.config = None
        keys |= self.config.keys if self.config else set()
        self._keys = sorted(keys, key=len, reverse=True)

    def text(self, text: str) -> str:
        return mask(text, self._keys)

    def content(self, content: bytes) -> bytes:
        for key in self._keys:
            content = content.replace(key.encode(), MASK.encode())
        return content

    def json(self, encoded: bytes) -> bytes:
        """Hide keys inside the strings of a JSON document, where they may stand escaped."""
        found = [key for key in self._keys if orjson.dumps(key)[1:-1] in encoded]
        return orjson.dumps(_masked(orjson.loads(encoded), found)) if found else encoded


def _masked(value: Any, keys: list[str]) -> Any:
    if isinstance(value, dict):
        return {mask(name, keys): _masked(item, keys) for name, item in value.items()}
    if isinstance(value, list):
        return [_masked(item, keys) for item in value]
    return mask(value, keys) if isinstance(value, str) else value
