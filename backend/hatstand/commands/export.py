"""`hatstand export`: a session or a profile, without keys."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hatstand.commands.shared import data_folder

if TYPE_CHECKING:
    from hatstand.profiles.store import ProfileStore
    from hatstand.storage.database import Database


@click.group("export")
def command() -> None:
    """Take out a session or a whole profile, without keys."""


@command.command()
@click.argument("session_id")
@click.option("--format", "form", type=click.Choice(["markdown", "json"]), default="markdown")
def session(session_id: str, form: str) -> None:
    """Print a session."""
    from hatstand.archives.transcripts import export_session

    click.echo(export_session(*_open(), session_id, form).content, nl=False)


@command.command()
@click.argument("name")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def profile(name: str, file: Path) -> None:
    """Write the profile NAME to FILE, a .zip that another Hatstand imports."""
    from hatstand.archives.packing import pack
    from hatstand.storage.files import saving
    from hatstand.storage.scratch import drafting

    with saving(file), drafting(file) as draft, draft.open("wb") as target:
        count = pack(*_open(), name, target)
    click.echo(f"Exported {name} to {file}, without keys. Sessions: {count}")


def _open() -> "tuple[Database, ProfileStore]":
    from hatstand.events.bus import EventBus
    from hatstand.profiles.store import ProfileStore
    from hatstand.storage.database import Database

    home = data_folder()
    return Database(home), ProfileStore(home, os.environ, EventBus())
