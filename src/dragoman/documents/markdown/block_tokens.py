"""A page's block tokens, kept in little memory.

The parser holds about a kilobyte for each cell or item, and a hundred bytes for each line. So its tokens are
packed away while it runs, and its tables of lines are arrays.
"""

import pickle
import re
import zlib
from array import array
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

_PER_BATCH = 1000
# A rule may still change this many of the latest tokens.
_UNSETTLED = 3
_LINE = re.compile(r"(?m)^([ \t]*+)(?:.++|$(?=\n))")


class BlockToken(NamedTuple):
    """What is needed of the parser's token. `map` has its first line, and the line after its last."""

    type: str
    tag: str = ""
    markup: str = ""
    info: str = ""
    content: str = ""
    map: Sequence[int] | None = None
    meta: Any = None


class BlockTokens:
    """The tokens that a parser finds in a text. `depth` is how far they nest."""

    def __init__(self) -> None:
        self.depth = 0
        self._count = 0
        self._batches: list[bytes] = []
        self._latest: tuple[int, list[BlockToken]] = -1, []

    def parse(self, parser: MarkdownIt, text: str, env: dict[str, Any]) -> None:
        def blocks(core: StateCore) -> None:
            state = _State(core.src, parser, env, self)
            parser.block.tokenize(state, 0, state.lineMax)
            while state.tokens:
                self.take_batch(state.tokens)

        parser.core.ruler.at("block", blocks)
        parser.parse(text, env)

    def take_batch(self, tokens: list[Token]) -> None:
        """Move the oldest of the parser's tokens here."""
        batch = tokens[:_PER_BATCH]
        del tokens[:_PER_BATCH]
        rows = [(it.type, it.tag, it.markup, it.info, it.content, it.map, it.meta) for it in batch]
        self._batches.append(zlib.compress(pickle.dumps(rows), 1))
        self._count += len(batch)
        self.depth = max(self.depth, *(token.level for token in batch))

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[BlockToken]:
        for number in range(len(self._batches)):
            yield from self._batch(number)

    def __getitem__(self, index: int) -> BlockToken:
        """A token, or an empty one past the end."""
        return self._batch(index // _PER_BATCH)[index % _PER_BATCH] if index < self._count else BlockToken("")

    def _batch(self, number: int) -> list[BlockToken]:
        if self._latest[0] != number:
            rows = pickle.loads(zlib.decompress(self._batches[number]))
            self._latest = number, list(map(BlockToken._make, rows))
        return self._latest[1]


class _State(StateBlock):
    def __init__(self, source: str, parser: MarkdownIt, env: dict[str, Any], packed: BlockTokens) -> None:
        super().__init__("", parser, env, [])
        self.src, self._packed = source, packed
        tables: list[Any] = [array("i") for _ in range(4)]
        self.bMarks, self.eMarks, self.tShift, self.sCount = tables
        for line in _LINE.finditer(source):
            self._add_line(*line.span(), line[1])
        self.lineMax = len(self.bMarks)
        self._add_line(len(source), len(source), "")  # The rules look one line past the end.
        self.bsCount: Any = array("i", [0]) * len(self.bMarks)

    def push(self, ttype: str, tag: str, nesting: Literal[-1, 0, 1]) -> Token:
        while len(self.tokens) >= _PER_BATCH + _UNSETTLED:
            self._packed.take_batch(self.tokens)
        return super().push(ttype, tag, nesting)

    def _add_line(self, start: int, end: int, indent: str) -> None:
        self.bMarks.append(start)
        self.eMarks.append(end)
        self.tShift.append(len(indent))
        self.sCount.append(len(indent.expandtabs(4)))
