import pytest
from huggingface_hub import constants

from dragoman.models import Library
from dragoman.models.tasks import RecognitionModel, TranslationModel, VoiceModel
from dragoman.settings import ModelSettings
from tests.models.fake_hub import FakeHub
from tests.models.fake_mirror import FakeMirror


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """An empty hub in place of the real one, with an empty cache and no token, for child processes too."""
    server = FakeHub()
    home = tmp_path / "hub-home"
    for name in ("HF_HUB_OFFLINE", "HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    for name, path in (("HF_HUB_CACHE", home / "hub"), ("HF_TOKEN_PATH", home / "token")):
        monkeypatch.setenv(name, str(path))
        monkeypatch.setattr(constants, name, str(path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    yield server
    server.stop()


@pytest.fixture
def mirror(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    server = FakeMirror()
    yield server
    server.stop()


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "models"


@pytest.fixture
def library(hub, folder, monkeypatch):
    """Makes libraries. Each stands for a new run of the program. A `probe` stands in for the real."""

    def make(*, probe=None, progress=None, at=folder, mirror="none", **settings):
        if probe or not probed:
            probed.append(probe)
            for kind in (RecognitionModel, TranslationModel, VoiceModel):
                monkeypatch.setattr(kind, "probe", lambda model: probe and probe(model.need, model))
        return Library(at, ModelSettings(mirror=mirror, **settings), progress)

    probed = []
    return make


@pytest.fixture
def notices(caplog):
    caplog.set_level("INFO", "dragoman.models")
    return lambda: [record.getMessage() for record in caplog.records if record.name == "dragoman.models"]
