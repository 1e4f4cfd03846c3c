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
from dragoman.text import sentences

# A result's attachment is a JSON list of its passages, unless it is speech.
_PASSAGES = case((func.substr(results.c.attachment, 1, 2) == b"[[", results.c.attachment))


class _Passage(NamedTuple):
    start: float
    end: float
    text: str
    speaker: str | None


def begin(database: Database, connection: Connection, job: Row[Any], title: str | None = None) -> None:
    source = sources.ensure(database, connection, job.tenant, "recording", job.id, job.task["file"])
    if title:
        sources.retitle(connection, source, title)


def update(
    database: Database, connection: Connection, job: Row[Any], places: Iterable[int], most: int | None
) -> bool:
    """Bring some items of a locked job up to date in its transcript. Says whether it has one."""
    if job.task.get("kind") != "recording":
        return False
    if not (source := sources.locked(connection, job.tenant, "recording", job.id)):
        return False
    places = set(places)
    query = select(results.c.place, results.c.line, _PASSAGES).order_by(results.c.place, results.c.slot)
    query = query.where(results.c.job == job.number, results.c.place.in_(places), results.c.failed == 0)
    by_place = defaultdict(list)
    for place, line, attachment in connection.execute(query):
        by_place[place].append((json.loads(line), _passages(attachment)))
    made = [line for place, own in by_place.items() for line in lines_of(job.created, place, own)]
    old = lines.at_places(connection, source, places)
    revising.replace(database, connection, source, old, made, most)
    return True


def lines_of(
    began: float, place: int, targets: Sequence[tuple[Mapping[str, Any], Sequence[_Passage]]]
) -> list[SpokenLine]:
    """A stretch's lines, from its result and passages in each target.

    There is one for each sentence if the original and every translation have as many, and else one in all.
    """
    first, timed = targets[0][0], max((passages for _, passages in targets), key=len)
    language, original = first["source"], first["transcript"] if first["target"] else first["text"]
    translated = [
        (result, passages) for result, passages in targets if result["target"] not in (None, language)
    ]
    if all(len(passages) == len(timed) for _, passages in translated):
        as_heard = [each.text for result, own in targets if result["target"] is None for each in own]
        texts = as_heard or sentences.split(original or "", language or "en").sentences
        if len(texts) == len(timed):
            return [
                SpokenLine(
                    began + each.start,
                    each.start,
                    each.end,
                    language,
                    text,
                    each.speaker,
                    {result["target"]: passages[index].text for result, passages in translated},
                    place,
                )
                for index, (each, text) in enumerate(zip(timed, texts, strict=True))
                if text
            ]
    if not original:
        return []
    speakers = {each.speaker for each in timed}
    speaker = speakers.pop() if len(speakers) == 1 else None
    translations = {result["target"]: result["text"] for result, _ in translated}
    start, end = first["start"], first["end"]
    return [SpokenLine(began + start, start, end, language, original, speaker, translations, place)]


def _passages(attachment: bytes | None) -> list[_Passage]:
    return [
        _Passage(round(start, 2), round(end, 2), text, rest[0] if rest else None)
        for start, end, text, _, *rest in json.loads(attachment or b"[]")
    ]
