"""Whether this machine can sandbox, and what to do if it cannot."""

import functools
import subprocess
import sys
from pathlib import Path

from hatstand.errors import NotReady
from hatstand.profiles.profile import Profile
from hatstand.sandbox import bubblewrap

APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
CONTAINER_MARKS = (Path("/.dockerenv"), Path("/run/.containerenv"))
REMEDIES = {
    "elsewhere": (
        "The sandbox needs Linux. Run Hatstand in a Linux virtual machine, or in a container: "
        "`docker compose up` in Hatstand's source folder starts one in which the sandbox works."
    ),
    "missing": (
        "Install it with `sudo apt install bubblewrap`, `sudo dnf install bubblewrap` or "
        "`sudo pacman -S bubblewrap`, then restart Hatstand."
    ),
    "container": (
        "Start the container with `--security-opt seccomp=unconfined --security-opt "
        "apparmor=unconfined --security-opt systempaths=unconfined`, as Hatstand's compose.yaml "
        "does. With Podman, use `--security-opt unmask=ALL --security-opt label=disable`."
    ),
    "apparmor": (
        "Ubuntu 24.04 and later let bubblewrap work only with the AppArmor profile "
        "bwrap-userns-restrict. Run `sudo apt install apparmor-profiles`, "
        "`sudo install -m 644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict "
        "/etc/apparmor.d/` and `sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict`, "
        "then restart Hatstand."
    ),
    "namespaces": (
        "Allow unprivileged user namespaces with `sudo sysctl user.max_user_namespaces=15000` "
        "and, where that setting exists, `sudo sysctl kernel.unprivileged_userns_clone=1`. "
        "Then restart Hatstand."
    ),
}


@functools.cache
def problem() -> str | None:
    """Why there is no sandbox on this machine, or None if there is one. Probes once."""
    if bubblewrap.program() is None:
        return "bubblewrap is not installed"
    try:
        probe = subprocess.run(
            bubblewrap.wrap(["/bin/sh", "-c", "true"], Path("/"), []),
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


def remedy() -> str | None:
    """The steps that get a sandbox on this machine, with commands in backticks."""
    if problem() is None:
        return None
    if sys.platform != "linux":
        return REMEDIES["elsewhere"]
    if bubblewrap.program() is None:
        return REMEDIES["missing"]
    if any(mark.exists() for mark in CONTAINER_MARKS):
        return REMEDIES["container"]
    is_restricted = APPARMOR_SWITCH.exists() and APPARMOR_SWITCH.read_text().strip() == "1"
    return REMEDIES["apparmor" if is_restricted else "namespaces"]


def require(profile: Profile) -> None:
    """Refuse to start an agent or MCP server with no sandbox, unless the person accepted that."""
    if problem() and not profile.sandbox.allow_missing:
        raise NotReady(
            f"There is no sandbox: {problem()}. {remedy()} To let this profile's agent and MCP "
            "servers reach all of your files instead, set sandbox.allow_missing under "
            "Settings, Sandbox.",
            "sandbox.allow_missing",
        )
