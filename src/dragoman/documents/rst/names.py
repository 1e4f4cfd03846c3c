"""Keeping the names that links use, where a name was a title's or a link's own text."""

import re
from collections import Counter
from collections.abc import Sequence

from dragoman.documents.rst import inline
from dragoman.documents.rst.lines import SourceLine
from dragoman.documents.rst.sections import section_labelled, sections_in
from dragoman.text.markup import MarkupPiece

_TARGET = re.compile(
    r"\.\. +_(?:`(?P<quoted>[^`]++)`|(?P<name>(?:[^:\\]|\\.)++)) ?:(?P<to>.*)|__ (?P<to_>.*)"
)
_LINK = re.compile(rf"`([^`<>]{{1,200}}+)`_(?!_)|(?<![\w.+:-])({inline.NAME})_(?!\w)")


class TargetNames:
    """What a page defines and refers to. A name that is in use and has been translated away gets a target.

    Others get none, since Sphinx warns of a label that two pages have.
    """

    def __init__(self, page: str) -> None:
        # Links are also in what is not translated, such as a picture's options.
        self._used = {inline.name_of(phrase or word) for phrase, word in _LINK.findall(page)}
        self._explicit: set[str] = set()
        self._addresses: dict[str, str] = {}
        self._titles: list[tuple[SourceLine, str, str]] = []
        self._retitled: set[int] = set()

    def note(self, pieces: list[MarkupPiece], *, is_translated: bool) -> None:
        for markup in (it for kind, it in pieces if kind in ("open", "kept")):
            self._used.add(markup.refers_to)
            if markup.defines and is_translated:
                self._addresses.setdefault(*markup.defines)

    def note_target(self, source: str) -> None:
        if found := _TARGET.match(source):
            self._explicit.add(inline.name_of(inline.unescaped(found["quoted"] or found["name"] or "")))
            self.note(inline.read(found["to"] or found["to_"] or ""), is_translated=False)

    def note_title(self, top: SourceLine, original: str, translation: str) -> None:
        old, new = (inline.name_of(inline.plain(inline.read(each))) for each in (original, translation))
        self._titles.append((top, old, new))
        if inline.name_of(original) != inline.name_of(translation):
            self._retitled.add(top.number)

    def labels(self, lines: Sequence[SourceLine], from_project: Sequence[str]) -> dict[int, list[str]]:
        """The targets that go before titles, by the number of the title's first line.

        The labels `from_project` are those that Sphinx made of the original titles, and that are in use.
        """
        olds, news = (Counter(title[at] for title in self._titles) for at in (1, 2))
        places = {
            old: top.number
            for top, old, new in self._titles
            if self._is_needed(old) and olds[old] == 1 and (new != old or news[old] > 1)
        }
        sections = sections_in(lines) if from_project else {}
        for label in map(inline.name_of, from_project):
            section = section_labelled(label, sections)
            if section and section.line in self._retitled and label not in self._explicit:
                places[label] = section.line
        targets: dict[int, list[str]] = {}
        for name, number in places.items():
            targets.setdefault(number, []).append(_target(name))
        return targets

    def addresses(self) -> list[str]:
        """The targets that go at the page's end."""
        titles = {old for _, old, _ in self._titles}
        needed = (name for name in self._addresses if self._is_needed(name) and name not in titles)
        return [f"{_target(name)} {self._addresses[name]}" for name in needed]

    def _is_needed(self, name: str) -> bool:
        return bool(name) and name in self._used and name not in self._explicit


def _target(name: str) -> str:
    escaped = re.sub(r"[\\`:]|^_", r"\\\g<0>", name)
    return f".. _{escaped}:"
