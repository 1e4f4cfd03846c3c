"""The kept transcript of a recording's job. It is written in the same transactions as the job's results.

So a job that is done can be searched at once, and may be deleted at once.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, case, func, select

from dragoman.store.database import Database
from dragoman.store.schema import results
from dragoman.store.transcripts import lines, revising, sources
from dragoman.store.transcripts.lines import SpokenLine
from dragoman.text.sentences import separator

# A result's attachment is a JSON list of its passages, unless it is speech.
_PASSAGES = case((func.substr(results.c.attachment, 1, 2) == b"[[", results.c.attachment))


class _Passage(NamedTuple):
    start: float
    end: float
    text: str
    speaker: str | None


class _Result(NamedTuple):
    """A stretch in one target: the passages that were `heard`, and those `written` in the target."""

    source: str | None
    target: str | None
    heard: Sequence[_Passage]
    written: Sequence[_Passage]


def begin(database: Database, connection: Connection, job: Row[Any], title: str | None = None) -> None:
    source = sources.ensure(database, connection, job.tenant, "recording", job.id, job.task["file"])
    if title:
        sources.retitle(connection, source, title)


def update(
    database: Database, connection: Connection, job: Row[Any], places: Iterable[int], most: int | None
) -> bool:
    """Bring some items of a locked job up to date in its transcript. Says whether it has one."""
    if job.task.get("kind") not in ("recording", "dub"):
        return False
    if not (source := sources.locked(connection, job.tenant, "recording", job.id)):
        return False
    places = set(places)
    query = select(results.c.place, results.c.line, results.c.heard, _PASSAGES)
    query = query.order_by(results.c.place, results.c.slot)
    query = query.where(results.c.job == job.number, results.c.place.in_(places), results.c.failed == 0)
    by_place = defaultdict(list)
    for place, line, heard, attachment in connection.execute(query):
        by_place[place].append(read_result(line, heard, attachment))
    made = [line for place, own in by_place.items() for line in lines_of(job.created, place, own)]
    old = lines.at_places(connection, source, places)
    revising.replace(database, connection, source, old, made, most)
    return True


def read_result(line: bytes, heard: bytes | None, attachment: bytes | None) -> _Result:
    """Without passages, a text is one. Release 0.1.0 stored none of what was heard, or of speech."""
    fields = json.loads(line)
    written = [_Passage(*map(each.get, _Passage._fields)) for each in fields.get("segments") or ()]
    written = written or _passages_in(attachment)

    def whole(name: str) -> list[_Passage]:
        text = fields.get(name)
        return [_Passage(fields["start"], fields["end"], text, _sole_speaker(written))] if text else []

    written = written or whole("text")
    originals = (_passages_in(heard) or whole("transcript")) if fields["target"] else written
    return _Result(fields["source"], fields["target"], originals, written)


def lines_of(began: float, place: int, stretch: Sequence[_Result]) -> list[SpokenLine]:
    """A line for each passage that was heard. Those that one translated passage spans are one line."""
    if not (first := next((each for each in stretch if each.heard), None)):
        return []
    language, heard = first.source, first.heard
    placed = {
        each.target: [(_spanned(passage, heard), passage) for passage in each.written]
        for each in stretch
        if each.target and each.target != language
    }
    joined = {index for own in placed.values() for span, _ in own for index in span[1:]}
    starts = [index for index in range(len(heard)) if index not in joined]
    made = []
    for low, high in pairwise([*starts, len(heard)]):
        translations = {
            target: text
            for target, own in placed.items()
            if (text := _text_of((passage for span, passage in own if low <= span.start < high), target))
        }
        said = heard[low:high]
        start, end, speaker = said[0].start, said[-1].end, _sole_speaker(said)
        if text := _text_of(said, language):
            made.append(SpokenLine(began + start, start, end, language, text, speaker, translations, place))
    return made


def _spanned(passage: _Passage, heard: Sequence[_Passage]) -> range:
    """The indices of the heard passages that a translated one stands for, by their times."""
    same = [
        index for index, each in enumerate(heard) if (each.start, each.end) == (passage.start, passage.end)
    ]
    middles = [(each.start + each.end) / 2 for each in heard]
    within = [index for index, middle in enumerate(middles) if passage.start <= middle <= passage.end]
    nearest = min(
        range(len(heard)), key=lambda index: abs(middles[index] - (passage.start + passage.end) / 2)
    )
    found = same or within or [nearest]
    return range(found[0], found[-1] + 1)


def _passages_in(stored: bytes | None) -> list[_Passage]:
    """Release 0.1.0 stored no speaker."""
    return [
        _Passage(round(start, 2), round(end, 2), text, speaker[0] if speaker else None)
        for start, end, text, _, *speaker in json.loads(stored or b"[]")
    ]


def _sole_speaker(passages: Iterable[_Passage]) -> str | None:
    speakers = {each.speaker for each in passages}
    return speakers.pop() if len(speakers) == 1 else None


def _text_of(passages: Iterable[_Passage], language: str | None) -> str:
    return separator(language or "en").join(each.text for each in passages if each.text)
