"""Command lines for bubblewrap, which shows a process only the folders mounted for it."""

import functools
import os
import shutil
import subprocess
import sys
from collections.abc import Collection, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
SYSTEM_FOLDERS = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")
# What programs need of /etc. The rest of it may hold credentials.
SYSTEM_SETTINGS = (
    *("alternatives", "ld.so.cache", "localtime", "os-release", "mime.types", "services"),
    *("protocols", "fonts", "java*", "maven/m2.conf", "maven/logging", "php", "R", "texmf"),
    *("ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates", "pki/ca-trust"),
    *("pki/tls/certs", "crypto-policies"),
)
OPTIONS = {"read": "--ro-bind", "write": "--bind", "link": "--symlink"}
OWN = Path("/sandbox")  # What exists only inside.
TMP, SHARED_MEMORY = Path("/tmp"), Path("/dev/shm")
ATTACHMENTS, SCRATCH = TMP / "attachments", TMP / ".scratch"
# Root gets another number inside, since a root with no capabilities cannot start a sandbox of its
# own, as Codex does.
UID, GID = os.getuid() or 1000, os.getgid() or 1000
# The server's Python without its virtual environment, for the scripts that run inside.
PYTHON = os.path.realpath(f"{sys.base_prefix}/bin/python3.{sys.version_info.minor}")


@dataclass(frozen=True)
class Mount:
    path: Path
    access: Literal["read", "write", "hidden", "link", "text"]
    source: Path | None = None  # Where it really is, if not at `path`; a link's target.
    text: str = ""  # What a read-only file that exists only in the sandbox holds.


@functools.cache
def system_mounts(of_etc: tuple[str, ...] = SYSTEM_SETTINGS) -> tuple[Mount, ...]:
    settings = [path for pattern in of_etc for path in Path("/etc").glob(pattern)]
    paths = [*map(Path, SYSTEM_FOLDERS), *settings]
    return tuple(Mount(path, "read") for path in paths if path.exists())


@functools.cache
def python_mounts() -> tuple[Mount, ...]:
    if PYTHON.startswith(tuple(f"{folder}/" for folder in SYSTEM_FOLDERS)):
        return ()
    return Mount(Path(PYTHON), "read"), Mount(Path(PYTHON).parent.with_name("lib"), "read")


def wrap(
    command: list[str],
    folder: Path,
    mounts: Iterable[Mount],
    *,
    of_etc: tuple[str, ...] = SYSTEM_SETTINGS,
) -> list[str]:
    """`command`, confined and with no network. It gets the environment that bubblewrap gets."""
    options, _ = layout([*system_mounts(of_etc), *mounts], ExitStack())
    return [*isolation(), *options, "--chdir", str(folder), "--", *command]


def isolation(*, has_session: bool = False) -> list[str]:
    """The start of a command line that shares nothing with the machine, not even its terminal."""
    return [
        program() or "bwrap",
        *("--unshare-all", "--unshare-user", "--cap-drop", "ALL"),
        *("--uid", str(UID), "--gid", str(GID)),
        "--die-with-parent",
        *["--new-session"] * (not has_session),
    ]


def layout(
    mounts: Iterable[Mount],
    files: ExitStack,
    *,
    tmp_bytes: int | None = None,
    contested: Collection[Mount] = (),
    is_bare: bool = False,
) -> tuple[list[str], list[int]]:
    """The options that build the file system, and descriptors to pass, which `files` closes.

    A deeper mount overrides the one around it, as does a later one at the same path. A bare one
    has no /proc, /dev or /tmp, and starts sooner.
    """
    descriptors: list[int] = []

    def passed(descriptor: int) -> str:
        files.callback(os.close, descriptor)
        descriptors.append(descriptor)
        return str(descriptor)

    # Before 0.7 it takes no size. Then only the supervisor holds /tmp to its limit.
    scratch = [*(["--size", str(tmp_bytes)] if tmp_bytes and _takes("--size") else []), "--tmpfs"]
    layers = [(Path("/proc"), ["--proc"]), (Path("/dev"), ["--dev"])]
    layers += [(TMP, scratch), (SHARED_MEMORY, scratch)]
    by_path = {mount.path: mount for mount in mounts}
    # The folders that lead to a mount are made in memory. Were they writable, a file that is
    # moved there would be lost.
    leading = {TMP / path.parts[2] for path in by_path if TMP in path.parents[1:]}
    empty = [] if TMP in by_path else sorted(leading - by_path.keys())
    made = {Path("/"), Path("/dev")}
    if is_bare:
        layers, empty, made = [], [], {Path("/")}
    for mount in by_path.values():
        if mount.access == "text":
            text = passed(os.memfd_create(mount.path.name))
            os.pwrite(int(text), mount.text.encode(errors="surrogateescape"), 0)
            mode = ["--perms", "0755"] if mount.text.startswith("#!") else []
            layers.append((mount.path, [*mode, "--ro-bind-data", text]))
        elif mount in contested and _takes("--bind-fd"):
            source = passed(os.open(mount.path, os.O_PATH))
            if Path("/proc/self/fd", source).readlink() != mount.path:
                raise OSError(f"{mount.path} has become a link")
            layers.append((mount.path, [f"{OPTIONS[mount.access]}-fd", source]))
        elif mount.access != "hidden":
            layers.append((mount.path, [OPTIONS[mount.access], str(mount.source or mount.path)]))
        elif mount.path.is_dir():
            empty.append(mount.path)
        else:
            layers.append((mount.path, ["--ro-bind", "/dev/null"]))
    layers += [(path, ["--tmpfs"]) for path in empty]
    layers.sort(key=lambda layer: len(layer[0].parts))
    sealed = [*empty, *(made - by_path.keys())]
    layers += [(path, ["--remount-ro"]) for path in sealed]
    return [word for path, option in layers for word in (*option, str(path))], descriptors


def closing_tmp(workspace: Path) -> list[str]:
    """Options for a workspace directly in /tmp, where a file moved to `..` would be lost."""
    if workspace.parent != TMP:
        return []
    return ["--dir", str(ATTACHMENTS), "--dir", str(SCRATCH), "--chmod", "0555", str(TMP)]


@functools.cache
def program() -> str | None:
    return shutil.which("bwrap")


@functools.cache
def _takes(option: str) -> bool:
    return option in subprocess.check_output([program() or "bwrap", "--help"], text=True).split()
