"""`translate`, `transcribe` and `speak`. Their imports are late, so that their `--help` answers at once."""

from __future__ import annotations

import io
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, BinaryIO

import typer

from dragoman.cli import options
from dragoman.errors import InputError, Problem, os_errors_as
from dragoman.startup import importing

if TYPE_CHECKING:
    from dragoman.cli.display.terminal import Terminal
    from dragoman.pipelines.api import Dragoman
    from dragoman.pipelines.results import Segment, Translation


def translate(
    file: Annotated[
        str | None,
        typer.Argument(metavar="[FILE]", help="Audio, video, a document or a folder; - is standard input."),
    ] = None,
    text: Annotated[
        str | None, typer.Option("--text", metavar="TEXT", help="Translate this instead of a file.")
    ] = None,
    to: options.Targets = None,
    source: options.SourceOption = None,
    profile: options.ProfileOption = None,
    engine: options.EngineOption = None,
    output: options.OutputOption = None,
    form: options.FormatOption = None,
    columns: options.Columns = None,
    id_column: options.IdColumn = None,
    its: options.ItsOption = None,
    elements: options.ElementsOption = None,
    track: options.TrackOption = None,
    vocabulary: options.VocabularyOption = None,
    speakers: options.SpeakersOption = False,
    speaker_count: options.SpeakerCountOption = None,
    speakers_from: options.SpeakersFromOption = None,
    glossary: options.GlossaryOption = None,
    memory: options.MemoryOption = None,
    context: Annotated[
        str | None, typer.Option(metavar="NAME", help="Prefer the memory's entries with this context.")
    ] = None,
    quality: options.QualityOption = None,
    alternatives: options.AlternativesOption = 0,
    update: Annotated[
        bool, typer.Option("--update", help="Keep the output's translations, and add what is new or changed.")
    ] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Only count what --update would do, and exit with 1 if anything.")
    ] = False,
    overwrite: options.OverwriteOption = False,
    timed: options.TimedOption = False,
    no_dub: options.NoDubOption = False,
    recording: options.RecordingOption = None,
    as_json: options.Json = False,
    config: options.Config = None,
) -> None:
    if (file is None) == (text is None):
        raise InputError("give one thing to translate: a file, - for standard input, or --text")
    if file and " " in file and not re.search(r"/|\.\w+$", file) and not os.path.lexists(file):
        raise InputError(f"there is no file called {file}; to translate those words, put --text before them")
    options.require_targets(to, profile, engine)
    asked: dict[str, Any] = {"source": source, "profile": profile, "glossary": glossary, "memory": memory}
    asked |= {
        "engine": engine,
        "format": form or (None if text is None else "txt"),
        "columns": columns or (),
        "id_column": id_column,
        "its": its,
        "elements": elements or (),
        "track": track,
        "vocabulary": vocabulary,
        **options.about_speakers(speakers, speaker_count, speakers_from),
    }
    asked |= {"update": update, "check": check, "overwrite": overwrite}
    is_folder = file not in (None, "-") and Path(str(file)).is_dir()
    if is_folder and not output:
        raise InputError(f"{file} is a folder, so name one for its translation with -o")
    if context and is_folder:
        raise InputError("--context is for one text or document, and not for a folder")
    asked |= {"context": context} if context else {}
    if timed or no_dub or recording:
        if is_folder:
            raise InputError("one file is dubbed at a time, and not a folder")
        asked |= {"timed": timed, "dub": not no_dub, "recording": recording}
    if alternatives and is_folder:
        raise InputError("--alternatives is for one text or document, and not for a folder")
    if alternatives and output and text is None and not (as_json or _is_review(output)):
        raise InputError(
            "-o has room for one translation; add --json to see the alternatives, or end its name in .xlf"
        )

    async def translate_folder(dragoman: Dragoman, terminal: Terminal) -> None:
        from dragoman.cli.commands import folders

        outcomes = dragoman.translate_folder(str(file), to, output=str(output), **asked)
        await folders.show(outcomes, terminal, as_json=as_json, check=check)

    async def translate_file(dragoman: Dragoman, terminal: Terminal) -> None:
        from dragoman.cli.display import updates
        from dragoman.flow.meta import with_label

        def show(segment: Segment) -> None:
            terminal.result(
                f"[{segment.target or segment.source}] {with_label(segment.text, segment.speaker)}"
            )

        given = open_input(file) if file is not None else as_file(text or "")
        has_one_result = len(to or "") == 1 and "," not in str(to) and not alternatives
        if has_one_result and not (output or as_json or update or check) and _is_large_table(file):
            await _print_table(partial(dragoman.translate_file, given, to, **asked), str(file), terminal)
            return
        done = await dragoman.translate_file(
            given, to, output=output, on_segment=None if as_json else show, alternatives=alternatives, **asked
        )
        if as_json:
            terminal.json(done)
        else:
            updates.show(terminal, done.updates)
            print_results(done, terminal)
        if check:
            updates.require_no_work(done.updates)

    def print_results(done: Translation, terminal: Terminal) -> None:
        if done.transcript is None and not done.updates and (output is None or text is not None):
            for result in done.translations:
                label = f"[{result.target}] " if len(done.translations) > 1 else ""
                ended = (result.text or "\n").endswith(("\n", "\r"))
                # A file that goes to a pipe comes out byte for byte, whether or not its last line is ended.
                exact = text is None and not (label or alternatives or sys.stdout.isatty())
                terminal.result(f"{label}{result.text}", end="" if ended or exact else "\n")
                for other in result.alternatives or ():
                    terminal.result(f"{label}[or] {other}", end="" if ended else "\n")
        if done.transcript == "":
            terminal.notice("No speech was found")
        for result in done.translations:
            terminal.warn(result.warnings, result.target)

    run_here(config, translate_folder if is_folder else translate_file, quality)


def _is_review(output: str) -> bool:
    from dragoman.documents.formats import REVIEW_EXTENSIONS
    from dragoman.pipelines.io.outputs import extension_of

    return extension_of(output) in REVIEW_EXTENSIONS


def _is_large_table(file: str | None) -> bool:
    path = Path(file or "")
    return path.suffix.lower() in (".csv", ".tsv") and path.is_file() and path.stat().st_size > 1 << 22


async def _print_table(
    translating: Callable[..., Awaitable[Translation]], file: str, terminal: Terminal
) -> None:
    """Translate a table into a temporary file and print that, so that it is never whole in memory."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"table{Path(file).suffix}")
        [result] = (await translating(output=path)).translations
        with path.open(encoding="utf-8-sig", newline="") as table:  # noqa: ASYNC230
            shutil.copyfileobj(table, sys.stdout)
    terminal.warn(result.warnings, result.target)


def transcribe(
    file: Annotated[str, typer.Argument(metavar="FILE", help="Audio or video; - is standard input.")],
    source: options.SourceOption = None,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="FILE", help="Subtitles (.srt, .vtt) or .txt.")
    ] = None,
    track: options.TrackOption = None,
    vocabulary: options.VocabularyOption = None,
    speakers: options.SpeakersOption = False,
    speaker_count: options.SpeakerCountOption = None,
    speakers_from: options.SpeakersFromOption = None,
    quality: options.QualityOption = None,
    as_json: options.Json = False,
    config: options.Config = None,
) -> None:
    async def work(dragoman: Dragoman, terminal: Terminal) -> None:
        from dragoman.flow.meta import with_label

        def show(segment: Segment) -> None:
            terminal.result(with_label(segment.text, segment.speaker))

        done = await dragoman.transcribe(
            open_input(file),
            source=source,
            output=output,
            on_segment=None if as_json else show,
            track=track,
            vocabulary=vocabulary,
            **options.about_speakers(speakers, speaker_count, speakers_from),
        )
        if as_json:
            terminal.json(done)
            return
        if not done.transcript:
            terminal.notice("No speech was found")
        terminal.warn(done.warnings)

    run_here(config, work, quality)


def speak(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="What to say; - is standard input.")],
    language: Annotated[str, typer.Option("--language", metavar="LANGUAGE", help="The text's language.")],
    output: Annotated[str, typer.Option("--output", "-o", metavar="FILE", help=".wav, .mp3, .ogg or .flac.")],
    config: options.Config = None,
) -> None:
    async def work(dragoman: Dragoman, terminal: Terminal) -> None:
        said = read_text(text, terminal) if text == "-" else text
        if not (await dragoman.speak(said, language, output=output)).pcm:
            terminal.notice("There was nothing to say")

    run_here(config, work)


def run_here(
    config: Path | None, work: Callable[[Dragoman, Terminal], Awaitable[None]], quality: str | None = None
) -> None:
    with importing():
        import asyncio

        from dragoman.cli.display.terminal import Terminal
        from dragoman.pipelines.api import Dragoman

    async def main() -> None:
        flags = options.given(models={"quality": quality})
        with Terminal() as terminal:
            async with Dragoman(config, settings=flags, progress=terminal) as dragoman:
                await work(dragoman, terminal)

    asyncio.run(main())


def open_input(file: str) -> str | BinaryIO:
    # Not sys.stdin, which Python locks as it exits, when a thread may still be waiting to read from it.
    return open(0, "rb", closefd=False) if file == "-" else file


def read_text(file: str, terminal: Terminal) -> str:
    """The text of a file, or for `-` of standard input. A guessed encoding is announced."""
    from dragoman.text import encoding

    with os_errors_as(InputError, f"cannot read {file}"):
        data = sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes()
    warnings: list[Problem] = []
    text = encoding.decode(data, "standard input" if file == "-" else file, warnings)
    terminal.warn(warnings)
    return text


def as_file(text: str) -> BinaryIO:
    """An argument as a file. The byte order mark shows that it is text, whatever it starts with."""
    try:
        return io.BytesIO(text.encode("utf-8-sig"))
    except UnicodeEncodeError:
        raise InputError("--text is not valid in this terminal's encoding; put the text in a file") from None
