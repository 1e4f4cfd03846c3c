"""`notifications`: a server's outbox of webhooks."""

from typing import Annotated

import typer

from dragoman.cli.display.terminal import Terminal
from dragoman.cli.options import Json
from dragoman.cli.remote import server_command
from dragoman.client import Client

app = typer.Typer()

OfJob = Annotated[str | None, typer.Argument(metavar="[ID]", help="A job's id. By default, every job.")]


@server_command(app, "list")
async def list_(
    client: Client,
    terminal: Terminal,
    job: OfJob = None,
    failed: Annotated[bool, typer.Option("--failed", help="Only those that are not tried any more.")] = False,
    as_json: Json = False,
) -> None:
    """Show those that have not been delivered."""
    found = [each async for each in client.notifications(job, state="failed" if failed else None)]
    columns = ("id", "job", "type", "state", "attempts", "next_attempt", "error")
    rows = ({key: each[key] for key in columns} for each in found)
    terminal.listing("notifications", found, rows, as_json=as_json, if_empty="There are none")


@server_command(app)
async def retry(client: Client, terminal: Terminal, job: OfJob = None) -> None:
    """Send again, now, all that have failed at least once."""
    terminal.notice(f"Sending again: {await client.retry_notifications(job):,}")


@server_command(app)
async def secret(
    client: Client,
    terminal: Terminal,
    rotate: Annotated[
        bool, typer.Option("--rotate", help="Replace it. The old one signs too, for a day.")
    ] = False,
) -> None:
    """Print the secret with which this tenant's notifications are signed."""
    terminal.result(await client.notification_secret(rotate=rotate))
