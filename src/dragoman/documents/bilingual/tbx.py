"""TBX term bases, versions 2 and 3. They are read as glossaries, and are not translated."""

from collections.abc import Iterator

from dragoman.documents import xml
from dragoman.documents.document import Document, key_in
from dragoman.documents.xml import LANG, Element, local
from dragoman.text.lexicons.entry import EXACT, Entry, marked_exact

_STATUSES = ("administrativeStatus", "normativeAuthorization", "usageStatus")
# Tools spell a status `deprecatedTerm-admn-sts`, `deprecatedTerm` or `deprecated`.
_DISCOURAGED = ("deprecated", "superseded", "notrecommended", "obsolete", "forbidden")


def entries(document: Document) -> Iterator[Entry]:
    """Each concept's terms by language, the preferred first and the discouraged last."""
    root = xml.load(document, "a TBX file", "martif", "tbx")
    for concept in root.iter("{*}termEntry", "{*}conceptEntry"):
        terms: dict[str, list[str]] = {}
        for term in sorted(concept.iter("{*}term"), key=_rank):
            section = next(term.iterancestors("{*}langSet", "{*}langSec"), term)
            language = key_in(section.get(LANG) or section.get("lang"))
            if language and (text := " ".join("".join(term.itertext()).split())):
                terms.setdefault(language, []).append(text)
        if terms:
            yield marked_exact(
                {language: list(dict.fromkeys(texts)) for language, texts in terms.items()}, is_exact(concept)
            )


def is_exact(concept: Element) -> bool:
    """Whether it is a proper noun, or has the note that Dragoman's exports give an exact term."""
    said = {(each.get("type", local(each)), _letters(each)) for each in concept.iter("{*}*")}
    return not said.isdisjoint({("partOfSpeech", "propernoun"), ("note", EXACT)})


def _letters(note: Element) -> str:
    return "".join(filter(str.isalpha, note.text or "")).lower()


def _rank(term: Element) -> int:
    """A term's sort key by its status, which is a typed note (the DCA style) or an element (DCT)."""
    group = next(term.iterancestors("{*}tig", "{*}ntig", "{*}termSec"), term)
    said = [_letters(note) for note in group.iter("{*}*") if note.get("type", local(note)) in _STATUSES]
    if any(status.startswith(_DISCOURAGED) for status in said):
        return 2
    return 0 if any(status.startswith("preferred") for status in said) else 1
