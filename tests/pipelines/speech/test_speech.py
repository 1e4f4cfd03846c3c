"""Speech through the real models."""

import io
import wave

import pysubs2
import pytest

from dragoman import BlockingDragoman, InputError, LanguageError, ModelError
from dragoman.models import Library
from dragoman.models.families.whisper import SteppedWhisper, Whisper
from tests.audio.signals import Pipe, ffmpeg
from tests.support.speech import (
    HELLO,
    HELLO_SENTENCES,
    STORY,
    STORY_SENTENCES,
    mistakes,
    pcm,
    save,
    silence,
    words,
)

SAID = " ".join(HELLO_SENTENCES)
SPANISH = "Buenos días a todos. La casa de mi hermano es muy grande y tiene un jardín."


@pytest.fixture(scope="module")
def spanish(dragoman, tmp_path_factory):
    path = tmp_path_factory.mktemp("speech") / "spanish.wav"
    dragoman.speak(SPANISH, "es", output=path)
    return path


def test_the_sample_is_transcribed_sentence_by_sentence(dragoman):
    heard = []
    done = dragoman.transcribe(HELLO, on_segment=heard.append)
    assert (done.source, done.engine, done.warnings) == ("en", "openai/whisper-base", ())
    assert [words(segment.text) for segment in done.segments] == [words(s) for s in HELLO_SENTENCES]
    assert tuple(heard) == done.segments
    times = [time for segment in done.segments for time in (segment.start, segment.end)]
    assert times == sorted(times)
    assert times[0] < 0.3
    assert times[-1] == pytest.approx(len(pcm(HELLO)) / 32000, abs=0.6)


def test_one_recogniser_feeds_every_target(dragoman, tmp_path, monkeypatch):
    clips, real = [], SteppedWhisper._encode
    dragoman.transcribe(HELLO)
    monkeypatch.setattr(
        SteppedWhisper,
        "_encode",
        lambda self, clip, alone: clips.append(clip) or real(self, clip, alone=alone),
    )
    done = dragoman.translate_file(HELLO, "de,fr-CA,en", output=tmp_path / "{target}.mp3")
    assert len(clips) == 1
    german, french, english = done.translations
    assert ("Stimme" in german.text, "voix" in french.text, english.text) == (True, True, done.transcript)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["de.mp3", "en.mp3", "fr-CA.mp3"]
    assert dragoman.transcribe(tmp_path / "de.mp3").source == "de"
    assert mistakes(SAID, dragoman.transcribe(tmp_path / "en.mp3").transcript) <= 3


@pytest.mark.parametrize(
    "options",
    [
        "-ar 8000 -c:a pcm_mulaw -f wav",
        "-ar 48000 -ac 2 -c:a pcm_s24le -f wav",
        "-c:a pcm_f32le -f wav",
        "-f mp3",
        "-c:a libopus -live 1 -f webm",
        "-f lavfi -i color=s=32x32 -shortest -c:v mpeg4 -f matroska",
    ],
)
def test_any_format_through_a_pipe(dragoman, options):
    data = ffmpeg("-i", HELLO, *options.split(), "-")
    assert mistakes(SAID, dragoman.translate_file(Pipe(data), "en").transcript) <= 1


@pytest.mark.parametrize(
    "sound", ["anullsrc", "anoisesrc=c=pink:seed=1", "aevalsrc=(sin(1644*t)+sin(2071*t)+sin(2463*t))/4"]
)
def test_sound_without_speech_gives_no_text_and_no_speech(dragoman, tmp_path, sound):
    data = ffmpeg("-f", "lavfi", "-i", sound, "-t", "10", "-f", "wav", "-")
    done = dragoman.translate_file(io.BytesIO(data), "de", output=tmp_path / "out.wav")
    assert (done.source, done.transcript, done.translations[0].text) == (None, "", "")
    assert not any(pcm(tmp_path / "out.wav"))


def test_speech_that_runs_to_the_last_sample(dragoman, tmp_path):
    trim = "areverse,silenceremove=start_periods=1:start_threshold=-35dB,areverse"
    ffmpeg("-i", HELLO, "-af", trim, tmp_path / "tight.wav")
    assert words(dragoman.transcribe(tmp_path / "tight.wav").transcript)[-1] == "room"


@pytest.mark.parametrize("first", [0, 2], ids=["three sentences", "one"])
def test_real_repeats_survive_the_loop_guard(dragoman, tmp_path, first):
    start = dragoman.transcribe(HELLO).segments[first].start
    clip = pcm(HELLO)[2 * int(16000 * max(0, start - 0.2)) :]
    once = dragoman.transcribe(save(tmp_path / "once.wav", clip)).transcript
    assert (
        mistakes(f"{once} " * 4, dragoman.transcribe(save(tmp_path / "four.wav", clip * 4)).transcript) <= 1
    )


def test_the_language_is_judged_by_the_speech_and_not_the_silence_before_it(dragoman, tmp_path, spanish):
    done = dragoman.translate_file(
        save(tmp_path / "late.wav", silence(40) + pcm(spanish)), "en", output=tmp_path / "a.srt"
    )
    assert done.source == "es"
    assert "house" in done.translations[0].text
    assert pysubs2.load(str(tmp_path / "a.srt"))[0].start == pytest.approx(40_000, abs=500)


def test_the_language_may_change_after_a_pause(dragoman, tmp_path, spanish):
    done = dragoman.transcribe(save(tmp_path / "both.wav", pcm(spanish) + silence(2) + pcm(HELLO)))
    assert (done.segments[0].source, done.segments[-1].source) == ("es", "en")


@pytest.fixture
def refused(monkeypatch):
    """The targets for which a text model from Spanish was looked for. There is none."""
    targets = []

    def route(library, source, target, real=Library.route):
        if source == "es":
            targets.append(target)
            raise LanguageError("no model")
        return real(library, source, target)

    monkeypatch.setattr(Library, "route", route)
    return targets


@pytest.mark.parametrize("source", [None, "es"])
def test_whisper_translates_a_language_that_has_no_text_model(spanish, refused, source):
    with BlockingDragoman() as dragoman:
        done = dragoman.translate_file(spanish, "en,de", source=source)
    assert refused == ["en", "de"]
    english, german = done.translations
    assert ("casa" in done.transcript, "house" in english.text, "Haus" in german.text) == (True, True, True)
    assert (english.engine, german.engine) == (
        "openai/whisper-base",
        "openai/whisper-base + google-t5/t5-small",
    )


@pytest.mark.parametrize(
    ("table", "found", "warnings"),
    [("es,en,de\ncasa,house,Villa\n", True, []), ("es,de\ncasa,Villa\n", False, ["term_missed"])],
)
def test_terms_are_looked_for_in_whispers_english(spanish, refused, tmp_path, table, found, warnings):
    (glossary := tmp_path / "terms.csv").write_text(table)
    with BlockingDragoman() as dragoman:
        [german] = dragoman.translate_file(spanish, "de", source="es", glossary=glossary).translations
    assert ("Villa" in german.text, [each.code for each in german.warnings]) == (found, warnings)


def test_a_live_stream_gets_whispers_english_too(spanish, refused):
    with BlockingDragoman() as dragoman:
        events = [each for each in dragoman.live(pcm(spanish), "de") if each.type in ("translation", "error")]
    assert {(each.source, each.final) for each in events} == {("es", True)}
    assert "Haus" in " ".join(each.text for each in events)


@pytest.mark.parametrize("source", [None, "es"])
def test_a_recogniser_that_cannot_translate_is_not_asked_to(spanish, refused, monkeypatch, source):
    monkeypatch.setattr(Whisper, "translates", False)
    with BlockingDragoman() as dragoman, pytest.raises(LanguageError, match="no model"):
        dragoman.translate_file(spanish, "de", source=source)


def test_a_recognisers_failure_is_told_once_whichever_language_is_spoken(dragoman, spanish, monkeypatch):
    def fail(*_, **__):
        raise ModelError("out of order")

    monkeypatch.setattr(SteppedWhisper, "_encode", fail)
    errors = [each for each in dragoman.live(pcm(spanish), "de,fr") if each.type == "error"]
    assert [(each.segment, each.target, each.error.message) for each in errors] == [(0, None, "out of order")]


def test_two_minutes_without_a_pause_become_readable_subtitles(dragoman, tmp_path):
    done = dragoman.transcribe(STORY, output=tmp_path / "story.vtt")
    said = " ".join(STORY_SENTENCES)
    assert mistakes(said, done.transcript) <= 10
    assert abs(len(words(done.transcript)) - len(words(said))) <= 2
    cues = pysubs2.load(str(tmp_path / "story.vtt"))
    assert words(" ".join(cue.plaintext for cue in cues)) == words(done.transcript)
    assert all(cue.duration <= 7000 and max(map(len, cue.plaintext.splitlines())) <= 42 for cue in cues)
    # A cue's own sound must hold its own words.
    sound = pcm(STORY)
    for cue in cues.events[3::10]:
        clip = save(tmp_path / "cue.wav", sound[32 * cue.start : 32 * cue.end])
        assert mistakes(cue.plaintext, dragoman.transcribe(clip, source="en").transcript) <= 3


def test_a_long_m4a_with_its_index_at_the_end_through_a_pipe(dragoman, tmp_path):
    ffmpeg("-i", save(tmp_path / "a.wav", pcm(HELLO) + silence(30) + pcm(HELLO)), tmp_path / "a.m4a")
    done = dragoman.translate_file(Pipe((tmp_path / "a.m4a").read_bytes()), "en")
    assert mistakes(f"{SAID} {SAID}", done.transcript) <= 1


def test_a_recording_that_is_cut_short_says_so(dragoman):
    done = dragoman.transcribe(io.BytesIO(HELLO.read_bytes()[:90_000]))
    assert [warning.code for warning in done.warnings] == ["audio_cut_short"]


def test_a_refused_file_leaves_the_earlier_output_alone(dragoman, tmp_path):
    headless = ffmpeg("-i", HELLO, "-c:a", "libopus", "-live", "1", "-f", "webm", "-")[5000:]
    (tmp_path / "out.wav").write_text("earlier")
    with pytest.raises(InputError, match="the input"):
        dragoman.translate_file(io.BytesIO(headless), "de", output=tmp_path / "out.wav")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.wav", "earlier")]


@pytest.mark.parametrize("language", ["en", "de"], ids=["piper", "espeak"])
def test_a_voice_takes_anything_and_goes_on(dragoman, tmp_path, language):
    for text in ["", "...", "♪", "\x01\x00\ud800"]:
        assert dragoman.speak(text, language, output=tmp_path / "a.wav").seconds == 0
        with wave.open(str(tmp_path / "a.wav")) as file:
            assert file.getnchannels() == 1
    assert 0.2 < dragoman.speak("[[x]]", language).seconds < 3
    assert dragoman.speak("42", language).seconds > 0.5


def test_abbreviations_and_decimals_do_not_end_a_sentence(dragoman):
    text = "Mr. Lee paid $500 for 3.14 kg."
    progress = []
    with BlockingDragoman(progress=lambda *report: progress.append(report)) as counting:
        [result] = counting.translate(text, "de", source="en")
        counting.speak(result.text, "de")
    assert [label for label, _, _ in progress].count("Speaking") == 1
    assert "500" in result.text


def test_another_sound_track_is_named_and_can_be_chosen(dragoman, tmp_path):
    path = tmp_path / "interview.mka"
    ffmpeg("-f", "lavfi", "-i", "anullsrc=d=1", "-i", HELLO, "-map", 0, "-map", 1, "-c:a", "flac", path)
    first, second = dragoman.transcribe(path), dragoman.translate_file(path, "en", source="en", track=2)
    assert (first.transcript, [warning.code for warning in first.warnings]) == ("", ["tracks_left_out"])
    assert (words(second.transcript), second.translations[0].warnings) == (words(SAID), ())
    with pytest.raises(InputError, match="not a recording"):
        dragoman.translate_file(io.BytesIO(b"Good morning."), "de", track=1)
