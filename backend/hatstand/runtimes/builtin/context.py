"""The part of a conversation that goes with a request. Each step reads only what is new."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from hatstand.runtimes.builtin import clearing, sizes
from hatstand.runtimes.protocol import Host
from hatstand.sessions.notes import NotedMessage
from hatstand.sessions.parts import calls_in, files_in


@dataclass(frozen=True)
class Context:
    window: int
    messages: list[NotedMessage] = field(default_factory=list)  # Oldest first.
    tokens: list[int] = field(default_factory=list)  # Of each message.
    noted: list[NotedMessage] = field(default_factory=list)
    with_files: list[NotedMessage] = field(default_factory=list)
    call_ids: frozenset[str] = frozenset()
    # The newest of the messages before these, if they did not fit.
    left_out: NotedMessage | None = None

    def read(self, newest_first: Iterable[NotedMessage], room: int) -> "Context":
        """With as many of these newer messages as fit, one at least."""
        new, tokens, left_out = list[NotedMessage](), list[int](), None
        used = sum(self.tokens)
        for message in newest_first:
            size = sizes.message_tokens(message, self.window) * sizes.has_content(message)
            if used and size and used + size > room:
                left_out = message
                break
            if size or message.notes:
                new.append(message)
                tokens.append(size)
                used += size
        new.reverse()
        return Context(
            self.window,
            self.messages + new,
            self.tokens + tokens[::-1],
            self.noted + [each for each in new if each.notes],
            self.with_files + [each for each in new if any(files_in(each.parts))],
            self.call_ids.union(call["id"] for each in new for call in calls_in(each.parts)),
            left_out or self.left_out,
        )

    def grown(self, host: Host, room: int, window: int) -> "Context | None":
        """With what has been written since, or None if all has to be read again."""
        end = len(self.messages)
        while end and not self.tokens[end - 1]:  # The answer's notes, from before it began.
            end -= 1
        if not end or self.messages[end - 1].status == "streaming" or self.window != window:
            return None
        noted = self.noted[: len(self.noted) - len(self.messages[end:])]
        known = replace(self, messages=self.messages[:end], tokens=self.tokens[:end], noted=noted)
        newer: list[NotedMessage] = []
        for message in host.history():
            if message.id == known.messages[-1].id:
                context = known.read(newer, room)
                is_same = message.revision == known.messages[-1].revision
                return context if is_same and not context.left_out else None
            if message.id < known.messages[-1].id and message.role == "assistant":
                break  # Another branch is shown.
            newer.append(message)
        return None


def history(host: Host) -> Iterator[NotedMessage]:
    return clearing.applied(host.history())
