"""Reads the tokens that a provider reports: Chat Completions, Responses or Anthropic's Messages."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import orjson

from hatstand.loose_json import mapping, mappings

CHARACTERS_PER_TOKEN = 4
# The reasons for which an answer stops before the model has finished, on any of the three wires.
CUT_OFF = {"length", "max_tokens", "max_output_tokens", "content_filter", "error"}


@dataclass(frozen=True, kw_only=True)
class Tokens:
    model: str  # As the request named it.
    input: int  # The cached ones included.
    output: int
    cache_read: int = 0
    cache_write: int = 0


class Meter:
    """One request's. Give it the reply's lines if that is a stream, or else its whole body."""

    def __init__(self, model: str, request_bytes: int) -> None:
        self._model, self._request_bytes = model, request_bytes
        self._counts: dict[str, int] = {}
        self._answer_characters = 0
        self.ending: str | None = None  # Why the answer ended, once the provider has said.

    def read_line(self, line: bytes) -> None:
        if line.startswith(b"data:"):
            self.read(line[5:])
            if line[5:].strip() == b"[DONE]":
                self.ending = self.ending or "stop"

    def read(self, body: bytes) -> None:
        with suppress(orjson.JSONDecodeError):
            event = mapping(orjson.loads(body))
            for holder in (event, mapping(event, "message"), mapping(event, "response")):
                self._note(mapping(holder, "usage"))
            self.ending = _ending(event) or self.ending
            self._answer_characters += _characters(
                [event.get(key) for key in ("choices", "delta", "content", "output")]
            )

    def _note(self, usage: dict[str, Any]) -> None:
        """Every wire reports running totals, so the largest holds."""
        details = mapping(usage.get("prompt_tokens_details") or usage.get("input_tokens_details"))
        for name, count in (usage | {"cached": details.get("cached_tokens")}).items():
            if isinstance(count, int) and 0 < count < 2**40:
                self._counts[name] = max(count, self._counts.get(name, 0))

    def tokens(self, *, is_whole: bool) -> Tokens:
        """What was not reported is estimated, so that hanging up early does not dodge a budget."""

        def count(*names: str) -> int:
            return max(self._counts.get(name, 0) for name in names)

        # Anthropic leaves cached tokens out of `input_tokens`; the others include them.
        read, written = count("cache_read_input_tokens"), count("cache_creation_input_tokens")
        given = count("prompt_tokens") or count("input_tokens") + read + written
        output = count("completion_tokens", "output_tokens")
        if not (output and is_whole):
            output = max(output, self._answer_characters // CHARACTERS_PER_TOKEN)
        return Tokens(
            model=self._model,
            input=given or self._request_bytes // CHARACTERS_PER_TOKEN,
            output=output,
            cache_read=read or count("cached"),
            cache_write=written,
        )


def _ending(event: dict[str, Any]) -> str | None:
    choices, response = mappings(event.get("choices")), mapping(event, "response") or event
    reasons = [
        response.get("error") and "error",
        choices and choices[0].get("finish_reason"),
        (mapping(event, "delta") or event).get("stop_reason"),
        mapping(response, "incomplete_details").get("reason"),
        response.get("status") == "completed" and "stop",
    ]
    return next((reason for reason in reasons if reason and isinstance(reason, str)), None)


def _characters(value: object) -> int:
    if isinstance(value, dict):
        return sum(_characters(item) for key, item in value.items() if key != "type")
    if isinstance(value, list):
        return sum(map(_characters, value))
    return len(value) if isinstance(value, str) else 0
