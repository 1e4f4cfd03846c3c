"""`jobs submit`."""

import asyncio
import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from dragoman import languages
from dragoman.audio.encode import VIDEO_FORMATS
from dragoman.cli import options
from dragoman.cli.commands import folders
from dragoman.cli.commands.job_output import destinations, fetch, require_success, show_warnings
from dragoman.cli.commands.translate import read_text
from dragoman.cli.display import bars
from dragoman.cli.display.terminal import Terminal
from dragoman.cli.remote import lent, moment
from dragoman.client import Client
from dragoman.client.jobs import Options, named_as_lines
from dragoman.documents.formats import BY_EXTENSION, REVIEW_EXTENSIONS
from dragoman.documents.review.reading import ReviewFile
from dragoman.errors import InputError
from dragoman.pipelines.arguments import its_in
from dragoman.pipelines.files import reviews
from dragoman.pipelines.files.editable import OutputGuard
from dragoman.pipelines.files.folders import format_of
from dragoman.pipelines.files.sphinx import SphinxProjects
from dragoman.pipelines.io.outputs import JSON_LINES, KINDS, check_writable, extension_of
from dragoman.pipelines.results import Job
from dragoman.settings import LimitSettings
from dragoman.system import can_seek

_JSON_OBJECT = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{\s*"')


async def submit(
    client: Client,
    terminal: Terminal,
    file: Annotated[
        str | None,
        typer.Argument(
            metavar="[FILE]",
            help="Audio, video, a document, a folder, or .ndjson of {text, id}; - is standard input.",
        ),
    ] = None,
    text: Annotated[
        list[str] | None,
        typer.Option("--text", metavar="TEXT", help="Instead of a file. It may be repeated."),
    ] = None,
    to: options.Targets = None,
    source: options.SourceOption = None,
    profile: options.ProfileOption = None,
    engine: options.EngineOption = None,
    lines: Annotated[bool, typer.Option("--lines", help="Each line of a plain text is an input.")] = False,
    make: Annotated[
        str | None,
        typer.Option(
            metavar="FORMAT",
            help="What a recording becomes: srt (the default), vtt, txt, speech such as mp3, or a dubbed "
            "video such as mp4.",
        ),
    ] = None,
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
    timed: options.TimedOption = False,
    no_dub: options.NoDubOption = False,
    recording: options.RecordingOption = None,
    glossary: options.GlossaryOption = None,
    memory: options.MemoryOption = None,
    alternatives: options.AlternativesOption = 0,
    queue: options.QueueOption = None,
    priority: options.PriorityOption = None,
    deadline: options.DeadlineOption = None,
    on_success: Annotated[
        str | None, typer.Option(metavar="URL", help="Where to send word of success.")
    ] = None,
    on_failure: Annotated[
        str | None, typer.Option(metavar="URL", help="Where to send word of failure.")
    ] = None,
    notify: Annotated[
        str | None, typer.Option(metavar="job|item", help="Once for the job, or for each item.")
    ] = None,
    reference: Annotated[str | None, typer.Option(metavar="TEXT", help="Your own name for the job.")] = None,
    on_invalid: Annotated[
        str | None,
        typer.Option(metavar="refuse|fail_item", help="What one bad line does. By default, refuse."),
    ] = None,
    idempotency_key: Annotated[
        str | None, typer.Option(metavar="KEY", help="The same submission with the same key is the same job.")
    ] = None,
    keep: Annotated[
        bool, typer.Option("--keep", help="Keep a recording's transcript, for `dragoman search`.")
    ] = False,
    wait: Annotated[
        bool, typer.Option("--wait", help="Show progress until it has finished. -o does too.")
    ] = False,
    output: options.JobOutputOption = None,
    overwrite: options.OverwriteOption = False,
    as_json: options.Json = False,
) -> None:
    """Hand over a job, and print its id. Without --to or --profile, a recording is transcribed."""
    if (file is None) == (not text):
        raise InputError("give one thing to submit: a file, - for standard input, or --text")
    asked: Options = {
        "source": source,
        "profile": profile,
        "engine": engine,
        "format": form,
        "alternatives": alternatives or None,
        "queue": queue,
        "priority": priority,
        "deadline": moment(deadline) if deadline else None,
        "on_success": on_success,
        "on_failure": on_failure,
        "notify": notify,
        "reference": reference,
        "on_invalid": on_invalid,
        "idempotency_key": idempotency_key,
        "keep": keep,
    }
    table: dict[str, Any] = {"columns": columns or (), "id_column": id_column}
    who = options.about_speakers(speakers, speaker_count, speakers_from)
    hearing: dict[str, Any] = {"track": track, "vocabulary": vocabulary, **who}
    rules: dict[str, Any] = {"its": its, "elements": elements or ()}
    reading = table | rules | hearing
    if timed or no_dub or recording:
        if file is None or lines or Path(file).is_dir():  # noqa: ASYNC240
            raise InputError("only a recording or subtitles can be dubbed, one file at a time")
        reading |= {"timed": timed, "dub": not no_dub, "recording": recording}

    def guard(paths: Mapping[str, Path], original: Path) -> OutputGuard:
        """Refuse outputs that people have changed, and give what records them once they are written."""
        found = OutputGuard.of_job(original, form, paths, overwrite=overwrite)
        found.require_untouched()
        return found

    async def send() -> Job:
        ndjson = file is not None and named_as_lines(file, form)
        wanted = make or _format_named(output)
        if output and output != "-":
            if alternatives and extension_of(output) not in (*JSON_LINES, *REVIEW_EXTENSIONS):
                raise InputError(
                    "-o has room for one translation; for alternatives, end its name in .ndjson, or in .xlf"
                    " for a document"
                )
            makes = None if file is None or lines or ndjson else wanted or _likely_outcome(file)
            paths = destinations(
                output, languages.locales(to) if to else (), makes, Path(file) if file else None
            )
            for path in paths.values() if recording else ():
                check_writable(path, Path(str(recording)))
            if file and makes and extension_of(output) not in JSON_LINES:
                guard(paths, Path(file))
        if file is None or lines:
            if columns or id_column:
                raise InputError("only a table has columns")
            if its or elements:
                raise InputError("only XML takes rules or elements")
            if track is not None or vocabulary:
                raise InputError("only a recording has sound tracks, or takes a vocabulary")
            if any(who.values()):
                raise InputError("only a recording has speakers to tell apart")
            return await client.submit(text or _lines(file or "-", terminal), to, **asked)
        if file != "-":
            return await client.submit_file(file, to, output=make if ndjson else wanted, **reading, **asked)
        with open(0, "rb", closefd=False) as stdin:  # noqa: ASYNC230
            ndjson = form != "json" and _JSON_OBJECT.match(stdin.peek(64)) is not None
            given = stdin if ndjson or can_seek(stdin) else io.BytesIO(stdin.read())
            return await client.submit_file(
                given, to, output=make if ndjson else wanted, ndjson=ndjson, **reading, **asked
            )

    async def send_folder(folder: str) -> None:
        if lines or make or idempotency_key or output == "-":
            raise InputError("a folder takes no --lines, --make or --idempotency-key, and its -o is a folder")
        projects = SphinxProjects()

        async def one(path: Path) -> Job:
            found = format_of(path, form, its_in(its), elements or ())
            own: Options = {**asked, "format": found.name if found else None, "keep": keep and not found}
            chosen = table if found and found.has("table") else {}
            if found and found.has("rules"):
                chosen = rules if found.name == "xml" else {"its": its}
            heard: dict[str, Any] = {} if found else hearing
            labels = projects.labels_of(path)
            return await client.submit_file(path, to, ndjson=False, labels=labels, **heard, **chosen, **own)

        named = [] if to or not output else await client.profiles()
        targets = to or next((each["target"] for each in named if each["name"] == profile), None)
        if output and engine and not targets:
            targets = [(await client.engine(engine.partition("@")[0])).target]
        if output and not targets:
            raise InputError("say what to translate a folder into, with --to")
        codes = languages.locales(targets) if targets else []
        await folders.submit(client, terminal, folder, one, guard, codes, output, wait=wait, as_json=as_json)

    returned: list[ReviewFile] = []
    if memory and file and not lines and Path(file).is_file():  # noqa: ASYNC240
        codes = languages.locales(to) if to else []
        returned, memory = await asyncio.to_thread(reviews.among, memory, codes, LimitSettings())
    async with lent(client, {"glossary": glossary, "memory": memory}, idempotency_key) as names:
        asked["glossary"], asked["memory"] = names["glossary"], names["memory"]
        if file not in (None, "-") and Path(str(file)).is_dir():  # noqa: ASYNC240
            await send_folder(str(file))
            return
        job = await send()
    if not (wait or output or returned):
        if as_json:
            terminal.json(job)
        else:
            terminal.result(job.id)
        return
    show = terminal.notice if as_json or output == "-" else terminal.result
    show(job.id)
    try:
        guarded = OutputGuard([], overwrite=overwrite)
        if output and output != "-":
            # Only the server can tell what a file holds, and a wrong name should not cost the wait.
            paths = destinations(output, job.target, job.output)
            if file and job.file and extension_of(output) not in JSON_LINES:
                guarded = guard(paths, Path(file))
        [job] = await bars.follow(client, [job])
        if returned and job.state != "cancelled":
            job = await _reviewed(client, terminal, job, returned)
        if output and job.state != "cancelled":
            guarded.require_unchanged()
            await fetch(client, terminal, job, output, overwrite=overwrite or guarded.is_watching)
            guarded.record()
        elif not output:
            await show_warnings(client, terminal, job)
    except BaseException:
        terminal.notice(f"The server keeps the job: see `dragoman jobs show {job.id}`, and `results`")
        raise
    if as_json:
        terminal.json(job)
    require_success([job])


async def _reviewed(client: Client, terminal: Terminal, job: Job, returned: Sequence[ReviewFile]) -> Job:
    """Put review files' segments into a job as they stand. That of another document was only a memory."""
    for review in reversed(returned):
        try:
            terminal.warn((await client.import_review(job, review.document.name)).warnings)
        except InputError as error:
            if error.code != "other_document" or not review.has_reviewed:
                raise
    return await client.job(job)


def _format_named(output: str | None) -> str | None:
    ending = extension_of(output or "")
    return ending if ending in (*KINDS, *VIDEO_FORMATS, *BY_EXTENSION) and ending not in JSON_LINES else None


def _likely_outcome(file: str) -> str:
    """The likely extension of a job's result, so that most wrong names are refused before the upload."""
    return "srt" if KINDS.get(extension_of(file)) == "speech" else extension_of(file)


def _lines(file: str, terminal: Terminal) -> list[str]:
    """A file's lines. Blank ones are kept, so that an index is a line's number less one."""
    lines = re.split(r"\r\n|[\r\n]", read_text(file, terminal))
    return lines if lines[-1] else lines[:-1]
