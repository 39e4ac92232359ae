"""The provider-neutral parts that a message is made of, as they are stored and served."""

from collections.abc import Iterable
from typing import Any, Literal, NotRequired, TypedDict

ToolStatus = Literal["waiting", "running", "completed", "failed", "denied", "cancelled"]


class TextPart(TypedDict):
    type: Literal["text"]
    text: str


class ReasoningPart(TypedDict):
    type: Literal["reasoning"]
    text: str
    # What a provider needs to accept its own reasoning back, such as a signature.
    replay: NotRequired[dict[str, Any]]


class ToolCallPart(TypedDict):
    type: Literal["tool_call"]
    id: str
    name: str
    arguments: dict[str, Any]
    title: str  # One line for the card, such as the command or the path.
    status: ToolStatus
    approval_id: NotRequired[str]
    replay: NotRequired[dict[str, Any]]


class ToolResultPart(TypedDict):
    """Stands in the same message as its call."""

    type: Literal["tool_result"]
    call_id: str
    text: str
    failed: bool
    diff: NotRequired[str]  # Unified format.


class FilePart(TypedDict):
    type: Literal["file"]
    id: str
    name: str
    media_type: str
    size: int


class PlanEntry(TypedDict):
    text: str
    status: Literal["pending", "in_progress", "completed"]


class PlanPart(TypedDict):
    type: Literal["plan"]
    entries: list[PlanEntry]


class NoticePart(TypedDict):
    """Shown to the person and never sent to a model."""

    type: Literal["notice"]
    text: str


class SummaryPart(TypedDict):
    """Stands in, for the model, for every message up to and including `through`.

    An empty text makes the agent forget those messages.
    """

    type: Literal["summary"]
    text: str
    through: int


Part = (
    TextPart
    | ReasoningPart
    | ToolCallPart
    | ToolResultPart
    | FilePart
    | PlanPart
    | NoticePart
    | SummaryPart
)


def text_of(parts: Iterable[Part]) -> str:
    return "\n\n".join(part["text"] for part in parts if part["type"] == "text")
