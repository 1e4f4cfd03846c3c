"""A graph of the operator's own, run on one input."""

import inspect
import logging
import os
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace
from typing import Any, Self, cast

from dragoman.engines.services.registry import ServiceRegistry
from dragoman.errors import DragomanError, InputError, explained
from dragoman.flow import AsyncHandler, Audio, Closed, Graph, Message, Service, Urgency, run
from dragoman.pipelines.applications import feeds
from dragoman.pipelines.applications.feeds import Ending, Feed, Items
from dragoman.pipelines.applications.sinks import Sink, final_nodes, open_sinks
from dragoman.pipelines.descriptors import mermaid
from dragoman.pipelines.descriptors.advocate import CLASSES
from dragoman.pipelines.descriptors.binding import ResolvedNode, assemble, bind, check_languages, members
from dragoman.pipelines.descriptors.descriptor import MICROPHONE, Descriptor
from dragoman.pipelines.io.inputs import File
from dragoman.pipelines.plans.profiles import named_language
from dragoman.settings import LiveSettings
from dragoman.settings.services import DEFINING

log = logging.getLogger(__name__)

Handler = Callable[[Message[Any] | Closed], Awaitable[None] | None]


class Incomplete(DragomanError):
    """Some segments failed, so the output was not written."""

    code = "incomplete"


@dataclass(slots=True)
class RunSummary:
    """A run's outcome: the segments that `failed`, and the resulting `text`, if it went to no file."""

    failed: set[int] = field(default_factory=set)
    text: str | None = None


@dataclass(slots=True)
class Application:
    """A descriptor bound to services and languages. It is checked when `of` makes it."""

    descriptor: Descriptor
    _members: list[ResolvedNode]
    _source: str | None
    _target: str | None
    _offered: list[str]
    _live: LiveSettings
    # Whether the input is one text, whose results go back into its layout. Known once it has been opened.
    laid_out: bool = False

    @classmethod
    async def of(
        cls,
        descriptor: Descriptor,
        services: ServiceRegistry,
        live: LiveSettings,
        source: str | None,
        target: str | None,
    ) -> Self:
        """Make an application, after looking on the workers for each service that is not known here."""
        known = {*services.names, *descriptor.services, *CLASSES, "chat"}
        nodes = (node for node in descriptor.graph.nodes.values() if not node.options.keys() & set(DEFINING))
        await services.workers.meet({its for node in nodes if isinstance(its := node.service, str)} - known)
        found, engines = members(descriptor, services), services.engines
        if "," in (target or descriptor.target or ""):
            raise InputError(
                "a graph is run into one language; for more, give it a translator for each target"
            )

        def language(given: str | None, written: str | None) -> str | None:
            if given:
                return named_language(engines, given)
            with descriptor.places.blaming():
                return named_language(engines, written)

        source, target = language(source, descriptor.source), language(target, descriptor.target)
        return cls(descriptor, found, source, target, engines.offered, live)

    def chart(self) -> str:
        """The graph in Mermaid. The languages are checked as far as they are given."""
        written = self.descriptor.graph
        bound = self.graph() if self._target else assemble(written, bind(self._members, self._source, "en"))
        return mermaid.chart(written, bound)

    def graph(self, segmenter: Service[Audio, Audio] | None = None) -> Graph:
        with self.descriptor.places.blaming():
            bound = bind(self._members, self._source, self._target)
            check_languages(bound)
            return assemble(self.descriptor.graph, bound, segmenter)

    async def run(
        self,
        given: File | Items | None,
        handler: Handler,
        output: str | None,
        *,
        partial: bool = False,
        ending: Ending | None = None,
    ) -> RunSummary:
        """Run the graph. If segments fail, a file is written only if it may be `partial` or was live."""
        outcome, graph = RunSummary(), self.graph()
        async with AsyncExitStack() as stack:
            feed = await self._feed(stack, given, graph.takes, ending)
            self.laid_out = feed.layout is not None
            if output:
                sinks = open_sinks(stack, output, graph, feed, self._target)
            else:
                sinks = [Sink(final_nodes(graph), feed)] if feed.layout else []

            async def handle(event: Message[Any] | Closed) -> None:
                if isinstance(event, Closed) and event.error:
                    event = replace(event, error=explained(event.error))
                    if event.node not in graph.optional:
                        outcome.failed.add(event.segment)
                if inspect.isawaitable(handled := handler(event)):
                    await handled
                for sink in sinks:
                    await sink.take(event)

            await self._run(graph, feed, handle)
            if output and outcome.failed and not partial and feed.urgency is not Urgency.STREAM:
                raise Incomplete(
                    f"{len(outcome.failed):,} of the segments failed, so {output} was not written"
                )
            for sink in sinks:
                sink.finish()
            outcome.text = sinks[0].text if sinks and not output else None
        return outcome

    async def _run(self, graph: Graph, feed: Feed, handle: AsyncHandler) -> None:
        source = self._source or feed.source
        for each in bind(self._members, source, self._target):
            try:  # Loading must not count against a deadline, or keep a speaker waiting.
                for engine in await each.prepare():
                    await engine.load()
            except DragomanError:
                if not _may_go_without(self.descriptor.graph, each.node.name):
                    raise
        if feed.segmenter:
            graph = self.graph(feed.segmenter)
        hurried = feed.urgency is Urgency.BULK and any(node.deadline for node in graph.nodes.values())
        urgency = Urgency.REQUEST if hurried else feed.urgency
        if feed.urgency is Urgency.STREAM:
            log.info("Listening. Ctrl-C finishes")
        meta = {"urgency": urgency, "source": source, "target": self._target}
        await run(graph, feeds.described(feed, meta), handle, eager=graph.nodes)
        for warning in feed.warnings():
            log.warning("Warning: %s", warning.message)

    async def _feed(
        self, stack: AsyncExitStack, given: File | Items | None, takes: type | None, ending: Ending | None
    ) -> Feed:
        given, among = self.descriptor.input if given is None else given, self._offered
        if given is None:
            raise InputError("this graph names no input; give one with --input")
        if given == MICROPHONE:
            return feeds.of_microphone(self._live, takes, ending)
        if isinstance(given, str | os.PathLike) or hasattr(given, "read"):
            return await feeds.of_file(
                stack, cast(File, given), takes, self.descriptor.split, self._source, among
            )
        return feeds.of_items([given] if isinstance(given, bytes | Audio) else given, self._source, among)


def _may_go_without(graph: Graph, name: str) -> bool:
    """Whether a node is one of several ways, so that some results can do without it."""
    routed = any(node.router for node in graph.nodes.values())
    return (
        routed
        or name in graph.optional
        or any(len(graph.nodes[each].after) > 1 for each in graph.readers[name])
    )
