"""An encoder-decoder Transformer's weights, in one shape for every family."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Activation = Literal["relu", "swish", "gelu", "gelu_tanh"]

LONGEST = 512
"""The most tokens on either side. Models commonly have this many positions."""


@dataclass(frozen=True, slots=True)
class Matrix:
    """Outputs by inputs. A row of `values` times its `scale` is the real one.

    With an `input_step` its inputs are quantised in steps of that size. Else each row of them gets its own.
    """

    values: NDArray[np.int8]
    scale: Floats
    bias: Floats | None = None
    input_step: float | None = None

    @classmethod
    def quantised(cls, weights: Floats, bias: Floats | None = None) -> Self:
        scale = np.maximum(np.abs(weights).max(axis=1), 1e-30) / np.float32(127)
        return cls(np.round(weights / scale[:, None]).astype(np.int8), scale, bias)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Matrices that have the same input, as one whose output is theirs in a row."""
        biases = [np.zeros_like(part.scale) if part.bias is None else part.bias for part in parts]
        steps = [part.input_step for part in parts if part.input_step]
        return cls(
            np.concatenate([part.values for part in parts]),
            np.concatenate([part.scale for part in parts]),
            np.concatenate(biases) if any(part.bias is not None for part in parts) else None,
            max(steps, default=None),
        )

    def times(self, factor: float) -> Self:
        return replace(self, scale=self.scale * np.float32(factor))

    def rows(self, chosen: NDArray[np.intp]) -> Self:
        bias = None if self.bias is None else self.bias[chosen]
        return replace(self, values=self.values[chosen], scale=self.scale[chosen], bias=bias)


@dataclass(frozen=True, slots=True)
class Norm:
    """Layer normalisation. With no `bias` it is by the root mean square."""

    scale: Floats
    bias: Floats | None
    epsilon: float


@dataclass(frozen=True, slots=True)
class SelfAttention:
    norm: Norm
    query_key_value: Matrix
    output: Matrix


@dataclass(frozen=True, slots=True)
class CrossAttention:
    norm: Norm
    query: Matrix
    key_value: Matrix
    output: Matrix


@dataclass(frozen=True, slots=True)
class FeedForward:
    """If it is gated, the activation is multiplied by the output of `linear`."""

    norm: Norm
    activation: Activation
    inner: Matrix
    outer: Matrix
    linear: Matrix | None = None


@dataclass(frozen=True, slots=True)
class Ssru:
    """The "simpler simple recurrent unit" (Kim and others, 2019), in place of self-attention."""

    norm: Norm
    cell: Matrix
    forget: Matrix


Sublayer = SelfAttention | CrossAttention | FeedForward | Ssru


@dataclass(frozen=True, slots=True)
class Stack:
    """An encoder or a decoder. With a `last_norm` each sublayer's norm comes before it, and else after it.

    `positions` are added to the embeddings. `distances` are added to self-attention's scores: a row for each
    distance from the query to the key, from `-LONGEST` on, with a column for each head.
    """

    embeddings: Matrix
    sublayers: Sequence[Sublayer]
    heads: int
    query_scale: float
    last_norm: Norm | None = None
    positions: Floats | None = None
    distances: Floats | None = None


@dataclass(frozen=True, slots=True)
class Transformer:
    """With no `start` token, the decoder starts from a vector of zeros.

    It `aligns` if the first head of its last cross-attention was trained to be a word alignment.
    """

    encoder: Stack
    decoder: Stack
    output: Matrix
    start: int | None
    end: int
    aligns: bool = False

    @property
    def longest(self) -> int:
        """The most tokens that it has positions for."""
        tables = (stack.positions for stack in (self.encoder, self.decoder))
        return min([LONGEST, *(len(table) for table in tables if table is not None)])


def distance_table(buckets: Floats, furthest: int, *, both_ways: bool) -> Floats:
    """Biases that are learnt for buckets of distances: near ones each their own, far ones by ratio."""
    distance = np.arange(-LONGEST, LONGEST)
    count = len(buckets) // 2 if both_ways else len(buckets)
    size, exact = np.abs(distance), count // 2
    ratio = np.log2(np.maximum(size, 1) / exact) / np.log2(furthest / exact)
    bucket = np.where(
        size < exact, size, np.minimum(exact + (ratio * (count - exact)).astype(int), count - 1)
    )
    return buckets.take(bucket + (count * (distance > 0) if both_ways else 0), axis=0)
