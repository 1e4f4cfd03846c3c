"""Adding lines to a source, and reading them."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, Select, func, select, update

from dragoman.errors import NotFound
from dragoman.languages import base
from dragoman.store import storage
from dragoman.store.backend import upsert
from dragoman.store.database import Database
from dragoman.store.schema import kept_lines, kept_sources
from dragoman.store.transcripts import numbering, terms
from dragoman.store.transcripts.sources import KeptSource

# The bytes that a line is charged besides its texts and its terms.
_OVERHEAD = 100
# Of each text. No speech is so long, but a correction might be, and is indexed while other writers wait.
_LONGEST = 5000


@dataclass(frozen=True, slots=True)
class SpokenLine:
    """`time` is by the clock, to a millisecond. `start` and `end` are seconds into the source.

    `translations` are by locale. `place` is the job's item or the talk's segment that the line came from.
    """

    time: float
    start: float
    end: float
    language: str | None
    text: str
    speaker: str | None = None
    translations: Mapping[str, str] = field(default_factory=dict)
    place: int | None = None

    def versions(self) -> list[tuple[str, str]]:
        """Each language with its text, the original first."""
        original = self.language or terms.UNKNOWN
        return [(original, self.text), *(each for each in self.translations.items() if each[0] != original)]


class LineRow(NamedTuple):
    number: int
    source: int
    place: int | None
    start: float
    stop: float
    speaker: str | None
    language: str | None
    text: str
    translations: str | None
    terms: str
    size: int


COLUMNS = kept_lines.c["number", "place", "start", "stop", "speaker", "language", "text", "translations"]


def append(
    database: Database,
    connection: Connection,
    source: KeptSource,
    given: Sequence[SpokenLine],
    most: int | None,
) -> None:
    """Add lines, in any order of time, within the caller's transaction. The tenant may store `most` bytes.

    With None for `most`, the lines are charged but never refused.
    A line takes about 0.1 ms to index, so give a few hundred at most.
    """
    if not given:
        return
    own = (kept_sources.c.number == source.number) & kept_sources.c.name.is_not(None)
    span = connection.execute(select(*kept_sources.c["first", "last"]).where(own).with_for_update()).first()
    if span is None:
        raise NotFound(f"this {source.kind} is no longer kept")
    needed = {base(language) for line in given for language, _ in line.versions()}
    scopes = terms.scopes(connection, source.tenant, {terms.LABELS, *needed})
    with_periods = connection.dialect.name == "postgresql"
    rows = [row_of(line, source, scopes, with_periods=with_periods) for line in given]
    _insert(connection, rows)
    size = sum(row.size for row in rows)
    times = [numbering.time_of(row.number) for row in rows] + [time for time in span if time is not None]
    counts = {"lines": kept_sources.c.lines + len(rows), "stored": kept_sources.c.stored + size}
    connection.execute(update(kept_sources).where(own).values(first=min(times), last=max(times), **counts))
    if most is None:
        storage.add(connection, source.tenant, size)
    else:
        storage.charge(database, connection, source.tenant, size, most)


def between(
    database: Database,
    source: KeptSource,
    since: float | None = None,
    until: float | None = None,
    *,
    limit: int,
    latest: bool = False,
) -> list[SpokenLine]:
    """The first lines from `since` to before `until`, or the `latest` of them. The oldest comes first."""
    order = kept_lines.c.number.desc() if latest else kept_lines.c.number
    rows = database.rows(_between(source, since, until).order_by(order).limit(limit))
    return [line_of(row) for row in (reversed(rows) if latest else rows)]


def page(
    database: Database,
    source: KeptSource,
    since: float | None,
    until: float | None,
    after: int | None,
    limit: int,
) -> tuple[list[SpokenLine], int | None]:
    """As `between`, with what to give as `after` for more."""
    query = _between(source, since, until).where(kept_lines.c.number > (after or -1))
    rows = database.rows(query.order_by(kept_lines.c.number).limit(limit + 1))
    return list(map(line_of, rows[:limit])), rows[limit - 1].number if rows[limit:] else None


def at_places(connection: Connection, source: KeptSource, places: Collection[int]) -> list[SpokenLine]:
    query = select(*COLUMNS).where(kept_lines.c.source == source.number, kept_lines.c.place.in_(places))
    return [line_of(row) for row in sorted(connection.execute(query), key=lambda row: row.number)]


def line_of(row: Row[Any]) -> SpokenLine:
    time, translations = numbering.time_of(row.number), json.loads(row.translations or "{}")
    return SpokenLine(time, row.start, row.stop, row.language, row.text, row.speaker, translations, row.place)


def row_of(line: SpokenLine, source: KeptSource, scopes: Mapping[str, int], *, with_periods: bool) -> LineRow:
    """Only PostgreSQL needs the terms for a line's periods; `candidates.py` says why."""
    number = numbering.proposed(line.time, source.name)
    found = [terms.label(scopes, "source", source.number), terms.label(scopes, "kind", source.kind)]
    if line.speaker:
        found.append(terms.label(scopes, "speaker", line.speaker))
    for language, text in line.versions():
        found += terms.of_text(_storable(text), base(language), scopes[base(language)])
    indexed, text = " ".join(dict.fromkeys(found)), _storable(line.text)
    translations = json.dumps(
        {code: _storable(own) for code, own in line.translations.items()}, ensure_ascii=False
    )
    # A term is stored twice: here, and in the index.
    size = _OVERHEAD + len(text.encode()) + len(translations.encode()) + 2 * len(indexed)
    if with_periods:
        indexed += "".join(f" {terms.period(scopes, bits, number)}" for bits in numbering.PERIODS)
    said = line.speaker, line.language, text, translations if line.translations else None
    return LineRow(number, source.number, line.place, line.start, line.end, *said, indexed, size)


def _between(source: KeptSource, since: float | None, until: float | None) -> Select[*tuple[Any, ...]]:
    query = select(*COLUMNS).where(kept_lines.c.source == source.number)
    if since is not None:
        query = query.where(kept_lines.c.number >= numbering.first_at(since))
    if until is not None:
        query = query.where(kept_lines.c.number < numbering.first_at(until))
    return query


def _insert(connection: Connection, rows: Sequence[LineRow]) -> None:
    """A row whose number is taken, by any tenant's line, tries the one after the last of that millisecond.

    Trying each in turn would be slow for subtitles that give thousands of lines the same time.
    """
    adding = upsert(connection, kept_lines).on_conflict_do_nothing().returning(kept_lines.c.number)
    while rows:
        first = {row.number: row for row in reversed(rows)}
        added = set(connection.scalars(adding, [first[number]._asdict() for number in sorted(first)]))
        left = [row for row in rows if row.number not in added or first[row.number] is not row]
        following = {number: _last_taken(connection, number) + 1 for number in {row.number for row in left}}
        rows = [row._replace(number=following[row.number]) for row in left]


def _last_taken(connection: Connection, number: int) -> int:
    later = kept_lines.c.number.between(number, numbering.last_beside(number))
    return connection.scalar(select(func.max(kept_lines.c.number)).where(later)) or number


def _storable(text: str) -> str:
    """PostgreSQL takes no null character, and UTF-8 no lone surrogate."""
    return text[:_LONGEST].replace("\0", " ").encode(errors="replace").decode()
