"""The command line. Its modules import the rest of regiontag only when a command runs."""

import gc
import signal
import sys
from typing import Annotated

import typer

from regiontag.cli import cluster, contents, insight, jobs, review, running, serve, tags
from regiontag.cli.options import Broker, CollectionOption, pass_on
from regiontag_core import __version__
from regiontag_core.errors import RegiontagError

app = typer.Typer(
    name="regiontag",
    help="Tag photos and videos in your own words, and find similar pictures.\n\n"
    "Start with: regiontag annotate ~/Pictures",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Importing rich to draw boxes would double the time of --help.
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for _module in (running, insight, contents, tags, review, serve, jobs, cluster):
    app.add_typer(_module.commands)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"regiontag {__version__}")
        raise typer.Exit


@app.callback()
def _settings(
    context: typer.Context,
    collection: CollectionOption = None,
    broker: Broker = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass_on(collection, broker)
    if context.invoked_subcommand in ("search", "evaluate"):  # They erase their queries on the way out.
        for number in signal.Signals:
            if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, lambda number, _: sys.exit(128 + number))


def main() -> None:
    gc.set_threshold(200_000)  # By default the collector walks a large catalogue again and again.
    sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # type: ignore[union-attr]
    try:
        app(prog_name="regiontag")
    except (RegiontagError, OSError) as error:
        from regiontag.cli.terminal import say

        say(f"Error: {error}", "red")
        sys.exit(1)
