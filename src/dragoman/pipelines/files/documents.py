"""Translating a document in this process. Its units wait in a temporary file, so it may be of any size."""

import pickle
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import chain
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from dragoman.documents import extraction
from dragoman.documents.document import Document
from dragoman.documents.formats import Format
from dragoman.documents.rendering import Rendering, conversion
from dragoman.errors import DragomanError, Problem
from dragoman.pipelines.io.outputs import OutputFile
from dragoman.pipelines.plans import graphs
from dragoman.pipelines.plans.profiles import Plan
from dragoman.pipelines.results import Provenance, Result
from dragoman.pipelines.speech import speaking
from dragoman.pipelines.text import units

# So many units, or characters, are translated at a time.
_UNITS, _CHARACTERS = 4000, 400_000
_IN_MEMORY = 4 << 20
# A warning is given with its place so many times, and then only counted.
_PLACES = 10


async def translate(
    plan: Plan, found: Format, document: Document, outputs: Mapping[str, OutputFile]
) -> list[Result]:
    """The whole file is read first, so that a fault at its end costs no translation."""
    chore = plan.engines.threads.bulk
    try:
        with ExitStack() as cleanup:
            listed, *spools = (_Spool(cleanup) for _ in range(1 + len(plan.targets)))
            windows, total = _windows(extraction.units(found.walk, document)), 0
            while window := await chore(partial(next, windows, [])):
                await chore(partial(listed.add, window))
                total += sum(len(unit.text) for unit in window)
            detecting = partial(units.language_of, chain.from_iterable(listed), plan.engines.offered)
            source = plan.source or document.declared or await chore(detecting)
            for target in plan.targets if total else ():
                await graphs.find_route(
                    replace(plan, source=plan.source or document.declared), source, target
                )
            plan = replace(plan, source=source)
            tallies = await _translate(plan, listed, total, spools)
            results = []
            for target, spool, tally in zip(plan.targets, spools, tallies, strict=True):
                text = await _write(
                    plan, found, replace(document, language=target), spool, outputs.get(target)
                )
                warnings = (*document.warnings, *tally.warnings())
                results.append(
                    Result(
                        source=source,
                        target=target,
                        text=text,
                        engine=tally.provenance.engine,
                        warnings=warnings,
                    )
                )
            return results
    except OSError as error:
        raise DragomanError(f"cannot translate {document.name}: {error.strerror or error}") from None


class _Spool:
    """Lists, which are read back in their order."""

    def __init__(self, cleanup: ExitStack) -> None:
        self._file: IO[bytes] = cleanup.enter_context(SpooledTemporaryFile(_IN_MEMORY))  # noqa: SIM115
        self._count = 0

    def add(self, some: list[Any]) -> None:
        pickle.dump(some, self._file)
        self._count += 1

    def __iter__(self) -> Iterator[list[Any]]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._count))


class _Tally:
    """One target's engines and warnings."""

    def __init__(self) -> None:
        self.provenance = Provenance()
        self._counts: Counter[Problem] = Counter()
        self._units = 0

    def add(self, unit: extraction.BareUnit, result: Result) -> None:
        self._units += 1
        self.provenance.add(result, warnings=False)
        for warning in result.warnings:
            self._counts[warning] += 1
            if self._counts[warning] <= _PLACES:
                self.provenance.warn([warning], unit.id or f"text {self._units}")

    def warnings(self) -> list[Problem]:
        rest = [(each, count - _PLACES) for each, count in self._counts.items() if count > _PLACES]
        counted = (Problem(each.code, f"{count:,} more texts: {each.message}") for each, count in rest)
        return [*self.provenance.warnings, *counted]


def _windows(found: Iterator[extraction.BareUnit]) -> Iterator[list[extraction.BareUnit]]:
    window, size = [], 0
    for unit in found:
        window.append(unit)
        if (size := size + len(unit.text)) > _CHARACTERS or len(window) == _UNITS:
            yield window
            window, size = [], 0
    yield window


async def _translate(plan: Plan, listed: _Spool, total: int, spools: Sequence[_Spool]) -> list[_Tally]:
    tallies, before = [_Tally() for _ in spools], 0

    def report(size: int, done: int, of: int) -> None:
        plan.engines.report("Translating", before + size * done // of, total)

    def keep(window: list[extraction.BareUnit], done: list[units.TranslatedUnit]) -> None:
        if error := next((each.error for each in done if each.error), None):
            raise error
        for slot, (spool, tally) in enumerate(zip(spools, tallies, strict=True)):
            own = list(zip(window, done[slot :: len(spools)], strict=True))
            spool.add([(each.translation, extraction.checksum(unit)) for unit, each in own])
            for unit, each in own:
                tally.add(unit, each.result)

    windows = iter(listed)
    while window := await plan.engines.threads.bulk(partial(next, windows, [])):
        size = sum(len(unit.text) for unit in window)
        done = await units.attempt(plan, window, partial(report, size), bulk=True)
        await plan.engines.threads.bulk(partial(keep, window, done))
        before += size
    return tallies


async def _write(
    plan: Plan, found: Format, document: Document, spool: _Spool, output: OutputFile | None
) -> str | None:
    """The translation as text: the file itself, or the bare text of one that is not text."""

    def add(rendering: Rendering, windows: Iterator[list[Any]]) -> bool:
        for translation, checksum in (window := next(windows, [])):
            rendering.add(translation, checksum)
        return bool(window)

    chore = plan.engines.threads.bulk
    spoken = output is not None and output.kind == "speech"
    into = conversion(found, document.name, output.extension) if output else None
    into = "txt" if spoken or (found.has("zip") and not output) else into
    with SpooledTemporaryFile(_IN_MEMORY) as file, SpooledTemporaryFile(_IN_MEMORY) as second:
        bare = second if found.has("zip") and not into else None
        rendering = await chore(partial(Rendering, found, replace(document, output=file), into, bare))
        step = partial(add, rendering, iter(spool))
        while await chore(step):
            pass
        await chore(rendering.finish)
        if output and not spoken:
            file.seek(0)
            await chore(partial(output.copy, file))
            if file.tell() > plan.limits.job:  # So large a file is not held in memory.
                return None
        (readable := bare or file).seek(0)
        text = await chore(lambda: readable.read().decode("utf-8-sig"))
    if output and spoken:
        await speaking.speak(plan, text, document.language, output.add_speech)
    return text
