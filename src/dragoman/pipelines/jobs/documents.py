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
from dragoman.documents.rendering import Rendering, Translations, conversion
from dragoman.errors import Problem
from dragoman.pipelines import serialize
from dragoman.pipelines.files import documents
from dragoman.pipelines.files.dispatch import Reading
from dragoman.pipelines.jobs.tasks import TEXT_OVERHEAD
from dragoman.settings import LimitSettings
from dragoman.store.jobs.lookup import StoredItem, StoredJob
from dragoman.store.jobs.shapes import JobInput
from dragoman.text import encoding


def cut(
    name: str,
    reading: Reading,
    limits: LimitSettings,
    source: str | None,
    targets: Sequence[str],
    offered: list[str],
    file: IO[bytes],
) -> Generator[Any]:
    """Yield a file's format and language, and then its inputs, some at a time."""
    found, document = reading.open(file, name, limits, source, targets)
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
        language=str(job.targets[slot]),
        output=file,
    )
    doubts: list[Problem] = []
    guess = "" if found.has("zip") else encoding.codec_of(original, document.name, doubts)
    characters: set[str] = set()
    with closing(Translations()) as translations:
        while page := (yield []):
            for item in page:
                translations.add(item.place, item.content.decode(), _translation(item))
                if doubts:
                    characters.update(extraction.decoded(item.content).text)
        if doubts:  # Another release may have guessed otherwise, and its reading is what was translated.
            document.codec = encoding.codec_with(characters, original, guess)
        rendering = Rendering(found, document, conversion(found, task["file"], task["output"]))
        while (unseen := rendering.step(translations)) is not None:
            yield [_input(unit, free=True) for unit in unseen]
    rendering.finish(partly=True)
    file.flush()
    return rendering.untranslated, rendering.warnings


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
