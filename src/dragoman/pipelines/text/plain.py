"""Translating plain texts: each is cut into sentences, and the sentences of all of them share batches."""

from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice, product
from typing import Any, NamedTuple, TypeVar

from dragoman.documents.extraction import BareUnit
from dragoman.engines.runtime.lanes import Engine
from dragoman.errors import DragomanError, InputError, TooLarge, explained, problem_of
from dragoman.flow import Closed, Message, Urgency, run
from dragoman.pipelines.plans import graphs
from dragoman.pipelines.plans.profiles import Plan
from dragoman.pipelines.results import Provenance, Result
from dragoman.text import sentences
from dragoman.text.details import Details, Wanted, assembled, details_in
from dragoman.text.detect import detect
from dragoman.text.lexicons.lexicon import check_growth
from dragoman.text.markup import Marked
from dragoman.text.sentences import Layout

T = TypeVar("T")
U = TypeVar("U")


class PlainText(NamedTuple):
    """A text, the number of its first line if it is part of a longer one, and its `Plan.context_of`."""

    text: str
    line: int = 0
    context: str | None = None


@dataclass(frozen=True, slots=True)
class Lane:
    """How a translation runs: as `bulk` work, or for a caller who waits.

    `progress` is told how many characters of how many are done. If `strict`, the first failure raises.
    """

    bulk: bool
    progress: Callable[[int, int], None] | None = None
    strict: bool = False

    async def map(self, plan: Plan, work: Callable[[T], U], items: Sequence[T]) -> list[U]:
        """Do blocking work on each item, on this lane's thread."""
        made: list[U] = []
        await plan.engines.threads.each(lambda item: made.append(work(item)), items, bulk=self.bulk)
        return made


@dataclass(slots=True)
class Translated:
    """What became of one text in one target: its `text`, or an `error`.

    `marked` is the translation with its marks and tokens, if the original had any. A text is `refused` if it
    failed before any work: it could not be read, or there is no model for its language. `alternatives`
    are None unless some are wanted, and so are a plain text's `details` unless those or links are.
    """

    source: str | None
    target: str
    text: str | None = None
    error: DragomanError | None = None
    refused: bool = False
    marked: BareUnit | None = None
    provenance: Provenance = field(default_factory=Provenance)
    alternatives: list[BareUnit] | None = None
    details: Details | None = None

    @property
    def unit(self) -> BareUnit:
        return self.marked or Marked(self.text or "")

    def alternative(self, rank: int) -> BareUnit:
        """Its part in an alternative of a whole. If it has no more of its own, that is the translation."""
        others = self.alternatives or ()
        return others[rank] if rank < len(others) else self.unit

    def result(self, index: int = 0, name: str | int | None = None) -> Result:
        others = dict.fromkeys(each.plain for each in self.alternatives or ())
        others.pop(self.text or "", None)
        return Result(
            index=index,
            id=name,
            source=self.source,
            target=self.target,
            text=self.text,
            engine=self.provenance.engine,
            warnings=self.provenance.warnings,
            confidence=self.provenance.confidence,
            match=self.provenance.match,
            alternatives=None if self.alternatives is None else tuple(others),
            error=problem_of(self.error) if self.error else None,
        )


class Withheld(InputError):
    """A router sent a sentence nowhere, or a service had nothing to say."""

    code = "no_result"


@dataclass(slots=True)
class _Text:
    """A text on its way. `answers` are by target and the sentence's place, each with its metadata."""

    source: str | None
    layout: Layout
    given: PlainText
    targets: dict[str, Translated]
    answers: dict[tuple[str, int], tuple[str, Mapping[str, Any]]] = field(default_factory=dict)
    written: Counter[str] = field(default_factory=Counter)


async def translate(
    plan: Plan, texts: Sequence[PlainText], lane: Lane, *, links: bool = False
) -> list[Translated]:
    prepare = partial(_prepare, plan, plan.takes_whole_texts)
    if lane.bulk or plan.engines.threads.shared or not plan.source:  # The first detection loads its models.
        prepared = await lane.map(plan, prepare, texts)
    else:
        prepared = list(map(prepare, texts))
    by_source: defaultdict[str | None, list[_Text]] = defaultdict(list)
    for text in prepared:
        by_source[text.source].append(text)
    by_targets: defaultdict[tuple[str, ...], list[_Text]] = defaultdict(list)
    for source, group in by_source.items():
        refusals = await unreachable(plan, source, lane)
        for text, (target, error) in product(group, refusals.items()):
            text.targets[target] = Translated(source, target, error=error, refused=True)
        if reachable := tuple(target for target in plan.targets if target not in refusals):
            by_targets[reachable] += group
    meta = plan.meta_for_results(Urgency.BULK if lane.bulk else Urgency.REQUEST, links=links)
    for reachable, group in by_targets.items():
        if engine := plan.bare_engine:
            await _through_model(engine, group, meta, lane)
        else:
            await _through_graph(replace(plan, targets=reachable), group, meta, lane)
    finish = partial(_finish, Wanted(plan.alternatives, links))
    finished = await lane.map(plan, finish, prepared) if lane.bulk else map(finish, prepared)
    return [each for text in finished for each in text.targets.values()]


async def unreachable(plan: Plan, source: str | None, lane: Lane) -> dict[str, DragomanError]:
    """Get a language's models, and say by target why any cannot be had. A pair that was asked for raises."""
    return await graphs.unreachable(plan, source, raising=lane.strict or plan.source is not None)


def layout_of(text: str, plan: Plan, source: str | None, *, joining: bool = True) -> Layout:
    if not source:
        return Layout([text], [])
    try:
        whole = list(plan.lexicon.indivisible(text, source, plan.targets)) if plan.lexicon else []
    except TooLarge:
        return Layout(["", ""], [text])  # The lexicon's nodes find the same, and fail this text alone.
    return sentences.split(text, source, joining=joining, whole=whole)


def _prepare(plan: Plan, whole: bool, given: PlainText) -> _Text:
    text, source = given.text, plan.source
    if source is None and (detection := detect(text, plan.engines.offered)):
        source = detection.language
    layout = Layout(["", ""], [text]) if whole else layout_of(text, plan, source)
    return _Text(source, layout, given, {target: Translated(source, target) for target in plan.targets})


async def _through_model(
    engine: Engine[str, str], texts: list[_Text], meta: Mapping[str, Any], lane: Lane
) -> None:
    """What a graph of one plain model would do. Laying that out for each sentence costs many times more."""
    work = (
        (text, target, place, sentence)
        for text in texts
        for target in text.targets
        for place, sentence in enumerate(text.layout.sentences)
    )
    made = {"engine": (engine.name,)}
    while some := list(islice(work, graphs.TEXT_WINDOW)):
        answers = await engine.map([sentence for _, _, _, sentence in some], meta)
        for (text, target, place, _), answer in zip(some, answers, strict=True):
            if isinstance(answer, Exception):
                _fail(text.targets[target], answer, lane)
            else:
                text.answers[target, place] = answer, made


async def _through_graph(plan: Plan, texts: list[_Text], meta: Mapping[str, Any], lane: Lane) -> None:
    work = [(text, place, sentence) for text in texts for place, sentence in enumerate(text.layout.sentences)]
    # Longest first: each batch is of one length, and no worker is left alone with a slow one at the end.
    work.sort(key=lambda entry: -len(entry[2]))
    done, total = 0, len(plan.targets) * sum(len(sentence) for _, _, sentence in work)

    async def inputs() -> AsyncIterator[Message[str]]:
        for text, _, sentence in work:
            message = Message(sentence, {**meta, "source": text.source, "language": text.source})
            yield message.with_meta(memory_context=text.given.context) if text.given.context else message

    async def collect(event: Message[Any] | Closed) -> None:
        nonlocal done
        text, place, sentence = work[event.segment]
        if isinstance(event, Message):
            text.answers[event.node, place] = event.content, event.meta
            if plan.lexicon:
                _limit_growth(text, event.node, place, lane)
            return
        if event.outcome != "done":
            error = event.error or Withheld("the profile's graph gave no result for a sentence")
            _fail(text.targets[event.node], error, lane)
        done += len(sentence)
        if lane.progress and total:
            lane.progress(done, total)

    await run(graphs.text_graph(plan), inputs(), collect)


def _limit_growth(text: _Text, target: str, place: int, lane: Lane) -> None:
    """Each sentence has been held to the limit, and so is their sum."""
    text.written[target] += len(text.answers[target, place][0])
    try:
        check_growth(len(text.given.text), text.written[target])
    except TooLarge as error:
        del text.answers[target, place]
        _fail(text.targets[target], error, lane)


def _fail(translated: Translated, error: Exception, lane: Lane) -> None:
    translated.error = explained(error)
    if lane.strict:
        raise translated.error


def _finish(wanted: Wanted, text: _Text) -> _Text:
    """Put the sentences back into their layout."""
    lines = _lines(text.layout, text.given.line)
    for target, translated in text.targets.items():
        if not translated.error:
            contents = []
            for place, line in enumerate(lines):
                content, meta = text.answers[target, place]
                contents.append(content)
                translated.provenance.note(meta, line)
            translated.text = text.layout.fill(contents, target)
            if wanted.alternatives or wanted.links:
                parts = [_details(*text.answers[target, place]) for place in range(len(lines))]
                translated.details = whole = assembled(parts, partial(text.layout.fill, language=target))
                if wanted.alternatives:
                    translated.alternatives = [Marked(each.text) for each in whole.alternatives]
    return text


def _details(content: str, meta: Mapping[str, Any]) -> Details:
    """A translation that a later service has changed loses its alternatives, which lack that change."""
    details = details_in(meta) or Details(content)
    return details if details.text == content else Details(content, links=details.links)


def _lines(layout: Layout, first: int) -> list[str]:
    """Where each sentence is, for warnings. In a text of one line there is no need to say."""
    if first:
        return [f"line {first + number - 1}" for number in layout.lines()]
    if len(layout.sentences) == 1 and not layout.gaps[0]:
        return [""]
    numbers = layout.lines()
    return [f"line {number}" if numbers[-1] > 1 else "" for number in numbers]
