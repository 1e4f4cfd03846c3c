"""A translation memory's exact matches."""

import unicodedata
from collections.abc import Iterable

from dragoman.text.glossary import ANY_TARGET, Entry, as_source, in_target


class Memory:
    """Only whitespace may differ. Of two entries for one text, the later counts."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self.languages: set[str] = set()
        self._entries: dict[str, dict[str, list[Entry]]] = {}
        for entry in entries:
            self.languages.update(entry)
            for language in entry.keys() - {ANY_TARGET}:
                for text in entry[language]:
                    self._entries.setdefault(language, {}).setdefault(_key(text), []).append(entry)

    def find(self, text: str, source: str, target: str) -> str | None:
        key = _key(text)
        entries = (
            entry
            for language in as_source(source)
            for entry in reversed(self._entries.get(language, {}).get(key, ()))
        )
        return next(filter(None, (in_target(entry, target) for entry in entries)), None)


def _key(text: str) -> str:
    key = " ".join(unicodedata.normalize("NFC", text).split())
    return text if key == text else key  # So that it is held only once.
