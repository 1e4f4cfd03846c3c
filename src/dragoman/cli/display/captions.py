"""A live stream's events in the terminal: finals scroll, and drafts change in place below them."""

import sys

from rich.console import Console
from rich.live import Live
from rich.text import Text

from dragoman.cli.display.terminal import Terminal, one_line
from dragoman.pipelines.results import Event


class Captions:
    """Prints events. Without a terminal it shows no drafts, so that a pipe gets only what will not change."""

    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        self._drafts: dict[str, str] = {}
        self._console = Console(markup=False, highlight=False, emoji=False)
        self._live: Live | None = None

    def show(self, event: Event) -> None:
        self.erase_drafts()
        if event.text is not None:
            line = one_line(f"[{event.target or event.source}] {event.text}")
            self._drafts[event.target or ""] = "" if event.final else line
            if event.final and event.text:
                self._terminal.result(line)
        if event.final or event.type == "gap":
            self._terminal.warn(event.warnings, event.target)
        if event.error:
            about = f" ({event.target})" if event.target else ""
            self._terminal.notice(f"A segment was lost{about}: {event.error.message}")
        if sys.stdout.isatty() and any(self._drafts.values()):
            lines = (line for _, line in sorted(self._drafts.items()) if line)
            # A new one each time: one that is started again first erases as many lines as it last had.
            self._live = Live(
                Text("\n".join(lines), "dim"),
                console=self._console,
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._live.start(refresh=True)

    def erase_drafts(self) -> None:
        if self._live:
            self._live.stop()
        self._live = None
