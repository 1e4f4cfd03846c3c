"""A file as entries under keys, each with its place in the text. A format's `index` gives this."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from dragoman.documents import xml
from dragoman.documents.document import Document
from dragoman.documents.strings.splices import XmlSource

KeyPath = tuple[str, ...]


@dataclass(slots=True)
class Keyed:
    """An entry, or with `children` a group of them. It lies from `start` to `end`, with its key."""

    key: str
    start: int
    end: int
    content: str = ""
    """What it says, however that is spelt. In a bilingual file this is the source."""
    label: tuple[int, int] | None = None
    """Where its key is spelt, if it can be given another. That of a list's item is empty."""
    place: int | None = None
    """What the format's `walk` tells `Document.wants` about it."""
    is_blank: bool = False
    blank_kind: str = ""
    """In JSON and YAML, what a blank value is: `""`, `[]`, `{}` or `null`."""
    is_note: bool = False
    """Whether it is for tools or translators, so that a translated file can do without it."""
    needs: tuple[str, ...] = ()
    """The keys of the entries beside it that it refers to. They stay, even if the source lacks them."""
    made_from: str = ""
    """What is translated in its place, if that is not its `content`."""
    subject: str | None = None
    """For a note, the key of the entry that it goes with."""
    children: list["Keyed"] = field(default_factory=list)
    inside: int = 0
    """Where a group's opening ends."""
    has_commas: bool = False

    @property
    def source(self) -> str:
        return self.made_from or self.content


def _as_new(old: str, new: str) -> str:
    return new


@dataclass(slots=True)
class KeyedFile:
    text: str
    members: list[Keyed]
    is_indented: bool = False
    """Whether an entry's further lines shift with its first. Elsewhere their indentation may be content."""
    is_reformatted: bool = False
    """Whether the format's `walk` respells what it does not translate."""
    is_keyed_by_source: bool = False
    """Whether an entry gets a new key when its source is reworded."""
    renewed: Callable[[str, str], str] = _as_new
    """From an entry's old text and its new one: the new one with what translators have noted in the old."""

    def __post_init__(self) -> None:
        _number_repeats(self.members)

    def entries(self) -> dict[KeyPath, Keyed]:
        """The entries in the order of the text, without their groups."""
        return dict(_entries(self.members, ()))

    def text_of(self, entry: Keyed) -> str:
        return self.text[entry.start : entry.end]


Indexer = Callable[[Document], KeyedFile]


def last_wins(members: list[Keyed]) -> list[Keyed]:
    """For a format in which a repeated key overrides: the entries that it overrides become notes."""
    seen = Counter[str]()
    for member in reversed(members):
        seen[key := member.key] += 1
        if seen[key] > 1:
            member.key, member.subject = f"{key}\0{seen[key]}", key
            member.content, member.is_note = "", True
    return members


def _number_repeats(members: list[Keyed]) -> None:
    seen = Counter[str]()
    for member in members:
        seen[member.key] += 1
        if seen[member.key] > 1:
            member.key = f"{member.key}\0{seen[member.key]}"
        if member.children:
            _number_repeats(member.children)


def _entries(members: list[Keyed], above: KeyPath) -> Iterator[tuple[KeyPath, Keyed]]:
    for member in members:
        if member.children:
            yield from _entries(member.children, (*above, member.key))
        else:
            yield (*above, member.key), member


def of_element(source: XmlSource, element: xml.Element, key: str, attribute: str | None = None) -> Keyed:
    """An element, still without content or children. Its key is spelt in the `attribute`, if it has that."""
    where, text = source.places[element], source.text
    end = where.opened if text.endswith("/>", 0, where.opened) else text.index(">", where.closing) + 1
    entry = Keyed(key, where.start, end, place=where.start, inside=where.opened)
    if attribute:
        spelling = re.compile(rf"""\s{attribute}\s*=\s*("[^"]*"|'[^']*')""")
        found = spelling.search(text, where.start, where.opened)
        entry.label = found.span(1) if found else None
    return entry


def note_of(source: XmlSource, element: xml.Element, key: str | None = None) -> Keyed:
    """An element that is not translated. With a string's `key`, it stands for that string."""
    entry = of_element(source, element, key or f"<{xml.local(element)}>{element.get('name', '')}")
    entry.is_note, entry.content = True, " ".join(source.text[entry.start : entry.end].split())
    return entry


def before_end_tag(element: str, additions: list[str]) -> str:
    """An element's text with more children, which are laid out like its first."""
    inner = element[: element.rindex("<")].rstrip()
    space = found[1] if (found := re.match(r"[^>]*>(\s*)", element)) else ""
    return inner + "".join(space + each for each in additions) + element[len(inner) :]
