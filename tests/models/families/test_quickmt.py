import pytest

from dragoman.errors import ModelError
from dragoman.models import Need
from dragoman.models.hardware import Hardware
from dragoman.models.tasks import Sentence
from tests.models import samples

EN_DE = Need.translator("en", "de")
JOINT = samples.without(samples.quickmt(), "src.spm.model", "tgt.spm.model") | {
    "joint.spm.model": samples.quickmt()["src.spm.model"]
}


@pytest.mark.parametrize("files", [samples.quickmt(), JOINT], ids=["split", "joint"])
@pytest.mark.parametrize("local", [False, True])
def test_it_translates_from_the_hub_and_from_a_folder(hub, library, tmp_path, files, local):
    hub.repositories = {"me/mine": files}
    own = samples.write(tmp_path / "own", files)
    model = library(translators={"en-de": str(own) if local else "me/mine"}).get(EN_DE)
    assert (model.family, model.path == own) == ("quickmt", local)
    [answer] = model.load(Hardware())([Sentence(samples.ENGLISH, "en", "de")])
    assert answer.text == samples.GERMAN


@pytest.mark.parametrize("name", ["tgt.spm.model", "model.bin"])
def test_a_missing_file_is_named(library, tmp_path, name):
    own = samples.write(tmp_path / "own", samples.without(samples.quickmt(), name))
    with pytest.raises(ModelError, match=f"it has no {name}"):
        library(translators={"en-de": str(own)}).get(EN_DE)
