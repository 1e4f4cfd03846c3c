"""Excel's ways of writing text: in runs, in a table that cells share, and with codes in a page's header."""

import re
from collections.abc import Hashable
from copy import deepcopy

from lxml import etree

from dragoman.documents.document import Document, Walk, ask, ask_text
from dragoman.documents.office.ooxml import HEIGHTS, OoxmlPackage, add_run
from dragoman.documents.office.paragraphs import Style, Text, look_of, shift_by, text_of, translated
from dragoman.documents.xml import SPACE, Element, sibling
from dragoman.text.encoding import paired
from dragoman.text.markup import MarkupPiece, marked

_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_NEEDS_ESCAPE = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)|[\x00-\x08\x0b-\x1f\ufffe\uffff]")
_FIELD = r"&(?:P[-+]\d+|[PNDTFAZG])"
# A section, a font, a size, a colour or a switch, which holds for what comes after it.
_STRETCH = re.compile(rf'((?:[^&]|&&|{_FIELD})++)|&(?:"[^"]*+"?|\d++|K[\w+-]{{6}}|.?)', re.DOTALL)
_LONGEST_CELL, LONGEST_LABEL = 32_767, 255


def unescaped(text: str) -> str:
    if "_x" not in text:
        return text
    return paired(_ESCAPE.sub(lambda found: chr(int(found[1], 16)), text))


def escaped(text: str) -> str:
    return _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def fits(document: Document, text: str, longest: int) -> bool:
    """Whether a text is short enough, with a warning if not. Excel takes a longer one for damage."""
    if not (fitting := len(text.encode("utf-16-le")) <= 2 * longest):
        document.warn("not_translated", "a translation was longer than Excel allows there, and was left out")
    return fitting


def read(string: Element) -> list[Text]:
    """A string's runs, without the phonetic reading that it may have."""
    texts: list[Text] = []
    for run in [string, *string.iterchildren("{*}r")]:
        properties = next(run.iterchildren("{*}rPr"), None)
        aligned = next((each.get("val", "") for each in run.iterfind("{*}rPr/{*}vertAlign")), "")
        style = Style(look_of(properties, ()), properties, shift_by(HEIGHTS.get(aligned, 0)))
        texts += (Text(unescaped(text.text or ""), style) for text in run.iterchildren("{*}t"))
    return texts


def made(like: Element, texts: list[Text]) -> Element:
    string = like.makeelement(like.tag)
    for each in texts:
        plain = len(texts) == 1 and each.style.source is None
        run = string if plain else add_run(string, each.style)
        etree.SubElement(run, sibling(like, "t"), {SPACE: "preserve"}).text = escaped(each.text)
    return string


def translation(document: Document, string: Element, name: str | None = None) -> Walk[Element]:
    """A string's translation as a new element, or the same one if nothing has changed."""
    items = yield from translated(read(string), name)
    if items is None or not fits(document, text_of(items), _LONGEST_CELL):
        return string
    return made(string, [item for item in items if isinstance(item, Text)])


def label(document: Document, text: str, longest: int) -> Walk[str]:
    said = yield from ask_text(unescaped(text))
    return escaped(said) if said != unescaped(text) and fits(document, said, longest) else text


def page_header(document: Document, codes: str) -> Walk[str]:
    written = [""]
    for stretch in _STRETCH.finditer(unescaped(codes)):
        pieces: list[MarkupPiece] = [
            ("kept", each) if each[0] == "&" and each != "&&" else ("text", each.replace("&&", "&"))
            for each in re.findall(rf"&&|{_FIELD}|[^&]+", stretch[1] or "")
        ]
        said = stretch[0]
        if found := (yield from ask(marked(pieces))):
            said = "".join(it.replace("&", "&&") if kind == "text" else it for kind, it in found.pieces())
        if said[:1].isdigit() and re.fullmatch(r"&\d+", written[-1]):
            said = f" {said}"  # The digit would be read as part of the size before it.
        written.append(said)
    text = "".join(written)
    return escaped(text) if text != unescaped(codes) and fits(document, text, LONGEST_LABEL) else codes


class Shared:
    """The table of strings. Of cells that shared one and now differ, the first keeps its place."""

    def __init__(self, package: OoxmlPackage) -> None:
        self._package = package
        self._parts = {
            part.name: package.parse(part.name) for part in package.related(package.main, ["sharedStrings"])
        }
        self.strings = [string for root in self._parts.values() for string in root.iterchildren("{*}si")]
        self.texts = [text_of(read(string)) for string in self.strings]
        self._written = dict[int, Element]()
        self._places = dict[Hashable, int]()
        self._known = dict[Element, int]()
        self._end = len(self.strings)

    def index_in(self, cell: Element) -> int | None:
        """The index of a cell's string, if it is a shared one."""
        if cell.get("t") != "s" or not (value := cell.findtext("{*}v", "").strip()):
            return None
        if not value.isdecimal() or len(value) > 20 or int(value) >= len(self.strings):
            cause = "the text of a cell is missing, so it is damaged; save it again"
            raise self._package.document.refusal(cause)
        return int(value)

    def text_in(self, cell: Element) -> str:
        if (index := self.index_in(cell)) is not None:
            return self.texts[index]
        string = cell.find("{*}is")
        return unescaped(cell.findtext("{*}v", "")) if string is None else text_of(read(string))

    def place(self, index: int, string: Element) -> int:
        """Where a cell that had the string at `index` will find this one."""
        if string in self._known:
            return self._known[string]
        key = (index, None if string is self.strings[index] else etree.tostring(string))
        if key not in self._places:
            place = self._places[key] = self._known[string] = self._end if index in self._written else index
            self._end += index in self._written
            self._written[place] = string
        return self._places[key]

    def save(self) -> None:
        for name, root in list(self._parts.items())[:1]:
            last = self.strings[-1] if self.strings else root
            # The last first, so that a string is copied to its new place before its old one is written over.
            for index, string in sorted(self._written.items(), reverse=True):
                if index >= len(self.strings):
                    last.addnext(deepcopy(string))
                elif string is not self.strings[index]:
                    self.strings[index][:] = list(string)
            if "uniqueCount" in root.attrib:
                root.set("uniqueCount", str(self._end))
            self._package.save(name, root)
