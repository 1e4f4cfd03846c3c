"""`serve`, `consumer` and `worker`."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dragoman.cli.options import Config, CredentialsOption, DatabaseOption, Join, given
from dragoman.errors import InputError

if TYPE_CHECKING:
    from dragoman.settings import Settings

Consumers = Annotated[
    int | None,
    typer.Option(metavar="N", help="How many work on jobs here. One, the default, fills the machine."),
]
ClusterPort = Annotated[
    int | None, typer.Option(metavar="NUMBER", help="A port at which workers can --join.")
]


def serve(
    host: Annotated[str | None, typer.Option(metavar="ADDRESS", help="127.0.0.1 by default.")] = None,
    port: Annotated[
        int | None, typer.Option(metavar="NUMBER", help="8700 by default; 0 takes any that is free.")
    ] = None,
    database: DatabaseOption = None,
    consumers: Consumers = None,
    cluster_port: ClusterPort = None,
    credentials: CredentialsOption = None,
    certificate: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Serve HTTPS, with this certificate chain in PEM.")
    ] = None,
    private_key: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The certificate's key, if it is not in the same file."),
    ] = None,
    config: Config = None,
) -> None:
    """Run the server, with its web page."""
    with _importing():
        import asyncio

        from dragoman.server.processes import server as serving

    server: dict[str, object] = {"host": host, "port": port, "database": database, "consumers": consumers}
    server |= {"certificate": certificate, "private_key": private_key}
    flags = given(server=server, cluster={"port": cluster_port, "credentials": credentials})
    asyncio.run(serving.serve(_settings(config, flags)))


def consumer(
    database: DatabaseOption = None,
    consumers: Consumers = None,
    cluster_port: ClusterPort = None,
    credentials: CredentialsOption = None,
    config: Config = None,
) -> None:
    """Work on the jobs in a server's database, from this machine or another."""
    with _importing():
        import asyncio

        from dragoman.server.processes import lifecycle

    flags = given(server={"database": database, "consumers": consumers}, cluster={"credentials": credentials})
    # The port in the settings is a server's, which may be on the same machine.
    flags["cluster"]["port"] = cluster_port
    asyncio.run(lifecycle.consume(_settings(config, flags)))


def worker(
    host: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="By default cluster.host, or 127.0.0.1.")
    ] = None,
    port: Annotated[
        int, typer.Option(metavar="NUMBER", min=0, max=65535, help="0 takes any that is free.")
    ] = 0,
    service: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Offer only this. Repeat it for several.")
    ] = None,
    join: Join = None,
    advertise: Annotated[
        str | None,
        typer.Option(metavar="HOST:PORT", help="Where other workers reach it, if not where it listens."),
    ] = None,
    credentials: CredentialsOption = None,
    xmlrpc: Annotated[
        int | None, typer.Option(metavar="PORT", min=0, max=65535, help="Also serve XML-RPC, on this port.")
    ] = None,
    config: Config = None,
) -> None:
    """Run services for servers and graphs on other machines."""
    with _importing():
        import asyncio

        from dragoman.server.processes.worker import Life
        from dragoman.settings.values import check_address

    chosen = _settings(config, given(cluster={"join": join, "credentials": credentials}))
    try:
        advertise = advertise and check_address(advertise)
    except ValueError as error:
        raise InputError(f"--advertise: {error}") from None
    names = [name for each in service or () for name in each.split(",")]
    host = host or chosen.cluster.host or "127.0.0.1"
    asyncio.run(Life(chosen, names, host, port, advertise, xmlrpc).until_signalled())


@contextmanager
def _importing() -> Iterator[None]:
    """Pause the garbage collector. Imports make no garbage, and looking for it takes a sixth of the start."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _settings(config: Path | None, flags: dict[str, dict[str, object]]) -> "Settings":
    from dragoman import settings
    from dragoman.server import logs

    chosen = settings.load(config, flags)
    logs.configure()
    return chosen
