"""TMX translation memories. A `tu` that lacks the language gets a `tuv` for it."""

import re
from collections.abc import Iterator

from dragoman import languages
from dragoman.documents import xml
from dragoman.documents.bilingual import segments
from dragoman.documents.bilingual.entry_codes import EntryCodes
from dragoman.documents.bilingual.targets import add_after, are_approved, made_like, save
from dragoman.documents.document import Document, Walk, key_in, language_in, locale_in, noted
from dragoman.documents.strings.keyed import Keyed, KeyedFile, note_of, of_element
from dragoman.documents.strings.splices import XmlSource
from dragoman.documents.xml import LANG, Element, local
from dragoman.text.lexicons.entry import Entry, in_context

_CREATOR = "Dragoman"
_REVIEW = "x-needs-review"
# The types of the properties in which tools keep a context or a key.
_CONTEXT = re.compile(
    r"(?i)(?:x-|txt::|att::)?(?:context|msgctxt|resname"
    r"|(?:(?:context|segment|string|resource)[-_ ]?)?(?:key|id))"
)
# Trados's context is checksums of the segments before, which no other file has.
_CHECKSUMS = re.compile(r"-?\d+, *-?\d+")
_NO_SOURCE = "some translation units have no text in the source language, and were left as they are"


def walk(document: Document) -> Walk[None]:
    root = xml.load(document, "a TMX file", "tmx")
    labels = list(dict.fromkeys(map(_label, root.iter("{*}tuv"))))
    document.declared = _source(document, root)
    label = next((each for each in labels if _is_for(document.language, each)), document.language)
    for place, unit in enumerate(list(root.iter("{*}tu"))):
        if not document.wants(place):
            continue
        variants = list(_variants(document, unit))
        filled = {language: each for language, each in reversed(variants) if _is_filled(each)}
        if (source := filled.get(document.declared)) is not None:
            filled = {
                language: each
                for language, each in filled.items()
                if segments.is_filled(_segment(each), _segment(source))
            }
        if all(target in filled for target in document.targets):
            continue
        if source is None:
            document.warn("source_missing", _NO_SOURCE)
            continue
        segment = made_like(source, "seg")
        name = next(_contexts(unit), unit.get("tuid"))
        done, answers = yield from noted(segments.translate(document, _segment(source), segment, name))
        if not done or document.language in filled:
            continue
        new = made_like(source, "tuv")
        new.set(LANG if LANG in source.attrib else "lang", label)
        empty = next((each for language, each in variants if language == document.language), None)
        if empty is None:
            add_after(unit.findall("{*}tuv")[-1], new)
        is_approved = are_approved(
            document, answers, segments.text_of(_segment(source)), segments.text_of(segment)
        )
        _fill(new if empty is None else empty, source, segment, is_approved)
    save(document, root)


def index(document: Document) -> KeyedFile:
    """A unit's key is its `tuid`, or else its source."""
    file = XmlSource(document, "tmx", "a TMX file")
    source = _source(document, file.root)
    places = {unit: place for place, unit in enumerate(file.root.iter("{*}tu"))}

    def keyed(element: Element) -> Keyed:
        if local(element) in ("tmx", "body"):
            group = of_element(file, element, "")
            group.children = [keyed(child) for child in element.iterchildren("{*}*")]
            return group
        filled = {
            language: each
            for language, each in reversed(list(_variants(document, element)))
            if _is_filled(each)
        }
        if element not in places or source not in filled:
            return note_of(file, element)
        words = " ".join("".join(_segment(filled[source]).itertext("{*}*")).split())
        entry = of_element(file, element, element.get("tuid") or words, "tuid")
        entry.content, entry.place, entry.is_blank = words, places[element], document.language not in filled
        return entry

    return KeyedFile(file.text, [keyed(file.root)], is_reformatted=True)


def _variants(document: Document, unit: Element) -> Iterator[tuple[str | None, Element]]:
    """A unit's variants under their languages, and again under each target with a region that they serve."""
    for variant in unit.iterchildren("{*}tuv"):
        yield _language(variant), variant
        for target in document.targets:
            if target != _language(variant) and _is_for(target, _label(variant)):
                yield target, variant


def _is_for(target: str, label: str) -> bool:
    """A label with no region stands for its language's usual one."""
    if not (held := locale_in(label)):
        return False
    is_bare = held == language_in(label)
    return languages.includes(target, held) or (is_bare and target in languages.regions(held)[:1])


def _source(document: Document, root: Element) -> str | None:
    """The source language. Under `srclang="*all*"` it is the first that is no target."""
    present = list(dict.fromkeys(filter(None, map(_language, root.iter("{*}tuv")))))
    said = [language_in(each.get("srclang")) for each in root.iter("{*}header", "{*}tu")]
    others = [language for language in present if not languages.nearest(language, document.targets)]
    return next((each for each in (document.source, *said, *others) if each in present), None)


def _fill(variant: Element, source: Element, segment: Element, is_approved: bool) -> None:
    """Fill a `tuv`, laid out like the source's. The DTD wants a `prop` to come before the `seg`."""
    variant.set("creationid", _CREATOR)
    variant.attrib.pop("changeid", "")
    variant[:] = [child for child in variant if local(child) != "seg"]
    mark = made_like(source, "prop")
    mark.set("type", _REVIEW)
    mark.text = "machine translation"
    variant.extend([segment] if is_approved else [mark, segment])
    for child in variant:
        child.tail = source.text
    variant.text, segment.tail = source.text, source[-1].tail


def entries(document: Document) -> Iterator[Entry]:
    """Each unit's texts by language, if it has two languages. The oldest unit comes first."""
    for unit in sorted(xml.load(document, "a TMX file", "tmx").iter("{*}tu"), key=_date):
        texts: dict[str, list[str]] = {}
        codes = EntryCodes()
        for variant in unit.iterchildren("{*}tuv"):
            language = key_in(_label(variant))
            if language and _is_filled(variant) and not _is_unreviewed(variant):
                text = codes.text_of(_segment(variant))
                if text and text not in texts.get(language, ()):
                    texts.setdefault(language, []).append(text)
        if len(texts) > 1:
            yield in_context(texts, *_contexts(unit))


def _contexts(unit: Element) -> Iterator[str]:
    for each in unit.iter("{*}prop"):
        if each.text and _CONTEXT.fullmatch(each.get("type", "")) and not _CHECKSUMS.fullmatch(each.text):
            yield each.text


def _date(unit: Element) -> str:
    """When a unit or one of its variants was last written, as digits. With no date it counts as oldest."""
    dates = (each.get(name, "") for each in (unit, *unit) for name in ("changedate", "creationdate"))
    return max(re.sub(r"\D", "", date or "") for date in dates)


def _is_unreviewed(variant: Element) -> bool:
    """Whether it is our machine translation, still unedited. An editor keeps the mark, but signs."""
    marked = any(each.get("type") == _REVIEW for each in variant.iterchildren("{*}prop"))
    return marked and variant.get("changeid", _CREATOR) == _CREATOR


def _label(variant: Element) -> str:
    return variant.get(LANG) or variant.get("lang", "")


def _language(variant: Element) -> str | None:
    return language_in(_label(variant))


def _segment(variant: Element) -> Element:
    return next(variant.iterchildren("{*}seg"))


def _is_filled(variant: Element) -> bool:
    return segments.has_content(next(variant.iterchildren("{*}seg"), None))
