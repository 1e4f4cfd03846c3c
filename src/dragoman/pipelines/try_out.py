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
    if not isinstance(service, Graph):
        call = getattr(service, "call", service)
        name = service if isinstance(service, str) else getattr(call, "__name__", "service")
        service = Graph(Node(name, service, options=options))
    if isinstance(inputs, str):
        inputs = [inputs]
    with BlockingDragoman() as dragoman:
        return dragoman.run(service, inputs, handler, source=source, target=target)
