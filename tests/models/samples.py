"""Small models in each published form, as tables of file names and contents."""

import gzip
import io
import json
import zipfile
from pathlib import Path

import ctranslate2
import numpy as np
import safetensors.numpy

from dragoman.models import origins
from dragoman.models.storage.folder import StagingFolder
from dragoman.models.tasks import Sentence

FIXTURES = Path(__file__).parent / "fixtures"
ENGLISH, GERMAN = "The cat has seen the old seagull.", "Die Katze hat die alte Möwe gesehen."


def recorded(name):
    return [json.loads(line) for line in (FIXTURES / f"{name}.jsonl").read_text().splitlines()]


def read(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def write(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def without(files, *names):
    return {name: data for name, data in files.items() if name not in names}


def edited(data, **changes):
    return json.dumps(json.loads(data) | changes).encode()


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def encoded(model, text):
    return model.encode(Sentence(text, *model.pair))


def prompt(model):
    return model.vocabulary.decode(tokens) or "".join(tokens) if (tokens := model.prompt(*model.pair)) else ""


def translate(model, text):
    translator = ctranslate2.Translator(str(model.path), intra_threads=1)
    return model.vocabulary.decode(translator.translate_batch([encoded(model, text)])[0].hypotheses[0])


def convert(files, folder):
    """Install the Transformers model in `files` into `folder`, with no probe."""
    origin = origins.locate(str(files))
    return origin.install(StagingFolder("sample", folder, folder, lambda *_: None, offline=True))


def marian(form="safetensors"):
    files = read(FIXTURES / "marian")
    if form == "safetensors":
        return files
    return without(files, "model.safetensors") | {
        "pytorch_model.bin": (FIXTURES / f"{form}.bin").read_bytes()
    }


def relabelled(german=">>deu<<", dutch=">>nld<<"):
    """The Marian model, claiming other target languages."""
    files = marian()
    tokens = files["vocab.json"].decode().replace(">>deu<<", german).replace(">>nld<<", dutch)
    return files | {"vocab.json": tokens.encode()}


def bilingual():
    """A Marian model with no target tokens, which can therefore stand in for any pair."""
    return relabelled("▁unused", "▁spare")


def ready():
    """What CTranslate2's own converter made of the Marian model, with the tokenisers copied in."""
    return read(FIXTURES / "stock") | {name: marian()[name] for name in ("source.spm", "target.spm")}


def argos(source="en", target="de", **metadata):
    """The same model as Argos would pack it, where CTranslate2 adds the end mark."""
    model = read(FIXTURES / "stock")
    model["config.json"] = edited(model["config.json"], add_source_eos=True)
    # Argos has no target tokens, so the model's own is made the start of every input.
    model["config.json"] = edited(model["config.json"], add_source_bos=True, bos_token=">>deu<<")
    about = {"package_version": "1.9", "from_code": source, "to_code": target, **metadata}
    return {f"model/{name}": data for name, data in model.items()} | {
        "metadata.json": json.dumps(about).encode(),
        "sentencepiece.model": marian()["source.spm"],
        "stanza/resources.json": b"{}",
    }


def firefox():
    """A small model in Mozilla's files, unpacked."""
    return {
        name.removesuffix(".gz"): gzip.decompress(data) for name, data in read(FIXTURES / "firefox").items()
    }


def quickmt():
    """The same model as quickmt would publish it, with CTranslate2 adding the target token."""
    model, pieces = read(FIXTURES / "stock"), marian()
    tokens = model.pop("shared_vocabulary.json")
    return model | {
        "config.json": edited(model["config.json"], add_source_bos=True, bos_token=">>deu<<"),
        "source_vocabulary.json": tokens,
        "target_vocabulary.json": tokens,
        "src.spm.model": pieces["source.spm"],
        "tgt.spm.model": pieces["target.spm"],
    }


def argos_file(folder, files):
    file = folder / "package.argosmodel"
    file.write_bytes(zipped({f"en_de/{name}": data for name, data in files.items()}))
    return file


def voice(path):
    return {f"{path}.onnx": b"weights", f"{path}.onnx.json": b"{}"}


def random_weights(shapes):
    random = np.random.default_rng(0)
    return safetensors.numpy.save(
        {name: random.normal(size=shape).astype("f4") for name, shape in shapes.items()}
    )


def t5(width=8):
    """An untrained T5: enough to be converted and chosen."""
    shapes = {"shared.weight": (128, width)}
    for stack, kinds in (("encoder", ["SelfAttention"]), ("decoder", ["SelfAttention", "EncDecAttention"])):
        at = f"{stack}.block.0.layer"
        for number, kind in enumerate(kinds):
            shapes |= {f"{at}.{number}.{kind}.{part}.weight": (width, width) for part in "qkvo"}
        shapes |= {f"{at}.{len(kinds)}.DenseReluDense.{part}.weight": (width, width) for part in ("wi", "wo")}
        shapes |= {f"{at}.{number}.layer_norm.weight": width for number in range(len(kinds) + 1)}
        shapes[f"{at}.0.SelfAttention.relative_attention_bias.weight"] = (32, 2)
        shapes[f"{stack}.final_layer_norm.weight"] = width
    config = {"model_type": "t5", "num_layers": 1, "num_heads": 2, "d_model": width, "vocab_size": 128}
    return {
        "config.json": json.dumps(config).encode(),
        "spiece.model": marian()["source.spm"],
        "model.safetensors": random_weights(shapes),
    }
