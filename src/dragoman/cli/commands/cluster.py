"""`cluster init|up|status|down`, and `services`. Ray is an extra, so it is imported late."""

import asyncio
from pathlib import Path
from typing import Annotated, Any

import typer

from dragoman import settings
from dragoman.cli.display.terminal import Terminal
from dragoman.cli.options import Config, CredentialsOption, Join, Json, Server, given
from dragoman.client import Client
from dragoman.client.connection import key_for
from dragoman.cluster.credentials import create
from dragoman.errors import DragomanError
from dragoman.settings import Settings
from dragoman.system import require_posix

app = typer.Typer(no_args_is_help=True)

_SEARCH_SECONDS = 2.0
_NONE_FOUND = "No worker was found. On another machine, one needs --host 0.0.0.0 or --join"

Ray = Annotated[
    str | None,
    typer.Option("--address", metavar="HOST:PORT", help="Ray's. By default RAY_ADDRESS, or this node's."),
]


@app.command()
def init(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="By default cluster.pem in DRAGOMAN_HOME.")
    ] = None,
    credentials: Annotated[Path | None, typer.Option(metavar="FILE", help="The same as FILE.")] = None,
    config: Config = None,
) -> None:
    """Write the credentials by which members know each other, and print the file's name."""
    chosen = file or credentials or settings.load(config).cluster.credentials
    chosen = chosen or settings.home_folder() / "cluster.pem"
    create(chosen.expanduser())
    with Terminal() as terminal:
        terminal.result(str(chosen))
        terminal.notice(
            "Copy it to every member, and keep it secret: whoever has it can read the cluster's work"
        )


@app.command()
def up(
    address: Ray = None,
    service: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="By default, those that have replicas in the settings."),
    ] = None,
    join: Join = None,
    credentials: CredentialsOption = None,
    config: Config = None,
) -> None:
    """Place workers on a Ray cluster that is running, in place of any that are there."""
    require_posix("cluster up")
    from dragoman.server.processes.fleet import control

    chosen = settings.load(config, given(cluster={"join": join, "credentials": credentials}))
    with Terminal() as terminal:
        placed = ", ".join(each["name"] for each in control.up(address, chosen, service or [])["services"])
        terminal.notice(f"Ray now keeps workers for {placed}. `dragoman cluster status` shows them")


@app.command()
def status(address: Ray = None, as_json: Json = False) -> None:
    """Show the workers on Ray."""
    require_posix("cluster status")
    from dragoman.server.processes.fleet import control

    state = control.status(address)
    rows = [
        {"service": each["name"], "replicas": f"{each['min']}-{each['max']}", "backlog": each["backlog"]}
        | {key: replica.get(key) for key in ("state", "node", "pid", "error")}
        for each in state["services"]
        for replica in each["replicas"] or [{"state": "none"}]
    ]
    with Terminal() as terminal:
        if as_json:
            terminal.json(state)
            return
        terminal.records(rows, if_empty="Ray has no workers of Dragoman's. `dragoman cluster up` places them")
        if rows:
            servers = ", ".join(state["servers"]) or "no server; check --join and the credentials"
            terminal.notice(f"Joined to {servers}")


@app.command()
def down(address: Ray = None, config: Config = None) -> None:
    """Drain and remove the workers on Ray. Ray itself goes on."""
    require_posix("cluster down")
    from dragoman.server.processes.fleet import control

    control.down(address, settings.load(config))


def services(
    server: Server = None, credentials: CredentialsOption = None, as_json: Json = False, config: Config = None
) -> None:
    chosen = settings.load(config, given(cluster={"credentials": credentials}))
    with Terminal() as terminal:
        workers = asyncio.run(_workers(chosen, server, terminal, ask_server=bool(server or not credentials)))
        offers = [(worker, offer) for worker in workers for offer in worker["services"]]
        if as_json:
            names = dict.fromkeys(offer["name"] for _, offer in offers)
            terminal.json({"services": [{"name": name} for name in names], "workers": workers})
        else:
            offers.sort(key=lambda each: (each[1]["name"], each[0]["name"], each[0]["address"] or ""))
            terminal.records((_row(*each) for each in offers), if_empty=_NONE_FOUND)


async def _workers(
    chosen: Settings, server: str | None, terminal: Terminal, *, ask_server: bool
) -> list[dict[str, Any]]:
    if ask_server:
        url = server or chosen.client.url
        try:
            async with Client(url, key_for(url, chosen.client), timeout=10) as client:
                return await client.workers()
        except DragomanError as error:
            if server:
                raise
            terminal.notice(f"Looking from here, since the server could not be asked: {error}")
    from dragoman.pipelines.runtime import Runtime  # Late, since it loads the inference libraries.

    async with Runtime(chosen) as runtime:
        runtime.cluster.start()
        await asyncio.sleep(_SEARCH_SECONDS)
        return runtime.cluster.report()


def _row(worker: dict[str, Any], offer: dict[str, Any]) -> dict[str, object]:
    state = "draining" if worker["draining"] else "ready"
    return {
        "service": offer["name"],
        "worker": worker["name"],
        "address": worker["address"] or None,
        "found": worker["found"],
        "state": "standby" if offer["standby"] else state,
        "languages": ",".join(offer["languages"]) or "all",
        "live": offer["live"],
        "bulk": offer["bulk"],
        "seconds": f"{offer['seconds']:.3f}" if offer["seconds"] else None,
    }
