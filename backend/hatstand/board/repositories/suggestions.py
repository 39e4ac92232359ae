"""Commands to offer for a project, from its lock files. None of them runs until it is saved."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import orjson

from hatstand.errors import HatstandError
from hatstand.workspace import files
from hatstand.workspace.boundary import Boundary

LONGEST_MANIFEST = 2**20
NODE_LOCKS = {
    "pnpm-lock.yaml": ("pnpm", "pnpm install --frozen-lockfile"),
    "yarn.lock": ("yarn", "yarn install --frozen-lockfile"),
    "bun.lock": ("bun", "bun install --frozen-lockfile"),
    "bun.lockb": ("bun", "bun install --frozen-lockfile"),
    "package-lock.json": ("npm", "npm ci"),
    "npm-shrinkwrap.json": ("npm", "npm ci"),
    "package.json": ("npm", "npm install --no-package-lock"),
}
# Until a worktree has a `.venv`, that of the person's checkout is active there, and read-only.
OWN_VENV = "env -u VIRTUAL_ENV"
# With the set-up command, and what comes before a program's name to run it in that environment.
PYTHON_LOCKS = {
    "uv.lock": ("uv sync --locked", "uv run "),
    "poetry.lock": (f"{OWN_VENV} POETRY_VIRTUALENVS_IN_PROJECT=true poetry install", "poetry run "),
    "pdm.lock": (f"{OWN_VENV} pdm sync", "pdm run "),
    "Pipfile.lock": (f"{OWN_VENV} PIPENV_VENV_IN_PROJECT=1 pipenv sync --dev", "pipenv run "),
    "requirements.txt": (
        "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt",
        ".venv/bin/",
    ),
}
OTHER_LOCKS = {
    "Cargo.lock": ("cargo fetch --locked", "cargo test --locked"),
    "go.mod": ("go mod download", "go test ./..."),
    "Gemfile.lock": ("bundle install", "bundle exec rake"),
    "composer.lock": ("composer install", ""),
    "mix.lock": ("mix deps.get", "mix test"),
}


@dataclass(frozen=True)
class Suggestion:
    setup: str = ""
    check: str = ""
    dev: str = ""
    sources: list[str] = field(default_factory=list)  # The files that led to it.


@dataclass(frozen=True)
class _Project:
    boundary: Boundary  # Its root is the top of the repository.
    folder: Path

    def has(self, name: str) -> bool:
        return (self.folder / name).is_file()

    def lock(self, name: str) -> bool:
        """The packages of a monorepo share the lock file at its top."""
        above = (up for up in self.folder.parents if up.is_relative_to(self.boundary.root))
        return any((each / name).is_file() for each in (self.folder, *above))

    def read(self, name: str) -> str:
        with suppress(HatstandError), files.open_file(self.boundary, str(self.folder / name)) as f:
            return f.read(LONGEST_MANIFEST).decode("utf-8-sig", "replace")
        return ""


def suggest(boundary: Boundary, folder: Path) -> Suggestion:
    project = _Project(boundary, folder)
    found = [*_node(project), *_python(project)]
    found += [
        Suggestion(*commands, sources=[name])
        for name, commands in OTHER_LOCKS.items()
        if project.has(name)
    ]
    target = re.search(r"^(check|test):", project.read("Makefile"), re.M)
    if target and not any(each.check for each in found):
        found.append(Suggestion(check=f"make {target[1]}", sources=["Makefile"]))
    return Suggestion(
        setup=" && ".join(each.setup for each in found if each.setup),
        check=" && ".join(each.check for each in found if each.check),
        dev=next((each.dev for each in found if each.dev), ""),
        sources=[name for each in found for name in each.sources],
    )


def _node(project: _Project) -> Iterator[Suggestion]:
    if not project.has("package.json"):
        return
    lock = next(filter(project.lock, NODE_LOCKS))
    manager, setup = NODE_LOCKS[lock]
    if manager == "yarn" and project.lock(".yarnrc.yml"):  # Yarn 2 renamed the option.
        setup = "yarn install --immutable"
    scripts: list[str] = []
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        listed = orjson.loads(project.read("package.json"))["scripts"]
        # `npm init` writes a test script that only fails.
        scripts = [name for name, text in listed.items() if "no test specified" not in text]
    checks = [name for name in ("lint", "typecheck", "check", "test") if name in scripts]
    servers = [name for name in ("dev", "start") if name in scripts]
    check = " && ".join(f"{manager} run {name}" for name in checks)
    yield Suggestion(setup, check, f"{manager} run {servers[0]}" if servers else "", [lock])


def _python(project: _Project) -> Iterator[Suggestion]:
    is_member = project.has("pyproject.toml") and project.lock("uv.lock")
    if lock := next(filter(project.has, PYTHON_LOCKS), "uv.lock" if is_member else None):
        setup, run = PYTHON_LOCKS[lock]
        check = dev = ""
        if project.has("manage.py"):
            check, dev = (f"{run}python manage.py {word}" for word in ("test", "runserver"))
        elif "Flask(" in project.read("app.py"):
            dev = f"{run}flask run --debug"
        if any("pytest" in project.read(name) for name in (lock, "pyproject.toml")):
            check = f"{run}pytest"
        yield Suggestion(setup, check, dev, [lock])
