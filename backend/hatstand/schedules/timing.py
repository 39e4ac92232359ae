"""When a job fires: by a cron expression, at an interval, or once."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from typing import Literal

from cronsim import CronSim, CronSimError

from hatstand.errors import Invalid

ALIASES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
UNITS = {"week": 10_080, "day": 1440, "hour": 60, "minute": 1}
MOST_MINUTES = 10 * 365 * 1440


@dataclass(frozen=True)
class Timing:
    kind: Literal["cron", "interval", "once"]
    expr: str | None = None
    minutes: int | None = None
    run_at: str | None = None  # ISO 8601. Without an offset it is in the profile's time zone.

    @classmethod
    def parse(
        cls, kind: object, expr: object = None, minutes: object = None, run_at: object = None
    ) -> "Timing":
        if kind == "cron":
            return cls("cron", expr=_cron_expression(expr))
        if kind == "interval":
            if not isinstance(minutes, int | float) or not 1 <= minutes <= MOST_MINUTES:
                raise Invalid("An interval is between one minute and ten years.", "minutes")
            return cls("interval", minutes=round(minutes))
        if kind == "once":
            return cls("once", run_at=_moment(run_at).isoformat())
        raise Invalid("The kind of schedule must be cron, interval or once.", "kind")

    def times(self, after: float, zone: tzinfo, anchor: float | None = None) -> Iterator[float]:
        """The firing times later than `after`. An interval keeps in step with `anchor`."""
        if self.expr:
            moments = CronSim(self.expr, datetime.fromtimestamp(after, zone))
            # In the hour that clocks repeat, cronsim offers that hour's first pass again.
            yield from (at for moment in moments if (at := moment.timestamp()) > after)
        elif self.minutes:
            period, start = self.minutes * 60, after if anchor is None else anchor
            count = math.floor((after - start) / period)
            while True:
                count += 1
                if start + count * period > after:
                    yield start + count * period
        elif (once := self._once(zone).timestamp()) > after:
            yield once

    def describe(self, zone: tzinfo) -> str:
        if self.expr:
            return CronSim(self.expr, datetime.now(UTC)).explain()
        if self.minutes:
            unit = next(name for name, size in UNITS.items() if self.minutes % size == 0)
            count = self.minutes // UNITS[unit]
            return f"Every {unit}" if count == 1 else f"Every {count} {unit}s"
        # By way of its timestamp, so that a time which the clocks skip reads as it will run.
        moment = datetime.fromtimestamp(self._once(zone).timestamp(), zone)
        return f"Once, on {moment.day} {moment:%B %Y} at {moment:%H:%M}"

    def _once(self, zone: tzinfo) -> datetime:
        moment = _moment(self.run_at)
        return moment if moment.tzinfo else moment.replace(tzinfo=zone)


def _cron_expression(value: object) -> str:
    written = " ".join(str(value or "").split())
    expression = ALIASES.get(written.lower(), written)
    if len(expression.split()) != 5:
        raise Invalid(
            "A cron expression has five fields: minute, hour, day, month and weekday.", "expr"
        )
    try:
        next(CronSim(expression, datetime.now(UTC)))
    except (CronSimError, ValueError) as error:
        raise Invalid(f"{error} in the cron expression “{expression}”.", "expr") from error
    except StopIteration:
        raise Invalid(f"No date matches the cron expression “{expression}”.", "expr") from None
    return expression


def _moment(value: object) -> datetime:
    try:
        moment = datetime.fromisoformat(str(value).strip())
    except ValueError:
        moment = None
    if moment is None or not 1971 <= moment.year <= 2999:
        raise Invalid("Give a date and time such as 2030-03-01T09:00.", "run_at")
    return moment
