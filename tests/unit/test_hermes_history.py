import base64
import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hatstand.hermes.transcript import convert
from hatstand.schedules import store as jobs
from hatstand.sessions import attachments, messages
from hatstand.sessions.records import Message
from tests.support.hermes import Mover, contents, session_file, turns, write, write_state

JOB = {"id": "j1", "prompt": "Report.", "schedule": {"kind": "interval", "minutes": 5}}


@pytest.fixture
def mover(tmp_path):
    return Mover(tmp_path)


def test_rows_still_in_the_log_arrive_and_the_source_gains_no_file(mover):
    write_state(mover.source / "state.db", {"cli": turns("x" * 100, "Yes.")})
    before = contents(mover.source)
    mover.run()
    assert mover.said("cli") == ["x" * 100, "Yes."]
    assert (mover.session("cli").title, mover.session("cli").profile) == ("x" * 64, "default")
    assert contents(mover.source) == before


def test_undone_rows_are_left_and_compacted_ones_kept(mover):
    rows = [
        {"role": "user", "content": "old", "active": 0, "compacted": 1},
        {"role": "user", "content": "undone", "active": 0},
        {"role": "system", "content": "stored prompt"},
        {"role": "assistant", "content": "x", "tool_calls": "{broken"},
        {"role": "user", "content": '\0json:[{"type": "text", "text": "parts"}]'},
    ]
    write_state(mover.source / "state.db", {"cli": rows})
    mover.run()
    assert mover.said("cli") == ["old", "parts"]
    assert "cannot be read" in mover.skipped["session cli"]


@pytest.mark.parametrize(
    ("stored", "fields", "result"),
    [
        (["[Workspace: /w]\nA", "other", "B", "b"], {}, ["A", "a", "B", "b"]),
        (["A", "a", "B", "b"], {"truncation_watermark": 0.0}, ["A", "a"]),
        (["Z", "z", "B", "b"], {}, ["A", "a"]),
    ],
)
def test_the_file_wins_unless_the_chat_went_on_in_a_terminal(mover, stored, fields, result):
    write_state(mover.source / "state.db", {"s": turns(*stored)})
    mover.run(session_file("s", turns("A", "a"), **fields))
    assert mover.said("s") == result


def test_a_deleted_session_does_not_return_from_the_database(mover):
    write_state(mover.source / "state.db", {"gone": turns("A", "a")})
    mover.run({"webui/sessions/_deleted_webui_sessions.json": {"ids": ["gone"]}})
    assert mover.session("gone") is None


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"null",
        b"[]",
        b'{"messages": 5}',
        b"\xff\xfe\xfd",
        b"[" * 100_000,
        b'{"session_id": "../up"}',
    ],
    ids=range(7),
)
def test_a_bad_file_is_named_and_the_rest_arrives(mover, content):
    files = {"webui/sessions/bad.json": content, "state.db": b"not a database" * 100}
    mover.run(files | session_file("good", turns("A")))
    assert {"webui/sessions/bad.json", "state.db"} <= mover.skipped.keys()
    assert mover.said("good") == ["A"]


def test_later_turns_follow_unless_the_session_went_on_here_too(mover):
    mover.run(session_file("there", turns("A", "a")) | session_file("both", turns("A", "a")))
    with mover.db.write() as tx:
        mine = Message(session_id="both", role="user", parts=[{"type": "text", "text": "mine"}])
        messages.append(tx, mover.session("both"), mine)
    longer = turns("A", "a", "B", "b")
    mover.run(session_file("there", longer) | session_file("both", longer))
    assert mover.said("there") == ["A", "a", "B", "b"]
    assert mover.said("both") == ["A", "a", "mine"]
    assert "new turns" in mover.skipped["session both"]


def test_an_id_in_two_profiles_databases_is_reported(mover):
    write(mover.source, {"profiles/clone/SOUL.md": "Clone"})
    for folder in (mover.source, mover.source / "profiles/clone"):
        write_state(folder / "state.db", {"cli": turns(folder.name)})
    mover.run()
    assert "default has one with the same id" in mover.skipped["session cli of clone"]


def test_a_session_never_joins_another_profiles_project(mover):
    listed = {"webui/projects.json": [{"project_id": "p", "name": "P", "profile": "client"}]}
    mover.run(listed | session_file("s", turns("A"), profile="work", project_id="p"))
    assert mover.session("s").project_id is None


def test_numbers_in_quotes_are_read_as_numbers(mover):
    job = JOB | {"schedule": {"kind": "interval", "minutes": "90"}, "repeat": {"times": "2"}}
    mover.run({"cron/jobs.json": [job]} | session_file("s", turns("A"), created_at="1600000000.5"))
    [saved] = jobs.of_profile(mover.db.read(), "default")
    assert (saved.timing.minutes, saved.runs_left) == (90, 2)
    assert mover.session("s").created_at == 1600000000.5


def test_a_time_in_milliseconds_is_read_as_such(mover):
    mover.run(session_file("s", turns("A"), created_at=1_700_000_000_500))
    assert mover.session("s").created_at == 1_700_000_000.5


def test_history_of_a_profile_hermes_lost_never_joins_a_namesake(mover):
    write(mover.home, {"profiles/acme/.env": "K=mine"})
    mover.run(session_file("s", turns("A"), profile="acme"))
    assert mover.session("s").profile == "acme-hermes"


def test_attachments_come_from_the_workspace_or_the_message_and_nowhere_else(mover, tmp_path):
    write(tmp_path, {"workspace/list.txt": "oats", "private.txt": "private"})
    listed = ["list.txt", {"name": "private.txt", "path": str(tmp_path / "private.txt")}]
    image = {"url": f"data:image/png;base64,{base64.b64encode(b'pixels').decode()}"}
    said = [
        {"role": "user", "content": "See", "attachments": [*listed, "../private.txt"]},
        {"role": "user", "content": [{"type": "image_url", "image_url": image}]},
    ]
    mover.run(session_file("s", said, workspace=str(tmp_path / "workspace")))
    files = [part for each in mover.messages("s") for part in each.parts if part["type"] == "file"]
    found = {
        file["name"]: attachments.path(mover.home, "s", file["id"]).read_text() for file in files
    }
    assert found == {"list.txt": "oats", "image.png": "pixels"}
    assert "attachment private.txt of session s" in mover.skipped


def test_memory_does_not_grow_with_the_home(mover, monkeypatch):
    monkeypatch.setattr("hatstand.hermes.history.BATCH_MESSAGES", 20)

    def peak(ids):
        for number in ids:
            write(mover.source, session_file(f"s{number}", turns("word " * 400, "word " * 400)))
        tracemalloc.start()
        mover.run()
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(range(40)) * 2 > peak(range(40, 440))


VALUES = st.recursive(
    st.none()
    | st.integers()
    | st.floats()
    | st.text(st.characters(exclude_categories=()), max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["id", "function", "name", "arguments", "text", "path", "image_url"]),
            inner,
        )
    ),
    max_leaves=8,
)
KEYS = ("content", "tool_calls", "tool_call_id", "timestamp", "attachments", "reasoning")
ENTRIES = st.fixed_dictionaries(
    {"role": st.sampled_from(["user", "assistant", "tool"])}, optional=dict.fromkeys(KEYS, VALUES)
)


@given(st.lists(ENTRIES | VALUES, max_size=6))
def test_any_messages_convert_to_storable_ones_with_each_result_beside_its_call(entries):
    for message in convert(entries, "s", 1.0, None).messages:
        json.dumps(message.parts, allow_nan=False, ensure_ascii=False).encode()
        calls = {part["id"] for part in message.parts if part["type"] == "tool_call"}
        assert {part["call_id"] for part in message.parts if "call_id" in part} <= calls
