"""Results go to standard output. Progress and notices go to standard error."""

import logging
import re
import sys
import threading
from collections.abc import Iterable, Mapping, Sequence
from typing import Self

import rich.progress
from rich.console import Console
from rich.table import Column

from dragoman.errors import Problem
from dragoman.pipelines import serialize

Rows = Iterable[Mapping[str, object]]

# These count seconds or sentences. Every other kind of work counts bytes.
_NOT_IN_BYTES = ("Listening", "Translating", "Speaking")


class Terminal(logging.Handler):
    """A command's output. It is also the handler of Dragoman's log, and its `progress` callback."""

    def __init__(self) -> None:
        super().__init__()
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
        self._bars = rich.progress.Progress(
            rich.progress.TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True)),
            rich.progress.BarColumn(),
            rich.progress.TaskProgressColumn(),
            rich.progress.TextColumn("{task.fields[size]}"),
            rich.progress.TimeRemainingColumn(),
            console=self._console,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._tasks: dict[str, rich.progress.TaskID] = {}
        self._announced: set[str] = set()
        self._drawing = threading.RLock()

    def __enter__(self) -> Self:
        logging.getLogger("dragoman").addHandler(self)
        logging.getLogger("dragoman").setLevel(logging.INFO)
        return self

    def __exit__(self, *exception: object) -> None:
        logging.getLogger("dragoman").removeHandler(self)
        self._clear()

    def __call__(self, label: str, done: int, total: int | None) -> None:
        """Draw a progress bar. Without a terminal, print a download's label once."""
        size = f"{total / 1e6:,.0f} MB" if total and total > 1e6 and label not in _NOT_IN_BYTES else ""
        with self._drawing:
            if not self._console.is_terminal:
                if label not in (*self._announced, *_NOT_IN_BYTES):
                    self._announced.add(label)
                    self._console.print(label)
                return
            if label not in self._tasks:
                self._tasks[label] = self._bars.add_task(label, total=total, size=size)
            self._bars.update(self._tasks[label], completed=done, total=total, size=size)
            self._bars.start()

    def emit(self, record: logging.LogRecord) -> None:
        self.notice(record.getMessage())

    def notice(self, message: str) -> None:
        with self._drawing:
            self._clear()
            self._console.print(message)

    def warn(self, warnings: Iterable[Problem], about: str | None = None) -> None:
        for warning in warnings:
            self.notice(f"Warning ({about}): {warning.message}" if about else f"Warning: {warning.message}")

    def result(self, text: str, end: str = "\n") -> None:
        with self._drawing:
            if sys.stdout.isatty():
                self._clear()
            print(text, end=end, flush=True)

    def table(self, rows: Sequence[Sequence[object]]) -> None:
        """Plain columns that are never cut or wrapped, so that names can be copied and lines searched."""
        lines = [list(map(_cell, row)) for row in rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        self.result("\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines))

    def records(self, rows: Rows, *, if_empty: str = "") -> None:
        """A table whose header is the rows' keys, or a notice if there is no row."""
        if listed := list(rows):
            self.table([[key.upper() for key in listed[0]], *(list(row.values()) for row in listed)])
        else:
            self.notice(if_empty)

    def listing(self, name: str, found: object, rows: Rows, *, as_json: bool, if_empty: str) -> None:
        """What was `found`: under its `name` in a JSON object, or as a table of these `rows`."""
        if as_json:
            self.json({name: found})
        else:
            self.records(rows, if_empty=if_empty)

    def json(self, value: object) -> None:
        self.result(serialize.dumps(value))

    def _clear(self) -> None:
        """Remove the bars. Work that is still going on puts its bar back with its next report."""
        while self._tasks:
            self._bars.remove_task(self._tasks.popitem()[1])
        # Stopped with no bars, so that it has no lines to erase when it starts again.
        if self._bars.live.is_started:
            self._bars.stop()


def one_line(text: object) -> str:
    """Text that is safe to print on a line: control characters become spaces, and undecodable bytes `?`."""
    return re.sub("[\x00-\x1f\x7f-\x9f]", " ", str(text).encode(errors="replace").decode())


def _cell(value: object) -> str:
    if value is None or value is False:
        return "-"
    return "yes" if value is True else one_line(value)
