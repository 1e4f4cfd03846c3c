"""What the commands that talk to a server share."""

import asyncio
import hashlib
import inspect
import os
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import typer

from dragoman import settings
from dragoman.cli.display.terminal import Terminal
from dragoman.cli.options import Config, Server
from dragoman.client import Client
from dragoman.client.connection import key_for
from dragoman.errors import InputError
from dragoman.pipelines.arguments import lexicons_in
from dragoman.settings import seconds_in
from dragoman.settings.values import file_or_name
from dragoman.timestamps import read_time


def server_command(
    app: typer.Typer, name: str | None = None
) -> Callable[[Callable[..., Awaitable[None]]], None]:
    """Register `async def f(client, terminal, ...)` as a command. It gains `--server` and `--config`."""

    def register(work: Callable[..., Awaitable[None]]) -> None:
        def command(*, server: Server = None, config: Config = None, **options: Any) -> None:
            with_server(server, config, lambda client, terminal: work(client, terminal, **options))

        # Typer reads a command's options from its signature.
        _, _, *own = inspect.signature(work).parameters.values()
        server, config, _ = inspect.signature(command).parameters.values()
        command.__signature__ = inspect.Signature([*own, server, config])  # type: ignore[attr-defined]
        app.command(name or work.__name__, help=work.__doc__)(command)

    return register


def with_server(
    server: str | None, config: Path | None, work: Callable[[Client, Terminal], Awaitable[None]]
) -> None:
    """Run `work` with a client of `server`, or else of the server in the settings."""

    configured = settings.load(config).client
    url = server or configured.url

    async def main() -> None:
        with Terminal() as terminal:
            async with Client(url, key_for(url, configured)) as client:
                await work(client, terminal)

    asyncio.run(main())


@asynccontextmanager
async def lent(
    client: Client, given: dict[str, list[str] | None], key: str | None = None
) -> AsyncIterator[dict[str, list[str] | None]]:
    """Upload each `glossary` or `memory` that is a file, for as long as the block runs, and give their names.

    With an idempotency `key` it gets the same name each time, or the submission would not be the same.
    """

    stem = f"lent-{hashlib.sha256(os.fsencode(key)).hexdigest()[:16] if key else secrets.token_hex(8)}"
    names = {kind: lexicons_in(listed) for kind, listed in given.items()}
    async with AsyncExitStack() as cleanup:
        for kind, listed in names.items():
            for index, each in enumerate(listed):
                if isinstance(file_or_name(each), Path):
                    listed[index] = name = f"{stem}-{index}" if index else stem
                    await getattr(client, f"put_{kind}")(name, each)
                    cleanup.push_async_callback(getattr(client, f"delete_{kind}"), name)
        yield {kind: listed or None for kind, listed in names.items()}


def moment(deadline: str) -> datetime:
    """Parse `--deadline`."""
    try:
        if isinstance(seconds := seconds_in(deadline), float):
            return datetime.now(UTC) + timedelta(seconds=seconds)
        return read_time(deadline).astimezone(UTC)
    except (ValueError, OverflowError):
        raise InputError(
            "--deadline takes a length of time, as in 2h, or a time, as in 2026-01-31T17:00"
        ) from None


def priority_of(priority: int, raised: int | None) -> str:
    return f"{priority}→{raised}" if raised else str(priority)
