"""Translating one file, whatever is in it."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import IO

from dragoman.documents import rendering, sniffing
from dragoman.documents.document import Document
from dragoman.documents.formats import Format
from dragoman.documents.review.reading import ReviewFile
from dragoman.errors import InputError
from dragoman.pipelines.dubbing import files as dubs
from dragoman.pipelines.dubbing.files import Dubbing
from dragoman.pipelines.files import documents, updates
from dragoman.pipelines.files.editable import OutputGuard
from dragoman.pipelines.io.inputs import File, InputFile
from dragoman.pipelines.io.outputs import Destination, extension_of, writing
from dragoman.pipelines.plans.profiles import Plan
from dragoman.pipelines.results import Translation
from dragoman.pipelines.speech import recordings
from dragoman.settings import LimitSettings


@dataclass(frozen=True, slots=True)
class Reading:
    """What a caller may say about a file. `in_folder`, each file takes only what applies to it."""

    format: str | None = None
    columns: Sequence[str] = ()
    id_column: str | None = None
    track: int | None = None
    its: str | None = None
    elements: Sequence[str] = ()
    labels: Sequence[str] = ()
    in_folder: bool = False
    reviews: Sequence[ReviewFile] = ()

    def open(
        self, file: IO[bytes], name: str, limits: LimitSettings, source: str | None, targets: Sequence[str]
    ) -> tuple[Format, Document]:
        """Recognise a file's format. This blocks."""
        if self.track is not None and not self.in_folder:
            raise InputError(f"{name} is not a recording, so it has no sound track")
        document = Document(
            file=file,
            name=name,
            limits=limits,
            source=source,
            targets=tuple(targets),
            language=targets[0],
            columns=(self.columns,) if isinstance(self.columns, str) else tuple(self.columns),
            id_column=self.id_column,
            its=self.its,
            elements=tuple(self.elements),
            labels=tuple(self.labels),
        )
        return sniffing.detect_format(document, self.format, alone=not self.in_folder), document

    def refuse_sound(self, name: str) -> None:
        if self.format not in (None, "text") or ((self.columns or self.id_column) and not self.in_folder):
            lacking = "format" if self.format else "columns"
            raise InputError(f"{name} is not a document, so it has no {lacking}")
        if (self.its or self.elements) and not self.in_folder:
            raise InputError(f"{name} is not a document, and only XML takes rules or elements")


async def translate(
    plan: Plan,
    file: File,
    reading: Reading,
    output: Destination,
    on_segment: recordings.OnSegment | None = None,
    replacing: updates.Replacing = "guard",
    dubbing: Dubbing | None = None,
) -> Translation:
    is_update = replacing in ("update", "check")
    if is_update and output is None:
        raise InputError("--update and --check need the translated file; name it with -o")
    if is_update and plan.alternatives:
        raise InputError("an update has room for one translation, and gives no alternatives")
    paths, dubbing = updates.destinations(output, plan.targets, is_update=is_update), dubbing or Dubbing()
    is_dub = not reading.in_folder and dubbing.applies_to(next(map(extension_of, paths.values()), None))
    if is_dub and (is_update or plan.alternatives):
        raise InputError("a dub is made whole and has one wording, so it takes no --update or --alternatives")
    with closing(InputFile(file, track=reading.track)) as given:
        if (whole := await given.document()) is None:
            if is_update:
                raise updates.unsuited(given.name, "no document")
            reading.refuse_sound(given.name)
            if plan.alternatives:
                raise InputError(f"{given.name} is a recording, and only text has alternatives")
            if is_dub:
                return await dubs.of_recording(plan, given, dubbing, paths, on_segment)
            with writing(output, plan.targets, ("speech", "subtitles", "text"), given.path) as outputs:
                heard, results = await recordings.listen(plan, given, outputs, on_segment)
            return Translation(source=heard.source, transcript=heard.transcript, translations=tuple(results))
        if plan.speakers and not reading.in_folder and dubbing.recording is None:
            raise InputError(f"{given.name} is not a recording, so it has no speakers to tell apart")
        on_thread = plan.engines.threads.bulk
        own_reading = reading if dubbing.recording is None else replace(reading, track=None)
        found, document = await on_thread(
            partial(own_reading.open, whole, given.name, plan.limits, plan.source, plan.targets)
        )
        if is_dub:
            return await dubs.of_subtitles(plan, given, (found, document), dubbing, paths, on_segment)
        if is_update:
            return await updates.update(plan, found, document, paths, given.path, check=replacing == "check")
        own = rendering.extensions(found, given.name)
        guard = OutputGuard.of(found, document, paths, overwrite=replacing == "overwrite")
        with writing(paths, plan.targets, ("speech", "text"), given.path, own) as outputs:
            await on_thread(guard.require_untouched)
            results = await documents.translate(plan, found, document, outputs, reading.reviews)
            await on_thread(guard.require_unchanged)
        await on_thread(guard.record)
    return Translation(source=results[0].source, transcript=None, translations=tuple(results))
