"""Plain text. A unit is a paragraph or a few, with the whitespace that lays them out."""

import re
from bisect import bisect_left
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, pairwise

from dragoman.documents.document import Document, Walk, ask
from dragoman.text import paragraphs, wrapping
from dragoman.text.markup import Marked

_LINE_END = re.compile(r"\r\n?|\n")
# The most characters that are joined into one unit for the sake of their wrapping.
_JOINED = 16_000


@dataclass(frozen=True, slots=True)
class Excerpt(Marked[int]):
    """A unit that is a piece of a plain text: its line ends are layout, and its warnings name their line.

    `line` is the number of its first line, or 0 if it is the whole text.
    """

    line: int = 0


def walk(document: Document) -> Walk[None]:
    text = document.text()
    cuts = _cuts(text, document.limits.characters)
    line = 1 if len(cuts) > 2 else 0
    for start, end in pairwise(cuts):
        excerpt = Excerpt(text[start:end], line=line)
        translation = yield from ask(excerpt)
        document.write(_spaced_like(excerpt.text, translation.text) if translation else excerpt.text)
        line += len(_LINE_END.findall(excerpt.text))


def _spaced_like(original: str, translation: str) -> str:
    """An engine that takes whole texts may trim them, which must not run two paragraphs together."""
    lead, tail = original[: -len(original.lstrip())], original[len(original.rstrip()) :]
    if translation.startswith(lead) and translation.endswith(tail):
        return translation
    return lead + translation.strip() + tail


def _cuts(text: str, longest: int) -> list[int]:
    """The units' edges. A paragraph that only its neighbours show to be hard-wrapped stays with them."""
    soft_breaks = [each.start for each in wrapping.breaks(text)]

    @cache
    def stands_alone(start: int, end: int) -> bool:
        within_the_whole = bisect_left(soft_breaks, end) - bisect_left(soft_breaks, start)
        return len(wrapping.breaks(text[start:end])) == within_the_whole

    cuts = [0]
    for end in accumulate(map(len, paragraphs.split(text, longest))):
        while len(cuts) > 1 and end - cuts[-2] <= min(longest, _JOINED):
            if stands_alone(cuts[-2], cuts[-1]) and stands_alone(cuts[-1], end):
                break
            cuts.pop()
        cuts.append(end)
    return cuts
