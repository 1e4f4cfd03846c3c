"""Texts with markup. Each is a small document, and the units of all of them share batches."""

import io
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice

from dragoman.documents import extraction, html
from dragoman.documents.document import Document, Walk
from dragoman.errors import DragomanError, InputError, problem_of
from dragoman.pipelines.plans import graphs
from dragoman.pipelines.plans.profiles import Plan
from dragoman.pipelines.results import Provenance, Result
from dragoman.pipelines.text import texts, units
from dragoman.pipelines.text.texts import Attempted

_FEW_TAGS = 120

Named = Sequence[tuple[str, str | int | None]]
Markup = Callable[[Document, str], Walk[str]]
# "text" or "html", or how to read some other markup.
Form = str | Markup | None


@dataclass(slots=True)
class _Page:
    text: str
    document: Document
    markup: Markup
    source: str | None = None
    found: list[extraction.BareUnit] = field(default_factory=list)
    done: list[units.TranslatedUnit] = field(default_factory=list)
    # By target.
    errors: dict[str, DragomanError] = field(default_factory=dict)

    def walk(self, document: Document) -> Walk[None]:
        document.write((yield from self.markup(document, self.text)))


def is_bulk(given: Named, targets: int, form: Form) -> bool:
    tags = sum(text.count("<") for text, _ in given) if form not in (None, "text") else 0
    return tags * targets > _FEW_TAGS or texts.is_bulk([text for text, _ in given], targets)


async def translate(
    plan: Plan, given: Named, form: Form, *, lone: bool, strict: bool = False
) -> list[Result]:
    """As `translate_texts`, in either format."""
    if form in (None, "text"):
        return await texts.translate_texts(plan, given, lone=lone, strict=strict)
    if isinstance(form, str) and form != "html":
        raise InputError('format must be "text" or "html"')
    bulk = is_bulk(given, len(plan.targets), form)
    done = await attempt(
        plan, given, None, bulk=bulk, lone=lone, markup=form if callable(form) else html.page
    )
    if strict and (error := next((error for _, error in done if error), None)):
        raise error
    return [result for result, _ in done]


async def attempt(
    plan: Plan,
    given: Named,
    progress: Callable[[int, int], None] | None,
    *,
    bulk: bool,
    lone: bool = False,
    markup: Markup = html.page,
) -> list[Attempted]:
    """As `texts.attempt`. A page's language is detected as a whole, and it fails if any of its units does."""
    aside = partial(plan.engines.threads.in_lane, bulk=bulk)
    pages = [await aside(partial(_read, text, plan, markup)) for text, _ in given]
    if lone and pages[0].errors:
        raise pages[0].errors[plan.targets[0]]
    by_source: defaultdict[str | None, list[_Page]] = defaultdict(list)
    for page in pages:
        by_source[page.source].append(page)
    for source, group in by_source.items():
        errors = await graphs.unreachable(plan, source, raising=lone or plan.source is not None)
        reachable = tuple(target for target in plan.targets if target not in errors)
        every = [unit for page in group for unit in page.found]
        narrowed = replace(plan, source=source, targets=reachable)
        done = iter(await units.attempt(narrowed, every, progress, bulk=bulk) if reachable else ())
        for page in group:
            page.errors |= errors
            page.done = list(islice(done, len(page.found) * len(reachable)))
    return [
        await aside(
            partial(
                _write,
                page,
                Result(index=index, id=name, source=page.source, target=target, text=None, engine="none"),
            )
        )
        for index, (page, (_, name)) in enumerate(zip(pages, given, strict=True))
        for target in plan.targets
    ]


def _read(text: str, plan: Plan, markup: Markup) -> _Page:
    page = _Page(text, Document(file=io.BytesIO(), name="the text", limits=plan.limits), markup, plan.source)
    try:
        page.found = list(extraction.units(page.walk, page.document))
    except InputError as error:
        page.errors = dict.fromkeys(plan.targets, error)
    page.source = plan.source or units.language_of(page.found, plan.engines.offered)
    return page


def _write(page: _Page, blank: Result) -> Attempted:
    target, output, provenance = blank.target or "", io.BytesIO(), Provenance()
    own = [done for done in page.done if done.result.target == target]
    if error := page.errors.get(target) or next((done.error for done in own if done.error), None):
        return replace(blank, error=problem_of(error)), error
    writer = extraction.Writer(page.walk, replace(page.document, language=target, output=output))
    for done in own:
        writer.add(done.translation)
        provenance.add(done.result)
    text = output.getvalue().decode()
    return replace(blank, text=text, engine=provenance.engine, warnings=provenance.warnings), None
