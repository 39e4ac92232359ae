"""What a run asks of an agent, and what an agent may ask of its run."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Protocol

from hatstand.profiles.profile import Price, Profile
from hatstand.sessions.notes import NotedMessage
from hatstand.sessions.parts import FilePart, PlanEntry
from hatstand.sessions.records import ErrorKind, Message


class RunFailed(Exception):
    """Ends the run. The text is shown to the person, so it says what to do.

    `field` is the setting at fault, if there is one.
    """

    error_kind: ErrorKind = "error"

    def __init__(self, text: str, kind: ErrorKind | None = None, field: str | None = None) -> None:
        super().__init__(text)
        self.error_kind, self.error_field = kind or self.error_kind, field


class StartFailed(RunFailed):
    """The agent could not be started or resumed at all."""

    error_kind: ErrorKind = "start"


@dataclass(frozen=True, kw_only=True)
class Turn:
    """Everything a run may know, fixed when it starts."""

    run_id: str
    session_id: str
    profile: Profile
    model: str | None
    provider: str | None
    workspace: Path
    prompt: Message
    plan_mode: bool = False
    mode: str | None = None
    repository: Path | None = None  # Set when the workspace is a worktree made from it.
    state: Mapping[str, Any] = field(default_factory=dict)  # As last given to `Host.save_state`.
    parent_id: str | None = None  # For a subagent, the session that started it.
    continues: bool = False  # The prompt is not new: go on from where the history ends.
    beyond_guests: str | None = None  # Why its folder or agent is more than a guest may use.

    @property
    def root_id(self) -> str:
        """The session that the person knows. Subagents share its sandbox, grants and costs."""
        return self.parent_id or self.session_id


@dataclass(frozen=True, kw_only=True)
class ApprovalRequest:
    call_id: str
    tool: str
    title: str
    grant: str | None  # What "allow for this session" covers; None to ask every time.
    covers: str | None = None  # The same in words, such as "every command in the sandbox".
    command: str | None = None
    diff: str | None = None
    arguments: Mapping[str, Any] | None = None
    warning: str | None = None
    owner_only: bool = False  # It reaches beyond the sandbox, so no guest may allow it.


@dataclass(frozen=True)
class Verdict:
    allowed: bool
    reason: str | None = None
    for_session: bool = False
    always: bool = False  # For a host: add it to the profile's list.


@dataclass(frozen=True, kw_only=True)
class Usage:
    """What one model request, or one turn of an external agent, used."""

    model: str
    input_tokens: int
    output_tokens: int
    cost: float | None  # US dollars; None when the price is unknown.
    cached_tokens: int = 0  # Of the input.
    provider: str | None = None

    def at(self, price: Price | None) -> "Usage":
        """With the cost that a price in the profile gives, if there is one."""
        if price is None or not (self.input_tokens or self.output_tokens):
            return self
        cached = 0 if price.cached_input is None else min(self.cached_tokens, self.input_tokens)
        cost = (self.input_tokens - cached) * price.input + self.output_tokens * price.output
        return replace(self, cost=(cost + cached * (price.cached_input or 0)) / 1e6)


class Host(Protocol):
    """The run, as its agent sees it. Call it on the agents' loop. It masks keys itself.

    Text or reasoning that follows finished tool calls begins the next assistant message.
    """

    def profile(self) -> Profile:
        """The profile as it stands now. Raises `RunFailed` if it is turned off or gone."""

    def history(self) -> Iterator[NotedMessage]:
        """The conversation so far, prompt and answer included, newest first and read lazily.

        It stops at the latest summary or reset. A summary comes last, as a `system` message.
        """

    def attachment(self, file: FilePart) -> Path: ...

    async def keep(self, name: str, data: bytes) -> FilePart:
        """Store a file that a tool produced as an attachment of the session."""

    def begin_message(self, model: str | None) -> None:
        """What follows is a new assistant message by `model`. An empty one is reused."""

    def note(self, texts: Mapping[str, str]) -> None:
        """Tell the model these, by topic, before its next message, and keep them in `history`."""

    def text(self, delta: str, replay: dict[str, Any] | None = None) -> None:
        """`replay` closes the part, and is kept with it."""

    def reasoning(self, delta: str, replay: dict[str, Any] | None = None) -> None:
        """Like `text`."""

    def retract(self) -> None:
        """Take back what the current request has written."""

    def tool_call(
        self,
        call_id: str,
        name: str,
        arguments: dict[str, Any],
        title: str,
        replay: dict[str, Any] | None = None,
        *,
        pending: bool = False,
    ) -> None:
        """Show a call, or update the one with this id. A `pending` one waits for `tool_started`."""

    async def tool_started(
        self, call_id: str, *, reads_only: bool = False, file: str | None = None
    ) -> None:
        """Store that the call begins, so that it is not run again after a crash."""

    def tool_output(self, call_id: str, delta: str) -> None:
        """Show what a running call prints."""

    def tool_result(
        self,
        call_id: str,
        text: str,
        *,
        failed: bool = False,
        diff: str | None = None,
        shown: str | None = None,
        files: Sequence[FilePart] = (),
    ) -> None: ...

    def plan(self, entries: list[PlanEntry]) -> None:
        """Replace the session's to-do list."""

    def notice(self, text: str) -> None: ...

    def retrying(self, text: str, seconds: float) -> None:
        """Retract a failed request, and show when it will be sent again."""

    def summarised(self, text: str, through: int) -> None:
        """From now on `text` replaces the messages up to the id `through` in `history`.

        The to-do list is added to it.
        """

    async def approve(self, request: ApprovalRequest) -> Verdict:
        """Wait for a person, without a time limit, unless the session holds the grant."""

    def take_messages(self) -> bool:
        """Move the messages that were sent for the next step into `history`. True if any were."""

    async def subagent(self, call_id: str, title: str, prompt: str) -> str:
        """Have a child session answer the prompt. Raises `Conflict` if it fails or is stopped."""

    def check_budget(self) -> None:
        """Raise `RunFailed` if the profile's daily budget is used up."""

    def reserve(self, expected: Usage) -> AbstractAsyncContextManager[None]:
        """Checks the budget, and counts a request against it while the block runs."""

    def used(self, usage: Usage) -> None: ...

    def context(self, tokens: int, window: int | None) -> None:
        """Move the context meter."""

    def save_state(self, state: Mapping[str, Any]) -> None:
        """Keep JSON for the session's next turn. A reset or a change of branch clears it."""

    def queued(self) -> AbstractContextManager[None]:
        """The run reads `queued` inside this block, while it waits for a free slot."""


@dataclass(frozen=True)
class ModelOption:
    provider: str | None
    id: str


@dataclass(frozen=True)
class Mode:
    id: str
    name: str


@dataclass(frozen=True, kw_only=True)
class AgentInfo:
    """What the page and the board may know about the agent of a profile."""

    name: str  # As a workflow file's `agent_name` would give it.
    logo: str
    containment: Literal["sandbox", "approval_only", "own_rules"]
    can_plan: bool
    can_steer: bool = False  # It takes a message at its next step, in the middle of a turn.
    modes: list[Mode] = field(default_factory=list)
    sign_in: str | None = None  # The command to run, when the agent has asked for a sign-in.


class Runtime(Protocol):
    """The plain methods are quick, never wait on a process or provider, and suit any thread."""

    def choose_model(
        self, profile: Profile, model: str | None, provider: str | None
    ) -> tuple[str | None, str | None]:
        """The (model, provider) a session stores: the default if `model` is None. Never raises."""

    def check(self, profile: Profile, model: str | None, provider: str | None) -> None:
        """Raise `NotReady` unless a turn could start with this pair."""

    def describe(self, profile: Profile) -> AgentInfo: ...

    def models(self, profile: Profile) -> list[ModelOption]:
        """The models known now. More may be fetched in the background."""

    async def prepare(self, profiles: list[Profile]) -> None:
        """Load, off the loop, the libraries that these profiles will need."""

    async def discover(self, profile: Profile) -> None:
        """Find out what the agent offers, unless that is known. May start it; never raises."""

    async def run(self, turn: Turn, host: Host) -> None:
        """Answer the prompt, or raise `RunFailed`. Cancelling this task is Stop."""

    async def suggest_title(self, turn: Turn, answer: str) -> tuple[str, Usage] | None: ...

    async def release(self, session_id: str) -> None:
        """Stop whatever is kept alive for this session. A later turn resumes it."""

    async def release_profile(self, name: str) -> None: ...

    async def close(self) -> None: ...
