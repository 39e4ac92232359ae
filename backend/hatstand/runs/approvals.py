"""Tool calls that wait for a person. Grants live in memory, so a restart asks again."""

import asyncio
from collections import defaultdict

from hatstand.runs.inbox import Inbox, InboxItem
from hatstand.runtimes.protocol import ApprovalRequest, Turn, Verdict
from hatstand.storage.database import Connection


class Approvals:
    def __init__(self, inbox: Inbox) -> None:
        self._waiting: dict[str, asyncio.Future[Verdict]] = {}
        self._grants: defaultdict[str, set[tuple[str, ...]]] = defaultdict(set)
        inbox.on_decision("approval", self._decided)

    def is_granted(self, turn: Turn, request: ApprovalRequest) -> bool:
        return _scope(turn, request) in self._grants.get(turn.session_id, ())

    def grant(self, turn: Turn, request: ApprovalRequest) -> None:
        if request.grant:
            self._grants[turn.session_id].add(_scope(turn, request))

    def forget(self, session_id: str) -> None:
        self._grants.pop(session_id, None)

    def expect(self, item_id: str) -> asyncio.Future[Verdict]:
        """Call before the item commits, so that no decision can come first."""
        verdict = self._waiting[item_id] = asyncio.Future()
        verdict.add_done_callback(lambda _: self._waiting.pop(item_id))
        return verdict

    def _decided(self, tx: Connection, item: InboxItem, verdict: Verdict) -> None:
        if waiting := self._waiting.get(item.id):

            def deliver() -> None:
                if not waiting.done():
                    waiting.set_result(verdict)

            tx.after_commit(lambda: waiting.get_loop().call_soon_threadsafe(deliver))


def _scope(turn: Turn, request: ApprovalRequest) -> tuple[str, ...]:
    """A grant covers one folder under one profile, though its session may move on from both."""
    return turn.profile.name, str(turn.workspace), request.grant or ""
