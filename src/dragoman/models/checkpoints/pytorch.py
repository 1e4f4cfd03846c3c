"""Reading pytorch_model.bin without PyTorch, and without running what it says.

The file is a pickle, which may call anything that it names. Here it can name only the few things that a
table of tensors needs, and each of those is answered with a harmless stand-in.
"""

import io
import pickle
import pickletools
from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from dragoman.models.checkpoints.tensor import Tensor, span, width
from dragoman.models.failures import Unusable
from dragoman.models.storage import zips

_LEGACY_MAGIC = 0x1950A86A20F9469CFC6C
_DAMAGED = "it is damaged or cut short"
# A tensor takes five. Python hashes nested ones by recursion in C, with no guard on its stack.
_MOST_TUPLES = 30_000


class _Storage(NamedTuple):
    key: str
    kind: str


class _View(NamedTuple):
    storage: _Storage
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


_ALLOWED: dict[str, Any] = {
    "collections.OrderedDict": OrderedDict,
    "torch._utils._rebuild_tensor_v2": lambda *arguments: _View(*arguments[:4]),
    "torch._utils._rebuild_parameter": lambda view, *_: view,
    "torch.DoubleStorage": "F64",
    "torch.FloatStorage": "F32",
    "torch.HalfStorage": "F16",
    "torch.BFloat16Storage": "BF16",
    "torch.LongStorage": "I64",
    "torch.IntStorage": "I32",
    "torch.ByteStorage": "U8",
    "torch.BoolStorage": "BOOL",
}


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(io.BytesIO(_next_pickle(file)))
        self.kinds: dict[str, str] = {}

    def find_class(self, module: str, name: str) -> Any:
        if f"{module}.{name}" not in _ALLOWED:
            raise ValueError(f"it asks to run {f'{module}.{name}'!r}, which is not allowed")
        return _ALLOWED[f"{module}.{name}"]

    def persistent_load(self, identity: Any) -> _Storage:
        _, kind, key, _device, _length, *part_of_another = identity
        if any(part_of_another):
            raise ValueError("it was saved by a PyTorch older than 0.4")
        self.kinds[key] = kind
        return _Storage(key, kind)


def _next_pickle(file: io.BytesIO) -> bytes:
    """Unpickling makes room for whatever length or place in its memo is named, so those are checked first."""
    start, tuples = file.tell(), 0
    try:
        for count, (opcode, argument, _) in enumerate(pickletools.genops(file)):
            tuples += opcode.name.startswith("TUPLE")
            if tuples > _MOST_TUPLES or (opcode.name.endswith("PUT") and (argument or 0) > count):
                raise ValueError
    except ValueError:
        raise ValueError(_DAMAGED) from None
    length = file.tell() - start
    file.seek(start)
    return file.read(length)


def index(file: Path) -> dict[str, Tensor]:
    """Raise ValueError, or a lookup or type error, for a file that is not a plain table of tensors."""
    try:
        with file.open("rb") as opened:
            zipped = opened.read(4) == b"PK\x03\x04"
        views, readers = _zipped(file) if zipped else _legacy(file)
    except (pickle.UnpicklingError, EOFError, OverflowError, Unusable):
        raise ValueError(_DAMAGED) from None
    return {
        name: Tensor(readers[view.storage.key], view.storage.kind, view.shape, view.offset, view.strides)
        for name, view in views.items()
        if isinstance(view, _View)
    }


def _zipped(file: Path) -> tuple[Any, dict[str, Callable[[], bytes]]]:
    """Since PyTorch 1.6: a zip of the pickle and one member for each storage."""
    with zips.opened(file) as archive:
        root = archive.namelist()[0].split("/")[0]
        unpickler = _Unpickler(io.BytesIO(zips.read_small(archive, f"{root}/data.pkl")))
    views = unpickler.load()
    return views, {key: partial(_read_member, file, f"{root}/data/{key}") for key in unpickler.kinds}


def _read_member(file: Path, member: str) -> bytes:
    try:
        with zips.opened(file) as archive:
            zips.size(archive, member)
            return archive.read(member)
    except Unusable:
        raise ValueError(f"{file.name} is damaged") from None


def _legacy(file: Path) -> tuple[Any, dict[str, Callable[[], bytes]]]:
    """Before that: five pickles in a row, then each storage as a count and its elements."""
    with file.open("rb") as opened:
        head = io.BytesIO(opened.read(zips.LARGEST_INDEX))
        magic, _version, system = (_Unpickler(head).load() for _ in range(3))
        if magic != _LEGACY_MAGIC or not system["little_endian"]:
            raise ValueError("it is not a little-endian PyTorch checkpoint")
        unpickler = _Unpickler(head)
        views, keys = unpickler.load(), _Unpickler(head).load()
        opened.seek(head.tell())
        readers = {}
        for key in keys:
            length = int.from_bytes(opened.read(8), "little") * width(unpickler.kinds[key])
            readers[key] = span(file, opened.tell(), length)
            opened.seek(length, 1)
    return views, readers
