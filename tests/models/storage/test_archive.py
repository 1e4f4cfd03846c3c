"""Carrying models to a machine with no network."""

import json
import stat
import zipfile

import pytest

from dragoman.errors import InputError, ModelError
from dragoman.models import Need
from tests.models import samples

EN_DE, FR_EN = Need.translator("en", "de"), Need.translator("fr", "en")
FIRST, SECOND = "Helsinki-NLP/opus-mt-en-de", "Helsinki-NLP/opus-mt-fr-en"
INDEX = "dragoman-models.json"


@pytest.fixture
def exported(hub, library, tmp_path):
    hub.repositories = {FIRST: samples.marian(), SECOND: samples.bilingual()}
    online = library(at=tmp_path / "online")
    online.route("fr", "de")
    online.get(Need.voice("de"))
    file = tmp_path / "models.zip"
    assert online.export(file) == [FIRST, SECOND]
    hub.requests.clear()
    return file


def members(file):
    with zipfile.ZipFile(file) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_an_import_brings_models_and_choices(hub, library, exported):
    probed = []
    assert library(probe=lambda need, model: probed.append(need)).import_(exported) == [FIRST, SECOND]
    assert probed == [EN_DE, FR_EN]

    first, second = library().route("fr", "de")
    assert (first.name, samples.translate(second, samples.ENGLISH)) == (SECOND, samples.GERMAN)
    assert library().get(Need.voice("de")).family == "espeak"
    assert hub.requests == []
    assert library().import_(exported) == [FIRST, SECOND]


def test_exporting_some_models(library, exported, tmp_path):
    library(at=tmp_path / "online").export(exported, [SECOND])
    library().import_(exported)
    assert [(each.name, each.needs) for each in library().installed()] == [(SECOND, (FR_EN,))]


def test_a_failed_export_leaves_the_old_file_alone(library, exported, tmp_path):
    def cancel(*_):
        raise KeyboardInterrupt

    before = exported.read_bytes(), set(tmp_path.iterdir())
    with pytest.raises(KeyboardInterrupt):
        library(at=tmp_path / "online", progress=cancel).export(exported)
    with pytest.raises(InputError, match="no model called"):
        library(at=tmp_path / "online").export(exported, ["absent"])
    with pytest.raises(InputError, match="cannot write"):
        library(at=tmp_path / "online").export(tmp_path / "absent" / "models.zip")
    with pytest.raises(InputError, match="no models to export"):
        library().export(exported)
    assert (exported.read_bytes(), set(tmp_path.iterdir())) == before


def test_one_model_that_fails_the_probe_stops_the_whole_import(library, exported):
    def probe(need, model):
        if model.name == SECOND:
            raise ModelError("it loops")

    with pytest.raises(InputError, match=f"{SECOND}.*it loops"):
        library(probe=probe).import_(exported)
    assert library().installed() == []


def cut(file):
    return file.read_bytes()[:-1000]


def flipped(file):
    data = bytearray(file.read_bytes())
    data[data.index(members(file)[f"models/{FIRST}/model.bin"]) + 5000] ^= 1
    return bytes(data)


def renamed(old, new):
    def change(file):
        files = {name.replace(old, new): data for name, data in members(file).items()}
        return samples.zipped(files | {INDEX: files[INDEX].replace(old.encode(), new.encode())})

    return change


def linked(file):
    files, name = members(file), f"models/{FIRST}/source.spm"
    link = zipfile.ZipInfo(name)
    link.external_attr = stat.S_IFLNK << 16
    return samples.zipped(samples.without(files, name) | {link: files[name]})


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (cut, "cut short"),
        (flipped, "damaged"),
        (renamed("source.spm", "../../../../escaped"), "index is damaged"),
        (renamed(FIRST, ".."), "index is damaged"),
        (linked, "not a plain file"),
        (lambda file: samples.zipped(samples.without(members(file), f"models/{SECOND}/model.bin")), "has no"),
        (lambda file: samples.zipped(members(file) | {f"models/{SECOND}/model.bin": b"x"}), "not the size"),
        (lambda file: samples.zipped({"notes.txt": b""}), "neither a model's package"),
    ],
)
def test_a_bad_archive_imports_nothing(library, exported, folder, tmp_path, damage, complaint):
    exported.write_bytes(damage(exported))
    with pytest.raises(InputError, match=complaint):
        library().import_(exported)
    assert not [*folder.glob("installed/*"), *folder.glob("staging/*"), *tmp_path.rglob("escaped")]


def test_a_newer_archive_is_refused_by_name(library, exported):
    exported.write_bytes(samples.zipped({INDEX: json.dumps({"format": 2})}))
    with pytest.raises(ModelError, match=r"models\.zip is in format 2"):
        library().import_(exported)


def test_an_imported_argos_package_serves_its_pair(hub, library, tmp_path):
    hub.repositories = {FIRST: samples.marian()}
    files = samples.argos() | {"../../../../escaped": b"", "model/../../../../../escaped": b""}
    assert library().import_(samples.argos_file(tmp_path, files)) == ["argos/en_de-1.9"]
    assert samples.translate(library().get(EN_DE), samples.ENGLISH) == samples.GERMAN
    assert library().pull(EN_DE).family == "argos"
    assert hub.requests == []
    assert not list(tmp_path.rglob("escaped"))

    library().remove("argos/en_de-1.9")
    assert library().get(EN_DE).name == FIRST


def test_imported_packages_make_routes_that_the_catalogue_lacks(library, tmp_path):
    for pair in (("zu", "en"), ("en", "zt")):
        library().import_(samples.argos_file(tmp_path, samples.argos(*pair)))
    assert [model.name for model in library().route("zu", "zh-Hant")] == [
        "argos/zu_en-1.9",
        "argos/en_zt-1.9",
    ]
