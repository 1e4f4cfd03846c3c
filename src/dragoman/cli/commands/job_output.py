"""Where `-o` puts a job's outcome: its file, its results as NDJSON, or their texts as lines."""

from collections import Counter
from collections.abc import Sequence
from contextlib import aclosing
from functools import partial
from pathlib import Path

from dragoman import languages
from dragoman.cli.display.terminal import Terminal, one_line
from dragoman.client import Client
from dragoman.client.jobs import other_output
from dragoman.errors import DragomanError, InputError, Problem
from dragoman.pipelines import serialize
from dragoman.pipelines.io.outputs import JSON_LINES, check_writable, drafting, extension_of, names
from dragoman.pipelines.results import Job, Result

_MOST_WARNINGS = 10
# A download brings only the codes.
_FILE_WARNINGS = {
    "lines_late": "some lines start late, since those before them are too long",
    "no_speech": "there is no speech to dub, so the sound is the original's",
    "tracks_not_copied": "some of the original's other tracks cannot go into this format",
    "message_kept": "a string was left as it was, since its translation would not have worked",
    "codes_reordered": "a segment was left untranslated, since its translation moved codes that may not move",
    "not_translated": "some text was left as it was, since the file depends on it",
    "correction_unused": "the file is cut into other units now, and a corrected one is no longer among them",
}


def extension_for(job: Job, output: str) -> str | None:
    """The extension of the file that a job would give for this name, if it has a file."""
    return (other_output(job, extension_of(output)) or job.output) if job.file else None


def destinations(
    output: str, targets: Sequence[str], makes: str | None, original: Path | None = None
) -> dict[str, Path]:
    """The files to write, by target, or under "" for all. `makes` is the extension of a file job's output."""
    if extension_of(output) not in (*JSON_LINES, (makes or "txt").lower()):
        outcome = f".{makes} for its file" if makes else ".txt for its texts"
        raise InputError(
            f"cannot make {output} from this job; the name must end in {outcome}, or .ndjson for its results"
        )
    in_one = extension_of(output) in JSON_LINES and "{target}" not in output
    found = names(output, [""] if in_one else targets or [""])
    for path in found.values():
        check_writable(path, original)
    return found


async def fetch(
    client: Client,
    terminal: Terminal,
    job: Job,
    output: str | None,
    to: list[str] | None = None,
    *,
    only_failed: bool = False,
    start: int = 0,
    incomplete: bool = False,
    overwrite: bool = False,
) -> None:
    """Print or write a job's outcome. With `incomplete`, its file is written even if items are missing."""
    results = partial(client.results, job, start=start, state="failed" if only_failed else None)
    if output is None or output == "-":
        async with aclosing(results(target=to)) as lines:
            async for result in lines:
                terminal.json(result)
        return
    as_json = extension_of(output) in JSON_LINES
    if not (as_json or job.file or (job.state in ("done", "failed") and not only_failed)):
        raise InputError(
            f"this job is {job.state}, so its lines would not match its inputs; end the name in .ndjson"
        )
    shown = set() if as_json else await show_warnings(client, terminal, job)
    targets = (
        [languages.nearest(each, job.target) or each for each in languages.locales(to)] if to else job.target
    )
    for target, path in destinations(output, targets, extension_for(job, output)).items():
        if job.file and not as_json:
            codes = await client.download(
                job, path, target=target or None, partial=incomplete, overwrite=overwrite
            )
            show_file_warnings(terminal, codes, shown, path)
            continue
        with drafting(path) as file:
            async with aclosing(results(target=target or to)) as lines:
                async for result in lines:
                    file.write((serialize.encoded(result) if as_json else _line(result)) + b"\n")


async def show_warnings(client: Client, terminal: Terminal, job: Job, name: str | None = None) -> set[str]:
    """Print the first few warnings of each kind, which a file has no place for. Returns their codes."""
    seen: Counter[str] = Counter()
    async with aclosing(client.results(job)) as results:
        async for result in results:
            item = f"item {result.index if result.id is None else result.id}"
            for warning in result.warnings:
                seen[warning.code] += 1
                if seen[warning.code] <= _MOST_WARNINGS:
                    terminal.warn([warning], ", ".join(filter(None, [name, result.target, item])))
    return set(seen)


def show_file_warnings(terminal: Terminal, codes: Sequence[str], shown: set[str], path: Path) -> None:
    """Print the warnings that came with a download, unless they have been `shown` with its results."""
    for code in codes:
        if code not in shown:
            message = _FILE_WARNINGS.get(code, "see the list of warnings about documents")
            terminal.warn([Problem(code, f"{message} ({code})")], one_line(str(path)))


def require_success(jobs: Sequence[Job]) -> None:
    for job in jobs:
        if job.state == "cancelled":
            raise DragomanError(f"{job.id} was cancelled")
        if job.failed:
            raise DragomanError(
                f"{job.failed:,} of {job.total:,} items failed; see `dragoman jobs results {job.id} --failed`"
            )


def _line(result: Result) -> bytes:
    """A result's text on one line, which is empty if the item failed."""
    return b" ".join((result.text or "").encode().splitlines())
