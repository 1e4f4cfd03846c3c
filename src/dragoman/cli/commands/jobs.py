"""`jobs`: following and steering a server's jobs."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import aclosing
from typing import TYPE_CHECKING, Annotated

import typer

from dragoman.cli.options import Config, Json, Server, Targets
from dragoman.cli.remote import (
    DeadlineOption,
    JobId,
    PriorityOption,
    QueueOption,
    clock,
    moment,
    priority_of,
    with_server,
)
from dragoman.errors import DragomanError

if TYPE_CHECKING:
    from dragoman.cli.display.terminal import Terminal
    from dragoman.client import Client
    from dragoman.pipelines.results import Job

app = typer.Typer(help="Hand a server bulk work, follow it, and fetch the results.", rich_markup_mode=None)

Download = Annotated[
    str | None,
    typer.Option(
        "--output",
        "-o",
        metavar="FILE",
        help="The translated file, .txt for lines, or .ndjson. {target} stands for the language.",
    ),
]


@app.command("list")
def list_(
    state: Annotated[
        list[str] | None,
        typer.Option("--state", metavar="STATE", help="queued, running, done, failed or cancelled."),
    ] = None,
    queue: QueueOption = None,
    reference: Annotated[str | None, typer.Option(metavar="TEXT", help="Only those with this one.")] = None,
    failed: Annotated[bool, typer.Option("--failed", help="Only those with a failed item.")] = False,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="How many at most.")] = 50,
    as_json: Json = False,
    server: Server = None,
    config: Config = None,
) -> None:
    """Show jobs, the newest first."""

    async def work(client: Client, terminal: Terminal) -> None:
        found: list[Job] = []
        states = [name for names in state or () for name in names.split(",")]
        async with aclosing(
            client.jobs(state=states, queue=queue, reference=reference, failed=failed or None)
        ) as jobs:
            async for job in jobs:
                if len(found) == limit:
                    terminal.notice("There are more; see --limit")
                    break
                found.append(job)
        if as_json:
            terminal.json({"jobs": found})
        elif found:
            _table(terminal, found)
        else:
            terminal.notice("There are no such jobs")

    with_server(server, config, work)


@app.command()
def show(job: JobId, as_json: Json = False, server: Server = None, config: Config = None) -> None:
    """Show all about a job."""

    async def work(client: Client, terminal: Terminal) -> None:
        from dragoman.pipelines import serialize

        found = await client.job(job)
        if as_json:
            terminal.json(found)
            return
        fields = serialize.fields_of(found) | {"target": ",".join(found.target) or None}
        fields["waiting"] = found.waiting and found.waiting.message
        terminal.table([[name, value] for name, value in fields.items() if value is not None])

    with_server(server, config, work)


@app.command()
def watch(
    jobs: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="By default, all unfinished.")
    ] = None,
    server: Server = None,
    config: Config = None,
) -> None:
    """Show progress until the jobs have finished. Exits with 1 unless every item succeeded."""

    async def work(client: Client, terminal: Terminal) -> None:
        from dragoman.cli.display import bars

        found = [await client.job(job) for job in jobs or ()]
        found = found or [job async for job in client.jobs(state=["queued", "running"])][::-1]
        if not found:
            terminal.notice("No job is unfinished")
        require_success(await bars.follow(client, found))

    with_server(server, config, work)


@app.command()
def results(
    job: JobId,
    output: Download = None,
    to: Targets = None,
    failed: Annotated[bool, typer.Option("--failed", help="Only the failed items.")] = False,
    start: Annotated[int, typer.Option(min=0, metavar="INDEX", help="Leave out the inputs before this.")] = 0,
    partial: Annotated[
        bool, typer.Option("--partial", help="Write a file even though items are missing.")
    ] = False,
    server: Server = None,
    config: Config = None,
) -> None:
    """Print the finished results as NDJSON, or write them with -o."""

    async def work(client: Client, terminal: Terminal) -> None:
        from dragoman.cli.commands.job_output import fetch

        found = await client.job(job)
        await fetch(
            client,
            terminal,
            found,
            output,
            to,
            state="failed" if failed else None,
            start=start,
            partly=partial,
        )
        if not found.finished:
            terminal.notice(
                f"The job is not finished: it has {found.done + found.failed:,} of {found.total:,} results"
            )

    with_server(server, config, work)


@app.command()
def move(
    job: JobId,
    queue: QueueOption = None,
    priority: PriorityOption = None,
    deadline: DeadlineOption = None,
    server: Server = None,
    config: Config = None,
) -> None:
    """Send a job to the back of another queue, or change its deadline. --deadline none removes that."""

    async def work(client: Client, terminal: Terminal) -> None:
        by = ... if deadline is None else None if deadline == "none" else moment(deadline)
        _table(terminal, [await client.move(job, queue=queue, priority=priority, deadline=by)])

    with_server(server, config, work)


@app.command()
def cancel(job: JobId, server: Server = None, config: Config = None) -> None:
    """Drop a job's unfinished items, and keep its results so far."""

    async def work(client: Client, terminal: Terminal) -> None:
        _table(terminal, [await client.cancel(job)])

    with_server(server, config, work)


@app.command()
def retry(job: JobId, server: Server = None, config: Config = None) -> None:
    """Run a job's failed items again."""

    async def work(client: Client, terminal: Terminal) -> None:
        _table(terminal, [await client.retry(job)])

    with_server(server, config, work)


@app.command()
def delete(job: JobId, server: Server = None, config: Config = None) -> None:
    """Delete a job with its inputs and results."""
    with_server(server, config, lambda client, _: client.delete(job))


def require_success(jobs: Sequence[Job]) -> None:
    for job in jobs:
        if job.state == "cancelled":
            raise DragomanError(f"{job.id} was cancelled")
        if job.failed:
            raise DragomanError(
                f"{job.failed:,} of {job.total:,} items failed; see `dragoman jobs results {job.id} --failed`"
            )


def _table(terminal: Terminal, jobs: Sequence[Job]) -> None:
    header = ["ID", "STATE", "QUEUE", "PRIORITY", "DONE", "FAILED", "TOTAL", "ETA", "REFERENCE"]
    rows = (
        [
            *(
                job.id,
                job.state,
                job.queue,
                priority_of(job.priority, job.raised_to),
                job.done,
                job.failed,
                job.total,
            ),
            job.waiting.code if job.waiting else clock(None if job.finished else job.eta_seconds),
            job.reference or job.file,
        ]
        for job in jobs
    )
    terminal.table([header, *rows])
