"""How a language writes numbers, from the Unicode locale data (CLDR)."""

from dataclasses import dataclass
from decimal import Decimal
from functools import cache

import regex
from babel import Locale, UnknownLocaleError
from babel.numbers import format_compact_decimal, format_decimal, get_decimal_symbol, get_group_symbol

# Canonical codes that CLDR knows by another name.
_CLDR_CODES = {"no": "nb", "pt": "pt-PT", "tl": "fil", "zh": "zh-Hans"}
# Abbreviations that CLDR lacks. They may also be units: 5 m is five million or five metres.
_ABBREVIATIONS = {"k": 3, "m": 6, "mm": 6, "mn": 6, "mln": 6, "mio": 6, "b": 9, "bn": 9, "mrd": 9, "tn": 12}
_MORE_WORDS = {"ar": {"الف": 3, "بليون": 9}, "en": {"hundred": 2, "lakh": 5, "crore": 7}}
# The endings of a case or a plural are at most this long.
_ENDING = r"[\p{L}\p{M}]{0,4}"


@dataclass(frozen=True, slots=True)
class Scale:
    """A word such as "million", as a pattern. One that is not `certain` may mean something else."""

    pattern: regex.Pattern[str]
    exponent: int
    certain: bool


@cache
def locale_of(language: str) -> Locale:
    """English stands in for a language that CLDR lacks."""
    try:
        return Locale.parse(_CLDR_CODES.get(language, language), sep="-")
    except (UnknownLocaleError, ValueError):
        return Locale("en")


def decimal_sign(language: str) -> str:
    return get_decimal_symbol(locale_of(language))


def group_sign(language: str) -> str:
    return get_group_symbol(locale_of(language))


def written(value: Decimal, language: str) -> str:
    """A value in digits. A round one of a million or more gets its word of scale."""
    locale = locale_of(language)
    if value >= 10**6 and len(value.normalize().as_tuple().digits) <= 3:
        return format_compact_decimal(value, format_type="long", locale=locale, fraction_digits=3)
    return format_decimal(value, locale=locale, decimal_quantization=False)


@cache
def scales(language: str) -> list[Scale]:
    """A language's words of scale, the longest first. English "billion" is 10⁹, and German's is 10¹²."""
    words = _compact_words(language, "long") | _MORE_WORDS.get(language, {})
    abbreviations = _ABBREVIATIONS | _compact_words(language, "short")
    found = []
    for word in sorted(words | abbreviations, key=len, reverse=True):
        inflected = word in words and len(word) > 4
        spelling = regex.escape(word[:-1], literal_spaces=True) + _ENDING if inflected else regex.escape(word)
        pattern = regex.compile(rf"(?i)[\s-]?{spelling}\p{{M}}*(?!\p{{L}})")
        found.append(Scale(pattern, (abbreviations | words)[word], certain=word in words))
    return found


def _compact_words(language: str, width: str) -> dict[str, int]:
    """CLDR has a pattern such as "00 thousand" for each power of ten and plural form."""
    words = {}
    for patterns in locale_of(language).compact_decimal_formats[width].values():
        for magnitude, each in patterns.items():
            if parts := regex.fullmatch(r"(0+)\s?(\p{L}[\p{L}\p{M}\s]*)\W*", each.pattern):
                words[" ".join(parts[2].lower().split())] = len(magnitude) - len(parts[1])
    return words
