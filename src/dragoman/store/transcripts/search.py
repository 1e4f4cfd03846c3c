"""Searching a tenant's kept lines. The index offers candidates, and the query itself judges each.

That is why both databases give the same answers.
"""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, select

from dragoman.errors import NotFound
from dragoman.languages import base
from dragoman.store.database import Database
from dragoman.store.schema import kept_lines, kept_sources
from dragoman.store.transcripts import candidates, lines, numbering, terms
from dragoman.store.transcripts.lines import SpokenLine
from dragoman.store.transcripts.sources import SourceKind
from dragoman.text.search.query import SearchQuery

PATIENCE = 1.0
"""After this many seconds a search gives what it has, and says where to go on."""

# The candidates that are read at a time.
_CHUNK = 64
_ROWS = (
    select(*lines.COLUMNS, *kept_sources.c["tenant", "kind", "name", "title"])
    .join_from(kept_lines, kept_sources, kept_sources.c.number == kept_lines.c.source)
    .where(kept_lines.c.number.in_(bindparam("numbers", expanding=True)))
)


@dataclass(frozen=True, slots=True, kw_only=True)
class SearchFilter:
    """`name` needs a `kind`. `language` is the one that the words must be found in. `until` is left out."""

    kind: SourceKind | None = None
    name: str | None = None
    speaker: str | None = None
    language: str | None = None
    since: float | None = None
    until: float | None = None


class FoundLine(NamedTuple):
    """A line with its source. `marks` are the matching words of each language that has them all."""

    number: int
    kind: SourceKind
    name: str
    title: str | None
    line: SpokenLine
    marks: dict[str, list[tuple[int, int]]]


def find(
    database: Database,
    tenant: str,
    query: SearchQuery,
    only: SearchFilter,
    limit: int,
    after: int | None = None,
    patience: float = PATIENCE,
) -> tuple[list[FoundLine], int | None]:
    """Lines, newest first, and what to give as `after` for more. There may be more after a short page."""
    deadline, found = time.monotonic() + patience, list[FoundLine]()
    with database.reading() as connection:
        scopes = terms.scopes(connection, tenant)
        source, low, high = _extent(connection, tenant, only)
        high = high if after is None else min(high, after - 1)
        if high < low or not (wanted := _wanted(query, only, scopes, source)).readings:
            return [], None
        with closing(candidates.batches(connection, scopes, wanted, low, high)) as batches:
            for numbers, reached in _in_chunks(batches):
                for each in _matching(connection, numbers, tenant, query, only):
                    if len(found) == limit:
                        return found, found[-1].number
                    found.append(each)
                if numbers and reached > low and time.monotonic() > deadline:
                    return found, reached
    return found, None


def _extent(connection: Connection, tenant: str, only: SearchFilter) -> tuple[int, int, int]:
    """The number of the source that is named, if any, and the lowest and highest numbers to look at."""
    columns = kept_sources.c
    query = select(func.min(columns.number), func.min(columns.first), func.max(columns.last))
    query = query.where(columns.tenant == tenant)
    if only.kind:
        query = query.where(columns.kind == only.kind)
    if only.name is not None:
        query = query.where(columns.name == only.name)
    source, first, last = connection.execute(query).one()
    if source is None and only.name is not None:
        raise NotFound(f"nothing is kept of a {only.kind} by that name")
    if first is None or last is None:
        return 0, 0, -1
    # Lines at one moment may have been numbered a little later.
    until = last + 1 if only.until is None else min(last + 1, only.until)
    return source, numbering.first_at(max(first, only.since or 0)), numbering.first_at(until) - 1


def _wanted(
    query: SearchQuery, only: SearchFilter, scopes: Mapping[str, int], source: int
) -> candidates.IndexQuery:
    """The query's language is unknown, so it is read in each that the tenant has."""
    readings = [
        [some for phrase in query.stemmed(language) for some in terms.of_phrase(phrase, scope)]
        for language, scope in scopes.items()
        if language != terms.LABELS and _is_asked(language, only)
    ]
    labels: dict[str, object] = {"kind": only.kind} if only.name is None else {"source": source}
    labels["speaker"] = only.speaker
    return candidates.IndexQuery(
        readings, [terms.label(scopes, name, value) for name, value in labels.items() if value and readings]
    )


def _in_chunks(batches: Iterator[candidates.Batch]) -> Iterator[candidates.Batch]:
    for numbers, reached in batches:
        while len(numbers) > _CHUNK:
            yield numbers[:_CHUNK], numbers[_CHUNK - 1]
            numbers = numbers[_CHUNK:]
        yield numbers, reached


def _matching(
    connection: Connection, numbers: Sequence[int], tenant: str, query: SearchQuery, only: SearchFilter
) -> Iterator[FoundLine]:
    rows = connection.execute(_ROWS, {"numbers": numbers}).all() if numbers else []
    for row in sorted(rows, key=lambda row: -row.number):
        asked = ((only.kind, row.kind), (only.name, row.name), (only.speaker, row.speaker))
        if row.tenant != tenant or row.name is None or any(want not in (None, has) for want, has in asked):
            continue
        line = lines.line_of(row)
        versions = ((language, text) for language, text in line.versions() if _is_asked(language, only))
        if marks := {language: own for language, text in versions if (own := query.marks(text, language))}:
            yield FoundLine(row.number, row.kind, row.name, row.title, line, marks)


def _is_asked(language: str, only: SearchFilter) -> bool:
    return only.language is None or base(language) == base(only.language)
