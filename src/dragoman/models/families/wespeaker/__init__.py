"""Speaker embeddings from a filterbank: WeSpeaker's ONNX files, and 3D-Speaker's checkpoints of CAM++."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from dragoman.flow import Audio
from dragoman.models.backends.filterbank import Window, log_mels
from dragoman.models.checkpoints import index_pytorch
from dragoman.models.failures import Unusable
from dragoman.models.families.wespeaker import campplus
from dragoman.models.hardware import Hardware
from dragoman.models.onnx_runtime import onnx_session
from dragoman.models.speaker_tasks import Likeness, SpeechSeconds, VoiceprintModel, Voiceprints
from dragoman.models.storage.files import Files
from dragoman.models.storage.folder import StagingFolder

_GRAPHS = "voxceleb_CAM++_LM.onnx", "voxceleb_CAM++.onnx", "voxceleb_resnet34_LM.onnx"
_CHECKPOINTS = "campplus_cn_en_common.pt", "campplus_cn_common.bin"
_CONVERTED = "3d-speaker.onnx"
_BANDS = 80
# CAM++ takes its context from steps of so many frames. A last step that is short is pooled differently by
# different runtimes, so the input has whole steps. More than two add time and little else.
_STEP, _MOST_STEPS = 200, 2


class Wespeaker(VoiceprintModel):
    """A voiceprint is a unit vector. So the product of two means is the mean cosine of their members."""

    family = "wespeaker"
    known_by = f"{_GRAPHS[0]} or {_CHECKPOINTS[0]}"
    same_voice = 0.43

    @classmethod
    def recognises(cls, files: Files) -> bool:
        return files.find(*_GRAPHS, *_CHECKPOINTS) is not None

    @classmethod
    def install(cls, files: Files, stage: StagingFolder) -> None:
        file = files.required(*_GRAPHS, *_CHECKPOINTS)
        if file.suffix == ".onnx":
            files.place(file, stage.model)
            return
        try:
            graph = campplus.graph_of(index_pytorch(file))
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise Unusable(f"its {file.name} is not a checkpoint of CAM++ ({error})") from None
        (stage.model / _CONVERTED).write_bytes(graph)

    @property
    def file(self) -> Path:
        if file := next(self.path.glob("*.onnx"), None):
            return file
        raise Unusable("it has no .onnx file")

    def load(self, hardware: Hardware) -> Callable[[list[Audio]], list[Voiceprints]]:
        session = onnx_session(self.file, hardware.threads)
        window: Window = "povey" if self.file.name == _CONVERTED else "hamming"

        def voiceprint(audio: Audio) -> Voiceprints:
            frames = log_mels(audio.samples, _BANDS, window)
            steps = min(max(int(len(frames) / _STEP + 0.25), 1), _MOST_STEPS)
            frames = np.resize(frames, (steps * _STEP, _BANDS))  # What is too short is repeated.
            [[vector]] = session.run(
                None, {session.get_inputs()[0].name: (frames - frames.mean(axis=0))[None]}
            )
            unit: Voiceprints = vector / max(np.linalg.norm(vector), 1e-9)
            return unit

        return lambda sounds: list(map(voiceprint, sounds))

    def likeness(
        self, one: Voiceprints, seconds: float, others: Voiceprints, theirs: SpeechSeconds
    ) -> Likeness:
        return others @ one
