"""Many channels into one, without losing the speech on the way."""

import numpy as np
from numpy.typing import NDArray

# Dialogue is in the centre, and never in the subwoofer. Any other channel is a surround, or unlabelled.
_WEIGHTS = {"FC": 1.0, "FL": 0.7, "FR": 0.7, "LFE": 0.0, "LFE2": 0.0}
_OTHER_WEIGHT = 0.5
# A channel with less than this share of the loudest one's energy (-30 dB) is not in use.
_UNUSED = 1e-3
# Two channels that correlate this strongly carry the same sound, upright or inverted.
_SAME_SOUND = 0.5
# A change of mix is spread over this many samples, or it would click.
_FADE = 256


class Downmix:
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
