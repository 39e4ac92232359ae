"""Erasure and its recovery, on the real services in this process."""

import io
import itertools
import random
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest

from hatstand.archives import unpacking
from hatstand.archives.packing import pack
from hatstand.archives.reading import ProfileArchive
from hatstand.board.profile_data import ERASED_TITLE
from hatstand.errors import Conflict, NotFound, StorageFailed
from hatstand.profiles.folders import workspaces
from hatstand.profiles.lifecycle import Lifecycle
from hatstand.profiles.settings import editing
from hatstand.runs import activity
from hatstand.sessions import attachments, messages, search, store
from hatstand.sessions.records import Message, Session
from hatstand.storage import profile_rows, purge
from hatstand.storage.database import Database
from tests.support.board import NEXT, step
from tests.support.board_stage import Stage
from tests.support.hermes import contents, write
from tests.support.waiting import until

WORD = "zzconfidential"


@pytest.fixture
def stage(tmp_path):
    stage = Stage(tmp_path)
    yield stage
    stage.close()


def traces(home):
    mark = WORD[2:].encode()
    return [name for name, content in contents(home).items() if content and mark in content]


def say(tx, profile, text):
    session = Session(title=text[:30], profile=profile, workspace=None, model=None, provider=None)
    message = Message(session_id="", role="user", parts=[{"type": "text", "text": text}])
    messages.append_many(tx, store.insert(tx, session), [message])
    return session, message


def recovered(services):
    services.recover()
    until(lambda: not services.lifecycle.being_erased() and not any(services.home.glob("trash/*")))
    with services.lifecycle.busy:
        pass


def erase(stage, name):
    stage.services.lifecycle.begin_erasing(name)
    stage.services.lifecycle.finish_erasing()


def profiles_with_history(stage):
    return sorted(
        row[0] for row in stage.rows(f"SELECT DISTINCT {profile_rows.PROFILE} FROM sessions")
    )


def test_purging_clears_the_places_that_growing_messages_moved_out_of(tmp_path, monkeypatch):
    monkeypatch.setattr(purge, "MERGE_PAGES", 8)
    monkeypatch.setattr(purge, "SCRUB_PAGES", 20)
    db, dice = Database(tmp_path), random.Random(0)
    with db.write() as tx:
        words = dice.choices([WORD, "ordinary"], k=400)
        said = [say(tx, word, f"{word} " * dice.randint(1, 20)) for word in words]
        for session, message in dice.choices(said, k=1000):
            message.parts[0]["text"] += f" {session.profile}" * dice.randrange(10)
            messages.save(tx, session, message)
        for session, _ in said:
            if session.profile == WORD:
                store.erase(tx, session.id)
        tx.execute("DELETE FROM profiles WHERE name = ?", (WORD,))
    stop, added = threading.Event(), []

    def keep_writing():
        while not stop.is_set():
            with db.write() as tx:
                added.append(say(tx, "ordinary", "meanwhile")[0].id)

    writer = threading.Thread(target=keep_writing)
    writer.start()
    try:
        purge.purge(db)
    finally:
        stop.set()
        writer.join()
    assert traces(tmp_path) == []
    assert [tuple(row) for row in db.read().execute("PRAGMA integrity_check")] == [("ok",)]
    db.read().execute("INSERT INTO search_messages (search_messages) VALUES ('integrity-check')")
    assert len(search.find(db.read(), "meanwhile", limit=10**6).results) == len(added) > 0


@pytest.mark.parametrize("kept", [0, 2000])
def test_purging_clears_the_index_however_its_segments_lie(tmp_path, monkeypatch, kept):
    """A large deletion draws all segments to the lowest level, where a merge keeps its words."""
    monkeypatch.setattr(purge, "MERGE_PAGES", 8)
    db = Database(tmp_path)

    def index(rowid, word, count):
        words = " ".join(f"{number}{word}" for number in range(count))
        db.read().execute("INSERT INTO task_search (rowid, words) VALUES (?, ?)", (rowid, words))

    for rowid in (1, 2):
        index(rowid, "ordinary", kept + 1)
    db.read().execute("INSERT INTO task_search (task_search) VALUES ('optimize')")
    for rowid in (3, 4):
        index(rowid, "ordinary", 1)
        db.read().execute("INSERT INTO task_search (task_search) VALUES ('optimize')")
    index(5, WORD, 8000)
    db.read().execute("DELETE FROM task_search WHERE rowid = 5")
    purge.purge(db)
    assert traces(tmp_path) == []


def test_purging_clears_what_another_program_deleted_and_changes_nothing_else(tmp_path):
    """Most builds of SQLite leave deleted rows in place, on free pages and between other rows."""
    db, dice = Database(tmp_path), random.Random(0)
    with closing(sqlite3.connect(db.path, isolation_level=None)) as other:
        other.executescript("PRAGMA secure_delete = OFF; CREATE TABLE t (text); BEGIN")
        for word in dice.choices([WORD, "\rordinary"], k=1500):  # As a b-tree page begins.
            other.execute("INSERT INTO t VALUES (?)", (word * dice.choice([3, 30, 1000]),))
        other.executescript(f"CREATE INDEX i ON t (text); DELETE FROM t WHERE text LIKE '{WORD}%'")
        kept = other.execute("SELECT * FROM t").fetchall()
        other.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        assert traces(tmp_path) == ["hatstand.db"]
        purge.purge(db)
        assert traces(tmp_path) == []
        assert other.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert other.execute("SELECT * FROM t").fetchall() == kept


def test_a_page_that_was_read_while_it_was_purged_brings_nothing_back(tmp_path, monkeypatch):
    db, scrub = Database(tmp_path), purge.scrub.scrub
    with closing(sqlite3.connect(db.path, isolation_level=None)) as other:
        other.executescript(
            "PRAGMA secure_delete = OFF; CREATE TABLE t (text);"
            f"INSERT INTO t VALUES ('{WORD * 9}'), ('a'); DELETE FROM t WHERE rowid = 1"
        )

        def read_first(*given):
            other.execute("SELECT * FROM t").fetchall()
            return scrub(*given)

        def write_first(own, mode, checkpoint=purge._checkpoint):
            if mode == "TRUNCATE":
                other.execute("UPDATE t SET text = 'b'")
            return checkpoint(own, mode)

        monkeypatch.setattr(purge.scrub, "scrub", read_first)
        monkeypatch.setattr(purge, "_checkpoint", write_first)
        purge.purge(db)
        assert traces(tmp_path) == []


def test_every_table_with_a_profiles_rows_says_how_they_are_erased_and_exported(stage):
    columns = stage.rows(
        "SELECT tables.name, columns.name FROM sqlite_schema AS tables,"
        " pragma_table_info(tables.name) AS columns WHERE tables.type = 'table'"
    )
    owned = {table for table, column in columns if column in ("profile", "profile_id")}
    assert owned == set(profile_rows.TABLES)
    for table in owned:
        keys = stage.rows("SELECT `from`, `table` FROM pragma_foreign_key_list(?)", table)
        assert ("profile_id", "profiles") in map(tuple, keys), table


def test_a_profile_that_a_crash_left_in_the_trash_can_be_restored(stage):
    services = stage.services
    with stage.db.write() as tx:
        say(tx, "b", "Hello")
    (services.home / "trash").mkdir()
    (services.home / "profiles/b").rename(services.home / "trash/b.20270101-000000-abcd")
    services.recover()
    assert services.lifecycle.restore("b").name == "b"
    assert profiles_with_history(stage) == ["b"]


def test_long_work_lets_a_waiting_writer_in(tmp_path):
    db, order = Database(tmp_path), []

    def write():
        with db.write():
            order.append("other")

    other = threading.Thread(target=write)
    items = itertools.takewhile(lambda _: "other" not in order, itertools.count())
    db.write_each(items, lambda tx, number: number or other.start())
    other.join()


def test_an_erasure_that_a_reader_held_up_says_so_and_is_finished_later(stage, monkeypatch):
    monkeypatch.setattr(purge, "BUSY_SECONDS", 0)
    lifecycle = stage.services.lifecycle
    with stage.db.write() as tx:
        say(tx, "b", WORD)
    with closing(sqlite3.connect(stage.db.path)) as reader:
        reader.executescript("BEGIN; SELECT * FROM messages")
        with pytest.raises(StorageFailed):
            erase(stage, "b")
    assert (lifecycle.being_erased(), "reading" in lifecycle.problem) == (["b"], True)
    erase(stage, "b")
    assert (lifecycle.being_erased(), lifecycle.problem, traces(stage.services.home)) == (
        [],
        None,
        [],
    )


@pytest.mark.parametrize("name_is_reused", [False, True])
def test_an_erasure_that_was_cut_short_resumes_at_the_next_start(
    stage, monkeypatch, name_is_reused
):
    services = stage.services
    monkeypatch.setattr(profile_rows, "ERASED_AT_ONCE", 2)
    with stage.db.write() as tx:
        say(tx, "b", WORD)
        for _ in range(5):
            activity.note(tx, "unconfined", "b", WORD)
    services.lifecycle.begin_erasing("b")
    with pytest.raises(NotFound):
        services.lifecycle.restore("b")
    if name_is_reused:
        services.lifecycle.create(editing.new_draft(services.profiles, "b", {}))
        with stage.db.write() as tx:
            say(tx, "b", "Another client")
    recovered(services)
    assert traces(services.home) == list((services.home / "trash").iterdir()) == []
    assert profiles_with_history(stage) == ["b"] * name_is_reused


def relay(stage, owner, title):
    """A task that b hands on to c, with a note."""
    first = step("One", profile="b", auto="{{task_prompt}}", then=NEXT)
    flow = stage.workflow(first, step("Two", profile="c", auto="{{task_prompt}}"))
    task = stage.board.tasks.create(owner, title=title, workflow_id=flow.id)
    stage.settle()
    [(turn, _)] = stage.turns.values()
    stage.call_tool(turn, "move_task", step="Two", note=f"Mind the {WORD}.")
    stage.end_turn(turn.session_id)
    assert WORD in stage.heard[-1]
    return task.id, next(iter(stage.turns))


def test_a_profiles_task_goes_with_it_and_others_keep_their_sessions(stage):
    task, session = relay(stage, "b", WORD)
    with pytest.raises(Conflict, match="c is at work"):
        erase(stage, "b")
    assert stage.services.profiles.find("b")
    stage.end_turn(session, "failed")
    erase(stage, "b")
    with pytest.raises(NotFound):
        stage.board.tasks.get(task)
    kept = store.get(stage.db.read(), session)
    assert (kept.title, kept.task_id) == (ERASED_TITLE, None)
    assert traces(stage.services.home) == []


def test_anothers_task_stays_without_what_the_erased_profile_handed_on(stage):
    task, session = relay(stage, "c", "Kept")
    stage.end_turn(session)
    erase(stage, "b")
    assert stage.board.tasks.get(task).title == "Kept"
    assert stage.line_up(task) == "c* waiting_for_input"
    assert traces(stage.services.home) == []


def test_the_folder_that_a_deleted_task_left_goes_with_its_profile(stage):
    flow = stage.workflow(step("One"))
    for owner, text in (("b", WORD), ("c", "Kept")):
        task = stage.board.tasks.create(owner, title="Task", workflow_id=flow.id)
        write(Path(task.workspace), {"result": text})
        stage.board.archive.delete(task.id)
    erase(stage, "b")
    assert [path.read_text() for path in stage.services.home.glob("tasks/*/result")] == ["Kept"]


@pytest.fixture
def archive(stage):
    services, file = stage.services, io.BytesIO()
    profile = services.profiles.get("b")
    workspaces.add_workspace(profile, "notes", must_exist=False)
    (profile.folder / "site").mkdir()
    editing.update(services.profiles, "b", {"workspace": str(profile.folder / "site")})
    with stage.db.write() as tx:
        session, message = say(tx, "b", "Hello")
        message.parts.append(attachments.save(tx, services.home, session.id, "a", io.BytesIO(b"a")))
        messages.save(tx, session, message)
    pack(stage.db, services.profiles, "b", file)
    return ProfileArchive(file, services.home)


@pytest.mark.parametrize("killed", [False, True])
def test_an_import_that_stops_short_leaves_nothing(stage, archive, monkeypatch, killed):
    def fail(*_, **__):
        if killed:
            patch.setattr(Lifecycle, "_erase_rows", lambda self: None)
        raise KeyboardInterrupt

    services = stage.services
    before = contents(services.home).keys()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Lifecycle, "_activate", fail)
        unpacking.unpack(archive, services.lifecycle, services.territory, "copy")
    assert (services.profiles.find("copy"), services.lifecycle.deleted_names()) == (None, [])
    if killed:
        recovered(services)
    assert profiles_with_history(stage) == ["b"]
    assert contents(services.home).keys() - before == {"trash"}
    assert unpacking.unpack(archive, services.lifecycle, services.territory, "copy").sessions == 1


def test_an_imported_copy_lists_none_of_the_originals_own_folders(stage, archive):
    unpacking.unpack(archive, stage.services.lifecycle, stage.services.territory, "copy")
    copy = stage.services.profiles.get("copy")
    assert workspaces.workspace_paths(copy)[:2] == [f"{copy.folder}/site", f"{copy.folder}/notes"]
    assert workspaces.workspace_problem(copy) is None


def test_an_erasure_need_not_be_waited_for(stage):
    lifecycle = stage.services.lifecycle
    with lifecycle.busy:
        lifecycle.begin_erasing("b")
        lifecycle.resume()
        assert (lifecycle.being_erased(), lifecycle.deleted_names()) == (["b"], [])
    until(lambda: not lifecycle.being_erased())
