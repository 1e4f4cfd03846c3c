"""Where text may be broken across lines or cues, and how much each break would hurt."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise

import regex

LINE_COLUMNS = 42


class BreakKind(IntEnum):
    """Kinds of place to break, each valued at what it costs the reader."""

    SENTENCE = 0
    CLAUSE = 15
    PAUSE = 25
    WORD = 40
    #: Between Chinese or Japanese characters, or Thai syllables. It may part a compound.
    CHARACTER = 50
    #: In Thai and its like, where only a dictionary could tell whether a syllable ends.
    CLUSTER = 80


@dataclass(frozen=True, slots=True)
class Unbreakable:
    """Text that stays together, the `space` (one or none) that follows it, and the break that it offers."""

    text: str
    space: str
    after: BreakKind


# No-break spaces stay in their word. Control characters would end or corrupt a subtitle file.
_BLANKS = regex.compile(r"(?V1)[[\s\p{Cc}]--[\xa0\u2007\u202f]]+")
# A URL, with any path in another script; or else one character with all that combines with it.
_UNIT = regex.compile(r"https?://(?:[!-~]|(?<=[/=#_])\p{L}+|\p{M})+|\X")
_WIDE = regex.compile(r"[\p{East_Asian_Width=W}\p{East_Asian_Width=F}]")
_UNSEEN = regex.compile(r"[\p{Mn}\p{Me}\p{Cf}]")

# These classes are those of Unicode's line breaking algorithm (UAX #14). Korean breaks at its spaces.
_IDEOGRAPHIC = regex.compile(
    r"(?V1)[[\p{lb=ID}\p{lb=CJ}\p{East_Asian_Width=W}\p{East_Asian_Width=F}]--\p{Hangul}]"
)
_UNSPACED = regex.compile(r"\p{lb=SA}")
_NEVER_FIRST = regex.compile(
    r"[\p{lb=CL}\p{lb=CP}\p{lb=EX}\p{lb=IS}\p{lb=NS}\p{lb=CJ}\p{lb=IN}\p{lb=PO}\p{lb=GL}\p{Pf}\p{M}"
    r"ะาำๅๆฯະາຳໆ]"  # Thai and Lao vowels and marks that follow their consonant without combining with it.
)
_NEVER_LAST = regex.compile(
    r"[\p{lb=OP}\p{lb=PR}\p{lb=GL}\p{Pi}\p{Logical_Order_Exception}\p{InSC=Invisible_Stacker}]$"
)
# French sets these marks off with a space, yet they belong to their word.
_SPACED_OFF = regex.compile(r"[!?:;»%…]\p{P}*")

_SENTENCE_END = regex.compile(r"[\p{Sentence_Terminal}…][\p{Pe}\p{Pf}\p{Pi}\"' ]*$")
_CLAUSE_END = regex.compile(r"[\p{Terminal_Punctuation}–—][\p{Pe}\p{Pf}\p{Pi}\"' ]*$")
_TITLE = regex.compile(r"(?:\p{Lu}|Mrs?|Ms|Dra?|Prof|St|Sra?|Hr|Fr|Mme)\.")
# Particles and endings are written in hiragana, so a change to another script begins a word.
_JAPANESE_WORD_END = regex.compile(r"[^\P{Hiragana}おご]\P{Hiragana}")
# Thai and Lao vowels that close a syllable, or open one.
_SYLLABLE_END = regex.compile(r"[ะำๆະຳໆ]|.\p{Logical_Order_Exception}")


def pieces(text: str) -> list[Unbreakable]:
    """Cut `text` at every place where it may break. Each run of white space counts as one space."""
    parts = [part for word in _words(text) for part in _parts(word)]
    return [
        Unbreakable(part, space, _break_between(part, space, following))
        for (part, space), (following, _) in pairwise([*parts, ("", "")])
    ]


def columns(text: str) -> int:
    """How wide `text` is on screen: wide characters count double, combining marks not at all."""
    if text.isascii():
        return len(text)
    text = _UNSEEN.sub("", unicodedata.normalize("NFC", text))
    return len(text) + len(_WIDE.findall(text))


def balance(run: Sequence[Unbreakable]) -> str:
    """Set pieces as one line if they fit, else as the two lines that read best."""
    if len(run) == 1 or columns(_line(run)) <= LINE_COLUMNS:
        return _line(run)

    def cost(cut: int) -> tuple[int, float]:
        top, bottom = columns(_line(run[:cut])), columns(_line(run[cut:]))
        overflow = (top > LINE_COLUMNS and cut > 1) + (bottom > LINE_COLUMNS and cut < len(run) - 1)
        # Squared, so that punctuation is worth some imbalance but never a stub. A tie widens the bottom.
        return overflow, run[cut - 1].after + (top - bottom) ** 2 / 16 + (top > bottom)

    cut = min(range(1, len(run)), key=cost)
    return f"{_line(run[:cut])}\n{_line(run[cut:])}"


def _line(run: Sequence[Unbreakable]) -> str:
    return "".join(piece.text + piece.space for piece in run).removesuffix(" ")


def _words(text: str) -> list[str]:
    words: list[str] = []
    for word in filter(str.strip, _BLANKS.split(text)):
        belongs = words and (_SPACED_OFF.fullmatch(word) or words[-1] == "«")
        if belongs and columns(f"{words[-1]} {word}") <= LINE_COLUMNS:
            words[-1] += f" {word}"
        else:
            words.append(word)
    return words


def _parts(word: str) -> Iterator[tuple[str, str]]:
    """Cut a run without spaces wherever its script allows. Each part comes with the space after it."""
    start = 0
    if not word.isascii() and " " not in word:
        for before, after in pairwise(_UNIT.finditer(word)):
            if _may_break(before[0], after[0]):
                yield word[start : after.start()], ""
                start = after.start()
    yield word[start:], " "


def _may_break(before: str, after: str) -> bool:
    if _NEVER_LAST.search(before) or _NEVER_FIRST.match(after):
        return False
    return any(script.match(side) for script in (_IDEOGRAPHIC, _UNSPACED) for side in (before, after))


def _break_between(text: str, space: str, following: str) -> BreakKind:
    if _TITLE.fullmatch(text):
        return BreakKind.CHARACTER  # A title parted from its name is worse than two words parted.
    if _SENTENCE_END.search(text) and not following[:1].islower():
        return BreakKind.SENTENCE
    if _CLAUSE_END.search(text):
        return BreakKind.CLAUSE
    seam = text[-1] + following[:1]
    if space or _JAPANESE_WORD_END.match(seam):
        return BreakKind.WORD
    if _UNSPACED.match(following) and not _SYLLABLE_END.match(seam):
        return BreakKind.CLUSTER
    return BreakKind.CHARACTER
