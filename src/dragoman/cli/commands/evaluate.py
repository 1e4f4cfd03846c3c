"""`evaluate`. Its imports are late, so that its `--help` answers at once."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dragoman.cli import options
from dragoman.errors import InputError

if TYPE_CHECKING:
    from dragoman.cli.display.terminal import Terminal
    from dragoman.client import Client
    from dragoman.evaluation.report import Report
    from dragoman.pipelines.api import Dragoman


def evaluate(
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE...", help="Texts with people's translations: TMX, XLIFF, PO, CSV..."),
    ],
    source: Annotated[str, typer.Option("--from", metavar="LANGUAGE", help="The language of the sources.")],
    target: Annotated[str, typer.Option("--to", metavar="LANGUAGE", help="That of the translations.")],
    engines: Annotated[
        list[str] | None,
        typer.Option("--engine", metavar="NAME[@VERSION]", help="A trained engine. It may be repeated."),
    ] = None,
    profiles: Annotated[
        list[str] | None,
        typer.Option("--profile", metavar="NAME", help="A profile from the settings. It may be repeated."),
    ] = None,
    glossary: options.GlossaryOption = None,
    memory: options.MemoryOption = None,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="FILE", help="Write the whole report, as .html.")
    ] = None,
    server: Annotated[
        str | None, typer.Option(metavar="URL", help="Translate on this server, with the key in client.key.")
    ] = None,
    quality: options.QualityOption = None,
    as_json: options.Json = False,
    config: options.Config = None,
) -> None:
    from dragoman.cli.display.scores import show_report

    if quality and server:
        raise InputError("a server has its own quality; give --quality to `dragoman serve`")
    lexicons = {"glossary": glossary, "memory": memory}
    asked: dict[str, Any] = {
        "source": source,
        "engines": engines or (),
        "profiles": profiles or (),
        "output": output,
    }

    def show(report: Report, terminal: Terminal) -> None:
        if as_json:
            terminal.json(report)
        else:
            show_report(report, terminal)

    async def here(dragoman: Dragoman, terminal: Terminal) -> None:
        show(await dragoman.evaluate(files, target, glossary=glossary, memory=memory, **asked), terminal)

    async def on_server(client: Client, terminal: Terminal) -> None:
        from dragoman.cli.remote import lent
        from dragoman.pipelines.evaluating.trial import check_output

        check_output(output, list(map(Path, [*(glossary or ()), *(memory or ())])))
        async with lent(client, lexicons) as names:
            asked.update(names)
            show(await client.evaluate(files, target, progress=terminal, **asked), terminal)

    if server:
        from dragoman.cli.remote import with_server

        with_server(server, config, on_server)
    else:
        from dragoman.cli.commands.translate import run_here

        run_here(config, here, quality)
