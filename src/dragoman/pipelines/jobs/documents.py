"""A document as a job: its units are the inputs, and its file is written from the original.

No reader of an earlier release is kept. So when a file is written, its units are matched with the stored ones
by checksum. Those that match none become further inputs of the job, free of charge.
"""

import json
import sys
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from typing import IO, Any

from dragoman.documents import extraction
from dragoman.documents.document import Document
from dragoman.documents.extraction import BareUnit
from dragoman.documents.formats import FORMATS
from dragoman.documents.rendering import Rendering, Translations, conversion, extensions
from dragoman.documents.review.writing import ReviewWriter
from dragoman.errors import InputError, Problem
from dragoman.pipelines import serialize
from dragoman.pipelines.files import documents
from dragoman.pipelines.files.dispatch import Reading
from dragoman.pipelines.jobs.segments import BilingualItem
from dragoman.pipelines.jobs.tasks import TEXT_OVERHEAD
from dragoman.pipelines.results import REVIEWED
from dragoman.settings import LimitSettings
from dragoman.store.jobs.corrections import StoredSegment
from dragoman.store.jobs.lookup import StoredItem, StoredJob
from dragoman.store.jobs.shapes import JobInput
from dragoman.text import encoding

# Inside a string, these quotes would be escaped.
_CORRECTED = f'"engine": "{REVIEWED}"'.encode()
_CORRECTION_UNUSED = Problem(
    "correction_unused", "the file is cut into other units now, and a corrected one is no longer among them"
)


def cut(
    name: str,
    reading: Reading,
    limits: LimitSettings,
    source: str | None,
    targets: Sequence[str],
    offered: list[str],
    file: IO[bytes],
) -> Generator[Any]:
    """Yield None while a file is prepared, then its format and language, then its inputs, some at a time."""
    found, document = reading.open(file, name, limits, source, targets)
    yield from found.prepare(document)
    source, windows = documents.read(found, document, offered)
    yield found, source
    window = next(windows, None)
    while window:
        inputs, following = [_input(unit) for unit in window], next(windows, None)
        if not following:  # What is wrong with a file is known at its end, so its last unit has the warnings.
            inputs[-1] = _input(window[-1], warnings=document.warnings)
        yield inputs
        window = following


def write(
    job: StoredJob, slot: int, limits: LimitSettings, file: IO[bytes], original: IO[bytes]
) -> Generator[list[JobInput], list[StoredItem] | None, tuple[int, list[Problem]]]:
    """A `kinds.FileWriter`. A unit that has no result stays as it is."""
    task, found = job.task, FORMATS[job.task["format"]]
    if conversion(found, task["file"], task["output"]) == "xliff":
        return (yield from _write_review(job, slot, file))
    document = Document(
        file=original,
        name=task["file"],
        # A limit that has been lowered since must not cost a job that was accepted its file.
        limits=limits.model_copy(
            update=dict.fromkeys(("document", "unpacked", "members", "depth"), sys.maxsize)
        ),
        source=task["source"],
        targets=tuple(map(str, job.targets)),
        columns=tuple(task["columns"]),
        id_column=task["id_column"],
        its=task.get("its"),
        elements=tuple(task.get("elements", ())),
        labels=tuple(task.get("labels", ())),
        language=str(job.targets[slot]),
        output=file,
    )
    doubts: list[Problem] = []
    guess = "" if found.has("binary") else encoding.codec_of(original, document.name, doubts)
    characters: set[str] = set()
    corrected: list[tuple[int, str]] = []
    with closing(Translations()) as translations:
        while page := (yield []):
            for item in page:
                translations.add(item.place, item.content.decode(), _translation(item))
                if item.line and _CORRECTED in item.line:
                    corrected.append((item.place, item.content.decode()))
                if doubts:
                    characters.update(extraction.decoded(item.content).text)
        if doubts:  # Another release may have guessed otherwise, and its reading is what was translated.
            document.codec = encoding.codec_with(characters, original, guess)
        rendering = Rendering(found, document, conversion(found, task["file"], task["output"]))
        while (unseen := rendering.step(translations)) is not None:
            yield [_input(unit, free=True) for unit in unseen]
        if not all(translations.is_used(*each) for each in corrected):
            rendering.warnings.append(_CORRECTION_UNUSED)
    rendering.finish(partly=True)
    file.flush()
    return rendering.untranslated, rendering.warnings


def _write_review(
    job: StoredJob, slot: int, file: IO[bytes]
) -> Generator[list[JobInput], list[StoredItem] | None, tuple[int, list[Problem]]]:
    """A review file has the units as they are stored. One with no result has an empty target."""
    writer, missing = ReviewWriter(file, job.task["file"], job.task["source"], str(job.targets[slot])), 0
    while page := (yield []):
        for place, content, line, attachment in page:
            stored = StoredSegment(place, None, content, line or b"{}", attachment)
            writer.add(BilingualItem.of("document", stored).for_review_file())
            missing += line is None
    writer.finish()
    file.flush()
    return missing, []


def check_output(task: Mapping[str, Any], output: str) -> None:
    """Raise unless a job's file can be downloaded with this extension."""
    if task["kind"] != "document":
        raise InputError("only a document's job can be downloaded as another output, such as a review file")
    if output not in (possible := extensions(FORMATS[task["format"]], task["file"])):
        raise InputError(
            f"{task['file']} is {task['format']}, so its output can only be {' or '.join(possible)}"
        )


def media(task: Mapping[str, Any]) -> str:
    return FORMATS[conversion(FORMATS[task["format"]], task["file"], task["output"]) or task["format"]].media


def _input(unit: BareUnit, **more: object) -> JobInput:
    label = {key: value for key, value in {"id": unit.id, **more}.items() if value}
    stored = serialize.encoded(label).decode() if label else None
    return JobInput(TEXT_OVERHEAD + len(unit.text), stored, extraction.encoded(unit).encode())


def _translation(item: StoredItem) -> str | None:
    """An encoded unit. A result has one attached only if its text does not say it all."""
    if item.attachment:
        return item.attachment.decode()
    return json.dumps(json.loads(item.line)["text"]) if item.line else None
