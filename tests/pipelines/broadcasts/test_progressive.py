import logging
import random
from functools import partial
from itertools import pairwise

import pytest

from dragoman.flow import Audio
from dragoman.pipelines.broadcasts import progressive
from dragoman.pipelines.broadcasts.buffer import Bookmark, SoundBuffer, SoundGap, TimedSound
from dragoman.pipelines.broadcasts.failures import BroadcastError
from dragoman.pipelines.broadcasts.fetching import IcyFilter
from dragoman.pipelines.broadcasts.splicing import Splicer
from dragoman.pipelines.broadcasts.timing import ArrivalClock
from tests.pipelines.broadcasts.receiving import Reception
from tests.support.station import Caller, encoded, icecast, notes, redirect

SECOND = Audio(bytes(32_000), 16_000)


@pytest.fixture(autouse=True)
def _brisk(monkeypatch):
    monkeypatch.setattr(progressive, "_SETTLING", 0.05)


def with_titles(data, interval):
    blocks = (data[at : at + interval] for at in range(0, len(data), interval))
    return b"".join(
        block + (b"\x02" + b"StreamTitle='News';".ljust(32, b"\0")) * (len(block) == interval)
        for block in blocks
    )


async def test_a_file_is_played_once_and_goes_on_where_its_connection_broke(station):
    data = encoded(notes(0, 64), "mp4", "aac")  # Its index is at its end.
    breaking = [partial(Caller.file, data=data, breaks_after=size) for size in (9000, 150_000, 141_000)]
    url = station.serving([*breaking, data])
    heard = await Reception(url).until()
    assert (heard.notes, heard.gaps) == (list(range(64)), [])
    assert station.requests[-1].headers["range"] == "bytes=150000-"

    rest = await Reception(url, after=heard.sounds[40].start).until()
    assert (rest.notes, rest.gaps) == (list(range(40, 64)), [])


async def test_a_file_of_no_stated_length_is_played_once_too(station):
    data = encoded(notes(0, 8))
    heard = await Reception(station.serving(lambda caller: caller.answer(200, data))).until()
    assert heard.notes == list(range(8))


async def test_a_list_of_files_is_not_cut_short_in_silence(station, caplog):
    station.routes |= {"/a.mp3": encoded(notes(0, 4)), "/b.mp3": encoded(notes(4, 4))}
    heard = await Reception(station.serving(b"#EXTM3U\na.mp3\nb.mp3\n")).until()
    assert heard.notes == list(range(4))
    assert "names several files, and only one is played" in caplog.text


async def test_icecast_is_followed_through_a_pointer_titles_breaks_and_changes_of_format(station, caplog):
    caplog.set_level(logging.INFO)
    mp3 = encoded(notes(0, 16))
    changes = [
        ("adts", "aac", 22_050),
        ("ogg", "libopus", 48_000),
        ("ogg", "flac", 32_000),
        ("mp3", "libmp3lame", 24_000),
    ]
    rest = b"".join(encoded(notes(16 + 8 * at, 8), *shape) for at, shape in enumerate(changes))
    connections = [
        icecast(with_titles(mp3[:30_000], 8192), icy_metaint=8192, opening="ICY", content_length=1 << 30),
        lambda caller: caller.answer(503),
        icecast(mp3[12_345:] + rest, hangs=True),
    ]
    station.serving(connections, "/radio")
    station.serving(b"[playlist]\nFile1=mms://127.0.0.1/radio\nFile2=/closed\nFile3=/radio\n", "/listen.pls")
    url = station.serving(redirect("/listen.pls")).replace("//", "//ann:p%40ss@") + "?token=secret"
    heard = await Reception(url).up_to(46)

    assert heard.notes == sorted(set(heard.notes))
    assert set(range(47)) - set(heard.notes) <= {16, 24, 32, 40}  # A change may cost a frame or two.
    assert {request.headers["authorization"] for request in station.requests} == {"Basic YW5uOnBAc3M="}
    assert "HTTP 503" in caplog.text
    assert not [word for word in ("secret", "ann", "p%40ss", "/stream") if word in "\n".join(caplog.messages)]


async def test_fragments_of_mp4_are_heard_as_they_come(station):
    data = encoded(notes(0, 40), "mp4", "aac", movflags="empty_moov", frag_duration="500000")
    heard = await Reception(station.serving(icecast(data, hangs=True))).up_to(30)
    assert heard.notes[:31] == list(range(31))


async def test_times_stay_true_across_a_hang(station):
    def later(caller):
        heard.ahead += 100
        icecast(encoded(notes(40, 12)))(caller)

    heard = Reception(station.serving([icecast(encoded(notes(0, 12)), hangs=True), later, None]), stall=3)
    await heard.up_to(50)
    [gap] = heard.gaps
    assert (gap.cause, heard.notes[:12]) == ("interrupted", list(range(12)))
    assert 96 < gap.end - gap.start < 160


async def test_a_stream_that_stays_away_is_given_up_after_all_of_its_sound(station):
    heard = Reception(station.serving([icecast(encoded(notes(0, 8))), None]), patience=0.2)
    with pytest.raises(BroadcastError, match=r"no sound has come for 0.2 s \(live.reconnect\): .* HTTP 404"):
        await heard.until()
    assert heard.buffer.total == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("seed", range(40))
def test_no_byte_is_passed_on_twice_and_none_is_lost(seed):
    chance = random.Random(seed)
    stream = b"".join(chance.choice([chance.randbytes(9000), b"\x55" * 3000]) for _ in range(60))
    stream, header = chance.randbytes(5000) + stream, chance.choice([b"", chance.randbytes(6000)])
    splicer, passed, reached = Splicer(3), b"", 0
    while reached < len(stream):
        start = chance.choice([0, max(reached - chance.randrange(30_000, 60_000), 0)])
        stop = max(reached + chance.randrange(-2000, 50_000), 5000)
        data, reached = header + stream[start:stop], max(reached, stop)
        splicer.begin(0)
        size = chance.choice([700, 4096, 70_000])
        for spliced in [
            *(splicer.feed(data[at : at + size], 0) for at in range(0, len(data), size)),
            splicer.end(),
        ]:
            assert spliced.follow
            passed += spliced.data
    assert passed == header + stream


def test_after_a_real_gap_a_connection_is_kept_whole_though_it_begins_as_the_last_did():
    chance, splicer = random.Random(1), Splicer(3)
    jingle, silence = chance.randbytes(20_000), b"\x55" * 5000
    splicer.feed(jingle + chance.randbytes(30_000) + silence, 0)
    splicer.end()
    splicer.begin(100)
    second = jingle + chance.randbytes(30_000) + silence
    assert splicer.feed(second, 101).data == b""
    assert splicer.feed(b"more", 103) == (second + b"more", False)


@pytest.mark.parametrize("size", [1, 7, 101, 10_000])
def test_titles_are_taken_out_however_the_stream_is_cut(size):
    sound = random.Random(0).randbytes(1234)
    data, icy = with_titles(sound, 100), IcyFilter(100)
    assert b"".join(icy(data[at : at + size]) for at in range(0, len(data), size)) == sound


def clocks(arrivals):
    clock = ArrivalClock(1.5)
    timed = [each for arrived in arrivals for each in clock.add(SECOND, arrived)] + clock.release()
    return [round(start, 1) for _, start in timed]


def test_a_burst_is_the_past_a_delay_is_no_gap_and_a_loss_is_one():
    assert clocks([100] * 5 + [101, 102, 103]) == list(range(95, 103))
    assert clocks([101, 102, 103, 110, 110, 110, 110, 111, 111, 111, 111, 112]) == list(range(100, 112))
    assert clocks([101, 102, 103, 114, 115, 116, 117]) == [100, 101, 102, 113, 114, 115, 116]


@pytest.mark.parametrize("pace", [0.9998, 1.0002])
def test_a_senders_fast_or_slow_clock_is_followed_without_a_gap(pace):
    starts = clocks([pace * second for second in range(1, 40_000)])
    assert starts[-1] == pytest.approx(pace * 39_999 - 1, abs=0.2)
    assert max(later - start for start, later in pairwise(starts)) < 1.2


async def test_a_listener_that_falls_behind_gets_one_gap_and_the_buffer_does_not_grow():
    buffer = SoundBuffer(20, lambda: 0.0, Bookmark(0.0))
    for second in range(1000):
        buffer.put_live(TimedSound(SECOND, Bookmark(second)))
        assert buffer.seconds <= 20
    buffer.close()
    gap, *sounds = [entry async for entry in buffer.entries()]
    assert gap == SoundGap(0, 1000 - len(sounds), "overloaded")


def test_a_broadcast_that_has_ended_is_not_overdue_while_its_listener_catches_up():
    buffer = SoundBuffer(20, lambda: 0.0)
    buffer.step = -100
    buffer.put_live(TimedSound(SECOND, Bookmark(0)))
    assert buffer.starved >= 100
    buffer.end()
    assert buffer.starved == 0
