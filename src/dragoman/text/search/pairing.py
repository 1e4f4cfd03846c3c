"""Cutting a transcript into the parts that were translated one by one. A job stores only the whole."""

from collections.abc import Sequence

import regex

from dragoman.text import sentences

_GAP = regex.compile(r"(?<=\S)\s+(?=\S)|(?<=[。！？，、])(?=\w)")
_SENTENCE_END = regex.compile(r"[\p{Sentence_Terminal}…]\W*$")
# What a cut costs where no sentence ends, as characters by which it misses its likely place.
_AFTER_CLAUSE, _AFTER_WORD = 10, 20


def parts_like(text: str, language: str, translations: Sequence[str]) -> list[str] | None:
    """A part for each of the translations, or None if the text has too few words.

    They are its sentences if those are as many. But a pause or a change of speaker may have cut one, and
    then the parts are guessed from the translations' lengths.
    """
    if len(own := sentences.split(text, language).sentences) == len(translations):
        return list(own)
    parts = []
    for index in range(len(translations) - 1):
        lengths = [len(each) + 1 for each in translations[index:]]
        gaps = list(_GAP.finditer(text))
        if len(gaps) < len(lengths) - 1:
            return None
        likely = len(text) * lengths[0] / sum(lengths)
        _, start, end = min(
            (abs(gap.start() - likely) + _cost(text[: gap.start()][-4:]), *gap.span())
            for gap in gaps[: len(gaps) - len(lengths) + 2]
        )
        parts.append(text[:start])
        text = text[end:]
    return [*parts, text] if translations else None


def _cost(before: str) -> int:
    if _SENTENCE_END.search(before):
        return 0
    return _AFTER_WORD if before[-1].isalnum() else _AFTER_CLAUSE
