"""The speakers of a recording that is a job, whose stretches are run anywhere and in any order.

No stretch is recognised until all have been surveyed. Until then a claim surveys a few, stores their voices
and is postponed. So that work is shared among consumers, takes turns with other work, and survives a restart.
"""

import asyncio
import base64
import json
import random
from collections.abc import Sequence
from functools import partial
from weakref import WeakValueDictionary

import numpy as np

from dragoman.audio.decoding.recording import RATE
from dragoman.audio.stretch import Stretch
from dragoman.engines.speakers.diarizer import Diarizer
from dragoman.engines.speakers.survey import Voice
from dragoman.flow import Audio, Urgency, together
from dragoman.pipelines import serialize
from dragoman.pipelines.jobs.tasks import ClaimedInput
from dragoman.pipelines.plans.profiles import Plan
from dragoman.store import Database
from dragoman.store.jobs import speaker_notes
from dragoman.store.jobs.shapes import JobInput

# The stretches that a claim surveys for each of its own, which takes about as long, and at most.
_FOR_EACH, _MOST = 4, 32


class JobSpeakers:
    def __init__(self, database: Database) -> None:
        self._database = database
        # One process's claims take turns, or they would survey the same stretches.
        self._locks: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()

    async def with_turns(
        self, plan: Plan, job: int, inputs: Sequence[ClaimedInput], count: int | None
    ) -> list[ClaimedInput] | None:
        """The inputs with `turns` and their `engine` in their labels, or None if there is more to survey."""
        read = partial(self._database.call, speaker_notes.turns, job, [each.place for each in inputs])
        async with self._locks.setdefault(job, asyncio.Lock()):
            if not (notes := await read()):
                await self._advance(plan, job, min(_FOR_EACH * len(inputs), _MOST), count)
                notes = await read()
        if len(notes) < len(inputs):
            return None
        return [each._replace(label=each.label | json.loads(notes[each.place])) for each in inputs]

    async def _advance(self, plan: Plan, job: int, most: int, count: int | None) -> None:
        call, diarizer = self._database.call, await Diarizer.of(plan.engines)
        models = " + ".join(diarizer.names)

        async def survey(given: JobInput) -> bytes:
            label = json.loads(given.label or "{}")
            stretch = Stretch(Audio(given.content, RATE), label["start"], tuple(map(tuple, label["speech"])))
            return _encoded(await diarizer.survey(stretch, plan.meta(Urgency.BULK)))

        if places := await call(speaker_notes.unsurveyed, job, models):
            # At random, so that other processes seldom take the same ones.
            some = await call(speaker_notes.inputs_at, job, random.sample(places, min(most, len(places))))
            found = await together(map(survey, some.values()))
            await call(speaker_notes.add_voices, job, models, dict(zip(some, found, strict=True)))
            if len(places) > most:
                return
        # There are none if another process has linked them meanwhile.
        if stored := await call(speaker_notes.voices, job, models):
            apart = plan.engines.threads.apart
            linked = await diarizer.link(await apart(lambda: list(map(_decoded, stored))), count)
            notes = await apart(
                lambda: [serialize.encoded({"turns": each, "engine": diarizer.names}) for each in linked]
            )
            await call(speaker_notes.link, job, notes)


def _encoded(voices: Sequence[Voice]) -> bytes:
    return serialize.encoded(
        [
            (
                each.window,
                each.column,
                each.spoken,
                each.seconds,
                base64.b64encode(each.voiceprint.astype("<f4").tobytes()).decode(),
            )
            for each in voices
        ]
    )


def _decoded(note: bytes) -> list[Voice]:
    return [
        Voice(
            window,
            column,
            tuple(map(tuple, spoken)),
            seconds,
            np.frombuffer(base64.b64decode(numbers), "<f4"),
        )
        for window, column, spoken, seconds, numbers in json.loads(note)
    ]
