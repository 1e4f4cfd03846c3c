"""`keys`: who may use the server. These work on its database, whether or not it is running."""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from dragoman import languages, settings
from dragoman.cli.display.terminal import Terminal
from dragoman.cli.options import Config, DatabaseOption, Json
from dragoman.errors import InputError, UnknownProfile
from dragoman.store import Database, Keys
from dragoman.store.usage import usage_totals
from dragoman.timestamps import rfc3339

app = typer.Typer()

FromStdin = Annotated[bool, typer.Option("--from-stdin", help="Read the key from standard input.")]


@app.command()
def create(
    tenant: Annotated[str, typer.Argument(metavar="TENANT", help="Whose it is. A tenant may have many.")],
    from_stdin: FromStdin = False,
    rate: Annotated[
        int | None,
        typer.Option(min=1, max=10**9, metavar="N", help="Requests a minute. No limit by default."),
    ] = None,
    priority: Annotated[int, typer.Option(min=1, max=1000, metavar="N", help="The highest allowed.")] = 10,
    admin: Annotated[bool, typer.Option("--admin", help="May see every tenant's usage and queues.")] = False,
    profile: Annotated[
        str | None, typer.Option(metavar="NAME", help="The profile for requests that name none.")
    ] = None,
    database: DatabaseOption = None,
    config: Config = None,
) -> None:
    """Make a key, and print it. It cannot be shown again."""
    if profile is not None:
        _check_profile(profile, config)
    given = _read() if from_stdin else None
    with _opened(config, database) as (opened, terminal):
        first = not Keys(opened).ever_made()
        key, secret = Keys(opened).create(
            tenant, given, rate=rate, priority=priority, admin=admin, profile=profile
        )
        terminal.result(secret)
        consequence = "; from now on the server needs a key" if first else ""
        terminal.notice(f"Made key {key.id} for {tenant}{consequence}")


@app.command("list")
def list_(as_json: Json = False, database: DatabaseOption = None, config: Config = None) -> None:
    """Show the keys' ids, rights and profiles."""
    with _opened(config, database) as (opened, terminal):
        keys = [
            asdict(key) | {"created": rfc3339(key.created), "revoked": rfc3339(key.revoked)}
            for key in Keys(opened).all()
        ]
        hint = "There are no keys. Make one with `dragoman keys create TENANT`"
        terminal.listing("keys", keys, keys, as_json=as_json, if_empty=hint)


@app.command()
def revoke(
    key: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="The key's id, or the key itself.")
    ] = None,
    from_stdin: FromStdin = False,
    database: DatabaseOption = None,
    config: Config = None,
) -> None:
    """Stop a key at once, and the live streams that use it."""
    if (key is not None) == from_stdin:
        raise InputError("give the key's id, or the key with --from-stdin")
    with _opened(config, database) as (opened, terminal):
        revoked = Keys(opened).revoke(_read() if key is None else key)
        terminal.notice(f"Revoked key {revoked.id} of {revoked.tenant}")


@app.command()
def usage(
    since: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], metavar="DAY", help="The first day to count (UTC)."),
    ] = None,
    as_json: Json = False,
    database: DatabaseOption = None,
    config: Config = None,
) -> None:
    """Show what each tenant has used."""
    with _opened(config, database) as (opened, terminal):
        totals = usage_totals(opened, (since or datetime.min).date())
        rows = [{"tenant": tenant, **asdict(used)} for tenant, used in totals.items()]
        if as_json:
            terminal.json({"usage": rows})
        else:
            header = ["TENANT", "REQUESTS", "CHARACTERS", "AUDIO SECONDS"]
            terminal.table([header, *(list(row.values()) for row in rows)])


@contextmanager
def _opened(config: Path | None, url: str | None) -> Iterator[tuple[Database, Terminal]]:
    with Terminal() as terminal, closing(Database(url or settings.load(config).server.database)) as opened:
        yield opened, terminal


def _check_profile(name: str, config: Path | None) -> None:
    named = settings.load(config).profiles
    if name not in named and not languages.pair(name):
        known = f"one of {', '.join(named)}" if named else "the server's settings (--config)"
        raise UnknownProfile(f"unknown profile {name[:64]!r}; give {known}, or a pair such as en-de")


def _read() -> str:
    """The key on standard input."""
    try:
        return sys.stdin.buffer.read(4096).decode("utf-8-sig").strip()
    except UnicodeDecodeError:
        raise InputError("the key on standard input is not UTF-8; save it as UTF-8") from None
