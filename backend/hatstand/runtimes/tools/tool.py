"""What a tool is. A call is first prepared, so that a person can approve exactly what will run."""

import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import TypeAdapter, ValidationError

from hatstand.errors import Invalid
from hatstand.profiles.profile import Profile
from hatstand.profiles.store import ProfileStore
from hatstand.runtimes.builtin.sizes import LONGEST_RESULT
from hatstand.runtimes.mcp.servers import ServiceFinder
from hatstand.runtimes.protocol import Host, Turn
from hatstand.sessions.records import Session
from hatstand.workspace.boundary import Boundary
from hatstand.workspace.territory import Territory

T = TypeVar("T")
Asks = Literal["never", "unless_auto", "always"]


@dataclass(frozen=True)
class Call:
    id: str
    name: str
    arguments: dict[str, Any]
    replay: dict[str, Any] | None = None
    cut_off: bool = False  # The model's output limit was reached inside its arguments.


@dataclass(frozen=True)
class File:
    name: str
    media_type: str
    content: bytes


@dataclass(frozen=True)
class Result:
    text: str
    failed: bool = False
    diff: str | None = None
    shown: str | None = None  # For the card, if that differs from `text`: with colours, say.
    files: Sequence[File] = ()  # Images, for the model to look at.


@dataclass(frozen=True, kw_only=True)
class Consent:
    """What a person is shown, if the call needs approval."""

    title: str
    grant: str | None  # The key of "Allow for this session"; None to ask every time.
    covers: str | None = None  # What that allows, in words.
    command: str | None = None
    diff: str | None = None
    arguments: Mapping[str, Any] | None = None
    warning: str | None = None


@dataclass(frozen=True)
class Action:
    run: Callable[[], Awaitable[Result]]
    consent: Consent | None = None  # By default, the tool's name and arguments.
    asks: Asks | None = None  # Overrides the tool's own rule for this call.
    file: str | None = None  # If it writes this file of the workspace and nothing else.


@dataclass
class ToolContext:
    """What a call works with."""

    turn: Turn
    host: Host
    session: Session
    territory: Territory
    service: ServiceFinder
    profile: Profile  # As it stands now. The turn's is from when the turn began.
    call_id: str = ""
    longest: int = LONGEST_RESULT
    attachments: dict[str, Path] = field(default_factory=dict)

    @property
    def profiles(self) -> ProfileStore:
        return self.territory.profiles

    def mask(self, text: str) -> str:
        """Hides every profile's keys, and this one's that are too plain to hide from all."""
        return self.profile.mask(self.profiles.mask(text))

    def boundary(self) -> Boundary:
        """Made for each call: a profile may be added while a turn waits for a person."""
        return self.territory.boundary(self.profile, self.turn.workspace)


@dataclass(frozen=True, kw_only=True)
class Tool:
    name: str
    description: str
    parameters: Mapping[str, Any]
    # Runs in a thread, changes nothing, and may raise a `HatstandError`.
    prepare: Callable[[ToolContext, dict[str, Any]], Action]
    quick: bool = False  # `prepare` reads nothing, so it needs no thread.
    toolset: str | None  # None if a profile cannot turn it off.
    asks: Asks | Callable[[Profile], Asks] = "never"
    writes: bool = False  # Plan mode refuses it, and it never runs beside another call.
    in_order: bool = False  # It runs alone too, though it changes only the session or its task.
    delegates: bool = False  # It writes nothing itself, but the agent that it starts may.
    network: bool = False
    # All that it changes is inside the sandbox. If not, a guest's call to it waits for the owner.
    sandboxed: bool | Callable[[Profile], bool] = False
    external: bool = False  # Also served to external agents, which have their own file tools.
    when: Callable[[ToolContext], object] | None = None  # Limits it to some sessions.
    hint: Callable[[ToolContext], str] | None = None  # Added to the description.
    headline: tuple[str, ...] = ()  # The arguments shown on its card.
    aliases: tuple[str, ...] = ()


def tool(
    shape: type[T], *headline: str, toolset: str | None, **traits: Any
) -> Callable[[Callable[[ToolContext, T], Action]], Tool]:
    """Make a tool of a function, named after it and described by its docstring.

    `shape` is a dataclass of its arguments, and `traits` are further fields of `Tool`.
    """
    adapter = TypeAdapter(shape)
    schema = adapter.json_schema()

    def make(function: Callable[[ToolContext, T], Action]) -> Tool:
        def prepare(context: ToolContext, arguments: dict[str, Any]) -> Action:
            given = {name: value for name, value in arguments.items() if value is not None}
            try:
                checked = adapter.validate_python(given)
            except ValidationError as error:
                faults = "; ".join(
                    f"{'.'.join(map(str, each['loc']))}: {each['msg']}"
                    for each in error.errors()[:5]
                )
                raise Invalid(f"The arguments are wrong. {faults}.") from None
            return function(context, checked)

        return Tool(
            name=function.__name__,
            description=" ".join((function.__doc__ or "").split()),
            parameters=_plain(schema, schema.get("$defs", {})),
            prepare=prepare,
            toolset=toolset,
            headline=headline,
            **traits,
        )

    return make


def _plain(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """Without references, which some providers refuse, and without what a model has no use for."""
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    plain: dict[str, Any] = {
        key: schema[key] for key in ("type", "enum", "description") if key in schema
    }
    if "items" in schema:
        plain["items"] = _plain(schema["items"], definitions)
    if "properties" in schema:
        members = schema["properties"].items()
        plain["properties"] = {name: _plain(each, definitions) for name, each in members}
        plain.pop("description", None)
    return plain | {key: schema[key] for key in ("required", "anyOf") if key in schema}


def tool_name(name: str) -> str:
    """The nearest name that every provider accepts."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64] or "tool"
