"""Finding the words of a transcript that are a vocabulary's entry, misheard."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray
from rapidfuzz import fuzz, process

from dragoman.text.lexicons import inflection
from dragoman.text.lexicons.senses import CAPITAL_NOUNS
from dragoman.text.scripts import folded

# Likeness in sound, from 0 to 100: that which is worth a second hearing, the same for words that the
# dictionary has, and that which needs none.
_SUSPECT, _SUSPECT_THOUGH_WORDS, _SURE = 48, 75, 90
# So many entries go into a second hearing. One is misheard as at most so many more words than it has.
_MOST_HINTS, _MORE_WORDS = 12, 2
# The words that a second hearing may change in one place.
_LONGEST_CHANGE = 7
# An entry of fewer letters sounds like too much else to be put in unheard.
_DISTINCTIVE = 7
_ALIKE = str.maketrans("bdgcqvwzyeo", "ptkkkffsiiu", "h")
_EDGES = regex.compile(r"(?s)(\W*)(.*?(?:(?<=in)['’](?!s))?)((?:['’]s)?\W*)")
_SENTENCE_END = regex.compile(r"[.!?:;]\W*$")

# A word's start, its end, and its text with the space before it.
TimedWord = tuple[float, float, str]


class _Miss(NamedTuple):
    """The words from `first` up to `stop` sound like an entry."""

    likeness: float
    first: int
    stop: int
    entry: str


def hints(words: Sequence[TimedWord], entries: Sequence[str], language: str) -> list[str]:
    """The entries that a recogniser should be told of in a second hearing. The likeliest is last."""
    misses = _misses(words, entries, _SUSPECT)
    likely = (each for each in misses if each.likeness >= _needed(words[each.first : each.stop], language))
    return list(dict.fromkeys(each.entry for each in likely))[:_MOST_HINTS][::-1]


def confirmed(
    first: Sequence[TimedWord], second: Sequence[str], entries: Sequence[str], language: str
) -> list[TimedWord]:
    """A first hearing, changed where a second has entries in the place of words that sound like them.

    Nothing else is taken from the second, so a recogniser that only repeats its hints adds no word.
    """
    matcher = SequenceMatcher(
        None, [_bare(word) for *_, word in first], list(map(_bare, second)), autojunk=False
    )
    whole = "".join(map(_bare, second))
    named = {_bare(word) for entry in entries if _bare(entry) in whole for word in (entry, *entry.split())}
    changes = []
    for kind, start, stop, other_start, other_stop in matcher.get_opcodes():
        if kind != "replace" or max(stop - start, other_stop - other_start) > _LONGEST_CHANGE:
            continue
        heard, again = first[start:stop], [(0.0, 0.0, word) for word in second[other_start:other_stop]]
        likeness = _likeness([_letters(heard)], [_letters(again)])[0, 0]
        if not named.isdisjoint(_letters([word]) for word in again) and likeness >= _needed(heard, language):
            changes.append(_Miss(likeness, start, stop, _parts(again)[1]))
    return _replaced(first, changes)


def repaired(words: Sequence[TimedWord], entries: Sequence[str], language: str) -> list[TimedWord]:
    """With each entry in the place of words that only spell it in another way, such as "next cloud"."""

    def is_sure(miss: _Miss) -> bool:
        own = words[miss.first : miss.stop]
        if len(own) == 1 and _are_words(own, language):
            return False  # "An apple" stays, whoever makes phones.
        return len(entry := _bare(miss.entry)) >= _DISTINCTIVE or (
            _letters(own) == entry and len(entry) > 2 and not _are_words(own, language)
        )

    return _replaced(words, filter(is_sure, _misses(words, entries, _SURE)))


def _needed(words: Sequence[TimedWord], language: str) -> int:
    return _SUSPECT_THOUGH_WORDS if _are_words(words, language) else _SUSPECT


def _are_words(words: Sequence[TimedWord], language: str) -> bool:
    """Whether all are ordinary words. A name that the dictionary has may still be the wrong one."""
    said = regex.findall(r"\p{L}{2,}", "".join(word for *_, word in words))
    return all(
        inflection.is_known(each.lower(), language)
        or (language in CAPITAL_NOUNS and inflection.is_known(each, language))
        for each in said
    )


def _likeness(heard: Sequence[str], meant: Sequence[str]) -> NDArray[np.float32]:
    by_sound = process.cdist(list(map(_sound, heard)), list(map(_sound, meant)), scorer=fuzz.ratio)
    return np.asarray((process.cdist(heard, meant, scorer=fuzz.ratio) + by_sound) / 2)


def _misses(words: Sequence[TimedWord], entries: Sequence[str], least: float) -> list[_Miss]:
    """The likeliest first. Words that are an entry already, perhaps with an ending, are in none."""
    longest = max((len(each.split()) for each in entries), default=0) + _MORE_WORDS
    runs = list(_runs(words, longest))
    if not (runs and entries):
        return []
    heard, letters = [_letters(words[first:stop]) for first, stop in runs], list(map(_bare, entries))
    likeness = _likeness(heard, letters)
    found, right = [], set[int]()
    for row, column in zip(*np.nonzero(likeness >= least), strict=True):
        (first, stop), entry = runs[row], entries[column]
        written = _parts(words[first:stop])[1]
        if written.startswith((entry, entry[0].upper() + entry[1:])) and len(written) <= len(entry) + 2:
            right.update(range(first, stop))
        elif stop - first <= len(entry.split()) + _MORE_WORDS:
            found.append(_Miss(float(likeness[row, column]), first, stop, entry))
    return sorted((each for each in found if right.isdisjoint(range(each.first, each.stop))), reverse=True)


def _runs(words: Sequence[TimedWord], longest: int) -> Iterator[tuple[int, int]]:
    """Those within a sentence, that begin and end with letters."""
    for first in range(len(words)):
        for stop in range(first + 1, min(first + longest, len(words)) + 1):
            if _bare(words[first][2]) and _bare(words[stop - 1][2]):
                yield first, stop
            if _SENTENCE_END.search(words[stop - 1][2]):
                break


def _replaced(words: Sequence[TimedWord], misses: Iterable[_Miss]) -> list[TimedWord]:
    done: list[TimedWord | None] = list(words)
    taken: set[int] = set()
    for _, first, stop, entry in misses:
        if taken.isdisjoint(range(first, stop)):
            taken.update(range(first, stop))
            before, _, after = _parts(words[first:stop])
            done[first:stop] = [
                (words[first][0], words[stop - 1][1], before + entry + after),
                *[None] * (stop - first - 1),
            ]
    return list(filter(None, done))


def _parts(words: Sequence[TimedWord]) -> tuple[str, ...]:
    """What stands before their first letter, the words themselves, and what follows."""
    found = _EDGES.fullmatch("".join(word for *_, word in words))
    assert found
    return found.groups()


def _letters(words: Sequence[TimedWord]) -> str:
    return _bare(_parts(words)[1])


@lru_cache(maxsize=4096)
def _bare(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", folded(text))))


@lru_cache(maxsize=4096)
def _sound(letters: str) -> str:
    """Latin letters that are easily taken for each other become one."""
    return regex.sub(r"(.)\1+", r"\1", letters.replace("ph", "f").replace("x", "ks").translate(_ALIKE))
