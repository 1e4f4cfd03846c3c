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

from dragoman import system
from dragoman.documents import extraction
from dragoman.documents.document import Document
from dragoman.documents.extraction import BareUnit
from dragoman.documents.formats import Format
from dragoman.documents.rendering import Rendering, Translations, conversion
from dragoman.documents.review.reading import ReviewFile, ReviewMatcher
from dragoman.documents.review.writing import ReviewSegment, ReviewWriter
from dragoman.documents.txt import Excerpt
from dragoman.errors import DragomanError, Problem
from dragoman.pipelines.files import reviews
from dragoman.pipelines.io.outputs import OutputFile
from dragoman.pipelines.plans import graphs
from dragoman.pipelines.plans.profiles import Plan
from dragoman.pipelines.results import REVIEWED, Result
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
    plan: Plan,
    found: Format,
    document: Document,
    outputs: Mapping[str, OutputFile],
    returned: Sequence[ReviewFile] = (),
) -> list[Result]:
    """The whole file is read first, so that a fault at its end costs no translation.

    A unit that one of the `returned` review files has does not go to the translator.
    """
    on_thread = plan.engines.threads.bulk
    matchers = {
        target: [ReviewMatcher(each, found, target) for each in reviews.for_target(returned, target)]
        for target in plan.targets
    }
    try:
        with SpooledTemporaryFile(_IN_MEMORY) as spool, ExitStack() as cleanup:
            for target, output in outputs.items():
                if output.kind != "speech" and not conversion(found, document.name, output.extension):
                    await on_thread(partial(found.check_writable, target))
            if found.has("isolated") and system.POSIX:
                from dragoman.pipelines.io.isolation import IsolatedReader

                found = await on_thread(cleanup.enter_context(closing(IsolatedReader(found, document))).start)
            source, windows = await on_thread(partial(read, found, document, plan.engines.offered))
            sizes = []
            while window := await on_thread(partial(next, windows, [])):
                await on_thread(partial(pickle.dump, window, spool))
                sizes.append(sum(len(unit.text) for unit in window))
                for matcher in chain(*matchers.values()):
                    await on_thread(partial(matcher.survey, window))
            if sizes and not returned:
                await graphs.unreachable(
                    replace(plan, source=plan.source or document.declared), source, raising=True
                )
            plan = replace(plan, source=source)
            drafts = [
                _ReviewDraft(Translated(source, target), document.name, cleanup)
                if target in outputs
                and conversion(found, document.name, outputs[target].extension) == "xliff"
                else _Draft(Translated(source, target), plan.alternatives, cleanup)
                for target in plan.targets
            ]
            spool.seek(0)
            for number, size in enumerate(sizes):
                window = await on_thread(partial(pickle.load, spool))
                lane = Lane(True, partial(_report, plan, sum(sizes[:number]), size, sum(sizes)), strict=True)
                for draft, own in zip(drafts, await _by_target(plan, window, matchers, lane), strict=True):
                    await on_thread(partial(draft.add, window, own))
            for draft, own_matchers in zip(drafts, matchers.values(), strict=True):
                draft.whole.provenance.warn(chain(*(matcher.warnings() for matcher in own_matchers)))
            return [await draft.write(plan, found, document, outputs) for draft in drafts]
    except OSError as error:
        raise DragomanError(f"cannot translate {document.name}: {error.strerror or error}") from None


async def _by_target(
    plan: Plan, window: Sequence[BareUnit], matchers: Mapping[str, Sequence[ReviewMatcher]], lane: Lane
) -> list[list[Translated]]:
    """The units' translations in each target: from the first review that has them, or else made now."""

    def returned(target: str) -> dict[int, Translated]:
        return {
            place: reviews.as_translated(found, plan.source, target)
            for matcher in reversed(matchers[target])
            for place, unit in enumerate(window)
            if (found := matcher.translation_of(unit))
        }

    known = await plan.engines.threads.bulk(lambda: list(map(returned, plan.targets)))
    lacking = [place for place in range(len(window)) if not all(place in each for each in known)]
    made = await texts.translate(plan, [window[place] for place in lacking], None, lane) if lacking else []
    wholes = [
        dict(zip(lacking, made[slot :: len(known)], strict=True)) | own for slot, own in enumerate(known)
    ]
    return [[whole[place] for place in range(len(window))] for whole in wholes]


class _Draft:
    """A document's translation into one target, before it is written."""

    def __init__(self, whole: Translated, alternatives: int, cleanup: ExitStack) -> None:
        self.whole, self._units = whole, 0
        self._translations = cleanup.enter_context(closing(Translations()))
        self._others = [cleanup.enter_context(closing(Translations())) for _ in range(alternatives)]
        self._warnings: Counter[Problem] = Counter()

    def add(self, window: Sequence[BareUnit], translated: Sequence[Translated]) -> None:
        for unit, each in zip(window, translated, strict=True):
            self._keep(unit, each)
            self._units += 1
            self.whole.provenance.add(each.provenance, warnings=False)
            warnings = each.provenance.warnings
            self._warnings.update(warnings)
            place = "" if isinstance(unit, Excerpt) else unit.id or f"text {self._units}"
            self.whole.provenance.warn((w for w in warnings if self._warnings[w] <= _PLACES), place)

    async def write(
        self, plan: Plan, found: Format, document: Document, outputs: Mapping[str, OutputFile]
    ) -> Result:
        of_writing = await self._write(plan, found, document, outputs)
        for warning, count in self._warnings.items():
            if count > _PLACES:
                self.whole.provenance.warn([warning], f"{count - _PLACES:,} more texts")
        of_file = dict.fromkeys([*document.warnings, *of_writing])
        return replace(self.whole.result(), warnings=(*of_file, *self.whole.provenance.warnings))

    def _keep(self, unit: BareUnit, translated: Translated) -> None:
        original = extraction.encoded(unit)
        self._translations.add(self._units, original, extraction.encoded(translated.unit))
        for rank, other in enumerate(self._others):
            other.add(self._units, original, extraction.encoded(translated.alternative(rank)))

    async def _write(
        self, plan: Plan, found: Format, document: Document, outputs: Mapping[str, OutputFile]
    ) -> list[Problem]:
        """The result's text is the file itself, or the bare text of one that is not text."""
        on_thread, whole = plan.engines.threads.bulk, self.whole
        output = outputs.get(whole.target)
        spoken = output is not None and output.kind == "speech"
        if spoken or (found.has("binary") and not output):
            into = conversion(found, "", "txt")
        else:
            into = conversion(found, document.name, output.extension) if output else None
        written = replace(document, language=whole.target)
        longest = (
            plan.limits.job if output and not spoken else math.inf
        )  # A larger file is not held in memory.

        async def rendered(translations: Translations, to: OutputFile | None) -> tuple[str | None, Rendering]:
            with SpooledTemporaryFile(_IN_MEMORY) as file, SpooledTemporaryFile(_IN_MEMORY) as second:
                bare = second if found.has("binary") and found.writes(into) else None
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
        return rendering.warnings


class _ReviewDraft(_Draft):
    """A translation that goes out as a review file, which is then the result's text."""

    def __init__(self, whole: Translated, name: str, cleanup: ExitStack) -> None:
        super().__init__(whole, 0, cleanup)
        self._file = cleanup.enter_context(SpooledTemporaryFile(_IN_MEMORY))  # noqa: SIM115
        self._writer = ReviewWriter(self._file, name, whole.source, whole.target)

    def _keep(self, unit: BareUnit, translated: Translated) -> None:
        provenance = translated.provenance
        segment = ReviewSegment(
            source=unit,
            translation=translated.unit,
            engine=provenance.engine,
            is_reviewed=provenance.engine == REVIEWED,
            confidence=provenance.confidence,
            match=provenance.match,
            warnings=provenance.warnings,
            alternatives=translated.alternatives or (),
        )
        self._writer.add(segment)

    async def _write(
        self, plan: Plan, found: Format, document: Document, outputs: Mapping[str, OutputFile]
    ) -> list[Problem]:
        def write() -> None:
            self._writer.finish()
            self._file.seek(0)
            outputs[self.whole.target].copy(self._file)
            if self._file.tell() <= plan.limits.job:
                self._file.seek(0)
                self.whole.text = self._file.read().decode()

        await plan.engines.threads.bulk(write)
        return []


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
