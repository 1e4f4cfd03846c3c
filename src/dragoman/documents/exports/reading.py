"""Reading back an export with something that its format has no standard for.

That is a side with no language, a character that XML cannot hold, or a term that is exact. Any other export
is an ordinary TMX or TBX file.
"""

import re
from collections.abc import Iterator

from lxml import etree

from dragoman.documents import sniffing, xml
from dragoman.documents.bilingual.entry_codes import EntryCodes
from dragoman.documents.document import Document, key_in
from dragoman.documents.exports.writing import CHARACTER, CONTEXT_IN_HEX, LABELS, MARK, RESERVED
from dragoman.documents.extraction import explained
from dragoman.documents.xml import LANG, Element
from dragoman.text.lexicons.entry import CONTEXT, EXACT, Entry, in_context, languages_of

_OWN = re.compile(f'lang="(?:{"|".join(LABELS.values())})"|type="{CHARACTER}|<note>{EXACT}<'.encode())
_SIDES = {label: side for side, label in LABELS.items()}
_IN_HEX = re.compile(f"{RESERVED}([0-9a-f]+){RESERVED}")


def is_special(document: Document) -> bool:
    if MARK not in sniffing.beginning(document):
        return False
    found = _OWN.search(document.data())
    document.file.seek(0)
    return found is not None


def read(document: Document, *, strict: bool) -> Iterator[Entry]:
    """`strict` is for a glossary, which has no contexts. A memory has no exact terms."""
    left_out = CONTEXT if strict else EXACT
    with explained(document):
        root = xml.load(document, "a TMX or TBX file", "tmx", "tbx")
        for element in root.iter("{*}tu", "{*}conceptEntry"):
            entry = _unit(element) if xml.local(element) == "tu" else _concept(element)
            if len(languages_of(entry)) > 1:
                yield {key: texts for key, texts in entry.items() if key != left_out}


def _unit(unit: Element) -> Entry:
    texts: dict[str, list[str]] = {}
    codes = EntryCodes()
    for segment in unit.iterfind("{*}tuv/{*}seg"):
        variant = next(segment.iterancestors())
        if variant.find("{*}prop[@type='x-needs-review']") is not None and "changeid" not in variant.attrib:
            continue
        for code in segment.iterfind(f".//{{*}}ph[@type='{CHARACTER}']"):
            code.tag, code.text = CHARACTER, f"{RESERVED}{code.text}{RESERVED}"
        etree.strip_tags(segment, CHARACTER)
        text = _IN_HEX.sub(lambda found: _from_hex(found[1]), codes.text_of(segment))
        if text and (language := _language(variant)):
            texts.setdefault(language, []).append(text)
    contexts = [
        _from_hex(each.text or "") if each.get("type") == CONTEXT_IN_HEX else each.text
        for each in unit.iterchildren("{*}prop")
        if each.get("type") in ("x-context", CONTEXT_IN_HEX)
    ]
    return in_context(texts, *contexts)


def _concept(concept: Element) -> Entry:
    terms: dict[str, list[str]] = {}
    for section in concept.iterchildren("{*}langSec"):
        for term in section.iter("{*}term"):
            if (text := "".join(term.itertext()).strip()) and (language := _language(section)):
                terms.setdefault(language, []).append(text)
    is_exact = any(note.text == EXACT for note in concept.iterchildren("{*}note"))
    return terms | {EXACT: ["true"]} if is_exact else terms


def _language(element: Element) -> str | None:
    return _SIDES.get(element.get(LANG, "")) or key_in(element.get(LANG))


def _from_hex(digits: str) -> str:
    return bytes.fromhex(digits).decode()
