"""One streamed request to one model."""

import asyncio
import itertools
import uuid
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic_ai import messages as wire
from pydantic_ai.direct import model_request_stream
from pydantic_ai.models import ModelRequestParameters, StreamedResponse
from pydantic_ai.tools import ToolDefinition
from pydantic_ai.usage import RequestUsage

from hatstand.errors import HatstandError
from hatstand.profiles.profile import Profile
from hatstand.runtimes.builtin import failures, prices, sizes
from hatstand.runtimes.builtin.bodies import Body, Encoded
from hatstand.runtimes.builtin.clients import Client
from hatstand.runtimes.builtin.failures import RequestFailed
from hatstand.runtimes.builtin.history import Reader
from hatstand.runtimes.protocol import Host, Usage
from hatstand.runtimes.tools.tool import Call

TIMEOUTS_IN_A_REQUEST = 12  # However lively it is, a request ends after so many `request_timeout`s.
EXPECTED_OUTPUT = 2000  # Tokens, for the budget's sake, until the real figure is known.
EVENTS_AT_A_TIME = 8  # One read can bring thousands, and other agents share the loop.
END_OF_THOUGHTS = "</think>"
# Finish reasons outside OpenAI's list, in lower case.
FINISHES = {
    **dict.fromkeys(("eos", "eos_token", "end_turn", "stop", "stop_sequence", "tool_use"), "stop"),
    **dict.fromkeys(("max_tokens", "model_length", "pause_turn"), "length"),
    **dict.fromkeys(("safety", "recitation", "prohibited_content"), "content_filter"),
    **dict.fromkeys(
        (
            "error",
            "abort",
            "network_error",
            "insufficient_system_resource",
            "malformed_function_call",
        ),
        "error",
    ),
}


class Listener:
    """Gathers the text of a reply, and ends the request once it has `longest` characters."""

    def __init__(self, longest: int | None = None) -> None:
        self.pieces: list[str] = []
        self.length, self.longest = 0, longest
        self.heard = False
        self.only_text = True

    def text(self, delta: str, replay: dict[str, Any] | None = None) -> None:
        self.heard = True
        self.pieces.append(delta)
        self.length += len(delta)

    def thought(self, delta: str, replay: dict[str, Any] | None = None) -> None:
        self.heard, self.only_text = True, False

    def call_began(self, call_id: str, name: str) -> None:
        self.heard, self.only_text = True, False

    def retract(self) -> None:
        self.pieces, self.length = [], 0


class Presenter(Listener):
    """Shows the reply as it arrives."""

    def __init__(self, host: Host) -> None:
        super().__init__()
        self._host = host

    def text(self, delta: str, replay: dict[str, Any] | None = None) -> None:
        super().text(delta)
        self._host.text(delta, replay)

    def thought(self, delta: str, replay: dict[str, Any] | None = None) -> None:
        super().thought(delta)
        self._host.reasoning(delta, replay)

    def call_began(self, call_id: str, name: str) -> None:
        super().call_began(call_id, name)
        self._host.tool_call(call_id, name, {}, "", pending=True)

    def retract(self) -> None:
        super().retract()
        self._host.retract()


@dataclass(frozen=True)
class Reply:
    text: str
    calls: list[Call]
    usage: Usage
    finish: str  # stop, length, content_filter, or a reason that we do not know, as it was given.
    response: wire.ModelResponse


@dataclass(kw_only=True)
class Request:
    profile: Profile
    client: Client
    instructions: Sequence[wire.InstructionPart]
    messages: list[wire.ModelMessage]
    estimated_tokens: int
    on_usage: Callable[[Usage], None]
    reader: Reader | None = None  # Without one, nothing is kept for a later request.
    tools: Sequence[ToolDefinition] = ()
    has_media: bool = False
    earlier_call_ids: Collection[str] = ()
    encoded: Encoded = field(default_factory=Encoded)  # Grows once this request is answered.
    _call_ids: dict[int, str] = field(default_factory=dict)

    def expected(self) -> Usage:
        tokens = RequestUsage(input_tokens=self.estimated_tokens, output_tokens=EXPECTED_OUTPUT)
        return prices.usage_of(self.profile, self.client.endpoint, tokens)

    async def send(self, listener: Listener) -> Reply:
        """Raises `RequestFailed`. What was used is reported however the request ends."""
        body = Body(self.client.dialect, self.instructions, self.messages, self.tools, self.encoded)
        with body.sending():
            reply = await self._exchange(body, listener)
        self.encoded = body.encoded
        return reply

    async def _exchange(self, body: Body, listener: Listener) -> Reply:
        seconds = self.client.timeout
        parameters = ModelRequestParameters(
            function_tools=body.tools, instruction_parts=list(self.instructions)
        )
        try:
            async with (
                asyncio.timeout(seconds * TIMEOUTS_IN_A_REQUEST) as whole,
                asyncio.timeout(seconds) as silence,
                model_request_stream(
                    self.client.model,
                    body.messages,
                    model_settings=self.client.settings,
                    model_request_parameters=parameters,
                ) as stream,
            ):
                try:
                    is_whole = await self._listen(stream, listener, silence)
                finally:
                    response = stream.get()
                    usage = self._usage(response)
                    if listener.heard or response.usage.input_tokens:
                        self.on_usage(usage)
        except HatstandError:
            raise
        except Exception as error:
            if whole.expired():
                how = f"was still answering after {seconds * TIMEOUTS_IN_A_REQUEST:g} seconds"
                raise failures.timed_out(self.client, how, "unavailable") from error
            if silence.expired():
                how = f"wrote nothing for {seconds:g} seconds"
                raise failures.timed_out(self.client, how, "silent") from error
            raise failures.explain(
                error,
                self.client,
                self.profile,
                sent_media=self.has_media,
                was_answering=listener.heard,
            ) from error
        finish = self._finish(response) if is_whole else "stop"
        calls = [
            self._call(call_id, part, cut_off=finish == "length")
            for call_id, part in zip(self._call_ids.values(), response.tool_calls, strict=False)
        ]
        return Reply("".join(listener.pieces), calls, usage, finish, response)

    async def _listen(
        self, stream: StreamedResponse, listener: Listener, silence: asyncio.Timeout
    ) -> bool:
        """Returns False if the listener had enough before the end."""
        now = asyncio.get_running_loop().time
        events = itertools.count(1)
        async for event in stream:
            if next(events) % EVENTS_AT_A_TIME == 0:
                await asyncio.sleep(0)
            is_progress = True
            match event:
                case wire.PartDeltaEvent(delta=wire.TextPartDelta(content_delta=text)):
                    is_progress = bool(text)
                    self._text(text, listener)
                case wire.PartStartEvent(part=wire.TextPart(content=text)):
                    self._text(text, listener)
                case wire.PartEndEvent(part=wire.TextPart() as part):
                    if (part.provider_details or {}).get("phase"):
                        listener.text("", self._replay(part))
                case wire.PartDeltaEvent(delta=wire.ThinkingPartDelta(content_delta=thought)):
                    is_progress = bool(thought)
                    listener.thought(thought or "")
                case wire.PartStartEvent(part=wire.ThinkingPart(content=text)):
                    listener.thought(text)
                case wire.PartEndEvent(part=wire.ThinkingPart() as thinking):
                    listener.thought("", self._replay(thinking))
                case wire.PartStartEvent(part=wire.ToolCallPart() as call):
                    listener.call_began(self._call_id(event.index, call), call.tool_name)
                case wire.PartDeltaEvent(delta=wire.ToolCallPartDelta(args_delta=arguments)):
                    is_progress = bool(arguments)
            # Moved a little further than needed, which saves a new timer for each token.
            if is_progress and (silence.when() or 0) < now() + self.client.timeout:
                silence.reschedule(now() + self.client.timeout * 1.02)
            if listener.longest is not None and listener.length >= listener.longest:
                return False
        return True

    def _text(self, delta: str, listener: Listener) -> None:
        """A local model's template may open the thoughts, so that only their end is marked."""
        if not listener.pieces and not listener.only_text:
            delta = delta.lstrip("\n")
        if not delta:
            return
        may_be_thoughts = listener.only_text and self.client.endpoint.wire == "chat"
        if may_be_thoughts and ">" in delta and (split := _split_thoughts(listener.pieces, delta)):
            listener.retract()
            listener.thought(split[0])
            self._text(split[1], listener)
        else:
            listener.text(delta)

    def _finish(self, response: wire.ModelResponse) -> str:
        given = str((response.provider_details or {}).get("finish_reason") or "")
        finish = response.finish_reason or FINISHES.get(given.lower(), given)
        if not finish:
            raise failures.cut_connection(self.client)
        if finish == "error":
            cause = f"{self.client.endpoint.model} broke off its answer ({given or finish})."
            raise RequestFailed(cause, failures.WAIT, "passing")
        return "stop" if finish == "tool_call" else finish

    def _call(self, call_id: str, part: wire.ToolCallPart, *, cut_off: bool) -> Call:
        arguments = part.args_as_dict()
        if cut_off and wire.INVALID_JSON_KEY in arguments:
            arguments = {}
        replay = self._replay(part) if part.provider_details or part.id else None
        return Call(call_id, part.tool_name, arguments, replay, cut_off=cut_off)

    def _call_id(self, index: int, call: wire.ToolCallPart) -> str:
        """Some servers use one id again and again, and Anthropic refuses such a history."""
        if index not in self._call_ids:
            given = call.tool_call_id
            is_taken = given in self._call_ids.values() or given in self.earlier_call_ids
            self._call_ids[index] = f"call_{uuid.uuid4().hex}" if is_taken else given
        return self._call_ids[index]

    def _replay(
        self, part: wire.ThinkingPart | wire.ToolCallPart | wire.TextPart
    ) -> dict[str, Any] | None:
        return self.reader.replay_of(part) if self.reader else None

    def _usage(self, response: wire.ModelResponse) -> Usage:
        """A stopped stream, and some servers, report nothing. An estimate keeps budgets honest."""
        tokens = response.usage
        if not (tokens.input_tokens and tokens.output_tokens):
            written = (
                getattr(part, "content", None) or getattr(part, "args", "")
                for part in response.parts
            )
            tokens = RequestUsage(
                input_tokens=tokens.input_tokens or self.estimated_tokens,
                output_tokens=sizes.tokens_in("".join(map(str, written))),
                cache_read_tokens=tokens.cache_read_tokens,
                cache_write_tokens=tokens.cache_write_tokens,
            )
        reported = (response.provider_details or {}).get("reported_cost")
        return prices.usage_of(self.profile, self.client.endpoint, tokens, reported)


def _split_thoughts(pieces: list[str], delta: str) -> tuple[str, str] | None:
    """The thoughts and the start of the answer, if `delta` completes the tag between them."""
    if END_OF_THOUGHTS not in "".join(pieces[-len(END_OF_THOUGHTS) :]) + delta:
        return None
    thoughts, _, answer = ("".join(pieces) + delta).partition(END_OF_THOUGHTS)
    # An answer may only speak of the tag: in code, in quotes or within a sentence.
    is_quoted = thoughts.count("```") % 2 or thoughts.endswith(("`", "'", '"', " "))
    return None if is_quoted or "<think>" in thoughts else (thoughts, answer)
