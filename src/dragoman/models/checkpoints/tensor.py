"""A tensor in a checkpoint, described now and read when it is needed."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]

# Keyed by safetensors' names. NumPy has no bfloat16, so those are read as their bits.
_TYPES = {
    "F64": "<f8",
    "F32": "<f4",
    "F16": "<f2",
    "BF16": "<u2",
    "I64": "<i8",
    "I32": "<i4",
    "U8": "u1",
    "BOOL": "?",
}


def width(kind: str) -> int:
    if kind not in _TYPES:
        raise ValueError(f"numbers of type {kind} are not supported")
    return np.dtype(_TYPES[kind]).itemsize


@dataclass(frozen=True, slots=True)
class Tensor:
    read: Callable[[], bytes]
    """Gives the storage that this tensor is a view of."""
    kind: str
    shape: tuple[int, ...]
    offset: int = 0
    strides: tuple[int, ...] | None = None
    """Like the offset, in elements. None is row-major."""

    @property
    def size(self) -> int:
        return self._count() * width(self.kind)

    def _count(self) -> int:
        numbers = [self.offset, *self.shape, *(self.strides or ())]
        if len(self.shape) > 8 or not all(type(each) is int and 0 <= each < 1 << 40 for each in numbers):
            raise ValueError("a tensor has an impossible shape")
        return math.prod(self.shape)

    def load(self) -> Array:
        """A float32 copy that the caller may change."""
        storage, step = self.read(), width(self.kind)
        last = self._count() - 1
        if self.strides is not None:
            # The first term keeps strides of zero from making a few bytes into a vast array.
            last = max(
                last, sum((n - 1) * stride for n, stride in zip(self.shape, self.strides, strict=True))
            )
        if (self.offset + last + 1) * step > len(storage):
            raise ValueError("a tensor reaches beyond its data")
        strides = None if self.strides is None else tuple(stride * step for stride in self.strides)
        view = np.ndarray(self.shape, np.dtype(_TYPES[self.kind]), storage, self.offset * step, strides)
        if self.kind == "BF16":  # The upper half of a float32.
            bits = view.astype(np.uint32, order="C")
            bits <<= 16
            return bits.view(np.float32)
        return view.astype(np.float32, order="C")


def span(file: Path, start: int, length: int) -> Callable[[], bytes]:
    """A reader of part of a file. Plain reads, unlike a memory map, leave nothing resident afterwards."""
    if start < 0 or length < 0 or start + length > file.stat().st_size:
        raise ValueError("it is cut short")

    def read() -> bytes:
        with file.open("rb") as opened:
            opened.seek(start)
            return opened.read(length)

    return read
