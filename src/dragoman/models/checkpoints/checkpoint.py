"""A model's weights by name, whatever the format and however many files they are spread over."""

import json
from collections.abc import Callable
from pathlib import Path

from dragoman.models.checkpoints import pytorch
from dragoman.models.checkpoints.tensor import Array, Tensor, span
from dragoman.models.failures import Unusable
from dragoman.models.storage.files import Files, read_table

_FORMS = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)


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
        return _index_safetensors(file) if file.suffix == ".safetensors" else pytorch.index(file)
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise Unusable(f"its {file.name} cannot be read: {' '.join(str(error).split())}") from None


def _index_safetensors(file: Path) -> dict[str, Tensor]:
    """The format is a length, a JSON header and the data. Its library cannot give bfloat16 to NumPy."""
    length = int.from_bytes(span(file, 0, 8)(), "little")
    header = json.loads(span(file, 8, length)())
    header.pop("__metadata__", None)
    tensors = {}
    for name, about in header.items():
        start, end = about["data_offsets"]
        tensors[name] = Tensor(
            span(file, 8 + length + start, end - start), about["dtype"], tuple(about["shape"])
        )
    return tensors
