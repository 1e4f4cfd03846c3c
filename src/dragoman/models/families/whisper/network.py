"""Whisper's Transformer as graphs for ONNX Runtime: one encodes sound, and one reads tokens.

The decoder reads any number of tokens at once, each of which sees only its ancestors. So one call takes in a
prefix, checks a guess or advances a beam, for little more than one token costs: the weights are read once.
"""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dragoman.models.backends.ctranslate2_file import ModelFile
from dragoman.models.decoder.graph import GraphBuilder, Threading
from dragoman.models.decoder.output import OutputLayer
from dragoman.models.decoder.weights import Floats, Norm

_EPSILON = 1e-5

Planes = list[Floats]
"""Each layer's keys (head, depth, position) and values (head, position, depth), in turn."""


class Read(NamedTuple):
    """Each token's `hidden` state and where the alignment heads attend, and the `past` with the tokens."""

    hidden: Floats
    attention: Floats
    past: Planes


class WhisperNetwork:
    """Any number of threads may run it at once. `aligning` are the heads that follow the sound, by layer."""

    def __init__(self, file: ModelFile, aligning: Sequence[Sequence[int]] | None, threads: Threading) -> None:
        self._embeddings = file.matrix("decoder/embeddings")
        self._positions = file.floats("decoder/position_encodings/encodings")
        self._encoder = _encoder(file).sessions(threads)
        self._decoder = _decoder(file, aligning).sessions(threads)
        self._output = OutputLayer(file.matrix("decoder/projection"), threads)
        heads = int(file["decoder/num_heads"])
        depth = self._positions.shape[1] // heads
        nothing = np.empty((heads, depth, 0), np.float32), np.empty((heads, 0, depth), np.float32)
        self.no_past = [plane for _ in _layers(file, "decoder") for plane in nothing]

    def encode(self, features: Floats, *, alone: bool) -> Planes:
        """What the decoder attends to in a spectrogram."""
        planes: Planes = self._encoder.of(alone=alone).run(None, {"features": features})
        return planes

    @staticmethod
    def padded(sound: Planes, padding: Planes) -> Planes:
        """With the positions that it lacks taken from a longer sound."""
        length, planes = sound[0].shape[2], []
        for keys, values, more_keys, more_values in zip(
            sound[::2], sound[1::2], padding[::2], padding[1::2], strict=True
        ):
            planes.append(np.concatenate([keys, more_keys[:, :, length:]], axis=2))
            planes.append(np.concatenate([values, more_values[:, length:]], axis=1))
        return planes

    def read(
        self, sound: Planes, past: Planes, tokens: Sequence[int], sees: NDArray[np.bool_], *, alone: bool
    ) -> Read:
        """Each token `sees` its ancestors and itself, among the past's tokens and then these."""
        rows = self._embeddings.rows(np.array(tokens))
        feed = {
            "embedded": rows.values * rows.scale[:, None] + self._positions[sees.sum(axis=1) - 1],
            "mask": np.where(sees, np.float32(0), np.float32(-np.inf)),
            **{f"sound{number}": plane for number, plane in enumerate(sound)},
            **{f"past{number}": plane for number, plane in enumerate(past)},
        }
        *planes, hidden, attention = self._decoder.of(alone=alone).run(None, feed)
        return Read(hidden, attention, planes)

    def scores(self, hidden: Floats, *, alone: bool) -> Floats:
        """Each next token's log probability."""
        return self._output.scores(hidden, {}, alone=alone)


def _layers(file: ModelFile, side: str) -> Iterator[str]:
    for number in count():
        if f"{side}/layer_{number}/ffn/linear_0/weight" not in file:
            return
        yield f"{side}/layer_{number}"


def _normed(graph: GraphBuilder, file: ModelFile, at: str, x: str) -> str:
    scale, bias = (file.floats(f"{at}/layer_norm/{name}") for name in ("gamma", "beta"))
    return graph.normed(x, Norm(scale, bias, _EPSILON))


def _feed_forward(graph: GraphBuilder, file: ModelFile, layer: str, x: str) -> str:
    inner = graph.linear(_normed(graph, file, f"{layer}/ffn", x), file.matrix(f"{layer}/ffn/linear_0"))
    return graph("Add", x, graph.linear(graph("Gelu", inner), file.matrix(f"{layer}/ffn/linear_1")))


def _by_head(graph: GraphBuilder, x: str, heads: int, *, keys: bool = False) -> str:
    apart = graph("Reshape", x, np.array([0, heads, -1]))
    return graph("Transpose", apart, perm=[1, 2, 0] if keys else [1, 0, 2])


def _convolved(graph: GraphBuilder, file: ModelFile, at: str, x: str, stride: int) -> str:
    kernel = file.floats(f"{at}/weight")
    if f"{at}/weight_scale" in file:
        kernel /= file.floats(f"{at}/weight_scale")[:, None, None]
    return graph("Gelu", graph("Conv", x, kernel, file.floats(f"{at}/bias"), pads=[1, 1], strides=[stride]))


def _encoder(file: ModelFile) -> GraphBuilder:
    graph, heads = GraphBuilder(), int(file["encoder/num_heads"])
    x = graph("Unsqueeze", graph.input("features", np.float32), np.array([0]))
    x = _convolved(graph, file, "encoder/conv2", _convolved(graph, file, "encoder/conv1", x, 1), 2)
    x = graph("Transpose", x, perm=[0, 2, 1])
    positions = file.floats("encoder/position_encodings/encodings")
    x = graph("Add", x, graph("Slice", positions, np.array([0]), graph("Shape", x, start=1, end=2)))
    for layer in _layers(file, "encoder"):
        at = f"{layer}/self_attention"
        joined = graph.linear(_normed(graph, file, at, x), file.matrix(f"{at}/linear_0"))
        parts = graph.several("Split", [joined], [None] * 3, axis=-1, num_outputs=3)
        mixed = graph("MultiHeadAttention", *parts, num_heads=heads)
        x = graph("Add", x, graph.linear(mixed, file.matrix(f"{at}/linear_1")))
        x = _feed_forward(graph, file, layer, x)
    encoded = graph.quantised(graph("Squeeze", _normed(graph, file, "encoder", x), np.array([0])), None)
    heads = int(file["decoder/num_heads"])
    for layer in _layers(file, "decoder"):
        joined = graph.product(encoded, file.matrix(f"{layer}/attention/linear_1"))
        keys, values = graph.several("Split", [joined], [None] * 2, axis=-1, num_outputs=2)
        graph(
            "Identity", _by_head(graph, keys, heads, keys=True), into=graph.output(f"{layer}/k", np.float32)
        )
        graph("Identity", _by_head(graph, values, heads), into=graph.output(f"{layer}/v", np.float32))
    return graph


def _decoder(file: ModelFile, aligning: Sequence[Sequence[int]] | None) -> GraphBuilder:
    graph, heads = GraphBuilder(), int(file["decoder/num_heads"])
    x, mask = graph.input("embedded", np.float32), graph.input("mask", np.float32)
    scale = np.float32((len(file["decoder/layer_norm/gamma"]) // heads) ** -0.5)

    def attend(query: str, keys: str, values: str, mask: str | None) -> tuple[str, str]:
        likeness = graph("MatMul", _by_head(graph, graph("Mul", query, scale), heads), keys)
        shares = graph("Softmax", graph("Add", likeness, mask) if mask else likeness)
        mixed = graph("Transpose", graph("MatMul", shares, values), perm=[1, 0, 2])
        return graph("Flatten", mixed), shares

    def remembered(number: int, new: str, axis: int) -> str:
        past = graph.input(f"past{number}", np.float32)
        return graph("Concat", past, new, axis=axis, into=graph.output(f"new{number}", np.float32))

    layers, following = list(_layers(file, "decoder")), []
    aligning = aligning or [
        (layer, head) for layer in range(len(layers) // 2, len(layers)) for head in range(heads)
    ]
    for number, layer in enumerate(layers):
        at = f"{layer}/self_attention"
        joined = graph.linear(_normed(graph, file, at, x), file.matrix(f"{at}/linear_0"))
        query, keys, values = graph.several("Split", [joined], [None] * 3, axis=-1, num_outputs=3)
        keys = remembered(2 * number, _by_head(graph, keys, heads, keys=True), axis=2)
        values = remembered(2 * number + 1, _by_head(graph, values, heads), axis=1)
        mixed, _ = attend(query, keys, values, mask)
        x = graph("Add", x, graph.linear(mixed, file.matrix(f"{at}/linear_1")))

        at = f"{layer}/attention"
        query = graph.linear(_normed(graph, file, at, x), file.matrix(f"{at}/linear_0"))
        keys, values = (graph.input(f"sound{2 * number + plane}", np.float32) for plane in range(2))
        mixed, shares = attend(query, keys, values, None)
        x = graph("Add", x, graph.linear(mixed, file.matrix(f"{at}/linear_2")))
        x = _feed_forward(graph, file, layer, x)
        if own := [head for its_layer, head in aligning if its_layer == number]:
            following.append(graph("Gather", shares, np.array(own), axis=0))
    graph("Identity", _normed(graph, file, "decoder", x), into=graph.output("hidden", np.float32))
    together = graph("Concat", *following, axis=0)
    graph("Transpose", together, perm=[1, 0, 2], into=graph.output("attention", np.float32))
    return graph
