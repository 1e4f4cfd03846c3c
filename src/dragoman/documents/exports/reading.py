"""Reading back an export with something that its format has no standard for.

That is a side with no language, or a character that XML cannot hold. Any other export is
an ordinary TMX or TBX file.
"""

import re
from collections.abc import Iterator

from lxml import etree

from dragoman.documents import sniffing, xml
from dragoman.documents.bilingual import tbx
from dragoman.documents.bilingual.entry_codes import EntryCodes
from dragoman.documents.document import Document, key_in
from dragoman.documents.exports.writing import CHARACTER, CONTEXT_IN_HEX, LABELS, MARK, RESERVED
from dragoman.documents.xml import LANG, Element
from dragoman.text.lexicons.entry import Entry, in_context, marked_exact

_OWN = re.compile(f'lang="(?:{"|".join(LABELS.values())})"|type="{CHARACTER}'.encode())
_SIDES = {label: side for side, label in LABELS.items()}
_IN_HEX = re.compile(f"{RESERVED}([0-9a-f]+){RESERVED}")


def is_special(document: Document) -> bool:
    if MARK not in sniffing.beginning(document):
        return False
    found = _OWN.search(document.data())
    document.file.seek(0)
    return found is not None


def entries(document: Document) -> Iterator[Entry]:
    root = xml.load(document, "a TMX or TBX file", "tmx", "martif")
    for element in root.iter("{*}tu", "{*}termEntry"):
        yield _unit(element) if xml.local(element) == "tu" else _concept(element)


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
    for section in concept.iterchildren("{*}langSet"):
        for term in section.iter("{*}term"):
            if (text := "".join(term.itertext()).strip()) and (language := _language(section)):
                terms.setdefault(language, []).append(text)
    return marked_exact(terms, tbx.is_exact(concept))


def _language(element: Element) -> str | None:
    return _SIDES.get(element.get(LANG, "")) or key_in(element.get(LANG))


def _from_hex(digits: str) -> str:
    return bytes.fromhex(digits).decode()
