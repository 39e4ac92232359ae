"""Data written by a released version opens whole. Migrate it; never rewrite a fixture."""

import json
import shutil

import pytest

from tests.support.client import Client
from tests.support.docs import ROOT

FIXTURES = ROOT / "tests/fixtures"
WRITTEN = FIXTURES / "data-folder"
REPLIES = json.loads(WRITTEN.with_suffix(".replies.json").read_text())
FORMAT_10 = FIXTURES / "format-10"


def known_part(now, then):
    """`now` without the fields that later versions have added."""
    if isinstance(now, dict) and isinstance(then, dict):
        now = now | {"event_cursor": then.get("event_cursor")}  # It starts from the clock.
        return {key: known_part(now[key], then[key]) for key in now.keys() & then.keys()}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(known_part, now, then))
    return now


def test_the_first_versions_data_folder_opens_whole_and_can_be_continued(
    start_server, provider, tmp_path
):
    server = start_server(start=False)
    shutil.copytree(WRITTEN, server.home)
    for config in server.home.glob("profiles/*/config.yaml"):
        config.write_text(config.read_text().replace("http://127.0.0.1:9/", f"{provider.url}/"))
    work = Client(server.start(), "work")

    for path, then in REPLIES.items():
        assert known_part(work.get(path), then) == then, path
    with server.database() as db:
        assert db.execute("SELECT total(requests) FROM usage").fetchone()[0] == 7

    chat = REPLIES["/sessions"]["sessions"][0]
    file = work.messages(chat)[0]["parts"][1]
    stored = work.request("GET", f"/sessions/{chat['id']}/attachments/{file['id']}")
    assert stored.content == b"item,cost\ntea,3\n"
    work.patch(f"/sessions/{chat['id']}", workspace=str(tmp_path))
    assert work.ask(chat, "go on")["message"]["text"] == "echo: go on"
    [request] = provider.requests(work)
    assert request["key"] == "key-of-work"
    assert "Read this" in str(request["body"]["messages"])


def open_format_10(server, provider, source):
    if source == "backup":
        server.run("restore", FORMAT_10 / "backup.tar.gz", check=True)
    else:
        shutil.copytree(FORMAT_10 / "data-folder", server.home)
    for config in server.home.glob("*/*/config.yaml"):
        config.write_text(config.read_text().replace("http://127.0.0.1:9/", f"{provider.url}/"))
    return Client(server.start(), "work")


def found(client, word):
    return [each["title"] for each in client.get("/search", q=word, scope="profile")["results"]]


@pytest.mark.parametrize("source", ["folder", "backup"])
def test_format_10_opens_whole_with_its_deleted_profiles(source, start_server, provider, tmp_path):
    """There, `acme` is deleted, and so is a first `work` whose name a second one has taken."""
    server = start_server(start=False)
    work = open_format_10(server, provider, source)
    replies = (FORMAT_10 / "replies.json").read_text()
    moved = "" if source == "backup" else "profiles/"  # A restore moves stored paths too.
    replies = replies.replace(f"/home/user/data/{moved}", f"{server.home}/{moved}")
    for path, then in json.loads(replies).items():
        assert known_part(work.get(path), then) == then, path
    with server.database() as db:
        assert db.execute("SELECT total(requests) FROM usage").fetchone()[0] == 7
        assert db.execute("PRAGMA foreign_key_check").fetchall() == []
    assert work.get("/data")["deleted_profiles"] == ["acme", "work-deleted"]

    assert found(work, "narwhal") == []
    for name, word in (("work-deleted", "narwhal"), ("acme", "heron")):
        work.post(f"/profiles/{name}/restore")
        restored = Client(server, name)
        assert found(restored, word) == found(restored, f"{word} figures") == [f"The {word} report"]
        assert [job["paused"] for job in restored.get("/schedules")["schedules"]] == [True]
    work.post("/profiles/acme/erase", confirm="acme")
    assert work.get("/search", q="heron")["results"] == []

    chat = work.get("/sessions")["sessions"][0]
    work.patch(f"/sessions/{chat['id']}", workspace=str(tmp_path))
    assert work.ask(chat, "go on")["message"]["text"] == "echo: go on"


def test_a_profile_archive_of_the_first_format_imports_whole(start_server):
    server = start_server(start=False)
    server.run("import", "profile", FORMAT_10 / "work.zip", check=True)
    work = Client(server.start(), "work")
    [project], [job] = work.get("/projects")["projects"], work.get("/schedules")["schedules"]
    chat, *others = work.get("/sessions")["sessions"]
    assert (job["name"], chat["project_id"], len(others)) == ("Briefing", project["id"], 2)
    assert [len(each["branches"]) for each in work.messages(chat)] == [0, 0, 2, 0]
