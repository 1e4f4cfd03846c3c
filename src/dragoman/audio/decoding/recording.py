"""Any audio or video file, read as a stream of mono sound at the recognisers' rate.

The way through: `container` (bytes and packets), `track` (frames), `blocks` (mono samples) and `resample`.
"""

import io
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import BinaryIO

from dragoman.audio.decoding.blocks import mono_blocks
from dragoman.audio.decoding.container import ByteSource, open_container, unreadable
from dragoman.audio.decoding.track import Track
from dragoman.audio.resample import Resampler, resampled
from dragoman.errors import Problem
from dragoman.flow import Audio

RATE = 16_000
_CHUNK_SECONDS = 2
_CHUNK_BYTES = _CHUNK_SECONDS * RATE * 2


class Recording(AbstractContextManager["Recording"]):
    """An open recording. Iterating decodes it, once, into chunks of two seconds and a shorter last one.

    Every call blocks, and only one thread may use it at a time. Opening and iterating both raise
    `InputError`, which calls the file by `name`. A file object is read from where it stands, and left open.
    `track` is the number of a sound track, from 1. A `channel`, also from 1, is heard in place of their mix.
    """

    def __init__(
        self, file: Path | BinaryIO, name: str, track: int | None = None, channel: int | None = None
    ) -> None:
        with ExitStack() as cleanup:
            try:
                source = ByteSource(file, cleanup)
            except OSError as error:
                raise unreadable(name, error) from error
            # A container and its streams refer to each other: only closing frees their buffers promptly.
            container = cleanup.enter_context(open_container(source, name))
            self._track = Track(container, source, name, track)
            self._cleanup = cleanup.pop_all()
        # The length that the file states, if credible. It is for showing progress; the sound may differ.
        self.seconds = self._track.seconds
        self._chunks = _chunks(self._track, channel)

    @property
    def warnings(self) -> list[Problem]:
        """What has been wrong with the file so far. It is complete once iteration has ended."""
        return self._track.warnings

    def __iter__(self) -> Iterator[Audio]:
        return self._chunks

    def close(self) -> None:
        self._cleanup.close()

    def __exit__(self, *exception: object) -> None:
        self.close()


def decode_whole(data: bytes, name: str) -> Audio:
    """Decode a short file into one piece of audio, at the rate that it starts with."""
    with Recording(io.BytesIO(data), name) as recording:
        decoded = mono_blocks(recording._track, _CHUNK_SECONDS, RATE)
        blocks = [Audio.from_samples(*block) for block in decoded]
    rate = blocks[0].rate if blocks else RATE
    return Audio(b"".join(resampled(block, rate).pcm for block in blocks), rate)


def _chunks(track: Track, channel: int | None) -> Iterator[Audio]:
    pending = b""
    for audio in _resampled(track, channel):
        pending += audio.pcm
        while len(pending) >= _CHUNK_BYTES:
            yield Audio(pending[:_CHUNK_BYTES], RATE)
            pending = pending[_CHUNK_BYTES:]
    if pending:
        yield Audio(pending, RATE)


def _resampled(track: Track, channel: int | None) -> Iterator[Audio]:
    resampler = Resampler(RATE)
    for samples, rate in mono_blocks(track, _CHUNK_SECONDS, RATE, channel):
        yield Audio.from_samples(resampler.push(samples, rate), RATE)
    yield Audio.from_samples(resampler.flush(), RATE)
