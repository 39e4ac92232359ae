"""The `hatstand` command."""

import importlib
import pkgutil
import sys

import click

from hatstand import commands
from hatstand.errors import HatstandError

OWN_OPTIONS = ("-h", "--help", "--version")


class Commands(click.Group):
    """Each module in `commands/` is a subcommand, named without a trailing underscore."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_modules())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _modules():
            return None
        module = importlib.import_module(f"{commands.__name__}.{_modules()[cmd_name]}")
        command: click.Command = module.command
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except HatstandError as error:
            raise click.ClickException(error.message) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            raise click.ClickException(str(error)) from None


def _modules() -> dict[str, str]:
    names = (module.name for module in pkgutil.iter_modules(commands.__path__))
    return {name.rstrip("_"): name for name in names if name != "shared"}


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="hatstand")
def hatstand() -> None:
    """A console for using AI agents under several identities. With no command, it serves."""


def main() -> None:
    arguments = sys.argv[1:]
    if not arguments or (arguments[0].startswith("-") and arguments[0] not in OWN_OPTIONS):
        arguments.insert(0, "serve")
    hatstand(arguments, prog_name="hatstand")
