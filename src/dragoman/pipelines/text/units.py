"""Translating a document's units. No engine sees a tag.

The sentences go as plain text, and `Projection` puts the marks into their translation, and into each of its
alternatives.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import regex

from dragoman.documents.extraction import BareUnit
from dragoman.documents.txt import Excerpt
from dragoman.flow import together
from dragoman.pipelines.plans.profiles import Plan
from dragoman.pipelines.plans.term_tokens import MEMORY
from dragoman.pipelines.text import plain, recalling
from dragoman.pipelines.text.plain import Lane, PlainText, Translated
from dragoman.text.alignment.lifting import Lifted
from dragoman.text.alignment.projection import GUESSED, Projection
from dragoman.text.details import DETAILS, Details, by_rank
from dragoman.text.detect import detect
from dragoman.text.markup import TOKEN
from dragoman.text.sentences import Layout
from dragoman.text.spans import TYPED_NOTE

# A line break in mid-sentence, as in a title.
_SOFT_BREAK = regex.compile(r"(?<=\p{Lu}[^\n.!?:]{0,200} [^\n ]{0,40}[\p{L},])\n(?=\p{Ll})")

# What has been translated into one target.
_Known = Mapping[PlainText, Translated]


def language_of(units: Iterable[BareUnit], offered: list[str]) -> str | None:
    """Detect a document's one language, which a unit may be too short to show."""
    found = detect(TOKEN.sub(" ", "\n".join(unit.text for unit in units)), offered)
    return found.language if found else None


async def translate(plan: Plan, units: Sequence[BareUnit], lane: Lane) -> list[Translated]:
    """Equal texts are translated once for each known context. A unit fails if any of its sentences does."""

    async def into(target: str, known: _Known) -> list[Translated]:
        drafts = await lane.map(plan, lambda unit: _Draft(plan, unit, target, known), tagged)
        phrases = [each for draft in drafts for each in map(PlainText, draft.questions) if each not in known]
        if phrases:
            narrowed = replace(plan, targets=(target,), alternatives=0)
            [answers] = await _by_target(narrowed, phrases, Lane(lane.bulk))
            known = {**answers, **known}
        finished = iter(await lane.map(plan, lambda draft: draft.finish(known), drafts))
        done = [known[key] if key else next(finished) for key in keys]
        return await lane.map(plan, _with_approval, done) if plan.lexicon else done

    as_plain = partial(_as_plain, plan)
    keys = await lane.map(plan, as_plain, units) if plan.lexicon else list(map(as_plain, units))
    others = [unit for unit, key in zip(units, keys, strict=True) if not key]
    tagged = await lane.map(plan, partial(_Tagged, plan), others)
    wanted = [key for key in keys if key]
    wanted += (sentence for unit in tagged if unit.needs_model for sentence in unit.sentences)
    translated = await _by_target(
        plan, wanted, lane, links=any(each.unit.marks or each.breaks for each in tagged)
    )
    by_target = await together(map(into, plan.targets, translated))
    return [done for row in zip(*by_target, strict=True) for done in row]


async def _by_target(
    plan: Plan, texts: Iterable[PlainText], lane: Lane, *, links: bool = False
) -> list[_Known]:
    unique, step = list(dict.fromkeys(texts)), len(plan.targets)
    found = await plain.translate(plan, unique, lane, links=links)
    return [dict(zip(unique, found[slot::step], strict=True)) for slot in range(step)]


def _with_approval(done: Translated) -> Translated:
    """An exact match is a person's own translation, unless its markup had to be guessed."""
    made = done.provenance
    if done.error or made.engine != MEMORY or made.match != 100 or made.warnings:
        return done
    return replace(done, marked=replace(done.unit, is_approved=True))


def _as_plain(plan: Plan, unit: BareUnit) -> PlainText | None:
    """A unit's text, unless it has something that must be placed in its translation."""
    if isinstance(unit, Excerpt):
        return PlainText(unit.text, unit.line, plan.context_of(unit.id))
    has_break = "\n" in unit.text and _SOFT_BREAK.search(unit.text)
    if unit.marks or unit.kept or unit.access_key or has_break or TYPED_NOTE.search(unit.text):
        return None
    return None if _has_lines_in_memory(plan, unit) else PlainText(unit.text, 0, plan.context_of(unit.id))


def _has_lines_in_memory(plan: Plan, unit: BareUnit) -> bool:
    """Whether a person has broken the lines of its translation, which is then not to be wrapped again."""
    if not plan.lexicon or "\n" not in unit.text.strip():
        return False
    ask = partial(plan.lexicon.recall, unit.text, plan.source, context=plan.context_of(unit.id))
    return any("\n" in (ask(target) or "").strip() for target in plan.targets)


class _Tagged:
    """A unit with marks, tokens, soft breaks or an access key.

    By target, `whole` has a memory's translation with all its markup, and `recalled` one with only tokens.
    """

    def __init__(self, plan: Plan, unit: BareUnit) -> None:
        self.source = plan.source or language_of([unit], plan.engines.offered)
        context = plan.context_of(unit.id)
        self.whole: dict[str, BareUnit | None] = dict.fromkeys(plan.targets)
        has_markup = unit.marks or unit.kept or unit.access_key or _has_lines_in_memory(plan, unit)
        if plan.lexicon and plan.lexicon.memories and has_markup:
            for target in plan.targets:
                ask = partial(plan.lexicon.recall, source=self.source, target=target, context=context)
                self.whole[target] = recalling.recalled(unit, ask)
        unit = replace(unit, access_key="")
        self.lifted = Lifted(unit, self.source)
        unit = self.lifted.unit
        self.breaks = [found.start() for found in _SOFT_BREAK.finditer(unit.text)]
        self.unit = replace(unit, text=_SOFT_BREAK.sub(" ", unit.text))
        self.layout = plain.layout_of(self.unit.text, plan, self.source, joining=False)
        self.sentences = [PlainText(each, 0, context) for each in self.layout.sentences]
        self.recalled: dict[str, str | None] = dict.fromkeys(plan.targets)
        for target in plan.targets:
            if unit.kept and plan.lexicon and not self.whole[target]:
                text = plan.lexicon.recall(unit.plain, self.source, target, context)
                self.recalled[target] = text and replace(unit, is_singular=False).tokenised(text)
        self.needs_model = not all(self.whole[each] or self.recalled[each] for each in plan.targets)


class _Draft:
    """A unit in one target, whose sentences have been translated and whose marks are still to be placed."""

    def __init__(self, plan: Plan, tagged: _Tagged, target: str, known: _Known) -> None:
        self._done = Translated(tagged.source, target)
        self._wants_alternatives = plan.alternatives > 0
        self._whole = tagged.whole[target]
        if recalled := self._whole.text if self._whole else tagged.recalled[target]:
            layout, parts = Layout(["", ""], [tagged.unit.text]), [Details(recalled, confidence=1.0)]
            self._done.provenance.note({"engine": (MEMORY,), "similarity": 100, DETAILS: parts[0]})
        else:
            layout = tagged.layout
            answers = [known[sentence] for sentence in tagged.sentences]
            parts = [answer.details or Details(answer.text or "") for answer in answers]
            self._done.error = next((answer.error for answer in answers if answer.error), None)
            for answer in answers:
                self._done.provenance.add(answer.provenance)
        versions = [] if self._done.error or self._whole else [parts, *by_rank(parts)]
        self._versions = [_Version(tagged, layout, each, target) for each in versions]
        self.questions = sorted({phrase for each in self._versions for phrase in each.questions})

    def finish(self, known: _Known) -> Translated:
        if self._done.error:
            return self._done
        (marked, guessed), *others = (
            [(self._whole, False)] if self._whole else [each.finish(known) for each in self._versions]
        )
        self._done.text = marked.plain
        self._done.marked = marked if marked.marks or marked.kept or marked.access_key else None
        if guessed:
            self._done.provenance.warn([GUESSED])
        if self._wants_alternatives:  # None may need a warning that the result lacks.
            self._done.alternatives = [other for other, is_guess in others if guessed or not is_guess]
        return self._done


class _Version:
    """A unit's translation, or one of its alternatives."""

    def __init__(self, tagged: _Tagged, layout: Layout, parts: Sequence[Details], target: str) -> None:
        texts, links = [part.text for part in parts], [part.links for part in parts]
        self._projection = Projection(tagged.unit, layout, texts, target, tagged.breaks, links)
        self._lifted = tagged.lifted
        self.questions = self._projection.questions() | self._lifted.phrases

    def finish(self, known: _Known) -> tuple[BareUnit, bool]:
        """The text with its marks, and whether the place of any is a guess."""
        # A phrase that could not be translated only makes its mark harder to place.
        answers = {each: known[PlainText(each)].text or "" for each in self.questions}
        marked = self._lifted.restored(self._projection.finish(answers), answers)
        return marked, self._projection.guessed
