"""A glossary as DeepL's clients make it: a dictionary for each direction, which serves only that one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from dragoman import languages
from dragoman.text.lexicons.glossary import ANY_SOURCE, ANY_TARGET, Entry, Glossary

# What the pin of such a glossary begins with. Each of its entries has the source first, and then the target.
PIN_PREFIX = "dictionaries-"

# A source and a target. They have no variants, so `zh` serves `zh-Hant` too.
Direction = tuple[str, str]


def direction(source: str, target: str) -> Direction:
    return languages.base(source), languages.base(target)


class Dictionaries(Glossary):
    """An index of terms for each direction."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        super().__init__(())
        listed: defaultdict[Direction, list[Entry]] = defaultdict(list)
        for entry in entries:
            source, target = entry
            listed[source, target].append({ANY_SOURCE: entry[source], ANY_TARGET: entry[target]})
        self._glossaries = {key: Glossary(own) for key, own in listed.items()}

    def __len__(self) -> int:
        return sum(map(len, self._glossaries.values()))

    def serves(self, source: str | None, target: str) -> bool:
        """Whether it has a dictionary for a pair. A source of None is not known yet, and fits any."""
        return any(direction(source or own[0], target) == own for own in self._glossaries)

    def find(self, text: str, source: str, target: str) -> Iterator[tuple[int, int, str]]:
        if glossary := self._glossaries.get(direction(source, target)):
            yield from glossary.find(text, source, target)
