"""The commands for the collection's tags and its vocabulary."""

from typing import Annotated

import typer

from regiontag.cli import options as o

commands = typer.Typer(name="tags")

Names = Annotated[list[str], typer.Argument(metavar="NAME...", help="Levels are joined by |.")]


@commands.callback(invoke_without_command=True)
def list_tags(
    context: typer.Context,
    format: o.Format = "table",
    collection: o.CollectionOption = None,
    broker: o.Broker = None,
) -> None:
    """List the tags, or add some that need no example."""
    from regiontag.cli import output, terminal

    o.pass_on(collection, broker)
    if not context.invoked_subcommand:
        with terminal.session(collection, broker) as opened:
            output.show_tags(opened.tags(), format)


@commands.command()
def add(
    names: Names,
    means: Annotated[
        str | None, typer.Option(metavar="TEXT", help="What its pictures show, if the name does not say.")
    ] = None,
    collection: o.CollectionOption = None,
    broker: o.Broker = None,
) -> None:
    """Add tags to the vocabulary, so that they are proposed without an example."""
    from regiontag.cli import terminal

    if means is not None and len(names) > 1:
        raise typer.BadParameter("--means describes one tag; put quotes around a name of several words")
    with terminal.session(collection, broker) as opened:
        opened.add_tags(names, means=means)
    terminal.say(f"In the vocabulary: {', '.join(names)}. The next `regiontag annotate` looks for it.")


@commands.command()
def remove(names: Names, collection: o.CollectionOption = None, broker: o.Broker = None) -> None:
    """Take tags out of the vocabulary. Pictures that have one keep it."""
    from regiontag.cli import terminal

    with terminal.session(collection, broker) as opened:
        opened.remove_tags(names)
    terminal.say(
        f"Out of the vocabulary: {', '.join(names)}. The next `regiontag annotate` drops its proposals."
    )
