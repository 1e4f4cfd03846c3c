"""The table of commands. Only the one that runs is imported, so `dragoman --help` answers at once."""

from collections import UserDict
from pkgutil import resolve_name
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from dragoman.cli.options import Config
from dragoman.startup import importing
from dragoman.system import require_posix

# Each command's function, or its group's `Typer`, in `dragoman.cli.commands`; and its help.
COMMANDS = {
    "translate": ("translate:translate", "Translate a recording, a text, a document, or a folder of them."),
    "transcribe": ("translate:transcribe", "Write down the speech in a recording."),
    "speak": ("translate:speak", "Say a text, into an audio file."),
    "live": ("live:live", "Interpret speech as it is spoken. Ctrl-C finishes."),
    "run": ("run:run", "Run a graph of services."),
    "evaluate": ("evaluate:evaluate", "Score engines or profiles against people's translations."),
    "serve": ("serve:serve", "Run the server, with its web page."),
    "consumer": ("serve:consumer", "Work on the jobs in a server's database, from this machine or another."),
    "worker": ("worker:worker", "Run services for servers and graphs on other machines."),
    "services": ("cluster:services", "Show the server's workers, or with no server, those found from here."),
    "cluster": ("cluster:app", "Credentials for a cluster, and workers on Ray."),
    "jobs": ("jobs:app", "Hand a server bulk work, follow it, and fetch the results."),
    "queues": ("queues:app", "Show a server's queues, or pause and resume one."),
    "talks": ("talks:app", "List a server's talks, save their subtitles, and delete them."),
    "channels": ("monitoring.channels:app", "Show the streams that a server follows, and what they said."),
    "search": ("monitoring.search:search", "Find words in channels, and in kept recordings and talks."),
    "transcripts": (
        "monitoring.search:app",
        "List, keep, read and forget the transcripts that are searched.",
    ),
    "notifications": ("notifications:app", "See and retry undelivered webhooks, and get their secret."),
    "glossaries": ("lexicons:glossaries", "Add, list and remove a server's glossaries."),
    "memories": ("lexicons:memories", "Add, list and remove a server's translation memories."),
    "engines": ("engines:app", "Train engines on your own translations, and choose their live versions."),
    "keys": ("keys:app", "Create, list and revoke the server's keys, and see their usage."),
    "models": ("models:app", "List, download, remove, export and import models."),
}
# These cannot so much as be imported on Windows.
_SERVERS = {"serve", "consumer", "worker"}


class _LazyCommands(UserDict[str, Any]):
    """`COMMANDS` as Typer's commands. Each is imported when it is looked up."""

    def __getitem__(self, name: str) -> Any:
        place, about = self.data[name]
        if name in _SERVERS:
            require_posix(name)
        with importing():
            found = resolve_name(f"dragoman.cli.commands.{place}")
        parent = typer.Typer(rich_markup_mode=None)
        if isinstance(found, typer.Typer):
            parent.add_typer(found, name=name, help=about)
        else:
            parent.command(name, help=about)(found)
        return typer.main.get_group(parent).commands[name]


class _LazyGroup(TyperGroup):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.commands = _LazyCommands(COMMANDS)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, about) for name, (_, about) in COMMANDS.items()])


app = typer.Typer(cls=_LazyGroup, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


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
