"""`queues`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

import typer

from dragoman.cli.options import Config, Json, Server
from dragoman.cli.remote import clock, priority_of, with_server

if TYPE_CHECKING:
    from dragoman.cli.display.terminal import Terminal
    from dragoman.client import Client

app = typer.Typer(rich_markup_mode=None)

QueueArgument = Annotated[str, typer.Argument(metavar="NAME", help="The queue's name.")]
TenantOption = Annotated[
    str | None, typer.Option("--tenant", metavar="TENANT", help="For an admin: whose queue.")
]

_COUNTS = ("jobs", "waiting", "running", "done", "failed")


@app.callback(invoke_without_command=True)
def queues(
    context: typer.Context,
    watch: Annotated[bool, typer.Option("--watch", help="Show live bars, until Ctrl-C.")] = False,
    as_json: Json = False,
    server: Server = None,
    config: Config = None,
) -> None:
    """Show a server's queues, or pause and resume one."""

    async def show(client: Client, terminal: Terminal) -> None:
        found = await client.queues()
        if as_json:
            terminal.json({"queues": found})
        elif found:
            header = ["TENANT", "NAME", "PRIORITY", *map(str.upper, _COUNTS), "ETA"]
            rows = (
                [
                    *(queue["tenant"], queue["name"], priority_of(queue["priority"], queue["raised_to"])),
                    *(queue[name] for name in _COUNTS),
                    _eta(queue),
                ]
                for queue in found
            )
            terminal.table([header, *rows])
        else:
            terminal.notice("There are no queues. One exists from its first job")

    if context.invoked_subcommand is None:
        with_server(server, config, _watch if watch else show)
    else:
        context.obj, context.meta["server"] = config, server


@app.command()
def pause(
    context: typer.Context,
    name: QueueArgument,
    tenant: TenantOption = None,
    server: Server = None,
    config: Config = None,
) -> None:
    """Stop work on a queue, at every priority. It still takes jobs."""

    async def work(client: Client, terminal: Terminal) -> None:
        await client.pause(name, tenant=tenant)
        if not any(queue["jobs"] for queue in await client.queues() if queue["name"] == name):
            terminal.notice(f"{name} has no unfinished job; any that it is given will wait")

    with_server(server or context.meta["server"], config, work)


@app.command()
def resume(
    context: typer.Context,
    name: QueueArgument,
    tenant: TenantOption = None,
    server: Server = None,
    config: Config = None,
) -> None:
    """Undo a pause."""
    with_server(
        server or context.meta["server"], config, lambda client, _: client.resume(name, tenant=tenant)
    )


def _eta(queue: dict[str, Any]) -> str:
    if queue["paused"] or not queue["jobs"]:
        return "paused" if queue["paused"] else "-"
    return "held up" if queue["eta_seconds"] is None else clock(queue["eta_seconds"])


async def _watch(client: Client, _: Terminal) -> None:
    import asyncio

    from dragoman.cli.display import bars

    seen = set()
    with bars.Bars() as shown:
        while True:
            found = await client.queues()
            keys = [(queue["tenant"], queue["name"], queue["priority"]) for queue in found]
            seen |= {key for key, queue in zip(keys, found, strict=True) if queue["jobs"] or queue["paused"]}
            several = len({tenant for tenant, _, _ in seen}) > 1
            shown.show(
                [bars.of_queue(q, tenants=several) for key, q in zip(keys, found, strict=True) if key in seen]
            )
            await asyncio.sleep(1)
