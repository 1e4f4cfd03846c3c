"""Review files that come back as memories. Their segments take the place of the translator's work."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from dragoman import languages
from dragoman.documents.document import Document
from dragoman.documents.review import reading
from dragoman.documents.review.reading import ReturnedUnit, ReviewFile
from dragoman.errors import InputError, os_errors_as
from dragoman.pipelines.results import REVIEWED, UNREVIEWED
from dragoman.pipelines.text.plain import Translated
from dragoman.settings import LimitSettings

T = TypeVar("T")


def among(
    memories: Sequence[T], targets: Sequence[str], limits: LimitSettings
) -> tuple[list[ReviewFile], list[T]]:
    """The review files for these targets or else any, and what is still a memory: all but one of drafts."""
    reviews, rest = [], []
    for memory in memories:
        review = _read(Path(memory), limits) if isinstance(memory, str | os.PathLike) else None
        if review and (not targets or any(serves(review, target) for target in targets)):
            reviews.append(review)
            if not review.has_reviewed:
                continue
        rest.append(memory)
    return reviews, rest


def for_target(reviews: Sequence[ReviewFile], target: str) -> list[ReviewFile]:
    """Those that serve a target, with its very own first."""
    return sorted((each for each in reviews if serves(each, target)), key=lambda each: each.target != target)


def serves(review: ReviewFile, target: str) -> bool:
    """The review of one region is only a memory for another."""
    own = review.target
    return own is not None and (languages.includes(target, own) or languages.includes(own, target))


def _is_review(path: Path) -> bool:
    with suppress(OSError, ValueError):  # Whoever reads it as a memory says what is wrong.
        if path.is_file():
            with path.open("rb") as file:
                return reading.is_review(file.read(reading.HEAD))
    return False


def as_translated(returned: ReturnedUnit, source: str | None, target: str) -> Translated:
    unit = returned.translation
    translated = Translated(source, target, unit.plain, marked=unit)
    meta = {"engine": (REVIEWED,), "similarity": 100} if unit.is_approved else {"engine": (UNREVIEWED,)}
    translated.provenance.note({**meta, "warnings": returned.warnings})
    return translated


def _read(path: Path, limits: LimitSettings) -> ReviewFile | None:
    if not _is_review(path):
        return None
    with os_errors_as(InputError, f"cannot read the memory {path}"), path.open("rb") as file:
        return ReviewFile(Document(file=file, name=str(path), limits=limits))
