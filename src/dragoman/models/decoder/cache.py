"""What the decoder remembers of each row in a batch, in memory that its graph reads and writes in place."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from dragoman.models.decoder.network import Network
from dragoman.models.decoder.weights import Floats

# Room is made in steps, since making it copies everything. Room to spare slows the reading of the rest.
_FEWEST_ROWS, _TOKENS = 4, 16
# Room for so many tokens on both sides together is never given back.
_AMPLE = 256


@dataclass(frozen=True, slots=True, eq=False)
class Source:
    """A source's keys and values: plane, head, token, depth."""

    planes: Floats


class RowCache:
    """One thread's rows. A graph takes them without gaps, so a row that has ended is filled by another."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._sources: list[Source] = []
        self._places: list[int] = []
        self._allocate(_FEWEST_ROWS, 0, 0)

    def arrange(self, wanted: Sequence[int | Source]) -> list[int]:
        """Give a row to each that goes on from a row of the last step, or that starts on a new source.

        A row stays where it is if it can. Only its second successor, or a row past the end, is copied.
        """
        sources = [each if isinstance(each, Source) else self._sources[each] for each in wanted]
        places = [0 if isinstance(each, Source) else self._places[each] + 1 for each in wanted]
        self._make_room(len(wanted), max(each.planes.shape[2] for each in sources), max(places) + 1)
        staying = {
            row: index for index, row in enumerate(wanted) if isinstance(row, int) and row < len(wanted)
        }
        free = (row for row in range(len(wanted)) if row not in staying)
        rows = [
            each if isinstance(each, int) and staying.get(each) == index else next(free)
            for index, each in enumerate(wanted)
        ]
        for row, origin, source, place in zip(rows, wanted, sources, places, strict=True):
            if self._written.get(row) is not source:
                self._written[row] = source
                self._source[:, row, :, : source.planes.shape[2]] = source.planes
            if isinstance(origin, Source):
                self._cells[:, row] = 0
            elif row != origin:
                self._target[:, row, :, :place] = self._target[:, origin, :, :place]
                self._cells[:, row] = self._cells[:, origin]
        order = sorted(range(len(rows)), key=rows.__getitem__)
        self._sources, self._places = [sources[index] for index in order], [places[index] for index in order]
        return rows

    def step(self, tokens: Sequence[int]) -> tuple[Floats, list[int] | None]:
        """Give each row its last token. Returns its state, and the source token that it attends to."""
        count = len(tokens)
        ends = [source.planes.shape[2] - 1 for source in self._sources]
        self._numbers[:, :count] = tokens, self._places, ends
        if count not in self._bindings:
            self._bindings[count] = self._bound(count)
        self._network.step.run_with_iobinding(self._bindings[count])
        return self._hidden[:count], self._links[:count, 0].tolist() if self._network.aligns else None

    def shrink(self) -> None:
        """Give back more memory than a few rows need. Every row is forgotten."""
        self._sources, self._places = [], []
        if len(self._hidden) > _FEWEST_ROWS or self._source.shape[3] + self._target.shape[3] > _AMPLE:
            self._allocate(_FEWEST_ROWS, 0, 0)
        self._written.clear()

    def _make_room(self, rows: int, source_tokens: int, target_tokens: int) -> None:
        """Grow as needed, and shrink when a very long sentence has gone."""
        source, target, cells = self._source, self._target, self._cells
        had = source.shape[3], target.shape[3]
        # A translation is a little longer than its source.
        wanted = _rounded(source_tokens), _rounded(max(source_tokens * 5 // 4, target_tokens))
        if sum(had) <= max(3 * sum(wanted), _AMPLE):
            if rows <= len(self._hidden) and source_tokens <= had[0] and target_tokens <= had[1]:
                return
            wanted = max(wanted[0], had[0]), max(wanted[1], had[1])
        room = len(self._hidden)
        while room < rows:
            room *= 4  # Rows that are never written take no memory.
        self._allocate(room, *wanted)
        self._cells[:, : len(self._places)] = cells[:, : len(self._places)]
        for row, place in enumerate(self._places):
            self._target[:, row, :, : min(place + 1, wanted[1])] = target[
                :, row, :, : min(place + 1, wanted[1])
            ]

    def _allocate(self, rows: int, source_tokens: int, target_tokens: int) -> None:
        shape = self._network.shape
        self._source = np.empty((shape.source, rows, shape.heads, source_tokens, shape.depth), np.float32)
        self._target = np.empty((shape.target, rows, shape.heads, target_tokens, shape.depth), np.float32)
        self._cells = np.empty((shape.cells, rows, 1, shape.width), np.float32)
        self._hidden = np.empty((rows, shape.width), np.float32)
        self._numbers = np.empty((3, rows), np.int32)
        self._links = np.empty((rows, 1), np.int64)
        self._written: dict[int, Source] = {}
        self._bindings: dict[int, onnxruntime.IOBinding] = {}

    def _bound(self, count: int) -> onnxruntime.IOBinding:
        network = self._network
        inputs: dict[str, NDArray[Any]] = dict(
            zip(("tokens", "places", "ends"), self._numbers[:, :count], strict=True)
        )
        inputs["table"] = network.table
        inputs["nothing"] = np.empty((count, 0, network.shape.heads * network.shape.depth), np.float32)
        outputs: dict[str, NDArray[Any]] = {"hidden": self._hidden[:count]}
        if network.aligns:
            outputs["links"] = self._links[:count]
        for kind, states in (("source", self._source), ("target", self._target), ("cells", self._cells)):
            for number, state in enumerate(states[:, :count]):
                inputs[f"{kind}{number}"] = outputs[f"new_{kind}{number}"] = state
        binding = network.step.io_binding()
        for bind, arrays in ((binding.bind_input, inputs), (binding.bind_output, outputs)):
            for name, array in arrays.items():
                bind(name, "cpu", 0, array.dtype.type, array.shape, array.ctypes.data)
        return binding


def _rounded(tokens: int) -> int:
    return max(-(-tokens // _TOKENS), 4) * _TOKENS
