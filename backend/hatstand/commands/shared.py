"""What the commands have in common. Imports wait until they are needed, so `--help` is quick."""

import fcntl
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from hatstand.errors import Conflict, StorageFailed

if TYPE_CHECKING:
    from hatstand.services import Services

ADDRESS_FILE = "server.url"
LOCK_FILE = "server.lock"
# The providers' libraries read these by themselves, and would send them under any profile.
AMBIENT_PREFIXES = ("OPENAI_", "ANTHROPIC_", "HATSTAND_TOKEN")


def data_folder(*, create: bool = True) -> Path:
    home = Path(os.environ.get("HATSTAND_HOME") or "~/.hatstand").expanduser().resolve()
    if create:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        if home.stat().st_mode & 0o077:
            home.chmod(0o700)
    return home


@contextmanager
def lock(home: Path) -> Iterator[None]:
    """Hold the data folder. The system lets go of it when the process ends, however it ends."""
    try:
        held = (home / LOCK_FILE).open("a")
    except OSError as error:
        raise StorageFailed(
            f"Hatstand cannot write to its data folder {home}: {error.strerror}. "
            "Make it writable, or set HATSTAND_HOME to another folder."
        ) from None
    with held:
        address = home / ADDRESS_FILE
        try:
            fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            where = f" at {address.read_text()}" if address.exists() else ""
            raise Conflict(
                f"Hatstand is already running on {home}{where}. "
                "Stop it first, or set HATSTAND_HOME to another folder."
            ) from None
        address.unlink(missing_ok=True)
        yield


def token_of(home: Path) -> str:
    from hatstand.access import Access

    return Access(home, os.environ.get("HATSTAND_TOKEN")).token


def running_server(home: Path) -> tuple[str, str]:
    """The address and token of the server on this data folder."""
    if (home / ADDRESS_FILE).exists():
        try:
            with lock(home):  # Only a server that has ended lets go of it.
                pass
        except Conflict:
            return (home / ADDRESS_FILE).read_text(), token_of(home)
    raise Conflict(f"Hatstand is not running on {home}. Start it with `hatstand serve`.")


def offline_services() -> "Services":
    """The layers on the data folder, with nothing started. The one place that changes `environ`."""
    from hatstand.archives.retirement import admit
    from hatstand.services import Services

    home, shell = data_folder(), dict(os.environ)
    for name in shell:
        if name.startswith(AMBIENT_PREFIXES):
            del os.environ[name]
    os.environ["PYDANTIC_AI_NO_VERSION_CHECK"] = "1"
    services = Services(home, shell)
    services.profiles.admit = partial(admit, services)
    return services


def recover_soon(services: "Services") -> None:
    """Take up what a crash or a restore left, once the server has begun to answer."""

    def recover() -> None:
        from hatstand.archives.recovery import recover

        recover(services)

    timer = threading.Timer(0.2, recover)
    timer.daemon = True
    timer.start()
