"""What the queues keep of a job, for whichever consumer gets its items. This is a stored format."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, NotRequired, TypedDict

from dragoman.errors import DragomanError, GraphError, InputError, ModelError, Problem, problem_of
from dragoman.models import Unusable
from dragoman.pipelines import serialize
from dragoman.pipelines.lexicons.loading import Pin
from dragoman.pipelines.plans.profiles import Plan
from dragoman.queues.outcomes import Down, Failed
from dragoman.store.jobs.lookup import StoredJob
from dragoman.store.jobs.shapes import JobInput
from dragoman.text.vocabulary import MOST_ENTRIES

# An input's size is in characters, or what takes about as long. A text costs this many by being there.
TEXT_OVERHEAD = 20


class JobTask(TypedDict):
    """What a job is to do. `kind` is a row of `kinds.JOB_KINDS`.

    `file` is an upload's name, and `output` its translation's extension. Sound is `heavy` to store.
    """

    kind: str
    profile: str | None
    source: str | None
    file: str | None
    output: str | None
    heavy: bool
    lexicons: NotRequired[list[Pin]]
    engine: NotRequired[dict[str, Any]]
    ticket: NotRequired[str]
    alternatives: NotRequired[int]
    vocabulary: NotRequired[list[str]]
    keep: NotRequired[bool]
    speakers: NotRequired[dict[str, Any]]
    # A dub's `recording` and its `track`, whether its inputs are `subtitles`, and its speakers' `pitches`.
    dub: NotRequired[dict[str, Any]]
    # How a document is read.
    format: NotRequired[str]
    columns: NotRequired[list[str]]
    id_column: NotRequired[str | None]
    its: NotRequired[str | None]
    elements: NotRequired[list[str]]
    labels: NotRequired[list[str]]
    # The characters that a document was charged for, once it has been cut again.
    charged: NotRequired[int]


class ClaimedInput(NamedTuple):
    """An input with its place in its job, and its label read."""

    place: int
    label: dict[str, Any]
    content: bytes


@dataclass(frozen=True, slots=True)
class ItemGroup:
    """Inputs of a claim that are run together, since their jobs have one plan."""

    plan: Plan
    task: Mapping[str, Any]
    inputs: Sequence[ClaimedInput]
    progress: Callable[[int, int], None]


def describe(
    plan: Plan, kind: str = "text", *, file: str | None = None, output: str | None = None, sound: bool = False
) -> dict[str, Any]:
    """The fields of an `Order` that say what is to be done.

    Sound is recognised once for all its targets. Text goes a target at a time, so that one model is loaded
    and its batches are full. The price is that a pivot through English is made again for each target.
    """
    plan.require_routes(speech=sound)  # Two million items should not each have to find out.
    task = JobTask(kind=kind, profile=plan.profile, source=plan.source, file=file, output=output, heavy=sound)
    if plan.alternatives:
        task["alternatives"] = plan.alternatives
    if sound and plan.vocabulary:
        task["vocabulary"] = list(plan.vocabulary[:MOST_ENTRIES])
    if sound and plan.speakers:
        task["speakers"] = asdict(plan.speakers)
    if plan.trained:
        task["engine"] = asdict(plan.trained.version)
    targets: list[str | None] = [*plan.targets] or [None]
    engines = [engine_name(task, plan.source, ",".join(plan.targets) if sound else each) for each in targets]
    return {"task": task, "targets": targets, "engines": engines, "together": sound}


def engine_name(task: Mapping[str, Any], source: str | None, targets: str | None) -> str:
    """The name of an engine in the queues. Work under one name goes at one rate, and is up or down as one."""
    kind = f"{task['kind']}+{task['alternatives']}" if "alternatives" in task else task["kind"]
    if "engine" in task:  # One that is damaged must not hold up the work of its pair's other models.
        kind += f"@{(task['engine']['digest'] or 'base')[:12]}"
    if "speakers" in task:  # Likewise if the models for those cannot be had.
        kind += "+speakers"
    return f"{kind} {task['profile'] or ''} {source or 'auto'}>{targets}"


def characters(job: StoredJob) -> int:
    """The characters that a job is charged for, in all its targets."""
    charged: int = job.task.get("charged", job.size - TEXT_OVERHEAD * job.total)
    return 0 if job.task["heavy"] else charged


def of_text(text: str, name: str | int | None = None) -> JobInput:
    label = None if name is None else f'{{"id":{json.dumps(name)}}}'
    return JobInput(TEXT_OVERHEAD + len(text), label, text.encode())


def of_invalid(problem: Problem, name: str | int | None = None) -> JobInput:
    """An input for a bad line. It keeps its place among the others, and fails when its turn comes."""
    return JobInput(1, serialize.dumps({"id": name, "error": problem}), b"")


def verdict(error: DragomanError) -> Failed | Down:
    """Whether an error is the item's or its engine's, and whether another attempt could help."""
    if isinstance(error, ModelError) and not isinstance(error, Unusable):
        return Down(problem_of(error))
    lasting = isinstance(error, InputError | Unusable) and not isinstance(error, GraphError)
    return Failed(problem_of(error), lasting)
