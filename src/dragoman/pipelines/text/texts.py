"""The one way in for whatever is written: plain texts, texts with markup, and a document's units."""

import io
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice, product
from typing import cast

from dragoman.documents import extraction, html
from dragoman.documents.document import Document, Walk
from dragoman.documents.extraction import BareUnit
from dragoman.errors import DragomanError, InputError
from dragoman.pipelines.plans.profiles import Plan
from dragoman.pipelines.results import Result
from dragoman.pipelines.text import plain, units
from dragoman.pipelines.text.plain import Lane, PlainText, Translated
from dragoman.text.markup import Marked

# A request is bulk work if it has more characters than this, in itself or in all targets, or more items or
# tags in all targets. Each alternative counts them once more.
_SMALL, _SMALL_IN_ALL, _FEW_ITEMS, _FEW_TAGS = 2000, 8000, 500, 120

Markup = Callable[[Document, str], Walk[str]]
# "text" or "html", or how to read some other markup.
Form = str | Markup | None


def is_bulk(texts: Sequence[str], targets: int, form: Form = None, effort: int = 1) -> bool:
    characters, items = effort * sum(map(len, texts)), effort * len(texts) * targets
    if characters > _SMALL or characters * targets > _SMALL_IN_ALL or items > _FEW_ITEMS:
        return True
    return (
        form not in (None, "text") and sum(text.count("<") for text in texts) * targets * effort > _FEW_TAGS
    )


def lane_for(plan: Plan, texts: Sequence[str], form: Form, *, strict: bool) -> Lane:
    """A request's lane, by its size. Bulk work reports its progress."""
    bulk = is_bulk(texts, len(plan.targets), form, plan.effort)
    return Lane(bulk, partial(plan.engines.report, "Translating") if bulk else None, strict)


async def translate(
    plan: Plan, texts: Sequence[str] | Sequence[BareUnit], form: Form, lane: Lane
) -> list[Translated]:
    """Translate strings in a `form`, or units, in their order and then in that of the targets.

    Their sentences share batches. A text that fails fails alone, unless the lane is strict.
    """
    if texts and not isinstance(texts[0], str):
        return await units.translate(plan, cast(Sequence[BareUnit], texts), lane)
    strings = cast(Sequence[str], texts)
    if form in (None, "text"):
        context = plan.context_of()
        return await plain.translate(plan, [PlainText(text, 0, context) for text in strings], lane)
    if isinstance(form, str) and form != "html":
        raise InputError('format must be "text" or "html"')
    return await _translate_pages(plan, strings, form if callable(form) else html.page, lane)


def results(plan: Plan, translated: Sequence[Translated], ids: Sequence[str | int | None]) -> list[Result]:
    """What `translate` gave, numbered and named after its texts."""
    step = len(plan.targets)
    return [each.result(number // step, ids[number // step]) for number, each in enumerate(translated)]


class _Page:
    """A text with markup, as a small document. Its language is detected as a whole."""

    def __init__(self, plan: Plan, markup: Markup, text: str) -> None:
        self._text, self._markup = text, markup
        self._wants_alternatives = plan.alternatives > 0
        self._document = Document(file=io.BytesIO(), name="the text", limits=plan.limits)
        self.units: list[BareUnit] = []
        self.translated: list[Translated] = []
        self.refusals: dict[str, DragomanError] = {}  # By target.
        try:
            self.units = list(extraction.units(self._walk, self._document))
        except InputError as error:
            self.refusals = dict.fromkeys(plan.targets, error)
        self.source = plan.source or units.language_of(self.units, plan.engines.offered)

    def written(self, target: str) -> Translated:
        """It fails if any of its units did."""
        own = [each for each in self.translated if each.target == target]
        if error := self.refusals.get(target) or next((each.error for each in own if each.error), None):
            return Translated(self.source, target, error=error, refused=target in self.refusals)
        page = Translated(self.source, target, self._with([each.unit for each in own], target))
        for each in own:
            page.provenance.add(each.provenance)
        if self._wants_alternatives:
            ranks = range(max((len(each.alternatives or ()) for each in own), default=0))
            pages = (self._with([each.alternative(rank) for each in own], target) for rank in ranks)
            page.alternatives = list(map(Marked, pages))
        return page

    def _with(self, translations: Sequence[BareUnit], target: str) -> str:
        output = io.BytesIO()
        writer = extraction.Writer(self._walk, replace(self._document, language=target, output=output))
        for each in translations:
            writer.add(each)
        return output.getvalue().decode()

    def _walk(self, document: Document) -> Walk[None]:
        document.write((yield from self._markup(document, self._text)))


async def _translate_pages(plan: Plan, texts: Sequence[str], markup: Markup, lane: Lane) -> list[Translated]:
    pages = await lane.map(plan, partial(_Page, plan, markup), texts)
    by_source: defaultdict[str | None, list[_Page]] = defaultdict(list)
    for page in pages:
        if page.refusals and lane.strict:
            raise page.refusals[plan.targets[0]]
        by_source[page.source].append(page)
    for source, group in by_source.items():
        refusals = await plain.unreachable(plan, source, lane)
        reachable = tuple(target for target in plan.targets if target not in refusals)
        every = [unit for page in group for unit in page.units]
        narrowed = replace(plan, source=source, targets=reachable)
        translated = iter(await units.translate(narrowed, every, lane) if reachable else ())
        for page in group:
            page.refusals |= refusals
            page.translated = list(islice(translated, len(page.units) * len(reachable)))
    return await lane.map(plan, lambda pair: pair[0].written(pair[1]), list(product(pages, plan.targets)))
