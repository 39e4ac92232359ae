"""What the model and the person are told about the sandbox."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from hatstand.profiles.profile import Profile
from hatstand.sandbox import availability
from hatstand.sandbox.bubblewrap import ATTACHMENTS, TMP
from hatstand.sandbox.view import View
from hatstand.workspace.boundary import why_closed

WORD = re.compile(r"""[^\s;&|<>()'"`=:,]+""")
GIT_SETTINGS = re.compile(r"could not (write|lock) config file|\.git/(hooks|config)")
FILE_FAULT = re.compile(
    r"no such file|not found|does not exist|no module named|cannot find|read-only|ENOENT|EROFS",
    re.I,
)
NETWORK = {
    None: "The first connection to a host waits for the user's approval.",
    True: "They can reach the internet.",
    False: "They can reach only hosts that the user has listed.",
}


def describe(profile: Profile) -> str:
    """For the system prompt. Empty where there is no sandbox."""
    if availability.problem():
        return ""
    return (
        "Commands run in this session's sandbox, with a localhost of its own. They can write to "
        "the workspace, to their home folder, which is kept, and to /tmp, which lasts while the "
        f"session is active. Attached files are in {ATTACHMENTS}. Git's hooks and config are "
        f"read-only. {NETWORK[profile.sandbox.network]}"
    )


def about_command(script: str, view: View) -> Iterator[str]:
    """A closed folder looks empty or missing, so a command that names one is told."""
    words, root = WORD.findall(script), view.boundary.root
    if "git" in words and view.git_problem:
        yield view.git_problem
    named = (Path(os.path.normpath(root / word)) for word in words)
    if root.parent == TMP and any(path != root and TMP in (path, path.parent) for path in named):
        yield (
            "This workspace lies directly in /tmp, so /tmp itself takes no new files: one moved "
            "there would be lost. Put temporary files in $TMPDIR."
        )
    if not view.closed:
        return
    # A `cd` may come first, so inside the workspace the name alone counts.
    names = {part for word in words for part in word.split("/")}
    paths = [f"{os.path.normpath(f'{root}/{word}' if word[0] != '/' else word)}/" for word in words]
    for folder in view.closed:
        name = folder.rpartition("/")[2]
        if folder.startswith(f"{root}/"):
            is_named = name in names or "git" in words or (" " in name and name in script)
        else:
            is_named = name in names and any(path.startswith(f"{folder}/") for path in paths)
        if is_named:
            yield why_closed(Path(folder))


def about_output(text: str) -> Iterator[str]:
    """Programs report the sandbox's refusals as faults of the disk."""
    if "Read-only file system" not in text and "Device or resource busy" not in text:
        return
    if GIT_SETTINGS.search(text):
        yield (
            "A repository's hooks and config are read-only in the sandbox. "
            "Use `git -c name=value`, or ask the user to make the change."
        )
    elif "Read-only file system" in text:
        yield (
            "The sandbox can write only to the workspace, its home folder and /tmp. "
            "The user can add folders to sandbox.writable, under Settings, Sandbox."
        )


def about_program(errors: str, setting: str) -> str:
    """Advice for a confined MCP server or agent that failed, if its last words are about files.

    `setting` is its place in config.yaml, such as `mcp_servers.git` or `runtime`.
    """
    if availability.problem() or not FILE_FAULT.search(errors):
        return ""
    return (
        "It runs in a sandbox. If it needs another folder, add that to sandbox.read_only or "
        f"sandbox.writable, or set {setting}.sandbox to false to run it unconfined."
    )
