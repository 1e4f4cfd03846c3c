"""A segment of TMX or XLIFF as a memory holds it: with its placeholders, and `<g1>` or `<x2/>` for codes."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping

from dragoman.documents.bilingual.cat_tools import is_deletion
from dragoman.documents.bilingual.segments import ENCLOSING, WRAP, half_of
from dragoman.documents.xml import Element, local
from dragoman.text import spans
from dragoman.text.lexicons.segment import without_codes

# Native code that formats, in HTML, RTF or BBCode, or that is an entity or an escape.
_FORMATTING = re.compile(r"[<&\\]|\{\\|\[/?\w+[]=]")
_BREAK = re.compile(r"(?i)<br\b[^>]*>|&nbsp;|\\[nrt]|\\(?:line|tab|par)\b.*")
_BREAK_TYPES = ("lb", "xlf:lb")
_HTML_TAG = re.compile(r"<(/?)([A-Za-z][\w:]*)(?:\s[^<>]*)?(?<!/)>")


class EntryCodes:
    """Reads the segments of one entry, in each of which a code gets the same number.

    `data` has the native codes that XLIFF 2 keeps apart, by id.
    """

    def __init__(self, data: Mapping[str, str] | None = None) -> None:
        self._data = data or {}
        self._numbers: dict[Hashable, int] = {}
        # Of the segment that is being read: its codes so far, and the numbers of the pairs that are open.
        self._seen = Counter[Hashable]()
        self._opened: defaultdict[Hashable, list[int]] = defaultdict(list)

    def text_of(self, segment: Element, *, wrapped: bool = False) -> str:
        """Empty if it has only codes. If `wrapped`, an indented line continues the last."""
        self._seen.clear()
        self._opened.clear()
        text = "".join(self._pieces(segment)).strip()
        text = WRAP.sub(" ", text) if wrapped else text
        if not len(segment):
            return text
        return re.sub("  +", " ", text) if without_codes(text) else ""

    def _pieces(self, element: Element) -> Iterator[str]:
        yield element.text or ""
        for child in element:
            if is_deletion(child) or not local(child):
                pass
            elif child.get("mtype") == "seg":
                yield from self._pieces(child)
            elif local(child) in ENCLOSING:
                number = self._number(child)
                yield from (f"<g{number}>", *self._pieces(child), f"</g{number}>")
            else:
                yield self._lone(child)
            yield child.tail or ""

    def _lone(self, code: Element) -> str:
        native = self._native(code)
        shown = _shown(code, native) if local(code) in ("ph", "x") else ""
        if shown:
            return f"<s{self._number(code)}/>" if shown == " " else shown
        half: tuple[bool, Hashable] | None = half_of(code)
        if not half and (tag := _HTML_TAG.fullmatch(native)) and tag[2] != "img":
            half = not tag[1], tag[2]
        if half and half[0]:
            self._opened[half[1]].append(number := self._number(code))
            return f"<g{number}>"
        if half and self._opened[half[1]]:
            return f"</g{self._opened[half[1]].pop()}>"
        return f"<x{self._number(code)}/>"

    def _number(self, code: Element) -> int:
        """XLIFF's `id` and TMX's `x` are the same in each language. Without them, like codes go in order."""
        names = (*map(code.get, ("x", "id")), self._native(code), *map(code.get, ("i", "type")))
        name = local(code), next(filter(None, names), "")
        self._seen[name] += 1
        return self._numbers.setdefault((name, self._seen[name]), len(self._numbers) + 1)

    def _native(self, code: Element) -> str:
        if local(code) in ENCLOSING:
            return ""
        kept_apart = self._data.get(code.get("dataRef", ""))
        return next(
            filter(None, (code.text, kept_apart, *map(code.get, ("equiv-text", "disp", "equiv")))), ""
        )


def _shown(code: Element, native: str) -> str:
    """What a lone code adds to the text: itself if a program fills it in, and a space if it is a break."""
    if any(code.get(name) in _BREAK_TYPES for name in ("type", "ctype", "subType")):
        return " "
    if native.isspace() or _BREAK.fullmatch(native := native.strip()):
        return " "
    return "" if _FORMATTING.match(native) or spans.has_prose(native) else native
