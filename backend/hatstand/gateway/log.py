"""Where each profile's work went: hosts and sizes, never paths or content."""

import logging
import sqlite3
import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from hatstand.errors import HatstandError
from hatstand.events.bus import EventBus
from hatstand.gateway.policy import Reason, Target
from hatstand.profiles import registry
from hatstand.profiles.profile import Profile
from hatstand.storage.database import Connection, Database
from hatstand.storage.pages import cut_page, decode_cursor
from hatstand.storage.profile_rows import id_of, profile_table, register

WRITE_SECONDS = 1
KEPT_CONNECTIONS, KEPT_TOTALS = 50_000, 20_000  # For each profile.
TRIM_EVERY = 1000

Purpose = Literal["model", "command", "agent", "mcp", "web", "git", "notification"]

profile_table("traffic", export=None)
profile_table("traffic_hosts", export=None)


@dataclass(eq=False)
class Visit:
    """A connection or request. `sent` and `received` grow while it lasts."""

    profile: Profile
    profile_id: str | None
    target: Target
    purpose: Purpose
    session_id: str | None
    allowed: bool
    reason: Reason
    sent: int = 0
    received: int = 0
    at: float = field(default_factory=time.time)
    row_id: int | None = None
    stored: tuple[int, int] = (0, 0)  # How much of `sent` and `received` is in the tables.


@dataclass
class LoggedConnection:
    id: int
    at: float
    host: str
    port: int
    purpose: Purpose
    session_id: str | None
    allowed: bool
    reason: Reason
    sent: int
    received: int


@dataclass
class TrafficPage:
    connections: list[LoggedConnection]
    next_cursor: str | None


@dataclass
class HostTotal:
    host: str
    port: int
    passed: int
    refused: int
    sent: int
    received: int
    last_at: float


class TrafficLog:
    """`record` only notes a visit. A thread of its own writes them in batches."""

    def __init__(self, db: Database, bus: EventBus) -> None:
        self._db, self._bus = db, bus
        self._changed: dict[Visit, None] = {}
        self._added: Counter[str | None] = Counter()
        self._noting, self._writing = threading.Lock(), threading.Lock()
        self._writer: threading.Timer | None = None

    def owner(self, profile: Profile) -> str | None:
        """The id to log under. A profile that is being set up, and not saved yet, has none."""
        if not profile.folder.is_dir():
            return None
        if known := registry.find(self._db.read(), profile.name):
            return known.id
        with self._db.write() as tx:
            return register(tx, profile.name)

    def record(self, visit: Visit) -> None:
        """Call it again when the visit's sizes have changed."""
        with self._noting:
            self._changed[visit] = None
            if self._writer is None:
                self._writer = threading.Timer(WRITE_SECONDS, self.flush)
                self._writer.daemon = True
                self._writer.start()

    def flush(self) -> None:
        with self._writing:
            with self._noting:
                visits, self._changed = self._changed, {}
                if self._writer:
                    self._writer.cancel()
                self._writer = None
            try:
                self._db.write_each(visits, self._write)
            except (HatstandError, sqlite3.Error) as error:
                logging.getLogger(__name__).warning("Traffic could not be logged: %s", error)
        for name in {visit.profile.name for visit in visits if visit.profile_id}:
            self._bus.publish("traffic", {}, profile=name)

    def page(self, name: str, limit: int, cursor: str | None, host: str | None) -> TrafficPage:
        """Newest first."""
        self.flush()
        db = self._db.read()
        before = decode_cursor(cursor, 1)[0] if cursor else 2**62
        rows = db.execute(
            "SELECT id, at, host, port, purpose, session_id, allowed, reason, sent, received"
            " FROM traffic WHERE profile_id = :profile AND id < :before"
            f" {'AND host = :host' if host else ''} ORDER BY id DESC LIMIT :limit",
            {"profile": id_of(db, name), "before": before, "host": host, "limit": limit + 1},
        )
        found = [LoggedConnection(**{**row, "allowed": bool(row["allowed"])}) for row in rows]
        return TrafficPage(*cut_page(found, limit, lambda each: (each.id,)))

    def totals(
        self, name: str, month: str, limit: int, cursor: str | None
    ) -> tuple[list[HostTotal], str | None]:
        """A month's hosts, the most recently used first."""
        self.flush()
        db = self._db.read()
        before = decode_cursor(cursor, 3) if cursor else (2**62, "", 0)
        rows = db.execute(
            "SELECT host, port, passed, refused, sent, received, last_at FROM traffic_hosts"
            " WHERE profile_id = ? AND month = ? AND (last_at, host, port) < (?, ?, ?)"
            " ORDER BY last_at DESC, host DESC, port DESC LIMIT ?",
            (id_of(db, name), month, *before, limit + 1),
        )
        found = [HostTotal(**row) for row in rows]
        return cut_page(found, limit, lambda each: (each.last_at, each.host, each.port))

    def _write(self, tx: Connection, visit: Visit) -> None:
        owner = "SELECT 1 FROM profiles WHERE id = ? AND state != 'erasing'"
        if not tx.execute(owner, (visit.profile_id,)).fetchone():
            return
        sent, received, is_new = visit.sent, visit.received, visit.row_id is None
        values = vars(visit) | vars(visit.target) | {"sent": sent, "received": received}
        if is_new:
            visit.row_id = tx.execute(
                "INSERT INTO traffic VALUES (NULL, :profile_id, :at, :host, :port, :purpose,"
                " :session_id, :allowed, :reason, :sent, :received)",
                values,
            ).lastrowid
            if self._added[visit.profile_id] % TRIM_EVERY == 0:
                _trim(tx, visit.profile_id)
            self._added[visit.profile_id] += 1
        else:
            update = "UPDATE traffic SET sent = :sent, received = :received WHERE id = :row_id"
            tx.execute(update, values)
        growth = {
            "month": month_of(visit.profile, visit.at),
            "passed": is_new and visit.allowed,
            "refused": is_new and not visit.allowed,
            "sent": sent - visit.stored[0],
            "received": received - visit.stored[1],
        }
        tx.execute(
            "INSERT INTO traffic_hosts VALUES"
            " (:profile_id, :month, :host, :port, :passed, :refused, :sent, :received, :at)"
            " ON CONFLICT DO UPDATE SET passed = passed + :passed, refused = refused + :refused,"
            " sent = sent + :sent, received = received + :received, last_at = max(last_at, :at)",
            values | growth,
        )
        visit.stored = sent, received


def month_of(profile: Profile, moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, profile.timezone):%Y-%m}"


def _trim(tx: Connection, profile_id: str | None) -> None:
    tx.execute(
        "DELETE FROM traffic WHERE profile_id = :profile AND id <= (SELECT id FROM traffic"
        " WHERE profile_id = :profile ORDER BY id DESC LIMIT 1 OFFSET :kept)",
        {"profile": profile_id, "kept": KEPT_CONNECTIONS},
    )
    count = "SELECT count(*) FROM traffic_hosts WHERE profile_id = ?"
    if (extra := tx.execute(count, (profile_id,)).fetchone()[0] - KEPT_TOTALS) > 0:
        # A flood of refused hosts must not push out the ones that were reached.
        tx.execute(
            "DELETE FROM traffic_hosts WHERE rowid IN (SELECT rowid FROM traffic_hosts"
            " WHERE profile_id = ? ORDER BY passed > 0, last_at LIMIT ?)",
            (profile_id, extra),
        )
