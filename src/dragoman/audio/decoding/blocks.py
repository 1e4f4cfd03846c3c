"""Frames of any shape, gathered into blocks of mono samples."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
from av.audio.fifo import AudioFifo
from av.audio.frame import AudioFrame
from numpy.typing import NDArray

from dragoman.audio.decoding.downmix import Downmix
from dragoman.audio.decoding.track import Silence

# By FFmpeg's name for the sample format: its type, and its values at silence and at full scale above that.
_SAMPLE_FORMATS = {
    "u8": ("u1", 2**7, 2**7),
    "s16": ("i2", 0, 2**15),
    "s32": ("i4", 0, 2**31),
    "s64": ("i8", 0, 2**63),
    "flt": ("f4", 0, 1),
    "dbl": ("f8", 0, 1),
}
# Float samples may overshoot full scale, but not by this much; one that did would swamp the filters.
_LOUDEST = 16.0


class Block(NamedTuple):
    samples: NDArray[np.float32]
    rate: int


def mono_blocks(track: Iterable[AudioFrame | Silence], seconds: int, silence_rate: int) -> Iterator[Block]:
    """Gather frames into blocks of at most `seconds`: a frame of 20 ms is not worth a call to NumPy."""
    for _, run in groupby(track, _shape):
        fifo = AudioFifo()
        downmix: Downmix | None = None
        for piece in run:
            if isinstance(piece, Silence):
                yield from _silence(round(piece.seconds * silence_rate), seconds * silence_rate, silence_rate)
                continue
            downmix = downmix or Downmix([channel.name for channel in piece.layout.channels])
            piece.pts = None  # The FIFO would insist that timestamps follow on exactly.
            fifo.write(piece)
            while frame := fifo.read(seconds * piece.sample_rate):
                yield Block(downmix(_channels(frame)), frame.sample_rate)
        if downmix and (frame := fifo.read()):
            yield Block(downmix(_channels(frame)), frame.sample_rate)


def _shape(piece: AudioFrame | Silence) -> object:
    """What must stay the same within one FIFO."""
    if isinstance(piece, Silence):
        return None
    return piece.sample_rate, piece.format.name, piece.layout.name, piece.time_base


def _silence(length: int, block_length: int, rate: int) -> Iterator[Block]:
    for start in range(0, length, block_length):
        yield Block(np.zeros(min(block_length, length - start), np.float32), rate)


def _channels(frame: AudioFrame) -> NDArray[np.float32]:
    """The frame's samples at a full scale of 1, with a row for each channel."""
    dtype, zero, full_scale = _SAMPLE_FORMATS[frame.format.packed.name]
    channels = frame.layout.nb_channels
    if frame.format.is_planar:
        raw = np.stack([np.frombuffer(memoryview(plane), dtype, frame.samples) for plane in frame.planes])
    else:
        raw = np.frombuffer(memoryview(frame.planes[0]), dtype, frame.samples * channels)
        raw = raw.reshape(-1, channels).T
    if raw.dtype.kind == "f":
        raw = np.where(np.isfinite(raw), raw, 0).clip(-_LOUDEST, _LOUDEST)
    samples = raw.astype(np.float32, order="C")
    samples -= zero
    samples /= float(full_scale)
    return samples
