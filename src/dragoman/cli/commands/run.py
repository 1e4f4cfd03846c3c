"""`run`."""

from pathlib import Path
from typing import Annotated

import typer

from dragoman.cli.options import Config, Json, SourceOption
from dragoman.errors import InputError


def run(
    graph: Annotated[Path, typer.Argument(metavar="GRAPH", help="A descriptor in XML or TOML.")],
    source: SourceOption = None,
    to: Annotated[
        list[str] | None,
        typer.Option("--to", metavar="LANGUAGE", help="What its translators translate into."),
    ] = None,
    file: Annotated[
        str | None,
        typer.Option("--input", metavar="FILE", help="A file, - for standard input, or /dev/audio-in."),
    ] = None,
    text: Annotated[str | None, typer.Option("--text", metavar="TEXT", help="Use this as the input.")] = None,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="FILE", help="A file, or /dev/audio-out.")
    ] = None,
    partial: Annotated[
        bool, typer.Option("--partial", help="Write the file even though segments have failed.")
    ] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Start nothing; print the graph as Mermaid.")
    ] = False,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Run a graph of services."""
    import asyncio

    from dragoman.cli.commands.run_graph import RunArguments
    from dragoman.cli.commands.translate import as_file

    if file is not None and text is not None:
        raise InputError("give either --input or --text")
    given = file if text is None else as_file(text.removesuffix("\n") + "\n")
    asyncio.run(
        RunArguments(graph, source, ",".join(to or ()), given, output, partial, check, as_json, config).run()
    )
