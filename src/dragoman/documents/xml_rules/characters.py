"""Character data as the words of a unit, and a translation's words as character data."""

import re
import unicodedata
from collections.abc import Iterator
from html.entities import html5

from dragoman.documents.spelling import Spelling
from dragoman.documents.xml_tree import BLANKS, ENTITY, XmlLeaf, XmlTree, unescaped
from dragoman.text.markup import MarkupPiece

_LAYOUT = re.compile(f"[{BLANKS}]+")
_LINE_END = re.compile(r"\r\n?")
# The standard names of letters and punctuation end here. Later ones, such as `lang`, may be a file's own.
_FIRST_SYMBOL = "\u2100"
_LONGEST_REFERENCE = 20


class CharacterData:
    """Reads the text of one unit, and writes its translation with the same references."""

    def __init__(self, tree: XmlTree) -> None:
        self._tree = tree
        self._sources: list[str] = []
        self._spelling: Spelling | None = None
        self._after_space = False

    def read(self, leaf: XmlLeaf, *, preserving: bool) -> Iterator[MarkupPiece]:
        """A reference to an entity is kept whole, unless it is a standard name such as `&eacute;`."""
        source = leaf.text if leaf.kind == "cdata" else leaf.source
        source = _LINE_END.sub("\n", source) if preserving else _LAYOUT.sub(" ", source)
        if self._after_space and not preserving:
            source = source.removeprefix(" ")
        self._after_space = source.endswith(" ") if source else self._after_space
        if leaf.kind == "cdata":
            yield "text", source
            return
        for number, part in enumerate(ENTITY.split(source)):
            if number % 2 == 0:
                self._sources.append(part)
                yield "text", unescaped(part)
            elif character := self._character(part):
                self._sources.append(f"&{part};")
                yield "text", character
            else:
                yield "kept", f"&{part};"

    def interrupt(self) -> None:
        """Note that a word which is no text has come between two texts."""
        self._after_space = False

    def written(self, text: str) -> str:
        self._spelling = self._spelling or Spelling(self._sources)
        return self._spelling.escaped(text).replace("\n", self._tree.newline)

    def _character(self, name: str) -> str | None:
        character = html5.get(f"{name};", "")
        own = self._tree.entities.get(name)
        if own is not None and unescaped(own[:_LONGEST_REFERENCE]) != character:
            return None
        is_plain = len(character) == 1 and "\x7f" < character < _FIRST_SYMBOL
        return character if is_plain and unicodedata.category(character)[0] in "LPZ" else None
