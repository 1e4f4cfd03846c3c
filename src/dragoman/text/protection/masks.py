"""Masks such as `X1` for whatever a model would damage, or cannot read."""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import regex

from dragoman.languages import base
from dragoman.text import invisible, scripts, spans
from dragoman.text.protection import checks
from dragoman.text.protection.spelling import APOSTROPHE, Reads, respell
from dragoman.text.scripts import ADJOINING, UNSPACED, WIDE_MARKS
from dragoman.text.spans import TextRange

# Models copy these more faithfully than brackets or tags. A mask lost in one style often holds in the other.
STYLES = ("X", "ZQ")

# More letters than this that the model cannot read are a passage, and no longer a term that is being quoted.
_QUOTED = 25
# A vocabulary may know a character only within a piece of up to this length.
_LONGEST_PIECE = 4

_WORD = regex.compile(r"[\p{L}\p{M}]+")
# Where no space shows the end of a word, each character stands alone.
_TOKEN = regex.compile(rf"[{UNSPACED}]\p{{M}}*|(?:(?![{UNSPACED}])[\p{{L}}\p{{M}}])+|\S")
_ADJOINS = regex.compile(rf"[{ADJOINING}{WIDE_MARKS}]")
_UNSPACED = regex.compile(rf"[{UNSPACED}{WIDE_MARKS}]")
# Markup that takes no space before it, and none after it, in any script.
_CLOSES = regex.compile(r"</|<br\b|\\[nrt]")
_OPENS = regex.compile(r"(?r)<[^/<>][^<>]*(?<!/)>|<br ?/>|\\[nrt]")
# Models learnt from tokenized text too, and may set a mark apart from a token that is strange to them.
_LOOSE_MARK = regex.compile(r"\s+(?:[.,)]|(?P<high>[;:!?]))(?=[\s\"'”“’»),]|$)")
_DIRECTIONAL = regex.compile(rf"[{invisible.DIRECTIONAL}]")


@dataclass(frozen=True, slots=True)
class Masked:
    """A sentence as `prose` and `kept` pieces taken in turns, and as the `text` that a model is shown."""

    prose: list[str]
    kept: list[str]
    style: str
    text: str
    all_capitals: bool
    target: str
    unread: bool  # Whether words that need translating are hidden, because the model cannot read them.
    names: Mapping[str, str]  # Capitalised words by how they were respelt, for when the model copies them.

    @property
    def masks(self) -> tuple[str, ...]:
        return tuple(f"{self.style}{number + 1}" for number in range(len(self.kept)))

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

    def without_masks(self, text: str) -> str:
        return regex.sub(rf"(?i){self.style}\d+", ";", text) if self.kept else text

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
            if self._is_stray_space(words[place + 1], self.prose[index + 1]):
                words[place + 1] = after
        if self.all_capitals:
            words = [scripts.upper(word, self.target) for word in words]
        return words[0] + "".join(
            self.kept[index] + word for index, word in zip(order, words[1:], strict=True)
        )

    def _is_stray_space(self, translated: str, original: str) -> bool:
        """Whether the model put a space between a mask and a mark. French has one before some."""
        if not (loose := _LOOSE_MARK.match(translated)) or _LOOSE_MARK.match(original):
            return False
        return not (loose["high"] and base(self.target) == "fr")


def mask(
    sentence: str,
    reads: Reads,
    style: str = STYLES[0],
    ranges: Sequence[TextRange] = (),
    *,
    source: str = "",
    target: str = "",
) -> Masked:
    """Mask placeholders, addresses, emoji, what the model cannot read, and these `ranges`.

    A sentence in capitals is shown in small letters, by the rules of the `source` and `target` languages.
    """
    protected = [_with_direction(sentence, *span) for span in spans.protected(sentence)]
    unreadable = list(_unreadable(APOSTROPHE.sub("'", sentence), reads))
    found = [*protected, *unreadable, *ranges]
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
    text = respell(shown[0], reads)
    for number, piece in enumerate(shown[1:], 1):
        before = " " if prose[number - 1][-1:].isalpha() else ""
        after = " " if piece[:1].isalpha() else ""
        text += f"{before}{style}{number}{after}{respell(piece, reads)}"
    titled = [word for word in _WORD.findall(prose[0])[:1] if len(word) > 2 and word.istitle()]
    names = {respelt: word for word in titled if (respelt := respell(word, reads)) != word}
    unread = _is_unread(sentence, unreadable, protected, "".join(prose))
    return Masked(prose, kept, style, text, all_capitals, target, unread, names)


def _with_direction(sentence: str, start: int, end: int) -> TextRange:
    """Marks of direction around a placeholder are for the value that will fill it, and stay with it."""
    if start and _DIRECTIONAL.match(sentence, start - 1) and _DIRECTIONAL.match(sentence, end):
        return start - 1, end + 1
    return start, end


def _touches(original: str, translated: str, markup: regex.Pattern[str], kept: str) -> bool:
    """Whether a mask takes no space on one side, given its neighbour there before and after translation."""
    if _ADJOINS.match(original):
        # That it touched such a neighbour says nothing: every word does.
        return bool(_UNSPACED.match(translated) or markup.match(kept))
    return original.isalpha()


def _is_unread(sentence: str, unreadable: list[TextRange], protected: list[TextRange], prose: str) -> bool:
    """Whether a word in the sentence's own script is masked, or a passage in another. Names never change."""
    if not unreadable:
        return False
    exempt = {index for start, end in protected for index in range(start, end)}
    hidden = (sentence[start:end] for start, end in unreadable if start not in exempt)
    words = [word for word in hidden if word[0].isalpha() and not word.istitle()]
    own = set(map(scripts.script_of, filter(str.isalpha, prose))) - {"LATIN"}
    return (
        any(scripts.script_of(word[0]) in own for word in words) or sum(map(checks.weight, words)) > _QUOTED
    )


def _unreadable(sentence: str, reads: Reads) -> Iterator[TextRange]:
    """The ranges with characters that the model lacks. An ordinary word is respelt instead, if it can be."""
    if all(map(reads, set(sentence))):
        return
    for index, match in enumerate(_TOKEN.finditer(sentence.lstrip("¿¡").rjust(len(sentence)))):
        token = unicodedata.normalize("NFC", match[0])
        if not (all(map(reads, token)) or _is_read_in_context(sentence, *match.span(), reads)):
            name = index > 0 and token.istitle()
            if name or not all(map(reads, respell(token, reads))):
                yield match.span()


def _is_read_in_context(sentence: str, start: int, end: int, reads: Reads) -> bool:
    """A Chinese vocabulary has the 飓 of 飓风 (hurricane) only in that word, since it occurs in no other."""
    if not (sentence[start].isalpha() and _ADJOINS.match(sentence, start)):
        return False
    spare = max(_LONGEST_PIECE - (end - start), 0)
    return any(
        reads(sentence[start - before : end + after])
        for before in range(min(spare, start) + 1)
        for after in range(spare - before + 1)
    )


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
