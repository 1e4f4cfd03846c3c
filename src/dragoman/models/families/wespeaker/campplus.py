"""A CAM++ checkpoint as an ONNX graph with WeSpeaker's input and output, made without PyTorch.

The network is that of Wang and others, "CAM++: A Fast and Efficient Network for Speaker Verification Using
Context-Aware Masking" (2023).
"""

from collections.abc import Mapping

import numpy as np

from dragoman.models.checkpoints import Array, Tensor
from dragoman.models.decoder.graph import GraphBuilder

# Each dense block's layers, and their dilation.
_BLOCKS = (12, 1), (24, 2), (16, 2)
# The frames, at half the input's rate, that share one context.
_SEGMENT = 100
_EPSILON = 1e-5


def graph_of(tensors: Mapping[str, Tensor]) -> bytes:
    """Its input has a multiple of 200 frames. Raises `KeyError` for a weight that is lacking."""
    return _Builder(tensors).build()


class _Builder:
    """After the head, time is folded into rows of `_SEGMENT` frames only where a context is taken."""

    def __init__(self, tensors: Mapping[str, Tensor]) -> None:
        self._tensors, self._graph = tensors, GraphBuilder()

    def build(self) -> bytes:
        graph = self._graph
        x = graph(
            "Unsqueeze", graph("Transpose", graph.input("feats", np.float32), perm=[0, 2, 1]), np.array([1])
        )
        x = graph("Reshape", self._head(x), np.array([1, 320, 1, -1]))
        x = graph(
            "Relu", self._conv(x, "xvector.tdnn.linear", "xvector.tdnn.nonlinear.batchnorm", stride=(1, 2))
        )
        for block, (layers, dilation) in enumerate(_BLOCKS, 1):
            for layer in range(1, layers + 1):
                x = graph(
                    "Concat", x, self._masked(x, f"xvector.block{block}.tdnnd{layer}", dilation), axis=1
                )
            x = self._conv(
                self._activated(x, f"xvector.transit{block}.nonlinear"), f"xvector.transit{block}.linear"
            )
        x = self._activated(x, "xvector.out_nonlinear")
        time = np.array([3])
        mean = graph("ReduceMean", x, time)
        spread = graph("Sub", x, mean)
        deviation = graph("Sqrt", graph("ReduceMean", graph("Mul", spread, spread), time))
        x = self._conv(
            graph("Concat", mean, deviation, axis=1),
            "xvector.dense.linear",
            "xvector.dense.nonlinear.batchnorm",
        )
        graph("Flatten", x, into=graph.output("embs", np.float32))
        return graph.serialised()

    def _head(self, x: str) -> str:
        """Convolutions over frequency and time, which leave an eighth of the bands."""
        graph = self._graph
        x = graph("Relu", self._conv(x, "head.conv1", "head.bn1"))
        for name in ("head.layer1.0", "head.layer1.1", "head.layer2.0", "head.layer2.1"):
            narrows = f"{name}.shortcut.0.weight" in self._tensors
            y = self._conv(x, f"{name}.conv1", f"{name}.bn1", stride=(2 if narrows else 1, 1))
            y = self._conv(graph("Relu", y), f"{name}.conv2", f"{name}.bn2")
            if narrows:
                x = self._conv(x, f"{name}.shortcut.0", f"{name}.shortcut.1", stride=(2, 1))
            x = graph("Relu", graph("Add", y, x))
        return graph("Relu", self._conv(x, "head.conv2", "head.bn2", stride=(2, 1)))

    def _masked(self, x: str, name: str, dilation: int) -> str:
        """One dense layer's new channels, each scaled by its segment's context and the whole sound's."""
        graph = self._graph
        x = self._activated(x, f"{name}.nonlinear1")
        x = graph("Relu", self._conv(x, f"{name}.linear1", f"{name}.nonlinear2.batchnorm"))
        local = self._conv(x, f"{name}.cam_layer.linear_local", dilation=dilation)
        in_segments = np.array([0, 0, -1, _SEGMENT])
        context = graph("ReduceMean", graph("Reshape", x, in_segments), np.array([3]))
        context = graph("Add", context, graph("ReduceMean", context, np.array([2])))
        mask = graph("Relu", self._conv(context, f"{name}.cam_layer.linear1"))
        mask = graph("Sigmoid", self._conv(mask, f"{name}.cam_layer.linear2"))
        return graph(
            "Reshape", graph("Mul", graph("Reshape", local, in_segments), mask), np.array([0, 0, 1, -1])
        )

    def _activated(self, x: str, name: str) -> str:
        scale, shift = self._norm(f"{name}.batchnorm")
        zeros, ones = np.zeros_like(scale), np.ones_like(scale)
        return self._graph(
            "Relu", self._graph("BatchNormalization", x, scale, shift, zeros, ones, epsilon=0.0)
        )

    def _conv(
        self,
        x: str,
        name: str,
        norm: str | None = None,
        *,
        stride: tuple[int, int] = (1, 1),
        dilation: int = 1,
    ) -> str:
        """A convolution that keeps its input's size but for the `stride`, with a batch `norm` folded in."""
        weight = self._tensors[f"{name}.weight"].load()
        weight = weight if weight.ndim == 4 else weight[:, :, None]
        bias = self._optional(f"{name}.bias", np.zeros(len(weight), np.float32))
        if norm:
            scale, shift = self._norm(norm)
            weight, bias = weight * scale[:, None, None, None], bias * scale + shift
        pads = [weight.shape[2] // 2, weight.shape[3] // 2 * dilation]
        return self._graph(
            "Conv", x, weight, bias, strides=list(stride), pads=2 * pads, dilations=[1, dilation]
        )

    def _norm(self, name: str) -> tuple[Array, Array]:
        """What a batch norm multiplies by, and then adds."""
        mean, variance = (self._tensors[f"{name}.running_{each}"].load() for each in ("mean", "var"))
        scale = self._optional(f"{name}.weight", np.ones_like(mean)) / np.sqrt(
            variance + np.float32(_EPSILON)
        )
        return scale, self._optional(f"{name}.bias", np.zeros_like(mean)) - mean * scale

    def _optional(self, name: str, otherwise: Array) -> Array:
        return self._tensors[name].load() if name in self._tensors else otherwise
