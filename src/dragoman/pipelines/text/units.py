"""Translating a document's units. Sentences go as plain text, and then the phrases of unplaced marks."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

import regex

from dragoman.documents.extraction import BareUnit
from dragoman.errors import DragomanError
from dragoman.flow import together
from dragoman.pipelines.plans.lexicon_nodes import MEMORY
from dragoman.pipelines.plans.profiles import Plan
from dragoman.pipelines.results import Provenance, Result
from dragoman.pipelines.text import texts
from dragoman.pipelines.text.texts import Attempted
from dragoman.text.alignment.projection import GUESSED, Projection
from dragoman.text.detect import detect
from dragoman.text.markup import TOKEN, Marked
from dragoman.text.sentences import Layout

T = TypeVar("T")
U = TypeVar("U")

# Characters that are enough to tell a document's language by.
SAMPLE = 20_000
# Seconds of work on units, after which other bulk work has its turn.
_TURN = 0.05
# A line break in mid-sentence, as in a title.
_SOFT_BREAK = regex.compile(r"(?<=\p{Lu}[^\n.!?:]{0,200} [^\n ]{0,40}[\p{L},])\n(?=\p{Ll})")


class TranslatedUnit(NamedTuple):
    """One unit in one target. The result has its bare text."""

    result: Result
    translation: BareUnit | None
    error: DragomanError | None


def language_of(units: Iterable[BareUnit], offered: list[str]) -> str | None:
    """A document has one language, which a unit may be too short to show."""
    sample, size = [], 0
    for unit in units:
        sample.append(unit.text[:SAMPLE])
        if (size := size + len(unit.text)) > SAMPLE:
            break
    found = detect(TOKEN.sub(" ", "\n".join(sample)), offered)
    return found.language if found else None


async def attempt(
    plan: Plan, units: Sequence[BareUnit], progress: Callable[[int, int], None] | None, *, bulk: bool
) -> list[TranslatedUnit]:
    """In the order of the units, and then of the targets. A unit fails if any of its sentences does."""

    async def each(work: Callable[[T], U], items: Sequence[T]) -> list[U]:
        made: list[U] = []

        def some() -> None:
            until = time.monotonic() + _TURN
            while len(made) < len(items) and time.monotonic() < until:
                made.append(work(items[len(made)]))

        while len(made) < len(items):
            await plan.engines.threads.in_lane(some, bulk=bulk)
        return made

    async def said(
        plan: Plan, wanted: Iterable[str], progress: Callable[[int, int], None] | None
    ) -> list[dict[str, Attempted]]:
        unique = list(dict.fromkeys(wanted))
        found = await texts.attempt(plan, [(text, None) for text in unique], progress, bulk=bulk)
        step = len(plan.targets)
        return [dict(zip(unique, found[slot::step], strict=True)) for slot in range(step)]

    async def into(target: str, known: Mapping[str, Attempted]) -> list[TranslatedUnit]:
        drafts = await each(lambda unit: _Draft(unit, target, known), tagged)
        phrases = [phrase for draft in drafts for phrase in draft.questions if phrase not in known]
        [answers] = await said(replace(plan, targets=(target,)), phrases, None) if phrases else [{}]
        answers.update(known)
        finished = iter(await each(lambda draft: draft.finish(answers), drafts))
        return [next(finished) if _is_tagged(unit) else _plain(*known[unit.text]) for unit in units]

    tagged = await each(partial(_Tagged, plan), [unit for unit in units if _is_tagged(unit)])
    wanted = [unit.text for unit in units if not _is_tagged(unit)]
    wanted += (sentence for unit in tagged if unit.needs_model for sentence in unit.layout.sentences)
    by_target = await together(map(into, plan.targets, await said(plan, wanted, progress)))
    return [done for row in zip(*by_target, strict=True) for done in row]


def _is_tagged(unit: BareUnit) -> bool:
    return bool(unit.marks or unit.kept or ("\n" in unit.text and _SOFT_BREAK.search(unit.text)))


def _plain(result: Result, error: DragomanError | None) -> TranslatedUnit:
    return TranslatedUnit(result, None if error else Marked(result.text or ""), error)


class _Tagged:
    """A unit with marks, tokens or soft breaks. A memory is asked with placeholders as they read."""

    def __init__(self, plan: Plan, unit: BareUnit) -> None:
        self.breaks = [found.start() for found in _SOFT_BREAK.finditer(unit.text)]
        self.unit, self.source = replace(unit, text=_SOFT_BREAK.sub(" ", unit.text)), plan.source
        self.layout = texts.layout_of(self.unit.text, plan, plan.source, joining=False)
        self.recalled: dict[str, str | None] = dict.fromkeys(plan.targets)
        for target in plan.targets:
            if unit.kept and plan.lexicon and (text := plan.lexicon.recall(unit.plain, plan.source, target)):
                self.recalled[target] = unit.tokenised(text)
        self.needs_model = not all(self.recalled.values())


class _Draft:
    """A unit in one target, whose sentences have been translated and whose marks are still to be placed."""

    def __init__(self, tagged: _Tagged, target: str, known: Mapping[str, Attempted]) -> None:
        unit, layout = tagged.unit, tagged.layout
        self._blank = Result(source=tagged.source, target=target, text=None, engine="none")
        if text := tagged.recalled[target]:
            layout = Layout(["", ""], [unit.text])
            self._said: list[Attempted] = [(replace(self._blank, text=text, engine=MEMORY), None)]
        else:
            self._said = [known[sentence] for sentence in layout.sentences]
        self._failed = next((each for each in self._said if each[1]), None)
        self._projection = Projection(
            unit, layout, [result.text or "" for result, _ in self._said], target, tagged.breaks
        )
        self.questions = [] if self._failed else sorted(self._projection.questions())

    def finish(self, known: Mapping[str, Attempted]) -> TranslatedUnit:
        if self._failed:
            return _plain(*self._failed)
        # A phrase that could not be translated only makes its mark harder to place.
        translation = self._projection.finish(
            {phrase: known[phrase][0].text or "" for phrase in self.questions}
        )
        provenance = Provenance()
        for result, _ in self._said:
            provenance.add(result)
        provenance.warn([GUESSED] * self._projection.guessed)
        result = replace(
            self._blank, text=translation.plain, engine=provenance.engine, warnings=provenance.warnings
        )
        return TranslatedUnit(result, translation, None)
