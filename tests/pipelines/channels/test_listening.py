"""From a buffer of sound to the database. Voice activity is real, and the recogniser is a stand-in."""

import asyncio
from contextlib import closing
from dataclasses import replace

import pytest

from dragoman import settings
from dragoman.errors import DragomanError, ModelError, SettingsError, StoreError
from dragoman.flow import Audio, Urgency
from dragoman.pipelines.broadcasts.buffer import Bookmark, SoundBuffer, TimedSound
from dragoman.pipelines.channels import hearing, journal, plans
from dragoman.pipelines.channels.hearing import Transcriber
from dragoman.pipelines.channels.journal import Journal
from dragoman.pipelines.channels.listener import ChannelListener
from dragoman.pipelines.runtime import Runtime
from dragoman.store import Database
from dragoman.store.channels import gaps, leases, writing
from dragoman.store.transcripts import lines, sources
from dragoman.store.transcripts.lines import SpokenLine
from tests.store.test_channels import LIVE, POLICY, take, texts, told
from tests.support.speech import STORY, pcm, silence
from tests.support.station import notes

UTTERANCE = silence(1) + pcm(STORY)[: 2 * 32_000] + silence(2)
NOON = 1_800_000_000
NOT_IN_BULK = "Jobs had the cores."
answers, asked = [], []


async def ear(inbox, emit):
    async for message in inbox:
        asked.append(message)
        if answers[0] == NOT_IN_BULK and message.meta["urgency"] == Urgency.BULK:
            await asyncio.Event().wait()
        if isinstance(answer := answers.pop(0), Exception):
            raise answer
        await emit(answer)


def german(sentences):
    return [{"The houses burned.": "Die Häuser brannten."}.get(each, "Nichts.") for each in sentences]


def loaded(**channel):
    services = {"recognizer": {"python": f"{__name__}:ear"}, "translator": {"python": f"{__name__}:german"}}
    own = {"url": "http://127.0.0.1/", "tenant": "ann", "source": "en", "target": "de", **channel}
    return settings.load(None, {"services": services, "channels": {"news": own}})


@pytest.fixture
def database(tmp_path):
    with closing(Database(f"sqlite:///{tmp_path}/store.db")) as opened:
        yield opened


async def listen(database, parts, said, equip=None, backlog=1000, **channel):
    """`parts` are sounds by their seconds after noon. It gives the lines and the gaps, timed alike."""
    answers[:], asked[:] = said, []
    buffer, row = SoundBuffer(backlog, database.now), take(database)
    for start, sound in parts.items():
        for at in range(0, len(sound), 8000):
            buffer.put_live(
                TimedSound(Audio(sound[at : at + 8000], 16_000), Bookmark(NOON + start + at / 32_000))
            )
    buffer.close()
    async with Runtime(loaded(**channel)) as runtime:
        [plan] = await plans.checked(runtime.settings, runtime.profiles)
        entries = Journal(database, row, POLICY, lambda: LIVE)
        transcriber = Transcriber("news", plan.plan, equip or runtime.equip, buffer)
        await ChannelListener(plan, row, transcriber, entries, lambda _: None).listen(buffer)
    entries.finish()
    assert await entries.keep_writing()
    kept = lines.between(database, sources.find(database, "ann", "channel", "news"), limit=100)
    return [replace(line, time=round(line.time - NOON)) for line in kept], lost(database, row)


def lost(database, row):
    found = gaps.between(database, row.number, None, None, None, 100)
    return [(round(gap.start - NOON), round(gap.end - NOON), gap.cause) for gap in found]


async def test_lines_have_clock_times_and_keywords_are_found_by_stems_in_any_language(database):
    parts = {0: UTTERANCE + notes(0, 20), 3600: UTTERANCE}
    said = ["The houses burned.", "A housekeeper came."]
    kept, missing = await listen(database, parts, said, keywords=["Haus", "burning", "houses came", "keeper"])

    assert [(line.time, round(line.start), line.translations) for line in kept] == [
        (1, 1, {"de": "Die Häuser brannten."}),
        (3601, 3601, {"de": "Nichts."}),
    ]
    assert missing == [(10, 3600, "interrupted")]
    [match] = told(database, "keyword")
    assert (match["keywords"], match["text"], match["time"][:18]) == (
        ["Haus", "burning"],
        said[0],
        "2027-01-15T08:00:0",
    )
    assert [(each.final, each.meta["urgency"]) for each in asked] == [(True, Urgency.BULK)] * 2
    assert leases.find(database, "ann", "news").bookmark["clock"] == pytest.approx(NOON + 3605, abs=0.01)


async def test_a_recogniser_that_is_down_is_waited_for_and_sound_that_fails_is_one_gap(database, monkeypatch):
    monkeypatch.setattr(hearing, "_RETRY", 0)
    said = [ModelError("down"), "One.", ValueError(), ValueError(), "Four."]
    kept, missing = await listen(database, {0: UTTERANCE * 4}, said)
    assert ([line.text for line in kept], missing) == (["One.", "Four."], [(6, 13, "failed")])


async def test_a_channel_that_is_behind_catches_up_in_the_live_lane(database):
    """Of 40 s that may wait, 8 are too many, until there are 2."""
    kept, missing = await listen(database, {0: UTTERANCE * 4}, ["One."] * 4, backlog=40)
    lanes = [(each.meta["urgency"], each.meta.get("live")) for each in asked]
    assert lanes == [(Urgency.REQUEST, True)] * 3 + [(Urgency.BULK, None)]
    assert (len(kept), missing) == (4, [])


async def test_speech_that_jobs_keep_waiting_is_taken_to_the_live_lane(database):
    kept, missing = await listen(database, {0: UTTERANCE}, [NOT_IN_BULK], backlog=8)
    assert asked[-1].meta["urgency"] == Urgency.REQUEST
    assert ([line.text for line in kept], missing) == ([NOT_IN_BULK], [])


async def test_a_transcript_is_kept_though_nothing_can_be_translated(database):
    async def equip(plan):
        raise DragomanError("there is no such glossary")

    [line], _ = await listen(database, {0: UTTERANCE}, ["One."], equip)
    assert (line.text, line.translations) == ("One.", {})


def add_lines(entries, count):
    for number in range(count):
        line = SpokenLine(NOON + 10 * number, 0, 1, "en", f"Line {number}.")
        entries.add(Bookmark(line.time + 5), [line], [{"text": line.text}])
        entries.add(Bookmark(line.time + 9))
    entries.finish()


@pytest.mark.parametrize(("most", "missing"), [(100, []), (60, [(599, 795, "not_stored")])])
async def test_a_database_that_is_away_loses_nothing_within_the_bound(database, monkeypatch, most, missing):
    faults, write = ["before", "before", "after", None, "after"], writing.write

    def faulty(*arguments):
        fault = faults.pop(0) if faults else None
        if fault != "before":
            write(*arguments)
        if fault:
            raise StoreError("it is away")

    monkeypatch.setattr(writing, "write", faulty)
    monkeypatch.setattr(journal, "_MOST_WAITING", most)
    entries = Journal(database, row := take(database), replace(POLICY, lease=0.01), lambda: LIVE)
    add_lines(entries, 80)
    assert await asyncio.wait_for(entries.keep_writing(), 60)
    assert texts(database) == [f"Line {number}." for number in range(min(most, 80))]
    assert (len(told(database, "keyword")), lost(database, row)) == (min(most, 80), missing)


async def test_without_storage_there_is_one_gap_and_keywords_are_still_told_of(database):
    entries = Journal(database, row := take(database), replace(POLICY, storage=10), lambda: LIVE)
    add_lines(entries, 80)
    assert await entries.keep_writing()
    assert (texts(database), lost(database, row)) == ([], [(0, 799, "not_stored")])
    assert (len(told(database, "keyword")), len(told(database, "gap"))) == (80, 1)
    assert "limits.storage" in leases.find(database, "ann", "news").error


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"url": "file:///secret.wav"}, "channels.news.url: a stream needs a valid http"),
        ({"on_keyword": "http://127.0.0.1/secret"}, "channels.news.on_keyword: .* webhooks.allow"),
        ({"keywords": ["?!"]}, "channels.news.keywords"),
        ({"profile": "nowhere"}, "channels.news: unknown profile"),
        ({"tenant": "a/b"}, "channels.news.tenant"),
        ({"keyword": "x"}, "did you mean keywords"),
    ],
)
async def test_a_mistake_in_the_settings_is_named(mistake, message):
    async def start():
        async with Runtime(loaded(**mistake)) as runtime:
            await plans.checked(runtime.settings, runtime.profiles)

    with pytest.raises(SettingsError, match=message) as refused:
        await start()
    assert "secret" not in str(refused.value)
