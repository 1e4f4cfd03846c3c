"""Keeping a live voice up with its speaker. All times are on the speaker's clock."""

import asyncio

from dragoman.audio.tempo import hastened
from dragoman.flow import Audio, Message

# Any faster is hard to follow.
FASTEST = 1.35
# The seconds of unplayed speech from which a voice hurries, and at which it is at its fastest.
_CALM, _URGENT = 0.5, 3.5
# It slows down again over so many seconds of rest. It always rests while a long sentence is being spoken, and
# would else be at its slowest for just that one.
_RELAXING = 20.0


class Playback:
    """One voice, for a listener who plays each sound as soon as the last has ended."""

    def __init__(self) -> None:
        self._until = 0.0
        self._segment, self._speed, self._before = -1, 1.0, 0.0

    def speed(self, segment: int, end: float, seconds: float) -> float:
        """The tempo for so many seconds of speech, from a segment that its speaker finished at `end`.

        All of a segment has one tempo.
        """
        if segment != self._segment:
            waiting = self._until - end
            lasting = (self._speed - 1) / (FASTEST - 1) - max(-waiting, 0) / _RELAXING
            hurry = max((waiting - _CALM) / (_URGENT - _CALM), lasting)
            self._segment, self._before = segment, self._until
            self._speed = 1 + (FASTEST - 1) * min(max(hurry, 0), 1)
        self._until = max(self._until, end) + seconds / self._speed
        return self._speed

    def restart(self, segment: int) -> None:
        """The segment's sounds so far are dropped."""
        if segment == self._segment:
            self._until = self._before


async def in_time(playback: Playback, speech: Message[Audio], offset: float = 0.0) -> Audio:
    """A voice's sound at the tempo that it needs. Its times are `offset` behind the playback's."""
    audio = speech.content
    speed = (
        playback.speed(speech.segment, speech.known["end"] + offset, audio.seconds)
        if "end" in speech.meta
        else 1
    )
    return audio if speed == 1 else await asyncio.to_thread(hastened, audio, speed)
