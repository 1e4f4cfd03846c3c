"""A talk's lines as its kept transcript has them."""

from collections.abc import Iterator

from dragoman.engines.passages import sole_speaker
from dragoman.pipelines.talks.lines import TalkLine, packed, unpacked
from dragoman.store import Database, talks
from dragoman.store.talks import TRANSCRIPT, PackedLine, StoredTalk
from dragoman.store.transcripts.lines import SpokenLine

# The segments that one transaction takes.
_AT_ONCE = 50


def for_storing(target: str, line: TalkLine) -> PackedLine:
    return PackedLine(target, line.segment, packed(line), _spoken(target, line))


def keep(database: Database, talk: StoredTalk, title: str | None, most: int) -> Iterator[None]:
    """Keep what has been said, in short steps, and all that follows. It may be repeated."""
    last, targets = talks.begin_keeping(database, talk.number, title)
    for first in range(0, last + 1, _AT_ONCE):
        yield
        stored = [
            PackedLine(target, line.segment, b"", _spoken(target, line))
            for target in targets
            for line in _lines(database, talk, target, first)
        ]
        talks.keep_lines(database, talk.number, stored, most)


def _lines(database: Database, talk: StoredTalk, target: str, first: int) -> Iterator[TalkLine]:
    return map(unpacked, talks.lines(database, talk.number, target, first, first + _AT_ONCE - 1, _AT_ONCE))


def _spoken(target: str, line: TalkLine) -> SpokenLine | None:
    event = line.event
    if not event.text:
        return None
    start, language = event.start or 0.0, event.source if target == TRANSCRIPT else target
    speaker = sole_speaker(line.passages())
    return SpokenLine(
        line.epoch + start, start, event.end or start, language, event.text, speaker, {}, line.segment
    )
