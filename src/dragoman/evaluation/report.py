"""The result of an evaluation. This is a stored format: add to it, and never change it.

It is made of plain dataclasses, so that importing it is quick. Whatever has a value for each system has them
in the order of `Report.systems`.
"""

from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Literal

from dragoman.errors import Problem
from dragoman.evaluation.training_record import CurvePoint, TrainingRecord

if TYPE_CHECKING:
    from pydantic import TypeAdapter

# No count, score or time comes near this, and arithmetic on numbers below it cannot overflow.
_LARGEST = 10**12


@dataclass(frozen=True, slots=True, kw_only=True)
class SystemScores:
    """One system on the whole test. Scores are from 0 to 100, but TER counts edits, and can pass 100."""

    name: str
    engine: str = ""
    """A label for the models that made most of its translations, if that is known"""
    chrf: float
    bleu: float
    ter: float
    f_measure: float
    p_value: float | None
    """Of its difference in chrF from the first system. None for the first."""
    term_accuracy: float | None = None
    """The percentage of the expected terms that it used. None if no term was expected."""
    better: int = 0
    """Sentences with a higher chrF than the first system's"""
    worse: int = 0
    empty: int = 0
    """Sentences for which it gave nothing"""
    distribution: tuple[int, ...] = ()
    """How many sentences have a chrF under 10, from 10 to under 20, and so on"""


@dataclass(frozen=True, slots=True, kw_only=True)
class MatchBand:
    """The pairs whose source has a best match in the memory of `lowest` to `highest` percent."""

    lowest: int
    highest: int
    pairs: int
    chrf: tuple[float, ...]
    """For each system. Empty if the band has no pairs."""


@dataclass(frozen=True, slots=True, kw_only=True)
class MissedTerm:
    term: str
    expected: int
    used: tuple[int, ...]
    """For each system"""


@dataclass(frozen=True, slots=True, kw_only=True)
class TermUse:
    origin: Literal["glossary", "memory"]
    """Whether the terms are a glossary's, or were mined from the memory"""
    expected: int
    """Each term counts once for each sentence that calls for it."""
    missed: tuple[MissedTerm, ...]
    """Those that the last system missed most often"""


@dataclass(frozen=True, slots=True, kw_only=True)
class ScoredOutput:
    text: str
    chrf: float


@dataclass(frozen=True, slots=True, kw_only=True)
class ScoredSentence:
    """A test pair, with the translations of the first and the last system. Long texts are cut short."""

    number: int
    """Its place in the test, from 1"""
    source: str
    reference: str
    first: ScoredOutput | None
    """None if there is only one system"""
    last: ScoredOutput
    match: int | None
    """The percentage of its best match in the memory: 0 if under 50, and None without a memory"""


@dataclass(frozen=True, slots=True, kw_only=True)
class LackingWord:
    word: str
    count: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Coverage:
    """How much of the wording of the test's sources is in the memory's."""

    memory: int
    """Its pairs"""
    words: int
    """Those of the test, with repeats"""
    lacking: int
    """Those of `words` that the memory does not have"""
    commonest: tuple[LackingWord, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
    """Systems scored on one test. The first is the baseline, and the last is the one under study."""

    __pydantic_config__ = {"allow_inf_nan": False, "strict": True}

    format: Literal[1] = 1
    source: str
    target: str
    pairs: int
    tokenizer: str = "13a"
    """sacreBLEU's name for the way in which BLEU and the F-measure found words"""
    systems: tuple[SystemScores, ...]
    bands: tuple[MatchBand, ...] = ()
    """Empty without a memory"""
    terms: TermUse | None = None
    worst: tuple[ScoredSentence, ...] = ()
    changed: tuple[ScoredSentence, ...] = ()
    """The last system's largest gains and losses against the first"""
    coverage: Coverage | None = None
    warnings: tuple[Problem, ...] = ()
    training: TrainingRecord | None = None

    def __post_init__(self) -> None:
        each = [band.chrf for band in self.bands if band.pairs]
        each += [term.used for term in self.terms.missed] if self.terms else []
        if not self.systems or any(len(values) != len(self.systems) for values in each):
            raise ValueError("a report needs a system, and a value for each in every band and term")


def to_json(report: Report) -> bytes:
    if report.training:
        report = replace(report, training=replace(report.training, curve=finite_curve(report.training)))
    return _adapter().dump_json(report)


def from_json(data: bytes) -> Report:
    """Read a report, which need not be trusted. Raises `ValueError`, which never quotes it."""
    try:
        report = _adapter().validate_json(data)
    except ValueError:
        raise ValueError("this is not a report, or is one from a later version of Dragoman") from None
    if not all(map(_is_in_range, _numbers(astuple(report)))):
        raise ValueError("the report has a number that is negative or far too large")
    return report


def finite_curve(record: TrainingRecord) -> tuple[CurvePoint, ...]:
    """The curve, less any points at which a training that diverged had no loss that can be written down."""
    return tuple(point for point in record.curve if all(map(_is_in_range, _numbers(astuple(point)))))


@cache
def _adapter() -> "TypeAdapter[Report]":
    from pydantic import TypeAdapter

    return TypeAdapter(Report)


def _numbers(value: object) -> Iterator[float]:
    if isinstance(value, int | float):
        yield value
    elif isinstance(value, tuple):
        for each in value:
            yield from _numbers(each)


def _is_in_range(number: float) -> bool:
    return 0 <= number <= _LARGEST
