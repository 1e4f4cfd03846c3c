"""A cue of any format: when it is shown, and where its text lies in the file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import regex

# Makes the error for a cause and a line.
Refusal = Callable[[str, int], Exception]

#: In seconds. A cue that comes later than this after another has nothing to do with it.
LONGEST_PAUSE = 1.5

_TIME = regex.compile(r"(?:(\d{1,6}): ?)?(\d{1,3}): ?(\d{1,2})(?:[,.:] ?(\d{1,9}))?")


@dataclass(frozen=True, slots=True)
class Cue:
    """A cue's times, and the `span` of its text in the file. Cues of one `voice` may share a sentence.

    `speaker` is a name that the format keeps beside the text.
    """

    start: float
    end: float
    span: tuple[int, int]
    voice: Sequence[str] = ()
    speaker: str = ""


def seconds(time: str) -> float | None:
    if not (found := _TIME.fullmatch(time.strip())):
        return None
    hours, minutes, whole, fraction = found.groups("0")
    return 3600 * int(hours) + 60 * int(minutes) + float(f"{whole}.{fraction}")
