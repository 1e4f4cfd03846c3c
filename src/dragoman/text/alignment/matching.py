"""Finding a phrase's counterpart in the translation of its sentence, by its letters and a model's links."""

import heapq
from bisect import bisect_left
from collections.abc import Container, Sequence
from functools import cached_property

import regex
from rapidfuzz.distance import Indel

from dragoman.text.alignment.anchoring import LinkedWords, WordAlignment
from dragoman.text.alignment.links import Links
from dragoman.text.alignment.words import Words
from dragoman.text.markup import TOKEN
from dragoman.text.spans import TextRange

# A match this good needs no second opinion, and one under the second is no better than a guess by position.
SURE, _USABLE = 0.85, 0.42
# The most that the words linked to a phrase score, and what a match of letters gains by being those.
_LINKED, _AGREEING = 0.7, 0.2
# Links with this much trust need no second opinion either.
_CLEAR = 0.8

# A token as an engine with no protection may give it back.
_DAMAGED_TOKEN = regex.compile(r"(?i)\[ ?X ?(\d+) ?X ?\]")
# What being a whole sentence away from the expected place costs a match.
_DISTANCE = 0.2
# In words: how far from that place a match is looked for, and the longest phrase that is matched whole.
_REACH, _LONGEST = 60, 40
_MOST_CANDIDATES = 8


class Pair:
    """A sentence and its translation, with their `old` and `new` words. Ranges count within each."""

    def __init__(self, source: str, translation: str, links: Sequence[Links] = ()) -> None:
        self.source, self.translation = source, translation
        self.old, self.new = Words(source), Words(translation)
        self._links = links
        self._matches: dict[tuple[int, str], list[tuple[float, range]]] = {}
        self._between: dict[str, list[TextRange]] = {}

    @cached_property
    def _alignment(self) -> WordAlignment:
        return WordAlignment(self._links, self.old, self.new)

    def point(self, place: int) -> int:
        """A place between words that is as far along in the translation."""
        if self.source == self.translation or place == 0:
            return place
        before, words = self.old.touched(0, place).stop, self.new.spans
        if place == len(self.source) or not words:
            return len(self.translation)
        index = round(before * len(words) / max(len(self.old.spans), 1))
        attached = not self.source[place - 1].isspace() and index
        return words[index - 1][1] if attached or index == len(words) else words[index][0]

    def question(self, start: int, end: int) -> str | None:
        """The phrase to translate by itself, unless its counterpart can be found without."""
        words = self.old.touched(start, end)
        if self.source == self.translation or not self.new.spans:
            return None
        if len(words) in (0, len(self.old.spans)) or len(words) > _LONGEST:
            return None
        if (linked := self._alignment.of(words)) and linked.trust >= _CLEAR:
            return None
        phrase = self.old.phrase(words)
        return None if any(score >= SURE for score, _ in self._windows(words, [phrase])) else phrase

    def counterparts(self, start: int, end: int, answer: str | None) -> list[tuple[float, TextRange]]:
        """A range's likeliest counterparts with their scores, best first. `answer` is to its `question`."""
        words = self.old.touched(start, end)
        if self.source == self.translation:
            return [(2, (start, end))]
        if not words or not self.new.spans:
            return [(0, self._wordless(start, end))]
        if len(words) == len(self.old.spans):
            found = [(2.0, range(len(self.new.spans)))]
        else:
            probes = [self.old.phrase(words), answer] if answer else [self.old.phrase(words)]
            found = self._windows(words, probes) if len(words) <= _LONGEST else []
            if found and answer:
                found = self._widened(words, answer, *found[0]) + found
            if linked := self._alignment.of(words):
                found = _with_links(found, linked)
            found = [*found[:_MOST_CANDIDATES], (0, self._as_far_along(words))]
        return [(score, self._edges(start, end, words, window)) for score, window in found]

    def _widened(self, words: range, answer: str, score: float, window: range) -> list[tuple[float, range]]:
        """The match with one more word, where one word of a phrase was translated otherwise in context."""
        alone, spelt = Words(answer).spelt, self.new.spelt
        if score >= SURE or not len(window) + 1 == len(alone) <= len(words):
            return []
        matched = "".join(spelt[window.start : window.stop])
        longer, earlier = range(window.start, window.stop + 1), range(window.start - 1, window.stop)
        for part, wider in ((alone[:-1], longer), (alone[1:], earlier)):
            if wider.start >= 0 and wider.stop <= len(spelt):
                is_unbroken = self.new.phrase(wider).replace(" ", "").isalnum()
                if is_unbroken and Indel.normalized_similarity("".join(part), matched) >= SURE:
                    return [(score, wider)]
        return []

    def _windows(self, words: range, probes: Sequence[str]) -> list[tuple[float, range]]:
        """The best matches for some probes, best first. They are cached, since marks ask many times."""
        for probe in probes:
            if (words.start, probe) not in self._matches:
                self._matches[words.start, probe] = self._best(words.start, probe)
        found = [each for probe in probes for each in self._matches[words.start, probe]]
        return sorted(found, key=lambda each: -each[0])

    def _best(self, start: int, probe: str) -> list[tuple[float, range]]:
        """Search near the expected place by letters alone, so that compounds and rewritten numbers match."""
        spelt, total, letters = self.new.spelt, len(self.new.spelt), "".join(Words(probe).spelt)
        if not letters:
            return []
        expected, found = self._as_far_along(range(start, start + 1)).start, []
        for first in range(max(expected - _REACH, 0), min(expected + _REACH, total)):
            window, cost = "", _DISTANCE * abs(first - expected) / total
            for last in range(first, total):
                window += spelt[last]
                if len(window) > 2 * len(letters) + 12 and last > first:
                    break
                if (score := _likeness(letters, window, alone=first == last) - cost) >= _USABLE:
                    found.append((score, range(first, last + 1)))
        return heapq.nlargest(_MOST_CANDIDATES, found, key=lambda each: each[0])

    def _as_far_along(self, words: range) -> range:
        scale, total = len(self.new.spans) / len(self.old.spans), len(self.new.spans)
        first = min(round(words.start * scale), total - 1)
        return range(first, min(max(round(words.stop * scale), first + 1), total))

    def _wordless(self, start: int, end: int) -> TextRange:
        """The counterpart of punctuation or a space: the nearest that is the same, or an empty range."""
        place, own = self.point(start), self.source[start:end]
        if own not in self._between:
            found = regex.finditer(regex.escape(own), self.translation) if own else ()
            self._between[own] = [each.span() for each in found if not self.new.touched(*each.span())]
        after = bisect_left(self._between[own], (place, 0))
        nearest = self._between[own][max(after - 1, 0) : after + 1]
        return min(nearest, key=lambda span: abs(span[0] - place), default=(place, place))

    def _edges(self, start: int, end: int, words: range, window: range) -> TextRange:
        """A match's exact range, with as much punctuation, space or part of a word as the original had."""
        first, last = self.new.spans[window[0]], self.new.spans[window[-1]]
        own_first, own_last = self.old.spans[words[0]], self.old.spans[words[-1]]
        floor = self.new.spans[window[0] - 1][1] if window[0] else 0
        ceiling = (
            self.new.spans[window[-1] + 1][0] if window.stop < len(self.new.spans) else len(self.translation)
        )
        lead, trail = self.source[start : own_first[0]], self.source[own_last[1] : end]
        new_start = first[0] - as_much(
            lead[::-1], self.translation[floor : first[0]][::-1], whole=not (start or floor)
        )
        at_end = end == len(self.source) and ceiling == len(self.translation)
        new_end = last[1] + as_much(trail, self.translation[last[1] : ceiling], whole=at_end)
        possessive = self.source.startswith(("'s", "’s"), end)
        if possessive and self.new.spelt[window[-1]] == f"{self.old.spelt[words[-1]]}s":
            new_end = last[1] - 1  # The ending was outside the mark, and stays so.
        if len(words) == len(window) == 1 and not TOKEN.match(self.translation, first[0]):
            same = self.old.spelt[words[0]] == self.new.spelt[window[0]]
            is_initial = end - start == 1 and start == own_first[0]
            if end < own_last[1] and (same or is_initial):
                new_end = min(first[0] + end - own_first[0], last[1])
            if start > own_first[0] and (same or start == own_first[0] + 1):
                new_start = min(first[0] + start - own_first[0], new_end)
        return new_start, new_end


def mended(sentence: str, translation: str, tokens: Container[str]) -> tuple[str, bool]:
    """A translation with each of its sentence's `tokens` once, and no other's, and whether any was lost."""
    if not tokens:
        return translation, False
    owed: dict[str, int] = {}
    for each in TOKEN.finditer(sentence):
        if each[0] in tokens:
            owed.setdefault(each[0], each.start())
    seen: set[str] = set()

    def once(found: regex.Match[str]) -> str:
        if (token := f"[X{found[1]}X]") not in tokens:
            return found[0]
        wanted = token in owed and token not in seen
        seen.add(token)
        return token if wanted else "…"

    translation = _DAMAGED_TOKEN.sub(once, translation)
    if not (lost := [token for token in owed if token not in seen]):
        return translation, False
    pair, parts, done = Pair(sentence, translation), [], 0
    for token in lost:
        place = max(done, pair.point(owed[token]))
        parts += [translation[done:place].strip(), token]
        done = place
    return " ".join(filter(None, [*parts, translation[done:].strip()])), True


def _with_links(matches: list[tuple[float, range]], linked: LinkedWords) -> list[tuple[float, range]]:
    """The linked words among the matches of letters. A close match, as of a name or a number, beats them.

    Of two matches, the one that the links agree with gains.
    """
    found = [(score + _AGREEING * linked.agreement(window), window) for score, window in matches]
    return sorted([(_LINKED * linked.trust, linked.run), *found], key=lambda each: -each[0])


def _likeness(probe: str, window: str, *, alone: bool) -> float:
    """Similarity from 0 to 1. One word that contains the phrase scores high, as a likely compound."""
    likeness = Indel.normalized_similarity(probe, window)
    return max(likeness, 0.8) if alone and len(probe) > 3 and probe in window else likeness


def as_much(had: str, beside: str, *, whole: bool) -> int:
    """How much of what is `beside` a match belongs to it, both read outwards from the words."""
    if whole:
        return len(beside)
    if had.strip() and beside[:1].isspace() and beside[1:].startswith(had.strip()):  # 12% becomes 12 %.
        return 1 + as_much(had, beside[1:], whole=False)
    signs = min(len("".join(had.split())), len(beside.split(" ")[0]))
    spaced = had[-1:].isspace() and beside[signs : signs + 1].isspace()
    return signs + spaced
