"""Command lines for bubblewrap, which shows a process only the folders mounted for it."""

import functools
import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
SYSTEM_FOLDERS = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")
# What programs need of /etc. The rest of it may hold credentials.
SYSTEM_SETTINGS = (
    *("alternatives", "ld.so.cache", "passwd", "group", "localtime", "os-release", "mime.types"),
    *("hosts", "resolv.conf", "nsswitch.conf", "services", "protocols", "fonts", "java*"),
    *("ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates", "pki/ca-trust"),
    *("pki/tls/certs", "crypto-policies"),
)
OPTIONS = {"read": "--ro-bind", "write": "--bind", "link": "--symlink"}


@dataclass(frozen=True)
class Mount:
    path: Path
    access: Literal["read", "write", "hidden", "link"]
    source: Path | None = None  # Where it really is, if not at `path`; a link's target.


@functools.cache
def system_mounts(of_etc: tuple[str, ...] = SYSTEM_SETTINGS) -> tuple[Mount, ...]:
    settings = [path for pattern in of_etc for path in Path("/etc").glob(pattern)]
    paths = [*map(Path, SYSTEM_FOLDERS), *settings]
    return tuple(Mount(path, "read") for path in paths if path.exists())


def wrap(
    command: list[str],
    folder: Path,
    mounts: Iterable[Mount],
    *,
    network: bool = False,
    of_etc: tuple[str, ...] = SYSTEM_SETTINGS,
) -> list[str]:
    """`command`, confined. A deeper mount overrides the one around it, as does a later twin.

    The environment that bubblewrap is started with is the one the command gets.
    """
    layers = [(Path("/proc"), ["--proc"]), (Path("/dev"), ["--dev"]), (Path("/tmp"), ["--tmpfs"])]
    sealed: list[str] = []
    for mount in {mount.path: mount for mount in (*system_mounts(of_etc), *mounts)}.values():
        if mount.access != "hidden":
            layers.append((mount.path, [OPTIONS[mount.access], str(mount.source or mount.path)]))
        elif mount.path.is_dir():
            layers.append((mount.path, ["--tmpfs"]))
            sealed += ["--remount-ro", str(mount.path)]
        else:
            layers.append((mount.path, ["--ro-bind", "/dev/null"]))
    layers.sort(key=lambda layer: len(layer[0].parts))
    return [
        _program() or "bwrap",
        *("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"),
        *(["--share-net"] if network else []),
        *(word for path, option in layers for word in (*option, str(path))),
        *sealed,
        *("--chdir", str(folder), "--", *command),
    ]


@functools.cache
def _program() -> str | None:
    return shutil.which("bwrap")


@functools.cache
def problem() -> str | None:
    """Why there is no sandbox on this machine, or None if there is one. Probes once."""
    if _program() is None:
        return "bubblewrap is not installed"
    try:
        probe = subprocess.run(
            wrap(["/bin/sh", "-c", "true"], Path("/"), []),
            env={},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=20,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"bubblewrap does not start ({error})"
    if probe.returncode:
        return f"bubblewrap does not work here ({probe.stderr.decode(errors='replace').strip()})"
    return None
