"""What `run` does: from a descriptor, through its graph, to the terminal."""

import base64
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import regex

from dragoman import settings
from dragoman.cli.commands.live_session import until_interrupted
from dragoman.cli.commands.translate import open_input
from dragoman.cli.display.terminal import Terminal
from dragoman.errors import DragomanError, InputError, problem_of
from dragoman.flow import Audio, Closed, Graph, Message
from dragoman.flow.message import shown
from dragoman.flow.service import kind
from dragoman.pipelines.applications.application import Application, Incomplete
from dragoman.pipelines.applications.sinks import final_nodes
from dragoman.pipelines.descriptors import reading
from dragoman.pipelines.runtime import Runtime


@dataclass(frozen=True)
class RunArguments:
    file: Path
    source: str | None
    target: str | None
    given: str | BinaryIO | None
    output: str | None
    partial: bool
    check: bool
    as_json: bool
    config: Path | None

    async def run(self) -> None:
        chosen, descriptor = settings.load(self.config), reading.read(self.file)
        with Terminal() as terminal:
            async with Runtime(chosen, terminal) as runtime:
                application = await Application.of(
                    descriptor, runtime.services, chosen.live, self.source, self.target
                )
                if not self.check:
                    await self._run(application, terminal)
                elif self.as_json:
                    terminal.json({"mermaid": application.chart()})
                else:
                    terminal.result(application.chart())

    async def _run(self, application: Application, terminal: Terminal) -> None:
        graph, descriptor = application.graph(), application.descriptor
        given, output = self.given or descriptor.input, self.output or descriptor.output
        output = None if output == "-" else output
        unseen = [
            its for name in final_nodes(graph) if (its := graph.nodes[name].bound.gives) in (Audio, bytes)
        ]
        if unseen and not (output or self.as_json):
            raise InputError(f"this graph gives {kind(unseen[0] or Audio)}; say where it goes with --output")
        report = _Report(application, graph, terminal, as_json=self.as_json)
        try:
            outcome = await application.run(
                open_input(given) if isinstance(given, str) else given,
                report.note,
                output,
                partial=self.partial,
                ending=until_interrupted,
            )
        except Incomplete as error:
            report.finish(None)
            raise Incomplete(f"{error}; --partial writes the rest") from None
        report.finish(outcome.text)
        if outcome.failed:
            raise DragomanError(f"{len(outcome.failed):,} of the segments failed")


class _Report:
    """Text goes to standard output. So that a pipe gets nothing else, metadata goes to standard error."""

    def __init__(self, application: Application, graph: Graph, terminal: Terminal, *, as_json: bool) -> None:
        self._application = application
        self._graph, self._terminal, self._as_json = graph, terminal, as_json
        self._results: list[dict[str, Any]] = []
        self._errors: dict[tuple[int, str], dict[str, Any]] = {}
        self._speaking = [name for name in graph.returned if graph.nodes[name].returns != "metadata"]
        # Behind a router, the last nodes take turns at one text.
        in_turns = len(self._speaking) == 1 or any(node.router for node in graph.nodes.values())
        self._alone = in_turns and self._speaking == final_nodes(graph)

    def note(self, event: Message[Any] | Closed) -> None:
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

    def finish(self, text: str | None) -> None:
        if self._as_json:
            in_order = sorted(
                self._results, key=lambda each: (each["segment"], self._graph.written.index(each["node"]))
            )
            self._terminal.json({"results": in_order, "errors": list(self._errors.values())})
        elif text is not None and self._alone:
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
            else:
                fields[kind(type(content))] = (
                    content if isinstance(content, str) else base64.b64encode(content).decode()
                )
        return fields if returns == "content" else {**fields, "meta": shown(message.meta)}

    def _show(self, message: Message[Any]) -> None:
        meta, name = message.meta, message.node
        if self._graph.nodes[name].returns in (True, "metadata"):
            self._terminal.notice(_line(f"[{name}] segment {message.segment}: {_summary(message)}"))
        later = self._alone and self._application.laid_out
        if name in self._speaking and isinstance(message.content, str) and not later:
            self._terminal.result(_line(message.content if self._alone else f"[{name}] {message.content}"))
        for warning in meta.get("warnings", ()) if name in self._graph.ends and not message.part else ():
            self._terminal.notice(f"Warning (segment {message.segment}): {warning.message}")


def _summary(message: Message[Any]) -> str:
    meta = message.meta
    own = meta.get("annotations", {}).get(message.node, {})
    facts = [f"{meta['start']:.1f} to {meta['end']:.1f} s"] if "start" in meta and "end" in meta else []
    facts += [f"{key} {value}" for key, value in own.items() if key != "seconds"]
    return ", ".join([*facts, f"took {own.get('seconds', 0):.2f} s"])


def _line(text: str) -> str:
    return regex.sub(r"\p{Cc}", " ", text)
