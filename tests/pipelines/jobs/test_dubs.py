"""Dubbing as a job."""

import io

import pytest

from dragoman import InputError
from dragoman.audio import pitch
from dragoman.flow import Audio
from tests.pipelines.jobs.conftest import only_on
from tests.support.speech import HELLO
from tests.support.videos import RATE, captions, sound, spoken, streams, video

CUES = b"""WEBVTT

00:01.000 --> 00:02.000
<v Anna>Guten Morgen.

00:04.000 --> 00:05.000
<v Bernd>Danke.
"""


def pitch_of(path):
    return pitch.typical(pitch.contour(Audio.from_samples(sound(path), RATE)))


@only_on("sqlite")
def test_a_video_is_dubbed_in_its_speakers_pitch_and_its_transcript_can_be_kept(server, client, tmp_path):
    talk = video(tmp_path / "talk.mkv", sound=("-i", HELLO))
    job = client.wait(client.submit_file(talk, output="mp4", profile="echo", keep=True))
    assert (job.state, job.kind) == ("done", "dub")
    client.download(job, output := tmp_path / "vortrag.mp4")
    assert [each["codec_type"] for each in streams(output)] == ["video", "audio", "audio", "subtitle"]
    assert pitch_of(output) == pytest.approx(pitch_of(talk), rel=0.15)
    assert len(server.http.get(f"/v1/transcripts/recording/{job.id}").json()["lines"]) == 3

    [before] = client.results(job)
    after = client.correct(job, 0, before.text.replace(".", ",", 1))
    assert [each.start for each in after.segments] == [each.start for each in before.segments]


def test_subtitles_are_dubbed_over_their_video_and_a_correction_reaches_the_next_download(client, tmp_path):
    talk, output = video(tmp_path / "talk.mp4"), tmp_path / "out.mkv"
    job = client.wait(client.submit_file(io.BytesIO(CUES), "de", source="de", output="mkv", recording=talk))
    client.download(job, output)
    first, second = spoken(output)
    assert (first[0], second[0]) == pytest.approx((1, 4), abs=0.12)

    assert client.correct(job, 1, "Herzlichen Dank für die Einladung.").engine == "review"
    client.download(job, output)
    assert spoken(output)[0] == first
    assert spoken(output)[1][1] > second[1] + 0.8
    assert "Einladung" in captions(output)
    client.download(job, lines := tmp_path / "lines.vtt")
    assert "<v S2>Herzlichen Dank" in lines.read_text()

    assert [each.code for each in client.correct(job, 0, "Guten Morgen " * 12).warnings] == ["line_too_long"]
    assert client.download(job, output) == ["lines_late"]
    with pytest.raises(InputError, match="at most 552 characters"):
        client.correct(job, 0, "Guten Morgen " * 50)


@only_on("sqlite")
def test_music_is_a_job_with_no_items_and_what_cannot_be_dubbed_is_no_job(client, tmp_path):
    music, silent = video(tmp_path / "music.mp4"), video(tmp_path / "silent.mp4", sound=())
    job = client.wait(client.submit_file(music, profile="echo", output="mp3", timed=True))
    assert client.download(job, tmp_path / "music.mp3") == ["no_speech"]

    day = video(tmp_path / "day.mkv", "-bsf:v", "setts=ts=TS*10000")
    for file, options, message in [
        (day, {"output": "mkv"}, "at most 12 hours"),
        (silent, {"output": "mp4"}, "has no sound track"),
        (music, {"output": "webm"}, "cannot hold"),
        (music, {"timed": True}, "timed speech needs an output"),
        (music, {"output": "mp4", "recording": silent}, "a recording itself"),
        (io.BytesIO(CUES), {"output": "mp4"}, "subtitles have no picture"),
        (io.BytesIO(CUES), {"output": "mp4", "recording": io.BytesIO(b"no video" * 9)}, "not audio or video"),
    ]:
        with pytest.raises(InputError, match=message):
            client.submit_file(file, profile="echo", reference="refused", **options)
    assert not list(client.jobs(reference="refused"))
