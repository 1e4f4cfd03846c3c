"""A job's item as a reviewer sees it: a source beside its translation, both with their inline codes."""

import json
from dataclasses import dataclass, replace
from typing import Any, Self

from dragoman.documents import extraction
from dragoman.documents.extraction import BareUnit
from dragoman.documents.review import tagging
from dragoman.documents.review.codes import InlineCodes
from dragoman.documents.review.writing import ReviewSegment
from dragoman.errors import Problem
from dragoman.pipelines.results import REVIEWED, JobSegment, SegmentCode
from dragoman.store.jobs.corrections import StoredSegment
from dragoman.text.markup import Marked


@dataclass(frozen=True, slots=True)
class BilingualItem:
    """A `stored` item, read. It has its result's `fields`, and no `translation` if it failed."""

    stored: StoredSegment
    fields: dict[str, Any]
    source: BareUnit
    translation: BareUnit | None

    @classmethod
    def of(cls, kind: str, stored: StoredSegment) -> Self:
        fields = json.loads(stored.line)
        translation: BareUnit | None = None if fields.get("text") is None else Marked(fields["text"])
        source: BareUnit
        if kind == "document":
            source = replace(extraction.decoded(stored.content), id=fields.get("id"))
            translation = extraction.decoded(stored.attachment) if stored.attachment else translation
        else:
            source = Marked(fields.get("transcript") or stored.content.decode())
        return cls(stored, fields, source, translation)

    @property
    def is_reviewed(self) -> bool:
        return self.fields.get("engine") == REVIEWED

    @property
    def is_approved(self) -> bool:
        return bool(self.translation and self.translation.is_approved)

    @property
    def warnings(self) -> tuple[Problem, ...]:
        """Its own, without those about its whole file."""
        of_file = self.file_warnings
        return tuple(Problem(**each) for each in self.fields.get("warnings", ()) if each not in of_file)

    @property
    def file_warnings(self) -> list[dict[str, str]]:
        return list(json.loads(self.stored.label or "{}").get("warnings", ()))

    def as_segment(self) -> JobSegment:
        codes, fields = InlineCodes(self.source), self.fields
        lone = tagging.spellings(codes)
        return JobSegment(
            index=self.stored.place,
            original=tagging.tagged(codes, self.source),
            text=tagging.tagged(codes, self.translation) if self.translation else None,
            codes=tuple(
                SegmentCode(f"<{number}>", f"</{number}>", "")
                if code.is_pair
                else SegmentCode(lone[number], "", code.shown)
                for number, code in codes.by_number.items()
            ),
            reviewed=self.is_reviewed,
            warnings=self.warnings,
            error=Problem(**fields["error"]) if fields.get("error") else None,
            **{name: fields.get(name) for name in ("id", "source", "target", "confidence", "match", "start")},
            engine=fields["engine"],
        )

    def for_review_file(self) -> ReviewSegment:
        others = (self.source.tokenised(each) for each in self.fields.get("alternatives") or ())
        return ReviewSegment(
            source=self.source,
            translation=self.translation,
            engine=self.fields.get("engine", "none"),
            is_reviewed=self.is_reviewed,
            confidence=self.fields.get("confidence"),
            match=self.fields.get("match"),
            warnings=self.warnings,
            alternatives=[Marked(each, kept=self.source.kept) for each in others if each],
        )
