import numpy as np
import pytest
from ctranslate2.specs import WhisperSpec, model_spec

from dragoman.audio.stretch import Stretch
from dragoman.flow import Audio
from dragoman.flow.meta import Context
from dragoman.models import Need
from dragoman.models.families.whisper import Whisper
from dragoman.models.families.whisper.listening import without_loop
from dragoman.models.tasks import Heard
from tests.support.speech import silence

WHISPER = Whisper("whisper", None, Need.recognizer())
SENTENCE = "Please leave the parcel at the door."
OTHER = "Nobody will be at home before noon."
ONE = Stretch(Audio(silence(3), 16000), 100.0, ((0.3, 2.7),))
TWO = Stretch(Audio(silence(6), 16000), 100.0, ((0.3, 2.7), (3.3, 5.7)))


async def recognise(stretch, answer):
    clips = []

    async def model(clip):
        clips.append(clip)
        heard = answer(clip)
        return Heard(heard, "en") if isinstance(heard, str) else heard

    result = await WHISPER.recognise(stretch, model, "en")
    return "".join(word for _, _, word in result.words).strip(), result, clips


async def test_a_good_answer_costs_one_short_window_and_is_timed_by_the_speech():
    text, result, clips = await recognise(TWO, lambda _: f"{SENTENCE} {OTHER}")
    assert text == f"{SENTENCE} {OTHER}"
    assert [clip.thorough for clip in clips] == [False]
    assert (result.words[0][0], result.words[-1][1]) == pytest.approx((100.3, 105.7))
    assert next(start for start, _, word in result.words if word == " Nobody") == pytest.approx(
        103.3, abs=0.1
    )


@pytest.mark.parametrize(
    "bad",
    [
        Heard("Please " * 50, "en"),
        Heard("Please leave", "en", finished=False),
        Heard(OTHER, "en", log_probability=-2),
    ],
    ids=["loop", "unfinished", "unsure"],
)
async def test_a_bad_short_window_is_tried_again_at_full_length(bad):
    text, result, clips = await recognise(ONE, lambda clip: SENTENCE if clip.thorough else bad)
    assert (text, result.unclear, len(clips)) == (SENTENCE, False, 2)


@pytest.mark.parametrize("times", [1, 2, 3])
async def test_repeats_are_counted_by_listening_to_each(times):
    text, _, _ = await recognise(
        TWO, lambda clip: " ".join([SENTENCE] * (times if clip.audio.seconds > 4 else 1))
    )
    assert text == f"{SENTENCE} {SENTENCE}"


async def test_a_slow_speaker_keeps_the_reading_that_had_most_context():
    answers = {6.0: "Please leave the parcel at our door.", 3.0: "Police leaf a parcel"}
    stretch = Stretch(TWO.audio, 0.0, ((0.3, 2.3), (3.7, 5.7)))
    text, _, clips = await recognise(stretch, lambda clip: answers[clip.audio.seconds])
    assert text == answers[6.0]
    assert len(clips) == 3


async def test_a_very_slow_speaker_is_halved_only_once():
    stretch = Stretch(Audio(silence(9), 16000), 0.0, ((0.0, 4.0), (5.0, 9.0)))
    text, _, clips = await recognise(
        stretch, lambda clip: SENTENCE if clip.audio.seconds == 9 else "Please leave"
    )
    assert (text, len(clips)) == (SENTENCE, 3)


async def test_a_hole_in_timed_words_is_listened_to_again():
    stretch = Stretch(Audio(silence(14), 16000), 0.0, ((0.0, 8.0), (9.0, 14.0)))
    said = [f" {letter}ord" for letter in "abcdefghijklmnopqrstuvwxyz"]

    def answer(clip):
        if clip.timed:
            return Heard(
                "".join(said), "en", words=[(i * 0.3, i * 0.3 + 0.3, word) for i, word in enumerate(said)]
            )
        return "".join(said).strip() if clip.audio.seconds > 8 else f"{SENTENCE} {OTHER}"

    text, _, _ = await recognise(stretch, answer)
    assert text == f"{''.join(said).strip()} {SENTENCE} {OTHER}"


@pytest.mark.parametrize(
    "noise",
    [
        Heard("Thanks for watching!", "en", log_probability=-1.2, no_speech_probability=0.8),
        Heard("...", "en"),
    ],
)
async def test_words_made_of_noise_are_dropped(noise):
    assert (await recognise(ONE, lambda _: noise))[0] == ""


async def test_speech_beside_noise_is_kept_and_the_loss_is_marked():
    noise = Heard("Thanks for watching!", "en", log_probability=-1.2, no_speech_probability=0.8)
    stretch = Stretch(Audio(silence(7), 16000), 0.0, ((0.3, 2.7), (3.3, 6.7)))
    text, result, _ = await recognise(stretch, lambda clip: SENTENCE if clip.audio.seconds == 3 else noise)
    assert (text, result.unclear) == (SENTENCE, True)


async def test_a_loop_that_never_clears_is_cut_short_and_marked():
    stretch = Stretch(Audio(silence(1), 16000), 0.0, ((0.0, 1.0),))
    text, result, _ = await recognise(stretch, lambda _: "Well" + " so on" * 40)
    assert (text, result.unclear) == ("Well so on", True)


async def test_garbled_words_are_marked():
    text, result, _ = await recognise(ONE, lambda _: Heard(SENTENCE, "en", log_probability=-1.6))
    assert (text, result.unclear) == (SENTENCE, True)


@pytest.mark.parametrize(
    ("invention", "tries"),
    [
        (Heard("I will not let you go to the city.", "ar", log_probability=-1.7), 2),
        (Heard("I am a man" + " who is a man" * 30, "ar", finished=False), 6),
    ],
    ids=["garbled", "loop"],
)
async def test_english_is_not_made_up_for_speech_that_is_not_understood(invention, tries):
    clips = []

    async def model(clip):
        clips.append(clip)
        return invention

    result = await WHISPER.recognise(TWO, model, "ar", into_english=True)
    assert (result.words, result.unclear, len(clips)) == ([], True, tries)


async def test_an_unsure_language_is_settled_by_which_words_come_easily():
    async def model(clip):
        if clip.language is None:
            return Heard(OTHER, "it", 0.46, rivals=(("es", 0.41), ("ca", 0.01)), log_probability=-1.2)
        return Heard(SENTENCE, clip.language, log_probability={"es": -0.2}[clip.language])

    result = await WHISPER.recognise(ONE, model, None)
    assert (result.language, result.language_probability) == ("es", 0.41)


@pytest.mark.parametrize(
    "said",
    [
        "It costs 1000 euros",
        "That is 25,000 or 1.000.000.000",
        "About 1 000 000 000 people",
        "See www.example.com",
        "Call 555 5 5 5 0000",
        "Henry VIII was very very very tall",
        "Die Schifffahrt",
        "一共1000元",
    ],
)
async def test_cutting_a_loop_leaves_numbers_and_words_whole(said):
    stretch = Stretch(Audio(silence(1), 16000), 0.0, ((0.0, 1.0),))
    text, result, _ = await recognise(stretch, lambda _: said + " so on" * 40)
    assert (text, result.unclear) == (f"{said} so on", True)
    assert without_loop(f"{said}. " * 9) == f"{said}. "


@pytest.mark.parametrize("number", ["1" + "0" * 60, "25" + ",000" * 30, "7" + " 000" * 30, "3." + "14" * 40])
def test_a_number_that_never_ends_does_not_become_another(number):
    assert without_loop(f"It costs {number}") == "It costs"


@pytest.mark.parametrize(("encoder", "decoder", "translates"), [(4, 4, True), (32, 32, True), (32, 4, False)])
def test_a_model_with_turbos_short_decoder_does_not_translate(tmp_path, encoder, decoder, translates):
    def fill(spec, name, value):
        if value is None:
            setattr(spec, name.rpartition("/")[2], np.zeros((2, 3), "f4"))

    spec = WhisperSpec(encoder, 2, decoder, 2)
    model_spec.visit_spec(spec, fill)
    spec.register_vocabulary(["a", "b"])
    spec.validate()
    spec.save(str(tmp_path))
    assert Whisper("whisper", tmp_path, Need.recognizer()).translates == translates


async def test_chinese_is_written_in_the_script_that_was_asked_for():
    async def model(clip):
        return Heard("這是我們的學校。", clip.language)

    for language, right in (("zh", "这是我们的学校。"), ("zh-Hant", "這是我們的學校。")):
        heard = await WHISPER.recognise(ONE, model, language)
        assert "".join(word for _, _, word in heard.words) == right


async def follow(stretch, answer):
    clips = []

    async def model(clip):
        clips.append(clip)
        return answer(clip)

    result = await WHISPER.follow(stretch, model, "en", context=Context("en", before=" I am from Trento."))
    return "".join(word for _, _, word in result.words).strip(), clips


def timed(text, start, end):
    times = np.linspace(start, end, len(text.split()) + 1)
    return [(*span, f" {word}") for *span, word in zip(times, times[1:], text.split(), strict=False)]


@pytest.mark.parametrize(
    "alone",
    [
        Heard("Okay", "en", log_probability=-1.7, no_speech_probability=0.45),
        Heard("Thank you.", "en", log_probability=-0.7, no_speech_probability=0.8),
    ],
)
async def test_a_breath_becomes_neither_a_word_of_the_context_nor_thanks(alone):
    breath = Stretch(Audio(silence(0.8), 16000), 100.0, ((0.3, 0.55),))
    text, clips = await follow(breath, lambda clip: Heard("Trento.", "en") if clip.context.before else alone)
    assert (text, len(clips)) == ("", 1)


async def test_in_context_a_repeat_is_believed_only_if_it_has_sound_of_its_own():
    twice, first = f"{SENTENCE} {SENTENCE}", timed(SENTENCE, 0.3, 2.7)
    text, clips = await follow(TWO, lambda _: Heard(twice, "en", words=first + timed(SENTENCE, 3.3, 5.7)))
    assert (text, len(clips)) == (twice, 1)
    looped = Heard(twice, "en", words=first + timed(SENTENCE, 2.7, 2.8))
    text, clips = await follow(ONE, lambda clip: looped if clip.context.before else Heard(SENTENCE, "en"))
    assert (text, len(clips)) == (SENTENCE, 2)
