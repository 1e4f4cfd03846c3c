"""`live`: its options. The work is in `live_session`."""

from typing import Annotated

import typer

from dragoman.cli.options import (
    Config,
    GlossaryOption,
    MemoryOption,
    OutputOption,
    ProfileOption,
    SourceOption,
    Targets,
    require_targets,
)


def live(
    to: Targets = None,
    source: SourceOption = None,
    file: Annotated[
        str | None,
        typer.Option(
            "--input", metavar="FILE", help="Play this in real time, instead of using the microphone."
        ),
    ] = None,
    profile: ProfileOption = None,
    glossary: GlossaryOption = None,
    memory: MemoryOption = None,
    output: OutputOption = None,
    speak: Annotated[
        str | None, typer.Option(metavar="LANGUAGE", help="Play this target on the loudspeaker.")
    ] = None,
    server: Annotated[
        str | None, typer.Option(metavar="URL", help="Use this server, with the key in client.key.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print each event as a line of JSON.")] = False,
    config: Config = None,
) -> None:
    """Interpret speech as it is spoken. Ctrl-C finishes."""
    import asyncio

    from dragoman.cli.commands.live_session import Session

    require_targets(to, profile)
    session = Session(to, source, profile, file, output, speak, server, as_json, config, glossary, memory)
    asyncio.run(session.run())
