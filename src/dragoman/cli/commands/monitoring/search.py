"""`search`, and `transcripts`: listing, keeping, reading and forgetting what it searches."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import aclosing
from typing import Annotated, Literal

import typer

from dragoman.cli.display.terminal import Terminal, one_line
from dragoman.cli.options import Config, Json, Server
from dragoman.cli.remote import server_command, with_server
from dragoman.client import Client
from dragoman.pipelines.search.hits import Hit, KeptKind, KeptLine, SearchOptions
from dragoman.timestamps import duration, local_clock

app = typer.Typer()

_BOLD, _PLAIN = "\x1b[1m", "\x1b[22m"

_Since = Annotated[
    str | None, typer.Option(metavar="TIME", help="Such as 2026-01-31T17:00, or how long ago: 2h, 7d.")
]
_Until = Annotated[str | None, typer.Option(metavar="TIME", help="As --since.")]
_Kind = Annotated[KeptKind, typer.Argument(metavar="channel|recording|talk")]
_Name = Annotated[
    str, typer.Argument(metavar="NAME", help="A channel's name, a recording's job, or a talk's id or link.")
]


def search(
    words: Annotated[
        list[str], typer.Argument(metavar="WORDS", help="In any language. A phrase is like '\"red tape\"'.")
    ],
    channel: Annotated[str | None, typer.Option(metavar="NAME", help="Only in this channel.")] = None,
    recording: Annotated[str | None, typer.Option(metavar="JOB", help="Only in this recording.")] = None,
    talk: Annotated[str | None, typer.Option(metavar="ID", help="Only in this talk.")] = None,
    kind: Annotated[KeptKind | None, typer.Option(help="Only in transcripts of this kind.")] = None,
    speaker: Annotated[
        str | None, typer.Option(metavar="LABEL", help="Only by this one, such as S1.")
    ] = None,
    language: Annotated[str | None, typer.Option(metavar="CODE", help="Only words in this language.")] = None,
    since: _Since = None,
    until: _Until = None,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="The most hits to show.")] = 20,
    as_json: Json = False,
    server: Server = None,
    config: Config = None,
) -> None:
    options = SearchOptions(channel=channel, recording=recording, talk=talk, kind=kind, speaker=speaker)
    options |= {"language": language, "since": since, "until": until}

    async def work(client: Client, terminal: Terminal) -> None:
        hits: list[Hit] = []
        more = False
        async with aclosing(client.search(" ".join(words), **options)) as found:
            async for hit in found:
                if more := len(hits) == limit:
                    break
                hits.append(hit)
                if not as_json:
                    terminal.result(_shown(hit, hit.marks, f"{hit.kind} {hit.name}", hit.title))
        if as_json:
            terminal.json({"hits": hits, "more": more})
        elif more:
            terminal.notice("There are more; raise --limit, or give --until")
        elif not hits:
            terminal.notice("Nothing was found. `dragoman transcripts list` shows what is searched")

    with_server(server, config, work)


@server_command(app, "list")
async def list_transcripts(client: Client, terminal: Terminal, as_json: Json = False) -> None:
    """Show your channels, and the recordings and talks that you keep."""
    found = [each async for each in client.transcripts()]
    columns = ("kind", "name", "title", "lines", "size", "last")
    rows = ({name: getattr(each, name) for name in columns} for each in found)
    hint = "Nothing is kept. Try `dragoman jobs submit RECORDING --keep`"
    terminal.listing("transcripts", found, rows, as_json=as_json, if_empty=hint)


@server_command(app)
async def keep(
    client: Client,
    terminal: Terminal,
    kind: Annotated[Literal["recording", "talk"], typer.Argument(metavar="recording|talk")],
    name: Annotated[str, typer.Argument(metavar="ID", help="A recording's job, or a talk's id or link.")],
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="What its hits are shown under.")] = None,
) -> None:
    """Keep what a recording's job or a talk has so far, and all that follows."""
    kept = await client.keep(kind, name, title=title)
    terminal.notice(f"It is kept, with {kept.lines:,} {'line' if kept.lines == 1 else 'lines'} so far")


@server_command(app)
async def show(
    client: Client,
    terminal: Terminal,
    kind: _Kind,
    name: _Name,
    since: _Since = None,
    until: _Until = None,
    as_json: Json = False,
) -> None:
    """Print a kept transcript, oldest line first."""
    lines = client.transcript_lines(kind, name, since=since, until=until)
    if as_json:
        terminal.json({"lines": [line async for line in lines]})
    else:
        async for line in lines:
            terminal.result(_shown(line, {}))


@server_command(app)
async def forget(client: Client, terminal: Terminal, kind: _Kind, name: _Name) -> None:
    """Delete a kept transcript. Its job or talk stays."""
    await client.forget(kind, name)


def _shown(line: KeptLine, marks: Mapping[str, Sequence[tuple[int, int]]], *source: str | None) -> str:
    """A heading, and a row for each language."""
    clock = local_clock(line.time)
    rows = [one_line("  ".join(filter(None, [clock, *source, duration(int(line.start)), line.speaker])))]
    for language, text in {line.language: line.text, **line.translations}.items():
        rows.append(f"  {one_line(language)}  {_marked(one_line(text), marks.get(language, ()))}")
    return "\n".join(rows)


def _marked(text: str, marks: Sequence[tuple[int, int]]) -> str:
    opening, closing = (_BOLD, _PLAIN) if sys.stdout.isatty() else ("[", "]")
    for start, end in reversed(marks):
        text = f"{text[:start]}{opening}{text[start:end]}{closing}{text[end:]}"
    return text
