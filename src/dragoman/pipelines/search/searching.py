"""From what a caller asks to a page of hits."""

from typing import Any, get_args

from dragoman import languages
from dragoman.errors import InputError
from dragoman.pipelines.search.hits import Hit, KeptKind, KeptLine, KeptTranscript, SearchOptions, seconds_at
from dragoman.store import Database
from dragoman.store.transcripts import search, terms
from dragoman.store.transcripts.lines import SpokenLine
from dragoman.store.transcripts.search import SearchFilter
from dragoman.store.transcripts.sources import KeptSource
from dragoman.text.search.query import SearchQuery
from dragoman.timestamps import rfc3339


def filter_of(options: SearchOptions, *, is_local: bool) -> SearchFilter:
    """A time with no zone is in UTC, unless it `is_local`."""
    given: dict[str, Any] = {name: value for name, value in options.items() if value}
    named = [kind for kind in get_args(KeptKind) if kind in given]
    kinds = {*named, given.get("kind")} - {None}
    if len(kinds) > 1:
        raise InputError("give only one of channel, recording, talk and kind")
    if not kinds <= set(get_args(KeptKind)):
        raise InputError("kind must be channel, recording or talk")
    for name in (*named, "speaker"):
        if not given.get(name, "").isprintable():
            raise InputError(f"{name} must have only printable characters")
    return SearchFilter(
        kind=kinds.pop() if kinds else None,
        name=given[named[0]] if named else None,
        speaker=given.get("speaker"),
        language=languages.normalize(given["language"]) if "language" in given else None,
        since=seconds_at("since", given.get("since"), is_local=is_local),
        until=seconds_at("until", given.get("until"), is_local=is_local),
    )


def page(
    database: Database, tenant: str, words: str, only: SearchFilter, limit: int, after: int | None
) -> tuple[list[Hit], int | None]:
    """Hits, newest first, and what to give as `after` for more. It blocks."""
    found, following = search.find(database, tenant, SearchQuery.parse(words), only, limit, after)
    hits = [
        Hit(**_fields(each.line), kind=each.kind, name=each.name, title=each.title, marks=each.marks)
        for each in found
    ]
    return hits, following


def shown_line(line: SpokenLine) -> KeptLine:
    return KeptLine(**_fields(line))


def shown_source(source: KeptSource) -> KeptTranscript:
    return KeptTranscript(
        kind=source.kind,
        name=source.name,
        title=source.title,
        created=rfc3339(source.created),
        first=rfc3339(source.first),
        last=rfc3339(source.last),
        lines=source.lines,
        size=source.stored,
    )


def _fields(line: SpokenLine) -> dict[str, Any]:
    return {
        "time": rfc3339(line.time),
        "start": round(line.start, 2),
        "end": round(line.end, 2),
        "speaker": line.speaker,
        "language": line.language or terms.UNKNOWN,
        "text": line.text,
        "translations": dict(line.translations),
    }
