"""The table of the kinds of job."""

from collections.abc import Awaitable, Callable, Generator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import IO, Any

from dragoman.documents import extraction
from dragoman.errors import Problem
from dragoman.pipelines.jobs import documents, dubs, recordings, texts
from dragoman.pipelines.jobs.tasks import ItemGroup
from dragoman.queues.outcomes import Outcome
from dragoman.settings import LimitSettings
from dragoman.store.jobs.lookup import StoredItem, StoredJob
from dragoman.store.jobs.shapes import JobInput

# Given a job, a target's slot, the limits, a file to write and the job's original. It is sent the target's
# items, a page at a time, and then None until it ends. It yields any inputs that the job lacks, and returns
# how many parts of the file had no result, and the warnings about the file.
FileWriter = Callable[
    [StoredJob, int, LimitSettings, IO[bytes], IO[bytes]],
    Generator[list[JobInput], list[StoredItem] | None, tuple[int, list[Problem]]],
]


@dataclass(frozen=True, slots=True)
class JobKind:
    """How a kind's items are `run`, and how its file is written, with its `media` type, if it has one.

    The items of a job that runs `alone` are never grouped with another job's.
    """

    run: Callable[[ItemGroup], Awaitable[list[Outcome]]]
    write: FileWriter | None = None
    media: Callable[[Mapping[str, Any]], str] = lambda _: "application/octet-stream"
    alone: bool = False


JOB_KINDS = {
    "text": JobKind(partial(texts.run, bytes.decode, "text")),
    "html": JobKind(partial(texts.run, bytes.decode, "html")),
    "document": JobKind(partial(texts.run, extraction.decoded, None), documents.write, documents.media),
    # A recording's stretches help to tell each other's language.
    "recording": JobKind(recordings.run, recordings.write, recordings.media, alone=True),
    "dub": JobKind(dubs.run, dubs.write, recordings.media, alone=True),
}
