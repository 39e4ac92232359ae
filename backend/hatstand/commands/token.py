"""`hatstand token`"""

import os

import click

from hatstand.commands.shared import data_folder, lock, token_of


@click.command("token")
@click.option("--rotate", is_flag=True, help="Replace it first. The server must be stopped.")
def command(rotate: bool) -> None:
    """Print the API token."""
    from hatstand.access import Access

    home = data_folder()
    if rotate:
        with lock(home):
            Access(home, os.environ.get("HATSTAND_TOKEN")).rotate()
    click.echo(token_of(home))
