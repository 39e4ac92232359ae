import time
from zoneinfo import ZoneInfo

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hatstand.runtimes.builtin import clearing, media, notes, retries, schemas, sizes
from hatstand.runtimes.builtin.context import Context
from hatstand.runtimes.builtin.failures import RequestFailed
from hatstand.sessions.notes import NotedMessage


def message(role="assistant", parts=(), **fields):
    return NotedMessage(session_id="s", role=role, parts=list(parts), **fields)


names = st.sampled_from("abc")
fields = st.dictionaries(names, st.sampled_from([{"type": "string"}, {"type": "integer"}]))
objects = fields.flatmap(
    lambda each: st.fixed_dictionaries(
        {
            "properties": st.just(each),
            "required": st.lists(names, unique=True),
            "additionalProperties": st.just(False),
        }
    )
)


@given(
    st.sampled_from(schemas.COMBINATORS),
    st.lists(objects, min_size=1, max_size=3),
    st.dictionaries(names, st.sampled_from(["text", 1])),
)
def test_a_flattened_schema_accepts_what_its_variants_accept(combinator, variants, arguments):
    schema = {
        combinator: [{"$ref": "#/$defs/first"}, *variants[1:]],
        "$defs": {"first": variants[0]},
    }
    plain = schemas.plain_object(schema)
    assert not set(plain) & set(schemas.COMBINATORS)
    assert set(plain["properties"]) == {name for each in variants for name in each["properties"]}
    if jsonschema.Draft202012Validator(schema).is_valid(arguments):
        jsonschema.validate(arguments, plain)


def test_a_schema_that_refers_to_itself_is_flattened():
    loop = {"$ref": "#/$defs/a", "$defs": {"a": {"anyOf": [{"$ref": "#/$defs/a"}]}}}
    assert schemas.plain_object(loop)["type"] == "object"


@given(st.lists(st.lists(st.integers(1, 14 * 2**20), max_size=25), max_size=8))
def test_the_files_of_a_request_are_the_newest_that_fit(sizes_by_message):
    ids = iter(range(1000))
    kinds = {"type": "file", "name": "a", "media_type": sizes.PDF_TYPE}
    messages = [
        message("user", [{**kinds, "id": next(ids), "size": size} for size in each])
        for each in sizes_by_message
    ]
    possible = [f for each in messages for f in each.parts if f["size"] <= media.MOST_BYTES]
    shown = media.shown(messages, ())
    assert len(shown) <= media.MOST_FILES and sum(f["size"] for f in shown) <= media.MOST_BYTES
    assert shown == possible[len(possible) - len(shown) :] and bool(shown) == bool(possible)


@given(st.lists(st.integers(0, 40_000), min_size=1, max_size=30), st.integers(4000, 200_000))
def test_one_steps_results_leave_room_in_the_window(lengths, window):
    step = message(parts=[{"type": "tool_result", "text": "x" * length} for length in lengths])
    assert sizes.message_tokens(step, window) < window / 2


@pytest.mark.parametrize(
    ("age", "last", "is_due"),
    [(5, "user", False), (90, "user", True), (90, "assistant", False), (700, "assistant", True)],
)
def test_the_clock_is_told_again_once_it_is_stale(age, last, is_due):
    zone = ZoneInfo("Asia/Tokyo")
    told = message(notes=notes.due(Context(1000), {}, zone), created_at=time.time() - age)
    context = Context(1000).read([message(last, [{"type": "text", "text": "Hi"}]), told], 1000)
    assert bool(notes.due(context, {}, zone)) == is_due


@given(st.lists(st.sampled_from([10, 500, 8000, 30_000]), min_size=30, max_size=60))
def test_clearing_spares_the_newest_results_and_never_comes_twice_for_the_same(lengths):
    history = []
    for number, length in enumerate(lengths, 1):
        result = {"type": "tool_result", "call_id": "c", "text": "x" * length}
        call = {"type": "tool_call", "id": "c", "name": "shell", "arguments": {}}
        history.append(message(parts=[call, result], id=number))
        context = Context(10**6).read(clearing.applied(reversed(history)), 10**6)
        done = clearing.through(context.noted)
        if through := clearing.due(context.messages, context.tokens, done):
            assert done < through <= number - clearing.KEPT_STEPS
            assert sum(context.tokens[through:]) >= clearing.KEPT_TOKENS
            history[-1].notes = {clearing.TOPIC: str(through)}
            after = Context(10**6).read(clearing.applied(reversed(history)), 10**6)
            assert after.messages[through:] == history[through:]
            assert sum(after.tokens) < sum(context.tokens)
            assert clearing.due(after.messages, after.tokens, through) is None


def test_a_small_change_to_a_long_text_is_told_as_a_diff():
    before = "\n".join(f"- Fact {n}" for n in range(100))
    history = [
        message(id=1, notes={"memory": before}),
        message(id=2, notes={"memory": f"{before}\n- Tea"}),
    ]
    told = notes.told(history)
    assert "Tea" not in told.opening
    assert "+- Tea" in told.appended[2] and "Fact 5" not in told.appended[2]


def test_waits_grow_up_to_a_limit():
    waits = [retries.delay(RequestFailed("", "", "passing"), retry) for retry in range(1, 101)]
    assert waits[:7] == sorted(waits[:7]) and waits[0] < 1
    assert retries.LONGEST_BACKOFF / 2 < waits[-1] <= retries.LONGEST_BACKOFF
