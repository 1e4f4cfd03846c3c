"""Damaged models are refused with a cause, and no length in them is taken on trust."""

import json
import shutil

import pytest

from dragoman.errors import InputError, ModelError
from dragoman.models import Library
from dragoman.settings import ModelSettings
from tests.models import samples
from tests.support import mutation


def ignore(*_):
    pass


def changed_json(random, data):
    if random.random() < 0.3:
        return mutation.as_text(random, data)
    return json.dumps(mutation.as_value(random, json.loads(data))).encode()


def safetensors(random):
    data = samples.marian()["model.safetensors"]
    end = 8 + int.from_bytes(data[:8], "little")
    if random.random() < 0.2:
        return {"model.safetensors": mutation.as_bytes(random, data, range(40))}
    header = changed_json(random, data[8:end])
    return {"model.safetensors": len(header).to_bytes(8, "little") + header + data[end:]}


def legacy(random):
    data = (samples.FIXTURES / "legacy.bin").read_bytes()
    return {"pytorch_model.bin": mutation.as_bytes(random, data, range(random.choice([600, 16000])))}


def zipped(random):
    data = (samples.FIXTURES / "zip.bin").read_bytes()
    if random.random() < 0.4:
        return {"pytorch_model.bin": mutation.as_bytes(random, data, range(data.index(b"PK\1\2"), len(data)))}
    parts = mutation.members(data)
    name = next(name for name in parts if name.endswith("data.pkl"))
    return {"pytorch_model.bin": samples.zipped(parts | {name: mutation.as_bytes(random, parts[name])})}


def tables(random):
    files = random.choice([samples.marian, samples.t5])()
    if random.random() < 0.2:
        files["part.safetensors"] = files.pop("model.safetensors")
        files["model.safetensors.index.json"] = json.dumps({"weight_map": {"a": "part.safetensors"}}).encode()
    name = random.choice(sorted(name for name in files if name.endswith(".json")))
    return files | {name: changed_json(random, files[name])}


def converts(files, folder):
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "out").mkdir(parents=True)
    rest = {} if "config.json" in files else samples.without(samples.marian(), "model.safetensors")
    with mutation.refusing(ModelError, "^its? "):
        return samples.convert(samples.write(folder, rest | files), folder / "out")


@pytest.mark.parametrize("make", [safetensors, legacy, zipped, tables])
def test_a_checkpoint(make, tmp_path):
    mutation.campaign(make.__name__, 25, make, lambda files: converts(files, tmp_path / "model"))


def library(folder):
    return Library(folder, ModelSettings(offline=True))


@pytest.mark.parametrize("kind", ["argos", "export"])
def test_a_package(kind, tmp_path):
    file = samples.argos_file(tmp_path, samples.argos())
    if kind == "export":
        library(tmp_path / "first").import_(file)
        library(tmp_path / "first").export(file)
    data = file.read_bytes()

    def change(random, name, part):
        return (changed_json if name.endswith(".json") else mutation.as_bytes)(random, part)

    def imports(made):
        file.write_bytes(made)
        shutil.rmtree(tmp_path / "models", ignore_errors=True)
        names = []
        with (
            mutation.refusing(ModelError, "upgrade Dragoman"),
            mutation.refusing(InputError, "cannot import"),
        ):
            names = library(tmp_path / "models").import_(file)
        assert [each.name for each in library(tmp_path / "models").installed()] == names
        return names

    mutation.campaign(kind, 25, lambda random: mutation.as_archive(random, data, change), imports)
