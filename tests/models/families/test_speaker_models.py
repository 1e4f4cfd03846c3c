"""The families that make voiceprints, from the catalogue to a likeness."""

import numpy as np
import pytest

from dragoman.flow import Audio
from dragoman.models import Library, Need, Unusable
from dragoman.models.hardware import Hardware
from dragoman.settings import ModelSettings, models_folder
from tests.support import campplus
from tests.support.speech.conversation import LINES, line

DEFAULT = "Wespeaker/wespeaker-voxceleb-campplus-LM"
NEED = Need.voiceprints()


@pytest.fixture(scope="module")
def converted():
    return Library(models_folder(), ModelSettings()).get(NEED, str(campplus.folder()))


def assert_knows_the_voices(model):
    prints = np.stack(model.load(Hardware())([Audio(line(number), 16_000) for number in range(len(LINES))]))
    for (name, _), own in zip(LINES, prints, strict=True):
        is_same = model.likeness(own, 3, prints, np.full(len(LINES), 3, np.float32)) >= model.same_voice
        assert list(is_same) == [other == name for other, _ in LINES]


def test_a_checkpoint_is_converted_and_knows_voices(converted):
    assert_knows_the_voices(converted)


def test_cepstra_serve_until_the_default_can_be_had_which_can_then_be_carried(
    converted, library, hub, tmp_path
):
    assert_knows_the_voices(library().get(NEED))
    hub.repositories[DEFAULT] = {"voxceleb_CAM++_LM.onnx": converted.file.read_bytes()}
    assert (library().get(NEED).name, library().pull(NEED).name) == ("cepstra", DEFAULT)
    library().export(tmp_path / "models.zip")
    other = library(at=tmp_path / "other", offline=True)
    assert other.import_(tmp_path / "models.zip") == [DEFAULT]
    assert_knows_the_voices(other.get(NEED))


@pytest.mark.parametrize(
    ("file", "cause"),
    [(campplus.CHECKPOINT, "not a checkpoint of CAM"), ("voxceleb_CAM++.onnx", "failed its test")],
)
def test_a_damaged_model_is_refused_with_its_setting(library, tmp_path, file, cause):
    (tmp_path / "own").mkdir()
    (tmp_path / "own" / file).write_bytes(b"nonsense")
    with pytest.raises(Unusable, match=f"{cause}.*change models.voiceprints"):
        library(voiceprints=str(tmp_path / "own")).get(NEED)
