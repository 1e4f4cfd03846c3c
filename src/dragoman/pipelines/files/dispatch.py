"""Translating one file, whatever is in it."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import IO

from dragoman.documents import formats, rendering, sniffing
from dragoman.documents.document import Document
from dragoman.errors import InputError
from dragoman.pipelines.files import documents
from dragoman.pipelines.io.inputs import File, InputFile
from dragoman.pipelines.io.outputs import Destination, speaks, writing
from dragoman.pipelines.plans.profiles import Plan
from dragoman.pipelines.results import Translation
from dragoman.pipelines.speech import recordings, speaking
from dragoman.pipelines.text import texts
from dragoman.settings import LimitSettings


@dataclass(frozen=True, slots=True)
class Reading:
    """What a caller may say about a document. `in_folder`, the columns are for those files that have any."""

    format: str | None = None
    columns: Sequence[str] = ()
    id_column: str | None = None
    in_folder: bool = False

    def open(
        self, file: IO[bytes], name: str, limits: LimitSettings, source: str | None, targets: Sequence[str]
    ) -> Document:
        columns = (self.columns,) if isinstance(self.columns, str) else tuple(self.columns)
        return Document(
            file=file,
            name=name,
            limits=limits,
            source=source,
            targets=tuple(targets),
            language=targets[0],
            columns=columns,
            id_column=self.id_column,
        )

    def refuse_sound(self, name: str) -> None:
        if self.format not in (None, "text") or ((self.columns or self.id_column) and not self.in_folder):
            raise InputError(
                f"{name} is not a document, so it has no {'format' if self.format else 'columns'}"
            )


async def translate(
    plan: Plan,
    file: File,
    reading: Reading,
    output: Destination,
    on_segment: recordings.OnSegment | None = None,
) -> Translation:
    with closing(InputFile(file)) as given:
        if (whole := await given.document()) is None:
            reading.refuse_sound(given.name)
            with writing(output, plan.targets, ("speech", "subtitles", "text"), given.path) as outputs:
                heard, results = await recordings.listen(plan, given, outputs, on_segment)
            return Translation(source=heard.source, transcript=heard.transcript, translations=tuple(results))
        document = reading.open(whole, given.name, plan.limits, plan.source, plan.targets)
        found = await plan.engines.threads.bulk(
            partial(sniffing.recognise, document, reading.format, alone=not reading.in_folder)
        )
        own = rendering.extensions(found, given.name)
        with writing(output, plan.targets, ("speech", "text"), given.path, own) as outputs:
            if found is not formats.TEXT:
                results = await documents.translate(plan, found, document, outputs)
            else:
                text = await plan.engines.threads.bulk(document.text)
                results = await texts.translate_texts(plan, [(text, None)], lone=True, strict=True)
                results = [replace(each, warnings=(*document.warnings, *each.warnings)) for each in results]
                for (language, written), result in zip(outputs.items(), results, strict=False):
                    written.set_text(result.text or "")
                    if speaks(outputs):
                        await speaking.speak(plan, result.text or "", language, written.add_speech)
    return Translation(source=results[0].source, transcript=None, translations=tuple(results))
