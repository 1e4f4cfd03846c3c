"""`services`, and `cluster init|up|status|down`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from dragoman.cli.options import Config, CredentialsOption, Join, Json, Server, given

app = typer.Typer(help="Credentials for a cluster, and workers on Ray.", no_args_is_help=True)

Ray = Annotated[
    str | None,
    typer.Option("--address", metavar="HOST:PORT", help="Ray's. By default RAY_ADDRESS, or this node's."),
]


def services(
    server: Server = None, credentials: CredentialsOption = None, as_json: Json = False, config: Config = None
) -> None:
    """Show the workers that the server has, or, with none running, those that can be found from here."""
    import asyncio

    from dragoman import settings
    from dragoman.cli.commands.services import survey
    from dragoman.cli.display.terminal import Terminal

    chosen = settings.load(config, given(cluster={"credentials": credentials}))
    with Terminal() as terminal:
        found = asyncio.run(survey(chosen, server, here=bool(credentials)))
        if as_json:
            terminal.json(found)
        elif not found["workers"]:
            terminal.notice("No worker was found. On another machine, one needs --host 0.0.0.0 or --join")
        else:
            rows = (_row(worker, offer) for worker in found["workers"] for offer in worker["services"])
            terminal.table(
                [
                    (
                        "SERVICE",
                        "WORKER",
                        "ADDRESS",
                        "FOUND",
                        "STATE",
                        "LANGUAGES",
                        "LIVE",
                        "BULK",
                        "SECONDS",
                    ),
                    *sorted(rows),
                ]
            )


@app.command()
def init(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="By default cluster.pem in DRAGOMAN_HOME.")
    ] = None,
    credentials: Annotated[Path | None, typer.Option(metavar="FILE", help="The same as FILE.")] = None,
    config: Config = None,
) -> None:
    """Write the credentials by which members know each other, and print the file's name."""
    from dragoman import settings
    from dragoman.cli.display.terminal import Terminal
    from dragoman.cluster.credentials import create

    chosen = (
        file
        or credentials
        or settings.load(config).cluster.credentials
        or settings.home_folder() / "cluster.pem"
    )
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
    from dragoman import settings
    from dragoman.cli.display.terminal import Terminal
    from dragoman.server.processes.fleet import control

    chosen = settings.load(config, given(cluster={"join": join, "credentials": credentials}))
    with Terminal() as terminal:
        placed = ", ".join(each["name"] for each in control.up(address, chosen, service or [])["services"])
        terminal.notice(f"Ray now keeps workers for {placed}. `dragoman cluster status` shows them")


@app.command()
def status(address: Ray = None, as_json: Json = False) -> None:
    """Show the workers on Ray."""
    from dragoman.cli.display.terminal import Terminal
    from dragoman.server.processes.fleet import control

    state = control.status(address)
    rows = [
        (
            its["name"],
            f"{its['min']}-{its['max']}",
            its["backlog"],
            *map(each.get, ("state", "node", "pid", "error")),
        )
        for its in state["services"]
        for each in its["replicas"] or [{"state": "none"}]
    ]
    with Terminal() as terminal:
        if as_json:
            terminal.json(state)
        elif rows:
            terminal.table([("SERVICE", "REPLICAS", "BACKLOG", "STATE", "NODE", "PID", "ERROR"), *rows])
            terminal.notice(
                f"Joined to {', '.join(state['servers']) or 'no server; check --join and the credentials'}"
            )
        else:
            terminal.notice("Ray has no workers of Dragoman's. `dragoman cluster up` places them")


@app.command()
def down(address: Ray = None, config: Config = None) -> None:
    """Drain and remove the workers on Ray. Ray itself goes on."""
    from dragoman import settings
    from dragoman.server.processes.fleet import control

    control.down(address, settings.load(config))


def _row(worker: dict[str, Any], offer: dict[str, Any]) -> tuple[str, ...]:
    state = "standby" if offer["standby"] else "draining" if worker["draining"] else "ready"
    where = worker["name"], worker["address"] or "-", worker["found"], state
    load = offer["live"], offer["bulk"], f"{offer['seconds']:.3f}" if offer["seconds"] else "-"
    cells = offer["name"], *where, ",".join(offer["languages"]) or "all", *load
    return tuple("".join(filter(str.isprintable, str(cell))) for cell in cells)
