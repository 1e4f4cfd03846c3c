"""`run`: its options. The work is in `run_graph`."""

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

    from dragoman import settings
    from dragoman.cli.commands.run_graph import run_graph
    from dragoman.cli.commands.translate import as_file
    from dragoman.cli.display.terminal import Terminal
    from dragoman.pipelines.applications.application import Application
    from dragoman.pipelines.descriptors import reading
    from dragoman.pipelines.runtime import Runtime

    if file is not None and text is not None:
        raise InputError("give either --input or --text")
    given = file if text is None else as_file(text.removesuffix("\n") + "\n")
    chosen, descriptor, target = settings.load(config), reading.read(graph), ",".join(to or ())

    async def main(terminal: Terminal) -> None:
        async with Runtime(chosen, terminal) as runtime:
            application = await Application.of(descriptor, runtime.services, chosen.live, source, target)
            if not check:
                await run_graph(application, terminal, given, output, partial=partial, as_json=as_json)
            elif as_json:
                terminal.json({"mermaid": application.chart()})
            else:
                terminal.result(application.chart())

    with Terminal() as terminal:
        asyncio.run(main(terminal))
