"""`worker`. It is apart from `serve` so that a worker loads no web framework and no database library."""

import asyncio
from typing import Annotated

import typer

from dragoman import settings
from dragoman.cli.options import Config, CredentialsOption, Join, QualityOption, given
from dragoman.errors import InputError
from dragoman.server import logs
from dragoman.server.processes.worker import Life
from dragoman.settings.values import check_address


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
    quality: QualityOption = None,
    config: Config = None,
) -> None:
    logs.configure()
    flags = given(models={"quality": quality}, cluster={"join": join, "credentials": credentials})
    chosen = settings.load(config, flags)
    try:
        advertise = advertise and check_address(advertise)
    except ValueError as error:
        raise InputError(f"--advertise: {error}") from None
    names = [name for each in service or () for name in each.split(",")]
    host = host or chosen.cluster.host or "127.0.0.1"
    asyncio.run(Life(chosen, names, host, port, advertise, xmlrpc).until_signalled())
