"""What differs between writing systems: whether words have spaces between them, and how case changes."""

import unicodedata

import regex

from dragoman.languages import base

# The scripts with no spaces. Like the next two names, this is the inside of a character class.
# The last four are signs that Unicode gives to no script, though only kana use them.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Bopomofo}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ーｰﾞﾟ"
# Korean has spaces, but writes its particles straight after a number, a name or an address.
ADJOINING = rf"{UNSPACED}\p{{Hangul}}"
# Full-width punctuation has its space built in.
WIDE_MARKS = "，。、；：！？（）「」『』《》【】"

_BEYOND_WESTERN = regex.compile(r"[^\x00-\u012f\u2010-\u2027]")
_TIGHT = regex.compile(rf"[{UNSPACED}{WIDE_MARKS}]{{2}}")
_INNER_CAPITAL = regex.compile(r"\p{L}\p{Lu}")
# These have two letters, İ/i and I/ı, where other languages have I/i.
_TURKIC = ("tr", "az", "crh")
_GREEK_ACCENTS = regex.compile(r"(?<=\p{Greek}\p{M}{0,3})[\u0300\u0301\u0313\u0314\u0342]")
# An accent on the first vowel shows that two are no diphthong. In capitals, a diaeresis on the second does.
_GREEK_HIATUS = regex.compile(r"(?i)(?<=[αεουη]\u0301)[ιυ](?!\p{M})")
_GREEK_OR = regex.compile(r"(?<![\w\p{M}])[ηΗ]\u0301(?![\w\p{M}])")


def script_of(letter: str) -> str:
    """The first word of its name in Unicode, such as "LATIN" or "CJK"."""
    return unicodedata.name(letter, "").partition(" ")[0]


def glue(before: str, after: str) -> str:
    """What replaces a line break between two texts: a space, or nothing in a script with no spaces."""
    return "" if _TIGHT.fullmatch(before[-1:] + after[:1]) else " "


def upper(text: str, language: str) -> str:
    """A text in capitals, by the rules of its language."""
    if base(language) in _TURKIC:
        text = text.replace("i", "İ")
    elif language == "lt":  # The dot that an accented i keeps belongs only to the small letter.
        text = regex.sub("(?<=[ijį])\u0307", "", text)
    elif language == "el":  # Capitals have no accents, except in the word for "or".
        text = _GREEK_HIATUS.sub("\\g<0>\u0308", unicodedata.normalize("NFD", text))
        text = unicodedata.normalize("NFC", _GREEK_ACCENTS.sub("", _GREEK_OR.sub("Ή", text)))
    return text.upper()


def lower(text: str, language: str = "") -> str:
    """A text in small letters. Python alone would turn İ into an i with a second dot."""
    text = text.replace("I\u0307", "i").replace("İ", "i")
    return (text.replace("I", "ı") if base(language) in _TURKIC else text).lower()


def capitalized(word: str, language: str) -> str:
    """A word in small letters, with its first letter made a capital. In Dutch, ij is one letter."""
    if language == "nl" and word.startswith("ij"):
        return "IJ" + word[2:]
    return upper(word[:1], language) + word[1:] if base(language) in _TURKIC else word.capitalize()


def with_capital(text: str, language: str) -> str:
    """A text as it begins a sentence. One like "iPhone" stays."""
    return capitalized(text[:2], language) + text[2:] if text[:2].islower() else text


def folded(text: str) -> str:
    """A key for comparing texts whatever their case, in any language. It ignores what capitals may lose."""
    if text.isascii():
        return text.lower()
    if not _BEYOND_WESTERN.search(text):
        return text.casefold()
    bare = _GREEK_ACCENTS.sub("", unicodedata.normalize("NFD", lower(text).casefold()))
    return unicodedata.normalize("NFC", regex.sub("(?<=[ιυ])\u0308", "", bare)).replace("ı", "i")


def has_inner_capital(text: str) -> bool:
    """Whether a word of it is like "API" or "iPhone"."""
    return bool(_INNER_CAPITAL.search(text))
