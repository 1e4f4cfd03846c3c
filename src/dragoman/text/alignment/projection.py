"""Putting marks back: from a marked text and the translations of its sentences to a marked translation.

No engine sees a tag. Each mark's words are looked for in the translation by the likeness of their letters,
and by the model's links. A phrase that has neither a close match nor clear links is translated by itself, and
that is looked for.
"""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any, Generic, TypeVar

from dragoman.errors import Problem
from dragoman.text.alignment import positions
from dragoman.text.alignment.links import Links
from dragoman.text.alignment.matching import Pair, mended
from dragoman.text.markup import Mark, Marked
from dragoman.text.sentences import Layout
from dragoman.text.spans import TextRange

T = TypeVar("T")

GUESSED = Problem(
    "markup_guessed", "the words that some markup belongs to were not found, so it was placed by position"
)
# The score of a place that is known by position. It is above that of any match.
_FIXED = 3


class Projection(Generic[T]):
    """One text's marks on their way into its translation. Translate its `questions`, then call `finish`.

    Whatever the translations are, each mark and each kept thing comes back once, under the same parent.
    """

    def __init__(
        self,
        original: Marked[T],
        layout: Layout,
        translations: Sequence[str],
        language: str,
        breaks: Sequence[int] = (),
        links: Sequence[Sequence[Links]] = (),
    ) -> None:
        """`breaks` are the places of spaces that stand for line breaks. `links` are each sentence's."""
        self.guessed = False
        self._breaks = breaks
        self._original = original
        # The gaps are pairs too, whose translations are themselves but for spacing and quotation marks.
        first, *gaps = map(Pair, layout.gaps, layout.gaps_between(translations, language))
        self._pairs = [first]
        linked = links or [()] * len(gaps)
        for sentence, translation, own, gap in zip(layout.sentences, translations, linked, gaps, strict=True):
            self._pairs += [Pair(sentence, self._mended(sentence, translation), own), gap]
        self._starts = list(accumulate((len(pair.source) for pair in self._pairs), initial=0))
        self._new_starts = list(accumulate((len(pair.translation) for pair in self._pairs), initial=0))
        self._text = "".join(pair.translation for pair in self._pairs)
        self._answers: Mapping[str, str] = {}

    def questions(self) -> set[str]:
        """The marked phrases that cannot be found in the translation as they are."""

        def within(marks: Sequence[Mark[T]]) -> Iterator[str | None]:
            for mark in marks:
                if _is_note(mark):
                    yield self._note(mark.start)[2]
                for index, span in self._ends(mark):
                    if not self._by_position(mark, self._pairs[index], span):
                        yield self._pairs[index].question(*span)
                yield from within(mark.children)

        return {question for question in within(self._original.marks) if question}

    def finish(self, answers: Mapping[str, str]) -> Marked[T]:
        self._answers = answers
        marks, letters = self._place(self._original.marks, 0, len(self._text)), list(self._text)
        for place in self._breaks:
            _, (start, end) = self._candidates(Mark(place, place + 1, None))[0]
            letters[start:end] = "\n" * (end - start)
        return replace(self._original, text="".join(letters), marks=marks)

    def _mended(self, sentence: str, translation: str) -> str:
        if "\n" in translation and "\n" not in sentence:
            translation = " ".join(translation.split())
        translation, lost = mended(sentence, translation, self._original.kept)
        self.guessed |= lost
        return translation

    def _ends(self, mark: Mark[Any]) -> list[tuple[int, TextRange]]:
        """A mark's ranges within the first and the last of the pairs that it overlaps."""
        if mark.start == mark.end:
            return []
        first, last = bisect_right(self._starts, mark.start) - 1, bisect_left(self._starts, mark.end) - 1
        ends = []
        for index in dict.fromkeys((first, last)):
            offset, length = self._starts[index], len(self._pairs[index].source)
            ends.append((index, (max(mark.start - offset, 0), min(mark.end - offset, length))))
        return ends

    def _note(self, place: int) -> tuple[int, int, str | None]:
        """The pair that a note mark follows or lies in, its place there, and the question for its word."""
        index = max(bisect_left(self._starts, place) - 1, 0)
        pair, own = self._pairs[index], place - self._starts[index]
        word = positions.noted_word(pair, own)
        return index, own, pair.question(*word) if word else None

    def _by_position(self, mark: Mark[Any], pair: Pair, span: TextRange) -> TextRange | None:
        """The counterpart of a mark that does not go with a whole word."""
        start, end = span
        if mark.role not in ("raised", "lowered"):
            return positions.initial(pair, start, end, is_large=mark.role == "initial")
        is_ending = pair.source[start - 1 : start].isalnum() and pair.old.touched(start - 1, start)
        return positions.ending(pair, start, end) if is_ending and pair.source != pair.translation else None

    def _candidates(self, mark: Mark[Any]) -> list[tuple[float, TextRange]]:
        if _is_note(mark):
            index, place, question = self._note(mark.start)
            place, guessed = positions.note(self._pairs[index], place, self._answers.get(question or ""))
            self.guessed |= guessed
            return [(-1, (self._new_starts[index] + place,) * 2)]
        found = []
        for index, span in self._ends(mark):
            pair, offset = self._pairs[index], self._new_starts[index]
            own = pair.counterparts(*span, self._answers.get(pair.question(*span) or ""))
            if fixed := self._by_position(mark, pair, span):
                own = [(_FIXED, fixed), *own]
            found.append([(score, (offset + start, offset + end)) for score, (start, end) in own])
        if len(found) == 2:
            (first, (start, _)), (last, (_, end)) = found[0][0], found[1][0]
            return [(min(first, last), (start, end))]
        if found:
            return found[0]
        index = min(bisect_right(self._starts, mark.start), len(self._pairs)) - 1
        place = self._new_starts[index] + self._pairs[index].point(mark.start - self._starts[index])
        return [(-1, (place, place))]

    def _place(self, marks: Sequence[Mark[T]], floor: int, ceiling: int) -> list[Mark[T]]:
        """Place sibling marks within their parent, the surest first. The others get what is still free."""
        candidates = [self._candidates(mark) for mark in marks]
        taken: list[tuple[int, int, int]] = []
        for index in sorted(range(len(marks)), key=lambda index: -candidates[index][0][0]):
            options = [
                (score, span, _free_part(span, taken, floor, ceiling)) for score, span in candidates[index]
            ]
            nearly = (each for each in options if _length(each[2]) >= 0.6 * _length(each[1]))
            score, wanted, got = next(nearly, options[0])
            has_words = any(map(str.isalnum, self._original.text[marks[index].start : marks[index].end]))
            self.guessed |= has_words and (score == 0 or not (_length(got) or score == _FIXED))
            insort(taken, (*(got if got == wanted else self._trimmed(got)), index))
        return [
            Mark(start, end, marks[index].tag, self._place(marks[index].children, start, end))
            for start, end, index in taken
        ]

    def _trimmed(self, span: TextRange) -> TextRange:
        text = self._text[span[0] : span[1]]
        start = span[0] + (len(text) - len(text.lstrip()) if text.strip() else 0)
        return start, start + len(text.strip())


def _is_note(mark: Mark[Any]) -> bool:
    return mark.role == "raised" and mark.start == mark.end


def _free_part(span: TextRange, taken: Sequence[tuple[int, int, int]], floor: int, ceiling: int) -> TextRange:
    """The longest part of a range that is within the bounds and not taken. It may be empty."""
    start, end = (min(max(edge, floor), ceiling) for edge in span)
    index = bisect_left(taken, (start, start, -1))
    start = max(start, taken[index - 1][1]) if index else start
    parts = []
    while index < len(taken) and taken[index][0] < end:
        parts.append((start, max(taken[index][0], start)))
        start, index = max(start, taken[index][1]), index + 1
    return max([*parts, (start, max(start, end))], key=_length)


def _length(span: TextRange) -> int:
    return span[1] - span[0]
