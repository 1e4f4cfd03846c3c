"""A summary of the errors and warnings in a job's results, which is small however many there are."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal

from dragoman.store import Database
from dragoman.store.jobs import lookup

_Severity = Literal["error", "warning"]

_PAGE = 500
_EXAMPLES = 3
_EXCERPT = 80
# A service of the operator's may make up a new code for every item.
_KINDS = 50


@dataclass(frozen=True, slots=True)
class ProblemExample:
    """A message, and an item that had it. `excerpt` begins its translation, unless it failed."""

    message: str
    index: int
    target: str | None
    excerpt: str | None


@dataclass(slots=True)
class ProblemKind:
    """The errors or the warnings that have one code, with the first few examples that differ."""

    severity: _Severity
    code: str
    count: int
    examples: list[ProblemExample]


@dataclass(slots=True)
class _Tally:
    kinds: dict[tuple[_Severity, str], ProblemKind] = field(default_factory=dict)

    def add(self, severity: _Severity, problem: dict[str, str], result: dict[str, Any]) -> None:
        code, message = problem["code"], problem["message"]
        if (severity, code) not in self.kinds and len(self.kinds) == _KINDS:
            return
        kind = self.kinds.setdefault((severity, code), ProblemKind(severity, code, 0, []))
        kind.count += 1
        excerpt = result["text"][:_EXCERPT] if result.get("text") else None
        shown = [(each.message, each.excerpt) for each in kind.examples]
        if len(shown) < _EXAMPLES and (message, excerpt) not in shown:
            kind.examples.append(ProblemExample(message, result["index"], result["target"], excerpt))


async def summary(database: Database, job: int) -> list[ProblemKind]:
    """The kinds of problem in a job's results so far, errors first."""
    tally = _Tally()
    after: tuple[int, int] | None = 0, -1
    while after:
        after = await database.call(_read_page, job, after, tally)
    return sorted(tally.kinds.values(), key=lambda kind: kind.severity)


def _read_page(database: Database, job: int, after: tuple[int, int], tally: _Tally) -> tuple[int, int] | None:
    """Count the results that follow `after`, and give the place at which to go on."""
    page = lookup.results_after(database, job, after, _PAGE)
    for stored in page:
        # Inside a string, these quotes would be escaped.
        if stored.failed or b'"warnings": []' not in stored.line:
            result = json.loads(stored.line)
            if error := result.get("error"):
                tally.add("error", error, result)
            for warning in result["warnings"]:
                tally.add("warning", warning, result)
    return (page[-1].place, page[-1].slot) if len(page) == _PAGE else None
