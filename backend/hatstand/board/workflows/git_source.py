"""Reads the committed workflow files of a git branch, from this machine or from a server.

The branch is fetched into a repository that only Hatstand writes. Unlike git in an agent's folder,
this needs the network and the person's own credentials, so it has a runner of its own.
"""

import re
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from hatstand.board.workflows.portable import MOST_BYTES
from hatstand.errors import Conflict, Invalid

SUFFIXES = (".yml", ".yaml", ".json")
MOST_FILES = 200
TIMEOUT_SECONDS = 120
INHERITED = re.compile(r"HOME|PATH|SSH_AUTH_SOCK|XDG_CONFIG_HOME|GIT_SSH\w*|(?i:\w+_proxy)")
REMOTE = re.compile(r"(https?|ssh|file)://.+|[\w.-]+@[\w.-]+:.+")
CREDENTIALS = re.compile(r"https?://[^/]*@|\w+://[^/@]*:[^/@]*@")


def checked_address(repository: str) -> str:
    repository = repository.strip()
    if CREDENTIALS.match(repository):
        raise Invalid(
            "Leave the user and password out of the address. Git's credential helper gives them.",
            "repository",
        )
    if REMOTE.fullmatch(repository):
        return repository
    if not repository.startswith(("/", "~/")):
        raise Invalid(
            "Give the full path of a repository, or its https or ssh address.", "repository"
        )
    return str(Path(repository).expanduser())


@dataclass(frozen=True)
class Mirror:
    folder: Path
    shell: Mapping[str, str]

    def files(self, repository: str, branch: str, folder: str) -> dict[str, bytes | None]:
        """The files directly inside `folder`, by path. One that is too large is None."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._git("init", "--bare", "--quiet", "--template=")
        wanted = f"refs/heads/{branch}" if branch else "HEAD"
        self._git("fetch", "--depth=1", "--no-tags", "--", repository, f"+{wanted}:refs/synced")
        inside = [f"{folder}/"] if folder else []
        found = {}
        for entry in self._git("ls-tree", "-z", "--long", "refs/synced", "--", *inside).split(
            b"\0"
        ):
            about, _, path = entry.decode(errors="replace").partition("\t")
            if about.startswith("100") and path.lower().endswith(SUFFIXES):
                found[path] = about.split()[2:]
        if len(found) > MOST_FILES:
            raise Conflict(f"{folder} holds over {MOST_FILES} workflow files.")
        return {
            path: self._git("cat-file", "blob", blob) if int(size) <= MOST_BYTES else None
            for path, (blob, size) in found.items()
        }

    def _git(self, *arguments: str) -> bytes:
        environment = {
            name: value for name, value in self.shell.items() if INHERITED.fullmatch(name)
        }
        environment |= {
            "GIT_DIR": str(self.folder),
            "GIT_ALLOW_PROTOCOL": "file:http:https:ssh",
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_LITERAL_PATHSPECS": "1",
        }
        try:
            result = subprocess.run(
                ["git", *arguments],
                cwd=self.folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=TIMEOUT_SECONDS,
                start_new_session=True,  # Without a terminal, ssh cannot stop to ask.
            )
        except subprocess.TimeoutExpired:
            raise Conflict(f"git {arguments[0]} took over {TIMEOUT_SECONDS} seconds.") from None
        if result.returncode:
            reason = " ".join(result.stderr.decode(errors="replace").split())[:500]
            raise Conflict(f"git {arguments[0]} failed: {reason}")
        return result.stdout
