"""Keeping sound at the time a player would play it, whatever is missing in between."""

from dataclasses import dataclass

from dragoman.errors import Problem
from dragoman.timestamps import duration

#: A longer jump ahead, in seconds, is a change of clock rather than a pause.
LONGEST_GAP = 3600.0
# Recorders' timestamps wobble. The sound may lag them by this much before silence is put in.
_JITTER = 0.1
# Timestamps that go back further than this have started over, as they do where files were joined.
_RESTART = 1.0


@dataclass(slots=True)
class _Losses:
    """A tally of lost sound, so that a thousand faults make one warning."""

    count: int = 0
    seconds: float = 0.0
    first: float = 0.0

    def add(self, position: float, seconds: float) -> None:
        if not self.count:
            self.first = position
        self.count += 1
        self.seconds += seconds

    def __str__(self) -> str:
        where = duration(int(self.first))
        if self.count > 1:
            where += " and once more" if self.count == 2 else f" and in {self.count - 1} more places"
        return f"at {where}; {self.seconds:.2f} s is treated as silence"


class Timeline:
    """Says how much silence belongs before each stretch of sound. Sound is never dropped to catch up."""

    def __init__(self, origin: float, longest_gap: float = LONGEST_GAP) -> None:
        """`origin` is the timestamp at which playing starts."""
        self.position = 0.0
        self.heard = False
        self.cut_short = False
        self._origin, self._longest_gap = origin, longest_gap
        self._damage, self._gaps = _Losses(), _Losses()

    def place(self, seconds: float, timestamp: float | None, lost: float = 0.0) -> float:
        """Add `seconds` of sound that follows about `lost` seconds of damage. Return the silence between."""
        gap = self._gap_before(timestamp)
        silence = 0.0
        if lost:
            silence = min(lost, LONGEST_GAP) if gap is None else max(gap, 0.0)
            self._damage.add(self.position, silence)
        elif gap is not None and gap >= _JITTER:
            silence = gap
            if self.heard:  # Starting after the picture is no fault.
                self._gaps.add(self.position, gap)
        self.position += silence + seconds
        self.heard = True
        return silence

    def warnings(self, name: str) -> list[Problem]:
        problems = []
        if self._damage.count:
            problems.append(Problem("audio_damaged", f"{name} is damaged {self._damage}"))
        if self._gaps.count:
            problems.append(Problem("audio_gap", f"{name} has a gap in its sound {self._gaps}"))
        if self.cut_short:
            message = f"{name} is cut short: its sound breaks off at {duration(int(self.position))}"
            problems.append(Problem("audio_cut_short", message))
        return problems

    def _gap_before(self, timestamp: float | None) -> float | None:
        """How far `timestamp` is ahead of the sound so far; None if it is not to be believed."""
        if timestamp is None:
            return None
        gap = timestamp - self._origin - self.position
        if -_RESTART < gap < (self._longest_gap if self.heard else LONGEST_GAP):
            return gap
        self._origin += gap
        return None
