"""A client's folders, how a profile comes to join one, and exporting and erasing it whole."""

import io
import json
from zipfile import ZipFile

import pytest

from tests.api.test_sharing import HOURLY
from tests.support.board import PAUSE, Repository, make_task, make_workflow, step
from tests.support.clients import Invited, assert_names_both, edit_by_hand
from tests.support.clients import profiles_of_a_client as team
from tests.support.server import unique
from tests.support.waiting import until
from tests.whole.test_stored_data import open_format_10


def test_no_route_gives_a_folder_to_another_client(make_profile, home, tmp_path):
    [ours], [theirs] = team(make_profile, "acme", 1), team(make_profile, "globex", 1)
    repository = Repository(tmp_path / "unlisted").path
    worktree = make_task(theirs, step("Do", auto="Go"), repository=str(repository)).rests()
    (link := tmp_path / "link").symlink_to(theirs.workspace)
    (inside := theirs.workspace / "src").mkdir()
    task = {"title": "Look", "workflow_id": make_workflow(ours, step("Todo"))["id"]}
    session, profile = f"/sessions/{ours.new_session()['id']}", f"/profiles/{ours.name}"
    for folder in map(str, (theirs.workspace, inside, link, repository, worktree["worktree"])):
        for method, path, body in (
            ("POST", "/sessions", {"workspace": folder}),
            ("PATCH", session, {"workspace": folder}),
            ("POST", "/workspaces", {"path": folder}),
            ("POST", "/schedules", {**HOURLY, "workspace": folder}),
            ("POST", "/tasks", {**task, "workspace": folder}),
            ("POST", "/tasks", {**task, "repository": folder}),
            ("PATCH", profile, {"workspace": folder}),
            ("PATCH", profile, {"sandbox": {"read_only": [folder]}}),
            ("POST", "/profiles", {"name": "new", "client": ours.client, "workspace": folder}),
        ):
            refusal = ours.refusal(method, f"{path}?confirm=share_folder", **body)
            assert_names_both(refusal, ours, theirs)
    for giver, taker in ((theirs, home), (home, theirs)):
        path = "/workspaces?confirm=share_folder"
        assert taker.refusal("POST", path, path=str(giver.workspace))[1]["code"] == "other_client"
    ours.delete(profile)
    refusal = theirs.refusal("POST", "/sessions", workspace=str(ours.workspace))
    assert_names_both(refusal, ours, theirs)


def test_a_folder_written_into_another_clients_settings_stays_closed(make_profile, provider):
    [ours], [theirs] = team(make_profile, "acme", 1), team(make_profile, "globex", 1)
    (inside := theirs.workspace / "src").mkdir()
    path, guest = f"/sessions/{ours.new_session()['id']}", Invited(ours, "work")
    for settings in (
        {"sandbox": {"read_only": [str(theirs.workspace)]}},
        {"sandbox": {}, "workspace": str(inside)},
        {"workspace": str(theirs.workspace)},
    ):
        edit_by_hand(ours, **settings)
        assert_names_both(ours.refusal("POST", f"{path}/messages", text="Look"), ours, theirs)
    status, error = guest.refusal("GET", f"/sessions/{guest.new_session()['id']}/files")
    assert status == 409 and theirs.client not in str(error)
    task = make_task(ours, step("Do", auto="Go"))
    assert "another client" in until(lambda: task["hold"])["message"]
    assert provider.requests(ours) == []
    ours.patch(f"/profiles/{ours.name}", workspace=str(ours.workspace))
    for each in (ours, theirs):
        assert each.ask(each.new_session(), "Look")["run"]["status"] == "completed"


def test_profiles_that_share_a_folder_change_client_together(work, home):
    work.post("/workspaces?confirm=share_folder", path=str(home.workspace))
    client = unique("acme")
    for one in (work, home):
        status, error = work.refusal("PATCH", f"/profiles/{one.name}", client=client)
        assert (status, error["code"], list(error["fields"])) == (409, "other_client", ["client"])
    assert work.refusal("PATCH", "/clients", profiles={work.name: client, home.name: "x"})[0] == 409
    assert work.refusal("PATCH", "/clients", profiles={work.name: "a/b"})[0] == 422
    listed = work.patch("/clients", profiles={work.name: client, home.name: client.upper()})
    both = {"name": client, "profiles": [home.name, work.name], "deleted_profiles": []}
    assert both in listed["clients"]


def test_a_session_without_a_profile_does_not_run_in_another_clients_folder(
    make_profile, server, provider, request
):
    [ours], [theirs] = team(make_profile, "acme", 1), team(make_profile, "globex", 1)
    session = theirs.new_session()
    # It would show in the lists of every later test.
    request.addfinalizer(lambda: theirs.delete(f"/sessions/{session['id']}"))
    with server.database() as db:
        db.execute("UPDATE sessions SET profile_id = NULL WHERE id = ?", (session["id"],))
    assert "another client" in ours.ask(session, "List the files")["run"]["error"]
    assert provider.requests(ours) == []
    assert theirs.ask(session, "List the files")["run"]["status"] == "completed"


def test_a_turn_ends_when_its_profile_changes_client(make_profile, provider):
    [ours] = team(make_profile, "acme", 1)
    run = ours.send(session := ours.new_session(), PAUSE)
    item = ours.approval(session)
    edit_by_hand(ours, client=unique("globex"))
    ours.post(f"/approvals/{item['id']}", decision="allow")
    assert ours.finished(run)["error_field"] == "client"
    assert len(provider.requests(ours)) == 1


def test_a_clone_joins_a_client_only_when_told_to(make_profile):
    [ours] = team(make_profile, "acme", 1)
    path, name = f"/profiles/{ours.name}/clone", unique("clone")
    assert ours.refusal("POST", path, name=name)[1]["question"] == "join_client"
    for part in ("memory", "folder", "schedules"):
        body = {"name": name, "client": "globex", part: True}
        assert ours.refusal("POST", f"{path}?confirm=share_folder", **body)[1]["code"] == (
            "other_client"
        )
    joined = ours.post(f"{path}?confirm=join_client", name=name)
    own = ours.post(path, name=unique("clone"), client=None)
    assert (joined["client"], own["client"]) == (ours.client, None)
    for clone in (joined, own):
        ours.delete(f"/profiles/{clone['name']}")


def test_the_upgrade_asks_about_clients_until_it_is_answered(start_server, provider):
    work = open_format_10(start_server(start=False), provider, "backup")
    assert work.post("/profile/switch", name="work")["asks_about_clients"]
    work.patch("/clients", profiles={})
    assert not work.post("/profile/switch", name="work")["asks_about_clients"]


@pytest.fixture
def two_clients(start_server, make_profile):
    server = start_server()

    def make(name, config):
        return make_profile(name, config, server=server)

    return team(make, "acme", 3), team(make, "globex", 1)[0]


def test_a_client_is_exported_and_erased_as_a_whole(two_clients):
    acme, globex = two_clients
    client, guest, other = acme[0].client, Invited(acme[0], "view"), Invited(globex, "view")
    for each in (*acme, globex):
        each.ask(each.new_session(), f"Plans of {each.client}")
    task = make_task(acme[0], step("Do", acme[1], auto="Go")).rests()
    acme[0].post(f"{task.path}/comments", text="Good")
    make_task(globex, step("Do"))

    outer = ZipFile(io.BytesIO(globex.request("GET", f"/clients/{client}/export").content))
    assert {*outer.namelist()} == {"tasks.jsonl", *(f"hatstand-{e.name}.zip" for e in acme)}
    [exported] = map(json.loads, outer.read("tasks.jsonl").splitlines())
    assert (exported["id"], exported["history"][-1]["detail"]["message"]) == (task.id, "Good")
    packed, as_zip = outer.read(f"hatstand-{acme[2].name}.zip"), {"Content-Type": "application/zip"}
    arrived = globex.request("POST", "/imports/profile", as_zip, data=packed).json()
    assert f"the client {client}" in arrived["notes"][0]
    assert not globex.get(f"/profiles/{arrived['profile']}")["enabled"]

    globex.delete(f"/profiles/{acme[2].name}")
    erase = f"/clients/{client}/erase"
    assert globex.refusal("GET", f"/clients/{client}/export")[0] == 409
    assert globex.refusal("POST", erase, confirm="other")[0] == 422
    run = acme[1].send(busy := acme[1].new_session(), PAUSE)
    acme[1].approval(busy)
    assert globex.refusal("POST", erase, confirm=client)[0] == 409
    assert len(guest.get("/profiles")["profiles"]) == 2
    acme[1].post(f"/sessions/{busy['id']}/cancel")
    acme[1].finished(run)

    assert globex.post(erase, confirm=client)["sessions"] == 6
    assert guest.refusal("GET", "/profiles")[0] == 401
    assert [each["name"] for each in globex.get("/clients")["clients"]] == [globex.client]
    assert (len(other.get("/sessions")["sessions"]), len(other.get("/tasks")["tasks"])) == (1, 1)
    files = (path for path in globex.server.home.rglob("*") if path.is_file())
    assert [path for path in files if b"acme" in path.read_bytes()] == []
