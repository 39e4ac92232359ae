"""Tokens and cost per profile and day, and the budget that limits them."""

import math
from calendar import monthrange
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal

from hatstand.profiles.endpoints.models import default_provider
from hatstand.profiles.profile import Profile
from hatstand.profiles.store import ProfileStore
from hatstand.runtimes.protocol import RunFailed, Usage
from hatstand.storage.database import Connection
from hatstand.storage.profile_rows import id_of, profile_table, register

TOP_SESSIONS = 20
AMOUNTS = (
    "input_tokens",
    "cached_tokens",
    "output_tokens",
    "cost",
    "unpriced_requests",
    "requests",
)

Period = tuple[date, date]  # Both days included.

profile_table("usage", export=None)


class BudgetExhausted(RunFailed):
    def __init__(self, text: str, field: str) -> None:
        super().__init__(text, "budget", field)


@dataclass
class Spending:
    """`cost` is null if no price is known, and a lower bound if `unpriced_requests` is not 0."""

    key: str
    label: str | None = None
    input_tokens: int = 0
    cached_tokens: int = 0  # Of the input.
    output_tokens: int = 0
    cost: float | None = 0
    unpriced_requests: int = 0
    requests: int = 0


@dataclass
class UsageReport:
    total: Spending
    today: Spending
    days: list[Spending]
    models: list[Spending]
    sessions: list[Spending]
    daily_tokens: int | None
    daily_usd: float | None


def record(tx: Connection, profile: Profile, session_id: str, usage: Usage) -> int:
    """Returns how many of the session's requests to this model today have had no price."""
    [[unpriced]] = tx.execute(
        """
        INSERT INTO usage (
          profile_id, day, session_id, model, provider, input_tokens, cached_tokens, output_tokens,
          cost, requests, unpriced_requests, unpriced_input, unpriced_cached, unpriced_output
        ) VALUES (
          :profile_id, :day, :session_id, :model, :provider, :input_tokens, :cached_tokens,
          :output_tokens, ifnull(:cost, 0), 1, :unpriced, :unpriced * :input_tokens,
          :unpriced * :cached_tokens, :unpriced * :output_tokens
        ) ON CONFLICT DO UPDATE SET
          provider = iif(:unpriced, :provider, provider),
          input_tokens = input_tokens + excluded.input_tokens,
          cached_tokens = cached_tokens + excluded.cached_tokens,
          output_tokens = output_tokens + excluded.output_tokens,
          cost = cost + excluded.cost,
          requests = requests + 1,
          unpriced_requests = unpriced_requests + excluded.unpriced_requests,
          unpriced_input = unpriced_input + excluded.unpriced_input,
          unpriced_cached = unpriced_cached + excluded.unpriced_cached,
          unpriced_output = unpriced_output + excluded.unpriced_output
        RETURNING unpriced_requests
        """,
        {
            **vars(usage),
            "profile_id": register(tx, profile.name),
            "day": _today(profile).isoformat(),
            "session_id": session_id,
            "unpriced": usage.cost is None,
        },
    )
    return int(unpriced)


def tokens_of(db: Connection, session_id: str) -> tuple[int, int]:
    """The input and output tokens that a session has used so far."""
    query = "SELECT total(input_tokens), total(output_tokens) FROM usage WHERE session_id = ?"
    sent, received = db.execute(query, (session_id,)).fetchone()
    return int(sent), int(received)


def forget_session(tx: Connection, session_id: str) -> None:
    tx.execute("DELETE FROM usage WHERE session_id = ?", (session_id,))


def check_budget(db: Connection, profile: Profile) -> tuple[float, float]:
    """The tokens and dollars that are left today. Raises `BudgetExhausted` if either is gone."""
    most_tokens, most_usd = profile.budget.daily_tokens, profile.budget.daily_usd
    if most_tokens is None and most_usd is None:
        return math.inf, math.inf
    spent = _spent_today(db, profile)
    tokens, cost = spent.input_tokens + spent.output_tokens, spent.cost or 0
    if most_tokens is not None and tokens >= most_tokens:
        used, setting = f"{tokens:,} of {most_tokens:,} tokens", "budget.daily_tokens"
    elif most_usd is not None and cost >= most_usd:
        used, setting = f"{dollars(cost)} of {dollars(most_usd)}", "budget.daily_usd"
    else:
        return (most_tokens or math.inf) - tokens, (most_usd or math.inf) - cost
    raise BudgetExhausted(
        f"The profile {profile.name} has used its daily budget: {used}. "
        "Raise it in the profile's settings or wait until midnight, then continue.",
        setting,
    )


def dollars(amount: float) -> str:
    """As the page writes it: in cents, or with two significant digits below ten cents."""
    exact = Decimal(repr(amount))
    places = max(2, 1 - exact.adjusted()) if amount else 2
    whole, _, fraction = f"{exact.quantize(Decimal(10) ** -places, ROUND_HALF_UP):,f}".partition(
        "."
    )
    return f"${whole}.{fraction.rstrip('0'):0<2}"


def period_of(profile: Profile, days: int, month: date | None = None) -> Period:
    """The last `days`, or the calendar month that begins on `month`."""
    if month:
        _, days = monthrange(month.year, month.month)
    first = month or _today(profile) - timedelta(days=days - 1)
    return first, first + timedelta(days=days - 1)


def report(db: Connection, profile: Profile, period: Period) -> UsageReport:
    first, last = period
    by_day = {row.key: row for row in _spending(db, profile, period, "day", "GROUP BY day")}
    calendar = [(first + timedelta(days=n)).isoformat() for n in range((last - first).days + 1)]
    largest = "GROUP BY 1 ORDER BY total(input_tokens + output_tokens) DESC"
    sessions = _spending(db, profile, period, "+session_id", f"{largest} LIMIT {TOP_SESSIONS}")
    return UsageReport(
        total=_spending(db, profile, period, "''")[0],
        today=_spent_today(db, profile),
        days=[by_day.get(day) or Spending(day) for day in calendar],
        models=_spending(db, profile, period, "model", largest),
        sessions=[replace(each, label=_title(db, each.key)) for each in sessions],
        daily_tokens=profile.budget.daily_tokens,
        daily_usd=profile.budget.daily_usd,
    )


def lines(db: Connection, profile: Profile, period: Period) -> Iterator[dict[str, object]]:
    """One for each day, session and model."""
    key = "day || ' ' || session_id || ' ' || model"
    for row in _spending(db, profile, period, key, "GROUP BY day, session_id, model"):
        day, session_id, model = row.key.split(" ", 2)
        amounts = {name: value for name, value in vars(row).items() if name in AMOUNTS}
        title = _title(db, session_id)
        yield {"day": day, "model": model, "session_id": session_id, "session": title, **amounts}


def by_session_and_model(
    db: Connection, profile: Profile, period: Period
) -> Iterator[tuple[str, str, Spending]]:
    for row in _spending(db, profile, period, "session_id || ' ' || model", "GROUP BY 1"):
        session_id, model = row.key.split(" ", 1)
        yield session_id, model, row


def added_up(key: str, label: str | None, rows: Sequence[Spending]) -> Spending:
    counts = (name for name in AMOUNTS if name != "cost")
    total = Spending(key, label, **{name: sum(vars(row)[name] for row in rows) for name in counts})
    is_unknown = total.unpriced_requests == total.requests > 0
    total.cost = None if is_unknown else round(math.fsum(row.cost or 0 for row in rows), 9)
    return total


def late_cost(
    profile: Profile, model: str, provider: str | None, sent: int, cached: int, received: int
) -> float | None:
    """A price that was set afterwards applies to the requests that had none."""
    used = Usage(
        model=model, input_tokens=sent, cached_tokens=cached, output_tokens=received, cost=None
    )
    return used.at(profile.price_of(model, provider or default_provider(profile))).cost


def cost_of_task(db: Connection, profiles: ProfileStore, task_id: str) -> tuple[float, int]:
    """The dollars and tokens of all its sessions."""
    rows = db.execute(
        "SELECT total(cost), sum(input_tokens + output_tokens), sum(unpriced_requests),"
        " (SELECT name FROM profiles WHERE id = usage.profile_id), usage.model, usage.provider,"
        " sum(unpriced_input), sum(unpriced_cached), sum(unpriced_output)"
        " FROM sessions JOIN usage ON session_id = sessions.id WHERE task_id = ? GROUP BY 4, 5, 6",
        (task_id,),
    ).fetchall()
    dollars = math.fsum(row[0] for row in rows)
    for _, _, unpriced, name, *used in rows:
        if unpriced and (profile := profiles.find(name)) and profile.prices:
            dollars += late_cost(profile, *used) or 0
    return round(dollars, 9), sum(row[1] for row in rows)


def _title(db: Connection, session_id: str) -> str | None:
    query = "SELECT title FROM sessions WHERE id = ? AND deleted_at IS NULL"
    row = db.execute(query, (session_id,)).fetchone()
    return row[0] if row else None


def _spent_today(db: Connection, profile: Profile) -> Spending:
    today = _today(profile)
    [spent] = _spending(db, profile, (today, today), "''")
    return replace(spent, key=today.isoformat())


def _spending(
    db: Connection, profile: Profile, period: Period, key: str, grouping: str = ""
) -> list[Spending]:
    of_period = "FROM usage WHERE profile_id = ? AND day BETWEEN ? AND ?"
    values = id_of(db, profile.name), *map(date.isoformat, period)
    sums = ", ".join(f"ifnull(sum({name}), 0)" for name in AMOUNTS)
    rows = db.execute(f"SELECT {key}, {sums} {of_period} {grouping}", values)
    found = {name: Spending(name, None, *amounts) for name, *amounts in rows}
    if profile.prices and any(each.unpriced_requests for each in found.values()):
        unpriced = db.execute(
            f"SELECT {key}, model, provider, sum(unpriced_requests), sum(unpriced_input),"
            f" sum(unpriced_cached), sum(unpriced_output) {of_period} AND unpriced_requests"
            " GROUP BY 1, 2, 3",
            values,
        )
        for name, model, provider, requests, *tokens in unpriced:
            cost = late_cost(profile, model, provider, *tokens)
            if cost is not None and (spending := found.get(name)):
                spending.cost = (spending.cost or 0) + cost
                spending.unpriced_requests -= requests
    for each in found.values():
        # Rounded, or the order of adding could tip one sum across half a cent.
        is_unknown = each.unpriced_requests == each.requests > 0
        each.cost = None if is_unknown else round(each.cost or 0, 9)
    return list(found.values())


def _today(profile: Profile) -> date:
    return datetime.now(profile.timezone).date()
