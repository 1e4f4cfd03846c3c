"""`serve` and `consumer`."""

import asyncio
from pathlib import Path
from typing import Annotated

import typer

from dragoman import settings
from dragoman.cli.options import Config, CredentialsOption, DatabaseOption, QualityOption, given
from dragoman.server import logs
from dragoman.server.processes import lifecycle
from dragoman.server.processes import server as serving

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
    quality: QualityOption = None,
    config: Config = None,
) -> None:
    server: dict[str, object] = {"host": host, "port": port, "database": database, "consumers": consumers}
    server |= {"certificate": certificate, "private_key": private_key}
    flags = given(
        models={"quality": quality}, server=server, cluster={"port": cluster_port, "credentials": credentials}
    )
    logs.configure()
    asyncio.run(serving.serve(settings.load(config, flags)))


def consumer(
    database: DatabaseOption = None,
    consumers: Consumers = None,
    cluster_port: ClusterPort = None,
    credentials: CredentialsOption = None,
    quality: QualityOption = None,
    config: Config = None,
) -> None:
    flags = given(
        models={"quality": quality},
        server={"database": database, "consumers": consumers},
        cluster={"credentials": credentials},
    )
    # The port in the settings is a server's, which may be on the same machine.
    flags["cluster"]["port"] = cluster_port
    logs.configure()
    asyncio.run(lifecycle.consume(settings.load(config, flags)))
