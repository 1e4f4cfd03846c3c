"""Making a translation out of a match that differs only in numbers, placeholders or its last punctuation."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

import regex
from babel import Locale, UnknownLocaleError

from dragoman.languages import base
from dragoman.text import invisible, punctuation, spans
from dragoman.text.matches import NearMatch
from dragoman.text.scripts import ADJOINING, script_of

# A whole number that stands alone. One with separators or an ending is written in another way elsewhere.
_NUMBER = regex.compile(rf"(?<![^\W{ADJOINING}]|\d[.,:/])[0-9]{{1,9}}(?![^\W{ADJOINING}]|[.,:/]\d)")
# A question is no statement with another mark.
_ENDING = regex.compile(r"(?:\.\.\.|[.:!…])?$")
_TRANSLATED_ENDING = regex.compile(r"\s?(?:\.\.\.|[.:!…。：！]|……)$")
# The scripts in which a sentence ends as in English.
_ALIKE = ("LATIN", "CYRILLIC", "GREEK", "HANGUL", "HEBREW")


class _Parts(NamedTuple):
    """A text as `prose` and `values` in turns, and then its `ending`."""

    prose: list[str]
    values: list[str]
    ending: str


def repaired(text: str, matches: Sequence[NearMatch], language: str) -> tuple[str, NearMatch] | None:
    """The translation of the first match that can safely be given the text's own values and ending."""
    new = _parts(text)
    for match in matches:
        # Most matches lack some of its prose, which is far quicker to see.
        is_close = all(word in match.source for piece in new.prose for word in piece.split())
        if is_close and (translation := _repaired(new, match, language)):
            return translation, match
    return None


def _repaired(new: _Parts, match: NearMatch, language: str) -> str | None:
    old = _parts(match.source)
    if new.prose != old.prose:
        return None
    translation = _with_values(match.target.strip(), old.values, new.values, language)
    if translation is None or new.ending == old.ending:
        return translation
    return _with_ending(translation, old.ending, new.ending, language)


def _parts(text: str) -> _Parts:
    text = " ".join(unicodedata.normalize("NFC", invisible.removed(text)).split())
    ranges = _value_ranges(text)
    found = _ENDING.search(text, ranges[-1][1] if ranges else 0)
    assert found
    edges = [0, *(edge for each in ranges for edge in each), found.start()]
    pieces = [text[start:end] for start, end in pairwise(edges)]
    return _Parts(pieces[::2], pieces[1::2], found[0])


def _value_ranges(text: str) -> list[spans.TextRange]:
    protected = spans.protected(text)
    numbers = (found.span() for found in _NUMBER.finditer(text))
    return sorted([*protected, *(n for n in numbers if not any(a < n[1] and n[0] < b for a, b in protected))])


def _with_values(translation: str, old: list[str], new: list[str], language: str) -> str | None:
    """A value must change in only one way, and stand in the translation as often as in the source."""
    changes = dict(zip(old, new, strict=True))
    if list(map(changes.get, old)) != new:
        return None
    changes = {before: after for before, after in changes.items() if before != after}
    ranges = _value_ranges(translation)
    values = [translation[start:end] for start, end in ranges]
    has, had = Counter(values), Counter(old)
    if not all(has[each] == had[each] and _may_replace(each, changes[each], language) for each in changes):
        return None
    written = [changes.get(each, each) for each in values]
    if changes and [*filter(spans.fills_by_position, written)] != [*filter(spans.fills_by_position, new)]:
        return None
    return spans.spliced(translation, ((*place, each) for place, each in zip(ranges, written, strict=True)))


def _may_replace(old: str, new: str, language: str) -> bool:
    """A noun agrees with its number: 2 and 5 take different forms in Polish, as 1 and 2 do in German."""
    if not (old.isdecimal() or new.isdecimal()):
        return not (old.startswith("<") or new.startswith("<"))  # A tag has a partner, and words between.
    if not (old.isdecimal() and new.isdecimal()):
        return False
    with suppress(UnknownLocaleError, ValueError):
        form = Locale.parse(base(language)).plural_form
        return bool(form(int(old)) == form(int(new)))
    return False


def _with_ending(translation: str, old: str, new: str, language: str) -> str | None:
    found = _TRANSLATED_ENDING.search(translation)
    if bool(found) != bool(old) or (base(language) == "es" and "!" in (old, new)):
        return None  # It ends in an abbreviation or another script's mark, or begins with "¡".
    bare = translation[: found.start()] if found else translation
    if punctuation.is_wide(language):
        return bare + new.translate(str.maketrans(".:!", "。：！")) if new != "..." else bare + new
    if not all(script_of(letter) in _ALIKE for letter in bare if letter.isalpha()):
        return None
    return bare + "\xa0" * (base(language) == "fr" and new in (":", "!")) + new
