"""Testing a service, a model, a graph or a result handler: a list in, and a list out."""

from collections.abc import Callable, Iterable
from typing import Any

from dragoman.flow import Graph, Message, Node, Service
from dragoman.pipelines.applications.application import Handler
from dragoman.pipelines.applications.feeds import FeedItem
from dragoman.pipelines.blocking import BlockingDragoman


def try_out(
    service: Service[Any, Any] | Callable[..., Any] | str | Graph,
    inputs: Iterable[FeedItem],
    handler: Handler | None = None,
    *,
    source: str | None = None,
    target: str | None = None,
    **options: Any,
) -> list[Message[Any]]:
    """As `Dragoman.run`, with a service as a graph of one node. It needs no event loop."""
    name = (
        service
        if isinstance(service, str)
        else getattr(getattr(service, "call", service), "__name__", "service")
    )
    graph = service if isinstance(service, Graph) else Graph(Node(name, service, options=options))
    with BlockingDragoman() as dragoman:
        return dragoman.run(
            graph, [inputs] if isinstance(inputs, str) else inputs, handler, source=source, target=target
        )
