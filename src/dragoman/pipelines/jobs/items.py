"""Running a claim's items. This is the function that consumers are handed."""

import json
import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from dragoman.errors import DragomanError, InputError, NotFound, Problem, StoreError, explained, problem_of
from dragoman.flow import together
from dragoman.flow.tenancy import TENANT
from dragoman.pipelines import serialize
from dragoman.pipelines.arguments import SpeakerOptions
from dragoman.pipelines.jobs import dub_inputs
from dragoman.pipelines.jobs.kinds import JOB_KINDS
from dragoman.pipelines.jobs.speakers import JobSpeakers
from dragoman.pipelines.jobs.tasks import ClaimedInput, ItemGroup, verdict
from dragoman.pipelines.lexicons.loading import Lexicons
from dragoman.pipelines.plans.profiles import Profiles
from dragoman.pipelines.results import Result
from dragoman.pipelines.training.engines import TrainedEngines
from dragoman.queues.outcomes import Down, Failed, Outcome, Postponed, RunningClaim
from dragoman.store.jobs.shapes import LeasedSpan

log = logging.getLogger(__name__)


class Runner:
    """Runs claims. An item whose detected language has no model waits, or fails if models are `offline`."""

    def __init__(
        self, profiles: Profiles, lexicons: Lexicons, trained: TrainedEngines, *, offline: bool
    ) -> None:
        self._profiles, self._lexicons, self._trained = profiles, lexicons, trained
        self._offline, self._speakers = offline, JobSpeakers(trained.database)

    async def __call__(self, running: RunningClaim) -> list[list[Outcome]]:
        groups: defaultdict[object, list[LeasedSpan]] = defaultdict(list)
        for piece in running.claim.pieces:
            task, pins = piece.task, tuple(pin for _, pin in piece.task.get("lexicons", ()))
            own = piece.span.job if JOB_KINDS[task["kind"]].alone else None
            asked = task["kind"], task["source"], task.get("alternatives"), repr(task.get("engine"))
            said = tuple(task.get("vocabulary", ()))
            groups[piece.tenant, *asked, said, pins, own, *piece.targets.values()].append(piece)
        left = [1.0] * len(groups)

        def note(group: int, done: int, total: int) -> None:
            left[group] = 1 - done / total
            running.report(sum(left) / len(left))

        done = await together(
            self._run(pieces, running.line, partial(note, group))
            for group, pieces in enumerate(groups.values())
        )
        by_piece = {}
        for pieces, outcomes in zip(groups.values(), map(iter, done), strict=True):
            for piece in pieces:
                by_piece[piece.number] = list(islice(outcomes, len(piece.inputs) * len(piece.targets)))
        return [by_piece[piece.number] for piece in running.claim.pieces]

    @staticmethod
    def failure_line(piece: LeasedSpan, place: int, slot: int, problem: Problem) -> bytes:
        label = json.loads(piece.inputs[place - piece.span.start].label or "{}")
        result = Result(
            index=place,
            id=label.get("id"),
            source=piece.task.get("source"),
            target=piece.targets[slot],
            text=None,
            engine="none",
            warnings=tuple(Problem(**warning) for warning in label.get("warnings", ())),
            error=problem,
            **{name: round(label[name], 2) for name in ("start", "end") if name in label},
        )
        return serialize.encoded(result)

    async def _run(
        self, pieces: Sequence[LeasedSpan], line: str, progress: Callable[[int, int], None]
    ) -> list[Outcome]:
        first, task = pieces[0], pieces[0].task
        TENANT.set(first.tenant)
        inputs = [
            ClaimedInput(place, json.loads(label) if label else {}, content)
            for piece in pieces
            for place, (_, label, content) in enumerate(piece.inputs, piece.span.start)
        ]
        count, targets = len(inputs) * len(first.targets), [each for each in first.targets.values() if each]
        try:
            profiles, asked = self._profiles, (task["source"], task["profile"])
            plan = profiles.plan(targets, *asked) if targets else replace(profiles.open(*asked), targets=())
            plan = replace(plan, tenant=first.tenant, turn=line, alternatives=task.get("alternatives", 0))
            plan = self._trained.pinned(plan.expecting(task.get("vocabulary")), task.get("engine"))
            plan = await self._lexicons.pinned(plan, task.get("lexicons", ()))
        except NotFound as error:
            return [Failed(problem_of(error), lasting=True)] * count
        except (InputError, StoreError) as error:
            if isinstance(error, StoreError):
                log.warning("Cannot load a job's glossary or memory for now: %s", error)
            # The server that took the job has other settings, and so may another consumer.
            return [Down(problem_of(error))] * count
        if "speakers" in task:
            plan = replace(plan, speakers=SpeakerOptions(**task["speakers"]))
        outcomes = await self._with_speakers(ItemGroup(plan, task, inputs, progress), first.span.job, count)
        for number, outcome in enumerate(outcomes):
            if self._offline and isinstance(outcome, Down) and outcome.engine:
                outcomes[number] = Failed(outcome.problem, lasting=True)
        return outcomes

    async def _with_speakers(self, group: ItemGroup, job: int, items: int) -> list[Outcome]:
        """Run a group, once its job's voices have been told apart if that was asked for."""
        if (wanted := group.plan.speakers) and not wanted.parts:
            try:
                inputs = await self._speakers.with_turns(group.plan, job, group.inputs, wanted.count)
                if inputs and (dub := group.task.get("dub")) and dub["pitches"] is not None:
                    pitches = await dub_inputs.pitches_by_voice(self._trained.database, group.plan, job)
                    group = replace(group, task={**group.task, "dub": {**dub, "pitches": pitches}})
            except StoreError as error:
                return [Down(problem_of(error))] * items
            except DragomanError as error:
                return [verdict(error)] * items
            if inputs is None:
                return [Postponed()] * items
            group = replace(group, inputs=inputs)
        return await _bisecting(group)


async def _bisecting(group: ItemGroup) -> list[Outcome]:
    """Run a group. An input that trips up the code around the engines is found by halves, and fails alone."""
    inputs = group.inputs
    try:
        return await JOB_KINDS[group.task["kind"]].run(group)
    except Exception as error:
        if isinstance(error, DragomanError) or len(inputs) == 1:
            if not isinstance(error, DragomanError):
                log.error("Unexpected error in an item", exc_info=error)
            outcome: Outcome = verdict(explained(error))
            return [outcome] * len(inputs) * max(len(group.plan.targets), 1)
    halves = inputs[: len(inputs) // 2], inputs[len(inputs) // 2 :]
    return [each for half in halves for each in await _bisecting(replace(group, inputs=half))]
