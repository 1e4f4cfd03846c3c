"""`channels`: the state of the streams that a server follows, and their transcripts."""

from collections import deque
from typing import Annotated, Any

import typer

from dragoman.cli.display.terminal import Terminal, one_line
from dragoman.cli.options import Config, Json, Server
from dragoman.cli.remote import server_command, with_server
from dragoman.client import Client
from dragoman.timestamps import duration, local_clock

app = typer.Typer()

_Time = Annotated[
    str | None, typer.Option(metavar="TIME", help="Such as 2026-01-31T17:00, or how long ago: 2h, 7d.")
]


@app.callback(invoke_without_command=True)
def channels(
    context: typer.Context, as_json: Json = False, server: Server = None, config: Config = None
) -> None:
    if context.invoked_subcommand is None:
        with_server(server, config, lambda client, terminal: _list(client, terminal, as_json))


async def _list(client: Client, terminal: Terminal, as_json: Json = False) -> None:
    """Show your channels and their state. An admin sees every tenant's."""
    found = await client.channels()
    hint = "There are no channels. A server follows each [channels.NAME] in its settings"
    terminal.listing("channels", found, map(_row, found), as_json=as_json, if_empty=hint)


server_command(app, "list")(_list)


@server_command(app)
async def transcript(
    client: Client,
    terminal: Terminal,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The channel's name.")],
    since: _Time = None,
    until: _Time = None,
    as_json: Json = False,
) -> None:
    """Print what was said between two times, with its translations and its gaps."""
    gaps = deque([gap async for gap in client.channel_gaps(name, since=since, until=until)])
    lines = client.transcript_lines("channel", name, since=since, until=until)
    if as_json:
        return terminal.json({"lines": [line async for line in lines], "gaps": list(gaps)})
    async for line in lines:
        while gaps and gaps[0]["start"] <= line.time:
            terminal.result(_gap(gaps.popleft()))
        for language, text in {line.language: line.text, **line.translations}.items():
            terminal.result(one_line(f"{local_clock(line.time)}  [{language}] {text}"))
    for gap in gaps:
        terminal.result(_gap(gap))
    return None


def _row(channel: dict[str, Any]) -> dict[str, Any]:
    return {
        **{key: channel[key] for key in ("tenant", "name", "state")},
        "heard": channel["heard"] and local_clock(channel["heard"]),
        "behind": duration(channel["behind"]),
        "languages": f"{channel['source'] or 'auto'}>{','.join(channel['target'])}".rstrip(">"),
        **{key: channel[key] for key in ("server", "error")},
    }


def _gap(gap: dict[str, Any]) -> str:
    cause = gap["cause"].replace("_", " ")
    return f"{local_clock(gap['start'])}  -- {duration(gap['seconds'])} missing: {cause} --"
