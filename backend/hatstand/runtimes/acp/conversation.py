"""One turn of a session with its external agent, which may first have to be started or resumed."""

import dataclasses
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import takewhile

from hatstand.loose_json import Json, text
from hatstand.profiles.knowledge import memory
from hatstand.profiles.profile import Budget
from hatstand.runtimes import libraries
from hatstand.runtimes.acp import prompts
from hatstand.runtimes.acp.agent import Agent
from hatstand.runtimes.acp.choices import apply_choices
from hatstand.runtimes.acp.confinement import Starter
from hatstand.runtimes.acp.controls import MODE, MODEL, Control
from hatstand.runtimes.acp.launch import Launch, digest, identity, plan_launch
from hatstand.runtimes.acp.limits import Limits
from hatstand.runtimes.acp.oversight import PRICES, Oversight
from hatstand.runtimes.acp.pool import Seat
from hatstand.runtimes.acp.relay import Relay
from hatstand.runtimes.acp.tool_server import ToolServer, served_tools
from hatstand.runtimes.protocol import RunFailed
from hatstand.runtimes.tools.toolbox import Toolbox
from hatstand.sessions import attachments
from hatstand.sessions.parts import calls_in, text_of
from hatstand.sessions.records import Message

_CUT_SHORT = {
    "max_tokens": "The answer stops here because the model reached its limit of tokens.",
    "max_turn_requests": "The agent stopped at its limit of requests for one turn.",
}
_ENDED_EARLY = "The agent ended this turn early."
_LAST_REQUEST = "{} did not finish: its last request to the model {}."
_FROM_TRANSCRIPT = "{} could not resume where it left off, so it was given the transcript instead."
_CAUGHT_UP = "{} was given a transcript of the earlier messages that it had not seen."
_GO_ON = "Your turn ended early. Go on from where it stopped, and repeat nothing that is done."
_UNCOUNTED = "{} reported no usage, so the daily budget cannot count this turn."


@dataclass(frozen=True, kw_only=True)
class Bookmark:
    """Where the agent's own session stands. Kept with ours from turn to turn."""

    place: str = ""  # The agent and the folder; its session is good for no other.
    session_id: str = ""
    prompt_id: int = 0
    run_id: str = ""
    persona: str = digest("")
    cost: float = 0
    refusals: list[str] = field(default_factory=list)  # Of hosts, to tell it with the next prompt.
    controls: dict[str, Json] = field(default_factory=dict)


class AgentTurn:
    def __init__(
        self,
        toolbox: Toolbox,
        shell: Mapping[str, str],
        limits: Limits,
        server: ToolServer,
        starter: Starter,
    ) -> None:
        turn = self._turn = toolbox.context.turn
        self._host, self._toolbox = toolbox.context.host, toolbox
        self._limits, self._server, self._starter = limits, server, starter
        self._persona = memory.read(turn.profile, "persona").strip()
        self._launch: Launch = dataclasses.replace(
            plan_launch(
                turn.profile, shell, turn.workspace, turn.model, turn.provider, server.port
            ),
            session_id=turn.root_id,
            repository=turn.repository,
            attachments=attachments.folder(toolbox.context.profiles.home, turn.root_id),
        )
        self._oversight = Oversight(toolbox.context, self._launch)
        bound_to: object = self._launch.binds_session and self._launch.wired_to
        if bound_to and self._launch.relayed:  # The URL that it keeps is then the relay's.
            bound_to = bound_to, "relayed"
        self._place = digest(identity(turn.profile), self._launch.folder, bound_to)
        saved = Bookmark(**turn.state.get("acp", {}))
        self._notices: list[str] = []
        self._refusals: list[str] = []
        self._last_run_id = saved.run_id
        self._had_session = bool(saved.session_id)
        self._bookmark = saved if saved.place == self._place else Bookmark()

    async def join(self, seat: Seat[Agent]) -> Agent:
        """The seat's agent if it still fits, or else a new one."""
        turn, agent = self._turn, seat.agent
        tool_names = [[server, *tools] for server, tools in served_tools(self._toolbox).items()]
        setup = digest(
            turn.profile.version,
            self._launch.wired_to and (turn.provider, turn.model),
            tool_names,
            self._persona,
        )
        wanted = setup, self._bookmark.session_id
        if agent and (agent.setup, agent.session_id) == wanted and await self._is_current(agent):
            agent.ready, agent.oversight = False, self._oversight
            return agent
        if agent:
            await agent.close()
        agent = seat.agent = Agent(self._launch, self._limits, self._server, setup)
        agent.oversight = self._oversight
        await self._start(agent)
        return agent

    async def _is_current(self, agent: Agent) -> bool:
        """Whether it is alive, and still sees what it should."""
        launcher = self._starter.launcher
        return agent.usable and await launcher.is_current(agent.link.program, self._turn.profile)

    async def answer(self, agent: Agent) -> None:
        turn, host = self._turn, self._host
        self._notices += await apply_choices(agent, turn)
        host.begin_message(agent.model_label(turn.model))
        for notice in self._notices:
            self._tell_once(agent, notice)
        # If the turn that stopped has left no trace, its prompt is simply sent again.
        goes_on = turn.continues and next(self._earlier(), turn.prompt).id != turn.prompt.id
        said = [prompts.text_block(_GO_ON)] if goes_on else await self._message(agent)
        blocks = [*self._catching_up(agent, goes_on), *self._reasons(), *said]
        door = agent.link.door
        relay = Relay(self._toolbox, self._launch, self._oversight, door)
        if door.key_relay:
            door.key_relay.fault = None
        self._save(agent)
        try:
            with door.watch(""):  # A host that was denied in an earlier turn may be asked again.
                reason = text((await agent.prompt(blocks, relay)).get("stopReason"))
        finally:
            is_counted = self._count(agent)
            self._tell_refusals(agent, relay.refusals)
            self._save(agent)
        if reason == "refusal":
            raise RunFailed(f"{self._launch.name} refused to go on with this message.")
        if reason != "end_turn":
            raise RunFailed(_CUT_SHORT.get(reason, _ENDED_EARLY), "cut_off")
        await self._oversight.settle()
        if door.key_relay and (fault := door.key_relay.fault):
            raise RunFailed(_LAST_REQUEST.format(self._launch.name, fault), "cut_off")
        relay.conclude()
        if not is_counted and turn.profile.budget != Budget():
            self._tell_once(agent, _UNCOUNTED.format(self._launch.name))

    def _count(self, agent: Agent) -> bool:
        """Record what the agent says that it used, unless the key relay has counted that."""
        turn = self._turn
        model = agent.model_label(turn.model) or agent.launch.preset.name
        usage = agent.meter.settle(agent.last_reply, model)
        if usage and not self._oversight.has_relayed:
            self._host.used(usage.at(turn.profile.price_of(model, turn.provider)))
        return self._oversight.has_relayed or usage is not None

    def _tell_refusals(self, agent: Agent, on_cards: list[str]) -> None:
        door = agent.link.door
        # A connection that still waits for its answer has not been refused.
        # A host that is allowed but down is no refusal, and agents try many in the background.
        refusals = [] if door.is_waiting else door.notes(refusals_only=True)
        others = [note for note in refusals if note not in on_cards and note not in agent.told]
        self._refusals = list(dict.fromkeys([*on_cards, *others]))
        for note in others:
            self._tell_once(agent, note)

    def _tell_once(self, agent: Agent, notice: str) -> None:
        if notice not in agent.told:
            agent.told.add(notice)
            self._host.notice(notice)

    async def _start(self, agent: Agent) -> None:
        if self._launch.relayed:
            await libraries.load(PRICES)
        await agent.start(self._starter)
        self._notices = agent.equip(self._toolbox, self._persona)
        bookmark = self._bookmark
        for name, saved in bookmark.controls.items():  # A load need not describe them again.
            agent.controls.restore(name, Control(**saved))
        if bookmark.session_id and await agent.load_session(bookmark.session_id):
            agent.meter.resume_at(0 if self._launch.preset.cost_restarts else bookmark.cost)
        else:
            self._bookmark = Bookmark()
            await agent.open_session()

    def _catching_up(self, agent: Agent, goes_on: bool) -> Iterator[Json]:
        bookmark = self._bookmark
        if not agent.takes_system_prompt and bookmark.persona != digest(self._persona):
            yield prompts.persona_block(self._persona)

        def is_unseen(message: Message) -> bool:
            return message.id > bookmark.prompt_id and message.run_id != bookmark.run_id

        earlier = (each for each in self._earlier() if goes_on or each.id != self._turn.prompt.id)
        if transcript := prompts.transcript_block(takewhile(is_unseen, earlier)):
            lost = self._had_session and not bookmark.session_id
            self._host.notice((_FROM_TRANSCRIPT if lost else _CAUGHT_UP).format(self._launch.name))
            yield transcript

    def _earlier(self) -> Iterator[Message]:
        return (each for each in self._host.history() if each.run_id != self._turn.run_id)

    def _reasons(self) -> Iterator[Json]:
        """ACP cannot say why a call or a host was refused, so that goes with the next prompt."""
        yield from (prompts.text_block(f"{note}\n\n") for note in self._bookmark.refusals)
        last_turn = takewhile(lambda each: each.run_id == self._last_run_id, self._earlier())
        for message in reversed(list(last_turn)):
            for call in calls_in(message.parts):
                if reason := call.get("reason"):
                    yield prompts.text_block(f"I denied “{call['title']}”, because: {reason}\n\n")

    async def _message(self, agent: Agent) -> list[Json]:
        turn, abilities = self._turn, agent.ability("promptCapabilities")
        said = text_of(turn.prompt.parts)
        blocks = [prompts.text_block(said)] if said else []
        for part in turn.prompt.parts:
            if part["type"] == "file":
                path = self._host.attachment(part)
                blocks += [await prompts.file_block(self._launch, part, path, abilities)]
        notes = next(self._host.history()).notes  # Those of the answer that is about to be written.
        return blocks + [prompts.text_block(f"({text})") for text in notes.values()]

    def _save(self, agent: Agent) -> None:
        bookmark = Bookmark(
            place=self._place,
            session_id=agent.session_id,
            prompt_id=self._turn.prompt.id,
            run_id=self._turn.run_id,
            persona=digest(self._persona),
            cost=agent.meter.cost,
            refusals=self._refusals,
            controls={name: dataclasses.asdict(agent.controls[name]) for name in (MODEL, MODE)},
        )
        self._host.save_state({"acp": dataclasses.asdict(bookmark)})
