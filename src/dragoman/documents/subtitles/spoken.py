"""What subtitles say aloud: whole sentences with their times and speakers, and no tags or noises."""

from collections.abc import Iterator, Sequence

import regex

from dragoman.documents import xml
from dragoman.documents.document import Document
from dragoman.documents.subtitles import grouping
from dragoman.documents.subtitles.conversion import cues_in
from dragoman.documents.subtitles.cue_text import CueTurn
from dragoman.documents.subtitles.cues import Cue
from dragoman.documents.subtitles.translation import turns_of
from dragoman.flow.meta import Passage
from dragoman.text.scripts import glue

# Sounds are described in square brackets, or at the start in round ones or between stars.
_SOUND = regex.compile(r"\[[^\[\]]*+\]|^\s*+(?:\([^()]*+\)|\*\s[^*]*+\*)|\u2060")
# Songs are not dubbed. Teletext has no notes, and writes # for them.
_SONG = regex.compile(r"(?:[♪♫]|^\s*+#\s).*+")
_CLOSED_SONG = regex.compile(r"^([^♪♫]*+)[♪♫].*[♪♫]")
# The last note ends its line, so what follows is said and not sung.
_ENDS_A_LINE = regex.compile(r"[♪♫](?:<[^<>♪♫]*+>|\{[^{}♪♫]*+\}|[ \t])*+(?:[\r\n]|\\N)[^♪♫]*+$")


def passages(document: Document, format: str) -> list[Passage]:  # noqa: A002
    """In the order of time. A passage's `words` are its cues' texts. A name holds until the next is given."""
    text = xml.decoded(document) if format == "ttml" else document.text()
    text, cues, syntax = cues_in(text, format, document.refusal, document.check_depth)
    if not cues:
        raise document.refusal("it has no cue, so it is not a subtitle file of the kind that it seems")
    turns, rolls = turns_of(document, text, cues, syntax)
    timed = {turn: when for cue, own in zip(cues, turns, strict=True) for turn, when in _timed(cue, own)}
    found, speaker = [], None
    for group in grouping.groups(cues, turns, rolls):
        named = syntax.read(group[0].speaker) or timed[group[0]].speaker or ""
        speaker = named.strip(":： []()") or speaker
        words: list[tuple[float, float, str]] = []
        for cue in (timed[turn] for turn in group if not turn.is_draft):
            if cue.text:
                words.append((cue.start, cue.end, (glue(words[-1][2], cue.text) if words else "") + cue.text))
        if any(map(str.isalnum, whole := "".join(word for *_, word in words))):
            found.append(Passage(words[0][0], max(end for _, end, _ in words), whole, words, speaker))
    return sorted(found, key=lambda passage: passage.start)


def _timed(cue: Cue, turns: Sequence[CueTurn]) -> Iterator[tuple[CueTurn, Passage]]:
    """Those who speak in one cue share its time by the lengths of their words."""
    new = [turn for turn in turns if turn.text and not turn.original]
    start, pace = cue.start, max(cue.end - cue.start, 0) / max(sum(len(turn.text) for turn in new), 1)
    for turn in new:
        end = start + pace * len(turn.text)
        yield turn, Passage(start, end, _said(turn), speaker=cue.speaker)
        start = end


def _said(turn: CueTurn) -> str:
    text = _CLOSED_SONG.sub(r"\1", turn.text) if _ENDS_A_LINE.search(turn.source) else turn.text
    return " ".join(_SONG.sub("", _SOUND.sub("", text)).split())
