"""Masks such as `X1` for whatever a model would damage, and respelling for the letters that it lacks."""

import unicodedata
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import regex

from dragoman.text import scripts, spans
from dragoman.text.protection import checks
from dragoman.text.scripts import ADJOINING, UNSPACED, WIDE_MARKS
from dragoman.text.spans import TextRange

# Models copy these more faithfully than brackets or tags. A mask lost in one style often holds in the other.
STYLES = ("X", "ZQ")

_NUMBER = regex.compile(r"\d+(?:[.,:'’٫٬]\d+|\s\d{3}(?!\d))*")
_WORD = regex.compile(r"[\p{L}\p{M}]+")
# Where no space shows the end of a word, each character stands alone.
_TOKEN = regex.compile(rf"[{UNSPACED}]\p{{M}}*|(?:(?![{UNSPACED}])[\p{{L}}\p{{M}}])+|\S")
_APOSTROPHE = regex.compile(r"(?<=\p{LC})`(?=\p{LC})")
_ADJOINS = regex.compile(rf"[{ADJOINING}{WIDE_MARKS}]")
_UNSPACED = regex.compile(rf"[{UNSPACED}{WIDE_MARKS}]")
# Markup that takes no space before it, and none after it, in any script.
_CLOSES = regex.compile(r"</|<br\b|\\[nrt]")
_OPENS = regex.compile(r"(?r)<[^/<>][^<>]*(?<!/)>|<br ?/>|\\[nrt]")
_PLAIN = str.maketrans(
    {
        **dict.fromkeys("“”„‟«»", '"'),
        **dict.fromkeys("‘’‚‹›´ʼ", "'"),
        **dict.fromkeys("‐‑‒–—―−", "-"),
        **dict.fromkeys("¿¡\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff", ""),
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

Reads = Callable[[str], bool]

UNKNOWN = "\ufffd"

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


@dataclass(frozen=True, slots=True)
class Masked:
    """A sentence as `prose` and `kept` pieces taken in turns, and as the `text` that a model is shown."""

    prose: list[str]
    kept: list[str]
    style: str
    text: str
    all_capitals: bool
    target: str
    unread: float  # How much ordinary prose, in letters, is hidden because the model cannot read it.
    names: Mapping[str, str]  # Capitalised words by how they were respelt, for when the model copies them.

    def restore(self, translation: str) -> str | None:
        """The translation with the originals back. None unless every mask is there, once, in a safe order."""
        pieces = regex.split(rf"(?i){self.style}(\d+)", translation) if self.kept else [translation]
        words, order = pieces[::2], [int(number[:9]) - 1 for number in pieces[1::2]]
        if sorted(order) != list(range(len(self.kept))):
            return None
        positional = [index for index in order if spans.fills_by_position(self.kept[index])]
        if positional != sorted(positional):
            return None
        if self.names:
            words = [_WORD.sub(lambda word: self.names.get(word[0], word[0]), piece) for piece in words]
        return self._assemble(words, order)

    def piece_together(self, translations: Sequence[str]) -> str:
        """The sentence from a translation of each piece of `prose`."""
        words = list(translations)
        for index in range(len(self.kept)):
            if _ADJOINS.match(self.prose[index][-1:]) and regex.match(r"[\w,.;:!?)]", words[index][-1:]):
                words[index] += " "
            if _ADJOINS.match(self.prose[index + 1]) and regex.match(r"[\w(]", words[index + 1]):
                words[index + 1] = " " + words[index + 1]
        return self._assemble(words, range(len(self.kept)))

    def _assemble(self, words: list[str], order: Sequence[int]) -> str:
        for place, index in enumerate(order):
            before, after = words[place].rstrip(), words[place + 1].lstrip()
            if _touches(self.prose[index][-1:], before[-1:], _CLOSES, self.kept[index]):
                words[place] = before
            if _touches(self.prose[index + 1][:1], after[:1], _OPENS, self.kept[index]):
                words[place + 1] = after
        if self.all_capitals:
            words = [scripts.upper(word, self.target) for word in words]
        return words[0] + "".join(
            self.kept[index] + word for index, word in zip(order, words[1:], strict=True)
        )


def mask(
    sentence: str,
    reads: Reads,
    style: str = STYLES[0],
    numbers: Collection[str] = (),
    *,
    source: str = "",
    target: str = "",
) -> Masked:
    """Mask placeholders, addresses, emoji, what the model cannot read, and these `numbers`.

    A sentence in capitals is shown in small letters, by the rules of the `source` and `target` languages.
    """
    protected = spans.protected(sentence)
    unreadable = list(_unreadable(_APOSTROPHE.sub("'", sentence), reads))
    found = [*protected, *unreadable]
    if lost := {checks.digits(number) for number in numbers}:
        found += [m.span() for m in _NUMBER.finditer(sentence) if any(n in checks.digits(m[0]) for n in lost)]
    if found:
        found += [match.span() for match in regex.finditer(rf"(?i){style}\d+", sentence)]
    edges = [0, *(edge for span in _merge(sentence, found) for edge in span), len(sentence)]
    pieces = [sentence[start:end] for start, end in pairwise(edges)]
    prose, kept = pieces[::2], pieces[1::2]

    # German often keeps its small ß among capitals.
    letters = [letter for piece in prose for letter in piece if letter.isalpha() and letter != "ß"]
    # Models copy capitals instead of translating them. A few letters are more likely an abbreviation.
    all_capitals = len(letters) > 3 and all(letter.isupper() for letter in letters)
    shown = [scripts.lower(piece, source) for piece in prose] if all_capitals else list(prose)
    if all_capitals:
        shown[0] = _WORD.sub(lambda word: scripts.capitalized(word[0], source), shown[0], count=1)
    text = _respell(shown[0], reads)
    for number, piece in enumerate(shown[1:], 1):
        before = " " if prose[number - 1][-1:].isalpha() else ""
        after = " " if piece[:1].isalpha() else ""
        text += f"{before}{style}{number}{after}{_respell(piece, reads)}"
    titled = [word for word in _WORD.findall(prose[0])[:1] if len(word) > 2 and word.istitle()]
    names = {respelt: word for word in titled if (respelt := _respell(word, reads)) != word}
    return Masked(
        prose, kept, style, text, all_capitals, target, _unread(sentence, unreadable, protected), names
    )


def _touches(original: str, translated: str, markup: regex.Pattern[str], kept: str) -> bool:
    """Whether a mask takes no space on one side, given its neighbour there before and after translation."""
    if _ADJOINS.match(original):
        # That it touched such a neighbour says nothing: every word does.
        return bool(_UNSPACED.match(translated) or markup.match(kept))
    return original.isalpha()


def _unread(sentence: str, unreadable: list[TextRange], protected: list[TextRange]) -> float:
    """How many letters of ordinary prose were masked. Names and addresses do not count: they never change."""
    if not unreadable:
        return 0
    exempt = {index for start, end in protected for index in range(start, end)}
    words = (sentence[start:end] for start, end in unreadable if start not in exempt)
    return sum(checks.weight(word) for word in words if _WORD.match(word) and not word.istitle())


def _unreadable(sentence: str, reads: Reads) -> Iterator[TextRange]:
    """The ranges with characters that the model lacks. An ordinary word is respelt instead, if it can be."""
    if all(map(reads, set(sentence))):
        return
    for index, match in enumerate(_TOKEN.finditer(sentence.lstrip("¿¡").rjust(len(sentence)))):
        token = unicodedata.normalize("NFC", match[0])
        if not all(map(reads, token)):
            name = index > 0 and token.istitle()
            if name or not all(map(reads, _respell(token, reads))):
                yield match.span()


def _respell(text: str, reads: Reads) -> str:
    def nearest(character: str) -> str:
        if reads(character):
            return character
        if character.isspace():
            return " "
        if character.isupper() and reads(character.lower()):
            return character.lower()
        plain = character.translate(_PLAIN)
        return regex.sub(r"(?<=\p{Latin})\p{M}+", "", unicodedata.normalize("NFKD", plain))

    text = unicodedata.normalize("NFC", _APOSTROPHE.sub("'", text) if "`" in text else text)
    return text if all(map(reads, set(text))) else "".join(map(nearest, text))


def _merge(sentence: str, found: list[TextRange]) -> list[TextRange]:
    """Join neighbouring ranges, since fewer masks get lost, and take in digits that would extend a mask."""
    merged: list[TextRange] = []
    for start, end in sorted(found):
        # Digits that an earlier mask has taken are not walked again.
        first, last = merged[-1] if merged else (0, 0)
        if end <= last:
            continue
        while start > last and sentence[start - 1].isdecimal():
            start -= 1
        while end < len(sentence) and sentence[end].isdecimal():
            end += 1
        if merged and not sentence[last:start].strip():
            merged[-1] = (first, end)
        else:
            merged.append((start, end))
    return merged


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
