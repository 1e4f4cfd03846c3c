"""Which turns are translated together, because a sentence runs from one into the next."""

from collections.abc import Iterator, Sequence

import regex

from dragoman.documents.subtitles.cue_text import CueTurn
from dragoman.documents.subtitles.cues import LONGEST_PAUSE, Cue
from dragoman.documents.subtitles.rolling import Roll

# In seconds. Cues that overlap by more are shown together, and are seldom parts of one sentence.
_LONGEST_OVERLAP = 0.2
# In characters. Automatic captions may have no full stop from one end of a film to the other.
_LONGEST_SENTENCE, _LONGEST_UNIT = 300, 3000

_CLOSERS = r"[\p{Pf}\p{Pi}\"' 」』]*+"
_STOP = r"(?<!\b(?:Mrs?|Ms|Dra?|Prof|St|Sra?|Hr|Fr|Mme))\p{Sentence_Terminal}"
_FINISHED = regex.compile(rf"(?r)(?:{_STOP}|[…♪♫#\])）—–]|--){_CLOSERS}")
_LAST_STOP = regex.compile(rf"(?r){_STOP}(?!\d)")
_TRAILS_OFF = regex.compile(r"(?r)\.\.\.|…")
_GOES_ON = regex.compile(r"\.\.\.|…|\p{Ll}")
_ITALIC = regex.compile(r"(?i)<i[.>]|\\i1")
_FULL_STOP = regex.compile(r"(?V1)(?<!\.)[\p{Sentence_Terminal}--[?!？！؟]](?![.\d])")
_COMMA = regex.compile(r"(?r)[,，、،]")
# English words that no sentence ends with, and words that have a capital only where one begins.
_DANGLING = regex.compile(r"(?r)\b(?:an?|and|at|but|for|from|in|into|my|of|or|our|the|their|to|with|your)")
_OPENER = regex.compile(
    r"(?:And|But|Did|Do|He|How|If|In|It|No|Oh|Okay|She|So|That|The|Then|There|They|This|We|Well|What|When|Where"
    r"|Who|Why|Yeah|Yes|You)\b"
)


def groups(
    cues: Sequence[Cue], turns: Sequence[Sequence[CueTurn]], rolls: Sequence[Roll]
) -> Iterator[list[CueTurn]]:
    """The turns of each unit. One that only repeats another is in none, and a draft is a unit by itself."""
    texts = [turn.text for own in turns for turn in own if turn.text and not turn.original]
    has_stops = 10 * sum(_FULL_STOP.search(text) is not None for text in texts) >= len(texts)
    group: list[CueTurn] = []
    last, sentence, length = cues[0], 0, 0
    for cue, own, roll in zip(cues, turns, rolls, strict=True):
        for turn in (turn for turn in own if turn.text):
            if turn.original or turn.is_draft:
                yield from [] if turn.original else [[turn]]
                last = cue if roll.repeats or _follows(last, cue, turn) else last
                continue
            follows = roll.singly if cue is last else _follows(last, cue, turn)
            room = sentence < _LONGEST_SENTENCE and length < _LONGEST_UNIT
            if group and not (follows and room and _continues(group, turn, has_stops or roll.singly)):
                yield group
                group, sentence, length = [], 0, 0
            group.append(turn)
            stop = _LAST_STOP.search(turn.text)
            sentence = len(turn.text) - stop.end() if stop else sentence + len(turn.text)
            last, length = cue, length + len(turn.text)
    if group:
        yield group


def _follows(before: Cue, cue: Cue, turn: CueTurn) -> bool:
    if cue.voice != before.voice or not before.start <= cue.start <= before.end + LONGEST_PAUSE:
        return False
    # In YouTube's SubRip files, each line stays while the next is spoken.
    is_staggered = before.start < cue.start and before.end < cue.end and turn.text[0].islower()
    return is_staggered or cue.start >= before.end - _LONGEST_OVERLAP


def _continues(group: Sequence[CueTurn], turn: CueTurn, stops_are_shown: bool) -> bool:
    """Whether a turn goes on with the group's sentence. Unless `stops_are_shown`, any may be its last."""
    before = group[-1]
    if not _has_same_speaker(group, turn) or turn.text[0] in "[(（♪♫#":
        return False
    goes_on = _GOES_ON.match(turn.text) is not None
    if _TRAILS_OFF.match(before.text):
        return goes_on
    if _FINISHED.match(before.text):
        return False
    if goes_on:
        return True
    # A voice from off the screen is set in italics, and a sign in capitals.
    italic = [_ITALIC.search(each.head) is not None for each in (before, turn)]
    if italic[0] != italic[1] or (before.text.isupper() and not turn.text.isupper()):
        return False
    if _COMMA.match(before.text) or _DANGLING.match(before.text):
        return True
    if _OPENER.match(turn.text):
        return False
    # Where no sentence begins with a capital, one that comes is a name's.
    return group[0].text[0].islower() or (stops_are_shown and not before.is_reply)


def _has_same_speaker(group: Sequence[CueTurn], turn: CueTurn) -> bool:
    if turn.speaker:
        return turn.speaker == group[0].speaker and not turn.has_dash and turn.style == group[-1].style
    return not (turn.has_dash or turn.may_be_named) and turn.style == group[-1].style
