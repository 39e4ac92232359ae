"""YAML from anywhere, loaded in bounded time and memory."""

from contextlib import suppress
from typing import Any

import yaml

from hatstand.errors import HatstandError, TooLarge

MAX_BYTES = 2**20
MAX_DEPTH = 50
MAX_VALUES = 200_000  # Counted with every alias written out.
MOST_REPORTED = 20


class _TextLoader(yaml.CSafeLoader):
    """Leaves scalars as written, so that the model `3.10` does not become 3.1."""


def _as_written(loader: _TextLoader, node: Any) -> str:
    return str(loader.construct_scalar(node))


for _kind in ("bool", "int", "float", "timestamp", "value", "binary", "set"):
    _TextLoader.add_constructor(f"tag:yaml.org,2002:{_kind}", _as_written)


def load(source: str | bytes, name: str = "The file", *, as_text: bool = False) -> Any:
    """Raises a `HatstandError` that gives the line but never quotes it: it may hold a key."""
    if len(source) > MAX_BYTES:
        raise TooLarge(f"{name} is larger than 1 MiB.")
    try:
        _check_limits(source, name)
        return yaml.load(source, _TextLoader if as_text else yaml.CSafeLoader)
    except yaml.MarkedYAMLError as error:
        line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        has_tabs = "\n\t" in source if isinstance(source, str) else b"\n\t" in source
        hint = " Indent with spaces, not tabs." if has_tabs else ""
        raise HatstandError(f"{name} is not valid YAML{line}: {error.problem}.{hint}") from None
    except yaml.reader.ReaderError as error:
        raise HatstandError(f"{name} is not valid YAML: {error.reason}.") from None
    except (ValueError, LookupError, TypeError, AttributeError):
        # What PyYAML's constructors raise for the likes of `2024-13-45` or `!!bool maybe`.
        raise HatstandError(f"{name} holds a malformed date, number or tagged value.") from None


def repeated_keys(source: str, name: str) -> list[str]:
    """YAML keeps the last without a word, so a block pasted at the end undoes an earlier one."""
    found, pending = set(), []
    with suppress(yaml.YAMLError, HatstandError):  # Those are for `load` to report.
        _check_limits(source, name)
        pending.append(yaml.compose(source, yaml.CSafeLoader))
    while pending:
        node = pending.pop()
        if isinstance(node, yaml.SequenceNode):
            pending += node.value
        elif isinstance(node, yaml.MappingNode):
            lines: dict[str, int] = {}
            for key, value in node.value:
                if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                    line = key.start_mark.line + 1
                    if key.value in lines:
                        found.add((line, lines[key.value], key.value))
                    lines[key.value] = line
                pending.append(value)
    return [
        f"{name} sets {key} at line {first} and again at {line}."
        for line, first, key in sorted(found)[:MOST_REPORTED]
    ]


def _check_limits(source: str | bytes, name: str) -> None:
    values = 0
    anchored: dict[str | None, int] = {}
    open_collections: list[tuple[str | None, int]] = []
    for event in yaml.parse(source, yaml.CSafeLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, values))
            anchored[event.anchor] = MAX_VALUES  # An alias inside its own anchor never ends.
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = open_collections.pop()
            anchored[anchor] = values - before
        values += anchored.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if len(open_collections) > MAX_DEPTH:
            raise HatstandError(f"{name} is nested more than {MAX_DEPTH} levels deep.")
        if values > MAX_VALUES:
            raise HatstandError(f"{name} holds over {MAX_VALUES:,} values, counting its aliases.")
