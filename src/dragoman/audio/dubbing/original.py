"""The recording that is dubbed. Its picture and each of its sound tracks are read at their own pace."""

import io
import math
import os
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from itertools import groupby
from typing import IO, Any, BinaryIO, Literal, cast

import av
import numpy as np
from av.audio.fifo import AudioFifo
from av.audio.frame import AudioFrame
from av.audio.resampler import AudioResampler
from av.audio.stream import AudioStream
from av.container import InputContainer
from av.stream import Disposition

from dragoman.audio import pitch
from dragoman.audio.decoding.blocks import shape
from dragoman.audio.decoding.container import ByteSource, open_container
from dragoman.audio.decoding.microphones import open_recording
from dragoman.audio.decoding.selection import LEFT_OUT, sound_track
from dragoman.audio.decoding.track import Silence, Track
from dragoman.audio.dubbing.mixing import Channels
from dragoman.errors import Problem
from dragoman.flow import Audio
from dragoman.flow.meta import Passage

# So many hundredths of a second of a speaker's voice tell their pitch.
_ENOUGH = 1500


class Original(AbstractContextManager["Original"]):
    """An open recording, in a `file` that can seek. It may have no sound. Every call blocks.

    `track` is the number of the sound track that is `heard`, from 1. Its `faults` are known once it is read.
    """

    def __init__(self, file: IO[bytes], name: str, track: int | None) -> None:
        self.name, self._file, self._track = name, file, track
        self.faults: list[Problem] = []
        with ExitStack() as cleanup:
            self.container = container = self._open(cleanup)[0]
            has_sound = container.streams.audio or track is not None
            self.heard = sound_track(container, name, track) if has_sound else None
            self._cleanup = cleanup.pop_all()
        self.pictures = [
            each for each in container.streams.video if Disposition.attached_pic not in each.disposition
        ]
        # The timestamp at which playing starts, and the length that the file states.
        self.origin = (container.start_time or 0) / av.time_base
        self.seconds = container.duration / av.time_base if container.duration else None
        if self.seconds and container.format.name.startswith("matroska"):  # Its length counts from zero.
            self.seconds -= self.origin

    def sound(self, stream: AudioStream, layout: str, rate: int) -> Iterator[Channels]:
        """A track's sound a second at a time, on the same clock as when it is recognised."""
        with ExitStack() as cleanup:
            number = self.container.streams.audio.index(stream) + 1
            track = Track(*self._open(cleanup), self.name, number)
            for _, run in groupby(track, shape):
                resampler, fifo = AudioResampler("fltp", layout, rate), AudioFifo()
                for piece in run:
                    if isinstance(piece, Silence):
                        yield from silence(piece.seconds, layout, rate)
                        continue
                    piece.pts = None  # The FIFO would insist that timestamps follow on exactly.
                    fifo.write(piece)
                    if second := fifo.read(piece.sample_rate):
                        yield from _converted(resampler, second)
                if rest := fifo.read():
                    yield from _converted(resampler, rest)
                yield from _converted(resampler, None)
            if stream is self.heard:
                self.faults = [each for each in track.warnings if each.code != LEFT_OUT]

    def pitches(
        self, passages: Sequence[Passage], parts: Literal["tracks", "channels"] | None = None
    ) -> Generator[dict[str, float | None]]:
        """Measure each speaker's pitch in their passages. What is known so far is yielded for each passage.

        Nobody in particular is the speaker "". If the `parts` stand for speakers, all of them are heard.
        """
        heard: defaultdict[str, list[pitch.Samples]] = defaultdict(list)
        found: dict[str, float | None] = {}
        lacking = {each.speaker or "" for each in passages}
        if not (self.heard and passages):
            return
        with open_recording(self.reader(), self.name, self._track, parts) as recording:
            chunks = iter(recording)
            chunk, position = Audio(b"", 1), 0.0
            for passage in passages:
                while (speaker := passage.speaker or "") in lacking:
                    span = passage.start - position, passage.end - position
                    first, last = (2 * math.ceil(max(time, 0) * chunk.rate) for time in span)
                    if pcm := chunk.pcm[first:last]:
                        contour = pitch.contour(Audio(pcm, chunk.rate))
                        heard[speaker].append(contour[contour > 0])
                        found[speaker] = pitch.typical(np.concatenate(heard[speaker]))
                        lacking -= {speaker} if sum(map(len, heard[speaker])) >= _ENOUGH else set()
                    if last <= len(chunk.pcm) or not (following := next(chunks, None)):
                        break
                    chunk, position = following, position + chunk.seconds
                yield found

    def hidden_seconds(self) -> float:
        """A video that was trimmed without encoding still has so much picture before its start."""
        with ExitStack() as cleanup:
            container = self._open(cleanup)[0]
            first = next(container.demux(container.streams[self.pictures[0].index]))
            if not first.is_discard or first.pts is None or not first.time_base:
                return 0
            return self.origin - float(first.pts * first.time_base)

    def reader(self) -> BinaryIO:
        return cast(BinaryIO, _Cursor(self._file))

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def _open(self, cleanup: ExitStack) -> tuple[InputContainer, ByteSource]:
        source = ByteSource(self.reader(), cleanup)
        return cleanup.enter_context(open_container(source, self.name)), source


def silence(seconds: float, layout: str, rate: int) -> Iterator[Channels]:
    length, channels = round(seconds * rate), av.AudioLayout(layout).nb_channels
    for start in range(0, length, rate):
        yield np.zeros((channels, min(rate, length - start)), np.float32)


def _converted(resampler: AudioResampler, frame: AudioFrame | None) -> Iterator[Channels]:
    if frame:
        frame.pts = None
    for each in resampler.resample(frame):
        yield np.nan_to_num(cast(Channels, each.to_ndarray())).clip(-1, 1)


class _Cursor(io.RawIOBase):
    """A position of its own in a file that others read too, though never at the same moment."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._position = file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._file.seek(self._position)
        self._position = self._file.seek(offset, whence)
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._position)
        data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
