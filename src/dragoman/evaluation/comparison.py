"""Making a report from a test and the systems' translations of it."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import regex

from dragoman.errors import InputError
from dragoman.evaluation import measures
from dragoman.evaluation.matching import LOWEST_MATCH, best_matches, lacking_words
from dragoman.evaluation.measures import NgramCounts
from dragoman.evaluation.report import (
    Coverage,
    LackingWord,
    MatchBand,
    MissedTerm,
    Report,
    ScoredOutput,
    ScoredSentence,
    SystemScores,
    TermUse,
)
from dragoman.evaluation.significance import p_value_of_counts
from dragoman.evaluation.terms import has_term, mined_terms
from dragoman.text.corpus.pairs import SentencePair

_BANDS = (100, 100), (95, 99), (85, 94), (75, 84), (LOWEST_MATCH, 74), (0, LOWEST_MATCH - 1)
# These bound a report's size: how many of each thing it shows, and the bytes of a text and of a word.
_WORST, _GAINS, _LOSSES, _TERMS, _WORDS = 12, 10, 8, 15, 80
_TEXT_BYTES, _WORD_BYTES = 600, 80
_CONTROL = regex.compile(r"[^\P{Cc}\n\t]")


class _System:
    """A system's translations, with what is worked out for each."""

    def __init__(
        self, name: str, outputs: Sequence[str], references: Sequence[str], terms: Sequence[Sequence[str]]
    ) -> None:
        self.name, self.outputs = name, outputs
        self.counts: NgramCounts = measures.chrf_counts(references, outputs)
        self.scores = measures.chrf_of_rows(self.counts).round(6)
        self.terms_used = Counter(
            term
            for output, each in zip(outputs, terms, strict=True)
            for term in each
            if has_term(output, term)
        )

    def output(self, index: int) -> ScoredOutput:
        return ScoredOutput(text=_short(self.outputs[index]), chrf=round(float(self.scores[index]), 2))


def compare(
    pairs: Sequence[SentencePair],
    outputs: Mapping[str, Sequence[str]],
    source: str,
    target: str,
    *,
    memory: Sequence[SentencePair] = (),
    terms: Sequence[Sequence[str]] = (),
) -> Report:
    """Score each system's `outputs`. The first is the baseline, and the last is the one under study.

    Bands and lacking words are measured against the `memory`. `terms` has, for each pair, the target terms
    that a glossary calls for. Without it, terms are mined from the memory.
    """
    if not pairs or not outputs:
        raise InputError("an evaluation needs at least one test pair and one system")
    if any(len(each) != len(pairs) for each in [*outputs.values(), terms or pairs]):
        raise ValueError("each system's outputs, and the terms, must be as many as the pairs")
    sources, references = [pair.source for pair in pairs], [pair.target for pair in pairs]
    remembered = [pair.source for pair in memory]
    wanted = [list(dict.fromkeys(each)) for each in terms or mined_terms(pairs, memory)]
    expected = Counter(term for each in wanted for term in each)
    systems = [_System(name, each, references, wanted) for name, each in outputs.items()]
    first, last = systems[0], systems[-1]
    matches = best_matches(sources, remembered) if memory else []

    def sentence(index: int) -> ScoredSentence:
        return ScoredSentence(
            number=index + 1,
            source=_short(sources[index]),
            reference=_short(references[index]),
            first=None if first is last else first.output(index),
            last=last.output(index),
            match=matches[index] if matches else None,
        )

    # A pair that the test repeats is shown once.
    distinct = sorted({pair: index for index, pair in reversed(list(enumerate(pairs)))}.values())
    change = last.scores - first.scores
    worst = sorted((each for each in distinct if last.scores[each] < 100), key=lambda each: last.scores[each])
    gains = sorted((each for each in distinct if change[each] > 0), key=lambda each: -change[each])
    losses = sorted((each for each in distinct if change[each] < 0), key=lambda each: change[each])
    return Report(
        source=source,
        target=target,
        pairs=len(pairs),
        tokenizer=measures.tokenizer_for(target),
        systems=tuple(_scores(each, first, references, target, expected.total()) for each in systems),
        bands=_bands(matches, systems) if memory else (),
        terms=_term_use(expected, systems, mined=not terms) if expected else None,
        worst=tuple(map(sentence, worst[:_WORST])),
        changed=tuple(map(sentence, gains[:_GAINS] + losses[:_LOSSES])),
        coverage=_coverage(sources, remembered) if memory else None,
    )


def _scores(
    system: _System, first: _System, references: Sequence[str], target: str, terms: int
) -> SystemScores:
    bleu, f_measure = measures.bleu_and_f_measure(references, system.outputs, target)
    distribution, _ = np.histogram(system.scores, bins=10, range=(0, 100))
    return SystemScores(
        name=_short(system.name),
        chrf=measures.chrf(system.counts),
        bleu=bleu,
        ter=measures.ter(references, system.outputs, target),
        f_measure=f_measure,
        p_value=None if system is first else p_value_of_counts(first.counts, system.counts),
        term_accuracy=100 * system.terms_used.total() / terms if terms else None,
        better=int((system.scores > first.scores).sum()),
        worse=int((system.scores < first.scores).sum()),
        empty=sum(not output.strip() for output in system.outputs),
        distribution=tuple(distribution.tolist()),
    )


def _bands(matches: Sequence[int], systems: Sequence[_System]) -> tuple[MatchBand, ...]:
    bands = []
    for lowest, highest in _BANDS:
        rows = [index for index, match in enumerate(matches) if lowest <= match <= highest]
        scores = tuple(measures.chrf(each.counts[rows]) for each in systems) if rows else ()
        bands.append(MatchBand(lowest=lowest, highest=highest, pairs=len(rows), chrf=scores))
    return tuple(bands)


def _term_use(expected: Counter[str], systems: Sequence[_System], *, mined: bool) -> TermUse:
    missed = [
        MissedTerm(
            term=_short(term, _WORD_BYTES),
            expected=expected[term],
            used=tuple(each.terms_used[term] for each in systems),
        )
        for term, _ in (expected - systems[-1].terms_used).most_common(_TERMS)
    ]
    return TermUse(origin="memory" if mined else "glossary", expected=expected.total(), missed=tuple(missed))


def _coverage(sources: Sequence[str], remembered: Sequence[str]) -> Coverage:
    words, lacking = lacking_words(sources, remembered)
    commonest = tuple(
        LackingWord(word=_short(word, _WORD_BYTES), count=count)
        for word, count in lacking.most_common(_WORDS)
    )
    return Coverage(memory=len(remembered), words=words, lacking=lacking.total(), commonest=commonest)


def _short(text: str, most: int = _TEXT_BYTES) -> str:
    """A text of at most so many bytes, with no control character or lone surrogate."""
    encoded = _CONTROL.sub("\N{REPLACEMENT CHARACTER}", text[: most + 1]).encode(errors="replace")
    return encoded[:most].decode(errors="ignore") + ("…" if len(encoded) > most else "")
