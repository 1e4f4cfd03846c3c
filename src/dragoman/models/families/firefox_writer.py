"""Writing Marian's binary model and shortlist files, so that a trained model is still one of Firefox's."""

import struct
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path

import numpy as np
import yaml

from dragoman.models.backends.seq2seq import Example
from dragoman.models.decoder.search import Shortlist
from dragoman.models.decoder.weights import (
    CrossAttention,
    FeedForward,
    Floats,
    Matrix,
    Norm,
    SelfAttention,
    Ssru,
    Sublayer,
    Transformer,
)
from dragoman.models.families.firefox_file import (
    CONFIGURATION,
    FLOAT32,
    INTGEMM8,
    SHORTLIST_MAGIC,
    NamedArrays,
)

Packed = tuple[int, Sequence[int], bytes]
"""An array's type, shape and data."""


def container(items: Mapping[str, Packed]) -> bytes:
    head, names, dimensions, blocks = struct.pack("<2Q", 1, len(items)), b"", b"", []
    for name, (kind, shape, data) in items.items():
        blocks.append(data + bytes(-len(data) % 256))
        head += struct.pack("<4Q", len(name) + 1, kind, len(shape), len(blocks[-1]))
        names += name.encode() + b"\0"
        dimensions += struct.pack(f"<{len(shape)}i", *shape)
    head += names + dimensions
    padding = -(len(head) + 8) % 256
    return head + struct.pack("<Q", padding) + bytes(padding) + b"".join(blocks)


def shortlist(lists: Sequence[Sequence[int]], first: int) -> bytes:
    """From each source token's likely translations, and the number of tokens that are always listed."""
    offsets = np.cumsum([0, *map(len, lists)], dtype="<u8")
    tokens = np.concatenate([np.array(each, "<u4") for each in lists])
    head = struct.pack("<6Q", SHORTLIST_MAGIC, 0, first, max(map(len, lists)), len(offsets), len(tokens))
    return head + offsets.tobytes() + tokens.tobytes()


def with_weights(base: Path, weights: Transformer) -> bytes:
    """The model in the file `base`, with other weights. The scales of its inputs stay as they were."""
    arrays = NamedArrays(base)
    items: dict[str, Packed] = {
        name: (kind, shape, data.tobytes()) for name, (kind, shape, data) in arrays.found.items()
    }

    def put_vector(name: str, values: Floats | None) -> None:
        if values is not None:
            items[name] = FLOAT32, (1, len(values)), values.astype("<f4").tobytes()

    def put_matrix(name: str, matrix: Matrix) -> None:
        """A matrix has one scale here."""
        step = matrix.scale.max()
        values = np.round(matrix.values * (matrix.scale / step)[:, None]).astype(np.int8)
        shape = values.shape if "Wemb" in name else values.shape[::-1]
        items[name] = INTGEMM8, shape, values.tobytes() + np.array(1 / step, "<f4").tobytes()

    def put_sublayer(at: str, norm_at: str, norm: Norm, matrices: Mapping[str, Matrix]) -> None:
        put_vector(f"{at}_{norm_at}_ln_scale", norm.scale)
        put_vector(f"{at}_{norm_at}_ln_bias", norm.bias)
        for letters, joined in matrices.items():
            parts = np.split(np.arange(len(joined.values)), len(letters) or 1)
            for letter, rows in zip(letters or [""], parts, strict=True):
                put_matrix(f"{at}_W{letter}", joined.rows(rows))
                put_vector(f"{at}_b{letter}", joined.rows(rows).bias)

    for side, stack in (("encoder", weights.encoder), ("decoder", weights.decoder)):
        layers = count(1)
        for sublayer in stack.sublayers:
            if isinstance(sublayer, SelfAttention | Ssru):
                layer = f"{side}_l{next(layers)}"
            block, norm_at, matrices = _names(sublayer)
            put_sublayer(f"{layer}_{block}", norm_at, sublayer.norm, matrices)
    source, output = weights.encoder.embeddings, weights.output
    put_vector("decoder_ff_logit_out_b", output.bias)
    if "Wemb" in items:
        put_matrix("Wemb", output)
    else:
        put_matrix("decoder_Wemb", output)
        put_matrix("encoder_Wemb", source.times(source.values.shape[1] ** -0.5))
    text = yaml.safe_dump(arrays.configuration() | {"dim-vocabs": [len(source.values), len(output.values)]})
    items[CONFIGURATION] = items[CONFIGURATION][0], (len(text) + 1,), text.encode() + b"\0"
    return container(items)


def _names(sublayer: Sublayer) -> tuple[str, str, dict[str, Matrix]]:
    """Its block's name, its norm's, and its matrices by the letters of their parts."""
    match sublayer:
        case SelfAttention():
            return "self", "Wo", {"qkv": sublayer.query_key_value, "o": sublayer.output}
        case CrossAttention():
            return "context", "Wo", {"q": sublayer.query, "kv": sublayer.key_value, "o": sublayer.output}
        case FeedForward():
            return "ffn", "ffn", {"1": sublayer.inner, "2": sublayer.outer}
        case Ssru():
            return "rnn", "ffn", {"": sublayer.cell, "f": sublayer.forget}


def lacking(known: Shortlist, examples: Sequence[Example]) -> dict[int, set[int]]:
    """By source token, what to add to its list so that every example can be written.

    A token goes with the one of its source that it is most often seen with, and seldom without (Dice).
    """
    sources: Counter[int] = Counter(token for each in examples for token in set(each.source))
    missed = [
        (each.source, set(each.target).difference(known.own(each.source).tolist())) for each in examples
    ]
    targets = Counter(token for _, tokens in missed for token in tokens)
    both = Counter((first, second) for source, tokens in missed for first in set(source) for second in tokens)
    added: defaultdict[int, set[int]] = defaultdict(set)
    for source, tokens in missed:
        for token in tokens:
            _, best = max((both[each, token] / (sources[each] + targets[token]), each) for each in source)
            added[best].add(token)
    return added
