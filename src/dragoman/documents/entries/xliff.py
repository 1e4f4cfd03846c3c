"""The finished translations in an XLIFF file, a segment at a time."""

from collections import Counter
from collections.abc import Iterator

from dragoman.documents import xml
from dragoman.documents.bilingual import pairs
from dragoman.documents.bilingual.entry_codes import EntryCodes
from dragoman.documents.bilingual.pairs import SegmentPair
from dragoman.documents.document import Document, key_in
from dragoman.documents.review.states import is_finished, may_hide_an_edit
from dragoman.documents.xml import LANG, Element
from dragoman.text.lexicons.entry import ANY_SOURCE, ANY_TARGET, Entry, in_context
from dragoman.text.lexicons.segment import without_codes


def entries(document: Document) -> Iterator[Entry]:
    """A unit's name is its context. A bare id is one only where a source has to be told from its like."""
    root = xml.load(document, "an XLIFF file", "xliff")
    if drafts := sum(map(may_hide_an_edit, pairs.smallest_pairs(root))):
        document.warn(
            "drafts_skipped",
            f"{document.name}: {drafts:,} of its segments are marked as a machine's drafts, and not used; "
            "give those that people have corrected the state translated",
        )
    found = list(_segments(root))
    repeats = Counter(source for source, _, _ in found)
    for source, entry, pair in found:
        unit = next(pair.source.iterancestors("{*}trans-unit", "{*}unit"))
        name = unit.get("resname") or unit.get("name")
        notes = (each for each in unit.iter("{*}context") if each.get("context-type", "").endswith("msgctxt"))
        contexts = [name, *(each.text for each in notes)]
        yield in_context(entry, *contexts, unit.get("id") if repeats[source] > 1 and not name else None)


def _segments(root: Element) -> Iterator[tuple[str, Entry, SegmentPair]]:
    """Each finished segment's source, its entry and its elements."""
    scopes, source_key, target_key = pairs.language_scopes(root)
    for scope in scopes:
        for unit in filter(pairs.is_translatable, pairs.units(scope)):
            data = {each.get("id", ""): each.text or "" for each in unit.iterfind("{*}originalData/{*}data")}
            for pair in pairs.smallest_pairs_of(unit):
                if pair.target is None or not is_finished(pair):
                    continue
                codes = EntryCodes(data)
                source, target = (
                    codes.text_of(side, wrapped=pairs.is_wrapped(side)) for side in (pair.source, pair.target)
                )
                if source and target:
                    entry = {
                        _language(scope.get(source_key), pair.source) or ANY_SOURCE: [source],
                        _language(scope.get(target_key), pair.target) or ANY_TARGET: [target],
                    }
                    yield without_codes(source), entry, pair


def _language(label: str | None, side: Element) -> str | None:
    return key_in(label) or key_in(side.get(LANG))
