import wave

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman.errors import InputError
from dragoman.flow import Audio, Message
from dragoman.pipelines.results import Event
from dragoman.pipelines.speech.playback import FASTEST, Playback, in_time
from dragoman.pipelines.speech.recorder import TRANSCRIPT, Recorder
from tests.support.speech import STORY, pcm

SPEECH = Audio(pcm(STORY)[:64_000], 16_000)


@given(st.lists(st.floats(1, 6), min_size=100, max_size=150), st.floats(0.5, 1.3))
def test_a_voice_that_is_wordier_than_its_speaker_keeps_up(sentences, wordiness):
    playback, end, playing_until = Playback(), 0, 0
    for segment, seconds in enumerate(sentences):
        end += seconds
        speed = playback.speed(segment, end, seconds * wordiness)
        assert 1 <= speed <= FASTEST
        assert playing_until - end < 9
        playing_until = max(playing_until, end) + seconds * wordiness / speed


async def test_only_speech_that_waits_is_hastened():
    playback = Playback()

    async def seconds(segment, end):
        return (await in_time(playback, Message(SPEECH, {"end": end}, segment=segment))).seconds

    assert [await seconds(0, 1) for _ in range(3)] == [2, 2, 2]
    assert await seconds(1, 2) == pytest.approx(2 / FASTEST, rel=0.05)
    assert 2 / FASTEST < await seconds(2, 17) < 1.9
    assert await seconds(3, 40) == 2


def test_a_file_has_each_final_at_once_and_stays_until_the_first(tmp_path):
    (path := tmp_path / "talk.srt").write_text("old")
    recorder = Recorder({TRANSCRIPT: path}, None)
    recorder.take(Event(type="transcript", segment=0, text="Good", final=False))
    assert path.read_text() == "old"
    for segment, text in enumerate(["Good morning.", "Welcome."]):
        recorder.take(Event(type="transcript", text=text, final=True, start=3 * segment, end=3 * segment + 2))
        assert path.read_text().endswith(f"{text}\n\n")
    assert path.read_text().startswith("1\n00:00:00,000")


def test_speech_is_written_once_it_cannot_start_over(tmp_path):
    recorder = Recorder({"de": (path := tmp_path / "talk.wav")}, None)
    for kind, segment in [("audio", 0), ("audio", 1), ("restart", 1), ("audio", 1)]:
        recorder.take(
            Event(type=kind, segment=segment, target="de", audio=SPEECH if kind == "audio" else None)
        )
    assert path.stat().st_size > 32_000
    recorder.close()
    with wave.open(str(path)) as written:
        assert written.getnframes() == 64_000


def test_a_transcript_cannot_be_speech(tmp_path):
    with pytest.raises(InputError, match="speech needs a target"):
        Recorder({TRANSCRIPT: tmp_path / "talk.wav"}, None)


def test_a_stream_with_no_target_gives_captions(dragoman):
    events = list(dragoman.live([SPEECH.pcm], source="en"))
    assert {event.type for event in events} == {"ready", "transcript", "done"}
