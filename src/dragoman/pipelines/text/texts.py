"""Translating texts: each is cut into sentences, and the sentences of all of them share batches."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import Any

from dragoman.engines.lanes import Engine
from dragoman.errors import DragomanError, GraphError, InputError, explained, problem_of
from dragoman.flow import Closed, Message, Urgency, run
from dragoman.flow.service import kind
from dragoman.pipelines.plans import graphs
from dragoman.pipelines.plans.profiles import Plan
from dragoman.pipelines.results import Provenance, Result
from dragoman.text import sentences
from dragoman.text.detect import detect
from dragoman.text.sentences import Layout

# A request is bulk work if it has more characters than this, in itself or in all targets, or more items.
_SMALL, _SMALL_IN_ALL, _FEW_ITEMS = 2000, 8000, 500
# Bulk texts are prepared this many characters at a time, so that callers take turns and can be cancelled.
_SLICE = 10_000

Attempted = tuple[Result, DragomanError | None]


class Withheld(InputError):
    """A router sent it nowhere, or a service had nothing to say."""

    code = "no_result"


@dataclass(slots=True)
class _Item:
    """One text on its way into one target."""

    sentences: dict[int, Message[str]] = field(default_factory=dict)
    error: DragomanError | None = None


@dataclass(slots=True)
class _Text:
    id: str | int | None
    source: str | None
    layout: Layout
    items: dict[str, _Item]


def is_bulk(texts: Sequence[str], targets: int) -> bool:
    characters = sum(map(len, texts))
    return characters > _SMALL or characters * targets > _SMALL_IN_ALL or len(texts) * targets > _FEW_ITEMS


async def translate_texts(
    plan: Plan, texts: Sequence[tuple[str, str | int | None]], *, lone: bool = False, strict: bool = False
) -> list[Result]:
    """Results for texts with their ids, in their order and then in that of the targets.

    An item that fails fails alone, unless `strict`. A pair with no model raises if it was asked for, or was
    detected in a `lone` text.
    """
    bulk = is_bulk([text for text, _ in texts], len(plan.targets))
    progress = partial(plan.engines.report, "Translating") if bulk else None
    return [result for result, _ in await attempt(plan, texts, progress, bulk=bulk, lone=lone, strict=strict)]


async def attempt(
    plan: Plan,
    texts: Sequence[tuple[str, str | int | None]],
    progress: Callable[[int, int], None] | None,
    *,
    bulk: bool,
    lone: bool = False,
    strict: bool = False,
) -> list[Attempted]:
    """As `translate_texts`, in a given lane, and with the error itself beside each result.

    `progress` may be told how many characters of how many are done.
    """
    prepared: list[_Text] = []

    def prepare() -> None:
        size = 0
        while size < _SLICE and len(prepared) < len(texts):
            text, name = texts[len(prepared)]
            prepared.append(_prepare(text, name, plan))
            size += len(text)

    def finish() -> list[Attempted]:
        return [
            (_result(index, text, target), text.items[target].error)
            for index, text in enumerate(prepared)
            for target in plan.targets
        ]

    while len(prepared) < len(texts):
        if bulk:
            await plan.engines.threads.bulk(prepare)
        elif plan.source:
            prepare()
        else:
            await asyncio.to_thread(prepare)  # The first detection loads its models.
    await _find_routes(plan, prepared, raising=lone or plan.source is not None)
    by_targets: defaultdict[tuple[str, ...], list[_Text]] = defaultdict(list)
    for text in prepared:
        if reachable := tuple(target for target, item in text.items.items() if not item.error):
            by_targets[reachable].append(text)
    meta = {"urgency": Urgency.BULK if bulk else Urgency.REQUEST, "tenant": plan.tenant, "turn": plan.turn}
    for reachable, group in by_targets.items():
        if engine := plan.bare_engine:
            await _map(engine, group, meta, strict=strict)
        else:
            await _run(replace(plan, targets=reachable), group, meta, progress, strict=strict)
    return await plan.engines.threads.bulk(finish) if bulk else finish()


def _prepare(text: str, name: str | int | None, plan: Plan) -> _Text:
    source = plan.source
    if source is None and (detection := detect(text, plan.engines.offered)):
        source = detection.language
    layout = Layout(["", ""], [text]) if plan.takes_whole_texts else layout_of(text, plan, source)
    return _Text(name, source, layout, {target: _Item() for target in plan.targets})


def layout_of(text: str, plan: Plan, source: str | None, *, joining: bool = True) -> Layout:
    if not source:
        return Layout([text], [])
    whole = plan.lexicon.indivisible(text, source, plan.targets) if plan.lexicon else ()
    return sentences.split(text, source, joining=joining, whole=whole)


async def _find_routes(plan: Plan, texts: list[_Text], *, raising: bool) -> None:
    """Get the models before the work starts, and ask only once for those that cannot be had."""
    sources = dict.fromkeys(text.source for text in texts)
    failures = {source: await graphs.unreachable(plan, source, raising=raising) for source in sources}
    for text in texts:
        for target, item in text.items.items():
            item.error = failures[text.source].get(target)


async def _map(
    engine: Engine[str, Any], texts: list[_Text], meta: Mapping[str, Any], *, strict: bool
) -> None:
    """What a graph of one plain model would do, without laying it out for each sentence."""
    work = (
        (item, place, sentence)
        for text in texts
        for item in text.items.values()
        for place, sentence in enumerate(text.layout.sentences)
    )
    made = {"engine": (engine.name,)}
    while some := list(islice(work, graphs.TEXT_WINDOW)):
        answers = await engine.map([sentence for _, _, sentence in some], meta)
        for (item, place, _), answer in zip(some, answers, strict=True):
            if isinstance(answer, str):
                item.sentences[place] = Message(answer, made)
            elif isinstance(answer, Exception):
                item.error = explained(answer)
            else:
                item.error = GraphError(f"{engine.name} gives text, not {kind(type(answer))}")
            if strict and item.error:
                raise item.error


async def _run(
    plan: Plan,
    texts: list[_Text],
    meta: Mapping[str, Any],
    progress: Callable[[int, int], None] | None,
    *,
    strict: bool,
) -> None:
    # Longest first: each batch is of one length, and no worker is left alone with a slow one at the end.
    work = [(text, place) for text in texts for place in range(len(text.layout.sentences))]
    work.sort(key=lambda entry: -len(entry[0].layout.sentences[entry[1]]))
    done, total = (
        0,
        len(plan.targets) * sum(len(sentence) for text in texts for sentence in text.layout.sentences),
    )

    async def inputs() -> AsyncIterator[Message[str]]:
        for text, place in work:
            yield Message(
                text.layout.sentences[place], {**meta, "source": text.source, "language": text.source}
            )

    async def collect(event: Message[Any] | Closed) -> None:
        nonlocal done
        text, place = work[event.segment]
        item = text.items[event.node]
        if isinstance(event, Message):
            item.sentences[place] = event
            return
        if event.outcome != "done":
            item.error = explained(
                event.error or Withheld("the profile's graph gave no result for a sentence")
            )
            if strict:
                raise item.error
        done += len(text.layout.sentences[place])
        if progress and total:
            progress(done, total)

    await run(graphs.text_graph(plan), inputs(), collect)


def _result(index: int, text: _Text, target: str) -> Result:
    item = text.items[target]
    if item.error:
        return Result(
            index=index,
            id=text.id,
            source=text.source,
            target=target,
            text=None,
            engine="none",
            error=problem_of(item.error),
        )
    provenance = Provenance()
    for place, line in enumerate(_lines(text.layout)):
        provenance.note(item.sentences[place].meta, line)
    return Result(
        index=index,
        id=text.id,
        source=text.source,
        target=target,
        text=text.layout.fill((item.sentences[place].content for place in sorted(item.sentences)), target),
        engine=provenance.engine,
        warnings=provenance.warnings,
    )


def _lines(layout: Layout) -> list[str]:
    """Where each sentence is, for warnings. In a text of one line there is no need to say."""
    numbers = layout.lines() if len(layout.sentences) > 1 or layout.gaps[0] else [1] * len(layout.sentences)
    return [f"line {number}" if numbers[-1] > 1 else "" for number in numbers]
