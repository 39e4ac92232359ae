"""Reads tasks as the page shows them: with their primary session's state and their cost."""

from dataclasses import dataclass
from sqlite3 import Row
from typing import Any

import orjson

from hatstand.board.tasks import store
from hatstand.board.tasks.records import Card, Progress, PullSummary, TaskDetail
from hatstand.profiles.store import ProfileStore
from hatstand.runs import usage
from hatstand.sessions import words
from hatstand.storage.database import Connection, Database
from hatstand.storage.pages import cut_page, decode_cursor
from hatstand.storage.profile_rows import Owners, owned_by, owned_by_any

SELECT = f"""
    SELECT t.id, number, workflow_id, step_id, position, t.title,
        (SELECT name FROM profiles WHERE id = ifnull(s.profile_id, t.profile_id)) AS profile,
        s.id AS primary_session_id, s.state, s.run_status, queued_at AS queued, hold, branch,
        completed_at AS completed, archived_at, revision, t.updated_at, unmerged,
        {store.HOLD_PROFILE},
        (SELECT summary FROM pull_requests WHERE task_id = t.id) AS pull_request,
        json_extract(preparation, '$.status') AS setup,
        json_extract(last_check, '$.status') AS "check",
        t.parent_id, (SELECT number FROM tasks WHERE id = t.parent_id) AS parent_number, (
            SELECT json_array(sum({store.FINISHED}), count(*)) FROM tasks WHERE parent_id = t.id
            GROUP BY parent_id
        ) AS subtasks, CASE WHEN queued_at IS NOT NULL THEN (
            SELECT json_group_array(number) {store.UNFINISHED_BEFORE} t.id
        ) END AS waits_for
    FROM tasks t LEFT JOIN sessions s ON s.id = primary_session_id
"""


@dataclass(frozen=True)
class Scope:
    """Whose tasks a list shows. `unmixed` leaves out those that anyone else has a session in."""

    owners: Owners = None
    unmixed: bool = False

    def others_left_out(self, db: Connection) -> str:
        ours = owned_by_any(db, self.owners, "o.profile_id")
        strangers = f"SELECT 1 FROM sessions o WHERE o.task_id = t.id AND NOT {ours}"
        return f" AND NOT EXISTS ({strangers})" if self.unmixed else ""


EVERYONE = Scope()


@dataclass(frozen=True)
class CardPage:
    tasks: list[Card]
    next_cursor: str | None


class Cards:
    def __init__(self, db: Database, profiles: ProfileStore) -> None:
        self._db, self._profiles = db, profiles

    def _from_row(self, row: Row) -> Card:
        cost, tokens = 0.0, 0
        if row["primary_session_id"]:
            cost, tokens = usage.cost_of_task(self._db.read(), self._profiles, row["id"])
        fields: dict[str, Any] = dict(row) | {
            "queued": row["queued"] is not None,
            "completed": row["completed"] is not None,
            "hold": store.hold_of(row),
            "unmerged": None if row["unmerged"] is None else bool(row["unmerged"]),
            "pull_request": row["pull_request"]
            and PullSummary(**orjson.loads(row["pull_request"])),
            "subtasks": row["subtasks"] and Progress(*orjson.loads(row["subtasks"])),
            "waits_for": sorted(orjson.loads(row["waits_for"] or "[]")),
        }
        del fields["hold_profile"]
        return Card(**fields, cost=cost, tokens=tokens)

    def _select(self, clauses: str, *values: object) -> list[Card]:
        rows = self._db.read().execute(f"{SELECT} {clauses}", values).fetchall()
        return [self._from_row(row) for row in rows]

    def _merged(self, scope: Scope, where: str, order: str, *values: object) -> list[Card]:
        """An index range for each owner, merged. The first value is the limit."""
        ranges = " UNION ALL ".join(
            f"SELECT number, position, archived_at FROM tasks t WHERE {where} AND {each}"
            + scope.others_left_out(self._db.read())
            for each in owned_by(self._db.read(), scope.owners, "t.profile_id")
        )
        page = f"SELECT number FROM ({ranges} ORDER BY {order} LIMIT ?1)"
        return self._select(f"WHERE number IN ({page}) ORDER BY {order}", *values)

    def at_revision(self, task_id: str, revision: int) -> Card | None:
        return next(iter(self._select("WHERE t.id = ? AND revision = ?", task_id, revision)), None)

    def subtasks(self, parent_id: str, scope: Scope = EVERYONE) -> list[Card]:
        """They all belong to the profile that their parent does."""
        shown = f"t.parent_id = ?{scope.others_left_out(self._db.read())}"
        return self._select(f"WHERE {shown} ORDER BY number", parent_id)

    def detail(self, task_id: str) -> TaskDetail:
        """Call it in a transaction or a snapshot."""
        task = store.get(self._db.read(), task_id)
        [card] = self._select("WHERE t.id = ?", task_id)
        return TaskDetail(
            **vars(card),
            description=task.description,
            repository=task.repository,
            subfolder=task.subfolder,
            base_branch=task.base_branch,
            workspace=task.workspace,
            worktree=task.worktree,
            note=task.note,
            person_note=task.person_note,
            created_at=task.created_at,
        )

    def in_step(
        self, step_id: str, limit: int, cursor: str | None = None, scope: Scope = EVERYONE
    ) -> CardPage:
        """Top first."""
        cards = self._merged(
            scope,
            "step_id = ?2 AND archived_at IS NULL AND (position, number) > (?3, ?4)",
            "position, number",
            limit + 1,
            step_id,
            *(decode_cursor(cursor, 2) if cursor else (float("-inf"), 0)),
        )
        return CardPage(*cut_page(cards, limit, lambda card: (card.position, card.number)))

    def archived(
        self, workflow_id: str, limit: int, cursor: str | None = None, scope: Scope = EVERYONE
    ) -> CardPage:
        """Latest first."""
        cards = self._merged(
            scope,
            "workflow_id = ?2 AND archived_at IS NOT NULL AND (archived_at, number) < (?3, ?4)",
            "archived_at DESC, number DESC",
            limit + 1,
            workflow_id,
            *(decode_cursor(cursor, 2) if cursor else (float("inf"), 0)),
        )
        return CardPage(*cut_page(cards, limit, lambda card: (card.archived_at or 0, card.number)))

    def search(
        self,
        text: str,
        workflow_id: str | None,
        limit: int,
        cursor: str | None = None,
        scope: Scope = EVERYONE,
    ) -> CardPage:
        """By the words of the title, or by number; newest first. An empty text finds all."""
        [before] = decode_cursor(cursor, 1) if cursor else [2**62]
        expression = " AND ".join(
            "(" + " OR ".join(f'"{" ".join(run)}"*' for run in term) + ")"
            for term in words.Query.parse(text).terms
        )
        if text.strip() and not expression:
            return CardPage([], None)
        db, values = self._db.read(), (limit + 1, workflow_id, before)
        if expression:
            clauses = (
                "JOIN task_search ON task_search.rowid = number WHERE task_search MATCH ?4"
                " AND task_search.rowid < ?3 AND workflow_id = ifnull(?2, workflow_id)"
                f" AND {owned_by_any(db, scope.owners, 't.profile_id')}{scope.others_left_out(db)}"
                " ORDER BY task_search.rowid DESC LIMIT ?1"
            )
            cards = self._select(clauses, *values, expression)
        else:
            where = "number < ?3 AND workflow_id = ifnull(?2, workflow_id) AND +archived_at IS NULL"
            cards = self._merged(scope, where, "number DESC", *values)
        return CardPage(*cut_page(cards, limit, lambda card: (card.number,)))
