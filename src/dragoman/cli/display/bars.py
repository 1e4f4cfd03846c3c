"""Live progress of jobs and queues."""

import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Column, Table

from dragoman.cli.remote import priority_of
from dragoman.client import Client
from dragoman.flow import together
from dragoman.pipelines.results import Job
from dragoman.timestamps import duration

# Without a terminal, a bar is a line, which is repeated at most this often, in seconds.
_REPEAT = 10.0


class Bar(NamedTuple):
    """The progress of one job or queue."""

    name: str
    state: str
    total: int
    done: int
    failed: int
    eta: float | None
    note: str = ""

    @property
    def cells(self) -> list[str]:
        failed = f", {self.failed:,} failed" if self.failed else ""
        eta = f"ETA {duration(self.eta)}" if self.eta and self.done + self.failed < self.total else ""
        return [f"{self.done:,}/{self.total:,}{failed}", self.state, eta, self.note]


class Bars:
    """Bars that are redrawn in place on standard error."""

    def __init__(self) -> None:
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        self._live = Live(
            console=self._console, auto_refresh=False, redirect_stdout=False, redirect_stderr=False
        )
        self._printed: dict[str, tuple[Bar, float]] = {}
        self._notices: set[str] = set()

    def __enter__(self) -> Self:
        if self._console.is_terminal:
            self._live.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._live.stop()

    def show(self, bars: Sequence[Bar]) -> None:
        if not self._console.is_terminal:
            self._print(bars)
            return
        cells = [Column(no_wrap=True) for _ in range(4)]
        table = Table.grid(Column(no_wrap=True), Column(max_width=30), *cells, padding=(0, 1))
        for bar in bars:
            style = "yellow" if bar.failed else "green"
            drawn = ProgressBar(
                bar.total or 1, bar.done + bar.failed, complete_style=style, finished_style=style
            )
            table.add_row(bar.name, drawn, *bar.cells)
        self._live.update(table if bars else "Nothing is waiting", refresh=True)

    def say_once(self, message: str) -> None:
        if message not in self._notices:
            self._notices.add(message)
            self._console.print(message)

    def _print(self, bars: Sequence[Bar]) -> None:
        for bar in bars:
            before, when = self._printed.get(bar.name, (None, 0.0))
            due = before != bar and time.monotonic() > when + _REPEAT
            if due or not before or before.state != bar.state:
                self._printed[bar.name] = bar, time.monotonic()
                self._console.print(bar.name, *filter(None, bar.cells), sep="  ", soft_wrap=True)


def of_queue(queue: Mapping[str, Any], *, with_tenant: bool) -> Bar:
    waiting, running, done, failed = (queue[name] for name in ("waiting", "running", "done", "failed"))
    state = next((each for each in ("paused", "running", "waiting") if queue[each]), "empty")
    name = f"{queue['name']} ({queue['priority']})"
    if with_tenant:
        name = f"{queue['tenant']}: {name}"
    note = f"raised to {queue['raised_to']}" if queue["raised_to"] else ""
    return Bar(name, state, waiting + running + done + failed, done, failed, queue["eta_seconds"], note)


async def follow(client: Client, jobs: Sequence[Job]) -> list[Job]:
    """Show jobs until all have finished."""
    latest = {job.id: job for job in jobs}

    async def watch(job: Job) -> None:
        async for seen in client.watch(job):
            latest[job.id] = seen
            if seen.waiting:
                bars.say_once(f"Waiting, because {seen.waiting.message}")
            bars.show([_of_job(each) for each in latest.values()])

    with Bars() as bars:
        await together(map(watch, jobs))
    return list(latest.values())


def _of_job(job: Job) -> Bar:
    raised = f"priority {priority_of(job.priority, job.raised_to)}" if job.raised_to else ""
    note = job.waiting.code if job.waiting else raised
    return Bar(job.id, job.state, job.total, job.done, job.failed, job.eta_seconds, note)
