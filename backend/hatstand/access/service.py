"""Tells who a token or a cookie belongs to, and issues and revokes both."""

import secrets
import threading
import time
from contextlib import suppress
from dataclasses import replace

from hatstand.access import sign_ins
from hatstand.access.callers import Caller
from hatstand.access.owner_token import OwnerToken
from hatstand.access.sign_ins import GuestRole, SignIn
from hatstand.errors import Invalid, NotFound, StorageFailed
from hatstand.profiles.store import ProfileStore
from hatstand.storage.database import Connection, Database

PAIRING_SECONDS = 600
LAST_USE_SECONDS = 60  # How exact `last_used_at` is.


class Access:
    def __init__(self, db: Database, profiles: ProfileStore) -> None:
        self._db, self._profiles, self._bus = db, profiles, profiles.bus
        self.owner_token = OwnerToken(profiles.home, profiles.shell.get("HATSTAND_TOKEN"))
        # Browsers share cookies between ports, so two servers on one host need two names.
        self.cookie_name = f"hatstand_{sign_ins.hashed(str(profiles.home))[:8]}"
        self._pairing_codes: dict[str, tuple[float, str | None]] = {}
        self._last_used: dict[str, float] = {}

    @property
    def token(self) -> str:
        return self.owner_token.value

    def start(self) -> None:
        """The owner's token may have been replaced while the server was stopped."""
        for device_id in sign_ins.from_earlier_owner_tokens(self._db.read(), self.token):
            self.revoke(device_id)

    def by_token(self, token: str) -> Caller | None:
        return Caller() if self.owner_token.matches(token) else self._by_secret(token, "token")

    def by_cookie(self, cookie: str) -> Caller | None:
        return self._by_secret(cookie, "device")

    def by_id(self, sign_in_id: str | None, *, is_use: bool = False) -> Caller | None:
        """The rights that a device or token has now. None stands for the owner's token."""
        with suppress(NotFound):
            found = sign_in_id and sign_ins.get(self._db.read(), sign_in_id)
            return self._caller(found, is_use=is_use) if found else Caller()
        return None

    def add_device(self, caller: Caller, name: str) -> str:
        """Sign a browser in with the caller's rights. Returns its cookie."""
        device, cookie = SignIn(name=name, kind="device", token_id=caller.token_id), _new_secret()
        with self._db.write() as tx:
            if caller.token_id:
                sign_ins.get(tx, caller.token_id)  # It may just have been revoked.
            sign_ins.insert(tx, device, cookie, None if caller.is_guest else self.token)
            self._announce(tx)
        return cookie

    def add_token(
        self, name: str, client: str, role: GuestRole, expires_at: float | None = None
    ) -> tuple[SignIn, str]:
        token = SignIn(name=name, kind="token", client=client, role=role, expires_at=expires_at)
        secret = _new_secret()
        if not self._profiles.of_client(client):
            raise Invalid(f"No profile belongs to a client named “{client}”.", "client")
        with self._db.write() as tx:
            sign_ins.insert(tx, token, secret)
            self.change(token.id, confirm_profiles=True)
        return token, secret

    def change(self, sign_in_id: str, confirm_profiles: bool = False, **columns: object) -> SignIn:
        """`confirm_profiles` opens the profiles that the token's client has gained since."""
        with self._db.write() as tx:
            client = sign_ins.get(tx, sign_in_id).client
            if "role" in columns and client is None:
                raise Invalid("A device has the role of the token that signed it in.", "role")
            if confirm_profiles and client:
                sign_ins.confirm_profiles(tx, sign_in_id, self._profiles.of_client(client))
            sign_ins.update(tx, sign_in_id, **columns)
            self._announce(tx, drop_streams=True)
            self._bus.on_commit(tx, "profiles", {}, profile=None)  # Its page reads its rights anew.
            return sign_ins.get(tx, sign_in_id)

    def revoke(self, sign_in_id: str) -> None:
        with self._db.write() as tx:
            sign_ins.delete(tx, sign_ins.get(tx, sign_in_id).id)
            self._announce(tx, drop_streams=True)

    def rotate(self) -> None:
        """Replace the owner's token, which signs out the owner's browsers and scripts."""
        self.owner_token.rotate()
        self._pairing_codes = {}
        self.start()
        self._bus.drop_readers()

    def profiles_of(self, token: SignIn) -> tuple[str, ...]:
        """Those that the owner confirmed, and that still belong to the token's client."""
        found = map(self._profiles.find, sign_ins.confirmed_profiles(self._db.read(), token.id))
        names = {profile.name for profile in found if profile and profile.client == token.client}
        # Read again: looking a folder up may have shown that its name has passed to a new profile.
        return tuple(sorted(names & {*sign_ins.confirmed_profiles(self._db.read(), token.id)}))

    def new_pairing_code(self, token_id: str | None = None) -> str:
        """It signs one device in: as that token's guest, or else as the owner."""
        if token_id and sign_ins.get(self._db.read(), token_id).kind != "token":
            raise Invalid("This is a device, not a token.", "token_id")
        now, code = time.monotonic(), secrets.token_urlsafe(16)
        waiting = {old: each for old, each in self._pairing_codes.copy().items() if each[0] > now}
        self._pairing_codes = waiting | {code: (now + PAIRING_SECONDS, token_id)}
        return code

    def by_pairing_code(self, code: str) -> Caller | None:
        """A code works once."""
        deadline, token_id = self._pairing_codes.pop(code, (0, None))
        return self.by_id(token_id, is_use=True) if deadline > time.monotonic() else None

    def _by_secret(self, secret: str, kind: str) -> Caller | None:
        found = sign_ins.by_secret(self._db.read(), secret)
        with suppress(NotFound):
            return self._caller(found) if found and found.kind == kind else None
        return None

    def _caller(self, sign_in: SignIn, *, is_use: bool = True) -> Caller | None:
        if sign_in.expires_at is not None and sign_in.expires_at <= time.time():
            return None
        if sign_in.token_id:
            caller = self._caller(sign_ins.get(self._db.read(), sign_in.token_id), is_use=is_use)
        elif sign_in.role:
            caller = Caller(
                name=sign_in.name,
                role=sign_in.role,
                client=sign_in.client,
                profiles=self.profiles_of(sign_in),
                token_id=sign_in.id,
            )
        else:
            caller = Caller()
        if caller is None:
            return None
        if is_use:
            self._note_use(sign_in.id)
        ends = filter(None, (caller.expires_at, sign_in.expires_at))
        device_id = sign_in.id if sign_in.kind == "device" else None
        return replace(caller, device_id=device_id, expires_at=min(ends, default=None))

    def _note_use(self, sign_in_id: str) -> None:
        """In the background, so that a request which only reads never waits for a writer."""

        def save() -> None:
            with suppress(StorageFailed), self._db.write() as tx:
                sign_ins.update(tx, sign_in_id, last_used_at=now)
                self._announce(tx)

        if (now := time.time()) - self._last_used.get(sign_in_id, 0) > LAST_USE_SECONDS:
            self._last_used[sign_in_id] = now
            threading.Thread(target=save, name="last-use", daemon=True).start()

    def _announce(self, tx: Connection, *, drop_streams: bool = False) -> None:
        self._bus.on_commit(tx, "sign_ins", {}, profile=None)
        if drop_streams:  # Each reader reconnects, and is checked again.
            tx.after_commit(self._bus.drop_readers)


def _new_secret() -> str:
    return secrets.token_urlsafe(32)
