"""CTranslate2's model.bin, read for our decoder and written again after training."""

import os
import re
import struct
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dragoman.models.decoder.weights import (
    Activation,
    CrossAttention,
    FeedForward,
    Floats,
    Matrix,
    Norm,
    SelfAttention,
    Stack,
    Sublayer,
    Transformer,
    distance_table,
)

# The file's version, its architecture and that one's revision.
_KNOWN = 6, "TransformerSpec", 7
_TYPES = dict(enumerate(["<f4", "i1", "<i2", "<i4", "<f2"]))
_ACTIVATIONS: dict[int, Activation] = {0: "relu", 1: "gelu_tanh", 2: "swish", 3: "gelu"}
# What changes nothing in a translation, whatever its value.
_IDLE = re.compile(r".*/(alignment_(heads|layer)|embeddings_merge|relative_attention_(bias|max_distance))")


class Unsupported(Exception):
    """The model has a part that our decoder lacks."""


class _Variable(NamedTuple):
    shape: tuple[int, ...]
    kind: int
    offset: int


class ModelFile:
    """The variables are mapped into memory when they are asked for. An alias gives the very same array."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "model.bin"
        self.variables: dict[str, _Variable] = {}
        with self._path.open("rb") as file:
            self.form = _number(file, 4), _text(file), _number(file, 4)
            for _ in range(_number(file, 4)):
                if not (name := _text(file)):
                    break
                shape = tuple(_number(file, 4) for _ in range(_number(file, 1)))
                kind, length = _number(file, 1), _number(file, 4)
                self.variables[name] = _Variable(shape, kind, file.tell())
                file.seek(length, os.SEEK_CUR)
            for _ in range(min(_number(file, 4), 4 * len(self.variables))):
                alias, name = _text(file), _text(file)
                for ending in ("", "_scale"):
                    if name + ending in self.variables:
                        self.variables[alias + ending] = self.variables[name + ending]
        self._mapped: NDArray[np.uint8] | None = None
        self._arrays: dict[_Variable, NDArray[Any]] = {}
        self.unread = set(self.variables)

    def __contains__(self, name: str) -> bool:
        return name in self.variables

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self or (variable := self.variables[name]).kind not in _TYPES:
            raise Unsupported(name)
        if self._mapped is None:
            self._mapped = np.memmap(self._path, mode="r")
        self.unread.discard(name)
        array = np.ndarray(variable.shape, _TYPES[variable.kind], self._mapped, variable.offset)
        return self._arrays.setdefault(variable, array)

    def floats(self, name: str) -> Floats:
        return self[name].astype(np.float32)

    def optional(self, name: str) -> Floats | None:
        return self.floats(name) if name in self else None

    def matrix(self, at: str) -> Matrix:
        weights, bias = self[f"{at}/weight"], self.optional(f"{at}/bias")
        if weights.dtype == np.int8:
            return Matrix(weights, np.reciprocal(self.floats(f"{at}/weight_scale")), bias)
        if weights.dtype.kind != "f":
            raise Unsupported(at)
        return Matrix.quantised(weights.astype(np.float32), bias)


def _number(file: BinaryIO, size: int) -> int:
    return int.from_bytes(file.read(size), "little")


def _text(file: BinaryIO) -> str:
    return file.read(_number(file, 2)).rstrip(b"\0").decode(errors="replace")


def read_transformer(folder: Path, start: int, end: int, epsilon: float) -> Transformer:
    """It raises `Unsupported` unless every variable in the file is understood."""
    file = ModelFile(folder)
    if file.form != _KNOWN:
        raise Unsupported(str(file.form))
    encoder = _stack(file, "encoder", "encoder/embeddings_0", epsilon)
    decoder = _stack(file, "decoder", "decoder/embeddings", epsilon)
    output = file.matrix("decoder/projection")
    if "decoder/scale_outputs" in file:
        output = output.times(float(file["decoder/scale_outputs"]))
    from_zeros = file["decoder/start_from_zero_embedding"]
    for name in sorted(file.unread):
        if not _IDLE.fullmatch(name) and (file[name].ndim or file[name]):  # A switch may be there, but off.
            raise Unsupported(name)
    return Transformer(encoder, decoder, output, None if from_zeros else start, end)


def _stack(file: ModelFile, side: str, embeddings_at: str, epsilon: float) -> Stack:
    def norm(at: str) -> Norm:
        return Norm(file.floats(f"{at}/layer_norm/gamma"), file.optional(f"{at}/layer_norm/beta"), epsilon)

    def sublayers() -> Iterator[Sublayer]:
        layer = 0
        while f"{(at := f'{side}/layer_{layer}')}/ffn/linear_0/weight" in file:
            own, other, ffn = f"{at}/self_attention", f"{at}/attention", f"{at}/ffn"
            yield SelfAttention(norm(own), *(file.matrix(f"{own}/linear_{n}") for n in range(2)))
            if side == "decoder":
                yield CrossAttention(norm(other), *(file.matrix(f"{other}/linear_{n}") for n in range(3)))
            inner, outer = (file.matrix(f"{ffn}/linear_{n}") for n in range(2))
            gated = file.matrix(f"{ffn}/linear_0_noact") if f"{ffn}/linear_0_noact/weight" in file else None
            yield FeedForward(norm(ffn), _ACTIVATIONS[activation], inner, outer, gated)
            layer += 1

    first = f"{side}/layer_0/self_attention"
    activation, heads = int(file[f"{side}/activation"]), int(file[f"{side}/num_heads"])
    depth = len(file[f"{first}/linear_0/weight"]) // 3 // heads
    scales = {float(file[name]) for name in file.variables if re.fullmatch(f"{side}/.*/queries_scale", name)}
    if activation not in _ACTIVATIONS or depth % 8 or len(scales) > 1:
        raise Unsupported(side)
    embeddings, scaled = file.matrix(embeddings_at), file[f"{side}/scale_embeddings"]
    factor = float(scaled) if scaled.dtype.kind == "f" else embeddings.values.shape[1] ** 0.5 if scaled else 1
    stack = Stack(embeddings.times(factor), list(sublayers()), heads, scales.pop() if scales else depth**-0.5)
    if file[f"{side}/pre_norm"]:
        stack = replace(stack, last_norm=norm(side))
    if f"{first}/relative_attention_bias" not in file:
        return replace(stack, positions=file.floats(f"{side}/position_encodings/encodings"))
    tables = {each for name, each in file.variables.items() if re.fullmatch(f"{side}/.*attention_bias", name)}
    if len(tables) > 1:  # Each layer has its own.
        raise Unsupported(side)
    buckets = file.floats(f"{first}/relative_attention_bias")
    furthest = int(file[f"{first}/relative_attention_max_distance"])
    return replace(stack, distances=distance_table(buckets, furthest, both_ways=side == "encoder"))


def write_transformer(base: Path, weights: Transformer, folder: Path) -> None:
    """Write the model of the folder `base` with other weights, into another folder."""
    file = ModelFile(base)
    arrays = {name: file[name] for name in file.variables}

    def put(at: str, part: Matrix | Norm | None) -> None:
        if isinstance(part, Matrix):
            own = {"weight": part.values, "weight_scale": np.reciprocal(part.scale), "bias": part.bias}
        else:
            own = {"layer_norm/gamma": part.scale, "layer_norm/beta": part.bias} if part else {}
        # A table that is tied to the output has no bias of its own.
        new = {f"{at}/{name}": array for name, array in own.items() if array is not None}
        arrays.update({name: array for name, array in new.items() if name in file or name.endswith("_scale")})

    def put_table(at: str, table: Matrix) -> None:
        """The file has the factor of its scales elsewhere. Training leaves its first row as it was."""
        put(at, table.times(file.matrix(at).scale[0] / table.scale[0]))

    put_table("encoder/embeddings_0", weights.encoder.embeddings)
    put_table("decoder/embeddings", weights.decoder.embeddings)
    put_table("decoder/projection", weights.output)
    for side, stack in (("encoder", weights.encoder), ("decoder", weights.decoder)):
        put(side, stack.last_norm)
        layers = count()
        for sublayer in stack.sublayers:
            if isinstance(sublayer, SelfAttention):
                layer = f"{side}/layer_{next(layers)}"
            block, matrices = _names(sublayer)
            put(f"{layer}/{block}", sublayer.norm)
            for name, matrix in matrices.items():
                put(f"{layer}/{block}/linear_{name}", matrix)
    _write(folder / "model.bin", arrays)


def _names(sublayer: Sublayer) -> tuple[str, dict[int | str, Matrix | None]]:
    match sublayer:
        case SelfAttention():
            return "self_attention", {0: sublayer.query_key_value, 1: sublayer.output}
        case CrossAttention():
            return "attention", {0: sublayer.query, 1: sublayer.key_value, 2: sublayer.output}
        case FeedForward():
            return "ffn", {0: sublayer.inner, 1: sublayer.outer, "0_noact": sublayer.linear}
    raise Unsupported(type(sublayer).__name__)


def _write(path: Path, arrays: Mapping[str, NDArray[Any]]) -> None:
    """An array that has several names is written once. An alias brings its scales along."""

    def text(words: str) -> bytes:
        return struct.pack("<H", len(words) + 1) + words.encode() + b"\0"

    first_names = {id(array): name for name, array in reversed(list(arrays.items()))}
    aliases = {
        name: first_names[id(array)] for name, array in arrays.items() if first_names[id(array)] != name
    }
    own = {name: array for name, array in arrays.items() if name.removesuffix("_scale") not in aliases}
    own = {name: array for name, array in own.items() if name not in aliases}
    kinds = {np.dtype(kind): number for number, kind in _TYPES.items()}
    version, architecture, revision = _KNOWN
    with path.open("wb") as file:
        file.write(struct.pack("<I", version) + text(architecture) + struct.pack("<2I", revision, len(own)))
        for name, array in own.items():
            shape = struct.pack(f"<B{array.ndim}I", array.ndim, *array.shape)
            file.write(text(name) + shape + struct.pack("<BI", kinds[array.dtype], array.nbytes))
            file.write(array.tobytes())
        file.write(struct.pack("<I", len(aliases)))
        file.write(b"".join(text(alias) + text(name) for alias, name in aliases.items()))
