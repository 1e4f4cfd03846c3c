"""Changing parts of a text, and leaving every other character as it was."""

import re

from dragoman.text.spans import spliced


class Splices:
    """Pending edits to a text. Their ranges must be disjoint, and may come in any order."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.newline = found[0] if (found := re.search(r"\r\n?|\n", text)) else "\n"
        self._changes: list[tuple[int, int, str]] = []

    def replace(self, start: int, end: int, new: str) -> None:
        self._changes.append((start, end, new))

    def insert(self, place: int, new: str) -> None:
        self.replace(place, place, new)

    def space_before(self, place: int) -> str:
        """The whitespace before `place`, with a line end if it starts a line. It separates an added copy."""
        start = place
        while start and self.text[start - 1] in " \t":
            start -= 1
        indent = self.text[start:place]
        return self.newline + indent if self.text[start - 1 : start] in ("\r", "\n") else indent

    def line(self, place: int) -> int:
        return self.text.count(self.newline[-1], 0, place) + 1

    def result(self) -> str:
        return spliced(self.text, sorted(self._changes, key=lambda change: change[:2]))


def path(parent: str, key: str | int) -> str:
    """A unit's id. It is cut short, or else one long key would be repeated for all that lies under it."""
    return f"{parent}.{key}"[-300:] if parent else str(key)[-300:]
