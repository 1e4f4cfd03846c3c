"""`queues`: showing, pausing and resuming a server's queues."""

import asyncio
from typing import Annotated, Any

import typer

from dragoman.cli.display import bars
from dragoman.cli.display.terminal import Terminal
from dragoman.cli.options import Config, Json, Server
from dragoman.cli.remote import priority_of, server_command, with_server
from dragoman.client import Client
from dragoman.timestamps import duration

app = typer.Typer()

QueueArgument = Annotated[str, typer.Argument(metavar="NAME", help="The queue's name.")]
TenantOption = Annotated[
    str | None, typer.Option("--tenant", metavar="TENANT", help="For an admin: whose queue.")
]


@app.callback(invoke_without_command=True)
def queues(
    context: typer.Context,
    watch: Annotated[bool, typer.Option("--watch", help="Show live bars, until Ctrl-C.")] = False,
    as_json: Json = False,
    server: Server = None,
    config: Config = None,
) -> None:
    async def show(client: Client, terminal: Terminal) -> None:
        found = await client.queues()
        hint = "There are no queues. One exists from its first job"
        terminal.listing("queues", found, map(_row, found), as_json=as_json, if_empty=hint)

    if context.invoked_subcommand is None:
        with_server(server, config, _watch if watch else show)


@server_command(app)
async def pause(client: Client, terminal: Terminal, name: QueueArgument, tenant: TenantOption = None) -> None:
    """Stop work on a queue, at every priority. It still takes jobs."""
    await client.pause(name, tenant=tenant)
    if not any(queue["jobs"] for queue in await client.queues() if queue["name"] == name):
        terminal.notice(f"{name} has no unfinished job; any that it is given will wait")


@server_command(app)
async def resume(
    client: Client, terminal: Terminal, name: QueueArgument, tenant: TenantOption = None
) -> None:
    """Undo a pause."""
    await client.resume(name, tenant=tenant)


def _row(queue: dict[str, Any]) -> dict[str, object]:
    columns = ("tenant", "name", "priority", "jobs", "waiting", "running", "done", "failed")
    row = {key: queue[key] for key in columns}
    return row | {"priority": priority_of(queue["priority"], queue["raised_to"]), "eta": _eta(queue)}


def _eta(queue: dict[str, Any]) -> str:
    if queue["paused"]:
        return "paused"
    if not queue["jobs"]:
        return "-"
    return "held up" if queue["eta_seconds"] is None else duration(queue["eta_seconds"])


async def _watch(client: Client, _: Terminal) -> None:
    """Draw a bar for each queue that has had work, or been paused, since this began."""

    seen = set()
    with bars.Bars() as display:
        while True:
            found = {(each["tenant"], each["name"], each["priority"]): each for each in await client.queues()}
            seen |= {key for key, queue in found.items() if queue["jobs"] or queue["paused"]}
            several = len({tenant for tenant, _, _ in seen}) > 1
            display.show([bars.of_queue(found[key], with_tenant=several) for key in found if key in seen])
            await asyncio.sleep(1)
