"""Every chat of a home, one at a time, from session files and `state.db` together."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from hatstand.hermes.source import Source, identifier, moment, text
from hatstand.hermes.state import State
from hatstand.hermes.transcript import Transcript, continuation, convert
from hatstand.loose_json import Json
from hatstand.sessions.parts import text_of
from hatstand.sessions.records import Session

TITLE_LENGTH = 64


@dataclass
class Chat:
    session: Session  # Its profile is still the name in Hermes.
    transcript: Transcript


class Chats:
    def __init__(self, source: Source, state: State) -> None:
        self._source, self._state, self._report = source, state, source.report

    def count(self) -> int:
        return sum(1 for _ in self._source.session_files()) + self._state.count()

    def read(self, advance: Callable[[], object]) -> Iterator[Chat]:
        self._rule_out_deleted()
        for path in self._source.session_files():
            advance()
            data = self._source.read_json(path)
            if data is None:
                continue
            if not isinstance(data, dict) or not isinstance(data.get("messages") or [], list):
                self._source.skip(path, "it is not a session")
            elif (session_id := identifier(data.get("session_id") or path.stem)) is None:
                self._source.skip(path, "its session id is not usable")
            elif self._state.take(session_id) and (chat := self._from_file(session_id, data)):
                yield chat
        for row in self._state.sessions():
            advance()
            if (session_id := identifier(row["id"])) is None:
                state_file = self._source.profiles[row["owner"]] / "state.db"
                self._source.skip(state_file, "a session's id is not usable")
            elif self._state.take(session_id, row["owner"]):
                if chat := self._from_row(session_id, row):
                    yield chat
            elif first := self._state.taken_from(session_id):  # As in a cloned profile.
                item = f"session {session_id} of {row['owner']}"
                self._report.skip(item, f"{first} has one with the same id, which was imported")

    def _rule_out_deleted(self) -> None:
        for folder in self._source.web_folders:
            listed = self._source.read_list(folder / "sessions/_deleted_webui_sessions.json", "ids")
            for session_id in filter(None, map(identifier, listed)):
                self._state.take(session_id)
                self._report.skip(f"session {session_id}", "it was deleted in Hermes")

    def _from_file(self, session_id: str, data: Json) -> Chat | None:
        entries = data.get("messages") or []
        if data.get("truncation_watermark") is None:
            stored = self._state.messages(session_id, text(data.get("profile")) or None)
            entries = entries + continuation(entries, stored)
        return self._chat(session_id, data, entries)

    def _from_row(self, session_id: str, row: Json) -> Chat | None:
        data = row | {
            "profile": row["owner"],
            "workspace": row["cwd"],
            "created_at": row["started_at"],
        }
        return self._chat(session_id, data, self._state.messages(session_id, row["owner"]))

    def _chat(self, session_id: str, data: Json, entries: list[Any]) -> Chat | None:
        stamps = (moment(entry.get("timestamp")) for entry in entries if isinstance(entry, dict))
        updated = moment(data.get("updated_at"))
        created = (
            moment(data.get("created_at")) or next(filter(None, stamps), updated) or time.time()
        )
        model, provider = (
            text(data.get(key)).strip() or None for key in ("model", "model_provider")
        )
        transcript = convert(entries, session_id, created, model)
        for number in transcript.unreadable:
            self._report.skip(f"session {session_id}", f"its message {number} cannot be read")
        if not transcript.messages:
            self._report.skip(f"session {session_id}", "it is empty")
            return None
        prompts = (text_of(each.parts) for each in transcript.messages if each.role == "user")
        title = text(data.get("title")).strip() or next(prompts, "").strip()[:TITLE_LENGTH]
        session = Session(
            id=session_id,
            title=title or "Untitled",
            title_is_final=True,
            profile=text(data.get("profile")).strip() or None,
            model=model,
            provider=provider,
            workspace=text(data.get("workspace")).strip() or None,
            state="waiting_for_input",
            pinned=data.get("pinned") in (True, "true"),
            archived=data.get("archived") in (True, "true"),
            project_id=identifier(data.get("project_id")),
            created_at=created,
            updated_at=max(updated or created, transcript.messages[-1].created_at),
        )
        return Chat(session, transcript)
