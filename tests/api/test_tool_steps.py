"""How the calls of one step are run, and what is checked before each."""

import json
import re

import pytest
from pydantic_ai.messages import INVALID_JSON_KEY

from tests.support.agent import call, parts, sent, tool_names, use, write_tree
from tests.support.fake_gate import Gate
from tests.support.mcp_desk import settings

AUTO = {"tool_approval": "auto"}


@pytest.fixture
def auto(make_profile):
    return make_profile(config=AUTO)


def together(first, *others):
    """Directives for calls in one reply."""
    return first + "".join(each.replace("[tool=", "[and=", 1) for each in others)


def results(client, session):
    by_id = {part["call_id"]: part for part in parts(client, session, "tool_result")}
    return [by_id[part["id"]] for part in parts(client, session, "tool_call")]


def step(client, *calls):
    session = client.new_session(title="Step")
    assert client.ask(session, together(*calls) + "[say=Done]")["run"]["status"] == "completed"
    return results(client, session)


def test_calls_that_only_read_run_side_by_side(make_profile):
    client = make_profile(config={"mcp_servers": {"desk": settings(**AUTO)}})
    met = step(client, call("mcp_desk_meet"), call("mcp_desk_meet"))
    assert [result["failed"] for result in met] == [False, False]


def test_a_write_comes_between_the_reads_around_it(auto):
    write_tree(auto.workspace, {"a": "old"})
    read = call("read_file", path="a")
    before, _, after = step(auto, read, call("write_file", path="a", content="new"), read)
    assert (before["text"], after["text"]) == ("old", "new")


def test_the_results_of_one_step_share_a_budget(auto):
    write_tree(auto.workspace, {f"{n}.txt": "a line of text\n" * 1800 for n in range(20)})
    read = step(auto, *(call("read_file", path=f"{n}.txt") for n in range(20)))
    assert 100_000 < sum(len(result["text"]) for result in read) <= 128_000
    assert all("Read on with offset=" in result["text"] for result in read)
    assert len(use(auto, "read_file", path="0.txt")["text"]) == 27_000


def test_wrong_arguments_are_named(auto):
    assert "items.0.text" in use(auto, "todo", items=[{"status": "pending"}])["text"]
    unparsed = {INVALID_JSON_KEY: '{"path": "a'}  # As the model library reports broken JSON.
    assert "not a valid JSON object" in use(auto, "read_file", **unparsed)["text"]


def test_the_to_do_list_is_shown(auto):
    session = auto.new_session(title="Long")
    items = [{"text": "Read", "status": "completed"}, {"text": "Mend", "status": "pending"}]
    assert use(auto, "todo", session, items=items)["text"] == "1 of 2 done."
    assert auto.get(f"/sessions/{session['id']}")["todos"] == items


def test_subagents_work_at_once_and_start_none_of_their_own(auto, provider):
    gate, session = Gate(provider), auto.new_session(title="Parent")
    jobs = [call("subagent", title=name, prompt=f"[say={name} is done]{gate}") for name in "ab"]
    # Escaped, so that only the subagents follow the directives in their prompts.
    run = auto.send(session, together(*(job[0] + job[1:].replace("[", "\\u005b") for job in jobs)))
    gate.reached(2)
    gate.open()
    assert auto.finished(run)["status"] == "completed"
    assert [result["text"] for result in results(auto, session)] == ["a is done", "b is done"]
    parent, child, *_ = sent(provider, auto)
    assert tool_names(parent) - tool_names(child) == {"subagent", "schedule"}


@pytest.mark.parametrize(
    ("path", "stricter", "said"),
    [
        ("/profiles/{name}", {"disabled_toolsets": ["terminal"]}, "turned shell off"),
        ("/sessions/{id}", {"plan_mode": True}, "plan mode"),
    ],
)
def test_a_waiting_command_does_not_run_once_it_is_not_allowed(work, path, stricter, said):
    session = work.new_session(title="Strict")
    run = work.send(session, call("shell", command="touch ran"))
    item = work.approval(session)
    work.patch(path.format(name=work.name, id=session["id"]), **stricter)
    work.post(f"/approvals/{item['id']}", decision="allow")
    work.finished(run)
    assert said in results(work, session)[0]["text"] and not (work.workspace / "ran").exists()


def test_choosing_ask_first_applies_to_the_next_call(auto):
    session = auto.new_session(title="Strict")
    persona = call("memory", target="persona", content="Be brief.")
    run = auto.send(session, together(persona, call("write_file", path="a", content="")))
    item = auto.approval(session)
    auto.patch(f"/profiles/{auto.name}", tool_approval="ask")
    auto.post(f"/approvals/{item['id']}", decision="allow")
    item = auto.approval(session)
    assert item["detail"]["covers"] == "every change to a file in this workspace"
    auto.post(f"/approvals/{item['id']}", decision="deny")
    auto.finished(run)
    assert not (auto.workspace / "a").exists()


def test_changing_the_persona_always_asks(make_profile):
    client = make_profile(config=AUTO, files={"SOUL.md": "Be brief.\n"})
    session = client.new_session(title="Persona")
    run = client.send(session, call("memory", action="remove", target="persona", old_text="brief"))
    item = client.approval(session)
    assert not item["detail"]["can_remember"]
    client.post(f"/approvals/{item['id']}", decision="deny")
    client.finished(run)
    assert (client.folder / "SOUL.md").read_text() == "Be brief.\n"


def test_another_profiles_weak_secret_does_not_alter_a_file(auto, make_profile):
    make_profile(env={"SECRET_KEY": "development"})
    write_tree(auto.workspace, {"mode": "development"})
    assert use(auto, "read_file", path="mode")["text"] == "development"


def test_the_placeholder_for_a_key_is_never_written(auto):
    write_tree(auto.workspace, {"old": "a", "about": "It shows [hidden key].\nEnd"})
    assert use(auto, "write_file", path="new", content="KEY=[hidden key]")["failed"]
    assert use(auto, "edit_file", path="old", old_text="a", new_text="[hidden key]")["failed"]
    assert use(auto, "shell", command="echo '[hidden key]' > new")["failed"]
    assert not (auto.workspace / "new").exists() and (auto.workspace / "old").read_text() == "a"
    assert not use(auto, "edit_file", path="about", old_text="End", new_text="Stop")["failed"]


def test_a_closed_folder_is_listed_as_closed(auto, make_profile):
    write_tree(auto.workspace, {"theirs/secret.txt": ""})
    make_profile(config={"workspace": str(auto.workspace / "theirs")})
    for glob in ("", "*.txt"):
        listed = use(auto, "list_files", glob=glob)["text"]
        assert "theirs" in listed and "is closed" in listed and "secret.txt" not in listed


def test_a_long_curated_skill_is_listed_and_read_whole(make_profile, provider):
    description, body = (
        "Use it. " * 120 + "Last.",
        "".join(f"rule{n} " for n in range(4000)).strip(),
    )
    skill = f"---\nname: rules\ndescription: {description}\n---\n{body}"
    client = make_profile(files={"skills/.curated/rules/SKILL.md": skill})
    first, note = use(client, "load_skill", name="rules")["text"].split("\n")
    offset = int(re.search(r"offset=(\d+)", note)[1])
    assert first + use(client, "load_skill", name="rules", offset=offset)["text"] == body
    assert description in json.dumps(sent(provider, client)[0])
