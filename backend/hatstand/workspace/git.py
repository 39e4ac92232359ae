"""Runs git in folders that agents can write. (`remote_git` is the one that uses the network.)

An agent may have written anything into a repository, and git runs what a repository's settings
name. So every such setting is switched off, and git itself is confined where there is a sandbox:
that also covers submodules, and settings that change while git runs. Only Git LFS's filter runs,
as the machine has it installed.
"""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ParamSpec, TypeVar

from hatstand.errors import Conflict
from hatstand.sandbox import availability, bubblewrap
from hatstand.sandbox.bubblewrap import Mount
from hatstand.workspace import lfs

Given = ParamSpec("Given")
Found = TypeVar("Found")

TIMEOUT_SECONDS = 300
MOST_BYTES = 64 * 2**20
SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.alternateRefsCommand": "true",
    "core.quotePath": "false",
    "commit.gpgSign": "false",
    "tag.gpgSign": "false",
    "log.showSignature": "false",
    "merge.verifySignatures": "false",
    "gpg.program": "false",
    "gpg.ssh.program": "false",
    "gpg.x509.program": "false",
    "submodule.recurse": "false",
    "diff.ignoreSubmodules": "dirty",
    "diff.submodule": "short",
    "status.submoduleSummary": "false",
    "color.ui": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
}
ENVIRONMENT = {
    "LC_ALL": "C",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ALLOW_PROTOCOL": "none",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_EDITOR": "true",
    "GIT_SEQUENCE_EDITOR": "true",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_LITERAL_PATHSPECS": "1",
}
READ_IGNORES = ("add", "status", "ls-files", "check-ignore", "merge")
FINDS_SETTINGS = (
    "HOME",
    "XDG_CONFIG_HOME",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_NOSYSTEM",
)
OF_ETC = ("alternatives", "ld.so.cache", "passwd", "localtime")  # Each mount slows every command.
# Drivers have names of the repository's choosing, so they are looked up before they are disarmed.
DRIVERS = re.compile(r"filter\..*\.(clean|smudge|process|required)|(merge)\..*\.driver", re.S)
TEXT_MERGE = "git merge-file %A %O %B"
NO_DIFF_DRIVERS = ("--no-ext-diff", "--no-textconv")
OPTIONS = {
    "diff": (*NO_DIFF_DRIVERS, "--ignore-submodules=dirty"),
    "log": NO_DIFF_DRIVERS,
    "show": NO_DIFF_DRIVERS,
    "status": ("--ignore-submodules=dirty",),
}


class GitFailed(Conflict):
    code = "git_failed"


@dataclass(frozen=True)
class Checkout:
    top: Path
    git_dir: Path
    common_dir: Path  # Differs from `git_dir` in a linked worktree.


@dataclass(frozen=True)
class GitResult:
    code: int
    output: str
    errors: str
    cut: bool = False


def find_checkout(folder: Path) -> Checkout | None:
    """The checkout that holds `folder`, unless it merely points at someone else's repository."""
    folder = folder.resolve()
    top = next((top for top in (folder, *folder.parents) if (top / ".git").exists()), None)
    if top is None or (marker := top / ".git").is_symlink() or not folder.is_dir():
        return None
    if marker.is_dir():
        return Checkout(top, marker, marker)
    git_dir = _pointer(marker, "gitdir: ")
    if git_dir is None:
        return None
    if git_dir.parent.name == "worktrees" and _pointer(git_dir / "gitdir") == marker:
        return Checkout(top, git_dir, git_dir.parent.parent)
    outer = find_checkout(top.parent) if top != top.parent else None
    is_submodule = outer and git_dir.is_relative_to(outer.git_dir / "modules")
    return Checkout(top, git_dir, git_dir) if is_submodule else None


def _pointer(file: Path, prefix: str = "") -> Path | None:
    try:
        if not file.is_file() or file.stat().st_size > 8192:
            return None
        return (file.parent / os.fsdecode(file.read_bytes()).strip().removeprefix(prefix)).resolve()
    except (OSError, RuntimeError, ValueError):
        return None


def git(folder: Path, *arguments: str, author: tuple[str, str] | None = None) -> str:
    """The output of a git command that must succeed. `author` is a name and an address."""
    return output_of(try_git(folder, *arguments, author=author), folder, arguments[0])


def output_of(result: GitResult, folder: Path, command: str) -> str:
    if result.code:
        reason = (result.errors or result.output).strip()[-2000:]
        raise GitFailed(f"git {command} failed in {folder}: {reason}")
    return result.output


def try_git(
    folder: Path,
    *arguments: str,
    author: tuple[str, str] | None = None,
    limit: int = MOST_BYTES,
    also_in: Path | None = None,
) -> GitResult:
    """Run git on the local repository around `folder`, keeping `limit` bytes of its output.

    `also_in` is another folder that it may write to.
    """
    checkout = find_checkout(folder)
    if checkout is None:
        return GitResult(128, "", f"{folder} is not in a git repository.")
    name, address = author or ("Hatstand", "hatstand@localhost")
    own = _setting_names(checkout)
    settings = SETTINGS | _disarmed_drivers(own) | lfs.offline_settings(own)
    settings |= {"user.name": name, "user.email": address}
    mounts = [Mount(each, "write") for each in (checkout.top, checkout.common_dir, also_in) if each]
    if arguments[0] != "branch":  # Deleting a branch also removes its settings.
        kept = (checkout.common_dir / name for name in ("config", "hooks"))
        mounts += [Mount(path, "read") for path in kept if path.exists() and not path.is_symlink()]
    # As in the person's own git, a file that the repository names replaces theirs.
    needs_ignores = arguments[0] in READ_IGNORES and "core.excludesfile" not in own
    if needs_ignores and (ignores := global_ignore_file(checkout)):
        settings["core.excludesFile"] = str(ignores)
        mounts.insert(0, Mount(ignores, "read"))
    command = [program(), arguments[0], *OPTIONS.get(arguments[0], ()), *arguments[1:]]
    # Confined, these would take the worktrees that they cannot see for deleted ones.
    is_free = arguments[:2] in (("worktree", "list"), ("worktree", "remove"))
    if not is_free and not availability.problem():
        command = bubblewrap.wrap(
            command, folder.resolve(), [*installation(), *mounts], of_etc=OF_ETC
        )
    return _run(command, folder, _environment(checkout, settings), limit)


def global_ignore_file(checkout: Checkout) -> Path | None:
    """The ignore file of the user who runs Hatstand. No other setting of theirs is taken."""
    environment = {name: os.environ[name] for name in FINDS_SETTINGS if name in os.environ}
    environment["GIT_DIR"] = str(checkout.git_dir)  # For an `includeIf`.
    options = ("--show-scope", "--null", "--path", "--get-all")
    command = [program(), "config", *options, "core.excludesFile"]
    fields = _run(command, checkout.top, environment, 2**20).output.split("\0")
    values = zip(fields[::2], fields[1::2], strict=False)
    named = [value for scope, value in values if scope in ("system", "global")]
    settings_folder = Path(environment.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    file = Path(named[-1]) if named else settings_folder / "git" / "ignore"
    return (
        file.resolve()
        if file.is_absolute() and os.access(file, os.R_OK) and file.is_file()
        else None
    )


def meanwhile(
    read: Callable[Given, Found], *args: Given.args, **kwargs: Given.kwargs
) -> Future[Found]:
    """Start a read beside the caller's own. Most of a short git command is its sandbox starting."""
    thread = ThreadPoolExecutor(1, "git")
    try:
        return thread.submit(read, *args, **kwargs)
    finally:
        thread.shutdown(wait=False)


def stage_all(folder: Path) -> None:
    """`git add --all`, which by itself would run the filters of each nested repository."""
    entries = git(folder, "ls-files", "--stage", "-z").split("\0")
    nested = [each.partition("\t")[2] for each in entries if each.startswith("160000 ")]
    if not nested:
        git(folder, "add", "--all")
        return
    git(folder, "update-index", "--assume-unchanged", "--", *nested)
    try:
        git(folder, "add", "--all")
    finally:
        git(folder, "update-index", "--no-assume-unchanged", "--", *nested)
    git(folder, "update-index", "--remove", "--", *nested)


def add_worktree(repository: Path, path: Path, *arguments: str) -> None:
    """`git worktree add PATH ARGUMENTS`."""
    path.mkdir(exist_ok=True)
    words = ("worktree", "add", "--no-checkout", str(path), *arguments)
    if (result := try_git(repository, *words, also_in=path)).code:
        with suppress(OSError):
            path.rmdir()
    output_of(result, repository, "worktree")
    git(path, "reset", "--hard", "--quiet")


def program() -> str:
    if found := shutil.which("git"):
        return os.path.realpath(found)
    raise GitFailed("git is not installed. Install it, then try again.")


def installation() -> list[Mount]:
    prefix = Path(program()).parent.parent
    parts = [prefix / name for name in ("bin", "lib", "libexec")]
    found = [part for part in parts if part.is_dir()]
    if (extension := lfs.program()) and not any(map(Path(extension).is_relative_to, found)):
        found.append(Path(extension))
    return [Mount(part, "read") for part in found]


def runs_lfs(folder: Path) -> bool:
    checkout = find_checkout(folder)
    return bool(checkout and lfs.offline_settings(_setting_names(checkout)))


def _setting_names(checkout: Checkout) -> list[str]:
    command = [program(), "config", "--list", "--name-only", "--null"]
    listing = _run(command, checkout.top, _environment(checkout, {}), 2**20)
    if listing.code or listing.cut or "\ufffd" in listing.output:
        reason = listing.errors.strip() or "they are too long, or not UTF-8"
        raise GitFailed(f"The git settings of {checkout.top} cannot be read: {reason}")
    return listing.output.split("\0")


def _disarmed_drivers(setting_names: list[str]) -> dict[str, str]:
    drivers = filter(None, map(DRIVERS.fullmatch, setting_names))
    return {driver[0]: TEXT_MERGE if driver[2] else "" for driver in drivers}


def _environment(checkout: Checkout, settings: Mapping[str, str]) -> dict[str, str]:
    return variables_for(settings) | {
        # Naming these overrides a `core.worktree` or `commondir` that points elsewhere.
        "GIT_DIR": str(checkout.git_dir),
        "GIT_COMMON_DIR": str(checkout.common_dir),
        "GIT_WORK_TREE": str(checkout.top),
    }


def variables_for(settings: Mapping[str, str]) -> dict[str, str]:
    """An environment in which git has these settings, and none of the user's or the system's."""
    environment = {
        **ENVIRONMENT,
        "PATH": f"{Path(program()).parent}:{bubblewrap.SYSTEM_PATH}",
        "GIT_CONFIG_COUNT": str(len(settings)),
    }
    for index, (key, value) in enumerate(settings.items()):
        environment |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return environment


def _run(command: list[str], folder: Path, environment: dict[str, str], limit: int) -> GitResult:
    with tempfile.TemporaryFile() as output:
        try:
            process = subprocess.run(
                command,
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.PIPE,
                timeout=TIMEOUT_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            reason = error.strerror if isinstance(error, OSError) else "it took too long"
            raise GitFailed(f"git could not finish in {folder}: {reason}.") from error
        output.seek(0)
        text = output.read(limit).decode(errors="replace")
        errors = process.stderr.decode(errors="replace")
        return GitResult(process.returncode, text, errors, cut=bool(output.read(1)))
