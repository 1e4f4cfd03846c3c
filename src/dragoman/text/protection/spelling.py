"""Respelling for the characters that a model lacks: in what it is shown, and in what it writes."""

import html
import unicodedata
from collections.abc import Callable

import regex

from dragoman.text import invisible, punctuation

Reads = Callable[[str], bool]
"""Whether a model knows all of a short text."""

UNKNOWN = "\ufffd"

APOSTROPHE = regex.compile(r"(?<=\p{LC})`(?=\p{LC})")
_ENTITY = regex.compile(r"&(?:[a-zA-Z]{2,20}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});")
_IN_WORD = regex.compile(rf"(?<=\p{{L}}){_ENTITY.pattern}\p{{L}}")
_PLAIN = str.maketrans(
    {
        **dict.fromkeys("“”„‟«»", '"'),
        **dict.fromkeys("‘’‚‹›´ʼ", "'"),
        **dict.fromkeys("‐‑‒–—―−", "-"),
        **dict.fromkeys("¿¡\u200c\u200d", ""),
        **dict(zip("،؛؟۔।", ",;?..", strict=True)),
        "œ": "oe",
        "Œ": "Oe",
        "æ": "ae",
        "Æ": "Ae",
        "ø": "o",
        "ł": "l",
        "ı": "i",
        "đ": "d",
        "ß": "ss",
    }
)
_WIDE_MARKS = regex.compile(rf"[{punctuation.MARKS}]")
_NO_BREAK = regex.compile(r"(?<left>\b\w++|[^\w\s])(?<space>[\xa0\u202f\u2007])(?=(?<right>\w+|\S))")
# A sentence with more is so long that it was translated in parts, and each has had its own put back.
_MOST_NO_BREAKS = 50

# For each language, the places in which an unknown token (written _) is a certain letter. The first fit wins.
_PLACES = {
    "de": {
        "Ö": r"(?<!\p{L})_(?=ff|l(?!t)|ko|ster|stl|stro|rt|d[eil]|se|fen|hr|[A-Z])",
        "Ä": r"(?<!\p{L})_(?=[a-zß]{2})",
    },
    "fr": {
        "À": r"(?<!\S)_(?= \w)",
        "Ê": r"(?<!\p{L})_(?=t[re])",
        "Ç": r"(?<!\p{L})_(?=a\b)",
        "œ": r"_(?=u[rvfdx]|u\b|il|cum)",
        "ë": r"(?<=[ao])_(?=l\b)",
        "ï": r"(?<=[aouz])_(?=[a-z])",
    },
    "ro": {"Ș": r"(?<!\p{L})_(?=i\b|t|e[fd]|co|a[pns]|om)", "Ț": r"(?<!\p{L})_(?=ar|ăr|in)"},
}
_RULES = {
    language: {letter: regex.compile(place.replace("_", UNKNOWN)) for letter, place in places.items()}
    for language, places in _PLACES.items()
}


def as_read(sentence: str) -> str:
    """A sentence without hints for line breaks, and with its words whole where entities spell part of one."""

    def decoded(entity: regex.Match[str]) -> str:
        character = html.unescape(entity[0])
        in_word = _IN_WORD.match(sentence, entity.start())
        is_spelling = character in "'’" or character.isalpha() or not invisible.without_hints(character)
        is_accent = character.isalpha() and unicodedata.decomposition(character) and character < "\u0250"
        return character if is_accent or (in_word and is_spelling) else entity[0]

    return invisible.without_hints(_ENTITY.sub(decoded, sentence) if "&" in sentence else sentence)


def respell(text: str, reads: Reads) -> str:
    """A text with the nearest characters that a model knows."""

    def nearest(character: str) -> str:
        if reads(character):
            return character
        if character.isspace():
            return " "
        if character.isupper() and reads(character.lower()):
            return character.lower()
        plain = regex.sub(
            r"(?<=\p{Latin})\p{M}+", "", unicodedata.normalize("NFKD", character.translate(_PLAIN))
        )
        return unicodedata.normalize("NFC", plain)

    text = unicodedata.normalize("NFC", invisible.removed(APOSTROPHE.sub("'", text) if "`" in text else text))
    if all(map(reads, set(text))):
        return text
    if not all(map(reads, _WIDE_MARKS.findall(text))):
        text = punctuation.narrowed(text)
    return "".join(map(nearest, text))


def repair(text: str, language: str, writes: Callable[[str], bool]) -> str:
    """Fill in the unknown tokens that stand for letters which the model cannot write.

    A small model may have no Ä, Ö, À or œ, so "Öffnen" comes out as an unknown token and "ffnen". The rest of
    the word nearly always says which letter it was, which is better than making the model choose another.
    """
    if UNKNOWN in text:
        for letter, place in _RULES.get(language, {}).items():
            if not writes(letter):
                text = place.sub(letter, text)
    return text


def with_no_break_spaces(translation: str, original: str) -> str:
    """Put back the no-break spaces that tokenizers flatten: beside a number, and between copied words."""
    wanted = list(_NO_BREAK.finditer(original))
    if not 0 < len(wanted) <= _MOST_NO_BREAKS or len(_NO_BREAK.findall(translation)) >= len(wanted):
        return translation
    for found in wanted:
        left, right = (rf"(?<!\w){regex.escape(found['left'])}", rf"{regex.escape(found['right'])}(?!\w)")
        if not found["left"].isalnum():
            left = regex.escape(found["left"])
        places = [f"(?<={left}) (?={right})"]
        if not found["left"].isalpha() and found["left"] not in "«‹":
            places.append(f"(?<={left}) ")
        if not found["right"].isalpha():
            places.append(f" (?={right})")
        if place := next(filter(None, (regex.search(each, translation) for each in places)), None):
            translation = translation[: place.start()] + found["space"] + translation[place.end() :]
    return translation
