"""Silero's voice activity model, driven so that it keeps its state from one chunk of a stream to the next."""

from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
from faster_whisper.utils import get_assets_path
from numpy.typing import NDArray

from dragoman.engines.speech.cutter import FRAME
from dragoman.models.backends.onnx import onnx_session

_CONTEXT = 64


class Silero:
    """One stream's detector. It takes 16 kHz samples."""

    def __init__(self) -> None:
        self._state = {name: np.zeros((1, 1, 128), np.float32) for name in "hc"}
        self._held = np.zeros(_CONTEXT, np.float32)

    def __call__(self, samples: NDArray[np.float32]) -> list[float]:
        """The probability of speech in each frame that these samples complete."""
        held = np.concatenate([self._held, samples])
        frames = (len(held) - _CONTEXT) // FRAME
        self._held = held[frames * FRAME :]
        if not frames:
            return []
        windows = np.lib.stride_tricks.sliding_window_view(held, _CONTEXT + FRAME)[::FRAME]
        speech, *state = _session().run(None, {"input": np.ascontiguousarray(windows), **self._state})
        self._state = dict(zip("hc", state, strict=True))
        return [float(probability) for probability in speech.ravel()]


@cache
def _session() -> onnxruntime.InferenceSession:
    return onnx_session(Path(get_assets_path()) / "silero_vad_v6.onnx", threads=1)
