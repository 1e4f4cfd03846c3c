"""Segmenters whose stretches carry their speakers' `turns`."""

import asyncio
import tempfile
from collections.abc import Sequence
from dataclasses import replace

from dragoman.audio.decoding.microphones import turns_within
from dragoman.audio.decoding.recording import RATE
from dragoman.audio.stretch import Stretch
from dragoman.engines.speakers.diarizer import Diarizer
from dragoman.engines.speakers.survey import Voice
from dragoman.errors import DragomanError, TooLarge, os_errors_as
from dragoman.flow import Audio, Emit, Inbox, Message, Service, Urgency, service, task_group
from dragoman.flow.meta import Turn
from dragoman.pipelines.plans.profiles import Plan

# Stretches that are surveyed at once.
_AT_ONCE = 4


def with_turns(segmenter: Service[Audio, Audio], turns: Sequence[Turn]) -> Service[Audio, Audio]:
    """For a recording whose turns are known beforehand."""

    @service(takes=Audio, gives=Audio)
    async def segment(inbox: Inbox[Audio], emit: Emit[Audio]) -> None:
        async def send(message: Message[Audio]) -> None:
            await emit(message, turns=turns_within(turns, message.known["start"], message.known["end"]))

        await segmenter.serve("the segmenter", inbox, send)

    return segment


def diarizing(
    segmenter: Service[Audio, Audio], plan: Plan, count: int | None, seconds: float | None
) -> Service[Audio, Audio]:
    """No label is sure until all of a recording is heard. So its stretches wait in a temporary file."""

    @service(takes=Audio, gives=Audio)
    async def segment(inbox: Inbox[Audio], emit: Emit[Audio]) -> None:
        diarizer, room = await Diarizer.of(plan.engines), asyncio.Semaphore(_AT_ONCE)
        # Each stretch without its sound, and the length of that.
        waiting: list[tuple[Message[Audio], int]] = []
        surveys: list[asyncio.Task[list[Voice]]] = []

        async def survey(message: Message[Audio]) -> list[Voice]:
            stretch = Stretch(message.content, message.known["start"], message.known["speech"])
            voices = await diarizer.survey(stretch, message.meta)
            room.release()
            return voices

        async def keep(message: Message[Audio]) -> None:
            pcm = message.content.pcm
            if spool.tell() + len(pcm) > plan.limits.upload:
                hours = plan.limits.upload / (2 * RATE * 3600)
                raise TooLarge(
                    f"speakers are told apart in at most {hours:.2g} hours of speech (limits.upload)"
                )
            await room.acquire()
            surveys.append(tasks.create_task(survey(message)))
            waiting.append((replace(message, content=Audio(b"", RATE)), len(pcm)))
            await asyncio.to_thread(spool.write, pcm)
            if message.known["urgency"] is Urgency.BULK:
                plan.engines.report(
                    "Telling speakers apart", int(message.known["end"]), int(seconds or 0) or None
                )

        with os_errors_as(DragomanError, "cannot use a temporary file"), tempfile.TemporaryFile() as spool:
            async with task_group() as tasks:
                await segmenter.serve("the segmenter", inbox, keep)
            linked = await diarizer.link([each.result() for each in surveys], count)
            await asyncio.to_thread(spool.seek, 0)
            for (message, length), turns in zip(waiting, linked, strict=True):
                audio = Audio(await asyncio.to_thread(spool.read, length), RATE)
                await emit(replace(message, content=audio), turns=turns, engine=diarizer.names)

    return segment
