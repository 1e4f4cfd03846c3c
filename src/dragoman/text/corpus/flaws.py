"""What can be wrong with one pair. Translators take liberties, so each rule is for what is beyond doubt."""

import regex

from dragoman.text import invisible, spans
from dragoman.text.corpus.pairs import SentencePair
from dragoman.text.numbers import figures
from dragoman.text.protection import number_check
from dragoman.text.protection.checks import weight
from dragoman.text.scripts import UNSPACED

LONGEST = 1000
CONTROL = regex.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffd]")

# One side may be so many times as long as the other, and so many letters more.
_RATIO, _SLACK = 2.5, 20
_LEAST_LETTERS = 0.3

# UTF-8 that was read as Windows-1252: a first byte, and then those that continue it.
_CONTINUING = "[\xa0-\xbf€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]"
_MOJIBAKE = regex.compile(
    rf"(?<!\p{{Lu}})[ÂÃ]{_CONTINUING}|[ÂÃÄÅ]{_CONTINUING}\p{{Ll}}|â€|(?:[Î-ÑØÙ]{_CONTINUING}){{2}}"
    rf"|(?:[à-í]{_CONTINUING}{{2}}){{2}}"
)
_LETTERS = regex.compile(r"[\p{L}\p{M}]+")
# This spares most texts the slow search for addresses, code and the like.
_PLAINLY_PROSE = regex.compile(rf"\p{{L}} \p{{L}}++ \p{{L}}|[{UNSPACED}]{{3}}")
_DIGITS = regex.compile(r"\d+")
# Only what a program fills in. A word in braces or angle brackets may be prose, as in "--mode={fast|slow}".
_PLACEHOLDER = regex.compile(
    r"%%|(?<!\d)%(?:\d+\$)?(?P<name>\(\w+\))?[-+#0']*+(?:\d++|\*(?:\d+\$)?)?(?:\.(?:\d+|\*(?:\d+\$)?))?"
    r"(?:hh?|ll?|z)?(?P<type>[@cdfgisux])|\{\{? ?(?P<name>[\w.]*+) ?(?::[^{}\s]*+)?\}",
    regex.ASCII,
)


def first(pair: SentencePair, languages: tuple[str, str]) -> str | None:
    """The code for the first thing that is wrong with a pair, if anything is."""
    if not all(invisible.removed(text).strip() for text in pair):
        return "empty"
    if max(map(len, pair)) > LONGEST:
        return "too_long"
    if any(map(_is_garbled, pair)):
        return "garbled"
    if not all(map(_is_words, pair)):
        return "not_words"
    if is_copy(pair):
        return "copied"
    shorter, longer = sorted(map(weight, pair))
    if longer > _RATIO * shorter + _SLACK:
        return "length"
    if _placeholders(pair.source) != _placeholders(pair.target):
        return "placeholders"
    return "numbers" if _numbers_differ(pair, languages) else None


def is_copy(pair: SentencePair) -> bool:
    """Whether the words are the same. A change of case is a translation, as of "name" by "Name"."""
    return _LETTERS.findall(pair.source) == _LETTERS.findall(pair.target)


def _is_garbled(text: str) -> bool:
    return bool(CONTROL.search(text) or (not text.isascii() and _MOJIBAKE.search(text)))


def _is_words(text: str) -> bool:
    bare = _PLACEHOLDER.sub("", text)
    letters = "".join(_LETTERS.findall(bare))
    if weight(letters) < _LEAST_LETTERS * weight("".join(bare.split())):
        return False
    return bool(_PLAINLY_PROSE.search(bare)) or spans.has_prose(text)


def _placeholders(text: str) -> set[str]:
    """A text's kinds of placeholder, whatever their order, numbering and widths."""
    if "%" not in text and "{" not in text:
        return set()
    return {found["name"] or found["type"] or "" for found in _PLACEHOLDER.finditer(text)} - {""}


def _numbers_differ(pair: SentencePair, languages: tuple[str, str]) -> bool:
    """Whether each side has a number that the other lacks. One alone may be spelt out, or left unsaid."""
    if not all(map(_DIGITS.search, pair)):
        return False
    source, target = (_PLACEHOLDER.sub(" ", text) for text in pair)
    ours, theirs = ({figures.digits(each) for each in _DIGITS.findall(text)} for text in (source, target))
    if ours <= theirs or theirs <= ours:
        return False
    return bool(
        number_check.lost(source, target, languages) and number_check.lost(target, source, languages[::-1])
    )
