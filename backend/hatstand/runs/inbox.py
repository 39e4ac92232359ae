"""Whatever needs a person, across all profiles."""

import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from sqlite3 import Row
from typing import Any

import orjson

from hatstand.errors import Conflict, NotFound
from hatstand.events.bus import EventBus
from hatstand.runs import activity
from hatstand.runtimes.protocol import Verdict
from hatstand.sessions import actors, guest_work
from hatstand.sessions import store as sessions
from hatstand.storage.database import Connection, Database, new_id
from hatstand.storage.pages import cut_page, decode_cursor
from hatstand.storage.profile_rows import (
    PROFILE,
    Owners,
    owned_by_any,
    profile_table,
    register,
    to_fields,
)


@dataclass(kw_only=True)
class InboxItem:
    id: str
    kind: str
    profile: str | None
    session_id: str | None
    task_id: str | None
    run_id: str | None
    title: str
    detail: dict[str, Any]
    decision: str | None
    decided_by: str | None
    created_at: float
    host: str | None  # Set if it asks whether a host may be reached.


@dataclass
class InboxPage:
    items: list[InboxItem]
    next_cursor: str | None
    count: int


SELECT = f"SELECT *, {PROFILE} FROM inbox"
profile_table("inbox", export=None)
# Of a decided item's detail, what says what was decided. A diff can be large, and goes.
KEPT_DETAIL = ("tool", "command", "host", "port")

Decider = Callable[[Connection, InboxItem, Verdict], object]


def _from_row(row: Row) -> InboxItem:
    detail = orjson.loads(row["detail"])
    return InboxItem(**{**to_fields(row), "detail": detail}, host=detail.get("host"))


class Inbox:
    def __init__(self, db: Database, bus: EventBus) -> None:
        self.db, self.bus = db, bus
        self._deciders: dict[str, Decider] = {}
        self.on_added: Callable[[Connection, InboxItem], object] = lambda tx, item: None
        self.on_withdrawn: Callable[[Connection, str], object] = lambda tx, item_id: None

    def on_decision(self, kind: str, decider: Decider) -> None:
        """Items of this kind are allowed or denied, never merely dismissed."""
        self._deciders[kind] = decider

    def count(self, owners: Owners = None, only: str = "1") -> int:
        """`only` is a further SQL condition, here and in `page`."""
        db = self.db.read()
        query = f"SELECT count(*) FROM inbox WHERE decision IS NULL AND {owned_by_any(db, owners)}"
        return int(db.execute(f"{query} AND {only}").fetchone()[0])

    def page(
        self,
        limit: int = 50,
        cursor: str | None = None,
        session_id: str | None = None,
        owners: Owners = None,
        only: str = "1",
    ) -> InboxPage:
        """Newest first. A subagent's questions stand under its parent."""
        session_id = session_id and (sessions.parent_of(self.db.read(), session_id) or session_id)
        moment, item_id = decode_cursor(cursor, 2) if cursor else (2**62, "")
        of_session = "AND session_id = :session" if session_id else ""
        rows = self.db.read().execute(
            f"{SELECT} WHERE decision IS NULL AND (created_at, id) < (:moment, :id)"
            f" AND {owned_by_any(self.db.read(), owners)} AND {only} {of_session}"
            " ORDER BY created_at DESC, id DESC LIMIT :limit",
            {"moment": moment, "id": item_id, "session": session_id, "limit": limit + 1},
        )
        items = [_from_row(row) for row in rows.fetchall()]
        return InboxPage(
            *cut_page(items, limit, lambda i: (i.created_at, i.id)), self.count(owners, only)
        )

    def get(self, item_id: str) -> InboxItem:
        row = self.db.read().execute(f"{SELECT} WHERE id = ?", (item_id,)).fetchone()
        if row is None:
            raise NotFound(f"Nothing in the inbox has the id {item_id}.")
        return _from_row(row)

    def decided_by(self, item_id: str) -> str | None:
        query = "SELECT decided_by FROM inbox WHERE id = ?"
        row = self.db.read().execute(query, (item_id,)).fetchone()
        return row[0] if row else None

    def add(
        self,
        kind: str,
        title: str,
        *,
        profile: str | None,
        session_id: str | None = None,
        task_id: str | None = None,
        run_id: str | None = None,
        detail: Mapping[str, Any] | None = None,
    ) -> InboxItem:
        item_id, details = new_id(), orjson.dumps(detail or {}).decode()
        with self.db.write() as tx:
            owner = register(tx, profile)
            tx.execute(
                "INSERT INTO inbox (id, kind, profile_id, session_id, task_id, run_id, title,"
                " detail, created_at) VALUES (?1, ?2, ?3, ?4,"
                " ifnull(?5, (SELECT task_id FROM sessions WHERE id = ?4)), ?6, ?7, ?8, ?9)",
                (item_id, kind, owner, session_id, task_id, run_id, title, details, time.time()),
            )
            item = self.get(item_id)
            self.on_added(tx, item)
            self.bus.on_commit(tx, "inbox", {"count": self.count(), "added": item}, profile=profile)
        return item

    def decide(self, item_id: str, verdict: Verdict) -> InboxItem:
        with self.db.write() as tx:
            item = self.get(item_id)
            if item.decision is not None:
                raise Conflict(f"This no longer waits for an answer: it was {item.decision}.")
            if item.kind not in self._deciders:
                raise Conflict("This item asks for no decision. Dismiss it instead.")
            item.decision = "allowed" if verdict.allowed else "denied"
            item.decided_by = actors.name()
            self._settle(tx, item_id, item.profile, item.decision)
            self._keep_decision(tx, item, verdict)
            self._deciders[item.kind](tx, item, verdict)
        return item

    def dismiss(self, item_id: str) -> None:
        with self.db.write():
            item = self.get(item_id)
            if item.decision is None and item.kind in self._deciders:
                raise Conflict("This item waits for a decision. Allow or deny it.")
            self.close(item_id=item_id)

    def close(
        self,
        *,
        item_id: str | None = None,
        session_id: str | None = None,
        task_id: str | None = None,
        kinds: Collection[str] | None = None,
    ) -> None:
        """Withdraw the open items of one session or task, or a single item."""
        with self.db.write() as tx:
            column = "id" if item_id else "session_id" if session_id else "task_id"
            rows = tx.execute(
                f"SELECT id, kind, {PROFILE} FROM inbox WHERE {column} = ? AND +decision IS NULL",
                (item_id or session_id or task_id,),
            ).fetchall()
            for row in rows:
                if kinds is None or row["kind"] in kinds:
                    self._settle(tx, row["id"], row["profile"], "withdrawn")
                    self.on_withdrawn(tx, row["id"])

    def open_ids(self, kind: str) -> list[str]:
        query = "SELECT id FROM inbox INDEXED BY inbox_open WHERE decision IS NULL AND kind = ?"
        return self.db.read().column(query, kind)

    def erase(self, *, session_id: str | None = None, task_id: str | None = None) -> None:
        """Leave nothing of a session's or task's items. Settled ones hold its title too."""
        with self.db.write() as tx:
            self.close(session_id=session_id, task_id=task_id)
            column = "session_id" if session_id else "task_id"
            tx.execute(f"DELETE FROM inbox WHERE {column} = ?", (session_id or task_id,))

    def _keep_decision(self, tx: Connection, item: InboxItem, verdict: Verdict) -> None:
        kept = {name: item.detail[name] for name in KEPT_DETAIL if item.detail.get(name)}
        tx.execute(
            "UPDATE inbox SET decided_by = ?, detail = ? WHERE id = ?",
            (item.decided_by, orjson.dumps(kept).decode(), item.id),
        )
        if item.kind != "approval" or not item.profile:  # A task notes its own decisions.
            return
        if item.session_id and verdict.reason:
            guest_work.mark_session(tx, item.session_id)
        what = item.title if item.host else f"Use {kept.get('tool')}"
        lasts = ", always" if verdict.always else ", for the session" * verdict.for_session
        activity.note(
            tx,
            "decision",
            item.profile,
            what + lasts * verdict.allowed,
            allowed=verdict.allowed,
            session_id=item.session_id,
            task_id=item.task_id,
            item_id=item.id,
        )

    def _settle(self, tx: Connection, item_id: str, profile: str | None, decision: str) -> None:
        tx.execute("UPDATE inbox SET decision = ?, detail = '{}' WHERE id = ?", (decision, item_id))
        event = {"count": self.count(), "removed": [item_id]}
        self.bus.on_commit(tx, "inbox", event, profile=profile)
