"""Writing models and shortlists in Mozilla's formats, since the published ones are not at hand everywhere."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import yaml

from dragoman.models.families import firefox_writer
from dragoman.models.families.firefox_file import FLOAT32, INTGEMM8, NamedArrays
from dragoman.models.families.firefox_writer import container

INT8 = 0x0101


def configuration(width: int, feed_forward: int, layers: tuple[int, int], tokens: int) -> dict:
    return {
        "type": "transformer",
        "dim-emb": width,
        "dim-vocabs": [tokens, tokens],
        "enc-depth": layers[0],
        "dec-depth": layers[1],
        "dec-cell": "ssru",
        "tied-embeddings-all": True,
        "transformer-decoder-autoreg": "rnn",
        "transformer-dim-ffn": feed_forward,
        "transformer-ffn-activation": "relu",
        "transformer-ffn-depth": 2,
        "transformer-guided-alignment-layer": "last",
        "transformer-heads": 8,
        "transformer-postprocess": "dan",
        "transformer-postprocess-emb": "d",
        "transformer-preprocess": "",
    }


def shapes(config: Mapping) -> dict[str, tuple[int, int]]:
    """Each weight of a model with one vocabulary, by Marian's name for it. A matrix is inputs by outputs."""
    width, wide, tokens = config["dim-emb"], config["transformer-dim-ffn"], config["dim-vocabs"][1]
    square, vector = (width, width), (1, width)
    norm = {"ln_scale": vector, "ln_bias": vector}
    attention = {f"W{part}": square for part in "qkvo"} | {f"b{part}": vector for part in "qkvo"}
    attention |= {f"Wo_{name}": shape for name, shape in norm.items()}
    last_norm = {f"ffn_{name}": shape for name, shape in norm.items()}
    feed_forward = {"W1": (width, wide), "b1": (1, wide), "W2": (wide, width), "b2": vector} | last_norm
    stacks = {
        ("encoder", config["enc-depth"]): {"self": attention, "ffn": feed_forward},
        ("decoder", config["dec-depth"]): {
            "rnn": {"W": square, "Wf": square, "bf": vector} | last_norm,
            "context": attention,
            "ffn": feed_forward,
        },
    }
    return {"Wemb": (tokens, width), "decoder_ff_logit_out_b": (1, tokens)} | {
        f"{stack}_l{layer}_{block}_{name}": shape
        for (stack, depth), blocks in stacks.items()
        for layer in range(1, depth + 1)
        for block, parts in blocks.items()
        for name, shape in parts.items()
    }


def model(config: Mapping, weights: Mapping[str, np.ndarray], largest_inputs: Mapping[str, float]) -> bytes:
    """Those weights that have a largest input are the matrices, and are quantised."""
    items = {}
    for name, values in weights.items():
        if name not in largest_inputs:
            items[name] = FLOAT32, values.shape, values.astype("<f4").tobytes()
            continue
        items[name] = INTGEMM8, values.shape, _quantised(values if "Wemb" in name else values.T)
        multiplier = np.array([[127 / largest_inputs[name]]], "<f4")
        if "Wemb" in name:
            items[f"{name}_QuantMultA"] = INTGEMM8, (1, 1), _quantised(multiplier)
        if "Wemb" not in name or name == "Wemb":
            items[f"{name.replace('Wemb', 'none')}_QuantMultA"] = FLOAT32, (1, 1), multiplier.tobytes()
    text = yaml.safe_dump(dict(config)).encode()
    return container(items | {"special:model.yml": (INT8, (len(text),), text)})


def within_7_bits(file: Path) -> bytes:
    """A model with weights so small that an AVX2 kernel, as fxtranslate has, adds them without overflow."""
    items = {}
    for name, (kind, shape, data) in NamedArrays(file).found.items():
        items[name] = kind, shape, data.tobytes()
        if kind == INTGEMM8 and shape != [1, 1]:
            count = math.prod(shape)
            weights = data[:count].view(np.int8) / data[count : count + 4].view("<f4")
            items[name] = kind, shape, _quantised(weights, 64)
    return container(items)


def shortlist(lists: Sequence[Sequence[int]], first: int = 50) -> bytes:
    return firefox_writer.shortlist(lists, first)


def _quantised(values: np.ndarray, largest: int = 127) -> bytes:
    multiplier = np.float32(largest / np.abs(values).max())
    return np.round(values * multiplier).astype(np.int8).tobytes() + multiplier.tobytes()
