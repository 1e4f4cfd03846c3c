"""Frames of any shape, gathered into blocks and mixed down to mono without losing the speech."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import groupby

import numpy as np
from av.audio.fifo import AudioFifo
from av.audio.frame import AudioFrame
from numpy.typing import NDArray

from dragoman.audio.decoding.track import Silence

# Mono samples, and their rate.
Block = tuple[NDArray[np.float32], int]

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

# Dialogue is in the centre, and never in the subwoofer. Any other channel is a surround, or unlabelled.
_WEIGHTS = {"FC": 1.0, "FL": 0.7, "FR": 0.7, "LFE": 0.0, "LFE2": 0.0}
_OTHER_WEIGHT = 0.5
# A channel with less than this share of the loudest one's energy (-30 dB) is not in use.
_UNUSED = 1e-3
# Two channels that correlate this strongly carry the same sound, upright or inverted.
_SAME_SOUND = 0.5
# A change of mix is spread over this many samples, or it would click.
_FADE = 256


def mono_blocks(
    track: Iterable[AudioFrame | Silence], seconds: float, silence_rate: int, channel: int | None = None
) -> Iterator[Block]:
    """Gather frames into blocks of at most `seconds`: a frame of 20 ms is not worth a call to NumPy.

    They have the one `channel` with that number, from 1, in place of a mix.
    """
    for _, run in groupby(track, shape):
        fifo = AudioFifo()
        downmix: Callable[[NDArray[np.float32]], NDArray[np.float32]] | None = None
        for piece in run:
            if isinstance(piece, Silence):
                length, longest = round(piece.seconds * silence_rate), round(seconds * silence_rate)
                for start in range(0, length, longest):
                    yield np.zeros(min(longest, length - start), np.float32), silence_rate
                continue
            if downmix is None:
                names = [each.name for each in piece.layout.channels]
                downmix = partial(_only, channel) if channel else _Downmix(names)
            piece.pts = None  # The FIFO would insist that timestamps follow on exactly.
            fifo.write(piece)
            while frame := fifo.read(round(seconds * piece.sample_rate)):
                yield downmix(_channels(frame)), frame.sample_rate
        if downmix and (frame := fifo.read()):
            yield downmix(_channels(frame)), frame.sample_rate


def _only(channel: int, block: NDArray[np.float32]) -> NDArray[np.float32]:
    """A broadcast may lose channels as it goes, and they are then silent."""
    return block[channel - 1] if channel <= len(block) else np.zeros(block.shape[1], np.float32)


def shape(piece: AudioFrame | Silence) -> object:
    """What must stay the same within one FIFO."""
    if isinstance(piece, Silence):
        return None
    return piece.sample_rate, piece.format.name, piece.layout.name, piece.time_base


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


class _Downmix:
    """A weighted mean that mends two common wiring faults.

    A channel that has never been heard does not count towards the mean, which it would only make quieter.
    A channel that is the inverse of another is turned over, or the two would cancel.
    """

    def __init__(self, channels: list[str]) -> None:
        self._weights = np.array([_WEIGHTS.get(name, _OTHER_WEIGHT) for name in channels], np.float32)
        self._heard = np.zeros(len(channels), bool)
        self._signs = np.ones(len(channels), np.float32)
        self._gains: NDArray[np.float32] | None = None

    def __call__(self, block: NDArray[np.float32]) -> NDArray[np.float32]:
        """Mix the next `block`, which has a row for each channel."""
        if len(block) == 1:
            return block.reshape(-1)
        self._listen(block)
        gains = self._signs * self._weights / (self._weights[self._heard].sum() or np.float32(1))
        # Not `@`: on arrays this thin, BLAS would spend more on waking its threads than on the sum.
        mono: NDArray[np.float32] = np.einsum("c,cn->n", gains, block)
        if self._gains is not None and not np.array_equal(gains, self._gains):
            before = np.einsum("c,cn->n", self._gains, block[:, :_FADE])
            mono[:_FADE] += (before - mono[:_FADE]) * np.linspace(1, 0, len(before), dtype=np.float32)
        self._gains = gains if self._heard.any() else None
        return mono

    def _listen(self, block: NDArray[np.float32]) -> None:
        """Note which channels are in use, and which are inverted."""
        energy = np.einsum("cn,cn->c", block, block) * (self._weights > 0)
        loudest = energy.argmax()
        self._heard |= energy > energy[loudest] * _UNUSED

        products = np.einsum("cn,n->c", block, block[loudest])
        same = np.abs(products) > _SAME_SOUND * np.sqrt(energy) * np.sqrt(energy[loudest])
        if same.any():
            # The first of them keeps its sign, so that a different loudest channel does not flip the mix.
            first = same.argmax()
            self._signs[same] = np.sign(products[same]) * np.sign(products[first]) * self._signs[first]
