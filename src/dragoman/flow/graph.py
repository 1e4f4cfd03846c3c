"""Services wired into a directed acyclic graph, checked before anything runs."""

import graphlib
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

from dragoman.errors import GraphError, suggestion
from dragoman.flow.service import Service, kind

# From a result's metadata to the nodes that get it: one, several or none.
Router = Callable[[Mapping[str, Any]], str | Collection[str] | None]


@dataclass(frozen=True, slots=True)
class Node:
    """A service's place in a graph. The service may be given by its name, and be set up by `options`.

    `after` names the nodes that it reads. With none it reads the graph's input; with several it is a join.
    `returns` says whether its results, or only their `"metadata"` or `"content"`, go back to the caller; by
    default they do when no node reads them. `router` chooses among the nodes that read it, for each result.
    `optional` starts a branch that loses whole segments when it falls behind, instead of slowing the rest.
    `deadline` is how many seconds a join waits for its other inputs once one of them has delivered, or all
    but the optional ones have closed.
    """

    name: str
    service: Service[Any, Any] | Callable[..., Any] | str
    _: KW_ONLY
    after: str | Sequence[str] = ()
    returns: bool | Literal["metadata", "content"] | None = None
    router: Router | None = None
    optional: bool = False
    deadline: float | None = None
    options: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        after = [self.after] if isinstance(self.after, str | Node) else self.after
        object.__setattr__(self, "after", tuple(getattr(each, "name", each) for each in after))
        if not (self.router is None or callable(self.router)):
            raise GraphError(f"the router of {self.name} must be a function of the metadata", self.name)
        if self.returns not in (None, True, False, "metadata", "content"):
            raise GraphError(f'{self.name} returns true, false, "metadata" or "content"', self.name)

    @property
    def bound(self) -> Service[Any, Any]:
        if not isinstance(self.service, Service):
            raise GraphError(f"the service of {self.name} has not been looked up", self.name)
        return self.service


def label(name: str) -> str:
    """A node's name without the prefix, such as `de/`, that it gets when its graph is set into another."""
    return name.rpartition("/")[2]


class Graph:
    """Nodes, and how a stream is fed to them.

    Each final input is a segment, unless a `segmenter` stands first: that service is called once for the
    whole stream, and each final that it emits is a segment. At most `window` segments are under way at once,
    which is what lets models batch, and what makes a slow stage slow its source. Unless it is
    `ordered`, a segment returns as soon as it is finished, so a slow one holds up no other.
    """

    def __init__(
        self, *nodes: Node, segmenter: Service[Any, Any] | None = None, window: int = 16, ordered: bool = True
    ) -> None:
        if not nodes or not all(isinstance(node, Node) for node in nodes):
            raise GraphError("a graph needs at least one node, and takes each Node as an argument of its own")
        if window < 1:
            raise GraphError("a graph's window must be at least 1")
        self.segmenter = segmenter
        self.window = window
        self.ordered = ordered
        self.nodes = _in_order(nodes)
        self.written = [node.name for node in nodes]
        self.readers: dict[str, list[str]] = {name: [] for name in self.nodes}
        for node in nodes:
            for name in node.after:
                self.readers[name].append(node.name)
        self.ends = [node.name for node in nodes if not self.readers[node.name]]
        self.returned = [n.name for n in nodes if (n.name in self.ends if n.returns is None else n.returns)]
        # The work that is wanted for its own sake. Other nodes only feed these.
        self.goals = {*self.ends, *self.returned}
        self.optional: set[str] = set()
        for node in self.nodes.values():
            if node.optional or (len(node.after) == 1 and node.after[0] in self.optional):
                self.optional.add(node.name)
            self._check_edges(node)
        self.takes = self._check_content()

    def _check_edges(self, node: Node) -> None:
        name = node.name
        if len(node.after) < 2 and node.deadline is not None:
            raise GraphError(f"{name} has a deadline, but only a join waits for its inputs; remove it", name)
        if len(node.after) > 1 and node.deadline is None and self.optional.intersection(node.after):
            raise GraphError(f"{name} joins an optional branch, so it needs a deadline", name)
        if node.router and not self.readers[name]:
            raise GraphError(f"{name} has a router, but no node reads it; name it in another's after", name)

    def _check_content(self) -> type | None:
        """Check that each node takes what its sources give. Return the input's type, if a service says."""
        known = {name: node.service for name, node in self.nodes.items() if isinstance(node.service, Service)}
        given = self.segmenter.gives if self.segmenter else None
        for name, its in known.items():
            after = self.nodes[name].after
            if after:
                sources = {each: known[each].gives for each in after if each in known}
            else:
                given = given or its.takes
                sources = {"the input": given}
            for source, gives in sources.items():
                if its.takes and gives and its.takes is not gives:
                    needed, had = kind(its.takes), kind(gives)
                    remedy = "name the node that it reads in its after"
                    if after:
                        bridge = _BRIDGES.get((had, needed), f"a service that turns {had} into {needed}")
                        remedy = f"put {bridge} between them"
                    raise GraphError(f"{name} takes {needed}, but {source} gives {had}; {remedy}", name)
        return given


_BRIDGES = {("audio", "text"): "a recognizer", ("text", "audio"): "a voice"}


def _in_order(nodes: tuple[Node, ...]) -> dict[str, Node]:
    """The nodes by name, each after those that it reads."""
    named = {node.name: node for node in nodes}
    for name, count in Counter(node.name for node in nodes).items():
        if count > 1:
            raise GraphError(f"{count} nodes are named {name}; rename one", name)
    for node in nodes:
        for name, count in Counter(node.after).items():
            if name not in named:
                hint = suggestion(name, named.keys() - {node.name})
                if name == "input":
                    hint = "; leave after out to read the input"
                raise GraphError(f"{node.name} reads {name}, which is not in the graph{hint}", node.name)
            if count > 1:
                raise GraphError(f"{node.name} reads {name} more than once", node.name)
    try:
        order = graphlib.TopologicalSorter({node.name: node.after for node in nodes}).static_order()
        return {name: named[name] for name in order}
    except graphlib.CycleError as error:
        cycle = error.args[1]
        hint = f"remove one of these edges, such as {cycle[-2]} from the after of {cycle[-1]}"
        raise GraphError(f"the graph has a cycle: {' -> '.join(cycle)}; {hint}", cycle[-1]) from None
