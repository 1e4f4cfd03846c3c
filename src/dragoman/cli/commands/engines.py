"""`engines`: training a tenant's own engines, and choosing their live versions."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dragoman.cli.commands.translate import open_input, run_here
from dragoman.cli.options import Config, Json, OtherServer
from dragoman.errors import InputError
from dragoman.pipelines.training.status import MINUTES, STAGES, EngineVersion, TrainedEngine

if TYPE_CHECKING:
    from dragoman.cli.display.terminal import Terminal
    from dragoman.client import Client
    from dragoman.pipelines.api import Dragoman

    Keeper = Client | Dragoman

app = typer.Typer()

NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="The engine's name.")]
EngineArgument = Annotated[
    str, typer.Argument(metavar="NAME[@VERSION]", help="The engine, and perhaps a version.")
]
ReportOption = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write the report as an HTML page.")
]
_RETRAIN = "Have a server train it again whenever its memory has grown by N entries. 0 is never."


@app.command()
def train(
    name: NameArgument,
    files: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[FILE]...",
            help="TMX, XLIFF, PO, MO, CSV or XLSX; or two aligned texts or strings files.",
        ),
    ] = None,
    source: Annotated[
        str | None, typer.Option("--from", metavar="LANGUAGE", help="A new engine's source language.")
    ] = None,
    target: Annotated[
        str | None, typer.Option("--to", metavar="LANGUAGE", help="A new engine's target language.")
    ] = None,
    memory: Annotated[
        list[str] | None,
        typer.Option(metavar="STORED", help="Also train on this stored memory. It may be repeated."),
    ] = None,
    base: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="The model to start from. By default, the pair's usual one."),
    ] = None,
    minutes: Annotated[float, typer.Option(metavar="N", help="The budget of time.")] = MINUTES,
    retrain_after: Annotated[int | None, typer.Option(metavar="N", help=_RETRAIN)] = None,
    output: ReportOption = None,
    detach: Annotated[bool, typer.Option("--detach", help="With --server, do not wait for the end.")] = False,
    on_success: Annotated[
        str | None, typer.Option(metavar="URL", help="With --server, notify this at the end.")
    ] = None,
    on_failure: Annotated[
        str | None, typer.Option(metavar="URL", help="With --server, notify this if it fails.")
    ] = None,
    as_json: Json = False,
    server: OtherServer = None,
    config: Config = None,
) -> None:
    """Train a new version on your own translations. It goes live if it is better."""
    if not server and (detach or on_success or on_failure):
        raise InputError("--detach, --on-success and --on-failure need --server")
    if detach and output:
        raise InputError("with --detach there is no report yet; get it later with `dragoman engines show`")
    asked: dict[str, Any] = {"source": source, "target": target, "memory": memory, "base": base}
    asked |= {"minutes": minutes, "retrain_after": retrain_after}
    if server:
        asked |= {"on_success": on_success, "on_failure": on_failure, "wait": False}

    async def work(keeper: Keeper, terminal: Terminal) -> None:
        from dragoman.client import Client
        from dragoman.pipelines.evaluating.trial import check_output

        check_output(output, list(map(Path, files or [""])))
        engine = await keeper.train(name, files or (), **asked)
        if isinstance(keeper, Client) and engine.training:
            terminal.notice(
                f"The server is training {name} on {engine.training.pairs:,} pairs, and goes on if you leave"
            )
            engine = engine if detach else await _follow(keeper, name, terminal)
        if engine.training and (version := engine.training.version):
            await _report(keeper, f"{name}@{version}", output, terminal, quiet=as_json)
            is_live = engine.training.promoted
            terminal.notice(
                f"{name}@{version} is live. Use it with --engine {name}"
                if is_live
                else f"{name}@{version} is not live. `dragoman engines promote` would make it so"
            )
        if as_json:
            terminal.json(engine)

    _run(server, config, work)


@app.command("list")
def list_(as_json: Json = False, server: OtherServer = None, config: Config = None) -> None:
    """Show their names, languages and live versions."""

    async def work(keeper: Keeper, terminal: Terminal) -> None:
        found = await keeper.engines()
        hint = "There are none. Make one with `dragoman engines train NAME FILE --from en --to de`"
        terminal.listing("engines", found, map(_engine_row, found), as_json=as_json, if_empty=hint)

    _run(server, config, work)


@app.command()
def show(
    engine: EngineArgument,
    output: ReportOption = None,
    as_json: Json = False,
    server: OtherServer = None,
    config: Config = None,
) -> None:
    """Show an engine's versions, and the report of one, by default the newest."""

    async def work(keeper: Keeper, terminal: Terminal) -> None:
        found = await keeper.engine(engine.partition("@")[0])
        if not as_json:
            terminal.records([_engine_row(found)])
            terminal.result("")
            terminal.records(map(_version_row, found.versions), if_empty="It has no version yet")
            if found.training and found.training.error:
                terminal.notice(f"Its last training failed: {found.training.error.message}")
        if found.versions or output or "@" in engine:
            await _report(keeper, engine, output, terminal, quiet=as_json)
        if as_json:
            terminal.json(found)

    _run(server, config, work)


@app.command()
def promote(
    engine: EngineArgument,
    version: Annotated[int | None, typer.Argument(metavar="[VERSION]", hidden=True)] = None,
    as_json: Json = False,
    server: OtherServer = None,
    config: Config = None,
) -> None:
    """Make a version live, whatever its scores. By default it is the newest."""
    named = engine if version is None else f"{engine}@{version}"
    _change(server, config, lambda keeper: keeper.promote(named), _now_live, as_json=as_json)


@app.command()
def rollback(
    name: NameArgument, as_json: Json = False, server: OtherServer = None, config: Config = None
) -> None:
    """Make the version live that was so before. Before the first, that is the base model."""
    _change(server, config, lambda keeper: keeper.rollback(name), _now_live, as_json=as_json)


@app.command()
def cancel(
    name: NameArgument, as_json: Json = False, server: OtherServer = None, config: Config = None
) -> None:
    """Stop an engine's training. Its versions stay as they are."""
    said = f"Cancelled the training of {name}"
    _change(server, config, lambda keeper: keeper.cancel_training(name), lambda _: said, as_json=as_json)


@app.command("set")
def set_(
    name: NameArgument,
    retrain_after: Annotated[int, typer.Option(metavar="N", help=_RETRAIN)],
    as_json: Json = False,
    server: OtherServer = None,
    config: Config = None,
) -> None:
    """Say when an engine retrains by itself."""
    when = f"after every {retrain_after:,} new entries" if retrain_after else "only when it is told to"
    said = f"{name} retrains {when}"
    _change(
        server,
        config,
        lambda keeper: keeper.set_retraining(name, retrain_after),
        lambda _: said,
        as_json=as_json,
    )


@app.command()
def remove(engine: EngineArgument, server: OtherServer = None, config: Config = None) -> None:
    """Delete an engine, or one version. Jobs that were submitted with it go on using it."""

    async def work(keeper: Keeper, terminal: Terminal) -> None:
        await keeper.delete_engine(engine)
        terminal.notice(f"Removed {engine}")

    _run(server, config, work)


@app.command()
def export(
    engine: EngineArgument,
    file: Annotated[Path | None, typer.Argument(metavar="[FILE]", help="The file to write.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="The same as FILE.")
    ] = None,
    server: OtherServer = None,
    config: Config = None,
) -> None:
    """Write a version into one file, by default the live one. It has your sentences in it."""
    if not (path := file or output) or (file and output):
        raise InputError("name one file to write, as in -o engine.zip")

    async def work(keeper: Keeper, terminal: Terminal) -> None:
        await keeper.export_engine(engine, path)
        terminal.notice(f"Exported {engine} to {path}")

    _run(server, config, work)


@app.command("import")
def import_(
    name: NameArgument,
    file: Annotated[str, typer.Argument(metavar="FILE", help="From `dragoman engines export`.")],
    as_json: Json = False,
    server: OtherServer = None,
    config: Config = None,
) -> None:
    """Add an exported version under a name. It goes live only if that engine has no live one."""

    def said(engine: TrainedEngine) -> str:
        new = engine.versions[-1]
        return f"Imported as {name}@{new.version}, which is {'live' if new.live else 'not live yet'}"

    _change(
        server, config, lambda keeper: keeper.import_engine(name, open_input(file)), said, as_json=as_json
    )


def _run(
    server: str | None, config: Path | None, work: Callable[[Keeper, Terminal], Awaitable[None]]
) -> None:
    if server:
        from dragoman.cli.remote import with_server

        with_server(server, config, work)
    else:
        run_here(config, work)


def _change(
    server: str | None,
    config: Path | None,
    change: Callable[[Keeper], Awaitable[TrainedEngine]],
    said: Callable[[TrainedEngine], str],
    *,
    as_json: bool,
) -> None:
    async def work(keeper: Keeper, terminal: Terminal) -> None:
        terminal.notice(said(engine := await change(keeper)))
        if as_json:
            terminal.json(engine)

    _run(server, config, work)


async def _follow(client: Client, name: str, terminal: Terminal) -> TrainedEngine:
    async for engine in client.watch_training(name):
        if (training := engine.training) and not training.finished:
            terminal(STAGES.get(training.stage or "", "Waiting"), round(1000 * training.progress), 1000)
    return engine


async def _report(
    keeper: Keeper, engine: str, output: Path | None, terminal: Terminal, *, quiet: bool
) -> None:
    from dragoman.cli.display.scores import show_report, show_training
    from dragoman.cli.display.terminal import one_line
    from dragoman.evaluation.page import page
    from dragoman.pipelines.io.outputs import drafting

    report = await keeper.engine_report(engine)
    if not quiet and report.training:
        show_training(report.training, terminal)
        show_report(report, terminal)
        terminal.result(f"\n{one_line(report.training.verdict)}")
    if output:
        with drafting(output) as file:
            file.write(page(report, report.systems[-1].name).encode())
    elif not quiet:
        terminal.notice(f"For the whole report: dragoman engines show {engine} -o report.html")


def _now_live(engine: TrainedEngine) -> str:
    return f"{engine.name}@{engine.live} is live" + ("" if engine.live else ", which is its base model")


def _engine_row(engine: TrainedEngine) -> dict[str, object]:
    training = engine.training
    state = training and (f"{training.stage} {training.progress:.0%}" if training.stage else training.state)
    follows = f"{engine.memory} +{engine.retrain_after:,}" if engine.retrain_after else None
    row = {"name": engine.name, "pair": f"{engine.source}-{engine.target}", "live": engine.live}
    return row | {"versions": len(engine.versions), "training": state, "retrains": follows}


def _version_row(version: EngineVersion) -> dict[str, object]:
    row = {key: getattr(version, key) for key in ("version", "live", "origin", "base", "pairs")}
    scores = {"chrf": f"{version.chrf:.1f}", "base chrf": f"{version.base_chrf:.1f}"}
    return row | scores | {"mb": round(version.size / 1e6), "created": version.created}
