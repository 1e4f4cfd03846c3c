"""`glossaries` and `memories`: those that a server keeps for a tenant."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from dragoman.cli.commands.translate import open_input
from dragoman.cli.options import Config, Json, Server
from dragoman.cli.remote import with_server

if TYPE_CHECKING:
    from dragoman.cli.display.terminal import Terminal
    from dragoman.client import Client

LexiconArgument = Annotated[
    str, typer.Argument(metavar="NAME", help="What requests, jobs and profiles call it.")
]
FileArgument = Annotated[
    str, typer.Argument(metavar="FILE", help="CSV, TSV, TBX or TMX; - is standard input.")
]


def _commands(kind: str, plural: str, about: str) -> typer.Typer:
    app = typer.Typer(help=f"Add, list and remove a server's {about}.", rich_markup_mode=None)

    @app.command()
    def add(name: LexiconArgument, file: FileArgument, server: Server = None, config: Config = None) -> None:
        """Store a file under a name, in place of any that has it."""

        async def work(client: Client, terminal: Terminal) -> None:
            stored = await getattr(client, f"put_{kind}")(name, open_input(file))
            entries = "1 entry" if stored["entries"] == 1 else f"{stored['entries']:,} entries"
            terminal.notice(f"Stored {name}: {entries} in {', '.join(stored['languages'])}")

        with_server(server, config, work)

    @app.command("list")
    def list_(as_json: Json = False, server: Server = None, config: Config = None) -> None:
        """Show their names, languages and sizes."""

        async def work(client: Client, terminal: Terminal) -> None:
            found = await getattr(client, plural)()
            rows = [
                [each["name"], ",".join(each["languages"]), each["entries"], each["created"]]
                for each in found
            ]
            if as_json:
                terminal.json({plural: found})
            elif found:
                terminal.table([["NAME", "LANGUAGES", "ENTRIES", "CREATED"], *rows])
            else:
                terminal.notice(f"There are none. Store one with `dragoman {plural} add NAME FILE`")

        with_server(server, config, work)

    @app.command()
    def remove(name: LexiconArgument, server: Server = None, config: Config = None) -> None:
        """Delete one. Jobs that were submitted with it go on using it."""

        async def work(client: Client, terminal: Terminal) -> None:
            await getattr(client, f"delete_{kind}")(name)
            terminal.notice(f"Removed {name}")

        with_server(server, config, work)

    return app


glossaries = _commands("glossary", "glossaries", "glossaries")
memories = _commands("memory", "memories", "translation memories")
