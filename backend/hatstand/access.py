"""Who may use the server: the token, the page's cookie and pairing codes."""

import hashlib
import hmac
import secrets
import time
from pathlib import Path

from hatstand.errors import Conflict
from hatstand.storage.files import write_atomically

PAIRING_SECONDS = 600


class Access:
    def __init__(self, home: Path, fixed_token: str | None) -> None:
        self._file = home / "token"
        self.is_fixed = bool(fixed_token)
        # Browsers share cookies between ports, so two servers on one host need two names.
        self.cookie_name = f"hatstand_{hashlib.sha256(bytes(home)).hexdigest()[:8]}"
        self._pairing_codes: dict[str, float] = {}
        stored = self._file.read_text("utf-8-sig").strip() if self._file.exists() else None
        if token := fixed_token or stored:
            self._adopt(token)
        else:
            self.rotate()

    def accepts_token(self, offered: str | None) -> bool:
        return _same(offered, self.token)

    def accepts_cookie(self, offered: str | None) -> bool:
        return _same(offered, self.cookie)

    def rotate(self) -> None:
        """Replace the token, which signs out every browser and script."""
        if self.is_fixed:
            raise Conflict("The token comes from HATSTAND_TOKEN. Change it there and restart.")
        token = secrets.token_urlsafe(32)
        write_atomically(self._file, token + "\n")
        self._adopt(token)

    def new_pairing_code(self) -> str:
        now, code = time.monotonic(), secrets.token_urlsafe(16)
        waiting = {old: end for old, end in self._pairing_codes.items() if end > now}
        self._pairing_codes = waiting | {code: now + PAIRING_SECONDS}
        return code

    def redeem(self, code: str) -> bool:
        """A code works once."""
        return self._pairing_codes.pop(code, 0) > time.monotonic()

    def _adopt(self, token: str) -> None:
        self.token = token
        self.cookie = hmac.new(token.encode(), b"cookie", "sha256").hexdigest()
        self._pairing_codes = {}


def _same(offered: str | None, expected: str) -> bool:
    return offered is not None and hmac.compare_digest(offered.encode(), expected.encode())
