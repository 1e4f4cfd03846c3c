"""What the decoder remembers of each row in a batch, in memory that its graph reads and writes in place."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from dragoman.models.decoder.beam import usual_length
from dragoman.models.decoder.network import Network, Shape, Source
from dragoman.models.decoder.weights import Floats

# Room for so few rows is never given back, and room for tokens is made in steps of so many.
_FEW_ROWS, _TOKENS = 4, 16


class _Row(NamedTuple):
    """Its `place` in its translation, and its source's length. Rows with one `origin` have one source."""

    origin: object
    length: int
    place: int


class _Planes:
    """One side's keys and values, as an `array` of plane, row, head, token and depth.

    All rows must have room for as many tokens. New memory is slow to touch, so few long rows and many short
    ones are laid out in the same, and what is never written takes none.
    """

    def __init__(self, count: int, shape: Shape, kind: type[np.generic] = np.float32) -> None:
        self._shape = shape
        self._memory: NDArray[Any] = np.empty((count, 0, shape.heads * shape.depth), kind)
        self.array: NDArray[Any] = np.empty((count, 0, shape.heads, 0, shape.depth), kind)
        self._touched = 0

    def fit(self, rows: int, tokens: int, likely: int, kept: Sequence[int]) -> bool:
        """Make room, and say whether the array has changed. Each old row then has its `kept` tokens."""
        _, most_rows, _, room, _ = self.array.shape
        wanted = -(-max(tokens, likely) // _TOKENS) * _TOKENS
        is_wasteful = room > wanted and rows * room > self._touched
        if rows <= most_rows and tokens <= room and not is_wasteful:
            self._touched = max(self._touched, rows * room)
            return False
        saved = [self.array[:, row, :, : min(count, wanted)].copy() for row, count in enumerate(kept)]
        count, size, width = self._memory.shape
        if (needed := max(rows, len(kept)) * wanted) > size:
            self._memory = np.empty((count, size := _FEW_ROWS * needed, width), self.array.dtype)
        whole_rows = self._memory[:, : size // wanted * wanted]
        self.array = whole_rows.reshape(count, size // wanted, self._shape.heads, wanted, self._shape.depth)
        for row, old in enumerate(saved):
            self.array[:, row, :, : old.shape[2]] = old
        self._touched = max(self._touched, needed)
        return True

    def copy(self, origin: int, row: int, tokens: int) -> None:
        for plane in self.array:  # Else NumPy would take the two for overlapping, and copy them twice.
            plane[row, :, :tokens] = plane[origin, :, :tokens]


class RowCache:
    """One thread's rows. A graph takes them without gaps, so a row that has ended is filled by another."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._rows: list[_Row] = []
        self._bindings: dict[tuple[onnxruntime.InferenceSession, int], onnxruntime.IOBinding] = {}
        self._start_small()

    def arrange(self, wanted: Sequence[int | Source]) -> list[int]:
        """Give a row to each that goes on from a row of the last step, or that starts on a new source.

        A row stays where it is if it can. Only its second successor, or a row past the end, is copied.
        """
        new = [
            _Row(object(), each.planes.shape[2], 0)
            if isinstance(each, Source)
            else _Row(*self._rows[each][:2], self._rows[each].place + 1)
            for each in wanted
        ]
        self._make_room(len(new), max(each.length for each in new), max(each.place for each in new) + 1)
        staying = {row: index for index, row in enumerate(wanted) if isinstance(row, int) and row < len(new)}
        free = (row for row in range(len(new)) if row not in staying)
        rows = [
            each if isinstance(each, int) and staying.get(each) == index else next(free)
            for index, each in enumerate(wanted)
        ]
        for row, origin in zip(rows, wanted, strict=True):
            if isinstance(origin, Source):
                self._start(row, origin)
            elif row != origin:
                self._copy(origin, row)
        self._rows = [new[index] for index in sorted(range(len(rows)), key=rows.__getitem__)]
        return rows

    def step(self, tokens: Sequence[int], *, alone: bool) -> tuple[Floats, list[int] | None]:
        """Give each row its last token. Returns its state, and the source token that it attends to."""
        count = len(tokens)
        self._numbers[:, :count] = (
            tokens,
            [row.place for row in self._rows],
            [row.length - 1 for row in self._rows],
        )
        session = self._network.step.of(alone=alone)
        if (session, count) not in self._bindings:
            self._bindings[session, count] = self._bound(session, count)
        session.run_with_iobinding(self._bindings[session, count])
        return self._hidden[:count], self._links[:count, 0].tolist() if self._network.aligns else None

    def shrink(self) -> None:
        """Forget every row, and give back more memory than a few need."""
        self._rows = []
        if len(self._hidden) > _FEW_ROWS:
            self._start_small()

    def _start(self, row: int, source: Source) -> None:
        self._source.array[:, row, :, : source.planes.shape[2]] = source.planes
        self._cells[:, row] = 0
        if source.scales is not None:
            self._scales[:, row] = source.scales

    def _copy(self, origin: int, row: int) -> None:
        if row >= len(self._rows) or self._rows[row].origin is not self._rows[origin].origin:
            self._source.copy(origin, row, self._rows[origin].length)
            self._scales[:, row] = self._scales[:, origin]
        self._target.copy(origin, row, self._rows[origin].place + 1)
        self._cells[:, row] = self._cells[:, origin]

    def _start_small(self) -> None:
        shape = self._network.shape
        self._source = _Planes(shape.source, shape, shape.source_type)
        self._target = _Planes(shape.target, shape)
        self._cells: Floats = np.empty((shape.cells, 0, 1, shape.width), np.float32)
        self._scales: Floats = np.empty(
            (shape.source * shape.compact, 0, 1, shape.heads * shape.depth), np.float32
        )
        self._make_rows(_FEW_ROWS)

    def _make_room(self, rows: int, source_tokens: int, target_tokens: int) -> None:
        if rows > len(self._hidden):
            self._make_rows(2 * rows)
        if self._source.fit(rows, source_tokens, source_tokens, [row.length for row in self._rows]):
            self._bindings.clear()
        if self._target.fit(
            rows, target_tokens, usual_length(source_tokens), [row.place + 1 for row in self._rows]
        ):
            self._bindings.clear()

    def _make_rows(self, rows: int) -> None:
        self._cells, self._scales = (
            np.pad(old, [(0, 0), (0, rows - old.shape[1]), (0, 0), (0, 0)])
            for old in (self._cells, self._scales)
        )
        self._hidden = np.empty((rows, self._network.shape.width), np.float32)
        self._numbers = np.empty((3, rows), np.int32)
        self._links = np.empty((rows, 1), np.int64)
        self._bindings.clear()

    def _bound(self, session: onnxruntime.InferenceSession, count: int) -> onnxruntime.IOBinding:
        network = self._network
        inputs: dict[str, NDArray[Any]] = dict(
            zip(("tokens", "places", "ends"), self._numbers[:, :count], strict=True)
        )
        inputs["table"] = network.table
        inputs["nothing"] = np.empty((count, 0, network.shape.heads * network.shape.depth), np.float32)
        outputs: dict[str, NDArray[Any]] = {"hidden": self._hidden[:count]}
        if network.aligns:
            outputs["links"] = self._links[:count]
        for kind, states in (
            ("source", self._source.array),
            ("target", self._target.array),
            ("cells", self._cells),
        ):
            for number, state in enumerate(states[:, :count]):
                inputs[f"{kind}{number}"] = outputs[f"new_{kind}{number}"] = state
        inputs |= {f"scales{number}": scales for number, scales in enumerate(self._scales[:, :count])}
        binding = session.io_binding()
        for bind, arrays in ((binding.bind_input, inputs), (binding.bind_output, outputs)):
            for name, array in arrays.items():
                bind(name, "cpu", 0, array.dtype.type, array.shape, array.ctypes.data)
        return binding
