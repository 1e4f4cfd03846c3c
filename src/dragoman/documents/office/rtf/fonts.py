"""The code page of each font, in which its text's bytes are to be read, and its typeface."""

import codecs
import re
from collections import defaultdict

from dragoman.documents.office.rtf.tokens import destination, token_at

_CHARSETS = {
    0: 1252,
    128: 932,
    129: 949,
    130: 1361,
    134: 936,
    136: 950,
    161: 1253,
    162: 1254,
    163: 1258,
    177: 1255,
    178: 1256,
    186: 1257,
    204: 1251,
    222: 874,
    238: 1250,
    254: 437,
    255: 850,
    77: 10000,
    78: 932,
    79: 949,
    80: 936,
    81: 950,
    85: 10006,
    86: 10081,
    88: 10029,
    89: 10007,
}
_MAC = {10000: "roman", 10006: "greek", 10007: "cyrillic", 10029: "latin2", 10081: "turkish"}
_SYMBOL_CHARSET = 2
# Word lists a typeface once for each code page, with these endings.
_SCRIPT_IN_NAME = re.compile(r" (?:CE|Cyr|Greek|Tur|Baltic|Western|\(\w++\))\Z")


class FontTable:
    def __init__(self, text: str, ends: dict[int, int]) -> None:
        head = text[:2000]
        named, kind = re.search(r"\\ansicpg(\d{1,5})", head), re.search(r"\\(mac|pca?)\b", head)
        usual = {"mac": 10000, "pc": 437, "pca": 850}[kind[1]] if kind else 1252
        self._default = (named and _codec(int(named[1]))) or _codec(usual) or ""
        self.default_font = int(found[1]) if (found := re.search(r"\\deff(\d{1,9})", head)) else 0
        self._codecs: dict[int, str] = {}
        self.symbols: set[int] = set()
        names: defaultdict[int, list[str]] = defaultdict(list)
        place, font = text.find("{\\fonttbl"), 0
        end = ends.get(place, place)
        while place < end:
            token, place = token_at(text, place)
            number = int(token["number"] or 0)
            if token[0] == "{" and destination(text, token.start())[1]:
                place = ends.get(token.start(), place)
            elif token["text"] or token["hex"]:
                names[font].append(token[0])
            elif token["word"] == "f":
                font = number
            elif token["word"] == "fcharset" and number == _SYMBOL_CHARSET:
                self.symbols.add(font)
            elif token["word"] in ("fcharset", "cpg"):
                page = number if token["word"] == "cpg" else _CHARSETS.get(number, 0)
                self._codecs[font] = _codec(page) or self._default
        self._faces = {font: _face("".join(parts)) for font, parts in names.items()}

    def face(self, font: int) -> str:
        """The same for the fonts that differ only in their code page."""
        return self._faces.get(font) or str(font)

    def codec(self, font: int, associated: int | None) -> str:
        """That of a run's font, or of the font that is `associated` with it for the run's script."""
        own = self._codecs.get(font, self._default)
        other = own if associated is None else self._codecs.get(associated, own)
        return other if own == "cp1252" else own


def _face(name: str) -> str:
    return _SCRIPT_IN_NAME.sub("", name.strip("; "))


def _codec(page: int) -> str | None:
    try:
        return codecs.lookup(f"mac-{_MAC[page]}" if page in _MAC else f"cp{page}").name
    except LookupError:
        return None
