"""`hatstand serve`"""

import gc
import socket
import threading
from contextlib import suppress
from urllib.parse import quote

import click

from hatstand.commands.shared import ADDRESS_FILE, data_folder, lock, offline_services
from hatstand.errors import Conflict

EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


@click.command("serve")
@click.option("--host", default="127.0.0.1", show_default=True, help="Address to listen on.")
@click.option(
    "--port",
    default=8737,
    show_default=True,
    type=click.IntRange(0, 65535),
    help="0 picks a free one.",
)
@click.option("--no-browser", is_flag=True, help="Do not open the page.")
@click.option(
    "--allowed-host",
    "hosts",
    multiple=True,
    envvar="HATSTAND_ALLOWED_HOSTS",
    metavar="NAME",
    help="Another host name to answer to, such as a reverse proxy's. Repeatable.",
)
@click.option(
    "--allowed-origin",
    "origins",
    multiple=True,
    envvar="HATSTAND_ALLOWED_ORIGINS",
    metavar="URL",
    help="Another site whose pages may call the API with the token. Repeatable.",
)
@click.option(
    "--public-url",
    envvar="HATSTAND_PUBLIC_URL",
    metavar="URL",
    help="For links in notifications. By default https:// and the first allowed host.",
)
@click.option(
    "--preview-host",
    envvar="HATSTAND_PREVIEW_HOST",
    metavar="NAME",
    help="Serve previews at names directly below this one, instead of below the page's host.",
)
def command(
    host: str,
    port: int,
    no_browser: bool,
    hosts: tuple[str, ...],
    origins: tuple[str, ...],
    public_url: str | None,
    preview_host: str | None,
) -> None:
    """Serve the page and the API."""
    gc.disable()  # Start-up makes little garbage. The server turns collection on again.
    from hatstand.api.guards import Reach
    from hatstand.app import create_app
    from hatstand.profiles.settings.hosts import address_in, clean_host
    from hatstand.server import Server, log_warnings

    below = preview_host and clean_host(preview_host.removeprefix("*."))
    if preview_host and (not below or address_in(below)):
        problem = "Give a host name, such as example.net, with no scheme or port."
        raise click.BadParameter(problem, param_hint="--preview-host")
    home = data_folder()
    with lock(home), _listen(host, port) as listener:
        services = offline_services()
        services.gateway.own_port = listener.getsockname()[1]
        services.previews.host = below
        log_warnings(services)
        name = EVERY_ADDRESS.get(host, host)
        name = f"[{name}]" if ":" in name else name
        address = f"http://{name}:{listener.getsockname()[1]}"
        (home / ADDRESS_FILE).write_text(address)
        link = f"{address}/?token={quote(services.access.token)}"

        def announce() -> None:
            click.echo(f"Hatstand is at {link}")
            if not no_browser:
                code = services.access.new_pairing_code()
                # A one-time code, since other users can read a browser's command line.
                _open_browser(f"{address}/?pair={code}")

        with suppress(KeyboardInterrupt):
            reach = Reach.of(host, hosts, origins)
            behind_proxy = f"https://{reach.hosts[0]}" if reach.hosts else address
            services.courier.address = (public_url or behind_proxy).rstrip("/")
            Server(create_app(services, reach), reach, services, announce).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        raise Conflict(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --host or --port."
        ) from None


def _open_browser(link: str) -> None:
    import webbrowser

    threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()
