"""What the decoder remembers of each row in a batch, in memory that its graph reads and writes in place."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from dragoman.models.decoder.network import Network
from dragoman.models.decoder.weights import Floats

# Room is made in large steps, since new memory is slow to touch. So much room for tokens is never given back.
_FEWEST_ROWS, _FEWEST_TOKENS, _AMPLE = 4, 80, 192
_NOTHING: Floats = np.empty((0, 0), np.float32)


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
        self._written: dict[int, Source] = {}
        self._bindings: dict[tuple[onnxruntime.InferenceSession, int], onnxruntime.IOBinding] = {}
        self._source = self._target = self._cells = _NOTHING
        self._make_rows(_FEWEST_ROWS)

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

    def step(self, tokens: Sequence[int], *, alone: bool) -> tuple[Floats, list[int] | None]:
        """Give each row its last token. Returns its state, and the source token that it attends to."""
        count = len(tokens)
        ends = [source.planes.shape[2] - 1 for source in self._sources]
        self._numbers[:, :count] = tokens, self._places, ends
        session = self._network.step.of(alone=alone)
        if (session, count) not in self._bindings:
            self._bindings[session, count] = self._bound(session, count)
        session.run_with_iobinding(self._bindings[session, count])
        return self._hidden[:count], self._links[:count, 0].tolist() if self._network.aligns else None

    def shrink(self) -> None:
        """Forget every row, and give back more memory than a few need."""
        self._sources, self._places = [], []
        self._written.clear()
        if self._room > _FEWEST_ROWS:
            self._make_rows(_FEWEST_ROWS)
            self._source = self._target = _NOTHING

    def _make_room(self, rows: int, source_tokens: int, target_tokens: int) -> None:
        shape = self._network.shape
        if rows > self._room:
            self._make_rows(4 * max(rows // 2, self._room))  # Rows that are never written take no memory.
        if (source := self._refitted(self._source, shape.source, source_tokens)) is not None:
            self._source = source
            self._written.clear()
        # A translation is a little longer than its source.
        likely = max(target_tokens, min(source_tokens * 5 // 4, self._network.longest))
        if (target := self._refitted(self._target, shape.target, likely)) is not None:
            for row, place in enumerate(self._places):
                kept = min(place + 1, target.shape[3])
                target[:, row, :, :kept] = self._target[:, row, :, :kept]
            self._target = target

    def _refitted(self, old: Floats, planes: int, tokens: int) -> Floats | None:
        """New memory, if the old is too small, or was for a very long sentence that has gone."""
        if old.shape[1] == self._room and tokens <= old.shape[3] <= max(4 * tokens, _AMPLE):
            return None
        self._bindings.clear()
        shape = self._network.shape
        room = max(_FEWEST_TOKENS, tokens + tokens // 2)
        return np.empty((planes, self._room, shape.heads, room, shape.depth), np.float32)

    def _make_rows(self, rows: int) -> None:
        shape, used = self._network.shape, len(self._places)
        cells = np.empty((shape.cells, rows, 1, shape.width), np.float32)
        if used:
            cells[:, :used] = self._cells[:, :used]
        self._room, self._cells = rows, cells
        self._hidden = np.empty((rows, shape.width), np.float32)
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
        for kind, states in (("source", self._source), ("target", self._target), ("cells", self._cells)):
            for number, state in enumerate(states[:, :count]):
                inputs[f"{kind}{number}"] = outputs[f"new_{kind}{number}"] = state
        binding = session.io_binding()
        for bind, arrays in ((binding.bind_input, inputs), (binding.bind_output, outputs)):
            for name, array in arrays.items():
                bind(name, "cpu", 0, array.dtype.type, array.shape, array.ctypes.data)
        return binding
