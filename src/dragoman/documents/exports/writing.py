"""Entries as TMX 1.4, TBX 2 (ISO 30042:2008) or CSV. An entry of None writes nothing, and only takes a step.

A side with no language is labelled `x-source` or `x-target`, as BCP 47 allows for private use.
"""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib.metadata import version
from typing import NamedTuple

from dragoman.text.lexicons.entry import ANY_SOURCE, ANY_TARGET, CONTEXT, EXACT, Entry, languages_of
from dragoman.text.lexicons.segment import CODE
from dragoman.text.markup import partners

# What the header of an export says.
MARK = "Dragoman export"
LABELS = {ANY_SOURCE: "x-source", ANY_TARGET: "x-target"}
# The type of a code for a character that XML cannot hold, and of a context that has one. Both are in hex.
CHARACTER, CONTEXT_IN_HEX = "x-character", "x-character-context"
# A noncharacter, which the reader uses to mark those.
RESERVED = "\ufdd0"

_NOT_XML = re.compile(rf"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff{RESERVED}]")
_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"})
_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'


def tmx(entries: Iterable[Entry | None], languages: Sequence[str]) -> Iterator[str]:
    source = _label(languages[0]) if languages else "*all*"
    yield (
        f'{_DECLARATION}<tmx version="1.4">\n  <header creationtool="Dragoman" '
        f'creationtoolversion="{version("dragoman")}" o-tmf="{MARK}" segtype="sentence" adminlang="en" '
        f'srclang="{source}" datatype="plaintext"/>\n  <body>\n'
    )
    for entry in entries:
        yield _unit(entry, source) if entry else ""
    yield "  </body>\n</tmx>\n"


def _unit(entry: Entry, usual_source: str) -> str:
    languages = languages_of(entry)
    source = _label(languages[0])
    lines = ["    <tu>" if source == usual_source else f'    <tu srclang="{source}">']
    for context in entry.get(CONTEXT, ()):
        if _NOT_XML.search(context):
            lines.append(f'      <prop type="{CONTEXT_IN_HEX}">{context.encode().hex()}</prop>')
        else:
            lines.append(f'      <prop type="x-context">{context.translate(_ESCAPES)}</prop>')
    for language in languages:
        for text in entry[language]:
            lines.append(f'      <tuv xml:lang="{_label(language)}"><seg>{_segment(text)}</seg></tuv>')
    return "\n".join([*lines, "    </tu>\n"])


def _segment(text: str) -> str:
    """The codes that a memory holds as `<g1>`, `<x2/>` and `<s3/>` become TMX's own."""
    found = list(CODE.finditer(text)) if "<" in text else []
    codes = [(code[0].strip("<>/0123456789"), code[0].strip("<>/gxs"), code[0][1] == "/") for code in found]
    halves = ((at, number, closes) for at, (kind, number, closes) in enumerate(codes) if kind == "g")
    starts = {place: first for first, last in partners(halves) for place in (first, last)}
    pieces: list[str] = []
    end = 0
    for at, code in enumerate(found):
        pieces += _escaped(text[end : code.start()]), _code(*codes[at], starts.get(at))
        end = code.end()
    return "".join([*pieces, _escaped(text[end:])])


def _code(kind: str, number: str, closes: bool, pair: int | None) -> str:
    if kind in ("x", "s"):
        return f'<ph x="{number}"/>' if kind == "x" else f'<ph x="{number}" type="lb"/>'
    if pair is None:
        return f'<it x="{number}" pos="{"end" if closes else "begin"}"/>'
    return f'<ept i="{pair + 1}"/>' if closes else f'<bpt i="{pair + 1}" x="{number}"/>'


def _escaped(text: str) -> str:
    return _NOT_XML.sub(
        lambda found: f'<ph type="{CHARACTER}">{found[0].encode().hex()}</ph>', text.translate(_ESCAPES)
    )


def tbx(entries: Iterable[Entry | None], languages: Sequence[str]) -> Iterator[str]:
    """Version 2, since Weblate and others that build on the Translate Toolkit cannot open version 3."""
    yield (
        f'{_DECLARATION}<martif type="TBX" xml:lang="{_label(languages[0]) if languages else "en"}">\n'
        f"  <martifHeader><fileDesc><sourceDesc><p>{MARK}</p></sourceDesc></fileDesc></martifHeader>\n"
        "  <text>\n    <body>\n"
    )
    for number, entry in enumerate(entries, 1):
        yield _concept(entry, number) if entry else ""
    yield "    </body>\n  </text>\n</martif>\n"


def _concept(entry: Entry, number: int) -> str:
    """A term has no codes, and a character that XML cannot hold is no part of a word."""
    lines = [f'      <termEntry id="c{number}">']
    if EXACT in entry:
        lines.append(f"        <note>{EXACT}</note>")
    for language in languages_of(entry):
        terms = (_NOT_XML.sub(" ", term).translate(_ESCAPES) for term in entry[language])
        sections = "".join(f"<tig><term>{term}</term></tig>" for term in terms)
        lines.append(f'        <langSet xml:lang="{_label(language)}">{sections}</langSet>')
    return "\n".join([*lines, "      </termEntry>\n"])


def table(entries: Iterable[Entry | None], languages: Sequence[str]) -> Iterator[str]:
    """A row has each language's preferred term. The byte order mark is for Excel."""
    yield "\ufeff" + _row([*languages, EXACT])
    for entry in entries:
        yield _row([entry.get(key, [""])[0] for key in (*languages, EXACT)]) if entry else ""


def _row(cells: Iterable[str]) -> str:
    """A spreadsheet would run a cell as a formula, but not after a space, which the reader strips."""
    row = io.StringIO()
    csv.writer(row).writerow(f" {cell}" if cell.startswith(tuple("=+-@")) else cell for cell in cells)
    return row.getvalue()


def _label(language: str) -> str:
    return LABELS.get(language, language)


class ExportFormat(NamedTuple):
    write: Callable[[Iterable[Entry | None], Sequence[str]], Iterator[str]]
    media: str


FORMATS = {
    "tmx": ExportFormat(tmx, "application/x-tmx+xml"),
    "tbx": ExportFormat(tbx, "application/x-tbx+xml"),
    "csv": ExportFormat(table, "text/csv"),
}
