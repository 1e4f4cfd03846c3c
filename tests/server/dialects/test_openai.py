import io

import openai
import pysubs2
import pytest

from dragoman.audio.decoding.recording import Recording
from tests.audio.signals import ffmpeg
from tests.support.speech import HELLO, HELLO_SENTENCES, mistakes, save
from tests.support.speech.conversation import conversation


@pytest.fixture
def client(server):
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key=server.ann, max_retries=0) as client:
        yield client


def seconds(sound):
    with Recording(io.BytesIO(sound), "speech") as recording:
        return sum(chunk.seconds for chunk in recording)


def test_a_transcription_in_every_form(client):
    def ask(**options):
        return client.audio.transcriptions.create(file=HELLO, model="whisper-1", **options)

    text = ask(prompt="Qorvex, Zyxtra").text
    assert mistakes(" ".join(HELLO_SENTENCES), text) <= 1
    assert ask(response_format="text", language="en").strip() == text
    for form in ("srt", "vtt"):
        cues = pysubs2.SSAFile.from_string(ask(response_format=form))
        assert (cues.format, " ".join(" ".join(each.plaintext for each in cues).split())) == (form, text)
    verbose = ask(response_format="verbose_json", timestamp_granularities=["word", "segment"])
    openai.types.audio.TranscriptionVerbose.model_validate(verbose.to_dict())
    assert (verbose.language, verbose.duration) == (
        "english",
        pytest.approx(seconds(HELLO.read_bytes()), abs=0.01),
    )
    assert [each.word for each in verbose.words] == text.split()
    assert all(
        -1 < each.avg_logprob < 0 and each.no_speech_prob < 0.5 and each.start < each.end
        for each in verbose.segments
    )


def test_speakers_are_in_diarized_json(client, tmp_path):
    heard = client.audio.transcriptions.create(
        file=save(tmp_path / "a.wav", conversation(0, 1, 3)),
        model="gpt-4o-transcribe-diarize",
        response_format="diarized_json",
        chunking_strategy="auto",
    )
    openai.types.audio.TranscriptionDiarized.model_validate(heard.to_dict())
    assert [each.speaker for each in heard.segments] == ["S1", "S2", "S1"]
    assert (" ".join(each.text for each in heard.segments), heard.duration) == (heard.text, 12)


def test_a_sound_track_can_be_chosen(client, tmp_path):
    path = tmp_path / "interview.mka"
    ffmpeg("-f", "lavfi", "-i", "anullsrc=d=1", "-i", HELLO, "-map", 0, "-map", 1, "-c:a", "flac", path)

    def ask(track):
        return client.audio.transcriptions.create(file=path, model="whisper-1", extra_body={"track": track})

    assert mistakes(" ".join(HELLO_SENTENCES), ask(2).text) <= 1
    for track, cause in ((3, "has no sound track 3"), ("guest", "track must be the number")):
        with pytest.raises(openai.BadRequestError, match=cause):
            ask(track)


@pytest.mark.filterwarnings("ignore:deprecated")  # The library says so of its own method.
def test_speech_in_its_texts_language_is_translated_back(client):
    spoken = client.audio.speech.create(
        model="tts-1", voice="alloy", input="Buenos días, señor. Muchas gracias por todo."
    )
    assert spoken.response.headers["content-type"] == "audio/mpeg"
    translation = client.audio.translations.create(file=("a.mp3", spoken.content), model="whisper-1")
    assert "thank" in translation.text.lower()


def test_speech_in_every_form_and_at_any_speed(client):
    def say(form, **options):
        return client.audio.speech.create(
            model="tts-1",
            voice={"id": "de"},
            input="Guten Morgen, liebe Gäste.",
            response_format=form,
            **options,
        ).content

    length = seconds(say("wav"))
    assert [seconds(say(form)) for form in ("mp3", "opus", "aac", "flac")] == pytest.approx(
        [length] * 4, abs=0.2
    )
    assert len(say("pcm")) / 48_000 == pytest.approx(length, abs=0.05)
    assert [seconds(say("wav", speed=speed)) * speed for speed in (0.25, 2)] == pytest.approx(
        [length] * 2, rel=0.1
    )


def test_a_model_may_be_a_profile(client):
    assert {"whisper-1", "tts-1", "shout"} <= {each.id for each in client.models.list()}
    assert client.models.retrieve("shout").owned_by == "dragoman"
    assert client.audio.transcriptions.create(file=HELLO, model="shout").text.startswith("heard")
    with pytest.raises(openai.NotFoundError):
        client.models.retrieve("gpt")


def test_errors_are_in_its_shape(client):
    transcribe, speak = client.audio.transcriptions.create, client.audio.speech.create
    for attempt, cause in [
        (lambda: transcribe(file=("a.wav", b"not sound" * 9), model="x"), "a.wav is not audio"),
        (lambda: transcribe(file=HELLO, model="x", stream=True), "stream is not supported"),
        (
            lambda: transcribe(file=HELLO, model="x", response_format="xml"),
            "response_format must be",
        ),
        (lambda: speak(model="x", voice="anyone", input="Hi"), "voice must be one of OpenAI's"),
        (lambda: speak(model="x", voice="nova", input="Hi", speed=9), "speed must be"),
    ]:
        with pytest.raises(openai.BadRequestError, match=cause) as refused:
            attempt()
        assert (refused.value.type, refused.value.code) == ("invalid_request_error", "bad_input")
    with pytest.raises(openai.APIStatusError, match=r"limits\.speech"):
        speak(model="x", voice="nova", input="Hi " * 100)
    with pytest.raises(openai.AuthenticationError):
        client.with_options(api_key="wrong").models.list()
