"""OpenAI's chat format, as the many servers that imitate it depart from it."""

import functools
from collections.abc import AsyncIterator
from typing import Any

from openai.types.chat import ChatCompletionChunk
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIStreamedResponse

from hatstand.runtimes.builtin.bodies import NO_REPLY, Items

CACHE_MARK = {"cache_control": {"type": "ephemeral"}}
# Google's stand-in for the signature of a call that another model made.
FOREIGN_CALL = {"google": {"thought_signature": "skip_thought_signature_validator"}}
NO_REASONING = "(none)"  # Kimi takes an empty text for a missing one.


def alternating(messages: Items) -> Items:
    """A result's images follow it in a user message, where Mistral's templates allow none."""
    amended: Items = []
    for message in messages:
        if message["role"] == "user" and amended and amended[-1]["role"] == "tool":
            amended.append({"role": "assistant", "content": NO_REPLY})
        amended.append(message)
    return amended


def with_reasoning(messages: Items) -> Items:
    """DeepSeek and Kimi want reasoning in every answer, even in one that another model wrote."""
    for message in messages:
        if message["role"] == "assistant" and not message.get("reasoning_content"):
            message["reasoning_content"] = NO_REASONING
    return messages


def with_signatures(messages: Items) -> Items:
    """Gemini wants a signature on the first call of each step."""
    for message in messages:
        if calls := message.get("tool_calls"):
            calls[0].setdefault("extra_content", FOREIGN_CALL)
    return messages


def with_cache_marks(messages: Items) -> Items:
    """Claude caches only up to a mark: the instructions, the last request's end and this one's."""
    ends = {0, len(messages) - 1}
    answers = [index for index, message in enumerate(messages) if message["role"] == "assistant"]
    ends.update(index - 1 for index in answers[-1:])
    for index, message in enumerate(messages):
        if message["role"] == "assistant":
            continue
        if isinstance(message["content"], str):  # Marked or not, so that it is sent alike later.
            message["content"] = [{"type": "text", "text": message["content"]}]
        if index in ends:
            message["content"][-1] |= CACHE_MARK
    return messages


@functools.cache
def repairing(model_class: type[OpenAIChatModel]) -> type[OpenAIChatModel]:
    class Repairing(model_class):  # type: ignore[valid-type, misc]
        @property
        def streamed_response_cls(self) -> type[OpenAIStreamedResponse]:
            return _repaired(super().streamed_response_cls)

    return Repairing


@functools.cache
def _repaired(stream_class: type[OpenAIStreamedResponse]) -> type[OpenAIStreamedResponse]:
    class Repaired(stream_class):  # type: ignore[valid-type, misc]
        async def validate_chunks(self) -> AsyncIterator[ChatCompletionChunk]:
            numbers = CallNumbers()
            async for chunk in super().validate_chunks():
                for choice in chunk.choices or ():
                    for call in (choice.delta and choice.delta.tool_calls) or ():
                        name = call.function and call.function.name
                        call.index = numbers.of(call.index, call.id, name)
                if chunk.usage and (cost := _cost(chunk.usage.model_dump())) is not None:
                    details: dict[str, Any] | None = self.provider_details
                    self.provider_details: Any = {**(details or {}), "reported_cost": cost}
                yield chunk

    return Repaired


class CallNumbers:
    """Tells the calls of a reply apart. Gemini gives them all the index 0, or none."""

    def __init__(self) -> None:
        self._open: dict[int | None, tuple[int, str | None]] = {}
        self._count = 0

    def of(self, index: int | None, call_id: str | None, name: str | None) -> int:
        known = self._open.get(index)
        if known is None or (name and call_id and call_id != known[1]):
            known = self._open[index] = self._count, call_id
            self._count += 1
        return known[0]


def _cost(usage: dict[str, Any]) -> float | None:
    """In OpenRouter's form, which other gateways copy."""
    cost = usage.get("cost")
    if not isinstance(cost, int | float) or not 0 <= cost < float("inf"):
        return None
    # With the person's own key at the vendor, `cost` is only the gateway's fee.
    details = (usage.get("is_byok") and usage.get("cost_details")) or {}
    return float(cost + (details.get("upstream_inference_cost") or 0))
