"""A model that is removed or damaged under a running server, and downloads that listeners may not start."""

import shutil

import pytest
from websockets.sync.client import connect

from dragoman import BlockingClient
from tests.models import samples
from tests.server.running import Server, eventually

EN_DE = "Helsinki-NLP/opus-mt-en-de"


@pytest.fixture
def server(hub, folder, tmp_path):
    hub.repositories = {EN_DE: samples.marian()}
    server = Server(tmp_path)
    (tmp_path / "config.toml").write_text("[server]\ncache = 0")
    server.env["DRAGOMAN_MODELS"] = str(folder)
    with server.running():
        yield server


def remove(model):
    shutil.rmtree(model)


def overwrite(model):
    (model / "model.bin").write_bytes(b"\xff" * (model / "model.bin").stat().st_size)


@pytest.mark.parametrize("damage", [remove, overwrite])
def test_a_model_is_fetched_again_and_its_jobs_wait(server, hub, folder, damage):
    asked = {"text": samples.ENGLISH, "source": "en", "target": "de"}
    assert server.texts(**asked) == [samples.GERMAN]
    [model] = (folder / "installed").iterdir()
    damage(model)
    hub.status = 503
    with BlockingClient(server.url) as client:
        job = client.submit([samples.ENGLISH] * 30, "de", source="en")
        waiting = eventually(lambda: client.job(job).waiting)
        assert str(folder) not in waiting.message
        assert server.texts(**asked) == [samples.GERMAN]
        hub.status = None
        assert [result.text for result in client.results(client.wait(job))] == [samples.GERMAN] * 30
    assert hub.downloads() == [EN_DE] * 2


def test_a_listener_has_only_what_is_installed_or_the_owner_allows(server, hub):
    def talk(**options):
        return server.http.post("/v1/talks", json={"source": "en", **options}).json()

    def first_event(talk):
        with connect(f"ws{server.url[4:]}/v1/talks/{talk['id']}/listen?target=de", proxy=None) as listener:
            return listener.recv(60)

    unnamed = talk()
    assert [each["code"] for each in unnamed["languages"]] == ["en"]
    assert "cannot be had here" in first_event(unnamed)
    assert server.http.get(f"/v1/talks/{unnamed['id']}/subtitles?target=fr").is_error
    assert hub.requests == []
    assert "ready" in first_event(talk(target="de"))
    assert "ready" in first_event(unnamed)
