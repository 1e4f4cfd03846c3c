"""What the queues keep of a job, for whichever consumer gets its items. This is a stored format."""

import json
from collections.abc import Mapping
from typing import Any, Literal, NotRequired, TypedDict

from dragoman.audio.stretch import Stretch
from dragoman.documents import extraction
from dragoman.errors import Problem
from dragoman.pipelines import serialize
from dragoman.pipelines.lexicons.loading import Pin
from dragoman.pipelines.plans.profiles import Plan
from dragoman.store.jobs.lookup import StoredJob
from dragoman.store.jobs.shapes import JobInput

# An input's size is in characters, or what takes about as long. Each also costs something by being there.
_TEXT, _STRETCH, _SECOND = 20, 400, 100


JobKind = Literal["text", "html", "document", "recording"]


class JobTask(TypedDict):
    """`file` is an upload's name, and `output` its translation's extension. Sound is `heavy` to store."""

    kind: JobKind
    profile: str | None
    source: str | None
    file: str | None
    output: str | None
    heavy: bool
    lexicons: NotRequired[list[Pin]]
    ticket: NotRequired[str]
    # How a document is read.
    format: NotRequired[str]
    columns: NotRequired[list[str]]
    id_column: NotRequired[str | None]


def describe(
    plan: Plan, kind: JobKind = "text", *, file: str | None = None, output: str | None = None
) -> dict[str, Any]:
    """The fields of an `Order` that say what is to be done."""
    recording = kind == "recording"
    plan.require_routes(speech=recording)  # Two million items should not each have to find out.
    task = JobTask(
        kind=kind,
        profile=plan.profile,
        source=plan.source,
        file=file,
        output=output,
        heavy=recording,
    )
    targets: list[str | None] = [*plan.targets] or [None]
    # A recording is recognised once for all its targets. Text goes a target, and so a model, at a time.
    names = [",".join(plan.targets) if recording else target for target in targets]
    engines = [engine_name(task, plan.source, name) for name in names]
    return {"task": task, "targets": targets, "engines": engines, "together": recording}


def engine_name(task: Mapping[str, Any], source: str | None, targets: str | None) -> str:
    """Work under one name goes at one rate, and is up or down as one."""
    return f"{task['kind']} {task['profile'] or ''} {source or 'auto'}>{targets}"


def characters(job: StoredJob) -> int:
    """In all its items, if they are texts."""
    return 0 if job.task["kind"] == "recording" else job.size - _TEXT * job.total


def of_text(text: str, name: str | int | None = None) -> JobInput:
    return JobInput(
        _TEXT + len(text), None if name is None else f'{{"id":{json.dumps(name)}}}', text.encode()
    )


def of_unit(unit: extraction.BareUnit, warnings: list[Problem]) -> JobInput:
    label = {key: value for key, value in (("id", unit.id), ("warnings", warnings)) if value}
    stored = serialize.encoded(label).decode() if label else None
    return JobInput(_TEXT + len(unit.text), stored, extraction.encoded(unit).encode())


def of_invalid(problem: Problem, name: str | int | None = None) -> JobInput:
    """It keeps its place among the others, and fails when its turn comes."""
    return JobInput(1, serialize.dumps({"id": name, "error": problem}), b"")


def of_stretch(stretch: Stretch, warnings: list[Problem]) -> JobInput:
    seconds = stretch.audio.seconds
    label = {
        "start": stretch.start,
        "end": stretch.start + seconds,
        "speech": stretch.speech,
        "warnings": warnings,
    }
    return JobInput(_STRETCH + int(_SECOND * seconds), serialize.dumps(label), stretch.audio.pcm)
