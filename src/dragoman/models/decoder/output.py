"""The output layer: from the decoder's state to a score for each token that a sentence may use."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dragoman.models.decoder.graph import ZERO_POINT, GraphBuilder, Quantised, Threading
from dragoman.models.decoder.onnx_format import type_number
from dragoman.models.decoder.weights import Floats, Matrix

TokenIds = NDArray[np.intp]

# Softmax adds up in vectors. Padding by whole ones leaves the order of a row's own terms as it was.
_VECTOR = 64
_IMPOSSIBLE = np.float32(-1e30)


class OutputLayer:
    """Scores every token, or only the `common` ones and each sentence's own.

    The common tokens' weights are packed once. The others' are gathered from the `table`, once for a batch.
    """

    def __init__(
        self,
        matrix: Matrix,
        threads: Threading,
        common: TokenIds | None = None,
        table: NDArray[np.uint8] | None = None,
    ) -> None:
        self._size, self._table = len(matrix.values), table
        self.common = np.arange(self._size) if common is None else common
        self.columns = np.full(self._size, -1)
        self.columns[self.common] = np.arange(len(self.common))
        graph = GraphBuilder()
        hidden = graph.quantised(graph.input("hidden", np.float32), matrix.input_step)
        logits = graph.product(hidden, matrix if common is None else matrix.rows(common))
        if table is not None:
            logits = graph("Concat", logits, _own_logits(graph, hidden, matrix), axis=1)
        graph("LogSoftmax", logits, into=graph.output("scores", np.float32))
        self._sessions = graph.sessions(threads)

    def candidates(self, wanted: Iterable[int]) -> "Candidates":
        """The common tokens with these."""
        tokens = np.unique(np.asarray(wanted, np.intp))
        return Candidates(self, tokens[self.columns[tokens] < 0])

    def feed(self, rows: Sequence["Candidates"]) -> dict[str, NDArray[Any]]:
        """What `scores` needs for as long as a batch has these rows: its shortlist, and each row's part."""
        if self._table is None:
            return {}
        longest = max(len(row.own) for row in rows) + 1
        own = np.full((len(rows), longest + -(len(self.common) + longest) % _VECTOR), self._size)
        for padded, row in zip(own, rows, strict=True):
            padded[: len(row.own)] = row.own
        is_listed = np.zeros(self._size + 1, bool)
        is_listed[own] = True
        shortlist = np.flatnonzero(is_listed)
        places = np.empty(self._size + 1, np.intp)
        places[shortlist] = np.arange(0, len(shortlist) * len(rows), len(rows))
        cells = places[own] + np.arange(len(rows))[:, None]
        return {"table": self._table, "shortlist": shortlist, "own": own.ravel(), "cells": cells.ravel()}

    def scores(self, hidden: Floats, feed: dict[str, NDArray[Any]], *, alone: bool = False) -> Floats:
        """Log probabilities, in the columns of each row's `Candidates`. The caller may change them."""
        scores: Floats = self._sessions.of(alone=alone).run(None, {"hidden": hidden, **feed})[0]
        return scores


@dataclass(frozen=True, eq=False)
class Candidates:
    """The tokens that one sentence may use: its layer's common ones, and then its `own`."""

    layer: OutputLayer
    own: TokenIds

    def token(self, column: int) -> int | None:
        """None for a column that is padding."""
        common = self.layer.common
        if column < len(common):
            return int(common[column])
        return int(self.own[column - len(common)]) if column - len(common) < len(self.own) else None

    def column(self, token: int) -> int | None:
        return column if (column := self.layer.columns.item(token)) >= 0 else self._own_columns.get(token)

    def columns(self, tokens: TokenIds) -> TokenIds:
        """Those of many tokens, which it must have."""
        common = self.layer.columns[tokens]
        return np.where(common >= 0, common, len(self.layer.common) + np.searchsorted(self.own, tokens))

    @cached_property
    def _own_columns(self) -> dict[int, int]:
        return {token: column for column, token in enumerate(self.own.tolist(), len(self.layer.common))}


def _own_logits(graph: GraphBuilder, hidden: Quantised, matrix: Matrix) -> str:
    """The shortlist's weights are the left operand, which takes rows as they are stored."""
    weights = graph("Gather", graph.input("table", np.uint8), graph.input("shortlist", np.int64))
    sums = graph("MatMulInteger", weights, graph("Transpose", hidden.name), ZERO_POINT, hidden.zero)
    own, cells = graph.input("own", np.int64), graph.input("cells", np.int64)
    chosen = graph(
        "Cast",
        graph("GatherElements", graph("Reshape", sums, np.array([-1])), cells),
        to=type_number(np.float32),
    )
    scale = np.append(matrix.scale * hidden.step, np.float32(0))
    bias = np.append(np.zeros_like(matrix.scale) if matrix.bias is None else matrix.bias, _IMPOSSIBLE)
    by_row = graph("Concat", graph("Shape", hidden.name, end=1), np.array([-1]), axis=0)
    logits = graph("Reshape", graph("Mul", chosen, graph("GatherElements", scale, own)), by_row)
    if hidden.row_scale:
        logits = graph("Mul", logits, hidden.row_scale)
    return graph("Add", logits, graph("Reshape", graph("GatherElements", bias, own), by_row))
