"""Writing a review file: XLIFF 1.2 with a `trans-unit` for each of a document's units."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import IO

from dragoman.documents.extraction import BareUnit
from dragoman.documents.review.codes import InlineCodes
from dragoman.documents.review.inline import STAMP, as_xml, checksum, escaped
from dragoman.errors import Problem

TOOL = "dragoman-review"


@dataclass(frozen=True, slots=True, kw_only=True)
class ReviewSegment:
    """A unit with its translation, if it has one. One `is_reviewed` if a person wrote or confirmed it."""

    source: BareUnit
    translation: BareUnit | None
    engine: str = "none"
    is_reviewed: bool = False
    confidence: float | None = None
    match: int | None = None
    warnings: Sequence[Problem] = ()
    alternatives: Sequence[BareUnit] = ()


class ReviewWriter:
    """Writes the segments as they come, so that a document of any size will do."""

    def __init__(self, file: IO[bytes], original: str, source: str | None, target: str) -> None:
        self._file, self._count = file, 0
        self._write(
            '<?xml version="1.0" encoding="UTF-8"?>',
            '<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">',
            f'<file original="{escaped(PurePath(original).name)}" datatype="x-dragoman" tool-id="{TOOL}"'
            f' source-language="{source or "und"}" target-language="{target}">',
            f'<header><tool tool-id="{TOOL}" tool-name="Dragoman"/></header>',
            "<body>",
        )

    def add(self, segment: ReviewSegment) -> None:
        self._count += 1
        codes = InlineCodes(segment.source)
        target = codes.pieces(segment.translation) if segment.translation else []
        name = f' resname="{escaped(segment.source.id)}"' if segment.source.id else ""
        stamp, text = STAMP + checksum(target), as_xml(codes, target)
        lines = [
            f'<trans-unit id="{self._count}"{name} xml:space="preserve" extradata="{stamp}">',
            f"  <source>{as_xml(codes, codes.pieces(segment.source))}</source>",
            f"  <target {_state(segment)}>{text}</target>",
        ]
        for warning in segment.warnings:
            lines.append(f'  <note from="Dragoman" priority="2">{escaped(warning.message)}</note>')
        if segment.confidence is not None and not segment.is_reviewed:
            lines.append(f'  <note from="Dragoman" priority="8">Confidence: {segment.confidence:.0%}</note>')
        origin = f'origin="{escaped(segment.engine)}"'
        if segment.match and target:  # Only this element has a place for a match's quality.
            lines.append(
                f'  <alt-trans match-quality="{segment.match}" {origin}><target>{text}</target></alt-trans>'
            )
        others = dict.fromkeys(as_xml(codes, codes.pieces(each)) for each in segment.alternatives)
        lines += (
            f"  <alt-trans {origin}><target>{each}</target></alt-trans>" for each in others if each != text
        )
        self._write(*lines, "</trans-unit>")

    def finish(self) -> None:
        self._write("</body>", "</file>", "</xliff>")

    def _write(self, *lines: str) -> None:
        self._file.write("".join(f"{line}\n" for line in lines).encode())


def _state(segment: ReviewSegment) -> str:
    if segment.translation is None:
        return 'state="needs-translation"'
    if segment.is_reviewed:
        return 'state="translated"'
    if segment.engine != "memory":
        return 'state="needs-review-translation" state-qualifier="mt-suggestion"'
    if segment.match == 100:
        return 'state="translated" state-qualifier="exact-match"'
    return 'state="needs-review-translation" state-qualifier="fuzzy-match"'
