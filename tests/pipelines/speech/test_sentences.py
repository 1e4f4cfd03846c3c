"""Where live speech is cut, in virtual time. The sound is a tone, and a script stands in for Whisper."""

import asyncio
import random
from dataclasses import dataclass, replace
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest

from dragoman.audio.stretch import Stretch
from dragoman.engines.engines import ModelEngine
from dragoman.engines.speech.follower import Follower
from dragoman.engines.speech.vad import Silero
from dragoman.flow import Audio, Urgency
from dragoman.models import Need
from dragoman.models.families.whisper import Whisper
from dragoman.models.tasks import Heard
from dragoman.pipelines.runtime import Runtime
from dragoman.pipelines.speech.lag import Load
from dragoman.pipelines.speech.live import Interpreter
from dragoman.pipelines.speech.pacing import in_real_time
from dragoman.settings import LiveSettings, Settings
from tests.support.virtual_time import now, virtual

RATE = 16_000
FIRST, SECOND = "Please leave the parcel at the door.", "Nobody will be at home before noon."
LONG = "When the ferry had left the harbour and the lights of the town were gone"


@pytest.fixture(autouse=True)
def _loudness_is_speech(monkeypatch):
    def judge(_, samples):
        return [float(frame.any()) for frame in samples[: len(samples) // 512 * 512].reshape(-1, 512)]

    monkeypatch.setattr(Silero, "__call__", judge)


@dataclass
class Speaker:
    """It says texts, at a pace of its own, and is silent for each number of seconds among them.

    A word with a tilde before its mark has a doubtful one. A word with a star gets a full stop at a pause.
    A mark after a caret is written only by a pass that is told its word.
    """

    script: list
    pace: float = 0.06

    def __post_init__(self):
        self.words, self.clock, self.asked = [], 0.5, []
        for part in self.script:
            for word in part.split() if isinstance(part, str) else ():
                self.words.append((self.clock, end := self.clock + self.pace * (len(word) + 1), word))
                self.clock = end
            self.clock += 0 if isinstance(part, str) else part

    def sound(self):
        samples = np.zeros(int((self.clock + 2.5) * RATE), np.float32)
        for start, end, _ in self.words:
            samples[int(start * RATE) : int(end * RATE)] = 0.1
        return Audio.from_samples(samples, RATE)

    def hear(self, message, clip):
        until = message.meta["end"]
        origin = until - clip.audio.seconds
        new = [word for word in self.words if origin + clip.context.known_seconds < word[1] - 0.05 < until]
        words, stops = [], []
        known = [word for *_, word in self.words[: self.words.index(new[0])]] if new else []
        if clip.context.known and known and "^" in known[-1] and clip.context.known[-1].isalpha():
            words.append((clip.context.known_seconds, clip.context.known_seconds, known[-1][-1]))
        for start, end, word in new:
            is_guessed = word.endswith("*") and end == new[-1][1] and not clip.context.unfinished
            text = word.partition("^")[0].replace("~", "").replace("*", "." if is_guessed else "")
            words.append((max(start - origin, 0), end - origin, f" {text}"))
            stops.append((end - origin - 0.01, 0.5 if "~" in word or is_guessed else float(text[-1] == ".")))
        return Heard("".join(text for *_, text in words).strip(), "en", words=words, stops=stops)

    async def interpreted(self, *, paced=True, draft_takes=0.1, **settings):
        """The transcript's events, each with its time."""
        events, plan, began = [], Runtime(Settings()).profiles.plan("en", "en"), now()

        def serving(message):
            async def model(clip):
                self.asked.append((message.meta["urgency"], clip))
                await asyncio.sleep(draft_takes if message.meta["urgency"] == Urgency.DRAFT else 0.2)
                return self.hear(message, clip)

            return model

        async def recognizer(*_, **__):
            engine = SimpleNamespace(
                live=SimpleNamespace(memory=0), serving=serving, load=lambda: asyncio.sleep(0)
            )
            return ModelEngine(Whisper("fake", None, Need.recognizer()), engine)

        async def sound():
            yield self.sound() if paced else self.sound().pcm

        plan.recognizer.component.engines.recognizer = recognizer
        load = Load(1, 20, now)
        interpreter = Interpreter(
            plan, LiveSettings(**settings), lambda each: events.append((now() - began, each))
        )
        with load.admit() as pace:
            await interpreter.run(in_real_time(sound()) if paced else sound(), load, pace)
        assert not [event for _, event in events if event.error]
        return [(time, event) for time, event in events if event.type == "transcript"]


def texts(events):
    return [event.text for _, event in events if event.final]


def delays(events):
    return [time - event.end for time, event in events if event.final]


@virtual
async def test_a_sentence_is_closed_with_no_pause_and_the_next_is_told_of_it():
    speaker = Speaker([FIRST, SECOND, FIRST])
    events = await speaker.interpreted()
    assert (texts(events), max(delays(events)) < 1.5) == ([FIRST, SECOND, FIRST], True)
    context = speaker.asked[-1][1].context
    assert (context.before + context.known).strip() == f"{FIRST} {SECOND}"
    assert 0 < context.known_seconds <= 1


@pytest.mark.parametrize(
    "beginning", ["Please leave the parcel", "Please leave the parcel*", "Please leave the*"]
)
@virtual
async def test_an_unfinished_sentence_is_carried_over_a_hesitation(beginning):
    events = await Speaker([beginning, 0.8, "at the door."]).interpreted()
    assert texts(events) == [f"{beginning.strip('*')} at the door."]
    assert delays(events)[0] < 0.5


@pytest.mark.parametrize(("ending", "told"), [("", "."), ("?", "?"), (",", ",")])
@virtual
async def test_the_context_has_the_full_stop_that_a_sentence_was_closed_without(ending, told):
    speaker = Speaker([f"Leave it outside{ending}", 2, SECOND])
    assert texts(await speaker.interpreted()) == [f"Leave it outside{ending}", SECOND]
    assert speaker.asked[-1][1].context.before.strip() == f"Leave it outside{told}"


@virtual
async def test_a_sentence_that_is_never_finished_is_not_held_for_long():
    events = await Speaker(["Please leave the", 3, SECOND]).interpreted()
    assert texts(events) == ["Please leave the", SECOND]
    assert 1.3 < delays(events)[0] < 1.6


@pytest.mark.parametrize(("joint", "cut"), [("gone, we", "gone,"), ("gone but we", "gone")])
@virtual
async def test_a_very_long_sentence_is_closed_at_a_clause(joint, cut):
    said = f"{LONG.removesuffix('gone')}{joint} sat down on the wet deck to eat the last of our bread."
    first, second = texts(await Speaker([said]).interpreted(longest=6))
    assert (first.split()[-1], f"{first} {second}") == (cut, said)


@virtual
async def test_a_mark_that_is_heard_late_does_not_begin_the_next_final():
    rest = "but we sat down on the wet deck to eat the last of our bread."
    events = await Speaker([f"{LONG}^, {rest}"]).interpreted(longest=6)
    assert texts(events) == [LONG, rest]


def test_a_drafts_late_mark_joins_its_stable_word():
    follower = Follower()
    follower.hear([(0, 1, " Gone"), (2, 3, " but")], (), "en", 3)
    follower.hear([(1, 1, " ,"), (2, 3, " but"), (3, 4, " we")], (), "en", 4)
    assert [text for *_, text in follower.words] == [" Gone,", " but", " we"]


@virtual
async def test_a_finished_sentence_is_not_cut_up_while_a_long_pause_is_awaited():
    assert texts(await Speaker([FIRST, 4, SECOND]).interpreted(pause=3, longest=3)) == [FIRST, SECOND]


@virtual
async def test_words_before_a_long_silence_do_not_come_back_as_context():
    speaker = Speaker([FIRST, 32, SECOND, 1, "Thank you."])
    await speaker.interpreted(paced=False)
    context = speaker.asked[-1][1].context
    assert (context.before + context.known).strip() == SECOND


class Echoed(Speaker):
    def hear(self, message, clip):
        heard = super().hear(message, clip)
        echo = [(heard.words[-1][1], heard.words[-1][1], text) for *_, text in heard.words]
        return replace(heard, text=f"{heard.text} {heard.text}", words=[*heard.words, *echo])


@pytest.mark.parametrize("answer", ["Yes.", "I do."])
@virtual
async def test_a_short_answer_is_written_as_often_as_it_is_said(answer):
    assert texts(await Echoed([answer]).interpreted()) == [answer]
    assert texts(await Speaker([answer, answer]).interpreted()) == [answer, answer]


def test_words_in_another_language_are_no_context():
    follower = Follower()
    follower.close([(0, 1, " Hello.")], "en", 1)
    follower.close([(2, 3, " Hola.")], "es", 3)
    held = Stretch(Audio(bytes(2 * RATE), RATE), 5, ((0, 1),))
    _, context = follower.to_hear(held, unfinished=False, rough=False)
    assert (context.language, context.before) == ("es", " Hola.")


@virtual
async def test_only_a_hurried_speakers_doubtful_comma_ends_a_sentence():
    script = [f"{LONG}~, {SECOND.lower()}"]
    assert len(texts(await Speaker(script).interpreted())) == 1
    assert texts(await Speaker([FIRST, SECOND] * 2 + script).interpreted())[-2] == f"{LONG},"


@virtual
async def test_stable_words_stay_and_are_not_decoded_again():
    speaker = Speaker([f"{LONG} {LONG.lower()}."])
    drafts = [event for _, event in await speaker.interpreted() if not event.final]
    assert all(later.text.startswith(each.stable) for each, later in pairwise(drafts))
    assert len(drafts[-1].stable) > len(LONG)
    clips = [clip for urgency, clip in speaker.asked if urgency == Urgency.DRAFT]
    assert max(clip.audio.seconds for clip in clips) < 7
    assert max(clip.audio.seconds - clip.context.known_seconds for clip in clips) < 2.5


@pytest.mark.parametrize("how", [{"draft_takes": 1000}, {"drafts": False}])
@virtual
async def test_without_drafts_a_hurried_speakers_sentences_are_still_found(how):
    events = await Speaker([FIRST, SECOND] * 6).interpreted(**how)
    assert (texts(events), max(delays(events)[5:]) < 3.5) == ([FIRST, SECOND] * 6, True)


@pytest.mark.parametrize("seed", range(12))
@virtual
async def test_no_word_is_lost_or_doubled_however_it_is_said_or_sent(seed):
    chance = random.Random(seed)
    script = []
    for number in range(60):
        script.append(f"Word{'abcdefghij'[number % 10] * 2}{chance.choice(['', '', '', '', '.', ',', '~,'])}")
        script.append(chance.choice([0] * 12 + [0.1, 0.2, 0.45, 0.8, 2]))
    speaker = Speaker(script)
    events = await speaker.interpreted(
        paced=seed % 3 > 0, draft_takes=chance.choice([0.1, 0.9, 5]), longest=chance.choice([3, 12])
    )
    assert " ".join(texts(events)).split() == [word.replace("~", "") for *_, word in speaker.words]
    finals = [event for _, event in events if event.final]
    assert all(
        one.end <= other.start + 0.05 and one.segment < other.segment for one, other in pairwise(finals)
    )
