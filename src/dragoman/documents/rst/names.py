"""Keeping the names that links use, where a name was a title's or a link's own text."""

import re
from collections import Counter
from collections.abc import Sequence

from dragoman.documents.rst import inline
from dragoman.documents.rst.lines import SourceLine
from dragoman.documents.rst.sections import SectionTitle, section_labelled, sections_in
from dragoman.text.markup import MarkupPiece

_TARGET = re.compile(
    r"\.\. +_(?:`(?P<quoted>[^`]++)`|(?P<name>(?:[^:\\]|\\.)++)) ?:(?P<to>.*)|__ (?P<to_>.*)"
)
_LINK = re.compile(rf"`([^`<>]{{1,200}}+)`_(?!_)|(?<![\w.+:-])({inline.NAME})_(?!\w)")


class TargetNames:
    """What a page defines and refers to. A name that is in use and has been translated away gets a target.

    Others get none, since Sphinx warns of a label that two pages have. The `project_labels` are those that
    Sphinx made of the page's titles, and that are in use.
    """

    def __init__(self, page: str, lines: Sequence[SourceLine], project_labels: Sequence[str]) -> None:
        self._lines = lines
        # Links are also in what is not translated, such as a picture's options.
        self._linked = {inline.name_of(phrase or word) for phrase, word in _LINK.findall(page)}
        self._in_roles: set[str] = set()
        self._explicit: set[str] = set()
        self._external: set[str] = set()
        self._addresses: dict[str, str] = {}
        self._titles: list[tuple[SourceLine, str, str]] = []
        self._retitled: set[SourceLine] = set()
        sections = sections_in(lines) if project_labels else {}
        self._labelled: dict[str, SectionTitle] = {
            label: section
            for label in map(inline.name_of, project_labels)
            if (section := section_labelled(label, sections))
        }

    def note(self, pieces: list[MarkupPiece], *, is_translated: bool) -> None:
        for markup in (it for kind, it in pieces if kind in ("open", "kept")):
            (self._in_roles if markup.opening.startswith(":") else self._linked).add(markup.refers_to)
            if markup.defines and is_translated:
                self._addresses.setdefault(*markup.defines)
            elif markup.defines:
                self._explicit.add(markup.defines[0])
                self._external.add(markup.defines[0])

    def note_target(self, source: str) -> None:
        if found := _TARGET.match(source):
            name = inline.name_of(inline.unescaped(found["quoted"] or found["name"] or ""))
            self._explicit.add(name)
            if address := (found["to"] or found["to_"] or "").strip():
                self._external.add(name)
                self.note(inline.read(address), is_translated=False)

    def note_title(self, top: SourceLine, original: str, translation: str) -> None:
        if self._lines[top.number].text != " " * top.column + top.text:
            return  # It is in a table or after a marker, where no target can go before it.
        old, new = (inline.name_of(inline.plain(inline.read(each))) for each in (original, translation))
        self._titles.append((top, old, new))
        if inline.name_of(original) != inline.name_of(translation):
            self._retitled.add(top)

    def labels(self) -> dict[int, list[str]]:
        """The targets that go before titles, by the number of the title's first line."""
        olds, news = (Counter(title[at] for title in self._titles) for at in (1, 2))
        used, taken = self._linked | self._in_roles, self._explicit | self._linked_addresses().keys()
        tops = {
            old: top
            for top, old, new in self._titles
            if old in used and olds[old] == 1 and (new != old or news[old] > 1)
        }
        tops |= {label: section.lines[0] for label, section in self._lost_labels().items()}
        targets: dict[int, list[str]] = {}
        for name, top in tops.items():
            if name and name not in taken:
                targets.setdefault(top.number, []).append(" " * top.column + _target(name))
        return targets

    def fixed_titles(self) -> list[Sequence[SourceLine]]:
        """The titles that must stay, since the label that they would need is the name of an address."""
        external = self._external | self._linked_addresses().keys()
        return [section.lines for label, section in self._lost_labels().items() if label in external]

    def addresses(self) -> list[str]:
        """The targets that go at the page's end."""
        return [f"{_target(name)} {address}" for name, address in self._linked_addresses().items()]

    def _lost_labels(self) -> dict[str, SectionTitle]:
        return {label: each for label, each in self._labelled.items() if each.lines[0] in self._retitled}

    def _linked_addresses(self) -> dict[str, str]:
        return {
            name: address
            for name, address in self._addresses.items()
            if name and name in self._linked and name not in self._explicit
        }


def _target(name: str) -> str:
    escaped = re.sub(r"[\\`:]|^_", r"\\\g<0>", name)
    return f".. _{escaped}:"
