"""A Transformer as two graphs: one encodes a source, and the other takes one step for each row of a batch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from dragoman.models.decoder.graph import LAST_AXIS, ZERO_POINT, GraphBuilder, Threading
from dragoman.models.decoder.onnx_format import type_number
from dragoman.models.decoder.weights import (
    LONGEST,
    CrossAttention,
    FeedForward,
    Floats,
    Matrix,
    SelfAttention,
    Ssru,
    Stack,
    Sublayer,
    Transformer,
)

_BYTE_STEP = np.array([1 / 127], np.float32)


@dataclass(frozen=True, slots=True)
class Shape:
    """What a row of the step's graph remembers.

    Its `source` and its `target` each have so many planes (keys or values) of heads by tokens by depth. It
    has so many recurrent `cells`, each as wide as the model.

    Reading the planes is a large part of a step's time. So a `compact` source is in bytes, with a scale for
    each column of each plane. Only the kernel for floats tells where it attends, as an alignment needs.
    """

    width: int
    heads: int
    depth: int
    source: int
    target: int
    cells: int
    compact: bool

    @property
    def source_type(self) -> type[np.generic]:
        return np.int8 if self.compact else np.float32

    @classmethod
    def of(cls, model: Transformer) -> Self:
        decoder = model.decoder
        kinds = [type(sublayer) for sublayer in decoder.sublayers]
        inner = next(len(each.query.values) for each in decoder.sublayers if isinstance(each, CrossAttention))
        return cls(
            width=decoder.embeddings.values.shape[1],
            heads=decoder.heads,
            depth=inner // decoder.heads,
            source=2 * kinds.count(CrossAttention),
            target=2 * kinds.count(SelfAttention),
            cells=kinds.count(Ssru),
            compact=not model.aligns,
        )


class Source(NamedTuple):
    """Cross-attention's keys and values: plane, head, token, depth. If compact, the planes have `scales`."""

    planes: NDArray[Any]
    scales: Floats | None


class Network:
    """Any number of threads may run it at once. A table of tokens is an input, so that graphs share it."""

    def __init__(self, model: Transformer, threads: Threading) -> None:
        self.shape = Shape.of(model)
        self.table = token_table(model.decoder.embeddings)
        is_shared = model.encoder.embeddings.values is model.decoder.embeddings.values
        self._source_table = self.table if is_shared else token_table(model.encoder.embeddings)
        self.start = len(self.table) - 1 if model.start is None else model.start
        self.end, self.aligns = model.end, model.aligns
        self.longest = model.longest
        self._encoder = _encoder(model, self.shape).session(threads.usual)
        self.step = _Step(model, self.shape).graph.sessions(threads)

    def encode(self, sources: Sequence[Sequence[int]]) -> list[Source]:
        # ONNX Runtime has another kernel for a single token, so a source is never shorter than two.
        tokens = np.zeros((len(sources), max(2, *map(len, sources))), np.int32)
        for row, source in zip(tokens, sources, strict=True):
            row[: len(source)] = source
        feed = {
            "table": self._source_table,
            "tokens": tokens,
            "places": np.arange(tokens.shape[1], dtype=np.int32),
            "ends": np.array([len(source) - 1 for source in sources], np.int32),
        }
        planes, *scales = self._encoder.run(None, feed)
        planes = planes.reshape(*tokens.shape, self.shape.source, self.shape.heads, self.shape.depth)
        return [
            Source(
                planes[index, : len(source)].transpose(1, 2, 0, 3),
                scales[0][index].reshape(self.shape.source, 1, -1) if scales else None,
            )
            for index, source in enumerate(sources)
        ]


def token_table(matrix: Matrix) -> NDArray[np.uint8]:
    """A row of unsigned bytes for each token, and a last row of zeros that is no token's."""
    table = np.full((len(matrix.values) + 1, matrix.values.shape[1]), ZERO_POINT)
    table[:-1] ^= matrix.values.view(np.uint8)
    return table


def _encoder(model: Transformer, shape: Shape) -> GraphBuilder:
    """Attention reads no further than each source's own end, so padding changes nothing."""
    graph, stack = GraphBuilder(), model.encoder
    tokens, places = graph.input("tokens", np.int32), graph.input("places", np.int32)
    ends = graph.input("ends", np.int32)
    longest = graph("Add", graph("ReduceMax", places, keepdims=0), np.int32(1))
    bias = None
    if stack.distances is not None:
        by_head = _by_distance(graph, stack.distances, graph("Unsqueeze", places, LAST_AXIS), places)
        bias = graph("Unsqueeze", graph("Transpose", by_head, perm=[2, 0, 1]), np.array([0]))

    def attend(x: str, sublayer: Sublayer) -> str:
        assert isinstance(sublayer, SelfAttention)
        joined = graph.linear(x, sublayer.query_key_value)
        mixed, *_ = graph.several(
            "GroupQueryAttention",
            [joined, None, None, None, None, ends, longest, None, None, None, bias],
            [None] * 4,
            **_heads(stack),
            causal=0,
            qk_output=2,
        )
        return graph.linear(mixed, sublayer.output)

    encoded = _through(graph, stack, _embedded(graph, stack, tokens, places), attend)
    planes = Matrix.joined(
        [each.key_value for each in model.decoder.sublayers if isinstance(each, CrossAttention)]
    )
    if not shape.compact:
        graph("Identity", graph.linear(encoded, planes), into=graph.output("planes", np.float32))
        return graph
    # Padding becomes copies of the last token, so that it has no say in the scales.
    own = graph("Cast", graph("Min", places, graph("Unsqueeze", ends, LAST_AXIS)), to=type_number(np.int64))
    encoded = graph("GatherND", encoded, graph("Unsqueeze", own, LAST_AXIS), batch_dims=1)
    floats, result = graph.linear(encoded, planes), graph.output("planes", np.int8)
    scales = graph("ReduceMax", graph("Abs", floats), np.array([1]), into=graph.output("scales", np.float32))
    graph("QuantizeLinear", graph("Div", floats, scales), _BYTE_STEP[0], np.int8(0), into=result)
    return graph


class _Step:
    """Each row has its own place and its own source's length, and attention reads no further than those.

    The planes and cells are inputs, and outputs with "new_" before their names. Where both are bound to the
    same memory, a step writes only what it adds.
    """

    def __init__(self, model: Transformer, shape: Shape) -> None:
        self._shape = shape
        self.graph = graph = GraphBuilder()
        self._stack = stack = model.decoder
        self._counts = dict.fromkeys(("source", "target", "cells", "scales"), 0)
        self._aligning = None
        if model.aligns:
            self._aligning = [each for each in stack.sublayers if isinstance(each, CrossAttention)][-1]
        tokens = graph.input("tokens", np.int32)
        self._last = {"target": graph.input("places", np.int32), "source": graph.input("ends", np.int32)}
        self._most = {
            side: graph("Add", graph("ReduceMax", last, keepdims=0), np.int32(1))
            for side, last in self._last.items()
        }
        self._nothing = graph.input("nothing", np.float32)
        places = graph("Unsqueeze", self._last["target"], LAST_AXIS)
        self._bias = None
        if stack.distances is not None:
            keys = graph("Range", np.int32(0), self._most["target"], np.int32(1))
            by_head = graph("Transpose", _by_distance(graph, stack.distances, places, keys), perm=[0, 2, 1])
            self._bias = graph("Unsqueeze", by_head, np.array([2]))
        embedded = _embedded(graph, stack, graph("Unsqueeze", tokens, LAST_AXIS), places)
        hidden = _through(graph, stack, embedded, self._attend)
        graph("Squeeze", hidden, np.array([1]), into=graph.output("hidden", np.float32))

    def _attend(self, x: str, sublayer: Sublayer) -> str:
        graph = self.graph
        if isinstance(sublayer, Ssru):
            return self._recur(x, sublayer)
        if isinstance(sublayer, SelfAttention):
            joined = graph.linear(x, sublayer.query_key_value)
            mixed, _ = self._attention("target", [joined, None, None], self._bias)
            return graph.linear(mixed, sublayer.output)
        assert isinstance(sublayer, CrossAttention)
        query = graph.linear(x, sublayer.query)
        if self._shape.compact:
            return graph.linear(self._compact_attention(query), sublayer.output)
        mixed, shares = self._attention("source", [query, self._nothing, self._nothing], None)
        if sublayer is self._aligning:
            first = graph("Gather", shares, np.int64(0), axis=1)
            graph("ArgMax", first, axis=-1, keepdims=0, into=graph.output("links", np.int64))
        return graph.linear(mixed, sublayer.output)

    def _attention(self, side: str, parts: list[str | None], bias: str | None) -> tuple[str, str]:
        """Asking for the shares also selects ONNX Runtime's plain kernel, the quicker for so few tokens."""
        (keys, new_keys), (values, new_values) = self._state(side), self._state(side)
        mixed, _, _, shares = self.graph.several(
            "GroupQueryAttention",
            [*parts, keys, values, self._last[side], self._most[side], None, None, None, bias],
            [None, new_keys, new_values, None],
            **_heads(self._stack),
            qk_output=2,
        )
        return mixed, shares

    def _compact_attention(self, query: str) -> str:
        """The keys' scales go into the query, and the values' into the result."""
        graph = self.graph
        (keys, new_keys), (values, new_values) = (self._state("source", np.int8) for _ in range(2))
        key_scales, value_scales = (graph.input(self._next("scales"), np.float32) for _ in range(2))
        parts = graph("Mul", query, key_scales), self._nothing, self._nothing
        mixed, _, _ = graph.several(
            "GroupQueryAttention",
            [
                *parts,
                keys,
                values,
                self._last["source"],
                self._most["source"],
                *[None] * 5,
                _BYTE_STEP,
                _BYTE_STEP,
            ],
            [None, new_keys, new_values],
            **_heads(self._stack),
            k_quant_type="PER_TENSOR",
            v_quant_type="PER_TENSOR",
            kv_cache_bit_width=8,
        )
        return graph("Mul", mixed, value_scales)

    def _recur(self, x: str, sublayer: Ssru) -> str:
        graph = self.graph
        cell, new_cell = self._state("cells")
        quantised = graph.quantised(x, sublayer.cell.input_step)
        fresh, forget = graph.product(quantised, sublayer.cell), graph.product(quantised, sublayer.forget)
        kept = graph("Mul", graph("Sub", cell, fresh), graph("Sigmoid", forget))
        return graph("Relu", graph("Add", fresh, kept, into=new_cell))

    def _state(self, kind: str, numbers: type[np.generic] = np.float32) -> tuple[str, str]:
        name = self._next(kind)
        return self.graph.input(name, numbers), self.graph.output(f"new_{name}", numbers)

    def _next(self, kind: str) -> str:
        self._counts[kind] += 1
        return f"{kind}{self._counts[kind] - 1}"


def _heads(stack: Stack) -> dict[str, Any]:
    return {"num_heads": stack.heads, "kv_num_heads": stack.heads, "scale": stack.query_scale}


def _embedded(graph: GraphBuilder, stack: Stack, tokens: str, places: str) -> str:
    rows = graph("Gather", graph.input("table", np.uint8), tokens)
    scales = graph("Gather", np.append(stack.embeddings.scale, np.float32(0))[:, None], tokens)
    x = graph("Mul", graph("DequantizeLinear", rows, np.float32(1), ZERO_POINT), scales)
    return x if stack.positions is None else graph("Add", x, graph("Gather", stack.positions, places))


def _by_distance(graph: GraphBuilder, table: Floats, queries: str, keys: str) -> str:
    return graph("Gather", table, graph("Sub", graph("Add", keys, np.int32(LONGEST)), queries))


def _through(graph: GraphBuilder, stack: Stack, x: str, attend: Callable[[str, Sublayer], str]) -> str:
    """All the sublayers in turn, each adding to the residual stream `x`."""
    norms = [sublayer.norm for sublayer in stack.sublayers]
    normed = x
    if stack.last_norm:
        first, *norms = [*norms, stack.last_norm]
        normed = graph.normed(x, first)
    for sublayer, norm in zip(stack.sublayers, norms, strict=True):
        if isinstance(sublayer, FeedForward):
            change = _feed_forward(graph, normed, sublayer)
        else:
            change = attend(normed, sublayer)
        x, normed = graph.added_and_normed(x, change, norm)
        x = x if stack.last_norm else normed
    return normed


def _feed_forward(graph: GraphBuilder, x: str, sublayer: FeedForward) -> str:
    quantised = graph.quantised(x, sublayer.inner.input_step)
    if (
        sublayer.activation == "relu"
        and not sublayer.linear
        and sublayer.inner.bias is None
        and quantised.row_scale
    ):
        # A positive factor passes through ReLU, so the wide rows need not be multiplied by it.
        wide = graph.quantised(
            graph.product(quantised._replace(row_scale=None), sublayer.inner), None, rectified=True
        )
        return graph.product(
            wide._replace(row_scale=graph("Mul", wide.row_scale, quantised.row_scale)), sublayer.outer
        )
    inner = graph.product(quantised, sublayer.inner)
    match sublayer.activation:
        case "relu" if sublayer.linear is None:
            return graph.linear(inner, sublayer.outer, rectified=True)
        case "relu":
            inner = graph("Relu", inner)
        case "swish":
            inner = graph("QuickGelu", inner, alpha=1.0)
        case "gelu":
            inner = graph("Gelu", inner)
        case "gelu_tanh":
            inner = graph("Gelu", inner, approximate="tanh")
    if sublayer.linear:
        inner = graph("Mul", inner, graph.product(quantised, sublayer.linear))
    return graph.linear(inner, sublayer.outer)
