"""`notifications`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from dragoman.cli.options import Config, Json, Server
from dragoman.cli.remote import with_server

if TYPE_CHECKING:
    from dragoman.cli.display.terminal import Terminal
    from dragoman.client import Client

app = typer.Typer(
    help="See and retry webhooks that have not arrived, and get their secret.", rich_markup_mode=None
)

OfJob = Annotated[str | None, typer.Argument(metavar="[ID]", help="A job's id. By default, every job.")]


@app.command("list")
def list_(
    job: OfJob = None,
    failed: Annotated[bool, typer.Option("--failed", help="Only those that are not tried any more.")] = False,
    as_json: Json = False,
    server: Server = None,
    config: Config = None,
) -> None:
    """Show those that have not been delivered."""

    async def work(client: Client, terminal: Terminal) -> None:
        found = [each async for each in client.notifications(job, state="failed" if failed else None)]
        shown = ("id", "job", "type", "state", "attempts", "next_attempt", "error")
        if as_json:
            terminal.json({"notifications": found})
        elif found:
            terminal.table([list(map(str.upper, shown)), *([each[name] for name in shown] for each in found)])
        else:
            terminal.notice("There are none")

    with_server(server, config, work)


@app.command()
def retry(job: OfJob = None, server: Server = None, config: Config = None) -> None:
    """Send again, now, all that have failed at least once."""

    async def work(client: Client, terminal: Terminal) -> None:
        terminal.notice(f"Sending again: {await client.retry_notifications(job):,}")

    with_server(server, config, work)


@app.command()
def secret(
    rotate: Annotated[
        bool, typer.Option("--rotate", help="Replace it. The old one signs too, for a day.")
    ] = False,
    server: Server = None,
    config: Config = None,
) -> None:
    """Print the secret with which this tenant's notifications are signed."""

    async def work(client: Client, terminal: Terminal) -> None:
        terminal.result(await client.notification_secret(rotate=rotate))

    with_server(server, config, work)
