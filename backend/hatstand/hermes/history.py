"""Stores chats in short transactions, so that an import can stop anywhere and be run again."""

import hashlib
import io
import os
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from hatstand.hermes.chats import Chat
from hatstand.hermes.destination import Destination, remember
from hatstand.hermes.naming import Naming
from hatstand.hermes.source import Source
from hatstand.hermes.transcript import Attachment
from hatstand.profiles.endpoints.models import choose_model, default_provider
from hatstand.sessions import attachments, messages, projects
from hatstand.sessions import store as sessions
from hatstand.sessions.parts import text_of
from hatstand.sessions.records import Message, Session
from hatstand.storage.database import Connection
from hatstand.storage.files import saving

BATCH_MESSAGES = 1500
BATCH_CHARACTERS = 4_000_000


@dataclass
class _Arrival:
    chat: Chat
    start: int  # How many of its messages an earlier import brought.
    files: list[tuple[Attachment, Path | None]]


class HistoryImport:
    def __init__(self, source: Source, destination: Destination, naming: Naming) -> None:
        self._source, self._destination = source, destination
        self._report, self._naming = source.report, naming
        self._batch: list[_Arrival] = []
        self._messages = self._characters = 0

    def add(self, chat: Chat) -> None:
        session, said = chat.session, chat.transcript.messages
        if session.profile:
            session.profile = self._naming.of(session.profile)
            if session.profile is None:
                return
        start = self._already_imported(chat)
        if start is None:
            self._report.tally(session.profile).already_here += 1
            return
        wanted = [file for file in chat.transcript.attachments if file.position >= start]
        files = [(file, self._locate(session, file)) for file in wanted]
        for what, number in (
            ("sessions", not start),
            ("messages", len(said) - start),
            ("attachments", sum(bool(path or file.content) for file, path in files)),
        ):
            self._report.count(session.profile, what, number)
        self._batch.append(_Arrival(chat, start, files))
        self._messages += len(said)
        self._characters += sum(len(str(p.get("text"))) for each in said for p in each.parts)
        self._characters += sum(len(file.content or b"") for file in wanted)
        if self._messages >= BATCH_MESSAGES or self._characters >= BATCH_CHARACTERS:
            self.flush()

    def flush(self) -> None:
        batch, self._batch, self._messages, self._characters = self._batch, [], 0, 0
        if self._destination.db:
            # The search index is far quicker to fill in the order of its keys.
            batch.sort(key=lambda each: each.chat.session.created_at)
            self._destination.db.write_each(batch, self._store)

    def _already_imported(self, chat: Chat) -> int | None:
        """How many messages to pass over, or None when there is nothing to add."""
        db, session, said = self._destination.reader, chat.session, chat.transcript.messages
        earlier = self._destination.recall("session", session.id)
        if earlier is None:
            return None if sessions.find(db, session.id, deleted_too=True) else 0
        count, digest, last_id = earlier.detail
        here = sessions.find(db, session.id)
        if here is None or len(said) <= count:
            return None
        newest = db.execute("SELECT max(id) FROM messages WHERE session_id = ?", (session.id,))
        if (newest.fetchone()[0], _digest(said[:count]), here.profile) != (
            last_id,
            digest,
            session.profile,
        ):
            reason = "it has new turns in Hermes, which no longer follow on from the session here"
            self._report.skip(f"session {session.id}", reason)
            return None
        return int(count)

    def _locate(self, session: Session, file: Attachment) -> Path | None:
        """Only in the session's upload folder or workspace: its file could name any path."""
        if file.content:
            return None
        names = [PureWindowsPath(name).name for name in (file.path, file.name) if name]
        folders = [web / "attachments" / session.id for web in self._source.web_folders]
        candidates = [(folder, name) for folder in folders for name in names]
        if session.workspace and Path(session.workspace).is_absolute():
            candidates += [(Path(session.workspace), name) for name in (file.path, *names)]
        for folder, name in candidates:
            path = Path(os.path.realpath(folder / name))
            inside = path.is_relative_to(os.path.realpath(folder))
            if inside and os.access(path, os.R_OK) and path.is_file():
                return path
        item = f"attachment {PureWindowsPath(file.name).name} of session {session.id}"
        self._report.skip(item, "its file was not found")
        return None

    def _store(self, tx: Connection, arrival: _Arrival) -> None:
        session, said = arrival.chat.session, arrival.chat.transcript.messages
        if arrival.start == 0:
            attachments.erase(self._destination.home, session.id)  # Left by an interrupted import.
            if session.project_id and not _may_join(tx, session, session.project_id):
                session.project_id = None
            sessions.insert(tx, self._with_defaults(session))
        elif here := sessions.find(tx, session.id):
            sessions.update(tx, session.id, updated_at=max(here.updated_at, session.updated_at))
        else:
            return
        for file, path in arrival.files:
            self._attach(tx, said[file.position], file, path)
        messages.append_many(tx, session, said[arrival.start :])
        remember(
            tx, "session", session.id, session.profile, [len(said), _digest(said), said[-1].id]
        )

    def _attach(
        self, tx: Connection, message: Message, file: Attachment, path: Path | None
    ) -> None:
        home, name = self._destination.home, PureWindowsPath(file.name).name
        if path is None and not file.content:
            message.parts.append({"type": "notice", "text": f"The attached file {name} is gone."})
            return
        with saving(home), path.open("rb") if path else io.BytesIO(file.content or b"") as stream:
            message.parts.append(attachments.save(tx, home, message.session_id, name, stream))

    def _with_defaults(self, session: Session) -> Session:
        if session.profile is None:
            session.provider = None  # It runs under whichever profile sends to it.
            return session
        profile = self._naming.profile(session.profile)
        # Hermes records a named endpoint as plain "custom".
        if session.provider == "custom" and default_provider(profile) in profile.entries:
            session.provider = None
        pair = session.model, session.provider = choose_model(
            profile, session.model, session.provider
        )
        session.workspace = session.workspace or profile.workspace.workspace
        session.overrides = ["model"] * (pair != choose_model(profile))
        session.overrides += ["workspace"] * (session.workspace != profile.workspace.workspace)
        return session


def _may_join(tx: Connection, session: Session, project_id: str) -> bool:
    if not projects.exists(tx, project_id):
        return False
    owner = projects.get(tx, project_id).profile
    return owner is None or session.profile in (None, owner)


def _digest(said: list[Message]) -> str:
    prompts = [text_of(message.parts) for message in said if message.role == "user"]
    return hashlib.sha256("\0".join(prompts).encode()).hexdigest()[:16]
