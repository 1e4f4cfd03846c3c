"""Servers' copies of one talk, in one process and on a real database."""

import asyncio
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from dataclasses import replace

import pytest

from dragoman import settings as configuration
from dragoman.errors import Conflict, Problem
from dragoman.flow import Message, Urgency
from dragoman.flow.meta import Passage
from dragoman.flow.tasks import cancel_all
from dragoman.pipelines.results import Event
from dragoman.pipelines.runtime import Runtime
from dragoman.pipelines.talks import channel as channels
from dragoman.pipelines.talks import listener
from dragoman.pipelines.talks import replica as replicas
from dragoman.pipelines.talks.lines import packed, unpacked
from dragoman.pipelines.talks.replica import TalkReplica, TalkStore
from dragoman.pipelines.talks.speaking import SpeakersTurn
from dragoman.pipelines.talks.talk import Talk
from dragoman.settings import Settings
from dragoman.store import talks
from dragoman.store.talks import Audience

asked = []


async def moody(inbox, emit):
    """It never answers "stuck", and "once" only when it is filled in."""
    async for message in inbox:
        asked.append(message.content)
        if message.content == "stuck" or (message.content, message.meta["urgency"]) == (
            "once",
            Urgency.STREAM,
        ):
            await asyncio.Event().wait()
        await emit(message.content.upper())


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr(replicas, "_POLL", 0.02)
    monkeypatch.setattr(replicas, "_PATIENCE", 30)
    asked.clear()


@pytest.fixture
async def server(database):
    """Makes one more server's copy of the same talk."""
    number = talks.create(database, "link", "ann", None, {}, 100, Settings().limits).number
    keepers, stores = [], []

    async def make(**changes):
        stores.append(replace(TalkStore.of(database, Settings()), **changes))
        replica = TalkReplica(stores[-1], number)
        keepers.append(asyncio.create_task(replica.keep_in_step()))
        await replica.refresh()
        return replica

    yield make
    await cancel_all(keepers)
    for store in stores:  # A query that has begun goes on.
        for view in (store.reading, store.starting, store.speech, store.writing):
            view._threads.close()


@pytest.fixture
async def channel(tmp_path):
    """Makes a talk's channel, whose `counted` are the characters that were paid for."""
    (file := tmp_path / "config.toml").write_text(
        f'[services]\nmoody.python = "{__name__}:moody"\n[profiles.own]\ntranslator = "moody"'
    )
    async with Runtime(configuration.load(file)) as runtime:

        def make(replica, target, source="en"):
            plan, counted = runtime.profiles.plan(target, source, "own"), []
            made = channels.Channel(replica, plan, counted.append, lambda: None, downloads=False)
            made.counted = counted
            return made

        yield make


def heard(segment, text, final=True):
    event = Event(
        type="transcript",
        segment=segment,
        text=text,
        final=final,
        start=segment,
        end=segment + 1,
        source="en",
    )
    return event, {"start": segment, "end": segment + 1, "source": "en"}


@asynccontextmanager
async def speaking(replica):
    """Gives `say`, which returns the event that the speaker is sent."""
    told, began, ended = asyncio.Queue(), asyncio.Event(), asyncio.Event()
    turn = SpeakersTurn(replica, told.put_nowait)

    async def interpret():
        began.set()
        await ended.wait()

    async def say(*what):
        turn.hear(*heard(*what))
        return await told.get()

    running = asyncio.create_task(turn.run(interpret, lambda: True))
    async with asyncio.timeout(60):
        await began.wait()
        try:
            yield say
        finally:
            ended.set()
            await running


async def next_text(events):
    async with asyncio.timeout(60):
        async for event in events:
            if isinstance(event, Event) and event.text is not None:
                return event.segment, event.text, event.final
    return None


def test_a_line_keeps_what_subtitles_and_translators_need_and_no_more():
    event, meta = heard(0, "a\x00\ud800")
    english = Message("b", {"language": "en", "speech": ((0, 1),)})
    passages = [Passage(0, 1, "a", [(0, 1, "a")])]
    meta |= {"passages": passages, "english": english, "vocabulary": ["x"], "mood": "calm", "odd": object()}
    with Talk().speaking() as speaker:
        line = speaker.hear(replace(event, warnings=(Problem("unclear", "?"),)), meta)
    again = unpacked(packed(line))
    assert (again.event, again.message.content) == (line.event, "a\x00\ud800")
    assert again.message.meta == heard(0, "")[1] | {
        "passages": passages,
        "english": Message("b", {"language": "en"}),
        "mood": "calm",
    }


async def test_a_final_is_stored_before_its_speaker_has_it_and_after_its_listeners_do(server, database):
    replica = await server()
    async with (
        speaking(replica) as say,
        aclosing(listener.events(replica.talk, None, -1, aloud=False)) as events,
    ):
        with database.writing() as connection:
            connection.exec_driver_sql("UPDATE talks SET stored = stored")
            saying = asyncio.create_task(say(0, "one"))
            assert await next_text(events) == (0, "one", True)
            assert not (await asyncio.wait([saying], timeout=0.1))[0]
        assert (await saying).warnings == ()
        assert [line.event.text for line in (await server()).talk.lines] == ["one"]


async def test_with_no_room_the_speaker_is_warned_and_the_words_are_stored_when_there_is(server):
    replica = await server(most=1)
    async with speaking(replica) as say:
        told = [await say(0, "one"), await say(1, "two")]
        assert [[each.code for each in event.warnings] for event in told] == [["not_stored"]] * 2
        replica._store = replace(replica._store, most=10_000)
        await replica.flush()
        assert (await say(2, "three")).warnings == ()
    other = await server()
    assert ([line.event.text for line in other.talk.lines], other.talk.state) == (
        ["one", "two", "three"],
        "ended",
    )


async def test_lines_that_another_servers_speaker_has_overtaken_are_replaced_for_their_listeners(server):
    first, second = await server(most=400), await server()
    second.set_audience(Audience(1))
    async with AsyncExitStack() as stack:
        events = await stack.enter_async_context(aclosing(listener.events(first.talk, None, -1, aloud=False)))
        with pytest.raises(Conflict):  # noqa: PT012
            async with speaking(first) as say:
                await say(0, "kept")
                await say(1, "too long " * 100)
                assert [(await next_text(events))[0] for _ in range(2)] == [0, 1]
                dismissed = first.talk.speaker.dismissed
                say_there = await stack.enter_async_context(speaking(second))
                await dismissed.wait()
                await asyncio.sleep(0.01)
        assert (await say_there(0, "instead")).start == 1
        assert await next_text(events) == (1, "instead", True)
    assert [line.event.text for line in first.talk.lines] == ["kept", "instead"]


async def test_a_draft_reaches_another_server_and_is_taken_back_when_its_own_is_lost(server, database):
    first, second = await server(), await server()
    second.set_audience(Audience(1))
    async with (
        speaking(first) as say,
        aclosing(listener.events(second.talk, None, -1, aloud=False)) as events,
    ):
        await say(0, "so far", False)
        assert await next_text(events) == (0, "so far", False)
        second._store.reading.now = lambda: database.now() + 2 * talks.LEASE
        assert await next_text(events) == (0, "", False)
        assert await anext(events) == {"type": "speaker", "state": "interrupted"}


async def test_a_translation_is_paid_for_once_and_the_speakers_own_language_not_at_all(server, channel):
    first = await server()
    async with speaking(first) as say:
        await say(0, "one")
    german, english = channel(first, "de"), channel(first, "en")
    made = [(await each.fill(first.talk.lines))[0].event for each in (german, english)]
    assert [(each.source, each.target, each.text) for each in made] == [
        ("en", "de", "ONE"),
        ("en", "en", "one"),
    ]
    await first.flush(translations=True)
    second = await server()
    again = channel(second, "de")
    assert (await again.fill(second.talk.lines))[0].event == made[0]
    assert (german.counted, english.counted, again.counted, asked) == ([3], [], [], ["one"])


@pytest.mark.parametrize("url", ["sqlite"], indirect=True)
async def test_the_speakers_own_language_does_not_go_by_way_of_english(server, channel):
    replica = await server()
    event, _ = heard(0, "eins")
    with replica.talk.speaking() as speaker:
        speaker.hear(
            event, {"source": "de", "via_english": ["en"], "english": Message("one", {"language": "en"})}
        )
    lines = list(replica.talk.lines)  # Nobody has taken the turn, so the replica soon drops them.
    made = [await channel(replica, target, None).fill(lines) for target in ("de", "fr")]
    assert [line.event.text for [line] in made] == ["eins", "ONE"]


@pytest.mark.parametrize("url", ["sqlite"], indirect=True)
@pytest.mark.parametrize(("text", "outcome"), [("once", "ONCE"), ("stuck", "model_unavailable")])
async def test_no_listener_waits_for_ever_for_a_translation(server, channel, monkeypatch, text, outcome):
    for name, seconds in {
        "_CHECK_EVERY": 0.02,
        "_STALLED": 0.3,
        "_GIVEN_UP": 1 if text == "stuck" else 60,
    }.items():
        monkeypatch.setattr(channels, name, seconds)
    replica = await server()
    events = listener.events(replica.talk, channel(replica, "de"), None, aloud=False)
    await anext(events)
    async with speaking(replica) as say:
        await say(0, text)
    async with asyncio.timeout(60):
        [last] = [each async for each in events if each.target]
    assert (last.text or last.error.code) == outcome
