"""Writing an ONNX graph whose matrix products are in 8 bits."""

from collections.abc import Sequence
from functools import cache
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
from numpy.typing import DTypeLike, NDArray

from dragoman.models.decoder import onnx_format
from dragoman.models.decoder.weights import Floats, Matrix, Norm
from dragoman.models.onnx_runtime import session_options

Operand = str | NDArray[Any] | np.generic | None
"""A value's name, a constant, or None for an optional input that is left out."""

_FUSED = "com.microsoft"
_FUSED_OPERATORS = {
    "GroupQueryAttention",
    "MatMulIntegerToFloat",
    "MultiHeadAttention",
    "QuickGelu",
    "SkipSimplifiedLayerNormalization",
}
# Larger constants are handed over in memory, since a model's protocol buffer holds at most 2 GB.
_SMALL = 1024
_STRIP = 16
LAST_AXIS = np.array([-1])
ZERO_POINT = np.uint8(128)


class Threading(NamedTuple):
    """A graph's threads while other searches run, and while it runs `alone`."""

    usual: int = 1
    alone: int = 0


class Sessions(NamedTuple):
    """A session's threads are fixed, so having more when alone takes a second copy of the weights."""

    usual: onnxruntime.InferenceSession
    alone: onnxruntime.InferenceSession

    def of(self, *, alone: bool) -> onnxruntime.InferenceSession:
        return self.alone if alone else self.usual


class GraphBuilder:
    def __init__(self) -> None:
        self._nodes: list[bytes] = []
        self._inputs: list[bytes] = []
        self._outputs: list[bytes] = []
        self._constants: dict[str, NDArray[Any]] = {}
        self._names = (f"v{number}" for number in count())

    def input(self, name: str, kind: DTypeLike) -> str:
        self._inputs.append(onnx_format.value(name, kind))
        return name

    def output(self, name: str, kind: DTypeLike) -> str:
        """The name for a node to give its result, with `into`."""
        self._outputs.append(onnx_format.value(name, kind))
        return name

    def __call__(self, operator: str, *operands: Operand, into: str | None = None, **attributes: Any) -> str:
        return self.several(operator, operands, [into], **attributes)[0]

    def several(
        self, operator: str, operands: Sequence[Operand], results: Sequence[str | None], **attributes: Any
    ) -> list[str]:
        """A node with several results. One that is None gets a new name, and "" is not wanted."""
        names = [next(self._names) if name is None else name for name in results]
        domain = _FUSED if operator in _FUSED_OPERATORS else ""
        inputs = list(map(self._named, operands))
        self._nodes.append(onnx_format.node(operator, domain, inputs, names, attributes))
        return names

    def quantised(self, x: str, step: float | None, *, rectified: bool = False) -> "Quantised":
        """Values as bytes. With no `step`, each row's largest sets its own, so that rows stay independent.

        If they are to be `rectified`, negative ones become zero, which costs nothing here.
        """
        zero = np.uint8(0) if rectified else ZERO_POINT
        if step:
            return Quantised(self("QuantizeLinear", x, np.float32(step), zero), np.float32(step), zero, None)
        largest = self("ReduceMax", x if rectified else self("Abs", x), LAST_AXIS)
        if rectified:
            largest = self("Relu", largest)
        fraction = np.float32(1 / 255 if rectified else 1 / 127)
        # A row of zeros becomes any bytes at all, and is multiplied by zero again.
        return Quantised(
            self("QuantizeLinear", self("Div", x, largest), fraction, zero), fraction, zero, largest
        )

    def product(self, x: "Quantised", matrix: Matrix) -> str:
        values, scale = without_overflow(matrix) if saturates() else (matrix.values, matrix.scale)
        bias = None if x.row_scale else matrix.bias
        y = self("MatMulIntegerToFloat", x.name, values.T, x.step, scale, x.zero, None, bias)
        if x.row_scale:
            y = self("Mul", y, x.row_scale)
            if matrix.bias is not None:
                y = self("Add", y, matrix.bias)
        return y

    def linear(self, x: str, matrix: Matrix, *, rectified: bool = False) -> str:
        return self.product(self.quantised(x, matrix.input_step, rectified=rectified), matrix)

    def normed(self, x: str, norm: Norm) -> str:
        if norm.bias is None:
            return self("SimplifiedLayerNormalization", x, norm.scale, epsilon=norm.epsilon)
        return self("LayerNormalization", x, norm.scale, norm.bias, epsilon=norm.epsilon)

    def added_and_normed(self, x: str, change: str, norm: Norm) -> tuple[str, str]:
        if norm.bias is not None:
            return (total := self("Add", x, change)), self.normed(total, norm)
        operator = "SkipSimplifiedLayerNormalization"
        normed, _, _, total = self.several(
            operator, [change, x, norm.scale], [None, "", "", None], epsilon=norm.epsilon
        )
        return total, normed

    def sessions(self, threads: Threading) -> "Sessions":
        usual = self.session(threads.usual)
        return Sessions(usual, self.session(threads.alone) if threads.alone > threads.usual else usual)

    def session(self, threads: int) -> onnxruntime.InferenceSession:
        options = session_options(threads)
        # Nothing is left to fuse, and looking for it takes longer than all the rest of loading.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_mem_pattern = False  # It would keep a plan for every shape of input.
        large = {name: _contiguous(each) for name, each in self._constants.items() if each.size > _SMALL}
        handed = list(map(onnxruntime.OrtValue.ortvalue_from_numpy, large.values()))
        options.add_external_initializers(list(large), handed)
        constants = (
            onnx_format.tensor(name, each, external=name in large) for name, each in self._constants.items()
        )
        model = onnx_format.model(self._nodes, constants, self._inputs, self._outputs, {"": 21, _FUSED: 1})
        return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])

    def serialised(self) -> bytes:
        """The graph as a file's content, with all its constants."""
        constants = (onnx_format.tensor(name, each, external=False) for name, each in self._constants.items())
        return onnx_format.model(self._nodes, constants, self._inputs, self._outputs, {"": 21})

    def _named(self, operand: Operand) -> str:
        if operand is None or isinstance(operand, str):
            return operand or ""
        self._constants[name := next(self._names)] = np.asarray(operand)
        return name


class Quantised(NamedTuple):
    """Bytes that stand for `(byte - zero) * step`, times each row's scale if it has one."""

    name: str
    step: np.float32
    zero: np.uint8
    row_scale: str | None


def _contiguous(values: NDArray[Any]) -> NDArray[Any]:
    """In C's order. A transposed matrix is copied in strips that stay in the processor's cache."""
    if values.flags.c_contiguous or values.ndim != 2:
        return np.ascontiguousarray(values)
    copy = np.empty(values.shape, values.dtype)
    for first in range(0, values.shape[1], _STRIP):
        copy[:, first : first + _STRIP] = values[:, first : first + _STRIP]
    return copy


@cache
def saturates() -> bool:
    """Whether this processor adds products two by two in 16 bits, as x86 does without VNNI."""
    graph = GraphBuilder()
    largest = np.full((64, 16), 127, np.int8)
    graph("MatMulInteger", graph.input("x", np.uint8), largest, into=graph.output("y", np.int32))
    [sums] = graph.session(1).run(None, {"x": np.full((4, 64), 255, np.uint8)})
    return bool((sums != 64 * 255 * 127).any())


def without_overflow(matrix: Matrix) -> tuple[NDArray[np.int8], Floats]:
    """Values and scales such that two neighbours, times 255, fit 16 bits. Rows that do so are unchanged."""
    values, scale = np.empty_like(matrix.values), np.empty_like(matrix.scale)
    for first in range(0, len(values), 256):
        some = slice(first, first + 256)
        wide = matrix.values[some].astype(np.float32)
        largest = np.abs(wide[:, :-1:2] + wide[:, 1::2]).max(axis=1)
        shrink = np.where(largest > 128, largest / 127, 1)
        values[some], scale[some] = np.round(wide / shrink[:, None]), matrix.scale[some] * shrink
    return values, scale
