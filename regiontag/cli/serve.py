"""The command that serves the web page."""

import contextlib
import sys
from typing import Annotated

import typer

from regiontag.cli import options as o
from regiontag_core.errors import RegiontagError

commands = typer.Typer()


@commands.command()
def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8765,
    host: Annotated[
        str,
        typer.Option(metavar="ADDRESS", help="Where to listen. Any but a loopback address needs a token."),
    ] = "127.0.0.1",
    token: Annotated[
        str | None,
        typer.Option(
            "--token",
            envvar="REGIONTAG_TOKEN",
            metavar="TOKEN",
            help="One is made up if needed and not given.",
        ),
    ] = None,
    allowed_hosts: Annotated[
        list[str] | None,
        typer.Option(
            "--allow-host", metavar="NAME", help="A further name that browsers reach it by. May be repeated."
        ),
    ] = None,
    open_browser: Annotated[
        bool | None,
        typer.Option(
            "--open/--no-open", help="Open the page in a browser. By default, if run in a terminal."
        ),
    ] = None,
    collection: o.CollectionOption = None,
    broker: o.Broker = None,
    processes: o.Processes = None,
) -> None:
    """Review tags, search by picture and see why, on a web page.

    Prints the page's address. The JSON API is described at /api/openapi.json.
    """
    from regiontag.cli.terminal import say
    from regiontag.collection import Collection
    from regiontag.web import server

    if token and not (token.isprintable() and token == token.strip()):  # No header could carry it.
        raise RegiontagError("the token (REGIONTAG_TOKEN or --token) holds a stray space or line break")

    def announce(address: str) -> None:
        say(f"Serving {opened.location}. Ctrl-C stops.")
        print(address, flush=True)
        # A browser's command line would show the token to the machine's other users.
        if (sys.stdout.isatty() and "?" not in address) if open_browser is None else open_browser:
            typer.launch(address)

    with (
        contextlib.suppress(KeyboardInterrupt),
        Collection(collection, broker=broker, processes=processes) as opened,
    ):
        server.serve(opened, host, port, token, allowed_hosts or (), announce)
