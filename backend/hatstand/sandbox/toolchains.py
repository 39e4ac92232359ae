"""The programs that a sandbox shows beside the system's: those on the server's PATH.

Only the parts that hold code are shown. A tool's settings, where its credentials are, are not.
"""

import importlib.util
import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from hatstand.errors import HatstandError
from hatstand.sandbox.bubblewrap import SYSTEM_FOLDERS, Mount
from hatstand.storage.files import read_text
from hatstand.workspace.boundary import real, within

SYSTEM = [Path(folder) for folder in SYSTEM_FOLDERS]
# Of an installation, such as ~/.nvm/versions/node/v22.1.0.
CODE = ("bin", "lib", "lib64", "libexec", "include", "share")
# Further folders of code, by the file or folder that marks this kind of installation.
MORE_CODE = {
    "conda-meta": ("condabin", "ssl", "*-conda-linux-gnu", "etc/fonts"),
    "pkg/tool": ("pkg", "src", "go.env", "VERSION"),
    "Cellar": ("Cellar", "opt", "etc/ca-certificates", "etc/openssl@3"),
    "jmods": ("conf", "jmods", "release"),
    "bin/m2.conf": ("boot", "conf/logging"),
    "pyvenv.cfg": ("pyvenv.cfg",),
}
# Of a version manager with a folder of shims: pyenv and its kin, asdf and mise.
MANAGER = ("shims", "bin", "libexec", "versions", "version", "installs", "plugins", "*env.d")
# Settings that tools keep beside their code.
CREDENTIALS = ("etc/npmrc", "pip.conf", ".condarc", "lib/node_modules/npm/npmrc")
# People keep their own scripts in ~/bin and ~/.local/bin, at times with a key in them. Of the
# scripts there, only these are shown.
KNOWN_SCRIPTS = frozenset({"uv", "uvx", "mise", "fnm", "pnpm", "yarn", "poetry", "conda", "go"})
RUSTUP_FOLDERS = ("update-hashes", "downloads", "tmp")
WINDOWS_DRIVE = re.compile(r"/mnt/[a-z]/")  # WSL puts Windows' own PATH on ours.
MOST_LINKS = 20


@dataclass(frozen=True)
class Toolchain:
    folder: Path  # As the server's PATH has it, resolved.
    mounts: tuple[Mount, ...]
    path: tuple[Path, ...]  # What it adds to the PATH inside.
    environment: Mapping[str, str] = field(default_factory=dict)


def find(shell: Mapping[str, str], home: Path) -> list[Toolchain]:
    named = filter(os.path.isabs, shell.get("PATH", "").split(os.pathsep))
    found = []
    for folder in dict.fromkeys(map(real, named)):
        with suppress(OSError):
            is_windows = WINDOWS_DRIVE.match(str(folder))
            if folder.is_dir() and not home.is_relative_to(folder) and not is_windows:
                found.append(_toolchain(folder, shell, home))
    # uv keeps its Pythons off the PATH. Put last on it, they are found by their version.
    pythons = real(shell.get("UV_PYTHON_INSTALL_DIR") or home / ".local/share/uv/python")
    if path := tuple(dict.fromkeys(map(real, sorted(pythons.glob("*python-*/bin"))))):
        found.append(Toolchain(pythons, (Mount(pythons, "read"),), path))
    return found


def _toolchain(folder: Path, shell: Mapping[str, str], home: Path) -> Toolchain:
    mounts: list[Mount] = []
    path, environment = [folder], {}
    if folder.name == "shims":
        mounts += _parts(folder.parent, MANAGER)
        for pattern in ("versions/*", "installs/*/*"):
            mounts += (mask for each in folder.parent.glob(pattern) for mask in _credentials(each))
        if folder.parent.name == "mise":  # Its shims need its settings, which hold variables.
            latest = sorted(folder.parent.glob("installs/*/latest"))
            path = [each / "bin" if (each / "bin").is_dir() else each for each in latest]
    elif folder in (home / "bin", home / ".local/bin"):
        mounts += (_itself(file) for file in sorted(folder.iterdir()) if _is_installed(file))
    elif not within(folder, SYSTEM):
        mounts += [Mount(folder, "read"), *_around(folder, home)]
        mounts += (Mount(file, "hidden") for file in sorted(folder.iterdir()) if _is_setting(file))
    if (folder / "rustup").exists():
        rustup = real(shell.get("RUSTUP_HOME") or home / ".rustup")
        mounts += _parts(rustup, ("toolchains", "settings.toml"))
        # It makes these if they are missing, and fails if it cannot.
        mounts += (Mount(each.path, "hidden") for each in _parts(rustup, RUSTUP_FOLDERS))
        environment["RUSTUP_HOME"] = str(rustup)
    if not within(folder, SYSTEM) or folder.is_relative_to("/usr/local"):
        links = (file for file in sorted(folder.iterdir()) if file.is_symlink())
        mounts += (mount for link in links for mount in _behind(link, home))
    return Toolchain(folder, tuple(dict.fromkeys(mounts)), tuple(path), environment)


def installation(program: Path, home: Path) -> list[Mount]:
    """A program and the code that came with it, wherever npm, uv or pipx put that."""
    if not _is_program(program):
        return []
    folder = real(program.parent)
    named = [Mount(program.parent, "link", folder)] if folder != program.parent else []
    if within(folder, SYSTEM):
        return [*named, *_behind(program, home)]
    mounts = [*named, _itself(folder / program.name), *_around(folder, home)]
    return [*mounts, *_behind(folder / program.name, home)]


def packages_around(script: Path) -> list[Mount]:
    """All of the `node_modules` that a script lies in, since it imports from there."""
    if "node_modules" not in script.parts:
        return []
    return [Mount(Path(*script.parts[: script.parts.index("node_modules") + 1]), "read")]


def python_of(venv: Path) -> Iterator[Mount]:
    """The installation that a virtual environment was made from, as by uv or pyenv."""
    with suppress(HatstandError, OSError, ValueError):
        lines = (line.partition("=") for line in read_text(venv / "pyvenv.cfg").splitlines())
        home = next((value.strip() for key, _, value in lines if key.strip() == "home"), "")
        prefix = Path(os.path.normpath(home)).parent
        target = real(prefix)
        # An agent can edit pyvenv.cfg, so it is believed only if it leads to a Python.
        is_python = prefix.is_absolute() and any(target.glob("lib/python3*/os.py"))
        if is_python and not within(target, [*SYSTEM, venv.parent]):
            yield from _parts(target, ("bin", "lib", "include"))
            yield from [Mount(prefix, "link", target)] if prefix != target else []


def own_script(script: Path, *libraries: str) -> tuple[list[str], dict[str, str], list[Mount]]:
    """The command, variables and mounts for a script of Hatstand's that needs these libraries."""
    python, found = real(sys.executable), map(importlib.util.find_spec, libraries)
    folders = {Path(spec.origin).parents[1] for spec in found if spec and spec.origin}
    shown = {Path(sys.base_prefix), python.parents[1], script, *folders}
    variables = {"PYTHONPATH": os.pathsep.join(map(str, folders))}
    return (
        [str(python), "-P", "-B", str(script)],
        variables,
        [Mount(each, "read") for each in shown],
    )


def system_credentials() -> list[Mount]:
    return [mask for prefix in ("/usr", "/usr/local") for mask in _credentials(Path(prefix))]


def _behind(link: Path, home: Path, depth: int = 0) -> list[Mount]:
    """The installation that a link leads into."""
    if depth > MOST_LINKS or not link.is_symlink() or not _is_program(link):
        return []
    target = Path(os.path.normpath(real(link.parent) / link.readlink()))
    folder = real(target.parent)
    mounts = [Mount(target.parent, "link", folder)] if folder != target.parent else []
    if not within(folder, [*SYSTEM, Path("/etc")]):
        mounts += [_itself(folder / target.name), *_around(folder, home)]
    return [*mounts, *_behind(folder / target.name, home, depth + 1)]


def _around(folder: Path, home: Path) -> Iterator[Mount]:
    """The installation that a folder of programs is part of."""
    prefix = folder.parent
    if packages := packages_around(folder):
        yield from packages
    elif folder.name in ("bin", "condabin") and not (home / ".local").is_relative_to(prefix):
        more = [names for mark, names in MORE_CODE.items() if (prefix / mark).exists()]
        # ~/go has no `pkg/tool`, so the sources that are checked out there stay out.
        yield from _parts(prefix, (*CODE, *(name for names in more for name in names)))
        yield from _credentials(prefix)
        yield from python_of(prefix)


def _parts(prefix: Path, patterns: tuple[str, ...]) -> Iterator[Mount]:
    return (_itself(part) for pattern in patterns for part in sorted(prefix.glob(pattern)))


def _itself(path: Path) -> Mount:
    """A link stays a link, so it shows nothing that is not shown anyway."""
    return Mount(path, "link", path.readlink()) if path.is_symlink() else Mount(path, "read")


def _credentials(prefix: Path) -> Iterator[Mount]:
    files = (prefix / name for name in CREDENTIALS)
    return (Mount(file, "text") for file in files if file.is_file() and real(file) == file)


def _is_program(file: Path) -> bool:
    return os.access(file, os.X_OK) and file.is_file()


def _is_setting(file: Path) -> bool:
    is_plain = file.is_file() and not file.is_symlink() and not os.access(file, os.X_OK)
    return is_plain and (file.name.startswith(".") or not file.stat().st_mode & 0o044)


def _is_installed(file: Path) -> bool:
    if not _is_program(file):
        return False
    with suppress(OSError), file.open("rb") as content:
        return file.is_symlink() or file.name in KNOWN_SCRIPTS or content.read(4) == b"\x7fELF"
    return False
