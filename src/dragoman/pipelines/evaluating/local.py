"""An evaluation whose systems run in this process."""

import asyncio
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from dragoman.evaluation.report import Report
from dragoman.pipelines.arguments import FileNames, lexicon_files, lexicons_in
from dragoman.pipelines.evaluating.trial import (
    Contender,
    Trial,
    check_answered,
    check_output,
    opened,
    prepare,
)
from dragoman.pipelines.io.outputs import OutputName
from dragoman.pipelines.lexicons import loading
from dragoman.pipelines.lexicons.loading import Given
from dragoman.pipelines.plans.profiles import LexiconKind, Plan
from dragoman.pipelines.results import Result
from dragoman.pipelines.runtime import Runtime
from dragoman.pipelines.text import texts
from dragoman.pipelines.text.plain import Lane
from dragoman.settings import LimitSettings
from dragoman.text.lexicons.entry import Entry


async def evaluate(
    runtime: Runtime,
    files: FileNames,
    source: str,
    target: str,
    systems: list[Contender],
    glossary: Given,
    memory: Given,
    output: OutputName,
) -> Report:
    """Whatever can be refused is, before the first system translates."""
    source, target = runtime.engines.language(source), runtime.engines.language(target)
    limits = runtime.settings.limits
    trial = await asyncio.to_thread(prepare, files, source, target, limits, output)
    check_output(output, lexicon_files(glossary, memory))
    plans = [await _plan(runtime, trial, each, glossary, memory) for each in systems]
    if entries := await asyncio.to_thread(_entries, "glossary", glossary, limits):
        trial = await asyncio.to_thread(trial.with_glossary, entries)
    if entries := await asyncio.to_thread(_entries, "memory", memory, limits):
        trial = await asyncio.to_thread(trial.with_memory, entries)

    def progress(number: int, done: int, total: int) -> None:
        runtime.engines.report("Translating", number * total + done, len(plans) * total)

    results: dict[str, list[Result]] = {}
    for number, (system, plan) in enumerate(zip(systems, plans, strict=True)):
        lane = Lane(bulk=True, progress=partial(progress, number))
        results[system.name] = [
            each.result() for each in await texts.translate(plan, trial.sources, "text", lane)
        ]
        check_answered(system, results[system.name])
    return await trial.report(results)


async def _plan(runtime: Runtime, trial: Trial, system: Contender, glossary: Given, memory: Given) -> Plan:
    plan = runtime.profiles.plan(trial.target, trial.source, system.profile, engine=system.engine)
    return await runtime.equip(plan, glossary, memory)


def _entries(kind: LexiconKind, given: Given, limits: LimitSettings) -> list[Entry]:
    entries: list[Entry] = []
    for each in lexicons_in(given):
        if isinstance(each, Mapping):
            entries += loading.entries_of(each, kind)
            continue
        with opened(Path(each), limits) as document:
            entries += loading.read(kind, document)
    return entries
