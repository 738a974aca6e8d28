"""The commands that show and change what a collection holds."""

from typing import Annotated

import typer

from regiontag.cli import options as o

commands = typer.Typer()


@commands.command("list")
def list_entries(
    paths: o.Scope = None,
    format: o.Format = "table",
    collection: o.CollectionOption = None,
    broker: o.Broker = None,
) -> None:
    """List the files, with their status and tags."""
    from regiontag.cli import output, terminal

    with terminal.session(collection, broker) as opened:
        output.show_entries(opened.entries(paths or ()), format)


@commands.command()
def remove(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files or folders.")],
    collection: o.CollectionOption = None,
    broker: o.Broker = None,
) -> None:
    """Take files out of the collection.

    Their tags, decisions, descriptors and previews go too. The files themselves are not touched.
    """
    from regiontag.cli import terminal

    with terminal.session(collection, broker) as opened:
        terminal.say(f"Files removed from the collection: {opened.remove(paths):,}")


@commands.command()
def ignore(
    tags: Annotated[
        list[str] | None,
        typer.Argument(metavar="[TAG]...", help="A tag covers its branch; 'Tag|*' only what is below it."),
    ] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Take the tags off the list.")] = False,
    collection: o.CollectionOption = None,
    broker: o.Broker = None,
) -> None:
    """Show or change the tags that never vote.

    A picture with only such tags counts as untagged.
    """
    from regiontag.cli import terminal

    with terminal.session(collection, broker) as opened:
        print(*(opened.ignore(remove=tags or ()) if remove else opened.ignore(tags or ())), sep="\n")


@commands.command()
def roots(
    places: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME=PATH]...", help="Where a root is on this machine.")
    ] = None,
    collection: o.CollectionOption = None,
    broker: o.Broker = None,
) -> None:
    """Show or set where the library's folders are.

    `add` usually recognises a folder that has moved by itself.
    """
    from regiontag.cli import output, terminal

    if not all("=" in place for place in places or ()):
        raise typer.BadParameter("give NAME=PATH")
    with terminal.session(collection, broker) as opened:
        mapped = opened.roots(
            {name: path for name, _, path in (place.partition("=") for place in places or ())}
        )
    output.print_table(("Root", "On this machine"), list(mapped.items()))
