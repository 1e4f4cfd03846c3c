"""Replacing the lines of a job's items or a talk's segments, when they gain a translation or a correction."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from sqlalchemy import Connection

from dragoman.store.database import Database
from dragoman.store.transcripts import deletion, lines
from dragoman.store.transcripts.lines import SpokenLine
from dragoman.store.transcripts.sources import KeptSource


def replace(
    database: Database,
    connection: Connection,
    source: KeptSource,
    old: Sequence[SpokenLine],
    new: Sequence[SpokenLine],
    most: int | None,
) -> None:
    """Put `new` lines in their places, which had the `old` ones. A place that says the same is left alone."""
    before, after = _texts(old), _texts(new)
    changed = {place for place, texts in after.items() if texts != before.get(place)}
    if stale := [place for place in changed if place is not None and place in before]:
        only_adds = all(set(before[place]) <= set(after[place]) for place in stale)
        deletion.remove_places(database, connection, source, stale, urgent=not only_adds)
    lines.append(database, connection, source, [line for line in new if line.place in changed], most)


def _texts(given: Iterable[SpokenLine]) -> dict[int | None, list[tuple[str, str]]]:
    texts: dict[int | None, list[tuple[str, str]]] = defaultdict(list)
    for line in given:
        texts[line.place] += line.versions()
    return texts
