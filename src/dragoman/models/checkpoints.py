"""Reading the weights that Transformers and PyTorch save, with NumPy alone and without running any code."""

import io
import json
import math
import pickle
import pickletools
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dragoman.models.failures import Unusable
from dragoman.models.storage import zips
from dragoman.models.storage.files import Files, read_table

Array = NDArray[np.float32]

_FORMS = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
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


def _width(kind: str) -> int:
    if kind not in _TYPES:
        raise ValueError(f"numbers of type {kind} are not supported")
    return np.dtype(_TYPES[kind]).itemsize


@dataclass(frozen=True, slots=True)
class Tensor:
    """A tensor in a checkpoint, described now and read when it is needed."""

    read: Callable[[], bytes]
    """Gives the storage that this tensor is a view of."""
    kind: str
    shape: tuple[int, ...]
    offset: int = 0
    strides: tuple[int, ...] | None = None
    """Like the offset, in elements. None is row-major."""

    @property
    def size(self) -> int:
        return self._count() * _width(self.kind)

    def _count(self) -> int:
        numbers = [self.offset, *self.shape, *(self.strides or ())]
        if len(self.shape) > 8 or not all(type(each) is int and 0 <= each < 1 << 40 for each in numbers):
            raise ValueError("a tensor has an impossible shape")
        return math.prod(self.shape)

    def load(self) -> Array:
        """A float32 copy that the caller may change."""
        storage, step = self.read(), _width(self.kind)
        last = self._count() - 1
        if self.strides is not None:
            # The first term keeps strides of zero from making a few bytes into a vast array.
            furthest = sum((n - 1) * stride for n, stride in zip(self.shape, self.strides, strict=True))
            last = max(last, furthest)
        if (self.offset + last + 1) * step > len(storage):
            raise ValueError("a tensor reaches beyond its data")
        strides = None if self.strides is None else tuple(stride * step for stride in self.strides)
        view = np.ndarray(self.shape, np.dtype(_TYPES[self.kind]), storage, self.offset * step, strides)
        if self.kind == "BF16":  # The upper half of a float32.
            bits = view.astype(np.uint32, order="C")
            bits <<= 16
            return bits.view(np.float32)
        return view.astype(np.float32, order="C")


def _span(file: Path, start: int, length: int) -> Callable[[], bytes]:
    """A reader of part of a file. Plain reads, unlike a memory map, leave nothing resident afterwards."""
    if start < 0 or length < 0 or start + length > file.stat().st_size:
        raise ValueError("it is cut short")

    def read() -> bytes:
        with file.open("rb") as opened:
            opened.seek(start)
            return opened.read(length)

    return read


class Checkpoint:
    """A model's weights. None is fetched until one is asked for, so a lacking small file fails early."""

    def __init__(self, files: Files, progress: Callable[[int, int], None]) -> None:
        self._files = files
        self._progress = progress
        self._found: dict[str, Tensor] | None = None
        self._read: dict[str, int] = {}
        self._total = 0

    def __contains__(self, name: str) -> bool:
        return name in self._tensors

    def load(self, *aliases: str) -> Array:
        """Read a weight. Tied weights are saved under any one of their names, hence the aliases."""
        name = next((alias for alias in aliases if alias in self), None)
        if name is None:
            raise Unusable(f"its weights lack {aliases[0]}")
        tensor = self._tensors[name]
        self._progress(sum(self._read.values()), self._total)
        self._read[name] = tensor.size
        return tensor.load()

    def finish(self) -> None:
        self._progress(self._total, self._total)

    @property
    def _tensors(self) -> dict[str, Tensor]:
        # In Python 3.11 `cached_property` has one lock for all instances, so downloads would queue on it.
        if self._found is None:
            self._found = _gather(self._files)
            self._total = sum(tensor.size for tensor in self._found.values())
        return self._found


def _gather(files: Files) -> dict[str, Tensor]:
    first = files.required(*_FORMS)
    if first.suffix != ".json":
        return _index(first)
    shards = sorted(set(read_table(first)["weight_map"].values()))
    if any(Path(shard).name != shard or shard.startswith(".") for shard in shards):
        raise Unusable(f"its {first.name} names files outside the model")
    return {name: tensor for shard in shards for name, tensor in _index(files.required(shard)).items()}


def _index(file: Path) -> dict[str, Tensor]:
    try:
        return _index_safetensors(file) if file.suffix == ".safetensors" else index_pytorch(file)
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise Unusable(f"its {file.name} cannot be read: {' '.join(str(error).split())}") from None


def _index_safetensors(file: Path) -> dict[str, Tensor]:
    """The format is a length, a JSON header and the data. Its library cannot give bfloat16 to NumPy."""
    length = int.from_bytes(_span(file, 0, 8)(), "little")
    header = json.loads(_span(file, 8, length)())
    header.pop("__metadata__", None)
    tensors = {}
    for name, about in header.items():
        start, end = about["data_offsets"]
        read = _span(file, 8 + length + start, end - start)
        tensors[name] = Tensor(read, about["dtype"], tuple(about["shape"]))
    return tensors


# PyTorch's pickles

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
    """A pickle may call anything that it names. Here it gets only the harmless stand-ins in `_ALLOWED`."""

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


def index_pytorch(file: Path) -> dict[str, Tensor]:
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
            length = int.from_bytes(opened.read(8), "little") * _width(unpickler.kinds[key])
            readers[key] = _span(file, opened.tell(), length)
            opened.seek(length, 1)
    return views, readers
