"""A segment of XLIFF or TMX: text with inline codes, which stand for the markup of some other file."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from lxml import etree

from dragoman.documents import xml
from dragoman.documents.bilingual.cat_tools import is_deletion
from dragoman.documents.bilingual.targets import translation_of
from dragoman.documents.document import Document, Unit, Walk, ask
from dragoman.documents.strings import icu
from dragoman.documents.xml import Element, local
from dragoman.text import spans
from dragoman.text.markup import Ends, MarkupPiece, marked

ENCLOSING = ("g", "hi", "mrk", "pc")
_STARTS = {"bpt": "ept", "bx": "ex", "sc": "ec", "sm": "em"}
_ENDS = frozenset(_STARTS.values())
# Angular writes the two tags of an element as placeholders.
_ANGULAR = re.compile(r"(START|CLOSE)_(\w+?)(?:_\d+)?")
_STAND_IN = re.compile(r"(\{inline\.\d+\}|</?inline\.\d+>)")
WRAP = re.compile(r"(?<=\S)[ \t]*\n[ \t]+(?=\S)")
_REORDERED = "some segments were left untranslated, since their translations moved codes that may not move"

# A tag, written as pieces whose own tags are elements.
_Codes = Ends[list[MarkupPiece]]


def has_content(element: Element | None) -> bool:
    if element is None:
        return False
    codes = (each for each in element.iterdescendants("{*}*") if local(each) != "mrk")
    return bool("".join(element.itertext("{*}*")).strip()) or next(codes, None) is not None


def text_of(element: Element) -> str:
    """A segment's own text, without that of the codes in it."""
    inner = ((text_of(child) if local(child) in ENCLOSING else "") + (child.tail or "") for child in element)
    return (element.text or "") + "".join(inner)


def is_filled(target: Element, source: Element) -> bool:
    """Whether a target holds a translation. Codes alone are none, unless the source has no text either."""
    return bool(text_of(target).strip()) or (has_content(target) and not text_of(source).strip())


def has_prose(document: Document, source: Element) -> bool:
    return spans.has_prose(_Reader(document, source, False).unit(None).text)


def translate(
    document: Document, source: Element, target: Element, name: str | None, *, wrapped: bool = False
) -> Walk[bool]:
    """Fill `target`, and return whether that was done. If `wrapped`, an indented line continues the last."""
    reader = _Reader(document, source, wrapped)
    unit = reader.unit(name)
    if not len(source):
        text = yield from translation_of(document, unit.text, name)
        if text is not None:
            del target[:]
            as_cdata = b"<![CDATA[" in etree.tostring(source, with_tail=False) and "]]>" not in text
            target.text = etree.CDATA(text) if as_cdata else text
        return text is not None
    translation = yield from (_choices(document, unit) if icu.has_choice(unit.text) else ask(unit))
    if translation is None or not translation.text.strip():
        return False
    pieces = reader.in_order(list(_as_elements(translation.pieces())))
    if _fixed(pieces) != _fixed(_as_elements(unit.pieces())):
        document.warn("codes_reordered", _REORDERED)
        return False
    xml.fill(target, marked(pieces))
    return True


class _Reader:
    def __init__(self, document: Document, source: Element, wrapped: bool) -> None:
        self._document, self._source, self._wrapped = document, source, wrapped
        # The start of each code that ends a pair.
        self._starts: dict[Element, Element] = {}
        waiting: defaultdict[tuple[str, str], list[Element]] = defaultdict(list)
        for code in source.iterdescendants("{*}*"):
            if half := half_of(code):
                starts, pair = half
                if starts:
                    waiting[pair].append(code)
                elif waiting[pair]:
                    self._starts[code] = waiting[pair].pop()

    def unit(self, name: str | None) -> Unit:
        return marked(self._within(self._source, 0), name, _shown)

    def _within(self, parent: Element, depth: int) -> list[MarkupPiece]:
        """An element's pieces. A pair of codes is a mark, and a lone or overlapping code an empty one."""
        pieces: list[MarkupPiece] = [
            ("text", self._text(parent.text, parent is not self._source, len(parent) > 0))
        ]
        paired = {self._starts.get(child) for child in parent}
        opened: dict[Element, int] = {}
        for child in parent:
            whole: _Codes = Ends([("kept", child)], [])
            if is_deletion(child):
                pieces += [("open", whole), ("close", whole)]
            elif local(child) in ENCLOSING and not _is_protected(child):
                self._document.check_depth(inner := depth + len(opened) + 1)
                codes: _Codes = Ends([("open", child)], [("close", child)])
                pieces += [("open", codes), *self._within(child, inner), ("close", codes)]
            elif (start := self._starts.get(child)) is not None and start in opened:
                while (last := opened.popitem())[0] is not start:
                    pass
                codes, place = Ends([("kept", start)], [("kept", child)]), last[1]
                pieces[place : place + 2] = [("open", codes), ("text", "")]
                pieces.append(("close", codes))
                if _is_protected(start):
                    pieces[place:] = [("kept", Ends(list(_as_elements(pieces[place:])), []))]
            elif half_of(child) or local(child) in ("it", ""):
                if child in paired:
                    opened[child] = len(pieces)
                    self._document.check_depth(depth + len(opened))
                pieces += [("open", whole), ("close", whole)]
            else:
                pieces.append(("kept", whole))
            followed = parent is not self._source or child.getnext() is not None
            pieces.append(("text", self._text(child.tail, True, followed)))
        return pieces

    def _text(self, text: str | None, preceded: bool, followed: bool) -> str:
        """A text with its wrapped lines joined. Whitespace at the two ends of the segment stays."""
        if not text or not self._wrapped:
            return text or ""
        # An element beside the text counts as a word.
        before, after = "x" if preceded else "", "x" if followed else ""
        return WRAP.sub(" ", before + text + after).removeprefix(before).removesuffix(after)

    def in_order(self, pieces: list[MarkupPiece]) -> list[MarkupPiece]:
        """Swap back the halves of any pair of codes that passed each other in the translation."""
        places = {it: place for place, (kind, it) in enumerate(pieces) if kind == "kept"}
        for end, start in self._starts.items():
            if end in places and places.get(start, 0) > places[end]:
                pieces[places[end]], pieces[places[start]] = ("kept", start), ("kept", end)
        return pieces


def half_of(code: Element) -> tuple[bool, tuple[str, str]] | None:
    """Whether a code starts a pair or ends one, and the key that it shares with the other half."""
    name = local(code)
    if name in _STARTS or name in _ENDS:
        key = next(filter(None, map(code.get, ("rid", "i", "startRef", "id"))), "")
        return name in _STARTS, (_STARTS.get(name, name), key)
    if name == "x" and (found := _ANGULAR.fullmatch(code.get("id", ""))):
        return found[1] == "START", (name, found[2])
    return None


def _is_protected(element: Element) -> bool:
    return element.get("mtype") == "protected" or element.get("translate") == "no"


def _shown(codes: _Codes) -> str:
    def shown(it: Element) -> str:
        if local(it) in ENCLOSING:
            return "".join(it.itertext("{*}*"))
        return next(filter(None, map(it.get, ("equiv-text", "disp", "equiv"))), it.text or "")

    return "".join(
        shown(it) if kind == "kept" else it for kind, it in codes.opening if kind in ("text", "kept")
    )


def _as_elements(pieces: Iterable[MarkupPiece]) -> Iterator[MarkupPiece]:
    for kind, it in pieces:
        yield from [(kind, it)] if kind == "text" else it.at(kind)


def _fixed(pieces: Iterable[MarkupPiece]) -> list[MarkupPiece]:
    """The codes whose order XLIFF 2 forbids to change."""
    return [(kind, it) for kind, it in pieces if kind != "text" and it.get("canReorder") in ("no", "firstNo")]


def _choices(document: Document, unit: Unit) -> Walk[Unit | None]:
    """Translate an ICU message with codes in its branches, which pass as placeholders and tags."""
    numbers: dict[int, int] = {}
    meanings: dict[str, MarkupPiece] = {}

    def stand_in(piece: MarkupPiece) -> str:
        name = f"inline.{numbers.setdefault(id(piece[1]), len(numbers))}"
        written = {"kept": f"{{{name}}}", "open": f"<{name}>", "close": f"</{name}>"}[piece[0]]
        meanings[written] = piece
        return written

    source = "".join(piece[1] if piece[0] == "text" else stand_in(piece) for piece in unit.pieces())
    if (text := (yield from translation_of(document, source, unit.id))) is None:
        return None
    return marked([meanings.get(part, ("text", part)) for part in _STAND_IN.split(text)])
