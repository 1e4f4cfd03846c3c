"""Reading Marian's binary model and shortlist files, in the form that Firefox's models are published."""

import math
import struct
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from numpy.typing import NDArray

from dragoman.models.decoder.output import TokenIds
from dragoman.models.decoder.search import Shortlist
from dragoman.models.decoder.weights import (
    LONGEST,
    CrossAttention,
    FeedForward,
    Floats,
    Matrix,
    Norm,
    SelfAttention,
    Ssru,
    Stack,
    Sublayer,
    Transformer,
)
from dragoman.models.failures import Unusable

FLOAT32, INTGEMM8 = 0x0404, 0x4101
SHORTLIST_MAGIC = 0xF11A48D5013417F5
CONFIGURATION = "special:model.yml"
# The settings that would change the arithmetic, as all of Firefox's models have them.
_ARCHITECTURE = {
    "type": "transformer",
    "dec-cell": "ssru",
    "transformer-decoder-autoreg": "rnn",
    "transformer-ffn-activation": "relu",
    "transformer-ffn-depth": 2,
    "transformer-guided-alignment-layer": "last",
    "transformer-postprocess": "dan",
    "transformer-postprocess-emb": "d",
    "transformer-postprocess-top": "",
    "transformer-preprocess": "",
    "transformer-rnn-projection": False,
    "transformer-train-position-embeddings": False,
}


class NamedArrays:
    """A model's named arrays, mapped into memory."""

    def __init__(self, file: Path) -> None:
        data = np.memmap(file, mode="r")
        version, count = np.frombuffer(data, "<u8", 2).tolist()
        if version != 1:
            raise ValueError
        headers = np.frombuffer(data, "<u8", 4 * count, 16).reshape(count, 4).tolist()
        place = 16 + 32 * count

        def take(length: int) -> NDArray[np.uint8]:
            nonlocal place
            place += length
            return np.frombuffer(data, np.uint8, length, place - length)

        names = [take(length).tobytes().rstrip(b"\0").decode() for length, *_ in headers]
        shapes = [take(4 * rank).view("<i4").tolist() for _, _, rank, _ in headers]
        take(int.from_bytes(take(8).tobytes(), "little"))
        self.found = {
            name: (kind, shape, take(length))
            for name, shape, (_, kind, _, length) in zip(names, shapes, headers, strict=True)
        }

    def configuration(self) -> dict[str, Any]:
        return dict(yaml.safe_load(self.found[CONFIGURATION][2].tobytes().rstrip(b"\0")))

    def floats(self, name: str) -> Floats:
        kind, shape, data = self.found[name]
        if kind == INTGEMM8:
            values, multiplier = self._quantised(name)
            return (values / multiplier).astype(np.float32)
        if kind != FLOAT32:
            raise ValueError
        return np.frombuffer(data, "<f4", math.prod(shape)).copy()

    def matrix(self, name: str, bias: str = "") -> Matrix:
        """A quantised one is stored transposed, though its shape does not say so. Embeddings never are."""
        kind, (rows, columns), _ = self.found[name]
        added = self.floats(bias) if bias else None
        if kind != INTGEMM8:
            weights = self.floats(name).reshape(rows, columns)
            return Matrix.quantised(weights if "Wemb" in name else weights.T, added)
        values, multiplier = self._quantised(name)
        values = values.reshape((rows, columns) if "Wemb" in name else (columns, rows))
        # The inputs' multiplier was measured in training. The output layer's goes by either name.
        names = ["none_QuantMultA"] * ("Wemb" in name) + [f"{name}_QuantMultA"]
        step = next((1 / float(self.floats(each)[0]) for each in names if each in self.found), None)
        return Matrix(values, np.full(len(values), 1 / multiplier), added, step)

    def _quantised(self, name: str) -> tuple[NDArray[np.int8], np.float32]:
        _, shape, data = self.found[name]
        count = math.prod(shape)
        return np.frombuffer(data, np.int8, count), np.frombuffer(data, "<f4", 1, count)[0]


def read_transformer(file: Path) -> Transformer:
    try:
        items = NamedArrays(file)
        config = items.configuration()
        for key, value in _ARCHITECTURE.items():
            if config.get(key, value) != value:
                raise Unusable(f"its {key} is {config[key]!r}, where Firefox's models have {value!r}")
        return _transformer(items, config)
    except (ArithmeticError, LookupError, TypeError, ValueError, yaml.YAMLError):
        raise Unusable(f"its {file.name} is damaged, or is not in Marian's binary format") from None


def _transformer(items: NamedArrays, config: dict[str, Any]) -> Transformer:
    def norm(at: str) -> Norm:
        return Norm(items.floats(f"{at}_ln_scale"), items.floats(f"{at}_ln_bias"), 1e-6)

    def affine(at: str, parts: str) -> Matrix:
        each = [items.matrix(f"{at}_W{part}", f"{at}_b{part}") for part in parts]
        return Matrix.joined(each) if len(each) > 1 else each[0]

    def sublayers(side: str, depth: int) -> Iterator[Sublayer]:
        for layer in range(1, depth + 1):
            own, rnn, other, ffn = (f"{side}_l{layer}_{name}" for name in ("self", "rnn", "context", "ffn"))
            if side == "encoder":
                yield SelfAttention(norm(f"{own}_Wo"), affine(own, "qkv"), affine(own, "o"))
            else:
                yield Ssru(norm(f"{rnn}_ffn"), items.matrix(f"{rnn}_W"), affine(rnn, "f"))
                yield CrossAttention(norm(f"{other}_Wo"), *(affine(other, part) for part in ("q", "kv", "o")))
            yield FeedForward(norm(f"{ffn}_ffn"), "relu", affine(ffn, "1"), affine(ffn, "2"))

    is_shared = "Wemb" in items.found
    output = items.matrix("Wemb" if is_shared else "decoder_Wemb", "decoder_ff_logit_out_b")
    source = output if is_shared else items.matrix("encoder_Wemb")
    width, heads = output.values.shape[1], int(config["transformer-heads"])
    angles = np.arange(LONGEST)[:, None] * np.logspace(0, -4, width // 2)
    positions = np.hstack([np.sin(angles), np.cos(angles)]).astype(np.float32)
    encoder, decoder = (
        Stack(
            table.times(width**0.5),
            list(sublayers(side, depth)),
            heads,
            (width / heads) ** -0.5,
            None,
            positions,
        )
        for side, table, depth in (
            ("encoder", source, config["enc-depth"]),
            ("decoder", output, config["dec-depth"]),
        )
    )
    return Transformer(encoder, decoder, output, start=None, end=0, aligns=True)


def read_lists(file: Path, sizes: tuple[int, int]) -> tuple[int, list[NDArray[np.uint32]]]:
    """How many of the most frequent tokens are always listed, and each source token's likely translations.

    `sizes` are the vocabularies'.
    """
    data = file.read_bytes()
    try:
        magic, _, first, _, sources, total = struct.unpack_from("<6Q", data)
        starts = np.frombuffer(data, "<u8", sources, 48).tolist()
        lists = np.frombuffer(data, "<u4", total, 48 + 8 * sources)
        if magic != SHORTLIST_MAGIC or not first:
            raise ValueError
    except (OverflowError, ValueError, struct.error):
        raise Unusable(f"its {file.name} is damaged, or is not a binary shortlist") from None
    if sources > sizes[0] + 1 or max(first - 1, lists.max(initial=0)) >= sizes[1]:
        raise Unusable(f"its {file.name} was made for another vocabulary")
    starts += [total] * (sizes[0] + 1 - sources)
    return first, [lists[start:end] for start, end in pairwise(starts)]


def read_shortlist(
    file: Path, sizes: tuple[int, int], copied: Callable[[Sequence[int]], list[int]]
) -> Shortlist:
    """A source also gets the tokens in which it would be `copied`, for its names and numbers."""
    first, lists = read_lists(file, sizes)

    def own(source: Sequence[int]) -> TokenIds:
        is_listed = np.arange(sizes[1]) < first
        is_listed[np.concatenate([lists[token] for token in source])] = True
        is_listed[copied(source)] = True
        # Marian fills up to a multiple of 8 with the next most frequent, and may then write one of those.
        is_listed[np.flatnonzero(~is_listed[: first + 1000])[: -np.count_nonzero(is_listed) % 8]] = True
        return np.flatnonzero(is_listed)

    return Shortlist(np.arange(first), own)
