import random
import time
from datetime import UTC, datetime

import httpx2
import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from dragoman.flow import Audio
from dragoman.pipelines.broadcasts import playlists
from dragoman.pipelines.broadcasts.failures import BroadcastError
from tests.pipelines.broadcasts.receiving import Reception
from tests.support.station import encoded, notes, playlist, segmented

ID3 = b"ID3\x04\0\0\0\0\0\x10" + bytes(16)
MASTER = b"""#EXTM3U
#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="a",LANGUAGE="en",NAME="One, in English",URI="en.m3u8"
#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="a",LANGUAGE="fr-CA",DEFAULT=YES,URI="all.m3u8"
#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="b",DEFAULT=YES,URI="surround.m3u8"
#EXT-X-STREAM-INF:BANDWIDTH=900000,CODECS="avc1.4d401f,ac-3",AUDIO="b"
high.m3u8
#EXT-X-STREAM-INF:BANDWIDTH=10000,CODECS="avc1.4d401f"
mute.m3u8
#EXT-X-STREAM-INF:BANDWIDTH=300000,CODECS="avc1.4d401f,mp4a.40.2",AUDIO="a"
low.m3u8
"""


def half_seconds(station, first, count, folder):
    """Live segments of two notes each, named by their number."""
    for number in range(first, first + count):
        station.routes[f"/{folder}{number}.aac"] = ID3 + encoded(notes(2 * number, 2), "adts", "aac")


def window(first, stop, folder="", sequence=None, tags=(), **options):
    names = [*tags, *(f"{folder}{number}.aac" for number in range(first, stop))]
    return playlist(names, first if sequence is None else sequence, 0.5, **options)


@pytest.mark.parametrize(
    "options", [{}, {"hls_segment_type": "fmp4", "hls_flags": "single_file"}], ids=["ts", "fmp4 in one file"]
)
async def test_ffmpegs_segments_join_without_a_seam(station, tmp_path, options):
    station.routes |= segmented(tmp_path / "hls", notes(0, 16), **options)
    heard = await Reception(station.serving(MASTER)).until()
    assert (heard.notes, heard.gaps) == (list(range(16)), [])
    samples = Audio(heard.pcm[8000:-8000], 16_000).samples
    assert min(abs(samples[at : at + 80]).max() for at in range(0, len(samples) - 80, 80)) > 0.3


async def test_formats_may_change_and_a_segment_that_is_bad_leaves_a_gap(station, tmp_path):
    fragments = segmented(tmp_path / "hls", notes(24, 8), 2, hls_segment_type="fmp4")
    secret, plain = b"sixteen byte key", encoded(notes(4, 4), "mpegts", "mp2", 48_000)
    padding = 16 - len(plain) % 16
    locked = (
        Cipher(algorithms.AES(secret), modes.CBC((1).to_bytes(16)))
        .encryptor()
        .update(plain + bytes([padding]) * padding)
    )
    station.routes |= fragments | {
        "/a.ts": encoded(notes(0, 4), "mpegts", "aac"),
        "/b.ts": locked,
        "/key": secret,
        "/c.mp3": ID3 + encoded(notes(8, 4), rate=22_050),
        "/page.ts": b"<html>Sorry</html>",
        "/d.aac": ID3 + encoded(notes(20, 4), "adts", "aac", 24_000),
    }
    names = [
        "a.ts",
        '#EXT-X-KEY:METHOD=AES-128,URI="key"',
        "b.ts",
        "#EXT-X-KEY:METHOD=NONE",
        "c.mp3",
        "lost.ts",
        "page.ts",
        "d.aac",
    ]
    names += ["#EXT-X-DISCONTINUITY", '#EXT-X-MAP:URI="init.mp4"', "all0.m4s"]
    heard = await Reception(station.serving(playlist(names, ended=True))).until()
    assert heard.notes == [*range(12), *range(20, 32)]
    [gap] = heard.gaps
    assert [each - heard.sounds[0].start.clock for each in (gap.start, gap.end)] == pytest.approx(
        [3, 5], abs=0.3
    )


async def test_a_live_playlist_is_heard_once_through_an_old_copy_an_error_and_a_restart(station):
    half_seconds(station, 0, 12, "")
    lists = [window(0, 5), window(1, 6), window(0, 4), None, window(3, 8)]
    lists += [window(8, 10, sequence=0), window(8, 12, sequence=0, ended=True)]
    heard = await Reception(station.serving(lists)).until()
    assert heard.notes == list(range(4, 24))


async def test_segments_that_were_missed_are_a_gap_of_their_length(station):
    def later(caller):
        heard.ahead += 20
        caller.file(window(43, 45, ended=True))

    half_seconds(station, 0, 3, "")
    half_seconds(station, 43, 2, "")
    heard = Reception(station.serving([window(0, 3), later]))
    await heard.until()
    [gap] = heard.gaps
    assert heard.notes == [*range(6), *range(86, 90)]
    assert 18 < gap.end - gap.start < 80


async def test_a_successor_goes_on_from_a_bookmark_and_the_playlists_times_are_kept(station):
    half_seconds(station, 0, 8, "")
    began = int(time.time()) - 100
    dated = [f"#EXT-X-PROGRAM-DATE-TIME:{datetime.fromtimestamp(began, UTC).isoformat()}"]
    first = await Reception(station.serving(window(0, 3, tags=dated))).up_to(5)
    assert first.sounds[0].start.clock == began

    in_the_second = next(each.end for each in first.sounds if each.start.sequence == 1)
    second = await Reception(station.serving(window(0, 8, tags=dated)), after=in_the_second).up_to(15)
    assert (second.notes, second.gaps) == (list(range(3, 16)), [])
    assert second.sounds[0].start.clock == pytest.approx(in_the_second.clock, abs=0.01)


@pytest.mark.parametrize(
    ("track", "language", "chosen"), [(None, None, "all"), (None, "en", "en"), (1, "fr", "en")]
)
def test_a_sound_track_is_chosen_by_number_language_or_default(track, language, chosen):
    found = playlists.parse(MASTER, httpx2.URL("http://127.0.0.1/a/master.m3u8"), track, language)
    assert found == playlists.Pointer([httpx2.URL(f"http://127.0.0.1/a/{chosen}.m3u8")], None)


def test_a_damaged_playlist_is_read_or_refused_and_nothing_else():
    chance = random.Random(0)
    tags = [
        '#EXT-X-MAP:URI="i.mp4",BYTERANGE="7@1"',
        '#EXT-X-KEY:METHOD=AES-128,URI="k",IV=0x1F',
        "#EXT-X-BYTERANGE:9@8",
    ]
    media = playlist(
        [*tags, "#EXT-X-PROGRAM-DATE-TIME:2026-01-01T00:00:00Z", "a.ts", "http://127.0.0.1/b.ts"]
    )
    outcomes = set()
    for _ in range(2000):
        data = bytearray(chance.choice([MASTER, media, b"[playlist]\nFile1=http://127.0.0.1:1/a"]))
        for _ in range(3):
            at = chance.randrange(len(data))
            data[at : at + chance.randrange(4)] = chance.choice(
                [b"", b"-", b"nan", b"9" * 40, b"\n", b'"', b"[", b":", b"\0"]
            )
        try:
            outcomes.add(type(playlists.parse(bytes(data), httpx2.URL("http://127.0.0.1/"))))
        except BroadcastError:
            outcomes.add(None)
    assert outcomes == {None, playlists.Pointer, playlists.MediaPlaylist}
