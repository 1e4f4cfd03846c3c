"""`run`: from a descriptor, through its graph, to the terminal."""

import asyncio
import base64
from pathlib import Path
from typing import Annotated, Any, BinaryIO

import typer

from dragoman import settings
from dragoman.cli.commands.live import until_interrupted
from dragoman.cli.commands.translate import as_file, open_input
from dragoman.cli.display.terminal import Terminal, one_line
from dragoman.cli.options import Config, Json, QualityOption, SourceOption
from dragoman.errors import DragomanError, InputError, problem_of
from dragoman.flow import Audio, Closed, Message
from dragoman.flow.meta import shown
from dragoman.flow.service import kind
from dragoman.pipelines.applications.application import Application, Incomplete
from dragoman.pipelines.applications.sinks import final_nodes
from dragoman.pipelines.descriptors import reading
from dragoman.pipelines.runtime import Runtime


def run(
    graph: Annotated[Path, typer.Argument(metavar="GRAPH", help="A descriptor in XML or TOML.")],
    source: SourceOption = None,
    to: Annotated[
        list[str] | None,
        typer.Option("--to", metavar="LANGUAGE", help="What its translators translate into."),
    ] = None,
    file: Annotated[
        str | None,
        typer.Option("--input", metavar="FILE", help="A file, - for standard input, or /dev/audio-in."),
    ] = None,
    text: Annotated[str | None, typer.Option("--text", metavar="TEXT", help="Use this as the input.")] = None,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="FILE", help="A file, or /dev/audio-out.")
    ] = None,
    partial: Annotated[
        bool, typer.Option("--partial", help="Write the file even though segments have failed.")
    ] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Start nothing; print the graph as Mermaid.")
    ] = False,
    quality: QualityOption = None,
    as_json: Json = False,
    config: Config = None,
) -> None:
    if file is not None and text is not None:
        raise InputError("give either --input or --text")
    given = file if text is None else as_file(text.removesuffix("\n") + "\n")
    chosen = settings.load(config, {"models": {"quality": quality}} if quality else {})
    descriptor, target = reading.read(graph), ",".join(to or ())

    async def main(terminal: Terminal) -> None:
        async with Runtime(chosen, terminal) as runtime:
            application = await Application.of(descriptor, runtime.services, chosen.live, source, target)
            if not check:
                await _Run(application, terminal, as_json=as_json).perform(given, output, partial=partial)
            elif as_json:
                terminal.json({"mermaid": application.chart()})
            else:
                terminal.result(application.chart())

    with Terminal() as terminal:
        asyncio.run(main(terminal))


class _Run:
    """A run of a graph. Its text goes to standard output, and metadata to standard error, out of a pipe."""

    def __init__(self, application: Application, terminal: Terminal, *, as_json: bool) -> None:
        self._application, graph = application, application.graph()
        self._graph, self._terminal, self._as_json = graph, terminal, as_json
        self._results: list[dict[str, Any]] = []
        self._errors: dict[tuple[int, str], dict[str, Any]] = {}
        self._with_content = [name for name in graph.returned if graph.nodes[name].returns != "metadata"]
        # Behind a router, the last nodes take turns at one text.
        in_turns = len(self._with_content) == 1 or any(node.router for node in graph.nodes.values())
        self._one_text = in_turns and self._with_content == final_nodes(graph)

    async def perform(self, given: str | BinaryIO | None, output: str | None, *, partial: bool) -> None:
        """Run the graph and print its results. The input and output default to the descriptor's."""
        application, descriptor = self._application, self._application.descriptor
        given, output = given or descriptor.input, output or descriptor.output
        if output == "-":
            output = None
        for name in final_nodes(self._graph):
            gives = self._graph.nodes[name].bound.gives
            if gives in (Audio, bytes) and not (output or self._as_json):
                raise InputError(f"this graph gives {kind(gives)}; say where it goes with --output")
        if isinstance(given, str):
            given = open_input(given)
        try:
            done = await application.run(given, self._note, output, partial=partial, ending=until_interrupted)
        except Incomplete as error:
            self._finish(None)
            raise Incomplete(f"{error}; --partial writes the rest") from None
        self._finish(done.text)
        if done.failed:
            raise DragomanError(f"{len(done.failed):,} of the segments failed")

    def _note(self, event: Message[Any] | Closed) -> None:
        if isinstance(event, Closed):
            if event.error:
                self._fail(event, event.error)
            elif event.outcome == "restart":
                self._terminal.notice(f"Segment {event.segment} starts over, since a worker was lost")
                again = event.node, event.segment
                self._results = [each for each in self._results if (each["node"], each["segment"]) != again]
        elif event.final and self._as_json:
            self._results.append(self._fields(event))
        elif event.final:
            self._show(event)

    def _finish(self, text: str | None) -> None:
        if self._as_json:
            in_order = sorted(
                self._results, key=lambda each: (each["segment"], self._graph.written.index(each["node"]))
            )
            self._terminal.json({"results": in_order, "errors": list(self._errors.values())})
        elif text is not None and self._one_text:
            self._terminal.result(text, end="")

    def _fail(self, event: Closed, error: Exception) -> None:
        problem = problem_of(error)
        # An error closes every node after the one that raised it.
        if (key := (event.segment, problem.message)) not in self._errors:
            self._errors[key] = {"node": event.node, "segment": event.segment, "error": problem}
            self._terminal.notice(f"Segment {event.segment} failed: {problem.message}")

    def _fields(self, message: Message[Any]) -> dict[str, Any]:
        content, returns = message.content, self._graph.nodes[message.node].returns
        fields: dict[str, Any] = {"node": message.node, "segment": message.segment, "part": message.part}
        if returns != "metadata":
            if isinstance(content, Audio):
                fields["audio"] = {"seconds": round(content.seconds, 3), "rate": content.rate}
            elif isinstance(content, str):
                fields["text"] = content
            else:
                fields["bytes"] = base64.b64encode(content).decode()
        return fields if returns == "content" else {**fields, "meta": shown(message.meta)}

    def _show(self, message: Message[Any]) -> None:
        name = message.node
        if self._graph.nodes[name].returns in (True, "metadata"):
            self._terminal.notice(one_line(f"[{name}] segment {message.segment}: {_summary(message)}"))
        printed_at_the_end = self._one_text and self._application.laid_out
        if name in self._with_content and isinstance(message.content, str) and not printed_at_the_end:
            prefix = "" if self._one_text else f"[{name}] "
            self._terminal.result(one_line(prefix + message.content))
        if name in self._graph.ends and not message.part:
            self._terminal.warn(message.meta.get("warnings", ()), f"segment {message.segment}")


def _summary(message: Message[Any]) -> str:
    meta = message.known
    own = meta.get("annotations", {}).get(message.node, {})
    facts = [f"{meta['start']:.1f} to {meta['end']:.1f} s"] if "start" in meta and "end" in meta else []
    facts += [f"{key} {value}" for key, value in own.items() if key != "seconds"]
    return ", ".join([*facts, f"took {own.get('seconds', 0):.2f} s"])
