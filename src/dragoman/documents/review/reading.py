"""Reading a review file that has come back, and finding each unit's segment in it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from dragoman.documents import xml
from dragoman.documents.bilingual import pairs
from dragoman.documents.document import Document, locale_in
from dragoman.documents.extraction import BareUnit, explained
from dragoman.documents.formats import Format
from dragoman.documents.review import corrections, inline
from dragoman.documents.review.codes import CodedPiece, InlineCodes
from dragoman.documents.review.states import is_finished, is_old_match
from dragoman.documents.review.writing import TOOL
from dragoman.errors import InputError, Problem
from dragoman.text.alignment.projection import GUESSED

# The bytes at a file's start that show it to be a review file.
HEAD = 8192

_SIGNATURE = re.compile(rf"""tool-id\s*=\s*["']{TOOL}["']""".encode())
_MOVED = Problem(
    "code_restored", "a code for a picture, a note or a break was missing, and was put at the end"
)
_DROPPED = Problem("code_dropped", "a pair of codes was removed, and with it some formatting or a link")


def is_review(head: bytes) -> bool:
    return _SIGNATURE.search(head.replace(b"\0", b"")) is not None


@dataclass(frozen=True, slots=True)
class ReturnedSegment:
    """A segment as it stands in the file.

    One `is_reviewed` if a person has changed or confirmed it here, and `is_approved` also if it is a match.
    """

    label: str
    line: int | None
    target: Sequence[CodedPiece]
    is_reviewed: bool
    is_approved: bool
    is_unchanged: bool


class ReturnedUnit(NamedTuple):
    translation: BareUnit
    segment: ReturnedSegment
    warnings: list[Problem]


class ReviewFile:
    """A review file's segments, by their sources' checksums, and by their names or else under None."""

    def __init__(self, document: Document) -> None:
        self.document, self.segments = document, list[ReturnedSegment]()
        self.by_source: defaultdict[tuple[str, str | None], list[ReturnedSegment]] = defaultdict(list)
        with explained(document):
            root = xml.load(document, "an XLIFF file", "xliff")
            files = list(root.iterchildren("{*}file"))
            self.target = locale_in(files[0].get("target-language")) if files else None
            for unit in pairs.units(root):
                for pair in pairs.pairs(unit):
                    self._add(pair)
        self.sources = sum(name is None for _, name in self.by_source)

    @property
    def has_reviewed(self) -> bool:
        return any(segment.is_reviewed and segment.target for segment in self.segments)

    def _add(self, pair: pairs.SegmentPair) -> None:
        unit = pair.holder
        is_reviewed = inline.is_edited(unit) or any(map(is_finished, pairs.smallest_pairs_of(unit)))
        target = [] if pair.target is None else inline.pieces_of(pair.target)
        is_approved = is_reviewed or (is_old_match(pair) and not (pair.state or "").startswith("needs-"))
        segment = ReturnedSegment(
            unit.get("id", ""), unit.sourceline, target, is_reviewed, is_approved, inline.is_unchanged(unit)
        )
        self.segments.append(segment)
        source = inline.checksum(inline.pieces_of(pair.source))
        for name in (None, unit.get("resname", "")):
            self.by_source[source, name].append(segment)


class ReviewMatcher:
    """Gives the units of a document, in their order, what a review file has for them.

    Of equal sources the first gets the first, and so on, among those of the same name if there are any.
    All units are first shown to `survey`. The review of another document gives only what has been reviewed.
    """

    def __init__(self, review: ReviewFile, found: Format, language: str) -> None:
        self._review, self._format, self._language = review, found, language
        self._seen: Counter[tuple[str, str | None]] = Counter()
        self._used: set[int] = set()
        self._surveyed: set[str] = set()

    def survey(self, units: Iterable[BareUnit]) -> None:
        for unit in units:
            if (source := inline.checksum(InlineCodes(unit).pieces(unit)), None) in self._review.by_source:
                self._surveyed.add(source)

    @property
    def is_of_document(self) -> bool:
        """Whether the document, which may have been revised since, has at least half of the sources."""
        return 2 * len(self._surveyed) >= self._review.sources

    def translation_of(self, unit: BareUnit) -> ReturnedUnit | None:
        codes = InlineCodes(unit)
        source = inline.checksum(codes.pieces(unit))
        name = unit.id or ""
        key = source, name if (source, name) in self._review.by_source else None
        if not (equal := self._review.by_source.get(key)):
            return None
        segment = equal[min(self._seen[key], len(equal) - 1)]
        self._seen[key] += 1
        if not (segment.target and (segment.is_reviewed or self.is_of_document)):
            return None
        self._used.add(id(segment))
        try:
            return self._returned(codes, segment)
        except InputError as error:
            raise self._review.document.refusal(
                f"in segment {segment.label[:20]}, {error}", segment.line
            ) from None

    def warnings(self) -> list[Problem]:
        """Once all units have been asked for: about the reviewer's work that none of them took."""
        unused = [each for each in self._review.segments if each.is_reviewed and id(each) not in self._used]
        if not (unused and self.is_of_document):
            return []
        message = (
            f"{self._review.document.name}: some reviewed segments are empty, or have a source that is "
            f"not in this document, and were not used as they stand: {labels_of(unused)}"
        )
        return [Problem("review_unused", message)]

    def _returned(self, codes: InlineCodes, segment: ReturnedSegment) -> ReturnedUnit:
        pieces, warnings = codes.with_typed(segment.target), []
        lacking = [(number, codes.by_number[number]) for number in codes.lacking(pieces)]
        if unseen := [number for number, code in lacking if not (code.is_pair or code.shown.strip())]:
            pieces += (("lone", number) for number in unseen)
            warnings.append(_MOVED)
        translation = codes.unit(pieces)
        if corrections.has_programs_strings(self._format):
            if not corrections.has_each_pair_once(codes, pieces):
                translation = codes.unit(
                    corrections.with_codes_of(codes, codes.source, pieces, self._language)
                )
                warnings.append(GUESSED)
            if segment.is_reviewed:
                corrections.check_placeholders(codes.source, translation, self._format)
        elif any(code.is_pair for _, code in lacking):
            warnings.append(_DROPPED)
        return ReturnedUnit(replace(translation, is_approved=segment.is_approved), segment, warnings)


def labels_of(segments: Sequence[ReturnedSegment]) -> str:
    return ", ".join(each.label[:20] for each in segments[:10]) + (", …" if segments[10:] else "")
