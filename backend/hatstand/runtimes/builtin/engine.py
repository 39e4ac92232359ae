"""The built-in agent once its libraries are loaded."""

import asyncio

import pydantic_ai

from hatstand.gateway.doors import current_session
from hatstand.gateway.service import Gateway
from hatstand.profiles.endpoints.models import resolve_endpoint
from hatstand.profiles.profile import Profile
from hatstand.runtimes.builtin import prompt, side_requests
from hatstand.runtimes.builtin.clients import Clients
from hatstand.runtimes.builtin.replies import Prepared, Replies
from hatstand.runtimes.builtin.steps import StepLoop
from hatstand.runtimes.protocol import Host, Turn, Usage
from hatstand.runtimes.tools.registry import Tools
from hatstand.sessions.parts import text_of

pydantic_ai.BANNER_ENABLED = False

TITLED_CHARACTERS = 1000
LONG, LONG_SESSIONS_KEPT = 20, 8  # Beyond so many messages, a turn reuses the last one's work.


class Engine:
    def __init__(self, tools: Tools, gateway: Gateway) -> None:
        self._tools = tools
        self.clients = Clients(gateway)
        self._prepared: dict[str, Prepared] = {}  # By session, the latest last.

    async def prepare(self, profile: Profile) -> None:
        await self._tools.load()
        await self.clients.get(profile, resolve_endpoint(profile))

    async def run(self, turn: Turn, host: Host) -> None:
        current_session.set(turn.root_id)
        toolbox = await self._tools.open(turn, host)
        told = await asyncio.to_thread(prompt.read, toolbox)
        prepared = self._prepared.pop(turn.session_id, None)
        if prepared is None or prepared.version != turn.profile.version:
            prepared = Prepared(turn.profile.version)
        await StepLoop(host, Replies(self.clients, prepared, told, toolbox), toolbox).run()
        # A session without a profile may go on under another, and images would take much memory.
        context, is_tagged = prepared.context, toolbox.context.session.profile
        if is_tagged and context and len(context.messages) > LONG and not context.with_files:
            self._prepared[turn.session_id] = prepared
            if len(self._prepared) > LONG_SESSIONS_KEPT:
                del self._prepared[next(iter(self._prepared))]

    def forget(self, session_id: str | None = None) -> None:
        """One session's messages, or all."""
        for each in [each for each in self._prepared if session_id in (None, each)]:
            del self._prepared[each]

    async def suggest_title(self, turn: Turn, answer: str) -> tuple[str, Usage] | None:
        current_session.set(turn.root_id)
        opening = (text_of(turn.prompt.parts).strip() or answer.strip())[:TITLED_CHARACTERS]
        return await side_requests.suggest_title(self.clients, turn, opening) if opening else None
