"""Whatever a job's steps hold, encoding each once gives the bytes of encoding them all anew."""

import asyncio
import random
from contextlib import suppress
from types import SimpleNamespace

import httpx2
import pytest
from pydantic_ai import messages as wire
from pydantic_ai.direct import model_request_stream
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from hatstand.profiles.endpoints.models import WIRES, Endpoint
from hatstand.runtimes.builtin import clients
from hatstand.runtimes.builtin.bodies import THINKING_FIELDS, Body, Encoded
from tests.api.test_builtin_strict import MODELS, PIXEL

STEPS = 20
SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}}
TOOLS = [ToolDefinition(name=name, parameters_json_schema=SCHEMA, strict=False) for name in "ab"]


def step(chance, client, number, usual_field):
    parts = []
    if number > STEPS // 2 and chance.random() < 0.4:
        field = usual_field if number < STEPS - 3 else chance.choice(THINKING_FIELDS)
        signed = {"id": f"rs_{number}", "signature": "signed"}
        fields = {"id": field} if client.endpoint.wire == "chat" else signed
        parts.append(wire.ThinkingPart("Hm.", provider_name=client.model.system, **fields))
    ids = [
        client.call_id(f"call{number}x{n}") for n in range(chance.choice([0, 0, 2, 12] + [1] * 6))
    ]
    if not ids or chance.random() < 0.4:
        parts.append(wire.TextPart("Café <|im_end|>"))
    parts += [wire.ToolCallPart("b", {"path": "."}, each) for each in ids]
    image = ["Seen:", wire.BinaryContent(PIXEL, media_type="image/png")]
    results = [wire.ToolReturnPart("b", image if chance.random() < 0.06 else "ok", i) for i in ids]
    answer = wire.ModelResponse(parts, provider_name=client.model.system)
    return [answer, wire.ModelRequest(results or [wire.UserPromptPart("More.")])]


async def send(client, rules, history, earlier):
    instructions = [wire.InstructionPart(rules), wire.InstructionPart("Noon.", dynamic=True)]
    body = Body(client.dialect, instructions, history, TOOLS, earlier)
    parameters = ModelRequestParameters(function_tools=body.tools, instruction_parts=instructions)
    options = {"model_settings": client.settings, "model_request_parameters": parameters}
    with body.sending(), suppress(ModelHTTPError):
        async with model_request_stream(client.model, body.messages, **options):
            pass
    return body


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model[0])
def test_a_body_is_the_same_in_pieces_as_whole(model, monkeypatch):
    vendor, mode, name = model
    sent, chance = [], random.Random(vendor)
    field = chance.choice(THINKING_FIELDS)

    def refuse(request):
        sent.append((request.content, request.headers.get("anthropic-beta")))
        return httpx2.Response(400, json={"error": {"message": "Noted."}})

    monkeypatch.setattr(clients, "Transport", lambda door: httpx2.MockTransport(refuse))
    gateway = SimpleNamespace(door=lambda *_, **__: None)
    profile = SimpleNamespace(
        name="work", version="1", reasoning_effort="medium", request_timeout=9,
        model=SimpleNamespace(context_length=None),
    )  # fmt: skip
    url = "https://api.anthropic.com" if vendor == "anthropic" else "http://model.invalid/v1"
    endpoint = Endpoint(
        provider=vendor, model=name, model_id=name, base_url=url, wire=WIRES[mode],
        api_key="key", key_source=None, headers={}, context_length=None,
    )  # fmt: skip

    async def job():
        client = await clients.Clients(gateway).get(profile, endpoint)
        history, encoded, shortened = (
            [wire.ModelRequest([wire.UserPromptPart("Go.")])],
            Encoded(),
            0,
        )
        for number in range(STEPS):
            history = history + step(chance, client, number, field)
            rules = "Be brief." if number < STEPS - 2 else "Be kind."
            body = await send(client, rules, history, encoded)
            await send(client, rules, history, Encoded())
            assert len(sent) == 2 * (number + 1)
            assert sent[-2] == sent[-1], number
            encoded, shortened = body.encoded, shortened + (len(body.messages) < len(history))
        return shortened

    assert asyncio.run(job()) >= 5
