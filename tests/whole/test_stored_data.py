"""Data written by version 0.1.0 opens whole. Migrate it; never rewrite the fixture."""

import json
import shutil
import sqlite3
from contextlib import closing

from tests.support.client import Client
from tests.support.docs import ROOT

WRITTEN = ROOT / "tests/fixtures/data-folder"
REPLIES = json.loads(WRITTEN.with_suffix(".replies.json").read_text())


def known_part(now, then):
    """`now` without the fields that later versions have added."""
    if isinstance(now, dict) and isinstance(then, dict):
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
    with closing(sqlite3.connect(server.home / "hatstand.db")) as db:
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
