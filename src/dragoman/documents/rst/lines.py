"""Lines of a file or of a table's cell, which know their place however far they have been unindented."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from dragoman.text.spans import spliced


class SourceLine(NamedTuple):
    """What is left of line `number` from `column` on, with its tabs expanded and no space at its end."""

    number: int
    column: int
    text: str

    @property
    def indent(self) -> int:
        return len(self.text) - len(self.text.lstrip(" "))

    def after(self, count: int) -> "SourceLine":
        return SourceLine(self.number, self.column + count, self.text[count:])

    def until(self, count: int) -> "SourceLine":
        return SourceLine(self.number, self.column, self.text[:count])

    def stripped(self) -> "SourceLine":
        return self.after(self.indent)


class LineEdit(NamedTuple):
    """Text that takes the place of some `lines`. Its further lines are indented like the second of those."""

    lines: Sequence[SourceLine]
    text: str
    has_markup: bool = True


def numbered(texts: Iterable[str]) -> list[SourceLine]:
    plain = (text.replace("\f", " ").replace("\v", " ").expandtabs().rstrip() for text in texts)
    return [SourceLine(number, 0, text) for number, text in enumerate(plain)]


def text_end(lines: Sequence[SourceLine], start: int) -> int:
    """The index of the next blank line."""
    return next((at for at in range(start, len(lines)) if not lines[at].text), len(lines))


def indented_end(lines: Sequence[SourceLine], start: int) -> int:
    """The index after the lines from `start` on that are indented or blank."""
    return next((at for at in range(start, len(lines)) if lines[at].text[:1] not in ("", " ")), len(lines))


def unindented(lines: Sequence[SourceLine]) -> list[SourceLine]:
    indent = min((line.indent for line in lines if line.text), default=0)
    return [line.after(indent) for line in lines]


def hanging(lines: Sequence[SourceLine], marker: int) -> list[SourceLine]:
    """The body of a field or a directive, which begins after a `marker` of so many characters."""
    return [lines[0].after(marker).stripped(), *unindented(lines[1:])]


def edited(lines: Sequence[SourceLine], edits: Iterable[LineEdit]) -> dict[int, list[str]]:
    """What takes the place of each line that the edits touch, by its number. The `lines` are whole."""
    changes: defaultdict[int, list[tuple[int, int, str]]] = defaultdict(list)
    replaced: dict[int, list[str]] = {}
    for (first, *rest), text, _ in edits:
        margin = " " * (rest[0] if rest else first).column
        indented = text.replace("\n", f"\n{margin}")
        changes[first.number].append((first.column, first.column + len(first.text), indented))
        replaced.update((line.number, []) for line in rest)
    for number, own in changes.items():
        new = spliced(lines[number - lines[0].number].text, sorted(own))
        replaced[number] = [each.rstrip() for each in new.split("\n")]
    return replaced


def rewritten(lines: Sequence[SourceLine], edits: Iterable[LineEdit]) -> list[str]:
    replaced = edited(lines, edits)
    return [text for line in lines for text in replaced.get(line.number, [line.text])]
