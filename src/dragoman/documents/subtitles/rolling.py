"""Captions that show a line more than once, as YouTube's automatic ones and live ones do.

A line comes in at the bottom, perhaps word by word, and the next cues repeat it as it rolls up.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from dragoman.documents.subtitles.cue_text import CueTurn
from dragoman.documents.subtitles.cues import LONGEST_PAUSE, Cue

# A screen holds no more lines than this that could be repeated.
_MOST_LINES = 15
# In seconds. Nobody says a line again in so short a cue.
_FLASH = 0.1


@dataclass(frozen=True, slots=True)
class Roll:
    """Whether a cue `repeats` some of the one before, and whether its lines move `singly`."""

    repeats: bool = False
    singly: bool = False


def rolls(cues: Sequence[Cue], bodies: Sequence[str], lines: Sequence[Sequence[str]]) -> Iterator[Roll]:
    """How each cue rolls, given its text as it is written and the words of each of its lines."""

    def is_linked(index: int) -> bool:
        before, cue = cues[index - 1], cues[index]
        is_next = before.start <= cue.start <= before.end + LONGEST_PAUSE and before.voice == cue.voice
        return is_next and _overlap(lines[index - 1], lines[index]) > 0

    def is_redrawn(index: int) -> bool:
        """Whether a cue with the words of the last only shows them anew, and they are not said again."""
        cue = cues[index]
        is_restyled = bodies[index].strip() != bodies[index - 1].strip()
        return is_restyled or cue.end - cue.start < _FLASH or cue.start == cues[index - 1].start

    starts = [index for index in range(len(cues)) if not (index and is_linked(index))]
    for start, stop in pairwise([*starts, len(cues)]):
        screens = [screen for screen, _ in groupby(lines[start:stop])]
        # "Where is / John?" and then "John?" is an answer.
        is_answer = stop - start == 2 and len(screens[-1]) == _overlap(screens[0], screens[-1]) < len(
            screens[0]
        )
        singly = len(screens) > 1 and not (is_answer and cues[stop - 1].end - cues[stop - 1].start >= _FLASH)
        yield Roll(singly=singly)
        for index in range(start + 1, stop):
            yield Roll(singly or (len(screens) == 1 and is_redrawn(index)), singly)


def link(before: Sequence[CueTurn], after: Sequence[CueTurn]) -> None:
    """Point each turn of a cue that repeats one of the cue before at the turn that first said it."""
    old, new = ([turn for turn in turns if turn.text] for turns in (before, after))
    count = _overlap([turn.text for turn in old], [turn.text for turn in new])
    for earlier, turn in zip(old[len(old) - count :], new, strict=False):
        original = earlier.original or earlier
        if turn.speaker and original.speaker and turn.speaker != original.speaker:
            continue
        if turn.text == original.text:
            turn.original = original
        else:
            original.is_draft = True


def _overlap(old: Sequence[str], new: Sequence[str]) -> int:
    """How many of a cue's last lines the next begins with. The last of them may have grown."""
    for count in range(min(len(old), len(new), _MOST_LINES), 0, -1):
        if old[-count:-1] == new[: count - 1] and _is_start(old[-1], new[count - 1]):
            return count
    return 0


def _is_start(part: str, line: str) -> bool:
    if not line.startswith(part):
        return False
    rest = line[len(part) :]
    # A letter that has a case would go on with the same word.
    return not rest or (part[-1].isalnum() and rest[0].lower() == rest[0].upper())
