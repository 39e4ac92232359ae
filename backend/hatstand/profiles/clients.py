"""Whom each profile works for, and the rule that work passes only within one client."""

from collections.abc import Sequence

from hatstand.errors import Conflict
from hatstand.profiles.profile import DEFAULT, Profile
from hatstand.profiles.store import ProfileStore
from hatstand.storage.database import Connection
from hatstand.storage.profile_rows import PROFILE, id_of, profile_table, register

RULE = "Work passes only between profiles of one client."

profile_table("profile_clients", export=None)


class OtherClient(Conflict):
    """`discreet` names nothing of the other client. It is for guests, and for what is stored."""

    code = "other_client"

    def __init__(self, message: str, discreet: str, field: str | None = None) -> None:
        super().__init__(message, field)
        self.discreet = discreet


def check(
    what: str, client: str | None, profile: str, its_client: str | None, field: str | None = None
) -> None:
    """Raise unless `profile` may have `what`, which is `client`'s. None is the person themself."""
    if client != its_client:
        raise OtherClient(
            f"{what} {_whose(client)}, and the profile {profile} {_whose(its_client)}. {RULE}",
            f"{what} would pass to a profile of another client, so nothing was sent.",
            field,
        )


def _whose(client: str | None) -> str:
    return f"belongs to the client {client}" if client else "is your own, with no client"


def client_of(db: Connection, profiles: ProfileStore, name: str) -> str | None:
    """A profile that is deleted, or whose settings cannot be read, stays with its last client."""
    if (profile := profiles.find(name)) and is_settled(profile):
        return profile.client
    statement = "SELECT client FROM profile_clients WHERE profile_id = ?"
    row = db.execute(statement, (id_of(db, name),)).fetchone()
    return str(row[0]) if row else None


def is_settled(profile: Profile) -> bool:
    """Whether its files say for certain whom it works for."""
    return bool(profile.client or not profile.error)


def remember(tx: Connection, profile: Profile) -> None:
    if profile.client:
        values = (register(tx, profile.name), profile.client)
        tx.execute("REPLACE INTO profile_clients VALUES (?, ?)", values)
    elif is_settled(profile):
        tx.execute("DELETE FROM profile_clients WHERE profile_id = ?", (id_of(tx, profile.name),))


def remembered(db: Connection) -> dict[str, str]:
    """Each client by the name of its profile, deleted ones included."""
    return dict(db.execute(f"SELECT {PROFILE}, client FROM profile_clients").fetchall())


def names(db: Connection, client: str, *, deleted_too: bool = True) -> list[str]:
    """The profiles last seen with this client. Quick, since it reads no profile's files."""
    return db.column(
        "SELECT name FROM profile_clients JOIN profiles ON id = profile_id"
        " WHERE client = ? AND (? OR state = 'active')",
        client,
        deleted_too,
    )


def should_ask(db: Connection, everyone: Sequence[Profile]) -> bool:
    """Whether to ask whom the profiles are for: once, of someone who had several before clients."""
    if db.execute("SELECT 1 FROM open_questions WHERE name = 'clients'").fetchone() is None:
        return False
    in_use = [each for each in everyone if each.name != DEFAULT or each.default_model]
    return len(in_use) > 1 and not any(each.client for each in everyone)


def close_question(tx: Connection) -> None:
    tx.execute("DELETE FROM open_questions WHERE name = 'clients'")
