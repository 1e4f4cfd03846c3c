"""A live stream's timing, in virtual time. Voice activity is real, and Whisper is a stand-in."""

import asyncio
from types import SimpleNamespace

import pytest

from dragoman.engines.engines import ModelEngine
from dragoman.engines.speech.vad import Silero
from dragoman.flow import Audio
from dragoman.models import Need
from dragoman.models.families.whisper import Whisper
from dragoman.models.tasks import Heard
from dragoman.pipelines.runtime import Runtime
from dragoman.pipelines.speech.lag import Load
from dragoman.pipelines.speech.live import Interpreter
from dragoman.pipelines.speech.pacing import in_real_time
from dragoman.settings import LiveSettings, Settings
from tests.support.speech import STORY, pcm, silence
from tests.support.virtual_time import now, virtual

SPEECH = pcm(STORY)[: 2 * 32_000]
WORDS = "Please leave the parcel at the door."


async def interpret(answer, before=0, **settings):
    """The transcript's events with their times, and the messages that the recogniser was asked about."""
    asked, events, plan = [], [], Runtime(Settings()).profiles.plan("en", "en")

    def serving(message):
        async def model(clip):
            asked.append(message)
            return Heard(await answer(message), "en")

        return model

    async def recognizer(*_, **__):
        engine = SimpleNamespace(
            live=SimpleNamespace(memory=0), serving=serving, load=lambda: asyncio.sleep(0)
        )
        return ModelEngine(Whisper("fake", None, Need.recognizer()), engine)

    async def sound():
        yield Audio(silence(before) + SPEECH + silence(3), 16_000)

    plan.recognizer.component.engines.recognizer = recognizer
    load = Load(1, 20, now)
    interpreter = Interpreter(plan, LiveSettings(**settings), lambda event: events.append((now(), event)))
    with load.admit() as pace:
        await interpreter.run(in_real_time(sound()), load, pace)
    return [(time, event) for time, event in events if event.type in ("transcript", "error")], asked


def is_draft(message):
    return message.meta["context"].rough


@virtual
async def test_recognition_starts_when_a_pause_begins_and_is_not_done_twice():
    quick, asked = await interpret(lambda _: asyncio.sleep(0.01, WORDS))
    assert (is_draft(asked[0]), sum(not is_draft(each) for each in asked)) == (True, 1)
    began = now()
    slow, _ = await interpret(lambda _: asyncio.sleep(0.25, WORDS), drafts=False)
    assert [event.final for _, event in slow] == [True]
    assert slow[-1][0] - began == pytest.approx(quick[-1][0], abs=0.02)


@virtual
async def test_a_final_does_not_wait_for_a_starved_draft():
    [*_, (time, event)], _ = await interpret(lambda m: asyncio.sleep(1000 if is_draft(m) else 0.1, WORDS))
    assert (event.final, event.text, time < 3) == (True, WORDS, True)


@virtual
async def test_a_draft_that_comes_to_nothing_is_withdrawn():
    events, _ = await interpret(lambda m: asyncio.sleep(0, "Please leave" if is_draft(m) else "..."))
    assert [(event.text[:6], event.final) for _, event in (events[0], events[-1])] == [
        ("Please", False),
        ("", True),
    ]


@virtual
async def test_a_segment_that_fails_is_one_error_and_a_draft_that_fails_is_none():
    async def fail(_):
        raise ValueError("what was said")

    [(_, event)], _ = await interpret(fail)
    assert (event.segment, event.target, event.error.message) == (0, None, "an engine failed with ValueError")


@virtual
async def test_a_long_silence_is_judged_in_lumps_and_the_speech_after_it_is_no_later(monkeypatch):
    pieces, hear = [], Silero.__call__
    monkeypatch.setattr(Silero, "__call__", lambda self, audio: pieces.append(now()) or hear(self, audio))
    delays = []
    for before in (0.64, 10.24):
        began = now()
        events, _ = await interpret(lambda _: asyncio.sleep(0.1, WORDS), before)
        assert events[-1][1].text == WORDS
        delays.append(events[-1][0] - began - before)
    assert delays[1] == pytest.approx(delays[0], abs=0.04)
    assert sum(4 < time - began < 10 for time in pieces) < 6 * 5
