"""The finished translations in an XLIFF file, a segment at a time."""

from collections.abc import Iterator

from dragoman.documents import xml
from dragoman.documents.bilingual import pairs, segments
from dragoman.documents.bilingual.cat_tools import Status
from dragoman.documents.bilingual.pairs import SegmentPair
from dragoman.documents.document import Document, language_in
from dragoman.documents.xml import LANG, Element
from dragoman.text.lexicons.entry import ANY_SOURCE, ANY_TARGET, Entry

# Where a target came from, if not from a translator.
_SUGGESTIONS = ("mt-suggestion", "leveraged-mt", "tm-suggestion", "fuzzy-match")


def entries(document: Document) -> Iterator[Entry]:
    scopes, source_key, target_key = pairs.language_scopes(xml.load(document, "an XLIFF file", "xliff"))
    for scope in scopes:
        for unit in filter(pairs.is_translatable, pairs.units(scope)):
            data = {each.get("id", ""): each.text or "" for each in unit.iterfind("{*}originalData/{*}data")}
            for pair in pairs.smallest_pairs_of(unit):
                if pair.target is None or not _is_finished(pair, pair.target):
                    continue
                source, target = (
                    segments.as_it_reads(side, wrapped=pairs.is_wrapped(side), data=data)
                    for side in (pair.source, pair.target)
                )
                if source and target:
                    yield {
                        _language(scope.get(source_key), pair.source) or ANY_SOURCE: [source],
                        _language(scope.get(target_key), pair.target) or ANY_TARGET: [target],
                    }


def _language(label: str | None, side: Element) -> str | None:
    return language_in(label) or language_in(side.get(LANG))


def _is_finished(pair: SegmentPair, target: Element) -> bool:
    """Whether a person has translated a segment, or has confirmed what a machine or a memory suggested."""
    if not pair.is_filled or pair.is_copy:
        return False
    if (status := pair.status) is not Status.UNKNOWN:
        return status is Status.SETTLED
    if pair.state == "initial" or pair.holder.get("subState") == pairs.UNREVIEWED:
        return False
    return pair.state == "translated" or pairs.inherited(target, "state-qualifier") not in _SUGGESTIONS
