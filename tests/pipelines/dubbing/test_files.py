"""Dubbing through the Python API, with real models."""

import io
import re

import pytest

from dragoman import InputError
from dragoman.audio import pitch
from dragoman.flow import Audio
from dragoman.flow.meta import Passage
from dragoman.pipelines.dubbing import lines
from dragoman.pipelines.dubbing.lines import DubLine
from dragoman.pipelines.files.dispatch import Reading
from dragoman.pipelines.results import Provenance
from dragoman.settings import LimitSettings
from tests.audio.signals import Pipe
from tests.support.speech import HELLO
from tests.support.videos import RATE, captions, sound, spoken, streams, video

LONG = "We would like to thank you all for coming today."


def subtitles(folder, *cues):
    blocks = (f"00:{start:06.3f} --> 00:{end:06.3f}\n{text}\n" for start, end, text in cues)
    (file := folder / "talk.vtt").write_text("\n".join(["WEBVTT\n", *blocks]))
    return file


def pitch_of(samples):
    return pitch.typical(pitch.contour(Audio.from_samples(samples, RATE)))


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    return video(tmp_path_factory.mktemp("videos") / "talk.mkv", sound=("-i", HELLO))


def test_a_video_from_a_pipe_is_dubbed_in_a_voice_of_like_pitch(dragoman, talk, tmp_path):
    seen, output = [], tmp_path / "vortrag.mp4"
    done = dragoman.translate_file(Pipe(talk.read_bytes()), "de", output=output, on_segment=seen.append)
    [result] = done.translations
    assert [each.speaker for each in result.segments] == ["S1"] * 3
    assert seen[3:] == list(result.segments)
    assert [each["codec_type"] for each in streams(output)] == ["video", "audio", "audio", "subtitle"]
    assert "Stimme" in result.text
    assert "Stimme" in captions(output)
    assert pitch_of(sound(output)) == pytest.approx(pitch_of(sound(talk)), rel=0.15)


def test_corrected_subtitles_are_spoken_as_they_are_and_each_voice_is_a_speaker(dragoman, tmp_path):
    cues = subtitles(
        tmp_path,
        (1, 2, "<v Anna>Guten Morgen <i>und</i>"),
        (2, 3, "<v Anna>willkommen."),
        (3, 4, "[Beifall]"),
        (4.5, 5.5, "<v Bernd>Vielen Dank."),
        (6.5, 7.5, "<v Anna>Bitte sehr."),
    )
    silent, output = video(tmp_path / "silent.mp4", sound=()), tmp_path / "out.mkv"
    [result] = dragoman.translate_file(cues, "de", output=output, recording=silent).translations
    assert [(each.speaker, each.text) for each in result.segments] == [
        ("S1", "Guten Morgen und willkommen."),
        ("S2", "Vielen Dank."),
        ("S1", "Bitte sehr."),
    ]
    times, samples = spoken(output), sound(output)
    assert [start for start, _ in times] == pytest.approx([1, 4.5, 6.5], abs=0.12)
    anna, bernd, again = (pitch_of(samples[int(start * RATE) : int(end * RATE)]) for start, end in times)
    assert anna == pytest.approx(again, rel=0.15)
    assert bernd > 1.5 * anna


def test_subtitles_say_nothing_of_the_language_of_the_sound_that_is_kept(dragoman, talk, tmp_path):
    cues, output = subtitles(tmp_path, (1, 2, "Guten Morgen.")), tmp_path / "out.mp4"
    dragoman.translate_file(cues, "de", source="de", output=output, recording=talk, dub=False)
    assert [each["tags"]["language"] for each in streams(output)[1:]] == ["und", "deu"]


def test_subtitles_over_a_recording_that_is_cut_short_are_warned_of_it(dragoman, tmp_path):
    cut = video(tmp_path / "cut.mp4", "-movflags", "faststart")
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size // 2])
    cues, asked = subtitles(tmp_path, (1, 2, "<v Anna>Hallo.")), {"source": "de", "recording": cut}
    [result] = dragoman.translate_file(cues, "de", output=tmp_path / "out.mp4", **asked).translations
    assert [each.code for each in result.warnings] == ["audio_cut_short"]


def test_a_long_line_is_reworded_but_keeps_its_terms_and_a_memorys_wording(dragoman, tmp_path):
    cues, asked = subtitles(tmp_path, (0, 1, LONG), (1, 2, "Hello.")), {"source": "en"}

    def said(**lexicons):
        [plain] = dragoman.translate(LONG, "de", **asked, **lexicons)
        done = dragoman.translate_file(cues, "de", output=tmp_path / "a.wav", timed=True, **asked, **lexicons)
        [result] = done.translations
        assert {"line_too_long", "lines_late"} <= {each.code for each in result.warnings}
        return plain.text, result.segments[0].text

    plain, dubbed = said()
    assert len(dubbed) < len(plain)
    assert "heutigentags" in said(glossary={"today": "heutigentags"})[1]
    approved = "Wir möchten uns bei Ihnen allen ganz herzlich für Ihr heutiges Kommen bedanken."
    assert said(memory={LONG: approved}) == (approved, approved)


def test_the_parts_of_a_sentence_are_translated_as_one(dragoman):
    parts = [
        DubLine(Passage(0, 2, "Das Haus ist"), "The house is", "en"),
        DubLine(Passage(2.2, 3, "sehr"), "very big.", "en"),
        DubLine(Passage(3.2, 4, "Ja"), "Yes", "en"),
        DubLine(Passage(4.2, 5, "Nein.", speaker="S2"), "No.", "en"),
    ]
    plan = dragoman._inner._profiles.plan("de")
    whole, *rest = dragoman._wait(lambda: lines.whole_sentences(plan, "de", parts, Provenance()))
    assert (whole.passage, rest) == (Passage(0, 3, "Das Haus ist sehr groß."), parts[2:])


def lines_in(file):
    with file.open("rb") as opened:
        found, document = Reading().open(opened, file.name, LimitSettings(), "en", ["de"])
        return [(each.start, each.text) for each in lines.in_subtitles(found, document, [], None)[1]]


@pytest.mark.parametrize(
    ("cue", "said"),
    [
        ("♪ La la ♪\nGood morning.", "Good morning."),
        ("<i>♪ La la ♪</i>\nGood morning.", "Good morning."),
        ("Good morning.\n♪ La la", "Good morning."),
        ("♪ La la\n♪ Tra la", None),
        ("♪♪ La la\ntra la ♪♪", None),
        ("# La la #", None),
        ("* Music *", None),
        ("#1 is *very* good (I think).", "#1 is *very* good (I think)."),
    ],
)
def test_songs_and_sounds_are_left_out_and_the_words_beside_them_are_not(tmp_path, cue, said):
    assert lines_in(subtitles(tmp_path, (1, 3, cue))) == ([(1, said)] if said else [])


def test_captions_with_no_sentences_keep_to_their_times(tmp_path):
    cues = subtitles(tmp_path, *((at, at + 3, f"and then {at}") for at in range(0, 18, 3)))
    assert lines_in(cues) == [(at, f"and then {at} and then {at + 3}") for at in (0, 6, 12)]


def test_cues_with_no_names_are_given_to_those_who_speak_during_them():
    cues = [Passage(0, 2, "a"), Passage(2, 5, "b"), Passage(9, 10, "c")]
    labelled = lines.with_speakers(cues, [(0, 2.5, "S1"), (2.5, 5, "S2")])
    assert [each.speaker for each in labelled] == ["S1", "S2", "S2"]


def test_music_comes_back_as_it_is_with_a_warning(dragoman, tmp_path):
    music, output = video(tmp_path / "music.mp4"), tmp_path / "out.mp4"
    [result] = dragoman.translate_file(music, "de", source="en", output=output).translations
    assert [each.code for each in result.warnings] == ["no_speech"]
    assert abs(sound(output)[: 7 * RATE] - sound(music)[: 7 * RATE]).mean() < 0.02


def test_what_cannot_be_dubbed_is_refused_and_leaves_no_file(dragoman, talk, tmp_path):
    silent, cues = video(tmp_path / "silent.mp4", sound=()), subtitles(tmp_path, (1, 2, "Hello."))
    late = io.BytesIO(b"WEBVTT\n\n00:30:00.000 --> 00:30:01.000\nHello.\n")
    before = {each: each.read_bytes() for each in tmp_path.iterdir()}
    for file, name, options, message in [
        (silent, "out.mp4", {}, "silent.mp4 has no sound track"),
        (talk, "out.webm", {}, "h264, which .webm cannot hold"),
        (HELLO, "out.mp4", {}, "hello.wav has no picture"),
        (talk, "out.srt", {"timed": True}, "timed speech needs an output"),
        (talk, "out.mp3", {"dub": False}, "only a video can be left undubbed"),
        (talk, "out.mp4", {"recording": silent}, "is a recording itself"),
        (cues, "out.vtt", {"speakers": True}, "has no speakers to tell apart"),
        (cues, "out.wav", {"timed": True, "speaker_count": 2}, "has no speakers to tell apart"),
        (cues, "out.mp4", {}, "give the video with --recording"),
        (cues, "silent.mp4", {"recording": silent}, "is the input"),
        (cues, "out.mp4", {"recording": tmp_path / "absent.mp4"}, "cannot read"),
        (late, "out.mp4", {"recording": silent}, "its last line is at 0:30:00"),
        (io.BytesIO(b"Hello there."), "out.wav", {"timed": True}, "has no times"),
    ]:
        with pytest.raises(InputError, match=re.escape(message)):
            dragoman.translate_file(file, "de", output=tmp_path / name, **options)
    assert {each: each.read_bytes() for each in tmp_path.iterdir()} == before


def test_a_failure_in_a_later_target_leaves_no_file(dragoman, tmp_path):
    def stop(segment):
        if segment.target == "fr":
            raise InputError("stopped")

    cues = subtitles(tmp_path, (1, 2, "The house is very big."))
    with pytest.raises(InputError, match="stopped"):
        dragoman.translate_file(cues, "de,fr", output=tmp_path / "{target}.mp3", timed=True, on_segment=stop)
    assert list(tmp_path.iterdir()) == [cues]
