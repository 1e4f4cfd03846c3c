"""pyannote's segmentation network, as ONNX. It follows up to three speakers, and two at once."""

from collections.abc import Callable

import numpy as np

from dragoman.flow import Audio
from dragoman.models.hardware import Hardware
from dragoman.models.onnx_runtime import onnx_session
from dragoman.models.speaker_tasks import Activity, SegmentationModel
from dragoman.models.storage.files import Files, read_table
from dragoman.models.storage.folder import StagingFolder

# Who speaks in each of the network's classes.
_CLASSES = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], bool)
# In samples. A frame begins every so many, and sees so many more on each side.
_HOP, _MARGIN = 270, 360
_SHORTEST = 16_000


class Pyannote(SegmentationModel):
    family = "pyannote"
    known_by = "a config.json of that type and onnx/model.onnx"

    @classmethod
    def recognises(cls, files: Files) -> bool:
        config = files.find("config.json")
        return config is not None and read_table(config).get("model_type") == cls.family

    @classmethod
    def install(cls, files: Files, stage: StagingFolder) -> None:
        files.place(files.required("onnx/model.onnx", "model.onnx"), stage.model)

    def load(self, hardware: Hardware) -> Callable[[list[Audio]], list[Activity]]:
        session = onnx_session(self.path / "model.onnx", hardware.threads)

        def activity(audio: Audio) -> Activity:
            samples = audio.samples
            padded = np.pad(samples, (_MARGIN, _MARGIN + _HOP + max(_SHORTEST - len(samples), 0)))
            [scores] = session.run(None, {session.get_inputs()[0].name: padded[None, None]})
            frames: Activity = _CLASSES[scores[0, : max(round(len(samples) / _HOP), 1)].argmax(axis=1)]
            return frames

        return lambda sounds: list(map(activity, sounds))
