"""The notifications that wait to be sent, and the devices that take pushes."""

from dataclasses import astuple, dataclass, field

from hatstand.storage.database import Connection, new_id
from hatstand.storage.profile_rows import PROFILE, id_of, profile_table, to_columns, to_fields

SELECT = f"SELECT *, {PROFILE} FROM deliveries"

profile_table("deliveries", export=None)


@dataclass(kw_only=True)
class Delivery:
    id: int | None = None
    profile: str
    channel_id: str | None = None
    subscription_id: str | None = None
    session_id: str | None = None
    item_id: str | None = None  # If set, it is dropped once that inbox item is settled.
    title: str
    body: str = ""
    path: str
    attempts: int = 0
    due_at: float = 0
    error: str | None = None


@dataclass(kw_only=True)
class Subscription:
    id: str = field(default_factory=new_id)
    sign_in_id: str | None
    endpoint: str
    p256dh: str
    auth: str
    origin: str


def add(tx: Connection, delivery: Delivery) -> None:
    tx.insert("deliveries", to_columns(tx, vars(delivery)))


def due(db: Connection, now: float) -> list[Delivery]:
    rows = db.execute(f"{SELECT} WHERE due_at <= ? ORDER BY due_at", (now,))
    return [Delivery(**to_fields(row)) for row in rows.fetchall()]


def next_due(db: Connection, now: float) -> float | None:
    row = db.execute("SELECT min(due_at) FROM deliveries WHERE due_at > ?", (now,))
    moment: float | None = row.fetchone()[0]
    return moment


def put_off(tx: Connection, delivery: Delivery, due_at: float, error: str) -> None:
    tx.execute(
        "UPDATE deliveries SET attempts = attempts + 1, due_at = ?, error = ? WHERE id = ?",
        (due_at, error, delivery.id),
    )


def remove(tx: Connection, delivery: Delivery) -> bool:
    return tx.execute("DELETE FROM deliveries WHERE id = ?", (delivery.id,)).rowcount > 0


def errors(db: Connection, profile: str) -> dict[str, str]:
    """By channel: why a message for it is still waiting."""
    query = "SELECT channel_id, error FROM deliveries WHERE profile_id = ? AND error IS NOT NULL"
    return dict(db.execute(query, (id_of(db, profile),)).fetchall())


def subscribe(tx: Connection, subscription: Subscription) -> None:
    tx.execute(
        "INSERT INTO push_subscriptions VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (endpoint) DO UPDATE"
        " SET sign_in_id = excluded.sign_in_id, p256dh = excluded.p256dh, auth = excluded.auth",
        astuple(subscription),
    )


def subscriptions(db: Connection) -> list[Subscription]:
    return [Subscription(**row) for row in db.execute("SELECT * FROM push_subscriptions")]


def unsubscribe(tx: Connection, subscription_id: str) -> None:
    tx.execute("DELETE FROM push_subscriptions WHERE id = ?", (subscription_id,))
