"""The kept transcript of a recording's job. It is written in the same transactions as the job's results.

So a job that is done can be searched at once, and may be deleted at once.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, case, func, select

from dragoman.store.database import Database
from dragoman.store.schema import results
from dragoman.store.transcripts import lines, revising, sources
from dragoman.store.transcripts.lines import SpokenLine
from dragoman.text.search.pairing import parts_like

# A result's attachment is a JSON list of its passages, unless it is speech.
_PASSAGES = case((func.substr(results.c.attachment, 1, 2) == b"[[", results.c.attachment))


class _Passage(NamedTuple):
    start: float
    end: float
    text: str
    speaker: str | None


class _Target(NamedTuple):
    result: Mapping[str, Any]
    passages: Sequence[_Passage]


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
    query = select(results.c.place, results.c.line, _PASSAGES).order_by(results.c.place, results.c.slot)
    query = query.where(results.c.job == job.number, results.c.place.in_(places), results.c.failed == 0)
    by_place = defaultdict(list)
    for place, line, attachment in connection.execute(query):
        by_place[place].append(_target(line, attachment))
    made = [line for place, own in by_place.items() for line in lines_of(job.created, place, own)]
    old = lines.at_places(connection, source, places)
    revising.replace(database, connection, source, old, made, most)
    return True


def lines_of(began: float, place: int, targets: Sequence[_Target]) -> list[SpokenLine]:
    """A stretch's lines: one for each passage, or one in all if its targets' passages do not agree."""
    first, timed = targets[0].result, targets[0].passages
    language, original = first["source"], first["transcript"] if first["target"] else first["text"]
    if not original:
        return []
    translated = {each.result["target"]: each for each in targets}
    translated = {code: each for code, each in translated.items() if code not in (None, language)}

    def line(passage: _Passage, text: str, translations: dict[str, str]) -> SpokenLine:
        start, end, _, speaker = passage
        return SpokenLine(began + start, start, end, language, text, speaker, translations, place)

    texts: list[str] | None = [each.text for each in timed]
    if first["target"] and texts:
        texts = parts_like(original, language or "en", texts)
    if texts and all(len(each.passages) == len(timed) for each in targets):
        return [
            line(timed[index], text, {code: each.passages[index].text for code, each in translated.items()})
            for index, text in enumerate(texts)
            if text
        ]
    speakers = {each.speaker for each in timed}
    whole = _Passage(first["start"], first["end"], original, speakers.pop() if len(speakers) == 1 else None)
    return [line(whole, original, {code: each.result["text"] for code, each in translated.items()})]


def _target(line: bytes, attachment: bytes | None) -> _Target:
    """A result has `segments` only if speakers were asked for, but then even if its file is speech."""
    result = json.loads(line)
    passages = [_Passage(*map(each.get, _Passage._fields)) for each in result.get("segments") or ()] or [
        _Passage(round(start, 2), round(end, 2), text, None)
        for start, end, text, *_ in json.loads(attachment or b"[]")
    ]
    return _Target(result, passages)
