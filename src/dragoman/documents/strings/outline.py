"""The shape of a tree, in arrays. An object for each node would take a hundred times a dense file's size."""

from array import array
from collections.abc import Iterator


class Outline:
    """A tree's nodes, numbered in the order of the text, with where each `starts` and `ends` in it."""

    def __init__(self) -> None:
        self.starts, self.ends = array("q"), array("q")
        self._past_descendants = array("q")

    def __len__(self) -> int:
        return len(self.starts)

    def add(self, start: int, end: int) -> int:
        """Add a node, and return its number."""
        self.starts.append(start)
        self.ends.append(end)
        self._past_descendants.append(len(self))
        return len(self) - 1

    def close(self, node: int) -> None:
        """Make all nodes that were added after this one its descendants."""
        self._past_descendants[node] = len(self)

    def has_children(self, node: int) -> bool:
        return self._past_descendants[node] > node + 1

    def children(self, node: int) -> Iterator[int]:
        child = node + 1
        while child < self._past_descendants[node]:
            yield child
            child = self._past_descendants[child]
