"""The table of devices and limited tokens. It holds hashes of their secrets, never the secrets."""

import hashlib
import time
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Literal

from hatstand.errors import NotFound
from hatstand.storage.database import Connection, new_id
from hatstand.storage.profile_rows import PROFILE, profile_table, register

GuestRole = Literal["view", "review", "work"]

profile_table("token_profiles", export=None)


@dataclass(kw_only=True)
class SignIn:
    id: str = field(default_factory=new_id)
    name: str
    kind: Literal["token", "device"]
    token_id: str | None = None  # The token that signed a guest's device in.
    client: str | None = None
    role: GuestRole | None = None
    created_at: float = field(default_factory=time.time)
    last_used_at: float | None = None
    expires_at: float | None = None


COLUMNS = ", ".join(each.name for each in fields(SignIn))


def hashed(secret: str) -> str:
    """Secrets here are long and random, so a plain hash is enough."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def insert(tx: Connection, sign_in: SignIn, secret: str, owner_token: str | None = None) -> None:
    hashes = {"secret_hash": hashed(secret), "owner_hash": owner_token and hashed(owner_token)}
    tx.insert("sign_ins", vars(sign_in) | hashes)


def by_secret(db: Connection, secret: str) -> SignIn | None:
    query = f"SELECT {COLUMNS} FROM sign_ins WHERE secret_hash = ?"
    row = db.execute(query, (hashed(secret),)).fetchone()
    return SignIn(**row) if row else None


def get(db: Connection, sign_in_id: str) -> SignIn:
    row = db.execute(f"SELECT {COLUMNS} FROM sign_ins WHERE id = ?", (sign_in_id,)).fetchone()
    if row is None:
        raise NotFound(f"No device or token has the id {sign_in_id}. It may have been revoked.")
    return SignIn(**row)


def everything(db: Connection) -> list[SignIn]:
    rows = db.execute(f"SELECT {COLUMNS} FROM sign_ins ORDER BY created_at DESC")
    return [SignIn(**row) for row in rows]


def update(tx: Connection, sign_in_id: str, **columns: object) -> None:
    tx.update("sign_ins", sign_in_id, columns)


def delete(tx: Connection, sign_in_id: str) -> None:
    """A token takes its devices with it."""
    tx.execute("DELETE FROM sign_ins WHERE id = ?", (sign_in_id,))


def from_earlier_owner_tokens(db: Connection, owner_token: str) -> list[str]:
    return db.column("SELECT id FROM sign_ins WHERE owner_hash != ?", hashed(owner_token))


def confirmed_profiles(db: Connection, token_id: str) -> list[str]:
    return sorted(db.column(f"SELECT {PROFILE} FROM token_profiles WHERE token_id = ?", token_id))


def confirm_profiles(tx: Connection, token_id: str, names: Iterable[str]) -> None:
    tx.execute("DELETE FROM token_profiles WHERE token_id = ?", (token_id,))
    rows = [(token_id, register(tx, name)) for name in names]
    tx.executemany("INSERT INTO token_profiles VALUES (?, ?)", rows)
