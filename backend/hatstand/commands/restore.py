"""`hatstand restore`."""

from pathlib import Path

import click

from hatstand.commands.shared import data_folder, lock


@click.command("restore")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def command(file: Path) -> None:
    """Fill an empty data folder from the backup FILE."""
    from hatstand.archives.backups import check_empty, restore

    check_empty(data_folder(create=False))  # Before the folder is touched in any way.
    with lock(home := data_folder()):
        restore(file, home)
    click.echo(f"Restored {file} to {home}.")
