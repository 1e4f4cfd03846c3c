"""From a graph that names its services to one that can run."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from dragoman.engines.runtime.lanes import Engine
from dragoman.engines.services.deployment import Deployment
from dragoman.engines.services.registry import ServiceRegistry
from dragoman.engines.services.roles import needs
from dragoman.errors import GraphError, InputError, suggestion
from dragoman.flow import Graph, Node, Service
from dragoman.pipelines.descriptors.advocate import CLASSES
from dragoman.pipelines.descriptors.descriptor import Descriptor
from dragoman.settings import Role


@dataclass(frozen=True, slots=True)
class ResolvedNode:
    """A node with its service. `languages` are the `source` and the `target` that it sets for itself.

    `bind` settles those that it works in, as far as they are known before there is any input.
    """

    node: Node
    deployment: Deployment
    role: Role | None
    languages: Mapping[str, str]
    source: str | None = None
    target: str | None = None

    def runnable(self) -> Node:
        service = self.deployment.bind(self.role, self.source, self.target, self.languages)
        return replace(self.node, service=service)

    async def prepare(self) -> list[Engine[Any, Any]]:
        return await self.deployment.prepare(self.role, self.source, self.target)


def members(descriptor: Descriptor, services: ServiceRegistry) -> list[ResolvedNode]:
    """Find and check all that a descriptor names, in the graph's order. Nothing is started."""
    services, graph, places = services.including(descriptor.services), descriptor.graph, descriptor.places
    for name in descriptor.services:
        with places.blaming(f"services.{name}"):
            services.get(name)
    with places.blaming():
        found = [_member(node, services) for node in graph.nodes.values()]
        # Any target will do for checking what the services take and give.
        assemble(graph, bind(found, None, "en"))
    return found


def bind(found: Iterable[ResolvedNode], source: str | None, target: str | None) -> list[ResolvedNode]:
    """Give each its languages: it reads what those before it write, and a voice speaks the last target."""
    bound = []
    written: dict[str, tuple[str | None, str | None]] = {}
    for member in found:
        node, own = member.node, member.languages
        before = {written[name] for name in node.after if name in written} or {(source, target)}
        read, meant = before.pop() if len(before) == 1 else (None, target)
        read = own.get("source", read)
        if member.role in ("recognizer", "translator"):
            meant = target
        meant = own.get("target", meant)
        bound.append(replace(member, source=read, target=meant))
        writes = meant if member.role == "translator" else read
        unknown = member.deployment.settings.use == "detector" or node.router
        written[node.name] = None if unknown else writes, meant
    return bound


def assemble(like: Graph, bound: Iterable[ResolvedNode], segmenter: Service[Any, Any] | None = None) -> Graph:
    nodes = {each.node.name: each.runnable() for each in bound}
    in_order = (nodes[name] for name in like.written)
    return Graph(*in_order, segmenter=segmenter or like.segmenter, window=like.window, ordered=like.ordered)


def check_languages(bound: Iterable[ResolvedNode]) -> None:
    for each in bound:
        with _blaming(each.node):
            if each.role == "translator" and not each.target:
                raise GraphError("it needs a language to translate into; give --to, or a target in the graph")
            if each.role:
                each.deployment.component.require(*needs(each.role, each.source, each.target))


def _member(node: Node, services: ServiceRegistry) -> ResolvedNode:
    with _blaming(node):
        if not node.name or "/" in node.name:
            raise GraphError("a node's name cannot be empty or have a /; rename it")
        options, service = dict(node.options), node.service
        own: dict[str, str] = {
            key: services.engines.language(str(options.pop(key)))
            for key in ("source", "target")
            if key in options
        }
        if isinstance(service, str) and service not in services.names:
            hint = suggestion(service, CLASSES, 0.75)
            if service not in CLASSES and hint.endswith("?") and not services.workers.offer(service):
                raise GraphError(f"there is no service named {service}{hint}")
            service = CLASSES.get(service, service)
        deployment = services.get(service, options, node.name)
        settings = deployment.settings
        if settings.use in ("consensus", "vote") and len(node.after) < 2:
            raise GraphError("a combiner joins several nodes; name its members in after")
        for name in settings.weights:
            if name not in node.after:
                raise GraphError(
                    f"it has a weight for {name}, which it does not read{suggestion(name, node.after)}"
                )
        return ResolvedNode(node, deployment, deployment.component.role, own)


@contextmanager
def _blaming(node: Node) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise GraphError(f"{node.name}: {error}", node.name) from None
