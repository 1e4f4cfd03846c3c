"""Translation that does not trust the model: mask, translate, check, and if need be try another way.

A text is split into sentences, and what a model would damage in each is masked. An answer that fails its
checks leads to the next of `_attempts`. The least harmful result is kept, with its warnings, and if none can
be used the original stays. The checks cannot see a fluent mistranslation, or the loss of a few words.

Alternatives come from a search of their own, so they change nothing else. One with any fault is left out.
"""

from collections.abc import AsyncGenerator, Callable, Iterable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol, TypeVar

import regex

from dragoman.errors import Problem
from dragoman.flow import together
from dragoman.text import punctuation, sentences, spans
from dragoman.text.alignment.lifting import Lifted
from dragoman.text.alignment.links import Links
from dragoman.text.alignment.projection import Projection
from dragoman.text.details import Details, assembled, by_rank, distinct
from dragoman.text.markup import TOKEN, Marked
from dragoman.text.numbers import separators
from dragoman.text.protection import checks, masks, number_check, references, spelling
from dragoman.text.sentences import Layout

T = TypeVar("T")

# Models are trained on shorter sentences than this, and start to leave things out beyond it.
LONGEST = 400
# A sentence no longer than this means nothing in halves.
_BRIEF = 40
# A long answer with less confidence than this is likely to be invented.
_UNSURE = 0.6
_SPACES = regex.compile(r"[^\S\xa0\u202f]+|[\x1c-\x1f]+")

UNTRANSLATED = Problem(
    "untranslated", "a passage was left as it was, because the model gave no usable translation"
)
PIECED = Problem("pieced", "a sentence was translated in pieces, and may read badly")
NUMBER = Problem("number_changed", "a number in the original is missing from the translation")
REFERENCE = Problem("number_changed", "a reference such as 3(a)(1) is garbled in the translation")
SHORT = Problem("too_short", "a translation is much shorter than the original, and may leave something out")
DOUBTFUL = Problem("low_confidence", "the model was unsure of a sentence, and may have made it up")


@dataclass(frozen=True, slots=True)
class Answer:
    """A model's raw output. An unknown token in it is U+FFFD.

    `confidence` is the geometric mean of its tokens' probabilities. `alternatives` are the next best.
    """

    text: str
    finished: bool = True
    doubtful: bool = False
    confidence: float | None = None
    alternatives: tuple["Answer", ...] = ()
    links: Links | None = None


UNFINISHED = Answer("", finished=False)


class SentenceTranslator(Protocol):
    """What protection needs of a translator."""

    @property
    def source(self) -> str: ...

    @property
    def target(self) -> str: ...

    def reads(self, text: str) -> bool: ...

    def writes(self, character: str) -> bool: ...

    async def translate(self, sentence: str, *, masks: Sequence[str] = (), thorough: bool = False) -> Answer:
        """Translate a sentence with `masks` in it. A `thorough` search avoids unknown tokens, slowly."""

    async def candidates(self, sentence: str, *, masks: Sequence[str] = ()) -> Sequence[Answer]:
        """A wide search's answers, the best first, if alternatives are wanted and it can give any."""

    async def compute(self, step: Callable[[], T]) -> T:
        """Run a step whose time grows with the text, wherever that holds up nobody else."""


@dataclass(frozen=True, slots=True)
class Protected(Details):
    warnings: tuple[Problem, ...] = ()


async def translate(text: str, model: SentenceTranslator) -> Protected:
    """Translate any text. Nothing is dropped in silence: what could not be put right is in the warnings."""
    return await _each(await model.compute(partial(sentences.split, text, model.source)), model)


async def _each(layout: Layout, model: SentenceTranslator) -> Protected:
    if len(layout.sentences) == 1:
        done = [await _sentence(layout.sentences[0], model)]
    else:
        done = await together(_sentence(sentence, model) for sentence in layout.sentences)
    return _with(_warnings(done), assembled(done, partial(layout.fill, language=model.target)))


async def _sentence(original: str, model: SentenceTranslator) -> Protected:
    if spans.TYPED_NOTE.search(original):
        return await _with_note_marks(original, model)
    return await _unmarked(original, model)


async def _with_note_marks(original: str, model: SentenceTranslator) -> Protected:
    """Translate without marks such as the ¹² of "patients¹²", which hide a word or a sentence's end."""
    unit: Marked[int] = Marked(original, kept=dict.fromkeys(TOKEN.findall(original), 0))
    lifted = await model.compute(partial(Lifted, unit, model.source))
    layout = await model.compute(partial(sentences.split, lifted.unit.text, model.source, joining=False))
    done = await together(_unmarked(sentence, model) for sentence in layout.sentences)

    async def restored(parts: Sequence[Details]) -> Details:
        texts, links = [each.text for each in parts], [each.links for each in parts]
        projection = await model.compute(
            lambda: Projection(lifted.unit, layout, texts, model.target, (), links)
        )
        phrases = await model.compute(projection.questions)
        answers = {phrase: (await _unmarked(phrase, model)).text for phrase in phrases}
        whole = await model.compute(lambda: lifted.restored(projection.finish(answers), answers))
        return assembled([replace(each, alternatives=()) for each in parts], lambda _: whole.text)

    best, others = await restored(done), [await restored(parts) for parts in by_rank(done)]
    return _with(_warnings(done), replace(best, alternatives=distinct(best.text, others)))


async def _unmarked(original: str, model: SentenceTranslator) -> Protected:
    def prepare() -> tuple[str, masks.Masked] | None:
        if not spans.has_prose(original):
            return None
        sentence = spelling.as_read(original)
        return sentence, masks.mask(sentence, model.reads, source=model.source, target=model.target)

    if not (prepared := await model.compute(prepare)):
        return Protected(original)
    sentence, masked = prepared
    done = await _best(sentence, masked, model)

    def spaced(texts: list[str]) -> str:
        return original if texts[0] == sentence else spelling.with_no_break_spaces(texts[0], sentence)

    return _with(done.warnings, assembled([done], spaced))


async def _best(sentence: str, masked: masks.Masked, model: SentenceTranslator) -> Protected:
    if not any(character.isalpha() for piece in masked.prose for character in piece):
        return Protected(sentence, (UNTRANSLATED,))  # It is all in a script that the model lacks.
    # No other way of asking would help with this, so it is kept out of the checks that lead to one.
    unread = (UNTRANSLATED,) if masked.unread else ()
    if len(masked.text) > LONGEST or checks.weight(masked.text) > LONGEST:
        halves = await model.compute(partial(sentences.halve, sentence, anywhere=True))
        return _with(unread, await _each(halves, model)) if halves else Protected(sentence, (UNTRANSLATED,))

    best = _with(unread, await _least_harmful(sentence, masked, model))
    if best.alternatives or not (answers := await model.candidates(masked.text, masks=masked.masks)):
        return best
    judged = await model.compute(lambda: [_judge(masked, answer, model) for answer in answers])
    sound = (Details(each.text, links=each.links) for each in judged if each and not each.warnings)
    return replace(best, alternatives=distinct(best.text, sound))


async def _least_harmful(sentence: str, masked: masks.Masked, model: SentenceTranslator) -> Protected:
    attempts: list[Protected] = []
    async with aclosing(_attempts(sentence, masked, model)) as ways:
        async for attempt in ways:
            if attempt and not attempt.warnings:
                return attempt
            if attempt:
                attempts.append(attempt)
    return min(attempts, key=_harm, default=Protected(sentence, (UNTRANSLATED,)))


async def _attempts(
    sentence: str, masked: masks.Masked, model: SentenceTranslator
) -> AsyncGenerator[Protected | None]:
    """Ways to translate a sentence, the best first. None stands for an answer that cannot be used."""

    async def judged(asked: masks.Masked, answer: Answer) -> Protected | None:
        return await model.compute(partial(_judge, asked, answer, model))

    async def halved(*, anywhere: bool) -> Layout | None:
        return await model.compute(partial(sentences.halve, sentence, anywhere=anywhere))

    answer = await model.translate(masked.text, masks=masked.masks)
    yield (whole := await judged(masked, answer))
    # A model that has lost the thread loses it again, whatever the masks. Only a shorter input helps.
    derailed = answer.doubtful or checks.is_copy(masked.text, answer.text)
    if not derailed:
        again = partial(_remasked, sentence, masked, answer, model, is_usable=bool(whole))
        if remasked := await model.compute(again):
            yield await judged(remasked, await model.translate(remasked.text, masks=remasked.masks))
    # A brief sentence has no halves to try, and a beam often finds what a first token led away from.
    is_invented = whole and DOUBTFUL in whole.warnings and (len(sentence) <= _BRIEF or not derailed)
    if is_invented or (not derailed and not whole):
        answer = await model.translate(masked.text, masks=masked.masks, thorough=True)
        yield (whole := await judged(masked, answer))
    if clauses := await halved(anywhere=False):
        yield await _each(clauses, model)
    elif masked.kept and not whole:
        yield _with((PIECED,), await _around_masks(masked, model))
    elif (derailed or not whole) and len(sentence) > _BRIEF and (halves := await halved(anywhere=True)):
        yield _with((PIECED,), await _each(halves, model))


def _remasked(
    sentence: str, masked: masks.Masked, answer: Answer, model: SentenceTranslator, *, is_usable: bool
) -> masks.Masked | None:
    """The sentence with masks of the other style, and over lost numbers and references, if that may help."""
    languages = model.source, model.target
    asked, answered = masked.without_masks(masked.text), masked.without_masks(answer.text)
    lost = number_check.lost(asked, answered, languages)
    rewritten, ranges = number_check.rewritten(sentence, lost, spans.protected(sentence), languages)
    if references.are_garbled(asked, answered):
        ranges += references.find(rewritten)  # All of them, since the next answer may garble another.
    if not ranges and (is_usable or not masked.kept):
        return None
    return masks.mask(
        rewritten, model.reads, masks.STYLES[1], ranges, source=model.source, target=model.target
    )


def _judge(masked: masks.Masked, answer: Answer, model: SentenceTranslator) -> Protected | None:
    # A line break of the model's own would shift every later line of a file.
    output = _SPACES.sub(" ", spelling.repair(answer.text, model.target, model.writes)).strip()
    if not answer.finished or spelling.UNKNOWN in output or checks.loops(masked.text, output):
        return None
    languages = model.source, model.target
    asked = masked.without_masks(masked.text)
    output = separators.corrected(output, asked, languages)
    answered = masked.without_masks(output)
    restored = masked.restore(punctuation.fitted(output, model.target))
    if restored is None or not any(map(str.isalnum, answered)):
        return None
    is_unsure = answer.confidence is not None and answer.confidence < _UNSURE
    faults = {
        UNTRANSLATED: checks.is_copy(masked.text, output),
        NUMBER: number_check.lost(asked, answered, languages),
        REFERENCE: references.are_garbled(asked, answered),
        SHORT: checks.is_short(masked.text, output, languages),
        DOUBTFUL: answer.doubtful or (is_unsure and checks.is_long(masked.text, output, languages)),
    }
    warnings = tuple(fault for fault, found in faults.items() if found)
    links = (answer.links,) if answer.links else ()
    return Protected(restored, warnings, confidence=answer.confidence, links=links)


async def _around_masks(masked: masks.Masked, model: SentenceTranslator) -> Protected:
    """Translate only the prose between the masks, so that none can be lost."""
    done = await together(translate(piece, model) for piece in masked.prose)
    return _with(_warnings(done), assembled(done, masked.piece_together))


def _with(warnings: tuple[Problem, ...], result: Details) -> Protected:
    if isinstance(result, Protected):
        warnings = tuple(dict.fromkeys((*warnings, *result.warnings)))
    return Protected(
        result.text,
        warnings,
        confidence=result.confidence,
        links=result.links,
        alternatives=result.alternatives,
    )


def _harm(attempt: Protected) -> int:
    """A cost for an attempt's warnings. Reading badly is better than saying something else, or nothing."""
    return sum(1 if warning is PIECED else 2 for warning in attempt.warnings)


def _warnings(results: Iterable[Protected]) -> tuple[Problem, ...]:
    return tuple(dict.fromkeys(warning for result in results for warning in result.warnings))
