"""Numbers in words: "three", "third", "March" and "III" all say 3."""

import unicodedata
from decimal import Decimal
from functools import cache, lru_cache

import regex
from unicode_rbnf import RbnfEngine
from unicode_rbnf.engine import RbnfError

from dragoman.languages import base
from dragoman.text.numbers import locales
from dragoman.text.scripts import UNSPACED

_LARGEST = 10**15
_RULE_FILES = {"tl": "fil", "zh-Hant": "zh_Hant"}
# What CLDR's rules lack, as patterns. Most routes have English on one side, so it has the most.
_IDIOMS = {
    "en": {
        "0.5": "half",
        "1": "an?|once|single|solo|each|per|another|top",
        "2": "twice|both|double|couple|pair|twins?|dual|duo|bi\\w+",
        "3": "thrice|triple|trio",
        "10": "decades?|teen\\w*",
        "12": "dozen",
        "30": "half",
        "50": "half",
        "100": "century|hundred",
        "1000": "thousand|millennium",
        "1000000": "million",
        "1000000000": "billion",
    },
    "ar": {"2": "\\w+(?:ان|ين)", "100": "م[اي]{1,2}[هت]\\w*"},
    "ja": {"30": "半", "50": "半"},
    "zh": {"30": "半", "50": "半"},
}
_BUNDLES = {"en": {"decade": 10, "dozen": 12, "hundred": 100, "centur": 100}}
# These make one word of "two-hour".
_COMPOUNDING = {"af", "da", "de", "et", "fi", "hu", "is", "nl", "no", "sv"}
_ROMAN = {"C": 100, "XC": 90, "L": 50, "XL": 40, "X": 10, "IX": 9, "V": 5, "IV": 4, "I": 1}
_UNSPACED = regex.compile(rf"[{UNSPACED}]")


def says(text: str, value: Decimal, language: str) -> bool:
    """Whether a text has a value in words."""
    if value >= _LARGEST:
        return False
    if 1 < value <= 100 and regex.search(rf"(?<![A-Za-z]){_roman(int(value))}(?:e|ème)?(?![A-Za-z])", text):
        return value == int(value)
    pattern = _pattern(value, language)
    return bool(pattern and pattern.search(_plain(text)))


def names_month(text: str, number: Decimal, language: str) -> bool:
    return number in range(1, 13) and bool(_month(int(number), language).search(_plain(text)))


@cache
def _month(number: int, language: str) -> regex.Pattern[str]:
    forms = locales.locale_of(language).months.values()
    names = {widths[width][number].rstrip(".") for widths in forms for width in ("wide", "abbreviated")}
    return regex.compile("|".join(_inflected(name, language) for name in names))


@lru_cache(maxsize=1024)
def _pattern(value: Decimal, language: str) -> regex.Pattern[str] | None:
    options = [_inflected(each, language) for each in _spellings(value, language)]
    if idiom := _IDIOMS.get(base(language), {}).get(f"{value.normalize():f}"):
        options.append(idiom if _UNSPACED.match(idiom) else rf"\b(?:{idiom})\b")
    for word, size in _BUNDLES.get(language, {}).items():
        if value % size == 0:
            options += (f"{_inflected(each, language)} {word}" for each in _spellings(value / size, language))
    return regex.compile("|".join(options)) if options else None


def _spellings(value: Decimal, language: str) -> set[str]:
    """Cardinals and ordinals, in every gender and case that CLDR has."""
    if not (rules := _rules(language)):
        return set()
    names = [name for name, each in rules.rulesets.items() if "spellout" in name and not each.is_private]
    try:
        whole = value == int(value)
        spelt = rules.format_number(int(value) if whole else value, ruleset_names=names).text_by_ruleset
    except (RbnfError, ValueError, RecursionError):
        return set()
    # One syllable of Korean's Chinese numerals is far more often a part of another word.
    return {
        word
        for name, word in spelt.items()
        if word
        and not any(map(str.isdecimal, word))
        and (len(word) > 1 or language != "ko" or "native" in name)
    }


@cache
def _rules(language: str) -> RbnfEngine | None:
    name = _RULE_FILES.get(language, base(language))
    return RbnfEngine.for_language(name) if name in RbnfEngine.get_supported_languages() else None


def _inflected(spelling: str, language: str) -> str:
    """A pattern for some words, with the endings that a sentence may give them."""
    words = _plain(spelling).split()
    if _UNSPACED.match(spelling):
        return regex.escape("".join(words))
    if language == "ko":
        return r"\b" + " ?".join(map(regex.escape, words))
    if language == "ar":  # Articles and prepositions are joined to the word.
        return r"\w* \w*".join(
            regex.escape(regex.sub("^ال(?=...)|^و(?=...)|(?:ة|ون|ان)$", "", word)) for word in words
        )
    if language in _COMPOUNDING and len(words[-1]) > 3:
        return rf"\b{regex.escape(' '.join(words))}"
    stems = [
        rf"{regex.escape(word[:-1])}\w{{0,4}}" if len(word) > 4 else regex.escape(word) for word in words
    ]
    return rf"\b{' '.join(stems)}\b"


def _plain(text: str) -> str:
    """In small letters, without accents or hyphens."""
    bare = regex.sub(r"(?<=[\p{Latin}\p{Greek}\p{Arabic}])\p{M}+", "", unicodedata.normalize("NFD", text))
    return unicodedata.normalize("NFC", bare).casefold().replace("-", " ")


def _roman(number: int) -> str:
    numeral = ""
    for letters, value in _ROMAN.items():
        times, number = divmod(number, value)
        numeral += letters * times
    return numeral
