"""A client's own words: its glossaries and memories together. They stand as tokens while a model works."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import regex

from dragoman.text import spans
from dragoman.text.lexicons.glossary import ANY_TARGET, Glossary
from dragoman.text.lexicons.memory import Memory
from dragoman.text.spans import TextRange

_WHOLE = regex.compile(r"(?s)\S(?:.*\S)?")
_LINE = regex.compile(r"\S(?:[^\r\n]*\S)?")


@dataclass(frozen=True, slots=True)
class Lexicon:
    """Glossaries and memories, of which the earlier wins. Nothing is looked up into its own language."""

    glossaries: Sequence[Glossary] = ()
    memories: Sequence[Memory] = ()

    @property
    def serves_one_target(self) -> bool:
        """Whether a part of it does not name its languages, and would answer for any."""
        parts: list[Glossary | Memory] = [*self.glossaries, *self.memories]
        return any(ANY_TARGET in part.languages for part in parts)

    def recall(self, text: str, source: str | None, target: str) -> str | None:
        """A memory's translation, within the same whitespace."""
        if not source or source == target:
            return None
        for memory in self.memories:
            if found := memory.find(text, source, target):
                return text[: len(text) - len(text.lstrip())] + found.strip() + text[len(text.rstrip()) :]
        return None

    def terms(self, text: str, source: str | None, target: str) -> list[tuple[int, int, str]]:
        """The terms' disjoint ranges, with their translations. The leftmost wins, and then the longest."""
        if not source or source == target:
            return []
        found = [each for glossary in self.glossaries for each in glossary.find(text, source, target)]
        protected = spans.protected(text) if found else []
        chosen: list[tuple[int, int, str]] = []
        for start, end, translation in sorted(found, key=lambda each: (each[0], -each[1])):
            overlaps = chosen and start < chosen[-1][1]
            if not (overlaps or _cuts(protected, start) or _cuts(protected, end)):
                chosen.append((start, end, translation))
        return chosen

    def indivisible(self, text: str, source: str, targets: Sequence[str]) -> Iterator[TextRange]:
        """What must stay in one piece when the text is cut into sentences, or it would not be found."""
        segments = [*_WHOLE.finditer(text), *_LINE.finditer(text)] if self.memories else []
        for target in targets:
            yield from (each.span() for each in segments if self.recall(each[0], source, target))
            yield from ((start, end) for start, end, _ in self.terms(text, source, target))


def _cuts(protected: Sequence[TextRange], place: int) -> bool:
    """Whether a place is inside an address, a placeholder or the like."""
    index = bisect_right(protected, place, key=lambda span: span[1])
    return index < len(protected) and protected[index][0] < place
