"""Git LFS: its pointer files, and its filter, which is the only one that Hatstand's git runs."""

import os
import re
import shlex
import shutil
from collections.abc import Iterable

LONGEST_POINTER = 1024
POINTER = re.compile(
    rb"version https://git-lfs\S+\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\nsize (\d+)\n"
)
# With these, git-lfs would run the repository's programs, or keep content out of the sandbox.
UNUSUAL_SETTINGS = re.compile(r"lfs\.(extension\.|customtransfer\.|storage$)")


def program() -> str | None:
    found = shutil.which("git-lfs")
    return found and os.path.realpath(found)


def filter_settings() -> dict[str, str]:
    """Empty if it is not installed. A file whose content cannot be had stays a pointer."""
    if (found := program()) is None:
        return {}
    return {
        "filter.lfs.process": f"{shlex.quote(found)} filter-process",
        "filter.lfs.required": "true",
        "lfs.skipdownloaderrors": "true",
    }


def offline_settings(own_setting_names: Iterable[str]) -> dict[str, str]:
    """For Hatstand's own git, which downloads nothing. Empty if the filter must not run."""
    settings = filter_settings()
    if not settings or any(map(UNUSUAL_SETTINGS.match, own_setting_names)):
        return {}
    return settings | {"lfs.url": "offline://", "lfs.transfer.maxretries": "1"}
