"""A recording with a sound track or a channel for each speaker, read as one sound and its turns.

The mix is recognised once, so what one microphone picks up of another's speaker is never written twice. The
turn is that of the loudest microphone.
"""

import io
import os
import shutil
import tempfile
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from itertools import groupby, permutations, zip_longest
from typing import IO, Any, BinaryIO, Literal, cast

import numpy as np
from numpy.typing import NDArray

from dragoman.audio.decoding.container import ByteSource, open_container
from dragoman.audio.decoding.recording import RATE, Recording
from dragoman.audio.decoding.selection import sound_track
from dragoman.errors import InputError, Problem
from dragoman.flow import Audio
from dragoman.flow.meta import Turn, speaker_label
from dragoman.system import can_seek
from dragoman.timestamps import duration

_Parts = Literal["tracks", "channels"]

MOST_MICROPHONES = 16

_FRAME = RATE // 10
# Ratios of power. A microphone is in use at 6 dB above its own noise, and within 35 dB of loud speech.
_ABOVE_NOISE, _BELOW_LOUD = 4.0, 3e-4
# One leads the others by 3 dB. If none does in nine tenths of the speech, they all have the same mix.
_LEAD, _LEAST_LED = 2.0, 0.1
# A second voice is within 10 dB of its own usual level, and 10 dB above the usual crosstalk from the first.
_SECOND_VOICE, _ABOVE_CROSSTALK = 0.1, 10.0
# In frames. Two talk at once in a window of so many, if so many of them have both. Fewer are a murmur.
_WINDOW, _LEAST_SHARED = 20, 6


class Microphones(AbstractContextManager["Microphones"]):
    """Like a `Recording`, with `turns`. S1 is the first of its `parts`. Opening it decodes it all once."""

    def __init__(self, file: BinaryIO, name: str, track: int | None, parts: _Parts) -> None:
        with ExitStack() as cleanup:
            if not can_seek(file) or file.tell():
                copy = cleanup.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(file, copy)
                file = cast(BinaryIO, copy)

            def opened(track: int | None, channel: int | None = None) -> Recording:
                return cleanup.enter_context(Recording(_Cursor.over(file), name, track, channel))

            numbers = range(1, _count(file, name, track, parts) + 1)
            apart = [opened(each) if parts == "tracks" else opened(track, each) for each in numbers]
            speech = _speech(_powers(apart))
            self.turns, self._overlap = _turns(speech, f"the {parts} of {name}"), _overlap(speech, name)
            self._mixed = list(map(opened, numbers)) if parts == "tracks" else [opened(track)]
            self._cleanup = cleanup.pop_all()
        self.seconds = max((each.seconds for each in self._mixed if each.seconds), default=None)

    @property
    def warnings(self) -> list[Problem]:
        damage = dict.fromkeys(warning for each in self._mixed for warning in each.warnings)
        return [*damage, self._overlap] if self._overlap else list(damage)

    def __iter__(self) -> Iterator[Audio]:
        return (Audio.from_samples(rows.mean(axis=0), RATE) for rows in _in_step(self._mixed))

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()


def open_recording(
    file: BinaryIO, name: str, track: int | None, parts: _Parts | None
) -> Recording | Microphones:
    if parts == "tracks" and track is not None:
        raise InputError("when each sound track is a speaker they are all heard, so name no track")
    return Microphones(file, name, track, parts) if parts else Recording(file, name, track)


def turns_within(turns: Sequence[Turn], start: float, end: float) -> Sequence[Turn]:
    """Those that reach into a time, of turns that are in order and do not overlap."""
    return turns[
        bisect_right(turns, start, key=lambda turn: turn[1]) : bisect_left(
            turns, end, key=lambda turn: turn[0]
        )
    ]


def _count(file: BinaryIO, name: str, track: int | None, parts: str) -> int:
    with ExitStack() as cleanup, open_container(ByteSource(_Cursor.over(file), cleanup), name) as container:
        channels = sound_track(container, name, track).layout.nb_channels
        count = len(container.streams.audio) if parts == "tracks" else channels
    if count < 2:
        part = "sound track" if parts == "tracks" else "channel"
        raise InputError(
            f"{name} has only one {part}; use --speakers to tell its speakers apart by their voices"
        )
    if count > MOST_MICROPHONES:
        raise InputError(f"{name} has {count} {parts}, and at most {MOST_MICROPHONES} can stand for speakers")
    return count


def _in_step(recordings: Sequence[Recording]) -> Iterator[NDArray[np.float32]]:
    """Their chunks, with a row for each. One that ends early goes on as silence."""
    for chunks in zip_longest(*recordings, fillvalue=Audio(b"", RATE)):
        rows = [chunk.samples for chunk in chunks]
        yield np.stack([np.pad(row, (0, max(map(len, rows)) - len(row))) for row in rows])


def _powers(recordings: Sequence[Recording]) -> NDArray[np.float32]:
    """A row for each, and a column for each frame. Differences of samples leave out hum and rumble."""
    powers = [np.zeros((len(recordings), 0), np.float32)]
    for rows in _in_step(recordings):
        rows = np.pad(rows, ((0, 0), (0, -rows.shape[1] % _FRAME)), mode="edge")
        powers.append(np.square(np.diff(rows.reshape(len(rows), -1, _FRAME))).mean(axis=2))
    return np.concatenate(powers, axis=1)


def _speech(powers: NDArray[np.float32]) -> NDArray[np.float32]:
    """The powers without each microphone's own noise. They are all 0 in a frame where nobody speaks."""
    if not powers.size:
        return powers
    noise = np.percentile(powers, 3, axis=1, keepdims=True)
    powers = np.where(powers > _ABOVE_NOISE * noise, powers - noise, 0)
    loudest = powers.max(axis=0)
    return np.where(loudest > _BELOW_LOUD * np.percentile(loudest, 95), powers, 0)


def _overlap(speech: NDArray[np.float32], name: str) -> Problem | None:
    """A recogniser writes one line for the mix, so words are lost where two talk at once."""
    is_shared = np.zeros(speech.shape[1], bool)
    leaders = np.where(speech.any(axis=0), speech.argmax(axis=0), -1)
    leading = {int(each): leaders == each for each in np.unique(leaders[leaders >= 0])}
    usual = {each: np.median(speech[each, frames]) for each, frames in leading.items()}
    for first, second in permutations(leading, 2):
        louder, softer = speech[first, leading[first]], speech[second, leading[first]]
        crosstalk = np.percentile(softer / louder, 20) * louder
        least = np.maximum(_SECOND_VOICE * usual[second], _ABOVE_CROSSTALK * crosstalk)
        is_shared[leading[first]] |= softer > least
    windows = np.flatnonzero(np.bincount(np.flatnonzero(is_shared) // _WINDOW) >= _LEAST_SHARED)
    if not windows.size:
        return None
    seconds = _WINDOW * _FRAME / RATE
    return Problem(
        "overlapping_speech",
        f"people talk at once for about {len(windows) * seconds:.0f} s of {name},"
        f" first at {duration(float(windows[0] * seconds))}, and some of their words will be missing",
    )


def _turns(speech: NDArray[np.float32], parts: str) -> list[Turn]:
    second, loudest = np.sort(speech, axis=0)[-2:]
    in_use = loudest > 0
    if in_use.any() and (loudest > _LEAD * second)[in_use].mean() < _LEAST_LED:
        raise InputError(
            f"{parts} carry the same sound; use --speakers to tell its speakers apart by their voices"
        )
    turns, first = [], 0
    for number, run in groupby(np.where(in_use, speech.argmax(axis=0), -1).tolist()):
        stop = first + len(list(run))
        if number >= 0:
            turns.append((first * _FRAME / RATE, stop * _FRAME / RATE, speaker_label(number)))
        first = stop
    return turns


class _Cursor(io.RawIOBase):
    """A place of its own in a file that others read too, on the same thread."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._place = file, 0

    @classmethod
    def over(cls, file: IO[bytes]) -> BinaryIO:
        return io.BufferedReader(cls(file))

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._file.seek(self._place)
        self._place = self._file.seek(offset, whence)
        return self._place

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._place)
        data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        self._place += len(data)
        return len(data)
