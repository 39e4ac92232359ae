"""`hatstand login`"""

import functools
import os
import sys

import click

from hatstand.commands.shared import data_folder


@click.command("login")
@click.argument("profile")
@click.argument("instead", nargs=-1, type=click.UNPROCESSED, metavar="[-- COMMAND...]")
@click.option("--method", type=int, help="The number of a way to sign in, to skip the question.")
def command(profile: str, instead: tuple[str, ...], method: int | None) -> None:
    """Sign in a profile's external agent.

    The agent's own sign-in runs in the profile's private home, so each profile can hold another
    account. A COMMAND runs there instead, with the same variables.
    """
    from hatstand.events.bus import EventBus
    from hatstand.profiles.store import ProfileStore
    from hatstand.runtimes.acp.sign_in import sign_in

    profiles = ProfileStore(data_folder(), os.environ, EventBus())
    choose = functools.partial(_choose, method)
    sys.exit(sign_in(profiles.get(profile), profiles.shell, instead, choose, _show))


def _choose(given: int | None, names: list[str]) -> int:
    if given and 0 < given <= len(names):
        return given - 1
    for number, name in enumerate(names, 1):
        click.echo(f"{number}. {name}")
    chosen: int = click.prompt("Sign in with", type=click.IntRange(1, len(names)), default=1)
    return chosen - 1


def _show(output: bytes) -> None:
    click.echo(output, nl=False, err=True)
