"""Options that several commands take."""

from pathlib import Path
from typing import Annotated, Any

import typer

from dragoman.errors import InputError


def _inherit(context: typer.Context, option: typer.CallbackParam, value: object) -> object:
    """Let an option stand before a subcommand's name as well as after it."""
    key = f"dragoman.{option.name}"
    if value:
        context.meta[key] = value
    return context.meta.get(key)


Config = Annotated[Path | None, typer.Option(metavar="FILE", callback=_inherit, help="The settings file.")]
SourceOption = Annotated[
    str | None,
    typer.Option("--from", metavar="LANGUAGE", help="The input's language. It is detected by default."),
]
Targets = Annotated[
    list[str] | None, typer.Option("--to", metavar="LANGUAGES", help="One language or several: de,fr.")
]
ProfileOption = Annotated[str | None, typer.Option(metavar="NAME", help="A profile from the settings.")]
EngineOption = Annotated[
    str | None, typer.Option(metavar="NAME[@VERSION]", help="A trained engine; see `dragoman engines`.")
]
QualityOption = Annotated[
    str | None,
    typer.Option(metavar="LEVEL", help="Which models to take: fast, balanced (the default) or best."),
]
AlternativesOption = Annotated[
    int, typer.Option(metavar="N", help="Also give up to N other translations of a text.", show_default=False)
]
DatabaseOption = Annotated[
    str | None,
    typer.Option(
        metavar="URL", help="postgresql://USER@HOST/NAME or sqlite:///PATH. By default, in DRAGOMAN_HOME."
    ),
]
Server = Annotated[
    str | None,
    typer.Option(metavar="URL", callback=_inherit, help="By default client.url, or this machine's server."),
]
OtherServer = Annotated[
    str | None,
    typer.Option(metavar="URL", callback=_inherit, help="Work on this server, and not in DRAGOMAN_HOME."),
]
CredentialsOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="From `dragoman cluster init`. Needed beyond loopback.")
]
Join = Annotated[
    list[str] | None,
    typer.Option(metavar="HOST:PORT", help="A server's --cluster-port. Repeat it for several."),
]
OverwriteOption = Annotated[
    bool, typer.Option("--overwrite", help="Replace strings or XLIFF, PO or TMX that people have changed.")
]
FormatOption = Annotated[
    str | None,
    typer.Option(
        "--format", metavar="NAME", help="A document's format, if it cannot be told: docx, po, txt..."
    ),
]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column", metavar="NAME", help="Translate only this column of a table. It may be repeated."
    ),
]
IdColumn = Annotated[str | None, typer.Option(metavar="NAME", help="The column that names a table's rows.")]
ItsOption = Annotated[
    Path | None,
    typer.Option("--its", metavar="FILE", help="W3C ITS rules that say what to translate in XML."),
]
ElementsOption = Annotated[
    list[str] | None,
    typer.Option(
        "--element",
        metavar="NAME",
        help="Translate only this element of XML, or an attribute such as img@alt. It may be repeated.",
    ),
]
VocabularyOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Names and rare words that may be said, one on each line.")
]
TrackOption = Annotated[
    int | None, typer.Option(metavar="N", help="Which sound track to hear, from 1, if there are several.")
]
SpeakersOption = Annotated[bool, typer.Option("--speakers", help="Label who speaks: S1, S2 and so on.")]
SpeakerCountOption = Annotated[
    int | None, typer.Option(metavar="N", help="As --speakers, when it is known how many there are.")
]
SpeakersFromOption = Annotated[
    str | None, typer.Option(metavar="tracks|channels", help="As --speakers, when each has one of their own.")
]
TimedOption = Annotated[
    bool, typer.Option("--timed", help="Dub a sound file: each line is said at its time, over the original.")
]
NoDubOption = Annotated[
    bool, typer.Option("--no-dub", help="Give a video only subtitles, and keep its sound.")
]
RecordingOption = Annotated[
    str | None, typer.Option(metavar="FILE", help="With subtitles as input, the video or sound to dub.")
]
_REPEATED = "With a server, also a stored name. It may be repeated, and the earlier wins."
GlossaryOption = Annotated[
    list[str] | None, typer.Option(metavar="FILE", help=f"CSV, TSV, XLSX or TBX. {_REPEATED}")
]
MemoryOption = Annotated[
    list[str] | None, typer.Option(metavar="FILE", help=f"TMX, XLIFF, PO, MO or a table. {_REPEATED}")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
OutputOption = Annotated[
    str | None,
    typer.Option(
        "--output",
        "-o",
        metavar="FILE",
        help="Speech (.wav, .mp3, .ogg, .flac), a dubbed video (.mp4, .mkv, .webm, .mov), subtitles (.srt, "
        ".vtt), .txt, or a document's own format. {target} stands for the language.",
    ),
]
QueueOption = Annotated[str | None, typer.Option(metavar="NAME", help="The queue's name.")]
PriorityOption = Annotated[
    int | None,
    typer.Option(metavar="N", help="1 to the key's highest, or -1 to go before the tenant's other queues."),
]
DeadlineOption = Annotated[
    str | None, typer.Option(metavar="TIME", help="From now, as in 90m, 2h or 1d, or as in 2026-01-31T17:00.")
]
JobOutputOption = Annotated[
    str | None,
    typer.Option(
        "--output",
        "-o",
        metavar="FILE",
        help="The translated file, .xlf for review, .txt for lines, or .ndjson. {target} is the language.",
    ),
]


def require_targets(to: list[str] | None, profile: str | None, engine: str | None) -> None:
    if not (to or profile or engine):
        raise InputError("say what to translate into, with --to or --profile")


def about_speakers(speakers: bool, count: int | None, parts: str | None) -> dict[str, Any]:
    """The three flags, as the arguments of the API and the client."""
    return {"speakers": speakers, "speaker_count": count, "speakers_from": parts}


def given(**sections: dict[str, object]) -> dict[str, dict[str, object]]:
    """Settings overrides from flags, by section, without the flags that were left out."""
    return {
        section: {name: flag for name, flag in flags.items() if flag is not None and flag != []}
        for section, flags in sections.items()
    }
