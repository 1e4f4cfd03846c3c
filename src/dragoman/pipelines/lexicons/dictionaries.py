"""A glossary as DeepL's clients make it: a dictionary for each direction, which serves only that one."""

from collections import defaultdict
from collections.abc import Iterator

from dragoman import languages
from dragoman.text.lexicons.entry import ANY_SOURCE, ANY_TARGET, Entry
from dragoman.text.lexicons.glossary import Found, Glossary, Pieces

# What the pin of such a glossary begins with. Each of its entries has the source first, and then the target.
PIN_PREFIX = "dictionaries-"

# A source and a target. They have no variants, so `zh` serves `zh-Hant` too.
Direction = tuple[str, str]


def direction(source: str, target: str) -> Direction:
    return languages.base(source), languages.base(target)


class Dictionaries(Glossary):
    """An index of terms for each direction."""

    def __init__(self) -> None:
        super().__init__()
        self._glossaries: defaultdict[Direction, Glossary] = defaultdict(Glossary)

    def add(self, entry: Entry) -> None:
        source, target = entry
        glossary = self._glossaries[source, target]
        self.size -= glossary.size
        glossary.add({ANY_SOURCE: entry[source], ANY_TARGET: entry[target]})
        self.size += glossary.size

    def serves(self, source: str | None, target: str) -> bool:
        """Whether it has a dictionary for a pair. A source of None is not known yet, and fits any."""
        return any(direction(source or own[0], target) == own for own in self._glossaries)

    def source_terms(self, source: str | None) -> Iterator[tuple[str, bool]]:
        for (own, _), glossary in self._glossaries.items():
            if not source or own == languages.base(source):
                yield from glossary.source_terms(own)

    def matches(self, pieces: Pieces, index: int, source: str, target: str) -> Iterator[Found]:
        if glossary := self._glossaries.get(direction(source, target)):
            yield from glossary.matches(pieces, index, source, target)
