"""Where the content of a graph's last nodes goes: a file, a text, or the loudspeaker."""

import asyncio
import logging
from collections import Counter, defaultdict
from collections.abc import Collection
from contextlib import AsyncExitStack, closing
from pathlib import Path
from typing import Any

from dragoman.audio.devices import Loudspeaker
from dragoman.engines.passages import merged
from dragoman.errors import InputError
from dragoman.flow import Audio, Closed, Graph, Message, finishing
from dragoman.flow.meta import Passage
from dragoman.flow.service import kind
from dragoman.pipelines.applications.feeds import Feed
from dragoman.pipelines.descriptors.descriptor import LOUDSPEAKER
from dragoman.pipelines.io.outputs import KINDS, OutputFile, drafting, extension_of

log = logging.getLogger(__name__)


class Sink:
    """An output. It takes a segment once its `nodes` have closed it. A failed sentence stays as it is."""

    def __init__(
        self, nodes: Collection[str], feed: Feed, to: OutputFile | Loudspeaker | None = None
    ) -> None:
        self._nodes, self._layout, self._to = nodes, feed.layout, to
        self._held: defaultdict[int, list[Message[Any]]] = defaultdict(list)
        self._closed: Counter[int] = Counter()
        self._heard: set[int] = set()
        self._unheard = 0
        self._texts: dict[int, str] = {}
        self._passages: list[Passage] = []
        self._language, self._mixed = "en", False
        self._playing = asyncio.Lock()

    async def take(self, event: Message[Any] | Closed) -> None:
        if event.node not in self._nodes:
            return
        if isinstance(event, Closed) and event.outcome == "restart":
            self._held[event.segment] = [
                each for each in self._held[event.segment] if each.node != event.node
            ]
        elif isinstance(event, Closed):
            if event.outcome != "empty":
                self._heard.add(event.segment)
            if event.error and self._layout:
                self._texts[event.segment] = self._layout.sentences[event.segment]
            self._closed[event.segment] += 1
            if self._closed[event.segment] == len(self._nodes):
                del self._closed[event.segment]
                self._unheard += event.segment not in self._heard
                self._heard.discard(event.segment)
                await self._put(self._held.pop(event.segment, []))
        elif event.final and len(self._nodes) == 1 and isinstance(self._to, Loudspeaker):
            await self._put([event])
        elif event.final:
            self._held[event.segment].append(event)

    @property
    def text(self) -> str:
        if self._layout is None:
            return "".join(f"{self._texts[segment]}\n" for segment in sorted(self._texts))
        texts = (self._texts.get(segment, "") for segment in range(len(self._layout.sentences)))
        return self._layout.fill(texts, self._language)

    def finish(self) -> None:
        if self._mixed and self._to:
            log.warning("Several last nodes wrote to one file; with {node} in its name, each gets its own")
        if self._layout and self._unheard and self._nodes:
            log.warning("%d of the segments reached no output, and are left out", self._unheard)
        if isinstance(self._to, OutputFile) and (self._texts or self._to.kind == "subtitles"):
            self._to.set_text(self.text, self._passages)

    async def _put(self, messages: list[Message[Any]]) -> None:
        messages.sort(key=lambda message: list(self._nodes).index(message.node))
        if self._to:
            for message in messages:
                await self._write(self._to, message.node, message.content)
        if texts := [message for message in messages if isinstance(message.content, str)]:
            self._mixed |= texts[0].node != texts[-1].node
            whole = merged(texts)
            self._language = whole.known.get("language") or self._language
            self._texts[whole.segment] = whole.content
            self._passages += whole.known.get("passages", ())

    async def _write(self, to: OutputFile | Loudspeaker, node: str, content: Any) -> None:
        if isinstance(content, Audio) != (isinstance(to, Loudspeaker) or to.kind == "speech"):
            raise InputError(f"{node} gives {kind(type(content))}; choose an output for that")
        if isinstance(to, Loudspeaker):
            async with self._playing:
                await finishing(asyncio.to_thread(to.play, content))
        elif isinstance(content, Audio):
            to.add_speech(content)
        elif isinstance(content, bytes):
            to.write(content)


def open_sinks(stack: AsyncExitStack, name: str, graph: Graph, feed: Feed, target: str | None) -> list[Sink]:
    """The sinks for an output. With `{node}` in its name, each last node has a file of its own."""
    ends = final_nodes(graph)
    if not ends:
        raise InputError("no last node of this graph returns its content, so there is nothing to write")
    sinks = []
    groups = [[end] for end in ends] if "{node}" in name else [ends]
    for nodes in groups:
        path = Path(name.replace("{node}", nodes[0]).replace("{target}", target or "{target}"))
        gives = {graph.nodes[node].bound.gives for node in nodes} - {None}
        if len(gives) > 1:
            raise InputError("the last nodes give different kinds of content; let only one kind return")
        to: OutputFile | Loudspeaker
        if name == LOUDSPEAKER:
            _check(name, "speech", gives, feed)
            to = stack.enter_context(closing(Loudspeaker()))
        else:
            chosen = "text" if bytes in gives else KINDS.get(extension_of(path), "text")
            _check(str(path), chosen, gives, feed)
            to = stack.enter_context(drafting(path, chosen, feed.path))
        sinks.append(Sink(nodes, feed, to))
    return sinks


def final_nodes(graph: Graph) -> list[str]:
    return [name for name in graph.ends if graph.nodes[name].returns in (None, True, "content")]


def _check(name: str, chosen: str, gives: set[type | None], feed: Feed) -> None:
    if Audio in gives and chosen != "speech":
        choices = ", ".join(f".{extension}" for extension, its in KINDS.items() if its == "speech")
        raise InputError(
            f"cannot make {name} from a graph that gives audio; the name must end in one of {choices}"
        )
    if gives - {Audio} and chosen == "speech":
        raise InputError(
            f"{name} takes audio, which this graph does not give; end it with a voice, or write .txt"
        )
    if chosen == "subtitles" and not feed.timed:
        raise InputError(f"cannot make {name}: only a recording has the times for subtitles; write .txt")
