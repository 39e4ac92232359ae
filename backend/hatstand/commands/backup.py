"""`hatstand backup`."""

from pathlib import Path

import click

from hatstand.commands.shared import drafting, filled_data_folder, stop_cleanly


@click.command("backup")
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path))
def command(file: Path) -> None:
    """Write the whole data folder to FILE, a .tar.gz. Safe while serving.

    With - as FILE it goes to standard output.
    """
    from hatstand.archives.backups import back_up

    stop_cleanly()
    with drafting(file, home := filled_data_folder()) as draft:
        back_up(home, draft)
    if file.is_file():
        click.echo(f"Backed up {home} to {file}. It holds your keys, so keep it private.")
