"""Chats that another app keeps, and resends whole with each message. Each is a session here."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Literal

import orjson

from hatstand.profiles.profile import Profile
from hatstand.runs import store, titles
from hatstand.runs.queue import text_parts
from hatstand.runs.service import Runs
from hatstand.runs.sessions import Sessions
from hatstand.runs.store import Run
from hatstand.sessions import actors, attachments, messages
from hatstand.sessions import store as sessions
from hatstand.sessions.parts import FilePart
from hatstand.sessions.records import Message, Session
from hatstand.storage.database import Connection, Database
from hatstand.storage.pages import encode_cursor

WITH_INSTRUCTIONS = "Instructions from the app that I am writing in:\n{}\n\nMy message:\n{}"


@dataclass(frozen=True)
class Said:
    role: Literal["user", "assistant"]
    text: str
    files: Sequence[tuple[str, bytes]] = ()  # Names and contents.


@dataclass(frozen=True)
class Chat:
    sender: str  # One token's history never leads to a session that another began.
    profile: Profile
    instructions: str
    history: Sequence[Said]
    prompt: Said

    def digest(self, said: Sequence[Said]) -> str:
        """Instructions are left out, since apps put the time of day in them."""
        turns = [
            (each.role, each.text.strip(), [_digest(content) for _, content in each.files])
            for each in said
        ]
        return _digest(orjson.dumps([self.sender, self.profile.name, turns]))


@dataclass(frozen=True)
class _Place:
    session: Session
    instructions: str = ""  # The digest of those that its agent has had.
    replaces: int | None = None  # The app has edited this message, or wants another answer to it.


class AppChats:
    def __init__(self, home: Path, db: Database, sessions: Sessions, runs: Runs) -> None:
        self._home, self._db, self._sessions, self._runs = home, db, sessions, runs

    def send(self, chat: Chat, check: Callable[[str], None]) -> Run:
        """`check` may refuse the session that the history leads to."""
        digest, text = chat.digest(chat.history), chat.prompt.text
        with self._db.write() as tx:
            if place := _place_of(tx, digest, chat.profile):
                check(place.session.id)
            else:
                place = _Place(self._begin(tx, chat))
            if chat.instructions and _digest(chat.instructions.encode()) != place.instructions:
                text = WITH_INSTRUCTIONS.format(chat.instructions, text)
            files = [file["id"] for file in self._save(tx, place.session, chat.prompt)]
            return self._runs.send(place.session.id, text, attachments=files, edit=place.replaces)

    def remember(self, chat: Chat, run: Run, answer: str) -> None:
        """Note where the history leads that the app holds once it has this answer."""
        digest = chat.digest([*chat.history, chat.prompt, Said("assistant", answer)])
        with self._db.write() as tx:
            if last := messages.last_answer(tx, run.session_id, run.id, run.message_id):
                tx.execute(
                    "INSERT OR REPLACE INTO app_chats VALUES (?, ?, ?, ?)",
                    (digest, run.session_id, last.id, _digest(chat.instructions.encode())),
                )

    def stop(self, run: Run) -> None:
        with self._db.write() as tx:
            session = sessions.find(tx, run.session_id)
            if session and session.run_id == run.id:
                self._runs.cancel(session.id)

    def _begin(self, tx: Connection, chat: Chat) -> Session:
        """A session that holds what was said so far, perhaps with another model."""
        first = next(each for each in (*chat.history, chat.prompt) if each.role == "user")
        session = self._sessions.create(chat.profile)
        session = self._sessions.set(session.id, title=titles.shorten(first.text))
        earlier = [
            Message(
                session_id=session.id,
                role=each.role,
                parts=[*text_parts(each.text), *self._save(tx, session, each)],
                author=actors.name() if each.role == "user" else None,
            )
            for each in chat.history
        ]
        for message in earlier:
            if message.parts:
                messages.append(tx, session, message)
        return session

    def _save(self, tx: Connection, session: Session, said: Said) -> list[FilePart]:
        return [
            attachments.save(tx, self._home, session.id, name, BytesIO(content))
            for name, content in said.files
        ]


def _place_of(db: Connection, digest: str, profile: Profile) -> _Place | None:
    """None unless the session is free, and can show the agent just what the app shows."""
    row = db.execute("SELECT * FROM app_chats WHERE digest = ?", (digest,)).fetchone()
    session = sessions.find(db, row["session_id"]) if row else None
    if session is None or session.profile != profile.name:
        return None
    answer = messages.find(db, row["message_id"])
    is_busy = session.run_id or store.queue(db, session.id)
    if is_busy or answer is None or answer.depth is None or not messages.is_shown(db, answer):
        return None
    later = messages.page(db, session.id, 1, after=encode_cursor([answer.depth + 1])).messages
    if later and later[0].role != "user":
        return None
    return _Place(session, row["instructions"], later[0].id if later else None)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
