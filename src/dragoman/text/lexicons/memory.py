"""A translation memory's exact matches."""

import sys
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from dragoman.text import invisible
from dragoman.text.lexicons.glossary import Entry, as_source, as_target

_BOOKKEEPING = 120


class Memory:
    """An index of translated texts. Only what cannot be seen may differ in a match. A later entry wins.

    `size` is about the bytes that it takes.
    """

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        # All by language. They hold only strings and numbers, so the garbage collector does not walk them.
        self._texts: defaultdict[str, dict[int, str]] = defaultdict(dict)
        self._latest: defaultdict[str, dict[str, int]] = defaultdict(dict)
        self._before: defaultdict[str, dict[int, int]] = defaultdict(dict)
        self.languages: set[str] = set()
        self.size = self._count = 0
        for entry in entries:
            self.add(entry)

    def add(self, entry: Entry) -> None:
        number, self._count = self._count, self._count + 1
        self.languages.update(entry)
        for language, (text, *_) in entry.items():
            self._texts[language][number] = text
            if (key := _key(text)) in (latest := self._latest[language]):
                self._before[language][number] = latest[key]
            latest[key] = number
            self.size += _BOOKKEEPING + sys.getsizeof(text) * (1 if key is text else 2)

    def find(self, text: str, source: str, target: str) -> str | None:
        targets = [self._texts[each] for each in as_target(target) if each in self.languages]
        for language in filter(self.languages.__contains__, as_source(source)):
            number = self._latest[language].get(_key(text))
            while number is not None:
                if found := next((texts[number] for texts in targets if number in texts), None):
                    return found
                number = self._before[language].get(number)
        return None


def _key(text: str) -> str:
    key = " ".join(unicodedata.normalize("NFC", invisible.removed(text)).split())
    return text if key == text else key  # So that it is held only once.
