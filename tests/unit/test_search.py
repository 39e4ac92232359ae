import itertools
from contextlib import closing, suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hatstand.sessions import backlog, messages, search, store, words
from hatstand.sessions.records import Message, Session
from hatstand.storage.database import Database
from tests.support.waiting import until


class History:
    def __init__(self, folder):
        self.db, self.clock = Database(folder), 1.7e9

    def add(self, *texts, title="", profile="work", **fields):
        self.clock += 1
        fields = {"created_at": self.clock, "model": None, "provider": None} | fields
        session = Session(title=title, profile=profile, workspace=None, **fields)
        said = [
            Message(session_id="", role="user", parts=[{"type": "text", "text": t}]) for t in texts
        ]
        with self.db.write() as tx:
            store.insert(tx, session)
            messages.append_many(tx, session, said)
        self.said = said
        return session.id

    def say(self, session_id, text):
        """As a run does, which leaves the message in the backlog."""
        message = Message(session_id="", role="user", parts=[{"type": "text", "text": text}])
        with self.db.write() as tx:
            return messages.append(tx, store.get(tx, session_id), message)

    def rewrite(self, message, text):
        message.parts = [{"type": "text", "text": text}]
        with self.db.write() as tx:
            messages.save(tx, store.get(tx, message.session_id), message)

    def waiting(self):
        return [row[0] for row in self.db.read().execute("SELECT message_id FROM search_backlog")]

    def find(self, text, **options):
        if profile := options.pop("profile", None):
            options["owners"] = [profile, None]
        backlog.before_search(self.db, options.get("owners"))
        return search.find(self.db.read(), text, **options)

    def ids(self, text, **options):
        return [result.session_id for result in self.find(text, **options).results]

    def steps(self, text, **options):
        """How much work SQLite does for a search, the index's own reads included."""
        ticks = []
        self.db.read().set_progress_handler(lambda: ticks.append(1), 10)
        self.find(text, **options)
        self.db.read().set_progress_handler(None, 0)
        return len(ticks)


@pytest.fixture
def history(tmp_path):
    return History(tmp_path)


def highlighted(result):
    units = result.snippet.encode("utf-16-le")
    return [units[2 * start : 2 * end].decode("utf-16-le") for start, end in result.highlights]


@pytest.mark.parametrize(
    ("text", "typed", "marked"),
    [
        ("🚀 Le CAFÉ est déployé", "cafe", "CAFÉ"),
        ("Le cafe\u0301 est ouvert", "Café", "café"),
        ("We deployed it", "deplo", "deplo"),
        ("index of deeds", "d", "d"),
        ("call parse_config(path)", "parse_config(", "parse_config"),
        ("call parse_config(path)", "parseConfig", "parse_config"),
        ("call getUserName()", "getusername", "getUserName"),
        ("call getUserName()", "userName", "UserName"),
        ("the HTTPServer class", "server", "Server"),
        ("我们明天部署新版本", "部署", "部署"),
        ("東京タワーに行く", "タワー", "タワー"),
        ("Die Straße dort", "STRASSE", "Straße"),
        ("Ελληνικά και ДАННЫЕ", "ελληνικα", "Ελληνικά"),
        ("नमस्ते दुनिया", "दुनिया", "दुनिया"),
        ("this AND that", "AND", "AND"),
        ("x " * 5000 + "a needle" + " y" * 5000, '"a needle"', "a needle"),
    ],
    ids=range(16),
)
def test_a_word_is_found_and_highlighted_however_it_is_typed(history, text, typed, marked):
    history.add("unrelated 署部 in a row, a long way from any")
    wanted = history.add(text)
    [result] = history.find(typed).results
    assert (result.session_id, result.message_id) == (wanted, history.said[0].id)
    assert highlighted(result) == [marked]
    assert len(result.snippet) < 200


def test_every_word_must_match_and_quotes_keep_the_order(history):
    both, swapped, _ = history.add("red fox"), history.add("fox is red"), history.add("red hen")
    assert history.ids("red fox") == [swapped, both]
    assert history.ids('"red fox"') == [both]


def test_a_prefix_with_very_many_completions_misses_none(history):
    ids = [history.add(f"ticket{number}") for number in range(60)]
    assert history.ids("ticket", limit=100) == ids[::-1]


def test_pages_give_each_session_once_with_titles_first(history):
    titled = [history.add("other", "deploy", *["pad"] * 50, title="Deploy") for _ in range(3)]
    in_titled = history.said[1].id
    bare = history.add("other", title="Deploy")
    others = [history.add(*["deploy"] * size, created_at=1.8e9) for size in (1, 2000, 3, 500, 1)]
    found, cursor = [], None
    while cursor or not found:
        page = history.find("deploy", limit=2, cursor=cursor)
        found, cursor = found + page.results, page.next_cursor
    assert [result.session_id for result in found] == [bare, *titled[::-1], *others[::-1]]
    assert [result.message_id for result in found[:2]] == [None, in_titled]


def test_a_profile_sees_its_own_and_untagged_sessions(history):
    work, home, untagged = (
        history.add("plan", title="Note", profile=p) for p in ("a", "a-b", None)
    )
    for typed in ("plan", "note"):
        assert history.ids(typed, profile="a") == [untagged, work]
        assert history.ids(typed) == [untagged, home, work]


def test_results_follow_renaming_deleting_and_restoring(history):
    session = history.add("body", title="Before")
    with history.db.write() as tx:
        store.update(tx, session, title="After", deleted_at=1)
        assert history.ids("body") == history.ids("after") == []
        store.update(tx, session, deleted_at=None)
        assert (history.ids("before"), history.ids("after")) == ([], [session])
        store.erase(tx, session)
        assert history.ids("body") == []


FILLER = " filler" * 10_000  # Several passages.


@pytest.mark.parametrize("is_imported", [False, True])
@pytest.mark.parametrize("title", ["", "Fox and hen"])
def test_a_long_message_matches_as_a_whole(history, is_imported, title):
    texts = [f"fox{FILLER} hen", f"fox{FILLER}", f"{FILLER} hen", "fox", f"hen{FILLER} fox", "hen"]
    session = history.add(*texts * is_imported, title=title)
    said = history.said or [history.say(session, text) for text in texts]
    history.add(f"fox{FILLER}", f"{FILLER} hen")
    [result] = history.find("hen fox").results
    assert (result.session_id, result.message_id) == (session, said[4].id)
    assert search.matches(history.db.read(), session, "fox hen") == [said[0].id, said[4].id]
    assert history.ids("hen fox", profile="other") == history.ids("iller") == []


def test_a_phrase_is_found_wherever_it_lies_in_a_long_message(history):
    numbers = [f"w{number}" for number in range(12_000)]
    history.say(session := history.add(), " ".join(numbers))
    for start in range(0, len(numbers), 97):
        [result] = history.find(f'"{" ".join(numbers[start : start + 200])}"').results
        assert result.session_id == session
    assert highlighted(history.find("w11999").results[0]) == ["w11999"]


def test_a_search_does_not_wait_for_another_profiles_messages(history):
    theirs = history.say(history.add(profile="other"), "fox")
    history.say(mine := history.add(), "fox")
    assert (history.ids("fox", profile="work"), history.waiting()) == ([mine], [theirs.id])


def test_new_messages_are_indexed_without_a_search(history, monkeypatch):
    monkeypatch.setattr(backlog, "LOOK_SECONDS", 0.01)
    history.say(session := history.add(), "fox")
    with closing(backlog.Indexer(history.db)) as indexer:
        indexer.start()
        until(lambda: not history.waiting())
    assert search.find(history.db.read(), "fox").results[0].session_id == session


def test_the_index_is_tidied_once_writes_have_ceased(history, monkeypatch):
    monkeypatch.setattr(backlog, "LOOK_SECONDS", 0.01)
    sessions = [history.add("fox") for _ in range(15)]
    before = history.steps("owl")
    with closing(backlog.Indexer(history.db)) as indexer:
        indexer.start()
        until(lambda: history.steps("owl") < before * 0.7)
    assert history.ids("fox") == sessions[::-1]


@pytest.mark.parametrize("meanwhile", ["crash", "search", "rewrite", "erase"])
def test_indexing_survives_what_happens_between_two_passages(history, monkeypatch, meanwhile):
    message = history.say(session := history.add(), f"fox{FILLER} hen")
    indexed, calls = words.indexed, itertools.count()

    def interrupted(text):
        if next(calls) == 2:
            if meanwhile == "crash":
                raise KeyboardInterrupt
            if meanwhile == "erase":
                with history.db.write() as tx:
                    store.erase(tx, session)
            if meanwhile == "rewrite":
                history.rewrite(message, f"owl{FILLER}")
            backlog.finish(history.db)
        return indexed(text)

    monkeypatch.setattr(words, "indexed", interrupted)
    with suppress(KeyboardInterrupt):
        backlog.finish(history.db)
    found = [word for word in ("fox", "hen", "owl") if history.ids(word)]
    assert found == {"erase": [], "rewrite": ["owl"]}.get(meanwhile, ["fox", "hen"])
    (rows,) = history.db.read().execute("SELECT count(*) FROM search_messages").fetchone()
    assert (rows, history.waiting()) == (0 if meanwhile == "erase" else 4, [])


def test_the_work_of_a_page_does_not_grow_with_the_matches(history):
    def fill(count):
        with history.db.write():
            for _ in range(count):
                history.add(*["deploy the cache"] * 5)
            history.add(*["deploy"] * count * 10)
        # A seek costs a little for each segment, and their number swings as they are merged.
        history.db.read().execute(
            "INSERT INTO search_messages (search_messages) VALUES ('optimize')"
        )
        return [history.steps(typed, profile="work") for typed in ("deploy", "d", "deplo cach")]

    for few, many in zip(fill(60), fill(600), strict=True):
        assert many < few * 1.5


@pytest.fixture(scope="module")
def shared_history(tmp_path_factory):
    return History(tmp_path_factory.mktemp("search"))


@given(st.text(max_size=30) | st.text("\"'*^:()-+{} \0aA部é\ue000", max_size=12))
def test_any_text_is_a_valid_query_and_finds_itself(shared_history, text):
    session = shared_history.add(text)
    has_words = bool(words.split(text).strip())
    assert shared_history.ids(text, limit=1) == [session] * has_words
