"""Reading a tool result again, after it was cleared from the conversation."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from hatstand.errors import NotFound
from hatstand.runtimes.tools.paging import page_of
from hatstand.runtimes.tools.tool import Action, Result, ToolContext, tool
from hatstand.sessions import messages
from hatstand.storage.database import Database


@dataclass
class Rereading:
    id: Annotated[str, Field(pattern=r"^\d{1,18}-\d{1,9}$")]
    offset: int = 0


@tool(Rereading, "id", toolset=None, when=lambda context: context.profile.toolsets - {"mcp"})
def read_result(context: ToolContext, arguments: Rereading) -> Action:
    """Get back a cleared tool result, as it was at the time."""
    message_id, index = map(int, arguments.id.split("-"))

    async def run() -> Result:
        message = messages.get(
            context.service(Database).read(), message_id, context.turn.session_id
        )
        for part in message.parts[index : index + 1]:
            if part["type"] == "tool_result":
                return Result(page_of(context, part["text"], arguments.offset))
        raise NotFound(f"No result has the id {arguments.id}.")

    return Action(run)
