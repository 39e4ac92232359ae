"""Pushes to a forge and fetches from it, with the account's token.

Git runs in an empty repository that borrows only the objects of the real one, whose settings and
hooks can therefore neither read the token nor send it elsewhere. Its connections pass the gateway.
"""

import base64
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from hatstand.errors import HatstandError
from hatstand.forges.accounts import Account
from hatstand.forges.interface import ForgeFailed, TokenRefused
from hatstand.gateway import socks
from hatstand.gateway.policy import target_of
from hatstand.gateway.service import Gateway
from hatstand.sandbox import availability, bubblewrap
from hatstand.sandbox.bubblewrap import Mount
from hatstand.storage.scratch import scratch_folder
from hatstand.workspace import files, lfs
from hatstand.workspace import git as local
from hatstand.workspace.boundary import Boundary
from hatstand.workspace.git import Checkout, GitFailed
from hatstand.workspace.remote_git import NotSignedIn, RemoteGit

if TYPE_CHECKING:
    from hatstand.forges.large_files import LargeFiles

TIMEOUT_SECONDS = 600
SHA256_DIGITS = 64
# In the output of `cat-file --batch`, a blob that begins as a pointer does.
_POINTERS = re.compile(rb"(?m)^[0-9a-f]{40,64} blob \d+\n" + lfs.POINTER.pattern)


class Transfer:
    def __init__(
        self,
        git: RemoteGit,
        url: str,
        large_files: Callable[[], AbstractContextManager["LargeFiles"]],
    ) -> None:
        self._git, self._url, self._large_files = git, url, large_files

    def tips(self) -> dict[str, str]:
        """The commit of each branch."""
        listing = self._git.run("ls-remote", "--heads", "--", self._url).decode(errors="replace")
        rows = (line.partition("\trefs/heads/") for line in listing.splitlines())
        return {branch: commit for commit, _, branch in rows}

    def fetch(self, branch: str) -> str:
        """Bring the branch's commits into the repository, and return its tip. No ref changes."""
        options = ("--no-tags", "--no-recurse-submodules", "--no-auto-gc")
        self._git.run("fetch", *options, "--", self._url, f"+refs/heads/{branch}:refs/fetched")
        if pointers := self._pointers(["refs/fetched^{tree}", "^refs/known/0^{tree}"]):
            with self._large_files() as large_files:
                large_files.download(pointers, branch)
        return self._git.run("rev-parse", "refs/fetched").decode().strip()

    def upload_large_files(self, commit: str, branch: str, theirs: Iterable[str]) -> None:
        """Before a push. `theirs` are commits that the forge has."""
        if pointers := self._pointers([commit, *(f"^{each}" for each in theirs)]):
            with self._large_files() as large_files:
                large_files.upload(pointers, branch)

    def push(self, commit: str, branch: str, *, replacing: str | None = None) -> None:
        """Only ever adds to the branch, unless it is exactly at the commit `replacing`."""
        ref = f"refs/heads/{branch}"
        lease = [f"--force-with-lease={ref}:{replacing}"] if replacing else []
        self._git.run("push", "--quiet", *lease, "--", self._url, f"{commit}:{ref}")

    def _pointers(self, revisions: list[str]) -> dict[str, int]:
        """The id and size of each Git LFS content that these point to."""
        options = ("--objects", "--no-object-names", "--ignore-missing", "--missing=allow-any")
        small = f"--filter=combine:object:type=blob+blob:limit={lfs.LONGEST_POINTER}"
        given = "\n".join(revisions).encode()
        blobs = self._git.run("rev-list", *options, small, "--stdin", stdin=given)
        texts = self._git.run("cat-file", "--batch", stdin=blobs)
        return {oid.decode(): int(size) for oid, size in _POINTERS.findall(texts)}


@contextmanager
def transfer(
    gateway: Gateway, account: Account, project: str, checkout: Checkout, known: list[str]
) -> Iterator[Transfer]:
    """`known` are commits of the repository, whose history then need not be fetched again.

    The first is the task's own.
    """
    if (target := target_of(account.site)) is None:
        raise ForgeFailed(f"{account.site} is not a host's address. Check forge.url.")
    url, profile = f"{account.site}/{project}.git", account.profile
    door = gateway.door(profile, "git", named=[account.site])
    password = base64.b64encode(f"{account.kind.git_user}:{account.token}".encode()).decode()
    authority = gateway.shell.get("GIT_SSL_CAINFO") or gateway.shell.get("SSL_CERT_FILE")
    store = Boundary(checkout.common_dir, gateway.profiles.home, Path.home(), frozenset())

    def open_large_files() -> AbstractContextManager["LargeFiles"]:
        from hatstand.forges.large_files import large_files  # It loads httpx2.

        own_door = gateway.door(profile, "git", named=[account.site, *account.kind.lfs_hosts])
        return large_files(own_door, url, f"Basic {password}", store)

    with (
        scratch_folder(gateway.profiles.home) as folder,
        socks.proxy(door, target, is_http=url.startswith("http:")) as proxy,
    ):
        settings = local.SETTINGS | {
            "http.proxy": proxy,
            "http.followRedirects": "false",
            "http.extraHeader": f"Authorization: Basic {password}",
            **({"http.sslCAInfo": authority} if authority else {}),
        }
        variables = {
            **local.variables_for(settings),
            "GIT_ALLOW_PROTOCOL": "http:https",
            "GIT_OBJECT_DIRECTORY": str(checkout.common_dir / "objects"),
        }
        mounts = [
            *local.installation(),
            Mount(checkout.common_dir, "write"),
            Mount(folder, "write"),
        ]
        mounts += [Mount(Path(authority), "read")] if authority else []
        git = RemoteGit(
            folder, variables, TIMEOUT_SECONDS, lambda it: _confined(it, folder, mounts)
        )
        try:
            _prepare(git, store, known)
            yield Transfer(git, url, open_large_files)
        except NotSignedIn:
            raise TokenRefused(account.site, profile.name) from None
        except GitFailed as error:
            raise ForgeFailed(profile.mask(" ".join(door.notes()) or error.message)) from None
        finally:
            door.close()


def _prepare(git: RemoteGit, store: Boundary, known: list[str]) -> None:
    git.init(f"--object-format={'sha256' if len(known[0]) == SHA256_DIGITS else 'sha1'}")
    with suppress(HatstandError), files.open_file(store, "shallow") as shallow:
        (git.folder / "shallow").write_bytes(shallow.read(local.MOST_BYTES))
    refs = "".join(f"create refs/known/{n} {commit}\n" for n, commit in enumerate(known))
    git.run("update-ref", "--stdin", stdin=refs.encode())


def _confined(command: list[str], folder: Path, mounts: Iterable[Mount]) -> list[str]:
    """Else a link among the objects could lead it into another profile's repository."""
    if availability.problem():
        return command
    wrapped = bubblewrap.wrap(command, folder, mounts)
    wrapped.insert(wrapped.index("--chdir"), "--share-net")  # To reach the gateway's proxy.
    return wrapped
