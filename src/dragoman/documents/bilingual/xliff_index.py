"""An XLIFF file's units, for an update. A unit's key is its id, within its file and groups."""

import re
from collections.abc import Mapping

from dragoman.documents.bilingual import pairs
from dragoman.documents.document import Document
from dragoman.documents.strings.keyed import Keyed, KeyedFile, before_end_tag, note_of, of_element
from dragoman.documents.strings.splices import XmlSource
from dragoman.documents.xml import Element, local

_NOTE = re.compile(r"(?s)<note\b[^>]*(?<!/)>.*?</note>")


def index(document: Document) -> KeyedFile:
    source = XmlSource(document, "xliff", "an XLIFF file")
    places = {unit: place for place, unit in enumerate(pairs.units(source.root))}
    whole = _keyed(source, source.root, places)
    files = [each for each in whole.children if each.key.startswith("file:")]
    if len(files) == 1:  # Tools rename a lone file as they please.
        files[0].key = "file"
    return KeyedFile(source.text, [whole], is_reformatted=True, renewed=_with_notes)


def _keyed(source: XmlSource, element: Element, places: Mapping[Element, int]) -> Keyed:
    kind = local(element)
    if element in places:
        entry = of_element(source, element, element.get("id", ""), "id")
        entry.place, entry.content = places[element], _source_of(element)
        entry.is_blank = not any(pair.is_filled for pair in pairs.pairs(element))
        return entry
    if kind not in ("xliff", *pairs.CONTAINERS):
        return note_of(source, element)
    name = element.get("original") or element.get("id") or element.get("resname", "")
    group = of_element(source, element, {"xliff": "", "body": "body"}.get(kind, f"{kind}:{name}"))
    group.children = [_keyed(source, child, places) for child in element.iterchildren("{*}*")]
    return group


def _source_of(unit: Element) -> str:
    """A unit's name, words and codes, however a tool has wrapped it or cut it into segments."""
    sources = [pair.source for pair in pairs.pairs(unit, ("segment", "ignorable"))]
    words = "".join(text for each in sources for text in each.itertext("{*}*")).split()
    codes = (code for each in sources for code in each.iterdescendants("{*}*"))
    names = [
        f"<{local(code)}{code.get('id', '')}>" for code in codes if local(code) not in ("mrk", "sm", "em")
    ]
    return " ".join([unit.get("resname") or unit.get("name", ""), *words, *names])


def _with_notes(old: str, new: str) -> str:
    """In version 2, notes have an element of their own, which comes before the segments."""
    own = {_words(note) for note in _NOTE.findall(new)}
    if not (notes := [note for note in _NOTE.findall(old) if _words(note) not in own]):
        return new
    if "<segment" not in new:
        return before_end_tag(new, notes)
    if "</notes>" in new:
        return new.replace("</notes>", f"{''.join(notes)}</notes>", 1)
    first = re.compile(r"(\s*)(?=<(?:originalData|segment|ignorable)\b)")
    return first.sub(lambda found: f"{found[1]}<notes>{''.join(notes)}</notes>{found[1]}", new, count=1)


def _words(note: str) -> tuple[str, ...]:
    return tuple(note.partition(">")[2].split())
