"""The few messages of ONNX's file format that our graphs need.

The `onnx` package would write them too, but importing it holds Python's lock for a whole second.
"""

import struct
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

_TYPES = {"float32": 1, "uint8": 2, "int8": 3, "int32": 6, "int64": 7}
_IR_VERSION = 10

Attribute = int | float | str | list[int]
# A message's values, by their fields' numbers in onnx.proto. A list repeats its field.
_Fields = Mapping[int, Any]


def type_number(kind: DTypeLike) -> int:
    return _TYPES[np.dtype(kind).name]


def value(name: str, kind: DTypeLike) -> bytes:
    """An input or an output, of any shape."""
    return _message({1: name, 2: _message({1: _message({1: type_number(kind)})})})


def tensor(name: str, values: NDArray[Any], *, external: bool) -> bytes:
    """A constant. An `external` one's values are handed to the session apart."""
    data: _Fields = {13: _message({1: "location", 2: name}), 14: 1} if external else {9: values.tobytes()}
    return _message({1: list(values.shape), 2: type_number(values.dtype), 8: name, **data})


def node(
    operator: str, domain: str, inputs: list[str], outputs: list[str], attributes: Mapping[str, Attribute]
) -> bytes:
    described = [_attribute(name, given) for name, given in attributes.items()]
    return _message({1: inputs, 2: outputs, 4: operator, 5: described, 7: domain})


def model(
    nodes: Sequence[bytes],
    constants: Iterable[bytes],
    inputs: Sequence[bytes],
    outputs: Sequence[bytes],
    operator_sets: Mapping[str, int],
) -> bytes:
    graph = _message({1: list(nodes), 2: "dragoman", 5: list(constants), 11: list(inputs), 12: list(outputs)})
    versions = [_message({1: domain, 2: version}) for domain, version in operator_sets.items()]
    return _message({1: _IR_VERSION, 7: graph, 8: versions})


def _attribute(name: str, given: Attribute) -> bytes:
    field, kind = {float: (2, 1), int: (3, 2), str: (4, 3), list: (8, 7)}[type(given)]
    return _message({1: name, field: given, 20: kind})


def _message(fields: _Fields) -> bytes:
    encoded = bytearray()
    for number, given in fields.items():
        for each in given if isinstance(given, list) else [given]:
            if isinstance(each, int):
                encoded += _varint(number << 3) + _varint(each % (1 << 64))
            elif isinstance(each, float):
                encoded += _varint(number << 3 | 5) + struct.pack("<f", each)
            else:
                data = each.encode() if isinstance(each, str) else each
                encoded += _varint(number << 3 | 2) + _varint(len(data)) + data
    return bytes(encoded)


def _varint(number: int) -> bytes:
    low, high = number & 0x7F, number >> 7
    return bytes([low | 0x80]) + _varint(high) if high else bytes([low])
