"""Where markup goes that belongs to a position: a note mark, an ordinal's ending, a large first letter."""

import regex

from dragoman.text.alignment.matching import SURE, Pair, as_much
from dragoman.text.markup import TOKEN
from dragoman.text.scripts import UNSPACED
from dragoman.text.spans import TextRange

ORDINAL_ENDING = regex.compile(r"(?i:st|nd|rd|th|(?:er|[èe]?re|i?[èe]me|nde?|e|o|a)s?|ste|de)")

_ORDINAL = regex.compile(rf"\b(\d++|[IVX]++(?=[eè]))({ORDINAL_ENDING.pattern})\b")
_UNSPACED = regex.compile(rf"[{UNSPACED}]{{2}}")
_LETTER = regex.compile(r"IJ|\X")
# How many words on from its word a note mark's comma is looked for, and how many characters away an ordinal.
_CLAUSE, _REACH = 4, 400


def noted_word(pair: Pair, place: int) -> TextRange | None:
    """The word that a note mark at this place follows, or the one that it opens. None if it needs none."""
    words = pair.old.spans
    count = pair.old.touched(0, place).stop
    if pair.source == pair.translation or not count or not pair.new.spans or place < words[count - 1][1]:
        return None
    start, end = words[count - 1]
    if count == len(words) and place > end:
        return None
    if count < len(words) and place == words[count][0] and pair.source[place - 1].isspace():
        return words[count]
    # One character is too little to look for.
    return (start - 1 if start and _UNSPACED.fullmatch(pair.source, start - 1, end) else start), end


def note(pair: Pair, place: int, answer: str | None) -> tuple[int, bool]:
    """A note mark's new place, and whether that is a guess. `answer` is for its `noted_word`.

    It follows its word. At the end of a clause it stays there, on the same side of the punctuation.
    """
    old, new = pair.old.spans, pair.new.spans
    if not (word := noted_word(pair, place)):
        if pair.source != pair.translation and old and new and old[-1][1] < place < len(pair.source):
            passed = as_much(pair.source[old[-1][1] : place], pair.translation[new[-1][1] :], whole=False)
            return new[-1][1] + passed, False
        return pair.point(place), False
    score, (start, end) = pair.counterparts(*word, answer)[0]
    if place == word[0]:
        return start, not score
    if place == word[1] and score >= SURE and not pair.source[slice(*word)].islower():
        return end, False  # It is a name's or a number's own mark.
    if word[1] == old[-1][1]:
        return new[-1][1], False
    sign = pair.source[word[1] : old[pair.old.touched(*word).stop][0]].strip()[:1]
    last = max(pair.new.touched(0, end).stop - 1, 0)
    gaps = [
        (new[index][1], pair.translation[new[index][1] : new[index + 1][0]])
        for index in range(last, min(last + _CLAUSE, len(new) - 1))
    ]
    end, gap = next((each for each in gaps if sign and sign in each[1]), gaps[0] if gaps else (end, ""))
    return end + as_much(pair.source[word[1] : place], gap, whole=False), not score


def ending(pair: Pair, start: int, end: int) -> TextRange:
    """The counterpart of a word's raised or lowered part. It is empty if there is none, as in German "2."."""
    first = pair.old.spans[pair.old.touched(start - 1, start)[0]][0]
    stem, own, place = pair.source[first:start], pair.source[start:end].strip(), pair.point(start)
    reach = max(place - _REACH, 0), place + _REACH
    same = regex.compile(rf"(?i)(?<![\p{{LC}}\d\[])({regex.escape(stem)})({regex.escape(own)})")
    found = list(same.finditer(pair.translation, *reach))
    if not found and ORDINAL_ENDING.fullmatch(own):
        # A number is the same unless one language writes it in Roman numerals.
        found = [
            each
            for each in _ORDINAL.finditer(pair.translation, *reach)
            if each[1] == stem or each[1].isdecimal() != stem.isdecimal()
        ]
    if not found and stem.isdecimal():
        found = list(regex.compile(rf"\b({stem})()\b").finditer(pair.translation, *reach))
    return min(
        (each.span(2) for each in found), key=lambda span: abs(span[0] - place), default=(place, place)
    )


def initial(pair: Pair, start: int, end: int, *, is_large: bool) -> TextRange | None:
    """The translation's first letter, if a range is the sentence's, with any quotation mark before it.

    A range that `is_large` may also be several letters, or a word of one letter, such as "I".
    """
    if pair.source == pair.translation or not pair.old.spans or not pair.new.spans:
        return None
    (first, last), (new_first, new_last) = pair.old.spans[0], pair.new.spans[0]
    if not start <= first < end <= last or TOKEN.match(pair.source, first):
        return None
    is_letter = _LETTER.fullmatch(pair.source, first, end)
    is_initial = (is_letter or end < last) if is_large else (is_letter and end < last)
    if not (is_initial and pair.source[first].isalpha()):
        return None
    if not TOKEN.match(pair.translation, new_first):
        letters = _LETTER.findall(pair.translation, new_first, new_last)
        new_last = new_first + len("".join(letters[: 1 if is_letter else end - first]))
    return (0 if start < first else new_first), new_last
