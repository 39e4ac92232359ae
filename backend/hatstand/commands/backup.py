"""`hatstand backup`."""

from pathlib import Path

import click

from hatstand.commands.shared import data_folder


@click.command("backup")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def command(file: Path) -> None:
    """Write the whole data folder to FILE, a .tar.gz. Safe while serving."""
    from hatstand.archives.backups import back_up

    home = data_folder(create=False)
    back_up(home, file)
    click.echo(f"Backed up {home} to {file}. It holds your keys, so keep it private.")
