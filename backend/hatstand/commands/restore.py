"""`hatstand restore`."""

from typing import IO

import click

from hatstand.commands.shared import data_folder, lock, stop_cleanly


@click.command("restore")
@click.argument("file", type=click.File("rb"))
def command(file: IO[bytes]) -> None:
    """Fill an empty data folder from the backup FILE.

    With - as FILE it comes from standard input.
    """
    from hatstand.archives.backups import check_empty, restore

    stop_cleanly()
    check_empty(data_folder(create=False))  # Before the folder is touched in any way.
    with lock(home := data_folder()):
        restore(file, home)
    click.echo(f"Restored the backup to {home}.")
