"""A graph as a descriptor file gives it, with the lines that errors point to."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from dragoman.errors import GraphError, InputError
from dragoman.flow import Graph
from dragoman.settings import ServiceSettings
from dragoman.settings.files import beside

MICROPHONE, LOUDSPEAKER = "/dev/audio-in", "/dev/audio-out"

SplitMode = Literal["auto", "lines", "none"]


@dataclass(frozen=True, slots=True)
class Places:
    """Line numbers in a descriptor's `file`: of each node by name, and each service as `services.NAME`."""

    file: Path | None = None
    lines: Mapping[str, int] = field(default_factory=dict)

    def error(self, message: str, line: int | None = None) -> GraphError:
        if self.file is None:
            return GraphError(message)
        return GraphError(f"{self.file}{f', line {line}' if line else ''}: {message}")

    @contextmanager
    def blaming(self, name: str | None = None) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if self.file is None:
                raise
            line = self.lines.get(getattr(error, "node", None) or name or "")
            raise self.error(f"{name}: {error}" if name else str(error), line) from None

    def path(self, name: str | None) -> str | None:
        """Resolve a file name from the descriptor's folder. `-` stays as it is."""
        return str(beside(self.file, name)) if self.file and name and name != "-" else name or None


@dataclass(frozen=True, slots=True)
class Descriptor:
    """A graph, the services that only it uses, and the defaults for running it."""

    graph: Graph
    places: Places = field(default_factory=Places)
    services: Mapping[str, ServiceSettings] = field(default_factory=dict)
    input: str | None = None
    output: str | None = None
    source: str | None = None
    target: str | None = None
    split: SplitMode = "auto"
