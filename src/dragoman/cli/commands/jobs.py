"""`jobs`: following and steering a server's jobs."""

from contextlib import aclosing
from typing import Annotated

import typer

from dragoman.cli import options
from dragoman.cli.commands.job_output import fetch, require_success
from dragoman.cli.commands.submit import submit
from dragoman.cli.display import bars
from dragoman.cli.display.terminal import Terminal
from dragoman.cli.remote import moment, priority_of, server_command
from dragoman.client import Client
from dragoman.errors import InputError
from dragoman.pipelines import serialize
from dragoman.pipelines.results import Job
from dragoman.timestamps import duration

app = typer.Typer()
server_command(app)(submit)

JobId = Annotated[str, typer.Argument(metavar="ID", help="The job's id.")]


@server_command(app, "list")
async def list_(
    client: Client,
    terminal: Terminal,
    state: Annotated[
        list[str] | None,
        typer.Option("--state", metavar="STATE", help="queued, running, done, failed or cancelled."),
    ] = None,
    queue: options.QueueOption = None,
    reference: Annotated[str | None, typer.Option(metavar="TEXT", help="Only those with this one.")] = None,
    failed: Annotated[bool, typer.Option("--failed", help="Only those with a failed item.")] = False,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="How many at most.")] = 50,
    as_json: options.Json = False,
) -> None:
    """Show jobs, the newest first."""
    found: list[Job] = []
    states = [name for names in state or () for name in names.split(",")]
    matching = client.jobs(state=states, queue=queue, reference=reference, failed=failed or None)
    async with aclosing(matching):
        async for job in matching:
            if len(found) == limit:
                terminal.notice("There are more; see --limit")
                break
            found.append(job)
    terminal.listing("jobs", found, map(_row, found), as_json=as_json, if_empty="There are no such jobs")


@server_command(app)
async def show(client: Client, terminal: Terminal, job: JobId, as_json: options.Json = False) -> None:
    """Show all about a job."""
    found = await client.job(job)
    if as_json:
        terminal.json(found)
        return
    fields = serialize.fields_of(found) | {"target": ",".join(found.target) or None}
    fields["waiting"] = found.waiting and found.waiting.message
    terminal.table([[name, value] for name, value in fields.items() if value is not None])


@server_command(app)
async def watch(
    client: Client,
    terminal: Terminal,
    jobs: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="By default, all unfinished.")
    ] = None,
) -> None:
    """Show progress until the jobs have finished. Exits with 1 unless every item succeeded."""
    if jobs:
        found = [await client.job(job) for job in jobs]
    else:
        found = [job async for job in client.jobs(state=["queued", "running"])][::-1]
    if not found:
        terminal.notice("No job is unfinished")
    require_success(await bars.follow(client, found))


@server_command(app)
async def results(
    client: Client,
    terminal: Terminal,
    job: JobId,
    output: options.JobOutputOption = None,
    to: options.Targets = None,
    failed: Annotated[bool, typer.Option("--failed", help="Only the failed items.")] = False,
    start: Annotated[int, typer.Option(min=0, metavar="INDEX", help="Leave out the inputs before this.")] = 0,
    partial: Annotated[
        bool, typer.Option("--partial", help="Write a file even though items are missing.")
    ] = False,
    overwrite: options.OverwriteOption = False,
) -> None:
    """Print the finished results as NDJSON, or write them with -o."""
    found = await client.job(job)
    await fetch(
        client,
        terminal,
        found,
        output,
        to,
        only_failed=failed,
        start=start,
        incomplete=partial,
        overwrite=overwrite,
    )
    if not found.finished:
        terminal.notice(
            f"The job is not finished: it has {found.done + found.failed:,} of {found.total:,} results"
        )


@server_command(app)
async def correct(
    client: Client,
    terminal: Terminal,
    job: JobId,
    file: Annotated[
        str | None, typer.Argument(metavar="[FILE]", help="The job's review file, with people's changes.")
    ] = None,
    index: Annotated[int | None, typer.Option(min=0, metavar="N", help="Or one result, from 0.")] = None,
    text: Annotated[str | None, typer.Option("--text", metavar="TEXT", help="Its translation.")] = None,
    to: Annotated[str | None, typer.Option(metavar="LANGUAGE", help="Its target, of several.")] = None,
    tagged: Annotated[bool, typer.Option("--tagged", help="The text has inline codes, like <1>.")] = False,
    memory: Annotated[str | None, typer.Option(metavar="NAME", help="A stored memory to add to.")] = None,
    as_json: options.Json = False,
) -> None:
    """Correct results, and with them the job's file."""
    done: object
    if file is not None and index is None and text is None and not (to or tagged):
        receipt = await client.import_review(job, file, memory=memory)
        terminal.warn(receipt.warnings)
        done, words = receipt, f"{receipt.reviewed:,} reviewed"
    elif file is None and index is not None and text is not None:
        result = await client.correct(job, index, text, target=to, memory=memory, tagged=tagged)
        done, words = result, result.text or ""
    else:
        raise InputError("give either a review file, or --index and --text")
    if as_json:
        terminal.json(done)
    else:
        terminal.result(words)


@server_command(app)
async def move(
    client: Client,
    terminal: Terminal,
    job: JobId,
    queue: options.QueueOption = None,
    priority: options.PriorityOption = None,
    deadline: options.DeadlineOption = None,
) -> None:
    """Send a job to the back of another queue, or change its deadline. --deadline none removes that."""
    if deadline is None:
        moved = await client.move(job, queue=queue, priority=priority)
    else:
        due = None if deadline == "none" else moment(deadline)
        moved = await client.move(job, queue=queue, priority=priority, deadline=due)
    terminal.records([_row(moved)])


@server_command(app)
async def cancel(client: Client, terminal: Terminal, job: JobId) -> None:
    """Drop a job's unfinished items, and keep its results so far."""
    terminal.records([_row(await client.cancel(job))])


@server_command(app)
async def retry(client: Client, terminal: Terminal, job: JobId) -> None:
    """Run a job's failed items again."""
    terminal.records([_row(await client.retry(job))])


@server_command(app)
async def delete(client: Client, terminal: Terminal, job: JobId) -> None:
    """Delete a job with its inputs and results."""
    await client.delete(job)


def _row(job: Job) -> dict[str, object]:
    eta = None if job.finished or job.eta_seconds is None else duration(job.eta_seconds)
    return {
        "id": job.id,
        "state": job.state,
        "queue": job.queue,
        "priority": priority_of(job.priority, job.raised_to),
        "done": job.done,
        "failed": job.failed,
        "total": job.total,
        "eta": job.waiting.code if job.waiting else eta,
        "reference": job.reference or job.file,
    }
