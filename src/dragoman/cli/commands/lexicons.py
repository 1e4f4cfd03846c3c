"""`glossaries` and `memories`: those that a server keeps for a tenant."""

from pathlib import Path
from typing import Annotated, Any

import typer

from dragoman.cli.commands.translate import open_input
from dragoman.cli.display.terminal import Terminal
from dragoman.cli.options import Json
from dragoman.cli.remote import server_command
from dragoman.client import Client
from dragoman.errors import Problem

LexiconArgument = Annotated[
    str, typer.Argument(metavar="NAME", help="What requests, jobs and profiles call it.")
]
FilesArgument = Annotated[
    list[str],
    typer.Argument(metavar="FILE...", help="CSV, TSV, XLSX, TBX, TMX, XLIFF, PO or MO; - is standard input."),
]
UnnamedSource = Annotated[
    str | None, typer.Option("--from", metavar="LANGUAGE", help="For entries that name no source, as in PO.")
]
UnnamedTarget = Annotated[
    str | None, typer.Option("--to", metavar="LANGUAGE", help="For entries that name no target.")
]
ReplaceOption = Annotated[bool, typer.Option("--replace", help="Drop the entries that it has.")]


def _commands(kind: str, plural: str, extensions: str) -> typer.Typer:
    app = typer.Typer()

    @server_command(app)
    async def add(
        client: Client,
        terminal: Terminal,
        name: LexiconArgument,
        files: FilesArgument,
        replace: ReplaceOption = False,
        source: UnnamedSource = None,
        target: UnnamedTarget = None,
    ) -> None:
        """Add the files' entries, which correct those with the same source. It is made if it is missing."""
        send = getattr(client, f"put_{kind}" if replace else f"add_to_{kind}")
        stored = await send(name, list(map(open_input, files)), source=source, target=target)
        terminal.warn(Problem(each["code"], each["message"]) for each in stored.get("warnings", ()))
        entries = "1 entry" if stored["entries"] == 1 else f"{stored['entries']:,} entries"
        terminal.notice(f"Stored {name}: {entries} in {', '.join(stored['languages'])}")

    @server_command(app, "list")
    async def list_(client: Client, terminal: Terminal, as_json: Json = False) -> None:
        """Show their names, languages and sizes."""
        found = await getattr(client, plural)()
        hint = f"There are none. Store one with `dragoman {plural} add NAME FILE`"
        terminal.listing(plural, found, map(_row, found), as_json=as_json, if_empty=hint)

    @server_command(app)
    async def export(
        client: Client,
        terminal: Terminal,
        name: LexiconArgument,
        output: Annotated[
            Path, typer.Option("--output", "-o", metavar="FILE", help=f"It ends in {extensions}.")
        ],
        source: UnnamedSource = None,
        target: UnnamedTarget = None,
    ) -> None:
        """Write its entries to a file, which other tools and `add` can read."""
        await getattr(client, f"export_{kind}")(name, output, source=source, target=target)
        terminal.notice(f"Exported {name} to {output}")

    @server_command(app)
    async def remove(client: Client, terminal: Terminal, name: LexiconArgument) -> None:
        """Delete one. Jobs that were submitted with it go on using it."""
        await getattr(client, f"delete_{kind}")(name)
        terminal.notice(f"Removed {name}")

    return app


def _row(lexicon: dict[str, Any]) -> dict[str, object]:
    row = {key: lexicon[key] for key in ("name", "languages", "entries", "created")}
    return row | {"languages": ",".join(lexicon["languages"])}


glossaries = _commands("glossary", "glossaries", ".tbx or .csv")
memories = _commands("memory", "memories", ".tmx")
