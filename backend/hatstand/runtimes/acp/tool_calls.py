"""An agent's tool call, put together from its updates, and read in Hatstand's terms."""

import json
import shlex
from dataclasses import dataclass, field
from pathlib import PurePosixPath

import orjson

from hatstand.loose_json import Json, mapping, mappings, text
from hatstand.workspace.diffs import unified


def content_text(block: Json) -> str:
    """A content block as text. What cannot be shown is at least named."""
    resource = mapping(block, "resource")
    if block.get("type") in ("image", "audio"):
        return f"[{block['type']} not shown]"
    return text(block.get("text"), resource.get("text"), block.get("uri"), resource.get("uri"))


@dataclass
class ToolCall:
    id: str
    folder: str
    fields: Json = field(default_factory=dict)
    diff: str | None = None
    edited: tuple[str, ...] = ()
    finished: bool = False

    def update(self, changes: Json) -> None:
        self.fields |= {key: value for key, value in changes.items() if value is not None}
        edits = [each for each in mappings(changes.get("content")) if each.get("type") == "diff"]
        if edits:
            self.diff = "".join(map(self._diff, edits))
            self.edited = tuple(text(edit.get("path")) for edit in edits)

    @property
    def kind(self) -> str:
        return text(self.fields.get("kind"), "other")

    @property
    def name(self) -> str:
        return text(self.fields.get("name"), self.fields.get("kind"), "tool")

    @property
    def title(self) -> str:
        return text(self.fields.get("title"), self.name)

    @property
    def arguments(self) -> Json:
        given = self.fields.get("rawInput")
        arguments = given if isinstance(given, dict) else {"input": given} if given else {}
        try:
            orjson.dumps([[[[[[[[arguments]]]]]]]])  # It is stored and sent some levels down.
        except TypeError:
            return {"input": json.dumps(given)}
        return arguments

    @property
    def command(self) -> str | None:
        command = self.arguments.get("command")
        if isinstance(command, list):
            return shlex.join(map(str, command))
        return text(command) or (self.title if self.kind == "execute" else None)

    @property
    def output(self) -> str:
        blocks = (mapping(each, "content") for each in mappings(self.fields.get("content")))
        if shown := "\n".join(filter(None, map(content_text, blocks))):
            return shown
        raw = self.fields.get("rawOutput")
        return text(raw, mapping(raw).get("output")) or (json.dumps(raw, indent=2) if raw else "")

    def _diff(self, edit: Json) -> str:
        path = PurePosixPath(text(edit.get("path")))
        shown = path.relative_to(self.folder) if path.is_relative_to(self.folder) else path
        return unified(str(shown), text(edit.get("oldText")) or None, text(edit.get("newText")))
