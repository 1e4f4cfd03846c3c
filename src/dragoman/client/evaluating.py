"""An evaluation whose systems run on a server. The scoring is done here."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial

from dragoman import languages
from dragoman.client.connection import Connection
from dragoman.client.lexicons import GivenGlossaries, stored_entries
from dragoman.documents.entries import of_pairs
from dragoman.errors import InputError, LimitError, TooLarge, problem_of
from dragoman.evaluation.report import Report
from dragoman.pipelines.arguments import FileNames, StoredNames, lexicons_in
from dragoman.pipelines.evaluating.trial import Contender, check_answered, prepare
from dragoman.pipelines.io.outputs import OutputName
from dragoman.pipelines.results import Result
from dragoman.settings import LimitSettings
from dragoman.text.lexicons.entry import Entry

_Send = Callable[[Sequence[str]], Awaitable[list[Result]]]

# The texts in a request, unless the server's limits turn out to be lower.
_TEXTS = 100
# How often a request is tried while the server is too busy, and the longest wait between tries.
_TRIES, _LONGEST_WAIT = 10, 60


async def evaluate(
    connection: Connection,
    translate: Callable[..., Awaitable[list[Result]]],
    files: FileNames,
    source: str,
    target: str,
    systems: list[Contender],
    glossary: GivenGlossaries,
    memory: StoredNames,
    output: OutputName,
    progress: Callable[[str, int, int], None] | None,
) -> Report:
    source, target = languages.normalize(source), languages.normalize(target)
    trial = await asyncio.to_thread(prepare, files, source, target, LimitSettings(), output)
    common = partial(translate, target=target, source=source, glossary=glossary, memory=memory)
    # A bare pair keeps the key's default profile out. With a hyphen, it might be a profile's name.
    senders = [
        partial(common, profile=each.profile or f"{source}_{target}", engine=each.engine) for each in systems
    ]
    sources = trial.sources
    for send in senders:  # So that a wrong name is refused before the long work.
        await _patiently(send, [min(sources, key=len)[:20]])
    if terms := await _entries(connection, "glossaries", glossary):
        trial = await asyncio.to_thread(trial.with_glossary, terms)
    if entries := await _entries(connection, "memories", memory):
        trial = await asyncio.to_thread(trial.with_memory, entries)

    def report(number: int, done: int) -> None:
        if progress:
            progress("Translating", number * len(sources) + done, len(systems) * len(sources))

    results: dict[str, list[Result]] = {}
    for number, (system, send) in enumerate(zip(systems, senders, strict=True)):
        results[system.name] = await _in_requests(send, sources, target, partial(report, number))
        check_answered(system, results[system.name])
    return await trial.report(results)


async def _in_requests(
    send: _Send, texts: Sequence[str], target: str, progress: Callable[[int], None]
) -> list[Result]:
    """A request that is too large is halved. A text that is too large by itself fails."""
    results: list[Result] = []
    size = _TEXTS
    while some := texts[len(results) : len(results) + size]:
        try:
            results += await _patiently(send, some)
        except InputError as error:
            if error.code != TooLarge.code:
                raise
            if len(some) > 1:
                size = len(some) // 2
                continue
            results.append(
                Result(source=None, target=target, text=None, engine="none", error=problem_of(error))
            )
            size = _TEXTS
        progress(len(results))
    return results


async def _patiently(send: _Send, texts: Sequence[str]) -> list[Result]:
    for _ in range(_TRIES - 1):
        try:
            return await send(texts)
        except LimitError as error:
            await asyncio.sleep(min(error.retry_after or 1, _LONGEST_WAIT))
    return await send(texts)


async def _entries(connection: Connection, plural: str, given: GivenGlossaries) -> list[Entry]:
    entries: list[Entry] = []
    for each in lexicons_in(given):
        if isinstance(each, str):
            entries += [entry async for entry in stored_entries(connection, plural, each)]
        elif isinstance(each, Mapping):
            entries += of_pairs(each)
    return entries
