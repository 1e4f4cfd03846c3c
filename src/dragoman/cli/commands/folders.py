"""`translate` and `jobs submit` on a folder. A file that fails is named, and the others go on."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping, Sequence
from contextlib import aclosing
from pathlib import Path

from dragoman.cli.commands.job_output import require_success, show_file_warnings, show_warnings
from dragoman.cli.display import bars, updates
from dragoman.cli.display.terminal import Terminal, one_line
from dragoman.client import Client
from dragoman.errors import AuthError, DragomanError, InputError, problem_of
from dragoman.pipelines import serialize
from dragoman.pipelines.files.editable import OutputGuard
from dragoman.pipelines.files.folders import Folder, files_in
from dragoman.pipelines.results import Job, Translation, Update


async def show(
    outcomes: AsyncGenerator[tuple[Path, Translation | DragomanError]],
    terminal: Terminal,
    *,
    as_json: bool,
    check: bool,
) -> None:
    """Print each file's outcome as it comes. Raise at the end if any failed, or if a `check` found work."""
    counted: list[Update] = []
    listed: list[dict[str, object]] = []
    failures, count = _Failures(terminal), 0
    async with aclosing(outcomes):
        async for path, outcome in outcomes:
            count += 1
            if isinstance(outcome, DragomanError):
                failures.add(path, outcome)
                listed.append({"file": str(path), "error": problem_of(outcome)})
                continue
            counted += outcome.updates
            if as_json:
                listed.append({"file": str(path), **serialize.fields_of(outcome)})
            else:
                updates.show(terminal, outcome.updates)
                if not outcome.updates:
                    terminal.result(one_line(path))
                for result in outcome.translations:
                    terminal.warn(result.warnings, f"{one_line(path)}, {result.target}")
    if as_json:
        terminal.result(serialize.encoded({"files": listed}).decode())
    failures.end(count)
    if check:
        updates.require_no_work(counted)


async def submit(
    client: Client,
    terminal: Terminal,
    path: str,
    send: Callable[[Path], Awaitable[Job]],
    guard: Callable[[Mapping[str, Path], Path], OutputGuard],
    targets: Sequence[str],
    output: str | None,
    *,
    wait: bool,
    as_json: bool,
) -> None:
    """Submit a job for each file. With an `output`, wait for them and download their files."""
    folder = Folder(path, output, targets) if output else None
    files = folder.files if folder else files_in(Path(path))
    failures, sent = _Failures(terminal), dict[Path, Job]()
    guards: dict[Path, OutputGuard] = {}
    for file in files:
        try:
            if folder:
                guards[file] = guard(folder.destinations(file, making=False), file)
            sent[file] = await send(file)
        except AuthError:
            raise
        except InputError as error:
            failures.add(file, error)
        else:
            say = terminal.notice if as_json else terminal.result
            say(f"{sent[file].id}  {one_line(file)}")
    if sent and (wait or folder):
        sent = dict(zip(sent, await bars.follow(client, list(sent.values())), strict=True))
        for file, job in sent.items():
            try:
                shown = await show_warnings(client, terminal, job, one_line(file))
                require_success([job])
                if folder:
                    guards[file].require_unchanged()
                    for target, destination in folder.destinations(file).items():
                        codes = await client.download(job, destination, target=target, overwrite=True)
                        show_file_warnings(terminal, codes, shown, destination)
                    guards[file].record()
            except DragomanError as error:
                failures.add(file, error)
    if as_json:
        terminal.json({"jobs": list(sent.values())})
    failures.end(len(files))


class _Failures:
    """Reports each file that fails, and raises one error for them all at the end."""

    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        self._errors: list[DragomanError] = []

    def add(self, path: Path, error: DragomanError) -> None:
        self._errors.append(error)
        message = str(error) if str(path) in str(error) else f"{path}: {error}"
        self._terminal.notice(f"Not translated: {one_line(message)}")

    def end(self, count: int) -> None:
        if self._errors:
            kind = InputError if all(isinstance(each, InputError) for each in self._errors) else DragomanError
            raise kind(f"{len(self._errors):,} of {count:,} files could not be translated")
