"""A turn's usage, from an agent's reports. Some count each turn, and some keep running totals."""

import operator
from dataclasses import dataclass

from hatstand.loose_json import Json, amount, mapping
from hatstand.runtimes.protocol import Usage

Tokens = tuple[int, ...]  # Input, output, and the cached part of the input.
NONE: Tokens = (0, 0, 0)


def _tokens(usage: Json) -> Tokens:
    output = amount(usage.get("outputTokens"))
    # The total includes cached input, which some agents leave out of `inputTokens`.
    given = max(amount(usage.get("inputTokens")), amount(usage.get("totalTokens")) - output)
    return int(given), int(output), int(amount(usage.get("cachedReadTokens")))


def _growth(now: float, before: float) -> float:
    """A total that fell has started again from zero."""
    return now - before if now >= before else now


@dataclass
class Meter:
    tokens_accumulate: bool
    cost: float = 0
    _billed_cost: float = 0
    _billed_tokens: Tokens = NONE
    _reported: Tokens = NONE

    def resume_at(self, cost: float) -> None:
        self.cost = self._billed_cost = cost

    def read(self, update: Json) -> None:
        cost = mapping(update, "cost")
        if cost.get("currency") == "USD":
            self.cost = amount(cost.get("amount"))
        self._reported = tuple(map(operator.add, self._reported, _tokens(mapping(update, "usage"))))

    def settle(self, reply: Json, model: str) -> Usage | None:
        """What has been used since the last call. `reply` is the prompt's, if there was one."""
        given, output, cached = self._reported
        if any(final := _tokens(mapping(reply, "usage"))):
            given, output, cached = map(int, map(_growth, final, self._billed_tokens))
            self._billed_tokens = final if self.tokens_accumulate else NONE
        cost = _growth(self.cost, self._billed_cost)
        self._billed_cost, self._reported = self.cost, NONE
        if not (given or output or cost):
            return None
        # Agents report zero for a model whose price they do not know.
        return Usage(
            model=model,
            input_tokens=given,
            output_tokens=output,
            cached_tokens=cached,
            cost=cost or None,
        )
