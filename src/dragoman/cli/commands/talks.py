"""`talks`: listing a server's talks, saving their subtitles, and deleting them."""

from pathlib import Path
from typing import Annotated

import typer

from dragoman.cli.display.terminal import Terminal
from dragoman.cli.options import Json
from dragoman.cli.remote import server_command
from dragoman.client import Client
from dragoman.errors import InputError
from dragoman.pipelines.io.outputs import drafting

app = typer.Typer()

TalkArgument = Annotated[str, typer.Argument(metavar="TALK", help="The talk's id, or its link.")]


@server_command(app, "list")
async def list_talks(client: Client, terminal: Terminal, as_json: Json = False) -> None:
    """Show your talks, newest first."""
    found = await client.talks()
    columns = ("id", "state", "listeners", "created")
    rows = ({key: talk[key] for key in columns} | {"expires": talk["expires"] or "-"} for talk in found)
    hint = "There are no talks. The page's Live view makes one"
    terminal.listing("talks", found, rows, as_json=as_json, if_empty=hint)


@server_command(app)
async def subtitles(
    client: Client,
    terminal: Terminal,
    talk: TalkArgument,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="An .srt or a .vtt file.")],
    target: Annotated[
        str | None, typer.Option("--to", metavar="LANGUAGE", help="Without it, they are as they were heard.")
    ] = None,
) -> None:
    """Save all that has been said."""
    if (suffix := output.suffix.lower()) not in (".srt", ".vtt"):
        raise InputError("the output's name must end in .srt or .vtt")
    with drafting(output) as file:
        text = await client.talk_subtitles(talk, target, format="srt" if suffix == ".srt" else "vtt")
        file.write(text.encode())


@server_command(app)
async def delete(client: Client, terminal: Terminal, talk: TalkArgument) -> None:
    """End a talk for everyone, and delete its words."""
    await client.delete_talk(talk)
