"""Which of the glossaries' terms a text has."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cache, partial

from dragoman.text import spans
from dragoman.text.lexicons.glossary import Glossary, Pieces
from dragoman.text.spans import TextRange


def terms_in(
    text: str, glossaries: Sequence[Glossary], source: str, target: str
) -> list[tuple[int, int, str]]:
    pieces, protected, index = Pieces(text), cache(partial(spans.protected, text)), 0
    chosen: list[tuple[int, int, str]] = []
    while index < len(pieces.keys):
        start, longest = pieces.spans[index][0], None
        for glossary in glossaries:
            for last, translation in glossary.matches(pieces, index, source, target):
                if not (_cuts(protected(), start) or _cuts(protected(), pieces.spans[last][1])):
                    longest = longest if longest and longest[0] >= last else (last, translation)
                    break
        if longest:
            index, translation = longest
            chosen.append((start, pieces.spans[index][1], translation))
        index += 1
    return chosen


def _cuts(protected: Sequence[TextRange], place: int) -> bool:
    """Whether a place is inside an address, a placeholder or the like."""
    index = bisect_right(protected, place, key=lambda span: span[1])
    return index < len(protected) and protected[index][0] < place
