"""Java properties. Values are translated where they stand, since a library would change the layout."""

import re
from collections.abc import Iterator

from dragoman.documents.document import Document, Walk
from dragoman.documents.strings.keyed import Keyed, KeyedFile, last_wins
from dragoman.documents.strings.messages import message
from dragoman.documents.strings.splices import Splices
from dragoman.documents.values import is_setting
from dragoman.text.encoding import paired

_CONTINUATION = r"\\(?:\r\n?|\n)[ \t\f]*+"
_GAP = rf"(?:[ \t\f]|{_CONTINUATION})*+"
_LINE = re.compile(
    rf"""{_GAP}(?:[#!][^\r\n]*+
    | (?P<key>(?:{_CONTINUATION}|\\.|[^\\=: \t\f\r\n])*+) {_GAP}[=:]?{_GAP}
      (?P<value>(?:{_CONTINUATION}|\\.?|[^\\\r\n]++)*+)
    )(?:\r\n?|\n|\Z)""",
    re.VERBOSE,
)
_ESCAPE = re.compile(rf"{_CONTINUATION}|\\(u[0-9a-fA-F]{{4}}|.?)")
_MEANINGS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f"}
_SPELLINGS = str.maketrans({"\\": "\\\\", **{meaning: f"\\{sign}" for sign, meaning in _MEANINGS.items()}})


def walk(document: Document) -> Walk[None]:
    splices = Splices(text := document.text())
    places = {key: line.start("key") for line, key, _ in _properties(document, splices)}  # A key's last.
    for line, key, value in _properties(document, splices):
        if not value or is_setting(key, value) or not document.wants(places[key]):
            continue
        if (new := (yield from message(document, value, key, java=True))) != value:
            written = re.sub(r"\A(?=[ =:])", r"\\", new.translate(_SPELLINGS))
            splices.replace(*line.span("value"), re.sub(r"[\x00-\x1f\x7f]", _escape, written))
    if document.output:
        # Before Java 9 these files were Latin-1. Only one that is UTF-8 shows that its reader takes that.
        is_utf8 = not text.isascii() and text.encode() in document.data()
        result = splices.result()
        document.write(result if is_utf8 else re.sub(r"\\\\|\\?[^\x00-\x7f]", _escape, result))


def index(document: Document) -> KeyedFile:
    splices, members = Splices(document.text()), []
    for line, key, value in _properties(document, splices):
        start, end = line.start("key"), line.end("value")
        members.append(Keyed(key, start, end, value, line.span("key"), place=start, is_blank=not value))
    return KeyedFile(splices.text, last_wins(members))


def _properties(document: Document, splices: Splices) -> Iterator[tuple[re.Match[str], str, str]]:
    """Each property's line, key and value."""
    for line in _LINE.finditer(splices.text):
        if not (line["key"] or line["value"]):
            continue
        try:
            key, value = _unescaped(line["key"]), _unescaped(line["value"])
        except ValueError:
            cause = (
                "a \\u is not followed by four hexadecimal digits; if it is no escape, double its backslash"
            )
            raise document.refusal(cause, splices.line(line.start())) from None
        yield line, key, value


def _unescaped(written: str) -> str:
    def meaning(escape: re.Match[str]) -> str:
        sign = escape[1] or ""
        return chr(int(sign[1:], 16)) if sign.startswith("u") else _MEANINGS.get(sign, sign)

    return paired(_ESCAPE.sub(meaning, written))


def _escape(found: re.Match[str]) -> str:
    if found[0] == "\\\\":
        return found[0]
    return "\\u" + found[0][-1].encode("utf-16-be", "replace").hex(" ", 2).upper().replace(" ", "\\u")
