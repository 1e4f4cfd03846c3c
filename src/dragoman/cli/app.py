"""The table of commands."""

from typing import Annotated

import typer

from dragoman.cli.commands import (
    cluster,
    jobs,
    keys,
    lexicons,
    live,
    models,
    notifications,
    queues,
    run,
    serve,
    services,
    submit,
    translate,
)
from dragoman.cli.options import Config

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command()(translate.translate)
app.command()(translate.transcribe)
app.command()(translate.speak)
app.command()(live.live)
app.command()(run.run)
app.command()(serve.serve)
app.command()(serve.consumer)
app.command()(serve.worker)
app.command()(services.services)
app.add_typer(cluster.app, name="cluster")
jobs.app.command()(submit.submit)
app.add_typer(jobs.app, name="jobs")
app.add_typer(queues.app, name="queues")
app.add_typer(notifications.app, name="notifications")
app.add_typer(lexicons.glossaries, name="glossaries")
app.add_typer(lexicons.memories, name="memories")
app.add_typer(keys.app, name="keys")
app.add_typer(models.app, name="models")


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("dragoman", version("dragoman"))
        raise typer.Exit


@app.callback(context_settings={"help_option_names": ["-h", "--help"]})
def dragoman(
    config: Config = None,
    _: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Translate speech, text and documents on your own machine."""
