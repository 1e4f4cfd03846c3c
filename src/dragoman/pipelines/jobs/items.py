"""Running a claim's items. This is the function that consumers are handed."""

import json
import logging
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from dragoman.audio.decoding.recording import RATE
from dragoman.audio.encode import SPEECH_FORMATS
from dragoman.documents import extraction
from dragoman.errors import (
    DragomanError,
    GraphError,
    InputError,
    ModelError,
    NotFound,
    Problem,
    StoreError,
    explained,
    problem_of,
)
from dragoman.flow import Audio, Closed, Message, Urgency, run, together
from dragoman.models import Unusable
from dragoman.pipelines import serialize
from dragoman.pipelines.jobs import attachments
from dragoman.pipelines.jobs.tasks import engine_name
from dragoman.pipelines.lexicons.loading import Lexicons
from dragoman.pipelines.plans import graphs
from dragoman.pipelines.plans.profiles import Plan, Profiles
from dragoman.pipelines.results import Provenance, Result
from dragoman.pipelines.speech import recordings
from dragoman.pipelines.text import html, texts, units
from dragoman.queues.outcomes import Done, Down, Failed, Outcome, RunningClaim
from dragoman.store.jobs.shapes import LeasedSpan

log = logging.getLogger(__name__)

# An input with its place, and its label read.
_Input = tuple[int, dict[str, Any], bytes]
_Progress = Callable[[int, int], None]


class Runner:
    """Where models are `offline`, an item whose detected language has none fails. Elsewhere it waits."""

    def __init__(self, profiles: Profiles, lexicons: Lexicons, *, offline: bool) -> None:
        self._profiles, self._lexicons = profiles, lexicons
        self._offline = offline

    async def __call__(self, shift: RunningClaim) -> list[list[Outcome]]:
        claim = shift.claim
        groups: defaultdict[object, list[LeasedSpan]] = defaultdict(list)
        for piece in claim.pieces:
            # A recording's stretches help to tell each other's language, so two recordings are kept apart.
            own = piece.span.job if piece.task["kind"] == "recording" else None
            alike = (
                piece.task["kind"],
                piece.task["source"],
                *(pin for _, pin in piece.task.get("lexicons", ())),
            )
            groups[piece.tenant, alike, own, *piece.targets.values()].append(piece)
        left = [1.0] * len(groups)

        def note(group: int, done: int, total: int) -> None:
            left[group] = 1 - done / total
            shift.report(sum(left) / len(left))

        done = await together(
            self._group(pieces, shift.line, partial(note, group))
            for group, pieces in enumerate(groups.values())
        )
        by_piece = {}
        for pieces, outcomes in zip(groups.values(), map(iter, done), strict=True):
            for piece in pieces:
                by_piece[piece.number] = list(islice(outcomes, len(piece.inputs) * len(piece.targets)))
        return [by_piece[piece.number] for piece in claim.pieces]

    async def _group(self, pieces: Sequence[LeasedSpan], line: str, progress: _Progress) -> list[Outcome]:
        first, task = pieces[0], pieces[0].task
        inputs = [
            (place, json.loads(label) if label else {}, content)
            for piece in pieces
            for place, (_, label, content) in enumerate(piece.inputs, piece.span.start)
        ]
        count, targets = len(inputs) * len(first.targets), [each for each in first.targets.values() if each]
        try:
            profiles, asked = self._profiles, (task["source"], task["profile"])
            plan = profiles.plan(targets, *asked) if targets else replace(profiles.open(*asked), targets=())
            plan = await self._lexicons.pinned(plan, task.get("lexicons", ()))
        except NotFound as error:
            return [Failed(problem_of(error), lasting=True)] * count
        except (InputError, StoreError) as error:
            # The server that took the job has other settings, and so may another consumer.
            return [Down(problem_of(error))] * count
        plan = replace(plan, tenant=first.tenant, turn=line)
        return await self._apart(plan, task, inputs, progress)

    async def _apart(
        self, plan: Plan, task: Mapping[str, Any], inputs: Sequence[_Input], progress: _Progress
    ) -> list[Outcome]:
        """An input that trips up the code around the engines must fail alone too."""
        try:
            work = {"recording": _stretches, "document": _units}.get(task["kind"], self._texts)
            return await work(plan, task, inputs, progress)
        except Exception as error:
            if isinstance(error, DragomanError) or len(inputs) == 1:
                if not isinstance(error, DragomanError):
                    log.error("Unexpected error in an item", exc_info=error)
                verdict: Outcome = _verdict(explained(error))
                return [verdict] * len(inputs) * max(len(plan.targets), 1)
        halves = inputs[: len(inputs) // 2], inputs[len(inputs) // 2 :]
        return [each for half in halves for each in await self._apart(plan, task, half, progress)]

    async def _texts(
        self, plan: Plan, task: Mapping[str, Any], inputs: Sequence[_Input], progress: _Progress
    ) -> list[Outcome]:
        valid = [(content.decode(), label.get("id")) for _, label, content in inputs if "error" not in label]
        attempt = html.attempt if task["kind"] == "html" else texts.attempt
        found = zip(valid, await attempt(plan, valid, progress, bulk=True), strict=True)

        def outcome(place: int, label: Mapping[str, Any]) -> Outcome:
            if "error" in label:
                return Failed(Problem(**label["error"]), lasting=True)
            (text, _), (result, error) = next(found)
            if error is None:
                return Done(
                    serialize.encoded(serialize.fields_of(result) | {"index": place}), None, len(text)
                )
            if not isinstance(verdict := _verdict(error), Down) or plan.source or not plan.has_model_per_pair:
                return verdict
            # Only the model for its own language is down, and the job's other languages need not wait.
            needed = engine_name(task, result.source, result.target)
            return Failed(verdict.problem, lasting=True) if self._offline else Down(verdict.problem, needed)

        return await plan.engines.threads.bulk(lambda: [outcome(place, label) for place, label, _ in inputs])


async def _units(
    plan: Plan, task: Mapping[str, Any], inputs: Sequence[_Input], progress: _Progress
) -> list[Outcome]:
    found = await plan.engines.threads.bulk(lambda: [extraction.decoded(content) for _, _, content in inputs])
    attempts = await units.attempt(plan, found, progress, bulk=True)

    def outcome(given: _Input, unit: extraction.BareUnit, done: units.TranslatedUnit) -> Outcome:
        if done.error:
            return _verdict(done.error)
        assert done.translation
        place, label, _ = given
        warnings = [*done.result.warnings, *label.get("warnings", ())]
        fields = serialize.fields_of(done.result) | {
            "index": place,
            "id": label.get("id"),
            "warnings": warnings,
        }
        return Done(serialize.encoded(fields), attachments.of_unit(unit, done.translation), len(unit.text))

    return await plan.engines.threads.bulk(lambda: list(map(outcome, inputs, found, attempts)))


async def _stretches(
    plan: Plan, task: Mapping[str, Any], inputs: Sequence[_Input], progress: _Progress
) -> list[Outcome]:
    speaking = task["output"] in SPEECH_FORMATS
    said: defaultdict[tuple[int, str], list[Message[Any]]] = defaultdict(list)
    errors: dict[tuple[int, str], Exception] = {}

    async def stretches() -> AsyncIterator[Message[Audio]]:
        for _, label, pcm in inputs:
            meta = {
                "start": label["start"],
                "end": label["end"],
                "speech": tuple(map(tuple, label["speech"])),
            }
            yield Message(
                Audio(pcm, RATE), {**meta, "urgency": Urgency.BULK, "tenant": plan.tenant, "turn": plan.turn}
            )

    async def collect(event: Message[Any] | Closed) -> None:
        if isinstance(event, Message):
            said[event.segment, event.node].append(event)
        elif event.error:
            errors[event.segment, event.node] = event.error
        elif event.node == graphs.TRANSCRIPT:
            progress(event.segment, len(inputs))

    def outcome(segment: int, place: int, label: Mapping[str, Any], target: str | None) -> Outcome:
        node = target or graphs.TRANSCRIPT
        if error := errors.get((segment, node)) or errors.get((segment, graphs.voice_of(node))):
            return _verdict(explained(error))
        heard, own, provenance = said[segment, graphs.TRANSCRIPT], said[segment, node], Provenance()
        for message in own:
            provenance.note(message.meta)
        provenance.warn(Problem(**warning) for warning in label["warnings"])
        result = Result(
            index=place,
            source=heard[0].meta["source"] if heard else plan.source,
            target=target,
            text=" ".join(message.content for message in own),
            engine=provenance.engine,
            warnings=provenance.warnings,
            start=round(label["start"], 2),
            end=round(label["end"], 2),
            transcript=" ".join(message.content for message in heard),
        )
        if speaking:
            part = attachments.of_speech(message.content for message in said[segment, graphs.voice_of(node)])
        else:
            part = attachments.of_passages(passage for message in own for passage in message.meta["passages"])
        return Done(
            serialize.encoded(result),
            part,
            seconds=(label["end"] - label["start"]) / max(len(plan.targets), 1),
        )

    graph = await graphs.speech_graph(plan, None, recordings.WINDOW, plan.targets if speaking else ())
    await run(graph, stretches(), collect)
    return [
        outcome(segment, place, label, target)
        for segment, (place, label, _) in enumerate(inputs)
        for target in plan.targets or [None]
    ]


def _verdict(error: DragomanError) -> Failed | Down:
    if isinstance(error, ModelError) and not isinstance(error, Unusable):
        return Down(problem_of(error))
    return Failed(
        problem_of(error),
        lasting=isinstance(error, InputError | Unusable) and not isinstance(error, GraphError),
    )
