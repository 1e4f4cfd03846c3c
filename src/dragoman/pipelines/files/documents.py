"""Listing a document's units, and translating it in this process. It may be of any size."""

import math
import pickle
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from itertools import chain
from tempfile import SpooledTemporaryFile

from dragoman.documents import extraction
from dragoman.documents.document import Document
from dragoman.documents.extraction import BareUnit
from dragoman.documents.formats import Format
from dragoman.documents.rendering import Rendering, Translations, conversion
from dragoman.documents.txt import Excerpt
from dragoman.errors import DragomanError, Problem
from dragoman.pipelines.io.outputs import OutputFile
from dragoman.pipelines.plans import graphs
from dragoman.pipelines.plans.profiles import Plan
from dragoman.pipelines.results import Result
from dragoman.pipelines.speech import speaking
from dragoman.pipelines.text import texts, units
from dragoman.pipelines.text.plain import Lane, Translated
from dragoman.text.markup import Marked

# A window has so many units or characters: enough for full batches of sentences of like length.
_UNITS, _CHARACTERS = 4000, 400_000
_IN_MEMORY = 4 << 20
# A warning is given with its place so many times, and then only counted.
_PLACES = 10


def read(
    found: Format, document: Document, offered: list[str]
) -> tuple[str | None, Iterator[list[BareUnit]]]:
    """A document's language, and its units a window at a time. Its warnings are whole at their end."""
    windows = _windows(extraction.units(found.walk, document))
    first = next(windows, [])
    source = document.source or document.declared or units.language_of(first, offered)
    return source, filter(None, chain([first], windows))


async def translate(
    plan: Plan, found: Format, document: Document, outputs: Mapping[str, OutputFile]
) -> list[Result]:
    """The whole file is read first, so that a fault at its end costs no translation."""
    on_thread = plan.engines.threads.bulk
    try:
        with SpooledTemporaryFile(_IN_MEMORY) as spool, ExitStack() as cleanup:
            source, windows = await on_thread(partial(read, found, document, plan.engines.offered))
            sizes = []
            while window := await on_thread(partial(next, windows, [])):
                await on_thread(partial(pickle.dump, window, spool))
                sizes.append(sum(len(unit.text) for unit in window))
            if sizes:
                await graphs.unreachable(
                    replace(plan, source=plan.source or document.declared), source, raising=True
                )
            plan = replace(plan, source=source)
            drafts = [
                _Draft(Translated(source, target), plan.alternatives, cleanup) for target in plan.targets
            ]
            spool.seek(0)
            for number, size in enumerate(sizes):
                window = await on_thread(partial(pickle.load, spool))
                lane = Lane(True, partial(_report, plan, sum(sizes[:number]), size, sum(sizes)), strict=True)
                translated = await texts.translate(plan, window, None, lane)
                for slot, draft in enumerate(drafts):
                    await on_thread(partial(draft.add, window, translated[slot :: len(drafts)]))
            return [await draft.write(plan, found, document, outputs) for draft in drafts]
    except OSError as error:
        raise DragomanError(f"cannot translate {document.name}: {error.strerror or error}") from None


class _Draft:
    """A document's translation into one target, before it is written."""

    def __init__(self, whole: Translated, alternatives: int, cleanup: ExitStack) -> None:
        self._whole, self._units = whole, 0
        self._translations = cleanup.enter_context(closing(Translations()))
        self._others = [cleanup.enter_context(closing(Translations())) for _ in range(alternatives)]
        self._warnings: Counter[Problem] = Counter()

    def add(self, window: Sequence[BareUnit], translated: Sequence[Translated]) -> None:
        for unit, each in zip(window, translated, strict=True):
            self._translations.add(self._units, extraction.encoded(unit), extraction.encoded(each.unit))
            for rank, other in enumerate(self._others):
                other.add(self._units, extraction.encoded(unit), extraction.encoded(each.alternative(rank)))
            self._units += 1
            self._whole.provenance.add(each.provenance, warnings=False)
            warnings = each.provenance.warnings
            self._warnings.update(warnings)
            place = "" if isinstance(unit, Excerpt) else unit.id or f"text {self._units}"
            self._whole.provenance.warn((w for w in warnings if self._warnings[w] <= _PLACES), place)

    async def write(
        self, plan: Plan, found: Format, document: Document, outputs: Mapping[str, OutputFile]
    ) -> Result:
        """The result's text is the file itself, or the bare text of one that is not text."""
        on_thread, whole = plan.engines.threads.bulk, self._whole
        output = outputs.get(whole.target)
        spoken = output is not None and output.kind == "speech"
        if spoken or (found.has("zip") and not output):
            into = conversion(found, "", "txt")
        else:
            into = conversion(found, document.name, output.extension) if output else None
        written = replace(document, language=whole.target)
        longest = (
            plan.limits.job if output and not spoken else math.inf
        )  # A larger file is not held in memory.

        async def rendered(translations: Translations, to: OutputFile | None) -> tuple[str | None, Rendering]:
            with SpooledTemporaryFile(_IN_MEMORY) as file, SpooledTemporaryFile(_IN_MEMORY) as second:
                bare = second if found.has("zip") and not into else None
                rendering = await on_thread(
                    partial(Rendering, found, replace(written, output=file), into, bare)
                )
                while await on_thread(partial(rendering.step, translations)) is not None:
                    pass
                await on_thread(rendering.finish)
                if to:
                    file.seek(0)
                    await on_thread(partial(to.copy, file))
                if file.tell() > longest:
                    return None, rendering
                (readable := bare or file).seek(0)
                return await on_thread(lambda: readable.read().decode("utf-8-sig")), rendering

        whole.text, rendering = await rendered(self._translations, None if spoken else output)
        if self._others:
            others = [(await rendered(each, None))[0] for each in self._others if whole.text]
            whole.alternatives = [Marked(text) for text in others if text]
        if output and spoken:
            await speaking.speak(plan, whole.text or "", whole.target, output.add_speech)
        for warning, count in self._warnings.items():
            if count > _PLACES:
                whole.provenance.warn([warning], f"{count - _PLACES:,} more texts")
        of_file = dict.fromkeys([*document.warnings, *rendering.warnings])
        return replace(whole.result(), warnings=(*of_file, *whole.provenance.warnings))


def _windows(found: Iterator[BareUnit]) -> Iterator[list[BareUnit]]:
    window, size = [], 0
    for unit in found:
        window.append(unit)
        if (size := size + len(unit.text)) > _CHARACTERS or len(window) == _UNITS:
            yield window
            window, size = [], 0
    yield window


def _report(plan: Plan, before: int, size: int, total: int, done: int, of: int) -> None:
    plan.engines.report("Translating", before + size * done // of, total)
