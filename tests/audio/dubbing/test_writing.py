import io

import av
import numpy as np
import pytest

from dragoman.audio.dubbing import writing
from dragoman.audio.dubbing.mixing import Dub
from dragoman.audio.dubbing.original import Original
from dragoman.errors import InputError
from dragoman.flow import Audio
from dragoman.flow.meta import Passage
from tests.audio.signals import ffmpeg
from tests.support.videos import HUM, RATE, captions, sound, spoken, streams, video


def beep(seconds):
    return Audio.from_samples(0.2 * np.sin(np.arange(round(seconds * RATE))), RATE)


def dubbed(path, extension, lines=((3, 4, 1),), **options):
    """Each line is a beep, and is given as its start, its end and the beep's length."""
    dub, warnings, output = Dub(io.BytesIO()), [], path.with_name(f"{path.stem}-dubbed.{extension}")
    for start, end, seconds in lines:
        dub.add(Passage(start, end, "Grüße & Dank"), beep(seconds))
    with path.open("rb") as given, Original(given, path.name, None) as original, output.open("wb") as file:
        writing.check(original, extension)
        list(writing.DubbedFile(dub, original, extension, "en", "de", **options).write(file, warnings))
    return output, [each.code for each in warnings]


def pictures(path):
    """Each one's time from the start of the file, and its pixels."""
    with av.open(path) as file:
        return [(each.time - file.start_time / 1e6, bytes(each.planes[0])) for each in file.decode(video=0)]


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    return video(tmp_path_factory.mktemp("videos") / "talk.mp4")


@pytest.mark.parametrize(
    ("name", "options", "extension", "codecs", "german"),
    [
        ("a.mkv", "-c copy -output_ts_offset 100", "mp4", "h264 aac aac mov_text", "deu"),
        ("a.ts", "-c copy", "mkv", "h264 aac aac subrip", "ger"),
        ("a.mp4", "-c copy", "mov", "h264 aac aac mov_text", "ger"),
        ("b.mkv", "-c:v libvpx -c:a copy", "webm", "vp8 opus opus webvtt", "ger"),
        ("c.mkv", "-c:v copy -c:a pcm_s16le -ac 6 -ar 8000", "mp4", "h264 aac aac mov_text", "deu"),
    ],
)
def test_a_video_keeps_its_picture_and_gains_two_tracks(talk, name, options, extension, codecs, german):
    ffmpeg("-i", talk, *options.split(), given := talk.with_name(name))
    output, warnings = dubbed(given, extension)
    found = streams(output)
    assert (" ".join(each["codec_name"] for each in found), warnings) == (codecs, [])
    assert [each["tags"]["language"] for each in found[1:]] == [german, "eng", german]
    assert [each["disposition"]["default"] for each in found[1:3]] == [1, 0]
    for (time, pixels), (before, original) in zip(pictures(output), pictures(given), strict=True):
        assert (time, pixels) == (pytest.approx(before, abs=0.05), original)
    assert spoken(output) == [pytest.approx((3, 4), abs=0.06)]
    assert "Grüße & Dank" in captions(output)


def test_rotation_a_late_sound_and_other_tracks_are_kept(talk):
    (cues := talk.with_name("own.srt")).write_text("1\n00:00:01,000 --> 00:00:02,000\nHello\n")
    tracks = (
        "-map 0:v -map 0:a -map 1:a -map 2 -c copy -c:s mov_text -disposition:a:0 0 -disposition:a:1 default"
    )
    tags = "-metadata:s:a:0 language=fra -metadata:s:a:1 language=spa -metadata:s:v rotate=90"
    given = talk.with_name("turned.mp4")
    ffmpeg("-i", talk, "-itsoffset", 1.5, "-i", talk, "-i", cues, *tracks.split(), *tags.split(), given)
    output, _ = dubbed(given, "mp4")
    found = streams(output)
    assert found[0].get("side_data_list") == streams(given)[0].get("side_data_list")
    assert [each["tags"]["language"] for each in found[1:]] == ["deu", "spa", "fra", "deu", "und"]
    for track in (0, 1):
        assert np.argmax(np.abs(sound(output, track)) > 0.1) / RATE == pytest.approx(1.5, abs=0.05)
    assert dubbed(given, "mkv")[1] == ["tracks_not_copied"]


def test_picture_and_sound_stay_together_where_a_broadcasts_clock_starts_again(talk):
    (given := talk.with_name("twice.ts")).write_bytes(
        2 * ffmpeg("-i", talk, "-c", "copy", "-f", "mpegts", "-")
    )
    output, _ = dubbed(given, "mp4", [(12, 13, 1)])
    assert pictures(output)[-1][0] == pytest.approx(15.9, abs=0.1)
    assert spoken(output)[-1] == pytest.approx((12, 13), abs=0.06)


def test_the_original_is_turned_down_smoothly_for_as_long_as_its_own_line_lasts(tmp_path):
    ffmpeg(*HUM, given := tmp_path / "hum.wav")
    hum = sound(dubbed(given, "wav", [(3, 5, 0.5)])[0], 0, *["lowpass=200"] * 2)
    level = np.abs(hum[: 7 * RATE]).reshape(-1, RATE // 50).max(axis=1) / 0.5
    assert level[10:135].min() > 0.9
    assert level[150:250].max() < 0.1
    assert level[280:].min() > 0.9
    assert np.abs(np.diff(level[10:])).max() < 0.2


def test_lines_that_do_not_fit_are_all_said_one_after_another(talk):
    output, warnings = dubbed(talk, "flac", [(1, 2, 5.4), (2, 3, 5.4), (8.5, 9, 1.35)])
    assert warnings == ["lines_late"]
    assert spoken(output) == [pytest.approx((0.8, 10.31), abs=0.06)]


def test_undubbed_it_has_its_own_sound_and_shows_the_subtitles(talk):
    found = streams(dubbed(talk, "mkv", [(3, 4, 0)], spoken=False)[0])
    assert [(each["codec_type"], each["disposition"]["default"]) for each in found[1:]] == [
        ("audio", 1),
        ("subtitle", 1),
    ]


def test_a_picture_that_the_output_cannot_hold_is_refused_with_those_that_can(talk):
    with pytest.raises(InputError, match=r"is h264, which \.webm cannot hold.*\.mp4 or \.mkv or \.mov"):
        dubbed(talk, "webm")


def test_a_trim_that_the_output_cannot_hide_is_warned_of(talk):
    ffmpeg("-ss", 6, "-i", talk, "-c", "copy", given := talk.with_name("trimmed.mp4"))
    output, warnings = dubbed(given, "mp4", ())
    assert (pictures(output), warnings) == (pictures(given), [])
    assert dubbed(given, "mkv", ())[1] == ["trim_undone"]


def test_a_cover_is_no_picture(talk):
    cover = "-map 0:a -map 0:v -frames:v 1 -c:v mjpeg -disposition:v attached_pic"
    ffmpeg("-i", talk, *cover.split(), song := talk.with_name("song.mp3"))
    with pytest.raises(InputError, match="has no picture"):
        dubbed(song, "mp4")
