"""Review comments: writing them, following their lines, and sending them to the agent."""

import functools
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from sqlite3 import Row

import orjson

from hatstand.board.prompts import fenced, joined
from hatstand.board.repositories.changes import Changes
from hatstand.board.reviews import anchors
from hatstand.board.reviews.anchors import Anchor, Side
from hatstand.board.tasks import messages
from hatstand.board.tasks.lifecycle.live_task import LiveTask, TaskServices
from hatstand.board.tasks.records import Task
from hatstand.errors import Conflict, Forbidden, HatstandError, Invalid, NotFound
from hatstand.runs.store import Run
from hatstand.sessions import guest_work
from hatstand.storage.database import Connection, new_id
from hatstand.workspace.diffs import FileDiff

MOST_COMMENTS = 500
LONGEST_QUOTE = 500


@dataclass(frozen=True)
class Commenter:
    name: str
    token_id: str | None  # A guest's.


@dataclass(kw_only=True)
class ReviewComment:
    id: str
    path: str
    side: Side  # `old` for a removed line.
    line: int | None  # Where it is now. None once it cannot be found, or is resolved.
    quote: str  # The line as it read when the comment was written.
    changed: bool  # The line reads differently now, or is gone.
    text: str
    author: str
    own: bool  # The caller wrote it.
    created_at: float
    sent_at: float | None
    resolved_at: float | None


class Reviews:
    def __init__(self, services: TaskServices, changes: Changes) -> None:
        self._services, self._changes = services, changes

    def of(self, task_id: str, reader: Commenter) -> list[ReviewComment]:
        task = self._services.task(task_id).read()
        return self._placed(task, _rows(self._services.db.read(), task_id), reader)

    def add(
        self,
        task_id: str,
        author: Commenter,
        *,
        path: str,
        line: int,
        text: str,
        side: Side = "new",
        quote: str | None = None,
    ) -> ReviewComment:
        """`quote` is the line as the author saw it, in case the file has changed since."""
        row = self._services.task(task_id).read_active()
        lines = anchors.lines_of(self._changes.diff(row, path).diff, side)
        if quote is not None and lines.get(line) != quote:
            moved = [number for number, text in lines.items() if text == quote]
            if len(moved) != 1:
                raise Conflict("This line has changed meanwhile. Look at the diff again.")
            line = moved[0]
        if line not in lines:
            raise Invalid(f"The diff of {path} shows no line {line}.", "line")
        anchor, comment_id = anchors.anchor_at(lines, line), new_id()
        with self._services.change(task_id) as task:
            if len(_rows(task.db, task_id)) >= MOST_COMMENTS:
                raise Conflict(f"A task holds at most {MOST_COMMENTS} comments. Delete some.")
            guest_work.mark_task(task.db, task_id)
            place = (comment_id, task_id, path, side, orjson.dumps(anchor).decode())
            task.db.execute(
                "INSERT INTO review_comments VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL)",
                (*place, self._checked(text), author.name, author.token_id, time.time()),
            )
            self._announce(task)
            return _comment(_row(task, comment_id), path, line, False, author)

    def change(
        self,
        task_id: str,
        comment_id: str,
        by: Commenter,
        text: str | None = None,
        resolved: bool | None = None,
    ) -> ReviewComment:
        """A comment whose text changes goes to the agent again."""
        with self._services.change(task_id) as task:
            row = _row(task, comment_id)
            if text is not None and self._checked(text) != row["text"]:
                if row["author_token_id"] != by.token_id:
                    raise Forbidden(f"Only {row['author']} can reword this comment.")
                _set(task, comment_id, text=self._checked(text), sent_at=None)
            if resolved is not None and resolved != bool(row["resolved_at"]):
                _set(task, comment_id, resolved_at=time.time() if resolved else None)
            self._announce(task)
            row = _row(task, comment_id)
        return self._placed(task.read(), [row], by)[0]

    def delete(self, task_id: str, comment_id: str, by: Commenter) -> None:
        with self._services.change(task_id) as task:
            row = _row(task, comment_id)
            if by.token_id not in (None, row["author_token_id"]):
                raise Forbidden(f"Only {row['author']} or the owner can delete this comment.")
            task.db.execute("DELETE FROM review_comments WHERE id = ?", (comment_id,))
            self._announce(task)

    def send(self, task_id: str, by: Commenter, chosen: list[str] | None) -> Run:
        """One message with the open comments that the agent has not had."""
        found = {each.id: each for each in self.of(task_id, by)}
        with self._services.change(task_id) as task:
            comments = [
                found[row["id"]]
                for row in _rows(task.db, task_id)
                if row["id"] in found and (chosen is None or row["id"] in chosen)
                if not (row["sent_at"] or row["resolved_at"])
                and row["text"] == found[row["id"]].text
            ]
            if not comments:
                raise Conflict("No comment is left to send to the agent.")
            for comment in comments:
                _set(task, comment.id, sent_at=time.time())
            task.log("reviewed", comments=len(comments))
            self._announce(task)
            return messages.tell_agent(task, _message(comments))

    def _placed(self, task: Task, rows: list[Row], reader: Commenter) -> list[ReviewComment]:
        found: dict[str, FileDiff] = {}
        if paths := {row["path"] for row in rows if not row["resolved_at"]}:
            with suppress(HatstandError):  # Comments stay readable while the worktree is broken.
                found = self._changes.diffs_of(task, paths)
        lines_of = functools.cache(anchors.lines_of)
        return [_comment(row, *_place(row, found, lines_of), reader) for row in rows]

    def _checked(self, text: str) -> str:
        if not text.strip():
            raise Invalid("Write the comment first.", "text")
        return self._services.runtimes.profiles.mask(text.strip())

    def _announce(self, task: LiveTask) -> None:
        data, profile = {"task_id": task.id}, task.read().profile
        self._services.bus.on_commit(task.db, "review_comments", data, profile=profile)


def _place(
    row: Row, diffs: dict[str, FileDiff], lines_of: Callable[[str, Side], anchors.Lines]
) -> tuple[str, int | None, bool]:
    """Its file and line now, and whether that line has changed."""
    file = diffs.get(row["path"])
    if row["resolved_at"] or not file:
        return row["path"], None, not row["resolved_at"]
    anchor, lines = Anchor(**orjson.loads(row["anchor"])), lines_of(file.diff, row["side"])
    line = anchors.locate(anchor, lines)
    return file.path, line, not line or lines[line].strip() != anchor.text.strip()


def _comment(
    row: Row, path: str, line: int | None, changed: bool, reader: Commenter
) -> ReviewComment:
    same = ("id", "side", "text", "author", "created_at", "sent_at", "resolved_at")
    return ReviewComment(
        **{name: row[name] for name in same},
        path=path,
        line=line,
        changed=changed,
        quote=orjson.loads(row["anchor"])["text"][:LONGEST_QUOTE],
        own=row["author_token_id"] == reader.token_id,
    )


def _rows(db: Connection, task_id: str) -> list[Row]:
    statement = "SELECT * FROM review_comments WHERE task_id = ? ORDER BY created_at"
    return db.execute(statement, (task_id,)).fetchall()


def _row(task: LiveTask, comment_id: str) -> Row:
    statement = "SELECT * FROM review_comments WHERE id = ? AND task_id = ?"
    row: Row | None = task.db.execute(statement, (comment_id, task.id)).fetchone()
    if row is None:
        raise NotFound(f"This task has no comment with the id {comment_id}.")
    return row


def _set(task: LiveTask, comment_id: str, **columns: object) -> None:
    task.db.update("review_comments", comment_id, columns)


def _message(comments: list[ReviewComment]) -> str:
    parts = ["Review comments on your changes. Deal with each, or say why it should stay."]
    for comment in sorted(comments, key=lambda each: (each.path, each.line or 0)):
        if comment.changed:
            place = "a line that has changed since"
            place += f" (now line {comment.line})" if comment.line else ""
        else:
            place = f"{'removed ' if comment.side == 'old' else ''}line {comment.line}"
        author = "" if comment.own else f", from {comment.author}"
        parts += [f"**{comment.path}**, {place}{author}:", fenced(comment.quote)]
        parts.append(comment.text)
    return joined(*parts)
