"""`hatstand import`: bring in a Hermes home, or a profile from another Hatstand."""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import IO, Any
from urllib.parse import urlencode

import click

from hatstand.commands.shared import data_folder, lock, offline_services, running_server
from hatstand.errors import Conflict, HatstandError

POLL_SECONDS = 0.2


@click.group("import")
def command() -> None:
    """Bring in a Hermes home or a profile archive."""


@command.command()
@click.argument("path", type=click.Path(path_type=Path))
@click.option("--dry-run", is_flag=True, help="Write nothing, and print the same report.")
def hermes(path: Path, dry_run: bool) -> None:
    """Import the Hermes home at PATH, such as ~/.hermes. It is never changed."""
    from hatstand.hermes.destination import Destination
    from hatstand.hermes.importer import check_apart, import_home
    from hatstand.hermes.report import as_text
    from hatstand.storage.database import Database

    root, home = path.expanduser().resolve(), data_folder(create=False)
    check_apart(root, home)
    with _progress_bar() as progress:
        if dry_run:
            with Destination.untouched(home, os.environ) as destination:
                report = asdict(import_home(root, destination, progress))
        elif server := _server():
            report = _import_through(server, root, progress)
        else:
            with lock(data_folder()):
                db = Database(home)
                report = asdict(
                    import_home(root, Destination(home, os.environ, db.read(), db), progress)
                )
    click.echo(as_text(report))
    if dry_run:
        click.echo("\nThis was a dry run: nothing was written.", err=True)


@command.command()
@click.argument("file", type=click.File("rb"))
@click.option("--name", help="The new profile's name. By default, the one it had.")
def profile(file: IO[bytes], name: str | None) -> None:
    """Make a new profile from FILE, which `hatstand export profile` wrote."""
    from hatstand.archives.reading import ProfileArchive
    from hatstand.archives.unpacking import unpack
    from hatstand.client import Client

    if server := _server():
        path = f"/imports/profile?{urlencode({'name': name or ''})}"
        result = json.load(Client(*server).open("POST", path, file, "application/zip"))
    else:
        with lock(home := data_folder()):
            result = asdict(unpack(ProfileArchive(file, home), offline_services(), name))
    click.echo(f"Imported the profile {result['profile']}. Sessions: {result['sessions']}")
    for note in result["notes"]:
        click.echo(note)


def _server() -> tuple[str, str] | None:
    """A running server does the import itself, so that its open pages follow."""
    try:
        return running_server(data_folder())
    except Conflict:
        return None


def _import_through(
    server: tuple[str, str], root: Path, progress: Callable[[int, int], None]
) -> Any:
    from hatstand.client import Client

    client = Client(*server)
    status = client.call("POST", "/imports/hermes", path=str(root))
    while status["state"] == "running":
        time.sleep(POLL_SECONDS)
        status = client.call("GET", "/imports/hermes")
        progress(status["done"], status["total"])
    if status["report"] is None:
        raise HatstandError(status["error"] or "The server restarted. Run the import again.")
    return status["report"]


@contextmanager
def _progress_bar() -> Iterator[Callable[[int, int], None]]:
    """The bar appears once its length is known, and only on a terminal."""
    with ExitStack() as stack:
        bars: list[Any] = []

        def show(done: int, total: int) -> None:
            if total and not bars:
                bar = click.progressbar(
                    length=total, label="Sessions", file=sys.stderr, hidden=not sys.stderr.isatty()
                )
                bars.append(stack.enter_context(bar))
            for bar in bars:
                bar.update(done - bar.pos)

        yield show
