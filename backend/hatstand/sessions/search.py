"""Full-text search: sessions whose title matches come first, and each group is newest first.

Nothing is ranked or sorted, so a page costs the same however many messages match.
"""

import heapq
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from sqlite3 import Row

import orjson

from hatstand.errors import Invalid
from hatstand.sessions import index, words
from hatstand.sessions.index import END_OF_KEYS, ENTRY_BITS, LONG, MESSAGES, TITLES
from hatstand.storage.database import Connection
from hatstand.storage.pages import cut_page, decode_cursor
from hatstand.storage.profile_rows import PROFILE, Owners, id_of

INDEXED_PREFIX = 3  # Prefixes up to this long have an index of their own.
MOST_COMPLETIONS = 40
SKIPS_WORTH_A_SEEK = 200
READS_WORTH_A_SEEK = 40


@dataclass(frozen=True)
class Result:
    session_id: str
    message_id: int | None  # None when only the title matches.
    title: str
    profile: str | None
    archived: bool
    updated_at: float
    snippet: str
    highlights: list[list[int]]


@dataclass(frozen=True)
class Results:
    results: list[Result]
    next_cursor: str | None


@dataclass(frozen=True)
class _Hit:
    key: int
    session: Row
    row: int | None  # None for a match in the title.


@dataclass(frozen=True)
class _Terms:
    """A query in the language of FTS5. Spelling it reads the index, so that waits for its use."""

    db: Connection
    table: str
    query: words.Query
    owners: Owners

    @cached_property
    def each(self) -> list[str]:
        spelled = partial(_phrase, self.db, self.table)
        return [f"({' OR '.join(map(spelled, term))})" for term in self.query.terms]

    @cached_property
    def of_owners(self) -> str:
        ids = [id_of(self.db, name) if name else "" for name in self.owners or []]
        marks = " OR ".join(f'"{index.OWNER}{each}"' for each in ids)
        return marks and f" AND ({marks})"

    @property
    def together(self) -> str:
        return " AND ".join(self.each) + self.of_owners


def find(
    db: Connection,
    text: str,
    *,
    owners: Owners = None,
    limit: int = 20,
    cursor: str | None = None,
) -> Results:
    table, before = decode_cursor(cursor, 2) if cursor else (TITLES, END_OF_KEYS)
    if table not in (TITLES, MESSAGES) or not (
        isinstance(before, int) and 0 <= before <= END_OF_KEYS
    ):
        raise Invalid("This is not a cursor that a search returned.", "cursor")
    query = words.Query.parse(text)
    if not query.terms or (owners is not None and not owners):
        return Results([], None)
    in_messages = _Terms(db, MESSAGES, query, owners)
    hits: list[_Hit] = []
    if table == TITLES:
        in_titles = _Terms(db, TITLES, query, owners).together
        hits += islice(_title_hits(db, in_titles, before), limit + 1)
        before = END_OF_KEYS
    others = _message_hits(db, in_messages, before)
    hits += islice(
        (hit for hit in others if not query.matches(words.indexed(hit.session["title"]))),
        limit + 1 - len(hits),
    )
    hits, next_cursor = cut_page(
        hits, limit, lambda hit: (MESSAGES if hit.row else TITLES, hit.key)
    )
    return Results([_result(db, hit, query, in_messages) for hit in hits], next_cursor)


def matches(db: Connection, session_id: str, text: str) -> list[int]:
    """The ids of all of the session's messages that match, oldest first."""
    query = words.Query.parse(text)
    key = index.key_of(db, session_id)
    if not (key and query.terms):
        return []
    rows = _message_rows(db, _Terms(db, MESSAGES, query, None), *index.rows_of(key))
    return sorted({index.entry_of(db, row)[1] for row in rows})


def _phrase(db: Connection, table: str, run: tuple[str, ...]) -> str:
    """Spell a long prefix out. FTS5 streams whole words, but reads all of a prefix's matches."""
    *leading, prefix = run
    if len(prefix) > INDEXED_PREFIX:
        completions = list(islice(_completions(db, table, prefix), MOST_COMPLETIONS + 1))
        if len(completions) <= MOST_COMPLETIONS:
            return " OR ".join(
                f'"{" ".join([*leading, word])}"' for word in completions or [prefix]
            )
    return f'"{" ".join(run)}"*'


def _completions(db: Connection, table: str, prefix: str) -> Iterator[str]:
    first_from = f"SELECT term FROM {table}_terms WHERE term >= ? LIMIT 1"
    start = prefix
    while (row := db.execute(first_from, (start,)).fetchone()) and row[0].startswith(prefix):
        yield row[0]
        start = row[0] + " "


def _live_session(db: Connection, key: int) -> Row | None:
    row: Row | None = db.execute(
        f"SELECT id, title, {PROFILE}, archived, updated_at FROM search_sessions "
        "JOIN sessions ON id = session_id WHERE key = ? AND deleted_at IS NULL",
        (key,),
    ).fetchone()
    return row


def _newest_first(
    db: Connection, table: str, expression: str, low: int, high: int
) -> Iterator[int]:
    statement = (
        f"SELECT rowid FROM {table} WHERE {table} MATCH ? AND rowid BETWEEN ? AND ? "
        "ORDER BY rowid DESC"
    )
    with closing(db.execute(statement, (expression, low, high))) as rows:
        for row in rows:
            yield row[0]


def _title_hits(db: Connection, expression: str, before: int) -> Iterator[_Hit]:
    for key in _newest_first(db, TITLES, expression, 0, before - 1):
        if session := _live_session(db, key):
            yield _Hit(key, session, None)


def _message_rows(db: Connection, terms: _Terms, low: int, high: int) -> Iterator[int]:
    """At least one row of each message that matches, newest first."""
    rows = _newest_first(db, MESSAGES, terms.together, low, high)
    if len(terms.each) == 1:
        return rows
    return heapq.merge(rows, _spread_over_passages(db, terms, low, high), reverse=True)


def _spread_over_passages(db: Connection, terms: _Terms, low: int, high: int) -> Iterator[int]:
    """The long messages that have each term somewhere. Each seek begins where the last ended."""
    long = f'"{LONG}"{terms.of_owners}'
    while True:
        entries = []
        for expression in (long, *(f"{term} AND {long}" for term in terms.each)):
            row = next(_newest_first(db, MESSAGES, expression, low, high), None)
            if row is None:
                return
            high = index.entry_of(db, row)[0]
            entries.append(high)
        if entries[0] == high:
            yield high
            high = index.entry_before(db, high)


def _message_hits(db: Connection, terms: _Terms, before: int) -> Iterator[_Hit]:
    """The last match of each session. One that matches throughout is jumped over, not read."""
    while True:
        skipped = 0
        for row in _message_rows(db, terms, 0, (before << ENTRY_BITS) - 1):
            if row >> ENTRY_BITS < before:
                before, skipped = row >> ENTRY_BITS, 0
                if session := _live_session(db, before):
                    yield _Hit(before, session, row)
            elif (skipped := skipped + 1) == SKIPS_WORTH_A_SEEK:
                break
        else:
            return


def _last_match(db: Connection, key: int, query: words.Query, terms: _Terms) -> int | None:
    """Reading a short session's own words is quicker than seeking to it in the index."""
    first, last = index.rows_of(key)
    rows = db.execute(
        "SELECT rowid, words FROM search_messages WHERE rowid BETWEEN ? AND ?"
        " ORDER BY rowid DESC LIMIT ?",
        (first, last, READS_WORTH_A_SEEK),
    )
    with closing(rows):
        for number, (row, text) in enumerate(rows, 1):
            if query.matches(text):
                return int(row)
            if number == READS_WORTH_A_SEEK or text.endswith(LONG):
                return next(_message_rows(db, terms, first, row), None)
    return None


def _result(db: Connection, hit: _Hit, query: words.Query, in_messages: _Terms) -> Result:
    message = db.execute(
        "SELECT messages.id, parts FROM search_entries JOIN messages ON messages.id = message_id "
        "WHERE search_entries.id >= ? ORDER BY search_entries.id LIMIT 1",
        (hit.row or _last_match(db, hit.key, query, in_messages),),
    ).fetchone()
    session = hit.session
    text = index.searchable(orjson.loads(message["parts"])) if message else session["title"]
    return Result(
        session["id"],
        message["id"] if message else None,
        session["title"],
        session["profile"],
        bool(session["archived"]),
        session["updated_at"],
        *query.snippet(text),
    )
