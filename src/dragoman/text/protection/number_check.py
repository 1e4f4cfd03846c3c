"""Whether a translation has the numbers of its original. They are compared by value, not by digits."""

from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from itertools import zip_longest

import regex

from dragoman.languages import base
from dragoman.text.numbers import figures, locales, units, words
from dragoman.text.numbers.figures import Figure
from dragoman.text.spans import TextRange

_ANY_DIGIT = regex.compile(r"\d")
_HOUR = regex.compile(r"(?i)[:：]\d\d|\s?(?:[ap]\.?\s?m\b|uhr\b|h(?:\b|\d)|heures?\b|horas?\b|[時时点點시])")
# A translation may rightly have no number for these: the minutes of a full hour, the 20 in "20世纪70年代"
# (the 1970s), and the disease that many languages have their own name for.
_DISPENSABLE = regex.compile(r"(?i)(?<=\d[:：h])00(?!\d)|\d\d\s?(?:世[纪紀]|세기)\s?\d|(?<=covid.)19")
_MONTH = regex.compile(r"\s?[月월]|[./-]\d")
_DATE = regex.compile(r"\s?[年月日時时년월일시]")
_TENTHS = regex.compile(r"\s?[割成할]")
# They write a 1 where other languages have an article, or nothing.
_COUNTING_ONES = {"ja", "ko", "zh"}
# Between the ends of a range that has one word of scale for both, as in "2 to 3 million".
_LONGEST_LINK = 6
_MOST_DIGITS = 20


def lost(source: str, output: str, languages: tuple[str, str]) -> list[Figure]:
    """The source's numbers that the output lacks, in digits and in words."""
    if not _ANY_DIGIT.search(source):
        return []
    wanted = list(figures.find(source, languages[0]))
    given = list(figures.find(output, languages[1]))
    needs, offers = _meanings(wanted, source), _meanings(given, output)
    needed = set().union(*needs)
    present = Counter(value for offer in offers for value in offer)
    strange = []
    for figure, offer in zip(given, offers, strict=True):
        # Two numbers may come to stand side by side, and look like one: "le 5 300 personnes".
        if len(figure.parts) > 1 and needed.issuperset(figure.parts):
            present.update(figure.parts)
        elif not offer & needed:
            strange.append(figure.value)

    def is_kept(figure: Figure, meanings: set[Decimal], times: int) -> bool:
        if sum(present[value] for value in meanings) >= times or _DISPENSABLE.match(source, figure.start):
            return True
        if len(figure.parts) > 1 and not figure.scale and all(present[each] for each in figure.parts if each):
            return True
        if _MONTH.match(source, figure.end) and words.names_month(output, figure.value, languages[1]):
            return True
        if figure.text == "1" and base(languages[0]) in _COUNTING_ONES:
            return not _MONTH.match(source, figure.end)
        spelt = meanings | units.rounded_conversions(figure.value, f"{source} {output}")
        if any(words.says(output, value, languages[1]) for value in spelt):
            return True
        # A measure may be converted, or dropped where the original gives it in both systems.
        return units.is_converted(figure.value, strange or present, f"{source} {output}")

    seen: Counter[str] = Counter()
    missing = []
    for figure, meanings in zip(wanted, needs, strict=True):
        # A year or a word of scale is often said once for two.
        seen[figure.text] = 1 if len(meanings) > 1 else seen[figure.text] + 1
        if not is_kept(figure, meanings, seen[figure.text]):
            missing.append(figure)
    return missing


def rewritten(
    sentence: str, missing: Sequence[Figure], protected: Sequence[TextRange], languages: tuple[str, str]
) -> tuple[str, list[TextRange]]:
    """A sentence with the `missing` numbers as the target writes them, and their ranges, to be masked.

    A date's numbers stay, since a model can make nothing of a masked month.
    """
    if not (values := {figure.value for figure in missing}):
        return sentence, []
    text, ranges, place = "", [], 0
    for figure in figures.find(sentence, languages[0]):
        is_protected = any(start < figure.end and figure.start < end for start, end in protected)
        if figure.value not in values or is_protected or _DATE.match(sentence, figure.end):
            continue
        number = _for_target(figure, languages[1])
        text += sentence[place : figure.start] + number
        ranges.append((len(text) - len(number), len(text)))
        place = figure.end
    return text + sentence[place:], ranges


def _for_target(figure: Figure, language: str) -> str:
    """A word of scale, a separator or a script's own digits may mean something else in another language."""
    if figure.text.isdecimal():
        return figures.digits(figure.text)
    is_plain = regex.fullmatch(r"[0-9\s.,'’]+", figure.text) and not figures.AMBIGUOUS.fullmatch(figure.text)
    if is_plain or len(f"{figure.value:f}") > _MOST_DIGITS:
        return figure.text
    return locales.written(figure.value, language)


def _meanings(found: Sequence[Figure], text: str) -> list[set[Decimal]]:
    """For each figure, the values by which a good translation may say the same."""
    meanings = []
    for figure, following in zip_longest(found, found[1:]):
        values = set(figure.values)
        is_range = following and following.start - figure.end <= _LONGEST_LINK and not figure.scale
        if is_range and following.scale:
            values.add(figure.value.scaleb(following.scale))
        if figure.value <= 24 and _HOUR.match(text, figure.end):
            values |= {figure.parts[0], (figure.parts[0] + 12) % 24}
        if _TENTHS.match(text, figure.end):
            values.add(figure.value * 10)
        if regex.fullmatch(r"(?:19|20)\d\d", figure.text):
            values.add(figure.value % 100)
        meanings.append(values)
    return meanings
