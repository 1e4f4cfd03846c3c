"""`cluster init|up|status|down`."""

from pathlib import Path
from typing import Annotated

import typer

from dragoman.cli.options import Config, CredentialsOption, Join, Json, given

app = typer.Typer(help="Credentials for a cluster, and workers on Ray.", no_args_is_help=True)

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
    from dragoman import settings
    from dragoman.cli.display.terminal import Terminal
    from dragoman.cluster.credentials import create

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
    from dragoman import settings
    from dragoman.server.processes.fleet import control

    control.down(address, settings.load(config))
