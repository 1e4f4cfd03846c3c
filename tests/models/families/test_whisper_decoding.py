"""Real Whisper on our own network, beside CTranslate2."""

from dataclasses import replace

import numpy as np
import pytest

from dragoman.engines.engines import Engines
from dragoman.flow import Audio
from dragoman.flow.meta import Context
from dragoman.models import Need
from dragoman.models.families.whisper import BatchedWhisper, SteppedWhisper
from dragoman.models.families.whisper.search import aligned
from dragoman.models.hardware import Hardware
from dragoman.models.tasks import Clip
from dragoman.settings import load
from tests.support.speech import HELLO, HELLO_SENTENCES, pcm, words

SAID = words(" ".join(HELLO_SENTENCES))
CLIP = Clip(Audio(pcm(HELLO), 16_000), timed=True)


@pytest.fixture(scope="module")
def both():
    model = Engines(load().models).library.get(Need.recognizer())
    return {kind: kind(model.path, Hardware()) for kind in (SteppedWhisper, BatchedWhisper)}


@pytest.fixture(params=[SteppedWhisper, BatchedWhisper])
def hear(both, request):
    return lambda **changes: both[request.param]([replace(CLIP, **changes)])[0]


def test_both_hear_the_same_words_at_the_same_times(both):
    ours, theirs = (model([CLIP])[0] for model in both.values())
    assert (words(ours.text), words(theirs.text), ours.language) == (SAID, SAID, "en")
    assert ours.log_probability == pytest.approx(theirs.log_probability, abs=0.1)
    assert ours.language_probability == pytest.approx(theirs.language_probability, abs=0.05)
    starts = [[start for start, _, word in each.words if word[0] == " "] for each in (ours, theirs)]
    assert np.median(np.abs(np.subtract(*starts))) < 0.05
    assert max(chance for _, chance in ours.stops) > 0.5


def test_known_words_are_not_written_again(hear):
    heard = hear(language="en", beam=4, context=Context("en", " Good morning.", " Hello and welcome.", 1.2))
    assert words(heard.text) == words("".join(word for *_, word in heard.words)) == SAID[3:]
    assert heard.words[0][0] > 0.8


def test_a_context_in_another_language_is_left_out(hear):
    assert words(hear(context=Context("de", " Guten Morgen.", " Hallo und willkommen.", 1.2)).text) == SAID


def test_a_guess_saves_steps_and_changes_no_answer(both, monkeypatch):
    model, reads = both[SteppedWhisper], []
    read = model._network.read
    monkeypatch.setattr(
        model._network, "read", lambda *given, **more: reads.append(1) or read(*given, **more)
    )

    def heard(guess):
        reads.clear()
        return model([replace(CLIP, language="en", context=Context("en", guess=guess))])[0].text, len(reads)

    text, steps = heard("")
    assert (heard(f" {text}"), heard(" Hello and goodbye.")[0], steps > 10) == ((text, 1), text, True)


def test_speech_that_is_cut_off_is_heard_up_to_its_edge(both):
    [whole] = both[SteppedWhisper]([CLIP])
    end = next(end for _, end, word in whole.words if word == " stays")
    sound = Audio(CLIP.audio.pcm[: 2 * int((end + 0.25) * 16_000)], 16_000)
    [heard] = both[SteppedWhisper]([Clip(sound, "en", context=Context("en", unfinished=True))])
    assert words(heard.text)[:9] == SAID[:9]
    assert len(words(heard.text)) <= 11


@pytest.mark.parametrize("seed", range(5))
def test_tokens_are_aligned_to_where_they_attend(seed):
    chance = np.random.default_rng(seed)
    lengths = chance.integers(3, 20, 12)
    attention = np.repeat(np.eye(12), lengths, axis=1)[:, None] + 0.1 * chance.random((12, 2, lengths.sum()))
    assert np.abs(aligned(attention) - (np.cumsum(lengths) - lengths)).max() <= 1
